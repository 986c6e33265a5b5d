"""The graph that joins points within a radius, seen through its quotients and never stored."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.jit import compiled
from cheeger.geometry.blocks import Blocks
from cheeger.geometry.pairs import Pairs, PairSearch
from cheeger.graph.csr import DROPPED, Graph, Indices, contract, cut_weight, from_rows

# A cell with more than this share of the points would stand in the way of a balanced cut.
_CROWDED = 1 / 3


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
    """A graph with sizes of 1, the vertex of it that holds each position, and the positions' degrees."""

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
    return Quotient(_assemble(parts, proximity.n), groups, degrees)


def loose_cells(search: PairSearch) -> Flags:
    """Mark the cells that cannot stand as one vertex, being disconnected inside or crowded."""
    sizes = np.diff(search.sources.starts)
    loose: Flags = sizes > _CROWDED * sizes.sum()
    _mark_disconnected(
        loose, search.sources, search.period, search.reach**2, np.arange(sizes.max())
    )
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
        return Quotient(_assemble(parts, count), groups, degrees)

    # Counting is several times as fast as listing, which only the loose points need.
    listed = int(np.count_nonzero(single))
    numbers = listed + np.cumsum(~loose, dtype=np.int32) - 1
    groups, count = np.repeat(numbers, sizes), int(numbers[-1]) + 1
    groups[single] = np.arange(listed)
    parts = _list_entries(proximity, groups, listed, count, degrees)
    links, neighbours = search.block_pairs()
    firm = ~(loose[links[:, 0]] | loose[links[:, 1]])
    between = numbers[links[:, 0][firm]], numbers[links[:, 1][firm]], links[:, 2][firm]
    rest = _in_rows([between, *(_mirrored(part, listed) for part in parts)])
    return Quotient(_assemble([*parts, rest], count), groups, neighbours - 1.0)


def any_quotient(proximity: Proximity, groups: Indices, count: int) -> Graph:
    """Merge groups that need not be runs of positions. Those `DROPPED` must be whole components."""
    numbers = np.where(groups == DROPPED, count, groups)
    parts = _list_entries(proximity, numbers, count, count + 1, np.empty(proximity.n))
    triples = [(np.repeat(part.rows, part.lengths), part.columns, part.weights) for part in parts]
    repeated = _assemble([_in_rows(triples)], count)
    return contract(repeated, np.arange(count, dtype=np.int32), count)


def band_graph(proximity: Proximity, band: Integers, side: Flags, cut: float) -> Graph:
    """Return the graph on the ascending positions `band`, and on two more vertices.

    Those two are the rest of the False side and the rest of the True side. An edge between them
    carries whatever part of `cut`, the weight of the whole cut, lies away from the band.
    """
    listed = len(band)
    groups = np.add(side, listed, dtype=np.int32)
    groups[band] = np.arange(listed)
    parts = _list_entries(proximity, groups, listed, listed + 2, np.empty(proximity.n))
    sides = np.append(side[band], [False, True])
    mirrors = [_mirrored(part, listed) for part in parts]
    ends = np.array([listed, listed + 1], np.int32)
    rest = _in_rows([*mirrors, (ends, ends[::-1], np.zeros(2))])
    graph = _assemble([*parts, rest], listed + 2)
    graph.weights[graph.starts[-2:] - 1] = max(cut - cut_weight(graph, sides), 1e-300)
    return graph


def _list_entries(
    proximity: Proximity, groups: Indices, listed: int, count: int, degrees: Floats
) -> list[_Entries]:
    """List the rows of the groups below `listed`, one for each run of a group's positions."""
    search, weigh, masses = proximity

    def merge(pairs: Pairs) -> _Entries:
        weights = np.empty(0) if weigh is None else weigh(pairs.squared)
        if masses is not None:
            products = masses[pairs.targets] * np.repeat(
                masses[pairs.sources], np.diff(pairs.starts)
            )
            weights = products if weigh is None else weights * products
        rows, most = len(pairs.sources), len(pairs.targets) + 1
        room = _Entries(
            np.empty(rows, np.int32),
            np.empty(rows, np.int32),
            np.empty(most, np.int32),
            np.empty(most),
        )
        rows, end = _merge_pairs(room, pairs, weights, groups, listed, np.zeros(count), degrees)
        return _Entries(
            room.rows[:rows],
            room.lengths[:rows],
            room.columns[:end].copy(),
            room.weights[:end].copy(),
        )

    blocks = np.flatnonzero(np.minimum.reduceat(groups, search.sources.starts[:-1]) < listed)
    return list(search.stream(merge, blocks)) if len(blocks) else []


def _mirrored(entries: _Entries, listed: int) -> tuple[Indices, Indices, Floats]:
    """Return the rows, columns and weights that mirror the entries into groups not listed."""
    outward = np.flatnonzero(entries.columns >= listed)
    rows = entries.rows[np.searchsorted(np.cumsum(entries.lengths), outward, side="right")]
    return entries.columns[outward], rows, entries.weights[outward]


def _in_rows(triples: list[tuple[Indices, Indices, Floats]]) -> _Entries:
    rows, columns, weights = map(np.concatenate, zip(*triples, strict=True))
    order, lengths = np.argsort(rows, kind="stable"), np.bincount(rows).astype(np.int32)
    return _Entries(
        np.arange(len(lengths), dtype=np.int32), lengths, columns[order], weights[order]
    )


def _assemble(parts: list[_Entries], count: int) -> Graph:
    rows, lengths, columns, weights = map(np.concatenate, zip(*parts, strict=True))
    starts = np.cumsum(np.bincount(rows + 1, lengths, count + 1), dtype=np.int64)
    return from_rows(starts, columns, weights)


@compiled
def _merge_pairs(
    merged: _Entries,
    pairs: Pairs,
    weights: Floats,
    groups: Indices,
    listed: int,
    sums: Floats,
    degrees: Floats,
) -> tuple[int, int]:
    """Add up pairs by group, with weight 1 if `weights` is empty. Count the rows and entries made."""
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


@compiled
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
