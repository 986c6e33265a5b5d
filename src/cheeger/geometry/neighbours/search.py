"""The nearest neighbours in any dimension: exact where that is quick, otherwise approximate."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats, Integers
from cheeger._core.workers import Workers
from cheeger.geometry.neighbours.lists import TIE, TIE_ROOM, order_ties
from cheeger.geometry.neighbours.rows import Rows
from cheeger.geometry.queries import nearest, nearest_to_each
from cheeger.geometry.sampling import sample_rows
from cheeger.geometry.selection import Neighbours
from cheeger.geometry.tree import Tree, build_tree

_SPARSE = 1 / 32  # a matrix that is fuller than this is read a block at a time as dense
# With more coordinates than this, a tree serves only if the points lie near a manifold.
_TREE_WIDTH = 8
# That is so if, of some probes, at most this share give up after so many leaves. A leaf costs as
# much as scanning so many rows, and that many leaves as much as an approximate search.
_PROBES, _IMPATIENT, _PATIENCE, _ROWS_PER_LEAF = 64, 0.1, 100, 128
_FEWEST_FOR_TREE = 2000  # points, and queries: fewer are scanned in the time that probing takes
_MOST_COPIED = 1 << 27  # values, for a tree: 1 GB
# Lists of so many entries in all make a graph of some gigabytes. Short lists are always allowed.
_MOST_ENTRIES, _ALWAYS_ALLOWED = 50_000_000, 200


def find_neighbours(
    points: Rows,
    count: int,
    workers: Workers,
    queries: Rows | None = None,
    period: Floats | None = None,
) -> Neighbours:
    """Return the `count` nearest points to each query, or as many as there are.

    With no `queries`, return the nearest other points to each point. A `period` is that of `wrap`,
    which must have put the points and the queries in their box.
    """
    _require_room(min(count, points.n), (queries or points).n)
    if queries is not None:
        return _search(points, queries, min(count, points.n), workers, period)
    indices, distances = _search(points, points, min(count + 1, points.n), workers, period)
    _bring_self_first(indices)
    return Neighbours(indices[:, 1:].copy(), distances[:, 1:].copy())


def _require_room(count: int, lists: int) -> None:
    most = max(_MOST_ENTRIES // lists, _ALWAYS_ALLOWED)
    if count > most:
        raise ValueError(
            f"`n_neighbors` asks for {count:,} neighbours of each of {lists:,} points; the limit "
            f"is {most:,}. Ten to fifty are usually best."
        )


def _search(
    points: Rows, queries: Rows, count: int, workers: Workers, period: Floats | None
) -> Neighbours:
    if points.is_sparse and points.data.nnz < _SPARSE * math.prod(points.data.shape):
        from cheeger.geometry.neighbours.sparse import search_sparse

        return search_sparse(points, queries, count, workers)
    points, queries = _dense(points, queries)
    period = np.full(points.width, np.inf) if period is None else period
    if points.width <= _TREE_WIDTH or np.isfinite(period).any():
        tree = build_tree(points.whole(), period, workers)
        return _search_tree(tree, points, queries, count, workers, np.inf)
    if _may_suit_tree(points, queries):
        tree = build_tree(points.whole(), period, workers)
        patience = float(min(_PATIENCE + count, points.n // _ROWS_PER_LEAF))
        probes = queries.take(sample_rows(queries.n, _PROBES)).read()
        if np.mean(nearest(tree, probes, count, workers, patience).indices < 0) <= _IMPATIENT:
            found = _search_tree(tree, points, queries, count, workers, 2 * patience)
            return _completed(
                found, lambda rows: _compare(points, queries.take(rows), count, workers)
            )
    return _compare(points, queries, count, workers)


def _dense(points: Rows, queries: Rows) -> tuple[Rows, Rows]:
    dense = points._replace(dense=True)
    return dense, dense if queries is points else queries._replace(dense=True)


def _may_suit_tree(points: Rows, queries: Rows) -> bool:
    """Tell whether a tree could repay its building, and fits in memory."""
    fits = all(rows.n * rows.width <= _MOST_COPIED or rows.is_plain for rows in (points, queries))
    return fits and min(points.n, queries.n) > _FEWEST_FOR_TREE


def _compare(points: Rows, queries: Rows, count: int, workers: Workers) -> Neighbours:
    """Search by matrix products. Faiss, which makes them, is slow to import."""
    from cheeger.geometry.neighbours.approximate import search_cells
    from cheeger.geometry.neighbours.scan import scan

    found = search_cells(points, queries, count, workers)
    return _completed(found, lambda rows: scan(points, queries.take(rows), count, workers))


def _completed(found: Neighbours, search: Callable[[Integers], Neighbours]) -> Neighbours:
    """Replace the lists that have vacant entries by what `search` finds for those queries."""
    if len(short := np.flatnonzero(found.indices[:, -1] < 0)):
        found.indices[short], found.distances[short] = search(short)
    return found


def _search_tree(
    tree: Tree, points: Rows, queries: Rows, count: int, workers: Workers, patience: float
) -> Neighbours:
    n = points.n
    asked = min(count + 1, n)  # one more shows whether the last is tied
    if queries is points:
        found = nearest_to_each(tree, asked, workers, patience)
    else:
        found = nearest(tree, queries.whole(), asked, workers, patience)
    indices, distances = found
    tied = np.flatnonzero(
        (distances[:, count - 1] >= (1 - TIE) * distances[:, -1]) & (indices[:, -1] >= 0)
    )
    if len(tied) and asked < n:
        longer = nearest(tree, queries.take(tied).read(), min(count + TIE_ROOM, n), workers)
        order_ties(longer)
        indices[tied], distances[tied] = (column[:, :asked] for column in longer)
    order_ties(found)
    return Neighbours(indices[:, :count], distances[:, :count])


def _bring_self_first(indices: NDArray[np.int32]) -> None:
    """Take each point out of the tail of its own list, where a twin may have pushed it."""
    behind = np.flatnonzero(indices[:, 0] != np.arange(len(indices)))
    rows, places = np.nonzero(indices[behind] == behind[:, None])
    indices[behind[rows], places] = indices[behind[rows], 0]
