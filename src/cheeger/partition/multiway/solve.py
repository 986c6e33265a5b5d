"""Cutting any graph into k parts, whatever its components and the scale of its weights."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.workers import Workers
from cheeger.graph.csr import Graph, Indices, components, degrees, subgraph
from cheeger.partition.multiway.levels import Task, descend, valley_ladder
from cheeger.partition.multiway.parts import Objective, as_parts, objective_for, value_of
from cheeger.partition.multiway.search import Effort, search

#: The label of a vertex that took no part in the cut.
ASIDE = -1
_FAINTEST = 1e-100  # of the largest weight; the square of less would underflow
_ROUGH_TRIALS = 3


class Problem(NamedTuple):
    """`k` parts, each holding at least the fraction `min_size` of the counts."""

    k: int
    objective: str
    min_size: float


def multiway_cut(
    graph: Graph, problem: Problem, effort: Effort, rng: np.random.Generator, workers: Workers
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


def rough_values(graph: Graph, problems: Sequence[Problem], rng: np.random.Generator) -> Floats:
    """Return the objective of one quick cut for each problem, in rising order of `k`.

    The cuts share their levels, and set aside what the last problem does.
    """
    kept, pieces = _large_pieces(graph, problems[-1])
    graph, values = subgraph(graph, kept), np.zeros(len(problems))
    if pieces.max() + 1 >= problems[-1].k or len(graph.weights) == 0:
        return values
    unit = graph.weights.max()
    graph = _rescaled(graph, problems[-1].objective, unit)
    steps = valley_ladder(graph, problems[-1].k, rng)
    for place, problem in enumerate(problems):
        if pieces.max() + 1 < problem.k:
            task = Task(_objective(graph, problem), min(problem.k, graph.n), _ROUGH_TRIALS)
            parts = as_parts(graph, descend(steps, task, rng), task.k)
            values[place] = value_of(task.objective._replace(least=0.0), parts)
    return values if problems[-1].objective == "normalized" else values * unit


def objective_value(graph: Graph, labels: Integers, problem: Problem) -> float:
    """Count the objective afresh."""
    graph = with_sizes(graph, problem.objective)
    objective = objective_for(graph, problem.objective, problem.k)
    return value_of(objective, as_parts(graph, labels, problem.k))


def with_sizes(graph: Graph, objective: str) -> Graph:
    """Give the vertices the sizes that the objective balances."""
    return graph._replace(sizes=degrees(graph)) if objective == "normalized" else graph


def deal(pieces: Integers, masses: Floats, k: int) -> Indices:
    """Label `k` parts by dealing out whole pieces, largest first, to the part that has least."""
    counts = np.bincount(pieces, masses)
    parts, loads = np.empty(len(counts), np.int32), [(0.0, part) for part in range(k)]
    order = np.argsort(-counts, kind="stable")
    for component, count in zip(order.tolist(), counts[order].tolist(), strict=True):
        load, part = loads[0]
        heapq.heapreplace(loads, (load + count, part))
        parts[component] = part
    return parts[pieces]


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


def _objective(graph: Graph, problem: Problem) -> Objective:
    return objective_for(graph, problem.objective, problem.k, problem.min_size * graph.counts.sum())
