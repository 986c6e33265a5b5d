"""From a whole problem, on a stored graph or on points, to the side of each vertex."""

import math
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger._core.workers import Workers
from cheeger.graph.csr import DROPPED, Graph, Indices, components, numbered, subgraph
from cheeger.partition import exact
from cheeger.partition.aside import deal, kept_vertices
from cheeger.partition.band import along_gaps, refine_points
from cheeger.partition.cloud import Cloud
from cheeger.partition.effort import EFFORTS, Effort
from cheeger.partition.multilevel import good_splits, improve, ranked
from cheeger.partition.objective import Objective, is_ratio, objective_for, value_of
from cheeger.partition.refine import best_of_periphery, refine
from cheeger.partition.split import Split, spread

_LEAST_SIZE = 1e-9  # of the total: see `Objective.least_size`


class Task(NamedTuple):
    """What to minimise, as in `objective_for`, and how hard to try."""

    objective: str = "cheeger"
    min_size: float = 0.01
    effort: Effort = EFFORTS["default"]
    gamma: float = 0.0
    fraction: float | None = None
    steepness: float = 8.0

    def least_count(self, total: float) -> int:
        """Return the fewest of `total` vertices that a side may have."""
        return max(min(math.ceil(self.min_size * total * (1 - 1e-12)), int(total) // 2), 1)

    def on(self, graph: Graph, least_count: float) -> Objective:
        """Return the objective for a graph."""
        return objective_for(
            graph,
            self.objective,
            least_count,
            gamma=self.gamma,
            fraction=self.fraction,
            steepness=self.steepness,
        )


class Solution(NamedTuple):
    """A split of the vertices that are not `set_aside`. Those that are lie on the False side."""

    split: Split
    set_aside: Flags
    strays: Indices  # the component of each vertex that is set aside
    components: int  # among the kept vertices
    optimal: bool


def solve(
    graph: Graph | Cloud,
    task: Task,
    rng: np.random.Generator,
    workers: Workers,
    members: Floats | None = None,
) -> Solution:
    """Cut a stored graph, or a cloud by position. Their sizes must suit the objective.

    If the stored graph is a quotient, `members` counts the distinct points in each vertex.
    """
    whole = graph.quotient if isinstance(graph, Cloud) else graph
    holders = graph.groups if isinstance(graph, Cloud) else np.arange(graph.n)
    parts, least = components(whole)[0], task.least_count(whole.counts.sum())
    lone = (np.diff(whole.starts) == 0) & (np.bincount(holders, members) == 1)
    kept = kept_vertices(whole, parts, lone, least)
    core, groups = subgraph(whole, kept), numbered(kept)[holders]
    objective = task.on(core, least)

    best = _between_components(core, objective, parts[kept])
    optimal = is_ratio(objective) and best.value == 0
    if not optimal and isinstance(graph, Graph) and core.n <= exact.MOST_VERTICES:
        best, optimal = exact.best_split(core, objective), True
    best = spread(best, groups)
    if not optimal:
        objective = objective._replace(least_size=_LEAST_SIZE * objective.total_size)
        if isinstance(graph, Cloud):
            cloud = graph._replace(quotient=core, groups=groups)
            found = _search_cloud(cloud, objective, task.effort, rng, workers)
        else:
            found = spread(_search(core, objective, task.effort, rng, workers), groups)
        best = found if found.value <= best.value else best
    aside, count = groups == DROPPED, np.count_nonzero(np.bincount(parts[kept]))
    return Solution(best, aside, parts[holders[aside]], int(count), optimal)


def _between_components(graph: Graph, objective: Objective, parts: Indices) -> Split:
    """Return a split that cuts no edge. It is infeasible if the graph is connected."""
    side = deal(parts, graph.counts, 2) == 0
    size, count = float(graph.sizes @ side), float(graph.counts @ side)
    return Split(side, 0.0, size, count, value_of(objective, 0.0, size, count))


def _search_cloud(
    cloud: Cloud, objective: Objective, effort: Effort, rng: np.random.Generator, workers: Workers
) -> Split:
    cloud = along_gaps(cloud, rng, workers) if effort.regroup else cloud
    splits = good_splits(cloud.quotient, objective, effort, rng, workers)
    return refine_points(cloud, objective, splits, effort, rng, workers)


def _search(
    graph: Graph, objective: Objective, effort: Effort, rng: np.random.Generator, workers: Workers
) -> Split:
    splits = good_splits(graph, objective, effort, rng, workers)
    periphery = best_of_periphery(graph, objective) if is_ratio(objective) else None
    if periphery is not None:
        splits = ranked([*splits, refine(graph, objective, periphery, effort, rng)])
    cycles = min(effort.cycles, effort.affords(graph))
    for done in range(cycles):
        other = splits[(done + 1) % len(splits)].side
        splits = ranked([*splits, improve(graph, objective, splits[0].side, effort, rng, other)])
        workers.report("Polishing the cut", (done + 1) / cycles)
    return splits[0]
