"""Cutting any graph into k parts, whatever its components and the scale of its weights."""

import heapq
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger._core.workers import Workers
from cheeger.graph.csr import Graph, Indices, components, degrees, subgraph
from cheeger.partition.multiway.parts import as_parts, objective_for, value_of
from cheeger.partition.multiway.search import Effort, search

#: The label of a vertex that took no part in the cut.
ASIDE = -1
_FAINTEST = 1e-100  # of the largest weight; the square of less would underflow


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
    pieces, _ = components(graph)
    kept = _in_large_pieces(graph, pieces, problem)
    labels = np.full(graph.n, ASIDE, np.int32)
    _, pieces = np.unique(pieces[kept], return_inverse=True)
    if pieces.max() + 1 >= problem.k:
        labels[kept] = deal(np.bincount(pieces, graph.counts[kept]), problem.k)[pieces]
    elif problem.k == len(pieces):
        labels[kept] = np.arange(problem.k)
    else:
        graph = subgraph(graph, kept)
        graph = graph._replace(weights=np.maximum(graph.weights / graph.weights.max(), _FAINTEST))
        graph = with_sizes(graph, problem.objective)
        least = problem.min_size * graph.counts.sum()
        objective = objective_for(graph, problem.objective, problem.k, least)
        labels[kept] = search(graph, objective, problem.k, effort, rng, workers)
    return labels


def objective_value(graph: Graph, labels: Indices, problem: Problem) -> float:
    """Count the objective afresh, over the vertices that are not `ASIDE`."""
    kept = labels != ASIDE
    graph = with_sizes(subgraph(graph, kept), problem.objective)
    objective = objective_for(graph, problem.objective, problem.k)
    return value_of(objective, as_parts(graph, labels[kept], problem.k))


def with_sizes(graph: Graph, objective: str) -> Graph:
    """Give the vertices the sizes that the objective balances."""
    return graph._replace(sizes=degrees(graph)) if objective == "normalized" else graph


def deal(counts: Floats, k: int) -> Indices:
    """Deal components into `k` parts, the largest first, each to the part that then has least."""
    parts, loads = np.empty(len(counts), np.int32), [(0.0, part) for part in range(k)]
    order = np.argsort(-counts, kind="stable")
    for component, count in zip(order.tolist(), counts[order].tolist(), strict=True):
        load, part = loads[0]
        heapq.heapreplace(loads, (load + count, part))
        parts[component] = part
    return parts


def _in_large_pieces(graph: Graph, pieces: Indices, problem: Problem) -> Flags:
    """Mark the components that reach `min_size`, or all if too little would be left to cut."""
    total = graph.counts.sum()
    large = np.bincount(pieces, graph.counts) >= problem.min_size * total
    if problem.min_size > 0:
        large &= np.bincount(pieces) > 1  # however small the graph, a lone vertex is no cluster
    kept: Flags = large[pieces]
    enough = np.count_nonzero(kept) >= problem.k and graph.counts[kept].sum() >= total / 2
    return kept if enough else np.ones(graph.n, bool)
