"""Questions put to a tree: the nearest points, and the points within a distance."""

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats
from cheeger._core.jit import compiled
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.blocks import Blocks, Runs, bounding_box, interval_gap, squared_distances
from cheeger.geometry.tree import LEAF_SIZE, Tree

# Neighbours to find in one chunk, in three coordinates. Each further one about doubles the cost.
_NEIGHBOURS_PER_CHUNK = 1 << 18
_LEAST_CHUNK = 64


def nearest(
    tree: Tree, queries: Floats, k: int, workers: Workers
) -> tuple[NDArray[np.int32], Floats]:
    """Return the rows of the `k` points nearest to each query, nearest first, and the distances.

    Both have shape (len(queries), k). A query that is in the tree finds itself. `k` is at most the
    number of points; beyond a few hundred, `within` is faster.
    """
    return _nearest_in_order(tree, queries, np.arange(len(queries)), k, workers)


def nearest_to_each(tree: Tree, k: int, workers: Workers) -> tuple[NDArray[np.int32], Floats]:
    """Answer `nearest` for the tree's own points, taken in the order that suits the cache."""
    queries = np.ascontiguousarray(tree.blocks.columns.T)
    return _nearest_in_order(tree, queries, tree.blocks.order, k, workers)


def _nearest_in_order(
    tree: Tree, queries: Floats, places: NDArray[np.int64], k: int, workers: Workers
) -> tuple[NDArray[np.int32], Floats]:
    rows, distances = np.empty((len(queries), k), np.int32), np.empty((len(queries), k))
    size = max((_NEIGHBOURS_PER_CHUNK >> max(queries.shape[1] - 3, 0)) // k, _LEAST_CHUNK)
    workers.map(
        lambda part: _fill_nearest(rows, distances, tree, queries[part], places[part]),
        chunks(len(queries), size),
        "Finding neighbours" if len(queries) > size else "",
    )
    return rows, distances


@compiled
def _fill_nearest(
    rows: NDArray[np.int32],
    distances: Floats,
    tree: Tree,
    queries: Floats,
    places: NDArray[np.int64],
) -> None:
    boxes, child, spans, period = tree.boxes, tree.child, tree.spans, tree.period
    columns, order, k = tree.blocks.columns, tree.blocks.order, rows.shape[1]
    stack, stack_gaps = np.empty(tree.depth + 1, np.int64), np.empty(tree.depth + 1)
    best, best_positions, leaf = np.empty(k), np.zeros(k, np.int64), np.empty(LEAF_SIZE)
    for index in range(len(queries)):
        query = queries[index]
        for rank in range(k):
            best[rank] = np.inf
        stack[0], stack_gaps[0], height, filled = 0, 0.0, 1, 0
        while height:
            height -= 1
            node, limit = stack[height], best[k - 1]
            if stack_gaps[height] >= limit:
                continue
            left = child[node]
            if left:
                left_gap = _squared_gap(boxes, left, query, query, period)
                right_gap = _squared_gap(boxes, left + 1, query, query, period)
                left_first = left_gap <= right_gap
                stack[height], stack_gaps[height] = left + left_first, max(left_gap, right_gap)
                stack[height + 1] = left + 1 - left_first
                stack_gaps[height + 1] = min(left_gap, right_gap)
                height += 2
                continue
            begin, count = spans[node, 0], spans[node, 1] - spans[node, 0]
            squared_distances(leaf, query, columns, begin, count, period)
            for j in range(count):
                if leaf[j] < limit:
                    rank, filled = min(filled, k - 1), filled + 1
                    while rank > 0 and best[rank - 1] > leaf[j]:
                        best[rank], best_positions[rank] = best[rank - 1], best_positions[rank - 1]
                        rank -= 1
                    best[rank], best_positions[rank] = leaf[j], begin + j
                    limit = best[k - 1]
        for rank in range(k):
            rows[places[index], rank] = order[best_positions[rank]]
            distances[places[index], rank] = np.sqrt(best[rank])


@compiled
def within(tree: Tree, centre: Floats, radius: float) -> tuple[NDArray[np.int64], Floats]:
    """Return the rows within `radius` of `centre`, in no order, and their squared distances.

    Kernels can call this too.
    """
    bounds, count = _append_runs(np.empty((16, 2), np.int64), 0, tree, centre, centre, radius)
    total = 0
    for run in range(count):
        total += bounds[run, 1] - bounds[run, 0]
    rows, squared, found = np.empty(total, np.int64), np.empty(total), 0
    for run in range(count):
        begin, size, fresh = bounds[run, 0], bounds[run, 1] - bounds[run, 0], squared[found:]
        squared_distances(fresh, centre, tree.blocks.columns, begin, size, tree.period)
        for j in range(size):
            rows[found], squared[found] = tree.blocks.order[begin + j], fresh[j]
            found += squared[found] <= radius * radius
    return rows[:found], squared[:found]


def leaf_runs(sources: Blocks, blocks: NDArray[np.int64], targets: Tree, reach: float) -> Runs:
    """Find, for each of the given blocks of `sources`, the leaves of `targets` within `reach`."""
    starts = np.zeros(len(blocks) + 1, np.int64)
    return Runs(starts, _all_runs(starts, sources, blocks, targets, reach))


@compiled
def _all_runs(
    starts: NDArray[np.int64], sources: Blocks, blocks: NDArray[np.int64], tree: Tree, reach: float
) -> NDArray[np.int64]:
    low, high = np.empty(len(tree.period)), np.empty(len(tree.period))
    bounds = np.empty((16, 2), np.int64)
    for index in range(len(blocks)):
        begin, end = sources.starts[blocks[index]], sources.starts[blocks[index] + 1]
        bounding_box(low, high, sources.columns, begin, end)
        bounds, starts[index + 1] = _append_runs(bounds, starts[index], tree, low, high, reach)
    return bounds


@compiled(inline=True)
def _append_runs(
    bounds: NDArray[np.int64], count: int, tree: Tree, low: Floats, high: Floats, reach: float
) -> tuple[NDArray[np.int64], int]:
    """Append the leaves within `reach` of a box to `bounds[:count]`, which grows as needed."""
    boxes, child, spans, period = tree.boxes, tree.child, tree.spans, tree.period
    stack = np.zeros(tree.depth + 1, np.int64)
    height, last_end = 1, -1
    while height:
        height -= 1
        node = stack[height]
        if _squared_gap(boxes, node, low, high, period) > reach * reach:
            continue
        if child[node]:
            stack[height], stack[height + 1] = child[node] + 1, child[node]
            height += 2
            continue
        if spans[node, 0] != last_end:
            if count == len(bounds):
                bounds = _doubled(bounds)
            bounds[count, 0] = spans[node, 0]
            count += 1
        bounds[count - 1, 1] = last_end = spans[node, 1]
    return bounds, count


@compiled
def _doubled(bounds: NDArray[np.int64]) -> NDArray[np.int64]:
    larger = np.empty((2 * len(bounds), 2), np.int64)
    for run in range(len(bounds)):
        larger[run, 0], larger[run, 1] = bounds[run, 0], bounds[run, 1]
    return larger


@compiled(inline=True)
def _squared_gap(boxes: Floats, node: int, low: Floats, high: Floats, period: Floats) -> float:
    total = 0.0
    for axis in range(len(low)):
        gap = interval_gap(
            boxes[node, 0, axis], boxes[node, 1, axis], low[axis], high[axis], period[axis]
        )
        total += gap * gap
    return total
