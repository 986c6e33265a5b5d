"""Cutting any graph into k parts, whatever its components and the scale of its weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.workers import Workers
from cheeger.graph.csr import Graph, Indices, components, degrees, subgraph
from cheeger.partition.aside import deal
from cheeger.partition.multiway.levels import Ladder, MultiwayTask, descend, valley_ladder
from cheeger.partition.multiway.parts import MultiwayObjective, as_parts, objective_for, value_of
from cheeger.partition.multiway.search import MultiwayEffort, search

#: The label of a vertex that took no part in the cut.
ASIDE = -1
_FAINTEST = 1e-100  # of the largest weight; the square of less would underflow
_ROUGH_TRIALS = 3  # for each part, as with the least effort


class Problem(NamedTuple):
    """`k` parts, each holding at least the fraction `min_size` of the counts."""

    k: int
    objective: str
    min_size: float


class RoughCuts(NamedTuple):
    """The objective of each of several cuts, and its modularity.

    That is the share of the weight within parts, less that of random parts of the same counts.
    """

    values: Floats
    modularities: Floats


def multiway_cut(
    graph: Graph,
    problem: Problem,
    effort: MultiwayEffort,
    rng: np.random.Generator,
    workers: Workers,
) -> Indices:
    """Label exactly `k` non-empty parts, of a graph with at least `k` vertices.

    Components smaller than `min_size` are labelled `ASIDE`.
    """
    kept, pieces = _large_pieces(graph, problem)
    labels = np.full(graph.n, ASIDE, np.int32)
    if pieces.max() + 1 >= problem.k:
        labels[kept] = deal(pieces, graph.counts[kept], problem.k)
    elif problem.k == len(pieces):
        labels[kept] = np.arange(problem.k)
    else:
        graph = subgraph(graph, kept)
        graph = _rescaled(graph, problem.objective, graph.weights.max())
        labels[kept] = search(graph, _objective(graph, problem), problem.k, effort, rng, workers)
    return labels


def rough_cuts(graph: Graph, problems: Sequence[Problem], rng: np.random.Generator) -> RoughCuts:
    """Make one quick cut for each problem, in rising order of `k`.

    The cuts share their levels, and set aside what the last problem does.
    """
    name, most = problems[-1].objective, problems[-1].k
    kept, pieces = _large_pieces(graph, problems[-1])
    graph, count = subgraph(graph, kept), pieces.max() + 1
    unit = graph.weights.max(initial=0) or 1.0
    graph = _rescaled(graph, name, unit)
    steps = valley_ladder(graph, most, rng) if count < most else Ladder(graph, [])
    found, volume = RoughCuts(*np.empty((2, len(problems)))), graph.weights.sum() or 1.0
    for place, problem in enumerate(problems):
        task = MultiwayTask(_objective(graph, problem), min(problem.k, graph.n), _ROUGH_TRIALS)
        labels = descend(steps, task, rng) if count < task.k else deal(pieces, graph.counts, task.k)
        parts = as_parts(graph, labels, task.k)
        shares = parts.counts / parts.counts.sum()
        found.values[place] = value_of(task.objective._replace(least=0.0), parts)
        found.modularities[place] = 1 - parts.cuts.sum() / volume - shares @ shares
    return found if name == "normalized" else found._replace(values=found.values * unit)


def objective_value(graph: Graph, labels: Integers, problem: Problem) -> float:
    """Count the objective afresh."""
    graph = with_sizes(graph, problem.objective)
    objective = objective_for(graph, problem.objective, problem.k)
    return value_of(objective, as_parts(graph, labels, problem.k))


def with_sizes(graph: Graph, objective: str) -> Graph:
    """Give the vertices the sizes that the objective balances."""
    return graph._replace(sizes=degrees(graph)) if objective == "normalized" else graph


def _large_pieces(graph: Graph, problem: Problem) -> tuple[Flags, Integers]:
    """Mark the components that reach `min_size`, or all if too little would be left to cut.

    Also returns the component of each marked vertex, numbered from 0.
    """
    pieces, total = components(graph)[0], graph.counts.sum()
    large = np.bincount(pieces, graph.counts) >= problem.min_size * total
    if problem.min_size > 0:
        large &= np.bincount(pieces) > 1  # however small the graph, a lone vertex is no cluster
    kept = large[pieces]
    if np.count_nonzero(kept) < problem.k or graph.counts[kept].sum() < total / 2:
        return np.ones(graph.n, bool), pieces
    return kept, (np.cumsum(large) - 1)[pieces[kept]]


def _rescaled(graph: Graph, objective: str, unit: float) -> Graph:
    weights = graph.weights / unit
    return with_sizes(graph._replace(weights=weights.clip(_FAINTEST, out=weights)), objective)


def _objective(graph: Graph, problem: Problem) -> MultiwayObjective:
    return objective_for(graph, problem.objective, problem.k, problem.min_size * graph.counts.sum())
