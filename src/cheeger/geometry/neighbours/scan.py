"""Exact neighbours, by comparing each query with every row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats, Integers
from cheeger._core.jit import compiled
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.neighbours.rows import TIE, Rows, squared_lengths
from cheeger.geometry.selection import Neighbours

_TILE = 256  # rows compared at a time: their running sums stay in the first-level cache
_VALUES_PER_SLAB = 1 << 22  # rows held as float64 at a time: 32 MB
_PRODUCTS_PER_CHUNK = 1 << 27
_SPARSE_PAIRS_PER_CHUNK = 1 << 21


def scan(points: Rows, queries: Rows, count: int, workers: Workers) -> Neighbours:
    """Return the `count` nearest of `points` to each query."""
    shape = queries.n, count
    found = Neighbours(np.zeros(shape, np.int32), np.full(shape, np.inf))
    if points.is_sparse or queries.is_sparse:
        _scan_sparse(found, points, queries, workers)
    else:
        for slab in chunks(points.n, max(_VALUES_PER_SLAB // points.width, _TILE)):
            _scan_slab(found, points.take(slab), slab.start, queries, workers)
    np.sqrt(found.distances, out=found.distances)
    return found


def _scan_slab(found: Neighbours, slab: Rows, first: int, queries: Rows, workers: Workers) -> None:
    block = slab.read()
    tiles = [(first + _numbers(tile), block[tile].T.copy()) for tile in chunks(slab.n, _TILE)]

    def compare(part: slice) -> None:
        asked = queries.take(part).read()
        for rows, columns in tiles:
            squared = np.zeros((len(asked), columns.shape[1]))
            _add_squared_gaps(squared, asked, columns)
            keep_nearest(found, _numbers(part), rows, squared)

    size = min(max(_PRODUCTS_PER_CHUNK // block.size, 1), _TILE)
    workers.map(compare, chunks(queries.n, size), "Finding neighbours")


def _scan_sparse(found: Neighbours, points: Rows, queries: Rows, workers: Workers) -> None:
    from scipy.sparse import csr_array

    block = csr_array(points.read())
    # Expanding the square loses the digits of a column that is far from zero in every row.
    origin = csr_array(np.clip(0, block.min(axis=0).toarray(), block.max(axis=0).toarray()))
    origin = origin.reshape(1, -1).tocsr()
    block -= origin[np.zeros(points.n, int)]
    columns, lengths = block.T.tocsr(), squared_lengths(block)

    def compare(part: slice) -> None:
        asked = csr_array(queries.take(part).read())
        asked -= origin[np.zeros(asked.shape[0], int)]
        squared = (-2 * asked @ columns).toarray()
        squared += lengths
        squared += squared_lengths(asked)[:, None]
        keep_nearest(found, _numbers(part), np.arange(points.n), squared)

    size = max(_SPARSE_PAIRS_PER_CHUNK // points.n, 1)
    workers.map(compare, chunks(queries.n, size), "Finding neighbours")


def _numbers(part: slice) -> Integers:
    return np.arange(part.start, part.stop)


@compiled(reorder=True)
def _add_squared_gaps(squared: Floats, queries: Floats, columns: Floats) -> None:
    """Subtract coordinates: expanding the square would lose the digits of far-off clusters."""
    width = len(columns)
    for query in range(len(queries)):
        for axis in range(0, width - 3, 4):  # four axes to each load and store of a sum
            a, b = queries[query, axis], queries[query, axis + 1]
            c, d = queries[query, axis + 2], queries[query, axis + 3]
            first, second = columns[axis], columns[axis + 1]
            third, fourth = columns[axis + 2], columns[axis + 3]
            for j in range(len(first)):
                pair = (first[j] - a) ** 2 + (second[j] - b) ** 2
                squared[query, j] += pair + (third[j] - c) ** 2 + (fourth[j] - d) ** 2
        for axis in range(width - width % 4, width):
            a, first = queries[query, axis], columns[axis]
            for j in range(len(first)):
                squared[query, j] += (first[j] - a) ** 2


@compiled
def keep_nearest(
    found: Neighbours, queries: Integers, rows: Integers, squared: NDArray[np.floating[Any]]
) -> None:
    """Insert `rows` into the sorted lists of `queries`, which hold squares, after any they tie."""
    indices, best = found
    last = best.shape[1] - 1
    for place in range(len(queries)):
        query = queries[place]
        limit = best[query, last] * (1 - 2 * TIE)
        for j in range(len(rows)):
            if squared[place, j] < limit:
                rank, square = last, abs(squared[place, j])  # rounding can make a zero negative
                while rank > 0 and best[query, rank - 1] * (1 - 2 * TIE) > square:
                    best[query, rank] = best[query, rank - 1]
                    indices[query, rank] = indices[query, rank - 1]
                    rank -= 1
                best[query, rank], indices[query, rank] = square, rows[j]
                limit = best[query, last] * (1 - 2 * TIE)
