"""What can be clustered: features, distances or affinities."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.workers import Workers
from cheeger.cluster.vertices import Vertices, distinct_rows, weighted_rows
from cheeger.geometry.nearest import Neighbours, Rows, as_rows, nearest
from cheeger.geometry.nearest_listed import listed_neighbours
from cheeger.graph.convert import as_graph
from cheeger.graph.csr import Graph, subgraph
from cheeger.graph.knn_weights import gaussian, locally_scaled, outliers

# The neighbourhoods that are tried, each counting the point itself, as `n_neighbors` does.
_NEIGHBOURHOODS = (7, 16, 32)
# A larger cloud samples even its thin shapes well, so the middle neighbourhood serves alone.
_MOST_TO_COMPARE = 20_000
_RBF_NEIGHBOURHOOD = 50


class Wiring(NamedTuple):
    """The estimator's parameters that shape the graph. None stands for "auto"."""

    affinity: str
    metric: str
    n_neighbors: int | None
    gamma: float | None


class Candidates(NamedTuple):
    """Graphs on the same vertices, their `n_neighbors`, and the vertices that are not outliers."""

    graphs: list[Graph]
    n_neighbors: list[int | None]
    typical: Flags


class Source:
    """The input of one fit: its `vertices`, and their `rows` of features if it has any."""

    def __init__(self, data: Any, weights: Floats, wiring: Wiring, workers: Workers) -> None:
        self.wiring, self.rows = wiring, None
        self._given: Graph | Neighbours
        if wiring.affinity == "precomputed":
            self.vertices: Vertices = weighted_rows(weights)
            self._given = subgraph(as_graph(scipy.sparse.csr_array(data), "X"), weights > 0)
        elif wiring.affinity == "precomputed_nearest_neighbors":
            self.vertices = weighted_rows(weights)
            among = data if weights.all() else data[self.vertices.first][:, self.vertices.first]
            self._given = listed_neighbours(among, self._neighbourhoods()[-1] - 1, True)
        else:
            every_row = as_rows(data, unit=wiring.metric == "cosine")
            self.vertices = distinct_rows(every_row, weights)
            self.rows = every_row.take(self.vertices.first)
            self._given = nearest(self.rows, self._neighbourhoods()[-1] - 1, workers)

    def candidates(self, outlier_share: float) -> Candidates:
        """Build the graphs that are worth trying."""
        given, sizes = self._given, self._neighbourhoods()
        if isinstance(given, Graph):
            return Candidates([given], [None], np.ones(given.n, bool))
        typical = ~outliers(given, outlier_share)
        if self.wiring.affinity == "rbf":
            return Candidates([gaussian(given, self.wiring.gamma)], [*sizes], typical)
        longest = 1 + int(np.isfinite(given.distances).sum(axis=1).max())
        sizes = sorted({min(size, longest) for size in sizes})
        graphs = [locally_scaled(given, size - 1, typical) for size in sizes]
        return Candidates(graphs, [*sizes], typical)

    def _neighbourhoods(self) -> list[int]:
        n = len(self.vertices.first)
        if self.wiring.n_neighbors is not None:
            return [min(self.wiring.n_neighbors, n)]
        if self.wiring.affinity == "rbf":
            return [min(_RBF_NEIGHBOURHOOD, n)]
        sizes = _NEIGHBOURHOODS if n <= _MOST_TO_COMPARE else _NEIGHBOURHOODS[1:2]
        return [min(size, n) for size in sizes]


class Labeller(NamedTuple):
    """Labels other rows from the training rows `columns`, whose features, if any, are `rows`."""

    affinity: str
    rows: Rows | None
    columns: Integers
    labels: Integers

    def label(self, data: Any, chosen: Integers, workers: Workers) -> Integers:
        """Label `data[chosen]`. A row joined to no training row goes to cluster 0."""
        if self.rows is not None:
            queries = Rows(data, chosen, self.rows.unit)
            return np.asarray(self.labels[nearest(self.rows, 1, workers, queries).indices[:, 0]])
        block = data[chosen][:, self.columns]
        if self.affinity == "precomputed":
            entries = np.ones(len(self.labels)), (np.arange(len(self.labels)), self.labels)
            totals = scipy.sparse.csr_array(block) @ scipy.sparse.csr_array(entries)
            return np.asarray(totals.argmax(axis=1)).ravel()
        closest, distances = listed_neighbours(block, 1, False)
        return np.where(distances < np.inf, self.labels.take(closest, mode="clip"), 0).ravel()
