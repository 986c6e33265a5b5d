"""From a whole problem, on a stored graph or on points, to the side of each vertex."""

import math
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags
from cheeger._core.workers import Workers
from cheeger.graph.csr import DROPPED, Graph, Indices, components, subgraph
from cheeger.partition import exact
from cheeger.partition.aside import even_halves, kept_vertices
from cheeger.partition.band import along_gaps, refine_points
from cheeger.partition.cloud import Cloud
from cheeger.partition.effort import EFFORTS, Effort
from cheeger.partition.multilevel import good_splits, improve, ranked
from cheeger.partition.objective import Objective, is_ratio, objective_for
from cheeger.partition.refine import best_of_periphery, refine
from cheeger.partition.split import Split, split_of, tally_of

_CHEAP_CYCLE = 500_000  # edge entries, above which a graph gets half as many cycles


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


def solve(graph: Graph | Cloud, task: Task, rng: np.random.Generator, workers: Workers) -> Solution:
    """Cut a stored graph, or a cloud by position. Their sizes must suit the objective."""
    cloud = graph if isinstance(graph, Cloud) else None
    whole = graph.quotient if isinstance(graph, Cloud) else graph
    lone = np.diff(whole.starts) == 0
    if cloud is not None:
        lone &= np.bincount(cloud.groups) == 1
    least = task.least_count(whole.counts.sum())
    parts, _ = components(whole)
    kept = kept_vertices(whole, parts, lone, least)
    core = subgraph(whole, kept)
    objective = task.on(core, least)
    groups = np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, DROPPED)
    groups = groups if cloud is None else groups[cloud.groups]

    best = _between_components(core, objective, parts[kept])
    if best is None and cloud is None and core.n <= exact.MOST_VERTICES:
        best = exact.best_split(core, objective)
    optimal = best is not None
    if best is None and cloud is not None:
        best = _search_cloud(
            cloud._replace(quotient=core, groups=groups), objective, task.effort, rng, workers
        )
    else:
        best = best or _search(core, objective, task.effort, rng, workers)
        best = best._replace(side=np.append(best.side, False)[groups])
    aside = groups == DROPPED
    strays = parts[aside if cloud is None else cloud.groups[aside]]
    return Solution(best, aside, strays, np.count_nonzero(np.bincount(parts[kept])), optimal)


def _between_components(graph: Graph, objective: Objective, parts: Indices) -> Split | None:
    """Return a split that cuts no edge, if one is at hand and the objective asks for no more."""
    if parts.min() == parts.max() or not is_ratio(objective):
        return None
    side = even_halves(np.bincount(parts, graph.counts))[parts]
    split = split_of(tally_of(graph, side), objective)
    return split if split.value == 0 else None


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
    cycles = effort.cycles // (1 if len(graph.neighbours) <= _CHEAP_CYCLE else 2)
    for done in range(cycles):
        other = splits[(done + 1) % len(splits)].side
        splits = ranked([*splits, improve(graph, objective, splits[0].side, effort, rng, other)])
        workers.report("Polishing the cut", (done + 1) / cycles)
    return splits[0]
