"""Approximate neighbours, from Faiss's inverted file: a query searches only the cells near it."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned
from numpy.typing import NDArray

from cheeger._core.arrays import Floats, Integers
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.nearest_rows import Neighbours, Rows

_PROBES = 16  # cells searched for a query: on digits they hold 99% of its ten nearest
_TRAINING_ROWS_PER_CELL = 24
_TRAINING_ROUNDS = 4
_FRAME_ROWS = 1024
_PRODUCTS_PER_CHUNK = 1 << 28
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


def search_cells(points: Rows, queries: Rows, count: int, workers: Workers) -> Neighbours:
    """Return about the `count` nearest of `points` to each query, or index -1 for too few.

    The result depends on the input alone, whatever the number of threads.
    """
    shuffled = points.take(np.random.default_rng(0).permutation(points.n))
    frame = _frame_of(shuffled.take(slice(_FRAME_ROWS)).read())
    cells = max(min(2 * math.isqrt(points.n), points.n // max(count, _TRAINING_ROWS_PER_CELL)), 1)
    centres = _centres(shuffled.take(slice(cells * _TRAINING_ROWS_PER_CELL)), cells, frame, workers)
    homes = _nearest_cells(centres, points, frame, workers)
    index = _inverted_file(centres, points, homes, frame)
    if queries is not points:
        homes = _nearest_cells(centres, queries, frame, workers)
    found = Neighbours(np.empty((queries.n, count), np.int32), np.empty((queries.n, count)))
    order = np.argsort(homes, kind="stable")  # queries of one cell read the same rows

    def search(part: slice) -> None:
        with _one_thread():
            squared, indices = index.search(frame.read(queries.take(order[part])), count)
        found.indices[order[part]] = indices
        found.distances[order[part]] = np.sqrt(squared, dtype=float) * frame.unit

    products = _PROBES * points.n * points.width // cells
    workers.map(
        search, chunks(queries.n, _PRODUCTS_PER_CHUNK // products + 1), "Finding neighbours"
    )
    return found


def _frame_of(sample: Floats) -> _Frame:
    """Use medians, which no outlier moves."""
    origin = np.median(sample, axis=0)
    return _Frame(origin, float(np.median(np.abs(sample - origin).max(axis=1))) or 1.0)


def _centres(sample: Rows, cells: int, frame: _Frame, workers: Workers) -> NDArray[np.float32]:
    """Run Lloyd's rounds here, in chunks: Faiss's own cannot be interrupted or share threads."""
    centres = frame.read(sample.take(slice(cells)))
    for _ in range(_TRAINING_ROUNDS):
        homes = _nearest_cells(centres, sample, frame, workers)
        for cell, members in enumerate(_members(homes)):
            if len(members):
                centres[cell] = frame.read(sample.take(members)).mean(axis=0)
    return centres


def _nearest_cells(
    centres: NDArray[np.float32], rows: Rows, frame: _Frame, workers: Workers
) -> NDArray[np.int64]:
    def assign(part: slice) -> Any:
        with _one_thread():
            return faiss.knn(frame.read(rows.take(part)), centres, 1)[1].ravel()

    size = 4 * _PRODUCTS_PER_CHUNK // centres.size + 1  # matrix products are that much faster
    return np.concatenate(workers.map(assign, chunks(rows.n, size)))


def _inverted_file(
    centres: NDArray[np.float32], points: Rows, homes: NDArray[np.int64], frame: _Frame
) -> Any:
    """Fill one cell at a time, so that no list grows in steps and leaves its old room unused."""
    quantizer = faiss.IndexFlatL2(points.width)
    quantizer.add(centres)
    index = faiss.IndexIVFFlat(quantizer, points.width, len(centres))
    index.nprobe = _PROBES
    with _one_thread():
        for members in filter(len, _members(homes)):
            add_preassigned(index, frame.read(points.take(members)), homes[members], members)
    return index


def _members(homes: Integers) -> list[NDArray[np.int64]]:
    return np.split(np.argsort(homes, kind="stable"), np.cumsum(np.bincount(homes))[:-1])


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """Keep Faiss to the calling thread, since OpenMP's pool does not survive a fork."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)
