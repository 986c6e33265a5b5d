"""The graph that joins points within a radius, seen through its quotients and never stored."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.jit import compiled
from cheeger.geometry.blocks import Blocks
from cheeger.geometry.lattice import tilts_of
from cheeger.geometry.pairs.search import Pairs, PairSearch
from cheeger.graph.csr import DROPPED, Graph, Indices, contract, cut_weight, from_rows

# A cell with more than this share of the points would stand in the way of a balanced cut.
_CROWDED = 1 / 3
_ROUNDING = 1e-12  # relative, in two sums of the same weights


class Proximity(NamedTuple):
    """An ε-graph, whose vertices are the positions of a search with no `targets`.

    An edge weighs `weigh(squared distance)` times the `masses` of its two ends. None stands for 1.
    """

    search: PairSearch
    weigh: Callable[[Floats], Floats] | None = None
    masses: Floats | None = None

    @property
    def n(self) -> int:
        """The number of vertices."""
        return len(self.search.sources.order)


class Quotient(NamedTuple):
    """A graph with sizes of 1 and, by position, the vertex that holds each point and its degree."""

    graph: Graph
    groups: Indices
    degrees: Floats


class _Entries(NamedTuple):
    """Entries of an adjacency: `lengths[i]` of them in turn belong to the row `rows[i]`."""

    rows: Indices
    lengths: Indices
    columns: Indices
    weights: Floats


def whole_graph(proximity: Proximity) -> Quotient:
    """Store every edge: the quotient in which each position is a vertex."""
    groups, degrees = np.arange(proximity.n, dtype=np.int32), np.zeros(proximity.n)
    parts = _list_entries(proximity, groups, proximity.n, proximity.n, degrees)
    return Quotient(_assemble(parts, proximity.n, proximity.n), groups, degrees)


def loose_cells(search: PairSearch, reach: float | None = None) -> Flags:
    """Mark the cells that cannot stand as one vertex, being disconnected inside or crowded.

    Points are connected within `reach`, by default that of the search.
    """
    sizes = np.diff(search.sources.starts)
    loose: Flags = sizes > _CROWDED * sizes.sum()
    # Wrapping each axis by itself could understate a distance in a skewed cell.
    period = (
        search.period if tilts_of(search.period) is None else np.full(len(search.period), np.inf)
    )
    squared_reach = (reach or search.reach) ** 2
    _mark_disconnected(loose, search.sources, period, squared_reach, np.arange(sizes.max()))
    return loose


def cell_quotient(proximity: Proximity, loose: Flags) -> Quotient:
    """Merge the points of each cell that is not `loose`. The components stay as they were."""
    search, degrees = proximity.search, np.zeros(proximity.n)
    sizes = np.diff(search.sources.starts)
    single = np.repeat(loose, sizes)
    if proximity.weigh is not None or proximity.masses is not None:
        single[search.sources.starts[:-1]] = True  # now the first point of each group
        groups = np.cumsum(single, dtype=np.int32) - 1
        count = int(groups[-1]) + 1
        parts = _list_entries(proximity, groups, count, count, degrees)
        return Quotient(_assemble(parts, count, count), groups, degrees)

    # Counting is several times as fast as listing, which only the loose points need.
    listed = int(np.count_nonzero(single))
    numbers = listed + np.cumsum(~loose, dtype=np.int32) - 1
    groups, count = np.repeat(numbers, sizes), int(numbers[-1]) + 1
    groups[single] = np.arange(listed)
    parts = _list_entries(proximity, groups, listed, count, degrees)
    links, neighbours = search.block_pairs()
    numbers[loose] = DROPPED
    while links:  # each batch is freed once it is used
        batch = links.pop(0)
        rows, columns = numbers[batch[:, 0]], numbers[batch[:, 1]]
        firm = np.minimum(rows, columns) != DROPPED
        rows, weights = rows[firm], batch[:, 2][firm].astype(float)
        parts.append(_Entries(rows, np.ones_like(rows), columns[firm], weights))
    return Quotient(
        _assemble(parts, listed, count), groups, np.subtract(neighbours, 1, dtype=float)
    )


def any_quotient(proximity: Proximity | Graph, groups: Indices, count: int) -> Graph:
    """Merge groups that need not be runs of positions. Those `DROPPED` must be whole components."""
    numbers = np.where(groups == DROPPED, count, groups)
    parts = _list_entries(proximity, numbers, count, count + 1, np.empty(proximity.n))
    repeated = _assemble(parts, count, count)
    return contract(repeated, np.arange(count, dtype=np.int32), count)


def band_graph(proximity: Proximity | Graph, band: Integers, side: Flags, cut: float) -> Graph:
    """Return the graph on the ascending positions `band`, and on two more vertices.

    Those two are the rest of the False side and the rest of the True side. An edge between them
    carries whatever part of `cut`, the weight of the whole cut, lies away from the band.
    """
    listed = len(band)
    groups = np.add(side, listed, dtype=np.int32)
    groups[band] = np.arange(listed)
    parts = _list_entries(proximity, groups, listed, listed + 2, np.empty(proximity.n))
    graph = _assemble(parts, listed, listed + 2)
    away = cut - cut_weight(graph, np.append(side[band], [False, True]))
    if away <= _ROUNDING * cut:
        return graph
    del graph
    link = np.array([listed, listed + 1], np.int32)
    parts.append(_Entries(link, np.ones_like(link), link[::-1].copy(), np.full(2, away)))
    return _assemble(parts, listed, listed + 2)


def _list_entries(
    proximity: Proximity | Graph, groups: Indices, listed: int, count: int, degrees: Floats
) -> list[_Entries]:
    """List the rows of the groups below `listed`, one for each run of a group's positions."""

    def merged(pairs: Pairs, weights: Floats) -> _Entries:
        rows, most = len(pairs.sources), len(pairs.targets) + 1
        room = _Entries(
            np.empty(rows, np.int32),
            np.empty(rows, np.int32),
            np.empty(most, np.int32),
            np.empty(most),
        )
        rows, end = _merge_pairs(room, pairs, weights, groups, listed, np.zeros(count), degrees)
        room.columns.resize(end, refcheck=False)
        room.weights.resize(end, refcheck=False)
        return room._replace(rows=room.rows[:rows], lengths=room.lengths[:rows])

    if isinstance(proximity, Graph):
        stored = Pairs(np.arange(proximity.n), proximity.starts, proximity.neighbours, np.empty(0))
        return [merged(stored, proximity.weights)]
    search, weigh, masses = proximity

    def merge(pairs: Pairs) -> _Entries:
        weights = np.empty(0) if weigh is None else weigh(pairs.squared)
        if masses is not None:
            products = masses[pairs.targets] * np.repeat(
                masses[pairs.sources], np.diff(pairs.starts)
            )
            weights = products if weigh is None else weights * products
        return merged(pairs, weights)

    blocks = np.flatnonzero(np.minimum.reduceat(groups, search.sources.starts[:-1]) < listed)
    return list(search.stream(merge, blocks)) if len(blocks) else []


