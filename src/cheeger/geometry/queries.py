"""Questions put to a tree: the nearest points, and the points within a distance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats
from cheeger._core.jit import compiled
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.blocks import measure_in_full, squared_distances
from cheeger.geometry.candidates import Batch, run_sizes
from cheeger.geometry.leaves import USUAL_RUNS, leaf_runs, list_runs, squared_gap
from cheeger.geometry.selection import Neighbours, empty_lists, select_nearest
from cheeger.geometry.sketch import sketch
from cheeger.geometry.tree import LEAF_SIZE, Tree, build_tree

_STEPS_PER_CHUNK = 1 << 19  # a step lists a neighbour, or compares four coordinates of a leaf
_PROBES, _FEW_QUERIES = 8, 64  # so many walks show what a query costs, unless there are so few
_WORTH_SORTING = 4096  # queries: in a tree's order, each finds the last one's path in the cache
# A leaf looks so much further than its first point must for so many more neighbours. In an even
# cloud, that is far enough for all but one or two points in a hundred.
_MARGIN, _SPARE = 1.2, 4
_CROWDED = 8  # times the usual candidates: such a leaf borders a clump, or holds an outlier


class _Trail(NamedTuple):
    """Room for one walk down a tree."""

    stack: NDArray[np.int64]
    stack_gaps: Floats
    leaf: Floats
    place: Floats


def nearest(
    tree: Tree, queries: Floats, k: int, workers: Workers, patience: float = np.inf
) -> Neighbours:
    """Return the `k` points nearest to each query.

    A query that is in the tree finds itself. `k` is at most the number of points; beyond a few
    hundred, `within` is faster. A query gives up after `patience` leaves, and its list is then all
    index -1, at an infinite distance.
    """
    found, turns = empty_lists(len(queries), k), np.arange(len(queries))
    if min(len(queries), len(tree.blocks.order)) > _WORTH_SORTING:
        turns = build_tree(queries, tree.period, workers, tree.projection).blocks.order
    size = _FEW_QUERIES
    if len(queries) > size:
        size = _queries_per_chunk(tree, queries[_spread(len(queries))], k, patience)
    parts = chunks(len(queries), size)
    workers.map(
        lambda part: _walk(found, tree, queries, turns[part], patience, _trail(tree)),
        parts,
        "Finding neighbours" if len(parts) > 1 else "",
    )
    return found


def nearest_to_each(tree: Tree, k: int, workers: Workers, patience: float = np.inf) -> Neighbours:
    """Answer `nearest` for the tree's own points, a leaf at a time, which is faster.

    The first point of a leaf shows how far to look. Those that must look further walk alone.
    """
    blocks = tree.blocks
    found = empty_lists(len(blocks.order), k)

    def walk_from(positions: NDArray[np.int64], count: int) -> Floats:
        rows = blocks.order[positions]
        lists, _ = _walk_all(tree, blocks.points_at(positions), count, patience)
        found.indices[rows], found.distances[rows] = lists.indices[:, :k], lists.distances[:, :k]
        return lists.distances[:, -1]

    def search(part: slice) -> None:
        leaves = np.arange(part.start, part.stop)
        firsts, ends = blocks.starts[leaves], blocks.starts[leaves + 1]
        limits = (_MARGIN * walk_from(firsts, min(k + _SPARE, len(blocks.order)))) ** 2
        # A negative limit leaves a leaf to walk. Among many copies, a walk stops at the first k.
        limits[(limits == 0) | (limits == np.inf)] = -1
        runs = leaf_runs(blocks, leaves, tree, limits)
        sizes = run_sizes(runs)
        limits[sizes > _CROWDED * np.median(sizes)] = -1
        spans = np.column_stack([firsts + 1, ends])
        batch = Batch(spans, runs, limits, blocks, blocks, tree.period, tree.tilts)
        walk_from(select_nearest(found, batch), k)

    size = _queries_per_chunk(tree, blocks.points_at(_spread(len(blocks.order))), k, patience)
    parts = chunks(len(blocks.starts) - 1, size // LEAF_SIZE + 1)
    workers.map(search, parts, "Finding neighbours" if len(parts) > 1 else "")
    return found


def _trail(tree: Tree) -> _Trail:
    sizes = tree.depth + 1, LEAF_SIZE, len(tree.blocks.columns)
    return _Trail(np.empty(tree.depth + 1, np.int64), *map(np.empty, sizes))


def _walk_all(tree: Tree, queries: Floats, k: int, patience: float) -> tuple[Neighbours, int]:
    found = empty_lists(len(queries), k)
    return found, _walk(found, tree, queries, np.arange(len(queries)), patience, _trail(tree))


def _spread(count: int) -> NDArray[np.int64]:
    return np.arange(_PROBES) * count // _PROBES


def _queries_per_chunk(tree: Tree, probes: Floats, k: int, patience: float) -> int:
    """Walk from some queries, whose cost runs from one leaf on a line to all in many dimensions."""
    leaves = _walk_all(tree, probes, k, patience)[1] // len(probes)
    return _STEPS_PER_CHUNK // (k + leaves * (1 + len(tree.period) // 4)) + 1


@compiled(borrows=True)
def _walk(
    found: Neighbours,
    tree: Tree,
    queries: Floats,
    turns: NDArray[np.int64],
    patience: float,
    room: _Trail,
) -> int:
    """Go down the nearer child first, and count the leaves visited.

    Until the end of a walk, its list holds positions and squares.
    """
    stack, stack_gaps, leaf, place = room
    boxes, child, spans, period = tree.boxes, tree.child, tree.spans, tree.period
    columns, order, _, wide = tree.blocks
    k, visited = found.indices.shape[1], 0
    for index in turns:
        best, positions = found.distances[index], found.indices[index]
        sketch(place, queries[index], tree.projection)
        for rank in range(k):
            best[rank], positions[rank] = np.inf, 0
        stack[0], stack_gaps[0], height, filled, limit = 0, 0.0, 1, 0, np.inf
        leaves = 0
        while height and leaves <= patience:
            height -= 1
            node = np.uint64(stack[height])
            if stack_gaps[height] >= limit:
                continue
            left = child[node]
            if left:
                left_gap = squared_gap(boxes, left, place, place, period, tree.tilts)
                right_gap = squared_gap(boxes, left + 1, place, place, period, tree.tilts)
                left_first = left_gap <= right_gap
                stack[height], stack_gaps[height] = left + left_first, max(left_gap, right_gap)
                stack[height + 1] = left + 1 - left_first
                stack_gaps[height + 1] = min(left_gap, right_gap)
                height += 2
                continue
            begin, end, leaves = spans[node, 0], spans[node, 1], leaves + 1
            squared_distances(leaf, place, columns, begin, end - begin, period, tree.tilts)
            if len(wide):
                measure_in_full(leaf, limit, queries[index], wide, order[begin:end])
            for j in range(end - begin):
                if leaf[j] < limit:
                    rank, filled = min(filled, k - 1), filled + 1
                    while rank > 0 and best[rank - 1] > leaf[j]:
                        best[rank], positions[rank] = best[rank - 1], positions[rank - 1]
                        rank -= 1
                    best[rank], positions[rank] = leaf[j], begin + j
                    limit = best[k - 1]
        for rank in range(k):
            best[rank], positions[rank] = np.sqrt(best[rank]), order[positions[rank]]
            if leaves > patience:
                best[rank], positions[rank] = np.inf, -1
        visited += leaves
    return visited


@compiled
def within(tree: Tree, centre: Floats, radius: float) -> tuple[NDArray[np.int64], Floats]:
    """Return the rows within `radius` of `centre`, in no order, and their squared distances.

    Kernels can call this too.
    """
    columns, order, _, wide = tree.blocks
    place, limit = np.empty(len(columns)), radius * radius
    sketch(place, centre, tree.projection)
    stack, bounds = np.empty(tree.depth + 1, np.int64), np.empty((USUAL_RUNS, 2), np.int64)
    count = list_runs(bounds, tree, place, place, limit, stack)
    if count > len(bounds):
        bounds = np.empty((count, 2), np.int64)
        list_runs(bounds, tree, place, place, limit, stack)
    total = 0
    for run in range(count):
        total += bounds[run, 1] - bounds[run, 0]
    rows, squared, found = np.empty(total, np.int64), np.empty(total), 0
    for run in range(count):
        begin, size, fresh = bounds[run, 0], bounds[run, 1] - bounds[run, 0], squared[found:]
        squared_distances(fresh, place, columns, begin, size, tree.period, tree.tilts)
        if len(wide):
            measure_in_full(fresh, limit, centre, wide, order[begin : begin + size])
        for j in range(size):
            rows[found], squared[found] = order[begin + j], fresh[j]
            found += squared[found] <= limit
    return rows[:found], squared[:found]
