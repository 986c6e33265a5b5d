"""Choosing among graphs, and among numbers of clusters, by how clearly the clusters stand out."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger._core.results import json_ready
from cheeger._core.workers import Workers
from cheeger.graph.csr import Graph
from cheeger.partition.multiway.search import LEAST_FOR_THREADS
from cheeger.partition.multiway.solve import Problem, rough_values, with_sizes

# Cuts that differ by this share of one vertex's edges, for each cluster, differ only by chance.
# Among many numbers, some are cheap by luck. Between graphs the allowance must be slight: a thin
# curve is cheap to cut anywhere, and only a far cheaper cut shows that it was left whole.
_CHANCE_AMONG_NUMBERS, _CHANCE_AMONG_GRAPHS = 0.5, 0.01


@dataclass(frozen=True)
class Evidence:
    """Why `n_clusters="auto"` chose its number.

    Attributes
    ----------
    chosen : int
        The number with the highest score.
    n_clusters : ndarray of int
        The numbers that were tried.
    objective_values : ndarray
        The least objective found for each.
    scores : ndarray
        The factor by which one more cluster would raise the objective, for each cluster. Points
        with no clusters in them score about 1, and seldom above 2.
    """

    chosen: int
    n_clusters: Integers
    objective_values: Floats
    scores: Floats

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes, ready for JSON."""
        return dict(json_ready(asdict(self)))


def clearest_graph(graphs: Sequence[Graph], problem: Problem, seed: int, workers: Workers) -> int:
    """Return the graph on which one more cluster would raise the objective by the largest factor.

    Few neighbours follow thin shapes but find gaps in mere noise, where one cut is as cheap as the
    next. Many neighbours smooth over noise, and over thin gaps too.
    """
    if len(graphs) == 1 or not 1 < problem.k < graphs[0].n:
        return len(graphs) // 2
    problems = [problem, problem._replace(k=problem.k + 1)]
    threads = workers if graphs[0].n >= LEAST_FOR_THREADS else Workers(1)
    weigh = partial(_weigh, problems, _CHANCE_AMONG_GRAPHS, seed)
    return _clearest(threads.map(weigh, graphs))


def weigh_numbers(
    graphs: Sequence[Graph], problems: Sequence[Problem], seed: int, workers: Workers
) -> Evidence:
    """Score each problem but the last; they must ask for 2, 3, 4, ... parts."""
    weigh = partial(_weigh, problems, _CHANCE_AMONG_NUMBERS, seed)
    found = workers.map(weigh, graphs, "Counting clusters")
    return found[_clearest(found)]


def _weigh(problems: Sequence[Problem], allowance: float, seed: int, graph: Graph) -> Evidence:
    objective, numbers = problems[0].objective, np.array([problem.k for problem in problems])
    values = rough_values(graph, problems, np.random.default_rng(seed))
    levels = values * (numbers - 1) if objective == "cheeger" else values  # on one scale
    chance = allowance * numbers[:-1] * _one_vertex(graph, objective)
    by_number = numbers[1:] / numbers[:-1]  # more clusters cut more, even in a featureless cloud
    scores = (levels[1:] / by_number + chance) / (levels[:-1] + chance)
    return Evidence(int(numbers[scores.argmax()]), numbers[:-1], values[:-1], scores)


def _clearest(found: Sequence[Evidence]) -> int:
    """Prefer the last, which is the smoothest, among equals."""
    return max(range(len(found)), key=lambda place: (found[place].scores.max(), place))


def _one_vertex(graph: Graph, objective: str) -> float:
    """Return the mean degree over the size of the whole graph."""
    if len(graph.weights) == 0:
        return 1.0
    sizes = with_sizes(graph, objective).sizes
    return float(graph.weights.sum() / graph.n / sizes.sum())
