"""The scikit-learn estimator."""

from numbers import Real
from typing import Any, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from cheeger._core.arrays import Floats, Integers, Seed
from cheeger._core.results import json_ready
from cheeger._core.validation import (
    as_count,
    as_positive,
    as_values,
    require_choice,
    require_finite,
    require_moderate,
)
from cheeger._core.workers import Progress, Workers
from cheeger.cluster.fitting import Request, find_clusters
from cheeger.cluster.sources import Wiring
from cheeger.partition.multiway.parts import OBJECTIVES
from cheeger.partition.multiway.search import EFFORTS

_PRECOMPUTED = ("precomputed", "precomputed_nearest_neighbors")
_AFFINITIES = ("nearest_neighbors", "rbf", *_PRECOMPUTED)
_METRICS = ("euclidean", "cosine")


class CheegerClustering(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Cluster by a balanced cut of the nearest-neighbour graph.

    Finds k clusters A that minimise the multiway Cheeger objective

        Σ Cut(A) / min((k − 1) |A|, |Aᶜ|)

    by a multilevel search, with no eigenvectors. It stands in for `SpectralClustering`, in memory
    proportional to the number of points, and the result does not depend on the data's units.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        The number of clusters; none is ever empty. "auto" chooses it, and sets `evidence_`.
    affinity : str, default="nearest_neighbors"
        - "nearest_neighbors": join each point to its nearest, with locally scaled weights.
        - "rbf": the weights exp(−gamma d²), between each point and its nearest only.
        - "precomputed": `X` is a square matrix of similarities, dense or sparse. Where the two
          directions of an edge differ, the larger counts; the diagonal is ignored.
        - "precomputed_nearest_neighbors": `X` is a square matrix of distances, such as
          `KNeighborsTransformer` gives, and is used as "nearest_neighbors" uses its own.
    n_neighbors : int or "auto", default="auto"
        The size of a neighbourhood, which counts the point itself. "auto" tries 7, 11 and 32 and
        keeps the graph with the clearest clusters; it is 16 above 16,384 points, and 50 for "rbf".
        Ignored for "precomputed".
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" is the Euclidean distance between rows scaled to length 1. Ignored for precomputed
        input.
    gamma : float, optional
        The coefficient of "rbf", ignored otherwise. By default it follows the points' spacing.
    objective : {"cheeger", "ratio", "normalized"}, default="cheeger"
        "ratio" is Σ Cut(A) / |A|, and "normalized" is Σ Cut(A) / vol(A), with the sum of degrees.
    min_size : float or "auto", default="auto"
        The least fraction of the points in a cluster. Smaller components and outliers are set
        aside, then labelled as by `predict`. "auto" is 0.08 / k for "cheeger", but at most 0.02,
        and 0.02 / k for the other objectives; it also lets a smaller group that stands well apart
        be a cluster, if the other points show fewer than k. With 0, nothing is set aside.
    max_clusters : int, default=30
        The most clusters that `n_clusters="auto"` considers.
    effort : {"fast", "default", "best"}, default="default"
        How long to search for a lower objective.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the search. An integer gives the same result on every call, at any `n_jobs`.
    n_jobs : int, optional
        The number of threads. None and -1 use every core.

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
        The cluster of each row, numbered from the largest.
    n_clusters_ : int
        The number of clusters.
    objective_value_ : float
        The objective of `labels_` on `affinity_matrix_`.
    affinity_matrix_ : scipy.sparse.csr_matrix of shape (n, n)
        The graph that was cut: symmetric, with an empty diagonal.
    n_neighbors_ : int or None
        The size of neighbourhood that was used.
    set_aside_ : ndarray of bool, of shape (n,)
        The rows that took no part in the cut: outliers, small components and those of no weight.
    evidence_ : Evidence or None
        For `n_clusters="auto"`, the score of each number that was tried.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> points, ring = make_circles((300, 100), noise=0.04, factor=0.5, random_state=0)
    >>> model = CheegerClustering(2).fit(points)
    >>> bool((model.labels_ == ring).all())
    True
    >>> model.predict([[0.0, 1.1], [0.4, 0.0]])
    array([0, 1])
    """

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        affinity: str = "nearest_neighbors",
        n_neighbors: int | str = "auto",
        metric: str = "euclidean",
        gamma: float | None = None,
        objective: str = "cheeger",
        min_size: float | str = "auto",
        max_clusters: int = 30,
        effort: str = "default",
        random_state: Seed | np.random.RandomState = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.gamma = gamma
        self.objective = objective
        self.min_size = min_size
        self.max_clusters = max_clusters
        self.effort = effort
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: ArrayLike,  # noqa: N803
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        progress: Progress | None = None,
    ) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, D), or (n, n) if precomputed
            Features are not copied: `predict` reads them again, so leave them unchanged.
        y : ignored
        sample_weight : array-like of shape (n,), optional
            A row of weight w counts as w copies of it.
        progress : callable, optional
            Called with the name of a stage and the fraction of it that is done.
        """
        request, workers = self._request(), Workers(self.n_jobs, progress)
        data = self._validated(X, reset=True)
        n = data.shape[0]
        if self.affinity in _PRECOMPUTED and n != data.shape[1]:
            raise ValueError(f"X must be square for {self.affinity!r}; got shape {data.shape}.")
        if n < (request.n_clusters or 0):
            raise ValueError(
                f"`n_clusters` is {request.n_clusters:,}, more than the points (n_samples={n})."
            )
        found = find_clusters(data, _as_weights(sample_weight, n), request, workers)
        self.labels_, self.set_aside_ = found.labels, found.set_aside
        self.n_clusters_, self.evidence_ = int(found.labels.max()) + 1, found.evidence
        self.affinity_matrix_, self.n_neighbors_ = found.affinity, found.n_neighbors
        self.objective_value_, self._labeller = found.value, found.labeller
        return self

    def predict(self, X: ArrayLike) -> Integers:  # noqa: N803
        """Give each row the cluster of the nearest training row that was not set aside.

        For precomputed input, `X` has a column for each training row. With similarities, a row
        goes to the cluster with the largest sum of them; a row with no entry goes to cluster 0.
        """
        check_is_fitted(self)
        data = self._validated(X, reset=False)
        labels = self._labeller.label(data, np.arange(data.shape[0]), Workers(self.n_jobs))
        return labels.astype(np.int64)

    def to_dict(self) -> dict[str, Any]:
        """Return a summary of the fit, ready for JSON."""
        check_is_fitted(self)
        summary = {
            "value": self.objective_value_,
            "objective": self.objective,
            "n_clusters": self.n_clusters_,
            "sizes": np.bincount(self.labels_),
            "n": len(self.labels_),
            "n_neighbors": self.n_neighbors_,
            "set_aside": np.count_nonzero(self.set_aside_),
            "evidence": self.evidence_ and self.evidence_.to_dict(),
        }
        return dict(json_ready(summary))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.affinity in _PRECOMPUTED
        return tags

    def _request(self) -> Request:
        require_choice(self.affinity, _AFFINITIES, "`affinity`")
        require_choice(self.metric, _METRICS, "`metric`")
        require_choice(self.objective, OBJECTIVES, "`objective`")
        require_choice(self.effort, EFFORTS, "`effort`")
        k = _count_or_auto(self.n_clusters, "`n_clusters`", least=1)
        n_neighbors = _count_or_auto(self.n_neighbors, "`n_neighbors`", least=2)
        gamma = None if self.gamma is None else as_positive(self.gamma, "`gamma`")
        return Request(
            k,
            as_count(self.max_clusters, "`max_clusters`", least=2),
            Wiring(self.affinity, self.metric, n_neighbors, gamma),
            self.objective,
            _as_min_size(self.min_size, k or 2),
            self.effort,
            _as_seed(self.random_state),
        )

    def _validated(self, table: ArrayLike, reset: bool) -> Any:
        if np.ma.is_masked(table):
            table = np.ma.asarray(table, float).filled(np.nan)
        data = check_array(table, accept_sparse="csr", ensure_all_finite=False, estimator=self)
        if scipy.sparse.issparse(data) and not data.has_canonical_format:
            data = data.copy()
            data.sum_duplicates()
        require_finite(_lowest_and_highest(data) if scipy.sparse.issparse(data) else data, "X")
        validate_data(self, table, reset=reset, skip_check_array=True)  # the names and the width
        if self.affinity in _PRECOMPUTED and data.min() < 0:
            rows = (data < 0).nonzero()[0]
            raise ValueError(
                f"Negative values in data: X has {len(rows):,} negative entries, first in row "
                f"{rows[0]}. Similarities and distances must be zero or more."
            )
        if self.affinity != "precomputed":
            require_moderate(data, "X")
        return data


def _lowest_and_highest(matrix: Any) -> Floats:
    return np.column_stack([matrix.min(axis=1).toarray(), matrix.max(axis=1).toarray()])


def _count_or_auto(value: object, name: str, least: int) -> int | None:
    if not isinstance(value, str):
        return as_count(value, name, least)
    if value != "auto":
        raise ValueError(f'{name} must be a whole number or "auto"; got {value!r}.')
    return None


def _as_min_size(value: object, k: int) -> float | None:
    if isinstance(value, str) and value == "auto":
        return None
    if not isinstance(value, Real) or not 0 <= float(value) <= 1 / k:
        raise ValueError(
            f'`min_size` must be "auto" or a fraction of the points, from 0 to 1/{k} for {k} '
            f"clusters; got {value!r}."
        )
    return float(value)


def _as_seed(state: Seed | np.random.RandomState) -> int:
    if isinstance(state, np.random.Generator):
        return int(state.integers(2**31))
    if state is None or isinstance(state, np.random.RandomState):
        return int(check_random_state(state).randint(2**31 - 1))
    return as_count(state, "`random_state`", least=0)


def _as_weights(sample_weight: ArrayLike | None, n: int) -> Floats:
    if sample_weight is None:
        return np.ones(n)
    weights = as_values(np.asarray(sample_weight), n, "sample_weight")
    if len(negative := np.flatnonzero(weights < 0)):
        raise ValueError(
            f"sample_weight is negative in {len(negative):,} of {n:,} rows, first in row "
            f"{negative[0]}. Weights must be zero or more."
        )
    if not weights.any():
        raise ValueError("sample_weight is zero in every row; at least one must be positive.")
    require_moderate(weights, "sample_weight")
    return weights
