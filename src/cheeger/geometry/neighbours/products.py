"""Rough distances between two sets of wide rows, from one matrix product in float32."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import faiss
import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats
from cheeger._core.jit import compiled
from cheeger.geometry.neighbours.rows import Rows
from cheeger.geometry.sampling import sample_rows

Singles: TypeAlias = NDArray[np.float32]

_STRETCH = 64  # values that are passed over at once, as whole vectors
_FRAME_ROWS = 101  # enough for a median
#: In a frame's units. Coordinates are clipped here, so that a sum of their squares fits float32.
FARTHEST = 1e15


class Frame(NamedTuple):
    """An origin and a unit in which float32 keeps the digits that matter.

    A product expands the squares, which keeps their digits only near the origin.
    """

    origin: Floats
    unit: float

    def place(self, block: Floats) -> Singles:
        """Return rows in this frame."""
        placed = np.empty(block.shape, np.float32)
        _place(placed, block, self.origin, 1 / self.unit)
        return placed


def frame_of(rows: Rows) -> Frame:
    """Use medians, which no outlier moves."""
    sample = rows.take(sample_rows(rows.n, _FRAME_ROWS)).read()
    origin = np.sort(sample, axis=0)[len(sample) // 2].copy()
    spreads = np.sort(np.abs(sample - origin).max(axis=1))
    return Frame(origin, float(spreads[len(spreads) // 2] or spreads[-1] or 1.0))


def rough_squares(queries: Singles, points: Singles) -> Singles:
    """Return the squared distance from each query to each point."""
    with _one_thread():
        return np.asarray(faiss.pairwise_distances(queries, points))


@compiled(borrows=True)
def places_up_to(places: NDArray[np.uint32], values: Singles, limit: float) -> int:
    """List the places of the values up to `limit`, which are usually very few, and count them."""
    count, most = 0, np.float32(limit)
    for begin in range(0, len(values), _STRETCH):
        stretch, hits = values[begin : begin + _STRETCH], False
        for j in range(len(stretch)):
            hits |= stretch[j] <= most
        for j in range(len(stretch) if hits else 0):
            places[np.uint64(count)] = begin + j
            count += stretch[j] <= most
    return count


@compiled(borrows=True)
def _place(placed: Singles, block: Floats, origin: Floats, scale: float) -> None:
    for row in range(len(block)):
        for axis in range(len(origin)):
            value = (block[row, axis] - origin[axis]) * scale
            placed[row, axis] = min(max(value, -FARTHEST), FARTHEST)


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """Keep Faiss to the calling thread, since OpenMP's pool does not survive a fork."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)
