"""One descent through the levels of a graph: start on the coarsest, and refine on each."""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Integers
from cheeger.graph.csr import Graph, Indices
from cheeger.partition.coarsen import Level, coarsen, lifted
from cheeger.partition.multiway.basins import basins
from cheeger.partition.multiway.moves import empty_moves, refine
from cheeger.partition.multiway.parts import MultiwayObjective, as_parts
from cheeger.partition.multiway.regroup import agglomerate, regroup

_COARSE_PER_PART, _LEAST_COARSE = 12, 60  # vertices; coarsening stops at or below this
_PASSES = 8
_EDGES_AT_ONCE = 1 << 16  # a larger graph returns to Python after each pass, to let Ctrl-C in
# A pass gives up after so many moves with no gain: a longer border takes more to shift.
_LEAST_PATIENCE, _MOST_PATIENCE = 10, 400
_VERTICES_PER_PATIENCE = 100
# Trials cost in proportion to the parts squared. This holds a batch to well under a second.
_MOST_TRIAL_EDGES = 1 << 25


class MultiwayTask(NamedTuple):
    """What to minimise, over how many parts, and how many splits to try for each part."""

    objective: MultiwayObjective
    k: int
    trials: int


class Ladder(NamedTuple):
    """A graph and its ever coarser levels."""

    graph: Graph
    levels: list[Level]

    @property
    def top(self) -> Graph:
        """The coarsest graph."""
        return self.levels[-1].graph if self.levels else self.graph

    def split(self, vertices: int) -> tuple["Ladder", "Ladder"]:
        """Cut the ladder in two at its first graph with no more than `vertices` vertices."""
        graphs = [self.graph, *(level.graph for level in self.levels)]
        depth = sum(graph.n > vertices for graph in graphs[:-1])
        return Ladder(self.graph, self.levels[:depth]), Ladder(graphs[depth], self.levels[depth:])


def coarse_size(k: int) -> int:
    """Return how many vertices are few enough to regroup into `k` parts."""
    return max(_COARSE_PER_PART * k, _LEAST_COARSE)


def ladder(
    graph: Graph, k: int, vertices: int, rng: np.random.Generator, blocks: Integers | None = None
) -> Ladder:
    """Coarsen to about `vertices`, but never below `k`, and never across `blocks`."""
    levels = coarsen(graph, rng, vertices, blocks)
    return Ladder(graph, [level for level in levels if level.graph.n >= k])


def valley_ladder(graph: Graph, k: int, rng: np.random.Generator) -> Ladder:
    """Coarsen within the basins for as long as that goes, and only then across them."""
    within = ladder(graph, k, coarse_size(k), rng, basins(graph))
    return Ladder(graph, within.levels + ladder(within.top, k, 2 * coarse_size(k), rng).levels)


def descend(
    steps: Ladder, task: MultiwayTask, rng: np.random.Generator, start: Indices | None = None
) -> Indices:
    """Find a partition, or improve on `start`, whose borders the levels must then keep."""
    top = steps.top
    labels = (
        agglomerate(top, task.objective, task.k)
        if start is None
        else lifted(steps.levels, start.astype(np.int32))
    )
    affordable = _MOST_TRIAL_EDGES // (len(top.weights) + top.n) + 1
    labels = regroup(top, task.objective, labels, min(task.trials * task.k, top.n, affordable), rng)
    return refine_down(steps, task, labels)


def refine_down(steps: Ladder, task: MultiwayTask, labels: Indices) -> Indices:
    """Refine labels of the coarsest graph there and on each finer one."""
    graphs = [steps.graph, *(level.graph for level in steps.levels)]
    parts, moves = as_parts(steps.top, labels, task.k), empty_moves(steps.graph.n, task.k)
    for depth in reversed(range(len(graphs))):
        graph = graphs[depth]
        patience = min(_LEAST_PATIENCE + graph.n // _VERTICES_PER_PATIENCE, _MOST_PATIENCE)
        at_once = _PASSES if len(graph.weights) <= _EDGES_AT_ONCE else 1
        for _ in range(_PASSES // at_once):
            if refine(graph, task.objective, parts, moves, patience, at_once):
                break
        if depth:
            groups = steps.levels[depth - 1].groups
            moves.awake[: len(groups)] = moves.awake[groups]
            labels = parts.labels[groups]
            parts = parts._replace(labels=labels, members=np.bincount(labels).astype(np.int32))
    return parts.labels
