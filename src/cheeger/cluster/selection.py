"""Choosing among graphs, and among numbers of clusters, by how clearly the clusters stand out."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger._core.results import json_ready
from cheeger._core.workers import Workers
from cheeger.graph.csr import Graph
from cheeger.partition.multiway.search import EFFORTS
from cheeger.partition.multiway.solve import Problem, multiway_cut, objective_value, with_sizes

# Cuts that differ by this share of one vertex's edges, for each cluster, differ only by chance.
_CHANCE = 0.5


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
        How many times dearer it is to cut off one more cluster than it was to cut off the last.
    """

    chosen: int
    n_clusters: Integers
    objective_values: Floats
    scores: Floats

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes, ready for JSON."""
        return dict(json_ready(asdict(self)))


class _Trial(NamedTuple):
    """A quick cut. `level` is its value on a scale that is the same for every number of parts."""

    value: float
    level: float


def clearest_graph(graphs: Sequence[Graph], problem: Problem, seed: int, workers: Workers) -> int:
    """Return the graph on which one more cluster would raise the objective by the largest factor.

    Few neighbours follow thin shapes but find gaps in mere noise, where one cut is as cheap as the
    next. Many neighbours smooth over noise, and over thin gaps too.
    """
    k = problem.k
    if len(graphs) == 1 or k == 1 or k >= graphs[0].n:
        return len(graphs) // 2
    clarities = []
    for graph in graphs:
        wanted, further = (_try(graph, problem._replace(k=j), seed, workers) for j in (k, k + 1))
        chance = k * _chance(graph, problem.objective)
        clarities.append((further.level + chance) / (wanted.level + chance))
    return len(graphs) - 1 - int(np.argmax(clarities[::-1]))  # the smoothest, among equals


def weigh_numbers(
    graphs: Sequence[Graph], problems: Sequence[Problem], seed: int, workers: Workers
) -> Evidence:
    """Score each problem but the last; they must ask for 2, 3, 4, ... parts."""
    numbers = np.array([problem.k for problem in problems[:-1]])
    found = []
    for done, graph in enumerate(graphs):
        trials = []
        for problem in problems:
            trials.append(_try(graph, problem, seed, workers))
            workers.report("Counting clusters", (done + len(trials) / len(problems)) / len(graphs))
        levels = np.array([trial.level for trial in trials])
        chance = numbers * _chance(graph, problems[0].objective)
        scores = (levels[1:] + chance) / (levels[:-1] + chance)
        values = np.array([trial.value for trial in trials[:-1]])
        found.append(Evidence(int(numbers[scores.argmax()]), numbers, values, scores))
    return max(found, key=lambda evidence: evidence.scores.max())


def _try(graph: Graph, problem: Problem, seed: int, workers: Workers) -> _Trial:
    rng, quiet = np.random.default_rng(seed), Workers(workers.threads)
    labels = multiway_cut(graph, problem, EFFORTS["fast"], rng, quiet)
    value = objective_value(graph, labels, problem)
    return _Trial(value, value * (problem.k - 1 if problem.objective == "cheeger" else 1))


def _chance(graph: Graph, objective: str) -> float:
    if len(graph.weights) == 0:
        return 1.0
    sizes = with_sizes(graph, objective).sizes
    return float(_CHANCE * graph.weights.sum() / graph.n / sizes.sum())
