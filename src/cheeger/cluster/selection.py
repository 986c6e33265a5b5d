"""Choosing among graphs, and among numbers of clusters, by how clearly the clusters stand out."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger._core.results import json_ready
from cheeger._core.workers import Workers
from cheeger.cluster.sources import Candidates, Neighbourhood
from cheeger.graph.csr import Graph
from cheeger.partition.multiway.phases import LEAST_FOR_THREADS
from cheeger.partition.multiway.solve import Problem, rough_cuts, with_sizes

# Cuts that differ by this share of one vertex's edges, for each cluster, differ only by chance.
# Among many numbers, some are cheap by luck.
_CHANCE_AMONG_NUMBERS = 0.25
# Between graphs the allowance is about so many edges. It must be slight: a thin curve is cheap to
# cut anywhere, and only a far cheaper cut shows that it was left whole.
_CHANCE_EDGES = 0.5
#: Points with no clusters in them seldom give a rise of 2, and never one of this.
CLEAR_RISE = 4.0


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
        The factor by which one more cluster would raise the objective, for each cluster, times the
        modularity of the clusters. Points with no clusters in them score about 1 or less.
    """

    chosen: int
    n_clusters: Integers
    objective_values: Floats
    scores: Floats

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes, ready for JSON."""
        return dict(json_ready(asdict(self)))


class _Weighed(NamedTuple):
    """For each number of clusters but the last, on one graph: its cut, and the next one's rise."""

    values: Floats
    modularities: Floats
    rises: Floats


def clearest_graph(
    candidates: Candidates, problem: Problem, seed: int, workers: Workers
) -> tuple[Neighbourhood, float]:
    """Return the neighbourhood with the largest rise, and that rise, or 1 if there is no choice.

    Few neighbours follow thin shapes but find gaps in mere noise, where one cut is as cheap as the
    next. Many neighbours smooth over noise, and over thin gaps too, so a clear rise there is final.
    """
    *narrow, wide = choices = candidates.neighbourhoods
    if not narrow or not 1 < problem.k < np.count_nonzero(candidates.typical):
        return choices[0], 1.0
    problems = [problem, problem._replace(k=problem.k + 1)]
    found = rises_by_graph(candidates, [wide], problems, seed, workers)
    if found[0][0] >= CLEAR_RISE:
        return wide, float(found[0][0])
    found = rises_by_graph(candidates, narrow, problems, seed, workers) + found
    place = _last_highest([each.trust * rise for each, rise in zip(choices, found, strict=True)])
    return choices[place], float(found[place][0])


def rises_by_graph(
    candidates: Candidates,
    neighbourhoods: Sequence[Neighbourhood],
    problems: Sequence[Problem],
    seed: int,
    workers: Workers,
) -> list[Floats]:
    """Return, on each graph, the factor by which one more cluster would raise the objective."""

    def rises(neighbourhood: Neighbourhood) -> Floats:
        graph = candidates.core(neighbourhood)
        edges = neighbourhood.size or max(len(graph.weights) / graph.n, 1)
        return _weigh(graph, problems, _CHANCE_EDGES / edges, seed).rises

    threads = workers if len(candidates.typical) >= LEAST_FOR_THREADS else Workers(1)
    return threads.map(rises, neighbourhoods)


def weigh_numbers(
    candidates: Candidates, problems: Sequence[Problem], seed: int, workers: Workers
) -> Evidence:
    """Score each problem but the last; they must ask for 2, 3, 4, ... parts.

    By the rise alone, parting the one most distinct cluster from all the rest would often win.
    """
    found = workers.map(
        lambda each: _weigh(candidates.core(each), problems, _CHANCE_AMONG_NUMBERS, seed),
        candidates.neighbourhoods,
        "Counting clusters",
    )
    scores = [each.rises * each.modularities for each in found]
    best, numbers = _last_highest(scores), np.array([problem.k for problem in problems[:-1]])
    return Evidence(int(numbers[scores[best].argmax()]), numbers, found[best].values, scores[best])


def _weigh(graph: Graph, problems: Sequence[Problem], allowance: float, seed: int) -> _Weighed:
    objective, numbers = problems[0].objective, np.array([problem.k for problem in problems])
    values, modularities = rough_cuts(graph, problems, np.random.default_rng(seed))
    levels = values * (numbers - 1) if objective == "cheeger" else values  # on one scale
    chance = allowance * numbers[:-1] * _one_vertex(graph, objective)
    by_number = numbers[1:] / numbers[:-1]  # more clusters cut more, even in a featureless cloud
    rises = (levels[1:] / by_number + chance) / (levels[:-1] + chance)
    return _Weighed(values[:-1], modularities[:-1], rises)


def _last_highest(scores: Sequence[Floats]) -> int:
    """Prefer the last graph, which is the smoothest, among equals."""
    return max(range(len(scores)), key=lambda place: (scores[place].max(), place))


def _one_vertex(graph: Graph, objective: str) -> float:
    """Return the mean degree over the size of the whole graph."""
    if len(graph.weights) == 0:
        return 1.0
    sizes = with_sizes(graph, objective).sizes
    return float(graph.weights.sum() / graph.n / sizes.sum())
