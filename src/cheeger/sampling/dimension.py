"""The intrinsic dimension of a cloud."""

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.validation import as_count
from cheeger._core.workers import Workers
from cheeger.geometry.box import shortest
from cheeger.geometry.duplicates import distinct_rows
from cheeger.geometry.queries import nearest
from cheeger.geometry.sampling import sample_of
from cheeger.geometry.tree import Tree, build_tree

_MOST_PROBES, _NEIGHBOURS_IN_ALL = 64, 3000  # larger neighbourhoods vary less, so fewer serve
_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 12, 200  # fewer often lie along a line by chance
# The variances along a manifold differ by less than these factors, from one to the next and from
# the largest. Across it, curvature and slight noise leave far less.
_STEP_DOWN = 0.2
_LEAST_SHARE = 0.04


def as_dimension(dim: int | None, points: Floats) -> int | None:
    """Validate a `dim` that the user gave."""
    return None if dim is None else as_count(dim, "dim", most=points.shape[1])


def intrinsic_dimension(
    points: Floats, period: Floats, workers: Workers, tree: Tree | None = None
) -> int:
    """Count the directions in which a typical small neighbourhood is spread.

    `tree`, if there is one on `points` already, saves building another.
    """
    axes: int = points.shape[1]
    count = min(
        4 * axes + 16, _MOST_NEIGHBOURS, max(len(points) // 4, 3 * axes, _FEWEST_NEIGHBOURS)
    )
    if axes == 1 or len(points) <= count:  # too few to tell
        return axes
    probes = sample_of(points, min(_NEIGHBOURS_IN_ALL // count, _MOST_PROBES))
    rows, distances = nearest(tree or build_tree(points, period, workers), probes, count, workers)
    if np.mean(distances[:, 1] == 0) > 0.25:  # copies would leave too few distinct neighbours
        distinct = distinct_rows(points)
        if len(distinct) < len(points):
            return intrinsic_dimension(distinct, period, workers)
    offsets = shortest(points[rows] - probes[:, None], period)
    offsets -= offsets.mean(axis=1, keepdims=True)
    narrow = offsets if axes <= count else offsets.mT  # both have the same singular values
    variances = np.linalg.eigvalsh(narrow.mT @ narrow)[:, ::-1]
    variances = variances[variances[:, 0] > 0]
    shares = np.sort(variances / variances[:, :1], axis=0)[len(variances) // 2]
    ends = (shares[1:] < _STEP_DOWN * shares[:-1]) | (shares[1:] < _LEAST_SHARE)
    return int(np.argmax(ends)) + 1 if ends.any() else len(shares)
