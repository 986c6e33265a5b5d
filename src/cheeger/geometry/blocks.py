"""Points sorted into small, compact blocks, and the distances that every search is made of."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats
from cheeger._core.jit import compiled


class Blocks(NamedTuple):
    """Points sorted into the cells of a grid or the leaves of a tree.

    A point's *position* is its place in this order. The point at position `p` is row `order[p]` of
    the input and has coordinates `columns[:, p]`. Block `b` spans `starts[b]:starts[b + 1]`.
    """

    columns: Floats
    order: NDArray[np.int64]
    starts: NDArray[np.int64]


class Runs(NamedTuple):
    """For each of some blocks, the stretches of positions in which its neighbours can lie.

    The block's stretches are the (begin, end) rows of `bounds[starts[b]:starts[b + 1]]`.
    """

    starts: NDArray[np.int64]
    bounds: NDArray[np.int64]


@compiled(inline=True)
def squared_distances(
    out: Floats, point: Floats, columns: Floats, begin: int, count: int, period: Floats
) -> None:
    """Fill `out[:count]` with the squared distances to the columns from `begin` onwards."""
    first = np.uint64(begin)  # an index that cannot be negative lets the loops vectorise
    for j in range(count):
        out[j] = 0.0
    for axis in range(len(point)):
        centre, length = point[axis], period[axis]
        for j in range(count):
            gap = abs(columns[axis, first + np.uint64(j)] - centre)
            gap = min(gap, length - gap)
            out[j] += gap * gap


@compiled
def interval_gap(
    low: float, high: float, other_low: float, other_high: float, period: float
) -> float:
    """Return the distance between two intervals of one axis, the short way round."""
    direct = max(other_low - high, low - other_high, 0.0)
    return min(direct, period - max(other_high - low, high - other_low))


@compiled(inline=True)
def bounding_box(low: Floats, high: Floats, columns: Floats, begin: int, end: int) -> None:
    """Fill `low` and `high` with the corners of the box around positions `begin:end`."""
    for axis in range(len(low)):
        least = most = columns[axis, begin]
        for position in range(begin + 1, end):
            least = min(least, columns[axis, np.uint64(position)])
            most = max(most, columns[axis, np.uint64(position)])
        low[axis], high[axis] = least, most


def in_columns(points: Floats, order: NDArray[np.int64]) -> Floats:
    """Return `points[order].T` as one contiguous array for each coordinate."""
    columns = np.empty((points.shape[1], len(order)))
    _copy_rows(columns, points, order)
    return columns


@compiled
def _copy_rows(columns: Floats, points: Floats, order: NDArray[np.int64]) -> None:
    for position in range(len(order)):
        for axis in range(points.shape[1]):
            columns[axis, position] = points[order[position], axis]
