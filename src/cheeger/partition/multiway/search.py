"""The multilevel search: several independent partitions, and the best mixture of them."""

from typing import NamedTuple

import numpy as np

from cheeger._core.workers import Workers
from cheeger.graph.csr import Graph, Indices
from cheeger.partition.coarsen import Level, coarsen
from cheeger.partition.multiway.basins import basins
from cheeger.partition.multiway.moves import empty_moves, refine_once
from cheeger.partition.multiway.parts import Objective, as_parts, value_of
from cheeger.partition.multiway.regroup import agglomerate, regroup


class Effort(NamedTuple):
    """How hard to search."""

    runs: int  # independent partitions in a generation
    generations: int
    trials: int  # splits and merges tried for each part
    vertices: int  # a larger graph is coarsened once, for all the runs
    cycles: int  # descents of the whole graph, the first of which mixes the runs
    greedy_vertices: int  # up to so many, one more run merges the vertices themselves


EFFORTS = {
    "fast": Effort(1, 1, trials=3, vertices=3000, cycles=1, greedy_vertices=0),
    "default": Effort(4, 1, trials=6, vertices=12_000, cycles=2, greedy_vertices=12_000),
    "best": Effort(8, 4, trials=16, vertices=100_000, cycles=5, greedy_vertices=1_000_000),
}

_COARSE_PER_PART = 12
_LEAST_COARSE = 60
_LEAST_FOR_THREADS = 4000  # vertices; below that a run is mostly Python, and holds the GIL
_PASSES = 8
_LEAST_PATIENCE, _MOST_PATIENCE = 15, 400
# Trials cost in proportion to the parts squared. This holds a batch of them to about a second.
_MOST_TRIAL_EDGES = 1 << 27


class _Task(NamedTuple):
    objective: Objective
    k: int
    effort: Effort


def search(
    graph: Graph,
    objective: Objective,
    k: int,
    effort: Effort,
    rng: np.random.Generator,
    workers: Workers,
) -> Indices:
    """Return labels of `k` non-empty parts, for a graph with at most `k` components."""
    task = _Task(objective, k, effort)
    trunk = _coarsened(graph, k, max(effort.vertices, 4 * _coarse_size(k)), rng)
    working = trunk[-1].graph if trunk else graph

    def runs() -> list[Indices]:
        threads = workers if working.n >= _LEAST_FOR_THREADS else Workers(1)
        return threads.map(lambda own: _run(working, task, own), rng.spawn(effort.runs))

    pool = runs()
    for generation in range(1, effort.generations):
        workers.report("Cutting", generation / effort.generations)
        pool = [_mix(working, task, pool, rng), *runs()]
    if trunk:
        pool = [_refine_down(graph, trunk, objective, _mix(working, task, pool, rng))]
    if (valleys := basins(graph)).graph.n >= k:
        pool.append(refine(graph, objective, _run(valleys.graph, task, rng)[valleys.groups]))
    if graph.n <= effort.greedy_vertices:
        pool.append(refine(graph, objective, agglomerate(graph, objective, k)))
    for _ in range(effort.cycles):
        pool = [_mix(graph, task, pool, rng)]
    workers.report("Cutting", 1.0)
    return pool[0]


def _run(graph: Graph, task: _Task, rng: np.random.Generator) -> Indices:
    levels = _coarsened(graph, task.k, _coarse_size(task.k), rng)
    coarsest = levels[-1].graph if levels else graph
    labels = _regrouped(coarsest, task, agglomerate(coarsest, task.objective, task.k), rng)
    return _refine_down(graph, levels, task.objective, labels)


def _mix(graph: Graph, task: _Task, pool: list[Indices], rng: np.random.Generator) -> Indices:
    """Improve the best of the pool, on coarse graphs that keep the borders of all of them."""
    labels = min(pool, key=lambda own: value_of(task.objective, as_parts(graph, own, task.k)))
    blocks = pool[0].astype(np.int64)
    for other in pool[1:]:
        blocks = np.unique(blocks * task.k + other, return_inverse=True)[1]
    levels = coarsen(graph, rng, _coarse_size(task.k), blocks)
    for level in levels:
        finer, labels = labels, np.empty(level.graph.n, np.int32)
        labels[level.groups] = finer
    labels = _regrouped(levels[-1].graph if levels else graph, task, labels, rng)
    return _refine_down(graph, levels, task.objective, labels)


def _coarse_size(k: int) -> int:
    return max(_COARSE_PER_PART * k, _LEAST_COARSE)


def _coarsened(graph: Graph, k: int, vertices: int, rng: np.random.Generator) -> list[Level]:
    return [level for level in coarsen(graph, rng, vertices) if level.graph.n >= k]


def _regrouped(graph: Graph, task: _Task, labels: Indices, rng: np.random.Generator) -> Indices:
    affordable = _MOST_TRIAL_EDGES // (len(graph.weights) + graph.n) + 1
    trials = min(task.effort.trials * task.k, graph.n, affordable)
    return regroup(graph, task.objective, labels, trials, rng)


def _refine_down(
    graph: Graph, levels: list[Level], objective: Objective, labels: Indices
) -> Indices:
    """Refine labels of the coarsest level there and on each finer one."""
    for level in reversed(levels):
        labels = refine(level.graph, objective, labels)[level.groups]
    return refine(graph, objective, labels)


def refine(graph: Graph, objective: Objective, labels: Indices) -> Indices:
    """Return labels improved by passes of single moves."""
    room = int(labels.max()) + 1
    parts, moves = as_parts(graph, labels, room), empty_moves(graph.n, room)
    patience = min(_LEAST_PATIENCE + graph.n // 100, _MOST_PATIENCE)
    for _ in range(_PASSES):
        if not refine_once(graph, objective, parts, moves, patience):
            break
    return parts.labels
