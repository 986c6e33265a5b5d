"""The multilevel search: several independent partitions, and the best mixture of them."""

from typing import NamedTuple

import numpy as np

from cheeger._core.workers import Workers
from cheeger.graph.csr import Graph, Indices
from cheeger.partition.multiway.levels import (
    Ladder,
    MultiwayTask,
    coarse_size,
    descend,
    ladder,
    refine_down,
    valley_ladder,
)
from cheeger.partition.multiway.parts import MultiwayObjective, as_parts, value_of
from cheeger.partition.multiway.regroup import agglomerate


class MultiwayEffort(NamedTuple):
    """How hard to search. Work is counted, never timed, so that results repeat."""

    runs: int  # independent partitions in a generation
    generations: int
    trials: int  # splits and merges tried for each part
    vertices: int  # a larger graph is coarsened once, for all the runs
    cycles: int  # further descents of the whole graph


EFFORTS = {
    "fast": MultiwayEffort(runs=1, generations=1, trials=3, vertices=3000, cycles=0),
    "default": MultiwayEffort(runs=6, generations=1, trials=5, vertices=12_000, cycles=1),
    "best": MultiwayEffort(runs=8, generations=4, trials=16, vertices=100_000, cycles=4),
}

# A small graph has few cuts worth finding, so the default gives it a run for so many vertices.
_VERTICES_PER_RUN = 600
# At the Cheeger objective's corner, where parts are even, every single move is uphill and
# refinement sticks. So the corner is rounded until the end, over this share of an even part.
_BEVEL = 0.1
LEAST_FOR_THREADS = 4000  # vertices; below that a run is mostly Python, and holds the GIL


def search(
    graph: Graph,
    objective: MultiwayObjective,
    k: int,
    effort: MultiwayEffort,
    rng: np.random.Generator,
    workers: Workers,
) -> Indices:
    """Return labels of `k` non-empty parts, for a graph with at most `k` components."""
    exact = MultiwayTask(objective, k, effort.trials)
    task = exact._replace(objective=objective._replace(bevel=_BEVEL * graph.sizes.sum()))
    if effort.generations == 1:
        runs = min(effort.runs, max(graph.n // _VERTICES_PER_RUN, 1))
        effort = effort._replace(runs=runs, cycles=min(effort.cycles, runs - 1))
    trunk, crown = valley_ladder(graph, k, rng).split(max(effort.vertices, 4 * coarse_size(k)))
    pool = [descend(crown, task, rng)]
    if effort.runs > 1:  # merging the vertices themselves finds small, tight parts
        pool.append(refine_down(Ladder(trunk.top, []), task, agglomerate(trunk.top, objective, k)))
    for generation in range(effort.generations):
        workers.report("Cutting", generation / effort.generations)
        pool = [
            _mix(trunk.top, task, pool + _runs(trunk.top, task, effort.runs, rng, workers), rng)
        ]
    labels = refine_down(trunk, task, pool[0])
    for _ in range(effort.cycles):
        labels = _mix(graph, exact, [labels], rng)
    workers.report("Cutting", 1.0)
    return labels if effort.cycles else refine_down(Ladder(graph, []), exact, labels)


def _runs(
    graph: Graph, task: MultiwayTask, count: int, rng: np.random.Generator, workers: Workers
) -> list[Indices]:
    def run(own: np.random.Generator) -> Indices:
        return descend(ladder(graph, task.k, coarse_size(task.k), own), task, own)

    return (workers if graph.n >= LEAST_FOR_THREADS else Workers(1)).map(run, rng.spawn(count))


def _mix(
    graph: Graph, task: MultiwayTask, pool: list[Indices], rng: np.random.Generator
) -> Indices:
    """Improve the best of the pool, on coarse graphs that keep the borders of all of them."""
    best = min(pool, key=lambda labels: value_of(task.objective, as_parts(graph, labels, task.k)))
    blocks = pool[0].astype(np.int64)
    for other in pool[1:]:
        blocks = np.unique(blocks * task.k + other, return_inverse=True)[1]
    return descend(ladder(graph, task.k, coarse_size(task.k), rng, blocks), task, rng, best)