def _assemble(parts: list[_Entries], listed: int, count: int) -> Graph:
    """Put entries in their rows, in turn, mirroring those from a listed row to one that is not."""
    starts = np.zeros(count + 1, np.int64)
    for part in parts:
        _count_entries(starts[1:], part, listed)
    np.cumsum(starts, out=starts)
    graph = from_rows(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1]))
    ends = starts[:-1].copy()
    for part in parts:
        _place_entries(graph, ends, part, listed)
    return graph


@compiled(borrows=True)
def _count_entries(lengths: Integers, entries: _Entries, listed: int) -> None:
    begin = 0
    for index in range(len(entries.rows)):
        row, end = entries.rows[index], begin + entries.lengths[index]
        lengths[row] += end - begin
        for entry in range(np.uint64(begin), np.uint64(end)):
            if row < listed <= entries.columns[entry]:
                lengths[entries.columns[entry]] += 1
        begin = end


@compiled(borrows=True)
def _place_entries(graph: Graph, ends: Integers, entries: _Entries, listed: int) -> None:
    begin = 0
    for index in range(len(entries.rows)):
        row, end = entries.rows[index], begin + entries.lengths[index]
        place = np.uint64(ends[row])
        for entry in range(np.uint64(begin), np.uint64(end)):
            column, weight = entries.columns[entry], entries.weights[entry]
            graph.neighbours[place], graph.weights[place] = column, weight
            place += np.uint64(1)
            if row < listed <= column:
                graph.neighbours[ends[column]], graph.weights[ends[column]] = row, weight
                ends[column] += 1
        ends[row], begin = ends[row] + end - begin, end


@compiled(borrows=True)
def _merge_pairs(
    merged: _Entries,
    pairs: Pairs,
    weights: Floats,
    groups: Indices,
    listed: int,
    sums: Floats,
    degrees: Floats,
) -> tuple[int, int]:
    """Add up pairs by group, each 1 if `weights` is empty. Count the rows and entries made."""
    sources, targets, columns = pairs.sources, pairs.targets, merged.columns
    rows = begin = end = 0
    for index in range(len(sources)):
        source, group = sources[index], groups[sources[index]]
        if group >= listed:
            continue
        sums[group], degree = 1.0, 0.0  # as if listed already, so that it never is
        for pair in range(np.uint64(pairs.starts[index]), np.uint64(pairs.starts[index + 1])):
            other = np.uint32(groups[np.uint32(targets[pair])])
            weight = weights[pair] if len(weights) else 1.0
            columns[np.uint64(end)] = other
            end += (sums[other] == 0) & (weight > 0)
            sums[other] += weight
            degree += weight * (targets[pair] != source)
        degrees[source] = degree
        if index + 1 == len(sources) or groups[sources[index + 1]] != group:
            for entry in range(np.uint64(begin), np.uint64(end)):
                other = np.uint32(columns[entry])
                merged.weights[entry], sums[other] = sums[other], 0.0
            merged.rows[rows], merged.lengths[rows], sums[group] = group, end - begin, 0.0
            rows, begin = rows + 1, end
    return rows, end


@compiled(borrows=True)
def _mark_disconnected(
    loose: Flags, cells: Blocks, period: Floats, squared_reach: float, members: Integers
) -> None:
    """Search each cell from its first point, keeping the members reached at the front."""
    columns = cells.columns
    for cell in range(len(loose)):
        size = cells.starts[cell + 1] - cells.starts[cell]
        for index in range(size):
            members[index] = cells.starts[cell] + index
        done, reached = 0, 1
        while done < reached < size:
            centre = np.uint64(members[done])
            done += 1
            for index in range(reached, size):
                other, squared = members[index], 0.0
                for axis in range(len(period)):
                    gap = abs(columns[axis, np.uint64(other)] - columns[axis, centre])
                    squared += min(gap, period[axis] - gap) ** 2
                members[index], members[reached] = members[reached], other
                reached += squared <= squared_reach
        loose[cell] |= reached < size
