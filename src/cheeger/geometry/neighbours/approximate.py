"""Approximate neighbours: Faiss compares each query with the k-means cells near it.

All the queries that visit a cell go to Faiss together. That is one matrix product, several times
faster on wide rows than Faiss's own inverted file, and it needs no copy of the data.
"""

import contextlib
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import faiss
import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats, Integers
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.neighbours.rows import Rows
from cheeger.geometry.neighbours.scan import keep_nearest
from cheeger.geometry.selection import Neighbours

_PROBES = 16  # cells searched for a query: on digits they hold 99% of its ten nearest
# Rough centres serve, since a query searches many cells.
_TRAINING_ROWS_PER_CELL = 24
_TRAINING_ROUNDS = 4
_FRAME_ROWS = 1024  # enough for a median
_PRODUCTS_PER_CHUNK = 1 << 30
_VALUES_PER_CHUNK = 1 << 20
_CACHED_VALUES = 1 << 17  # 1 MB, which stays in the second-level cache
_SPARE = 2  # further neighbours, in case rounding has swapped the last ones
_FARTHEST = 1e15  # in typical spreads; its square, summed over the features, still fits float32


class _Frame(NamedTuple):
    """An origin and a unit in which float32 keeps the digits that matter."""

    origin: Floats
    unit: float

    def read(self, rows: Rows) -> NDArray[np.float32]:
        block = rows.read()
        block -= self.origin
        block /= self.unit
        return np.asarray(block.clip(-_FARTHEST, _FARTHEST, out=block), np.float32)


class _Visit(NamedTuple):
    """Some queries, and the points of a cell that they search."""

    cell: int
    members: Integers
    queries: Integers


def search_cells(points: Rows, queries: Rows, count: int, workers: Workers) -> Neighbours:
    """Return about the `count` nearest of `points` to each query, and a few to spare.

    A list that is too short ends in index -1. The result does not depend on the number of threads.
    """
    shuffled = points.take(np.random.default_rng(0).permutation(points.n))
    frame = _frame_of(shuffled.take(slice(_FRAME_ROWS)).read())
    cells = max(min(2 * math.isqrt(points.n), points.n // max(count, _TRAINING_ROWS_PER_CELL)), 1)
    centres = _centres(shuffled.take(slice(cells * _TRAINING_ROWS_PER_CELL)), cells, frame, workers)
    probed = _nearest_cells(centres, queries, min(_PROBES, cells), frame, workers)
    homes = (
        probed[:, 0] if queries is points else _nearest_cells(centres, points, 1, frame, workers)
    )
    visits = _visits(_by_cell(homes, cells), _by_cell(probed, cells), points.width)

    def compare(visit: _Visit) -> Any:
        # Faiss expands the squares, which keeps their digits only near the origin.
        asked = frame.read(queries.take(visit.queries)) - centres[visit.cell]
        members = frame.read(points.take(visit.members)) - centres[visit.cell]
        with _one_thread():
            return faiss.pairwise_distances(asked, members)

    shape = queries.n, count + _SPARE
    found = Neighbours(np.full(shape, -1, np.int32), np.full(shape, np.inf))
    answers = workers.stream(compare, visits, "Finding neighbours")
    for visit, squared in zip(visits, answers, strict=True):
        keep_nearest(found, visit.queries, visit.members, squared)
    _measure_again(found, points, queries, workers)
    return found


def _measure_again(found: Neighbours, points: Rows, queries: Rows, workers: Workers) -> None:
    """Put in the true distances and sort by them, so that float32's rounding leaves no trace."""

    def measure(part: slice) -> None:
        indices = found.indices[part]
        gaps = points.take(indices.ravel()).read().reshape(*indices.shape, -1)
        gaps -= queries.take(part).read()[:, None]
        distances = np.where(indices < 0, np.inf, np.sqrt(np.einsum("ijk,ijk->ij", gaps, gaps)))
        order = np.argsort(distances, axis=1)
        found.indices[part] = np.take_along_axis(indices, order, axis=1)
        found.distances[part] = np.take_along_axis(distances, order, axis=1)

    values = found.indices.shape[1] * points.width
    workers.map(measure, chunks(queries.n, _CACHED_VALUES // values + 1))


def _frame_of(sample: Floats) -> _Frame:
    """Use medians, which no outlier moves."""
    origin = np.median(sample, axis=0)
    return _Frame(origin, float(np.median(np.abs(sample - origin).max(axis=1))) or 1.0)


def _centres(sample: Rows, cells: int, frame: _Frame, workers: Workers) -> NDArray[np.float32]:
    """Run Lloyd's rounds here, in chunks: Faiss's own cannot be interrupted or share threads."""
    centres = frame.read(sample.take(slice(cells)))
    for _ in range(_TRAINING_ROUNDS):
        homes = _nearest_cells(centres, sample, 1, frame, workers)
        for cell, members in enumerate(_by_cell(homes, cells)):
            if len(members):
                centres[cell] = frame.read(sample.take(members)).mean(axis=0)
    return centres


def _nearest_cells(
    centres: NDArray[np.float32], rows: Rows, count: int, frame: _Frame, workers: Workers
) -> NDArray[np.int64]:
    def assign(part: slice) -> Any:
        with _one_thread():
            return faiss.knn(frame.read(rows.take(part)), centres, count)[1]

    size = _rows_per_chunk(*centres.shape)
    return np.concatenate(workers.map(assign, chunks(rows.n, size)))


def _by_cell(listed: Integers, cells: int) -> list[Integers]:
    """Return, for each cell, the rows of `listed` that name it."""
    rows = np.argsort(listed, axis=None, kind="stable") // (listed.size // len(listed))
    return list(np.split(rows, np.cumsum(np.bincount(listed.ravel(), minlength=cells))[:-1]))


def _visits(members: list[Integers], visitors: list[Integers], width: int) -> list[_Visit]:
    return [
        _Visit(cell, own, asking[part])
        for cell, (own, asking) in enumerate(zip(members, visitors, strict=True))
        if len(own)
        for part in chunks(len(asking), _rows_per_chunk(len(own), width))
    ]


def _rows_per_chunk(others: int, width: int) -> int:
    return min(_PRODUCTS_PER_CHUNK // (others * width), _VALUES_PER_CHUNK // max(others, width)) + 1


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """Keep Faiss to the calling thread, since OpenMP's pool does not survive a fork."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)
