"""The two-way solver: coarsen, start in many ways, and refine on the way back."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from cheeger._core.arrays import Flags
from cheeger._core.workers import Workers
from cheeger.graph.csr import Graph
from cheeger.partition.coarsen import Level, coarsen, lifted
from cheeger.partition.effort import EFFORTS as EFFORTS
from cheeger.partition.effort import Effort
from cheeger.partition.moves import grow_regions
from cheeger.partition.objective import Objective
from cheeger.partition.refine import refine
from cheeger.partition.split import Split, is_lower

Item = TypeVar("Item")

_COARSEST = 48  # vertices: few enough for many starts, and enough to tell them apart
_TRUNK_SHARE = 64  # the runs may have this fraction of a large graph's entries to themselves
_MOST_REPEATS = 64  # of a run's starts, on a graph that needs no coarsening
_CHILDREN = 4  # in a generation
_SLACK = 0.5  # of a coarse vertex: an imbalance that finer levels can mend at almost no cost


def bisect(
    graph: Graph,
    objective: Objective,
    effort: Effort,
    rng: np.random.Generator,
    workers: Workers | None = None,
) -> Split:
    """Return the best split found of a graph with at least two vertices."""
    return good_splits(graph, objective, effort, rng, workers or Workers(1))[0]


def good_splits(
    graph: Graph, objective: Objective, effort: Effort, rng: np.random.Generator, workers: Workers
) -> list[Split]:
    """Return up to `effort.carried` different splits, best first.

    Many cuts of a round or uniform shape are nearly equal, and only finer levels can rank them.
    """
    if graph.n <= _COARSEST:  # the runs would not differ, and starts are cheap
        starts = effort.starts * min(effort.runs**2 // 2 or 1, _MOST_REPEATS)
        return ranked(grow_regions(graph, objective, starts, rng))[: effort.carried]
    shared = max(effort.trunk, len(graph.neighbours) // _TRUNK_SHARE)
    trunk = coarsen(graph, rng, _COARSEST, entries=shared)
    top, goal = _coarsest(graph, objective, trunk)
    splits = ranked(
        workers.map(lambda rng: _run(top, goal, effort, rng), rng.spawn(effort.runs), "Cutting")
    )

    def child(rng: np.random.Generator) -> Split:
        parents = splits[rng.integers(len(splits), size=2).min()], splits[rng.integers(len(splits))]
        better, other = sorted(parents, key=lambda split: split.value)
        return improve(top, goal, better.side, effort, rng, other.side)

    for done in range(effort.generations if top.n > _COARSEST else 0):
        splits = ranked(splits + workers.map(child, rng.spawn(_CHILDREN)))[: effort.runs]
        workers.report("Recombining cuts", (done + 1) / effort.generations)
    splits = splits[: effort.carried]
    for depth in reversed(range(len(trunk))):
        splits = _step_back(
            *_coarsest(graph, objective, trunk[:depth]), trunk[depth], splits, effort, rng, workers
        )
        workers.report("Refining cuts", 1 - depth / len(trunk))
    return splits


def improve(
    graph: Graph,
    objective: Objective,
    side: Flags,
    effort: Effort,
    rng: np.random.Generator,
    other: Flags | None = None,
) -> Split:
    """Coarsen without merging across a split, and refine it on every level.

    Nothing is merged across the split `other` either, so the result can take parts of both.
    """
    blocks = side + 2 * (side if other is None else other)
    levels = coarsen(graph, rng, _COARSEST, blocks, fixed=objective.fixed)
    start = refine(*_coarsest(graph, objective, levels), lifted(levels, side), effort, rng)
    return _uncoarsen(graph, objective, levels, start, effort, rng)


def with_generators(
    items: Sequence[Item], rng: np.random.Generator
) -> list[tuple[Item, np.random.Generator]]:
    """Give each item a generator of its own, so that threads cannot change the result."""
    return list(zip(items, rng.spawn(len(items)), strict=True))


def ranked(splits: Iterable[Split]) -> list[Split]:
    """Sort splits, best first, and keep one of each value."""
    kept: list[Split] = []
    for split in sorted(splits, key=lambda split: split.value):
        if not kept or is_lower(kept[-1].value, split.value):
            kept.append(split)
    return kept


def _run(graph: Graph, objective: Objective, effort: Effort, rng: np.random.Generator) -> Split:
    levels = coarsen(graph, rng, _COARSEST)
    starts = grow_regions(*_coarsest(graph, objective, levels), effort.starts, rng)
    return _uncoarsen(graph, objective, levels, ranked(starts)[0], effort, rng)


def _step_back(
    graph: Graph,
    objective: Objective,
    coarser: Level,
    splits: list[Split],
    effort: Effort,
    rng: np.random.Generator,
    workers: Workers,
) -> list[Split]:
    """Refine on `graph` as many of the best splits of a coarser level as the effort affords."""
    sides = [split.side[coarser.groups] for split in splits[: effort.affords(graph) or 1]]
    return ranked(
        workers.map(
            lambda each: refine(graph, objective, each[0], effort, each[1]),
            with_generators(sides, rng),
        )
    )


def _uncoarsen(
    graph: Graph,
    objective: Objective,
    levels: list[Level],
    split: Split,
    effort: Effort,
    rng: np.random.Generator,
) -> Split:
    for depth in reversed(range(len(levels))):
        side = split.side[levels[depth].groups]
        split = refine(*_coarsest(graph, objective, levels[:depth]), side, effort, rng)
    return split


def _coarsest(graph: Graph, objective: Objective, levels: list[Level]) -> tuple[Graph, Objective]:
    """Return the last level's graph, and the objective as it is to be judged there."""
    if not levels:
        return graph, objective
    coarse = levels[-1].graph
    mean_size = float(coarse.sizes[: coarse.n - objective.fixed].mean())
    return coarse, objective._replace(slack=_SLACK * mean_size)
