"""Refining a cut of points on the edges near it, which are the only ones ever stored."""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger._core.workers import Workers
from cheeger.graph.csr import DROPPED, degrees, nearest_in_hops, subgraph
from cheeger.graph.proximity import any_quotient, band_graph
from cheeger.partition.cloud import Cloud
from cheeger.partition.coarsen import reshaped
from cheeger.partition.effort import Effort
from cheeger.partition.multilevel import improve
from cheeger.partition.objective import Objective
from cheeger.partition.split import Split, tally_of

# A band may hold so many edge entries for each point of the cloud, which keeps memory in
# proportion to the points whatever the radius, or this many in all, if that is more.
_ENTRIES_PER_POINT = 4
_ENTRIES = 4_000_000
# A short cut gets the band of one with this share of the cells on its border: it costs little.
_LEAST_BORDER = 0.01
_GAPLESS_DEGREE = 120  # with more neighbours than this, gaps hardly matter


class _Candidate(NamedTuple):
    """A split of the points, and the vertices of the quotient that hold the ends of its edges."""

    split: Split
    border: Integers


def refine_points(
    cloud: Cloud,
    objective: Objective,
    splits: list[Split],
    effort: Effort,
    rng: np.random.Generator,
    workers: Workers,
) -> Split:
    """Turn splits of the quotient into the best split of the points that can be found near them.

    Each cycle lays new bands along the cuts as they then are, and drops the worse half of them.
    """
    entries = _entries_within(cloud)

    def cycle(each: tuple[Split | _Candidate, np.random.Generator]) -> _Candidate:
        start, rng = each
        split, border = _on_points(cloud, start) if isinstance(start, Split) else start
        borders = []
        for band in _bands(cloud, border, entries, effort.band_width):
            split, ends = refine_band(cloud, objective, split, band, effort, rng)
            borders.append(cloud.groups[ends])
        return _Candidate(split, np.unique(np.concatenate(borders)) if borders else border)

    field: list[Split] | list[_Candidate] = splits
    for _ in range(1 + effort.cycles):
        entrants = list(zip(field, rng.spawn(len(field)), strict=True))
        results = sorted(
            workers.map(cycle, entrants, "Refining points"), key=lambda c: c.split.value
        )
        field = results[: max(len(results) // 2, 1)]
    return results[0].split


def along_gaps(cloud: Cloud, rng: np.random.Generator, workers: Workers) -> Cloud:
    """Regroup the points, a slab at a time, into clusters that the best cuts seldom divide.

    A cut between cells is blind to the gaps in the sample, which decide among near-equal cuts.
    """
    kept, entries = np.flatnonzero(cloud.groups != DROPPED), _entries_within(cloud).sum()
    if entries > _GAPLESS_DEGREE * len(kept):
        return cloud
    nowhere = np.zeros(len(cloud.groups), bool)

    def cluster(each: tuple[Integers, np.random.Generator]) -> Integers:
        graph = band_graph(cloud.proximity, each[0], nowhere, 0.0)
        graph = subgraph(graph, np.arange(graph.n) < len(each[0]))
        return reshaped(graph, cloud.groups[each[0]], each[1])[0]

    slabs = np.array_split(kept, int(entries // _ENTRIES) + 1)
    clusters = workers.map(cluster, list(zip(slabs, rng.spawn(len(slabs)), strict=True)))
    groups, count = np.full(len(cloud.groups), DROPPED, np.int32), 0
    for slab, numbers in zip(slabs, clusters, strict=True):
        groups[slab], count = count + numbers, count + int(numbers.max()) + 1
    quotient = any_quotient(cloud.proximity, groups, count)._replace(
        sizes=np.bincount(groups + 1, cloud.sizes)[1:],
        counts=np.bincount(groups + 1, cloud.counts)[1:],
    )
    return cloud._replace(quotient=quotient, groups=groups)


def refine_band(
    cloud: Cloud,
    objective: Objective,
    split: Split,
    band: Integers,
    effort: Effort,
    rng: np.random.Generator,
) -> tuple[Split, Integers]:
    """Improve a split of the points by moving only those at the ascending positions `band`.

    Returns the new split, and the positions in the band that have an edge across it.
    """
    inside = split.side[band]

    def with_the_rest(amounts: Floats, total: float, true_side: float) -> Floats:
        rest = total - true_side - amounts[~inside].sum(), true_side - amounts[inside].sum()
        return np.append(amounts, rest)

    graph = band_graph(cloud.proximity, band, split.side, split.cut)._replace(
        sizes=with_the_rest(cloud.sizes[band], objective.total_size, split.size),
        counts=with_the_rest(cloud.counts[band], objective.total_count, split.count),
    )
    start = np.append(inside, [False, True])
    better = improve(graph, objective._replace(fixed=2), start, effort, rng)
    ends = band[tally_of(graph, better.side).across[:-2] > 0]
    if better.value > split.value:  # coarse levels are lenient about balance
        return split, ends
    side = split.side.copy()
    side[band] = better.side[:-2]
    return better._replace(side=side), ends


def _on_points(cloud: Cloud, split: Split) -> _Candidate:
    border = np.flatnonzero(tally_of(cloud.quotient, split.side).across > 0)
    return _Candidate(split._replace(side=np.append(split.side, False)[cloud.groups]), border)


def _entries_within(cloud: Cloud) -> Floats:
    """Estimate the edge entries of each group's points: they reach half of the groups around."""
    quotient = cloud.quotient
    members = np.bincount(cloud.groups + 1)[1:].astype(float)
    around = degrees(quotient._replace(weights=members[quotient.neighbours]))
    entries: Floats = members * (members + around) / 2
    return entries


def _bands(cloud: Cloud, border: Integers, entries: Floats, width: float) -> list[Integers]:
    """Return the positions near the border: one band, or several in turn if it would be too large."""
    room = max(_ENTRIES, _ENTRIES_PER_POINT * len(cloud.groups))
    wanted = int(width * max(len(border), _LEAST_BORDER * cloud.quotient.n))
    near = nearest_in_hops(cloud.quotient, border, wanted, cloud.quotient.n)
    fitting = np.searchsorted(np.cumsum(entries[near]), room)
    chosen = np.zeros(cloud.quotient.n + 1, bool)
    chosen[near[: max(fitting, len(border))]] = True
    band = np.flatnonzero(chosen[cloud.groups])
    pieces = int(np.ceil(entries @ chosen[:-1] / room))
    return np.array_split(band, pieces) if pieces else []
