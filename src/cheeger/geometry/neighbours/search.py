"""The nearest neighbours in any dimension: exact where that is quick, otherwise approximate."""

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats
from cheeger._core.jit import compiled
from cheeger._core.workers import Workers
from cheeger.geometry import queries as tree_queries
from cheeger.geometry.neighbours.rows import TIE, Rows
from cheeger.geometry.neighbours.scan import scan
from cheeger.geometry.selection import Neighbours
from cheeger.geometry.tree import build_tree

# With more coordinates than this, a tree visits too many of its leaves.
_TREE_WIDTH = 8
# A scan of so many pairs times features takes about half a second.
_EXACT_PRODUCTS = 5e9
# Building cells costs about as much as scanning for so many queries.
_EXACT_QUERIES = 1000
# How much longer a list is made when it ends in a tie: enough for the shells of a lattice.
_TIE_ROOM = 32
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
    if points.is_sparse or queries.is_sparse:
        return scan(points, queries, count, workers)
    period = np.full(points.width, np.inf) if period is None else period
    if points.width <= _TREE_WIDTH or np.isfinite(period).any():
        return _search_tree(points, queries, count, workers, period)
    if queries.n <= max(_EXACT_PRODUCTS / (points.n * points.width), _EXACT_QUERIES):
        return scan(points, queries, count, workers)
    from cheeger.geometry.neighbours.approximate import search_cells

    indices, distances = search_cells(points, queries, count, workers)
    _order_ties(indices, distances)
    found = Neighbours(indices[:, :count], distances[:, :count])
    if len(short := np.flatnonzero(found.indices[:, -1] < 0)):
        exact = scan(points, queries.take(short), count, workers)
        found.indices[short], found.distances[short] = exact
    return found


def _search_tree(
    points: Rows, queries: Rows, count: int, workers: Workers, period: Floats
) -> Neighbours:
    tree = build_tree(points.read(), period, workers)
    asked = min(count + 1, points.n)  # one more shows whether the last is tied
    if queries is points:
        indices, distances = tree_queries.nearest_to_each(tree, asked, workers)
    else:
        indices, distances = tree_queries.nearest(tree, queries.read(), asked, workers)
    tied = np.flatnonzero(distances[:, count - 1] >= (1 - TIE) * distances[:, -1])
    if len(tied) and asked < points.n:
        room = min(count + _TIE_ROOM, points.n)
        longer = tree_queries.nearest(tree, queries.take(tied).read(), room, workers)
        _order_ties(*longer)
        indices[tied], distances[tied] = (column[:, :asked] for column in longer)
    _order_ties(indices, distances)
    return Neighbours(indices[:, :count], distances[:, :count])


@compiled
def _order_ties(indices: NDArray[np.int32], distances: Floats) -> None:
    """Sort each run of tied neighbours by row, so that rounding does not decide their order."""
    for query in range(len(indices)):
        begin = 0
        for end in range(1, indices.shape[1]):
            if distances[query, end - 1] < (1 - TIE) * distances[query, end]:
                begin = end
            row, place = indices[query, end], end
            while place > begin and indices[query, place - 1] > row:
                indices[query, place] = indices[query, place - 1]
                place -= 1
            indices[query, place] = row


def _bring_self_first(indices: NDArray[np.int32]) -> None:
    """Take each point out of the tail of its own list, where a twin may have pushed it."""
    behind = np.flatnonzero(indices[:, 0] != np.arange(len(indices)))
    rows, places = np.nonzero(indices[behind] == behind[:, None])
    indices[behind[rows], places] = indices[behind[rows], 0]
