"""Neighbours from distances that were worked out elsewhere."""

from typing import Any

import numpy as np
import scipy.sparse

from cheeger._core.arrays import Floats, Integers
from cheeger._core.workers import chunks
from cheeger.geometry.selection import Neighbours

_VALUES_PER_CHUNK = 1 << 20


def listed_neighbours(distances: Any, count: int, skip_diagonal: bool) -> Neighbours:
    """Return the `count` least entries in each row of an array, or stored in a sparse matrix.

    A list that is too short ends in its own row, at an infinite distance.
    """
    n = distances.shape[0]
    own = np.repeat(np.arange(n, dtype=np.int32), count).reshape(n, count)
    lists = Neighbours(own, np.full((n, count), np.inf))
    stored = distances.nnz if scipy.sparse.issparse(distances) else distances.size
    for part in chunks(n, _VALUES_PER_CHUNK * n // (stored + 1) + 1):
        rows, columns, values = _entries(distances[part], count + 1)
        order = np.lexsort((columns, values, rows))
        if skip_diagonal:
            order = order[columns[order] != rows[order] + part.start]
        ranks = np.arange(len(order)) - np.searchsorted(rows[order], rows[order])
        order, ranks = order[ranks < count], ranks[ranks < count]
        lists.indices[part][rows[order], ranks] = columns[order]
        lists.distances[part][rows[order], ranks] = values[order]
    return lists


def _entries(block: Any, count: int) -> tuple[Integers, Integers, Floats]:
    """List entries that include the `count` least of each row. A stored zero is a distance."""
    if scipy.sparse.issparse(block):
        entries = block.tocoo()
        return entries.row, entries.col, entries.data
    last = min(count, block.shape[1]) - 1
    rows, columns = np.nonzero(block <= np.partition(block, last, axis=1)[:, last, None])
    return rows, columns, block[rows, columns]
