"""Finding the rows that repeat an earlier one."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats
from cheeger._core.jit import compiled
from cheeger._core.workers import chunks

_VALUES_PER_CHUNK = 1 << 22
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, which mixes bits well
_NEGATIVE_ZERO = np.uint64(1 << 63)


class Copies(NamedTuple):
    """`points[first]` are the distinct points, in order, and `points[first][inverse]` are all."""

    first: NDArray[np.int64]
    inverse: NDArray[np.int64]
    counts: NDArray[np.int64]


def find_copies(points: NDArray[Any]) -> Copies:
    """Group equal rows, in time about linear and with no copy of the array, whatever its type."""
    hashes = np.empty(len(points), np.uint64)
    for part in chunks(len(points), max(_VALUES_PER_CHUNK // points.shape[1], 1)):
        values = np.require(points[part], np.float64, ["C", "A", "W", "E"])
        _fill_hashes(hashes[part], values.view(np.uint64))
    ordered = np.sort(hashes)
    original = np.arange(len(points))
    if not np.any(ordered[1:] == ordered[:-1]):
        return Copies(original, original, np.ones(len(points), np.int64))

    unsettled = np.arange(len(points))
    while len(unsettled):  # more than once only if two different rows have one hash
        _, first, group = np.unique(hashes[unsettled], return_index=True, return_inverse=True)
        original[unsettled] = unsettled[first][group]
        unsettled = unsettled[original[unsettled] != unsettled]
        differs = np.zeros(len(unsettled), bool)
        for part in chunks(len(unsettled), max(_VALUES_PER_CHUNK // points.shape[1], 1)):
            rows = unsettled[part]
            differs[part] = np.any(points[rows] != points[original[rows]], axis=1)
        unsettled = unsettled[differs]
    is_first = original == np.arange(len(points))
    inverse = (np.cumsum(is_first) - 1)[original]
    return Copies(np.flatnonzero(is_first), inverse, np.bincount(inverse))


def distinct_rows(points: Floats) -> Floats:
    """Return the first of each set of equal rows."""
    return points[find_copies(points).first]


@compiled(borrows=True)
def _fill_hashes(hashes: NDArray[np.uint64], bits: NDArray[np.uint64]) -> None:
    """Add up a hash of each coordinate: unlike a chain of them, a sum vectorises."""
    for row in range(len(bits)):
        total = np.uint64(0)
        for axis in range(bits.shape[1]):
            state = np.uint64(0) if bits[row, axis] == _NEGATIVE_ZERO else bits[row, axis]
            state += np.uint64(axis + 1) * _MULTIPLIER
            for _ in range(2):
                state = (state ^ (state >> np.uint64(32))) * _MULTIPLIER
            total += state ^ (state >> np.uint64(29))
        hashes[row] = total
