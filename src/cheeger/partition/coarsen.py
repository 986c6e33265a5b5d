"""Shrinking a graph by merging tightly joined vertices."""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger._core.jit import compiled
from cheeger.graph.csr import Graph, Indices, contract

# Vertices are visited in shuffled runs of this length: random enough, and kind to the cache.
_RUN = 16
# A level that keeps more than this share of the vertices is not worth its cost.
_STALLED = 0.9


class Level(NamedTuple):
    """A coarser graph, and the vertex of it that holds each vertex of the finer one."""

    graph: Graph
    groups: Indices


class _Clusters(NamedTuple):
    """Clusters named by a vertex: each vertex's cluster, and each cluster's load."""

    of: Indices
    loads: Floats
    favourite: Indices  # the cluster that each vertex would join, were there room


def coarsen(
    graph: Graph,
    rng: np.random.Generator,
    vertices: int,
    blocks: Integers | None = None,
    growth: float = 3.0,
) -> list[Level]:
    """Return ever coarser levels, down to about `vertices` vertices.

    Vertices whose `blocks` differ are never merged. A cluster holds at most `growth` times the mean
    count of the level below. Labels go up a level by `coarse[level.groups] = fine`, and down by
    `coarse[level.groups]`.
    """
    levels: list[Level] = []
    blocks = np.zeros(graph.n, np.int32) if blocks is None else blocks.astype(np.int32)
    total = graph.counts.sum()
    while graph.n > vertices:
        groups, count = cluster(graph, rng, growth * total / graph.n, blocks)
        if count > _STALLED * graph.n:
            break
        graph = contract(graph, groups, count)
        levels.append(Level(graph, groups))
        finer, blocks = blocks, np.empty(count, np.int32)
        blocks[groups] = finer
    return levels


def cluster(
    graph: Graph, rng: np.random.Generator, limit: float, blocks: Indices, rounds: int = 2
) -> tuple[Indices, int]:
    """Group the vertices by label propagation, with at most `limit` counts in a group."""
    own = np.arange(graph.n, dtype=np.int32)
    clusters = _Clusters(own, graph.counts.copy(), own.copy())
    runs = rng.permutation(-(-graph.n // _RUN))
    order = (runs[:, None] * _RUN + rng.permutation(_RUN)).ravel()
    order = order[order < graph.n]
    sums, touched = np.zeros(graph.n), np.empty(graph.n + 1, np.int32)
    for _ in range(rounds):
        _propagate(graph, clusters, blocks, order, limit, sums, touched)
    return clusters.of, _number(clusters.of, np.full(graph.n, -1, np.int32))


@compiled
def _propagate(
    graph: Graph,
    clusters: _Clusters,
    blocks: Indices,
    order: Integers,
    limit: float,
    sums: Floats,
    touched: Indices,
) -> None:
    """Move each vertex in turn to the cluster with room to which it is most strongly joined."""
    for vertex in order:
        found = 0
        for edge in range(graph.starts[vertex], graph.starts[vertex + 1]):
            other = clusters.of[graph.neighbours[edge]]
            touched[found] = other
            found += sums[other] == 0
            sums[other] += graph.weights[edge]
        best, strongest, count = clusters.of[vertex], 0.0, graph.counts[vertex]
        clusters.loads[best] -= count
        for index in range(found):
            other = touched[index]
            load = clusters.loads[other] + count
            strength = sums[other] / np.sqrt(load)
            sums[other] = 0.0
            if strength > strongest and load <= limit and blocks[other] == blocks[vertex]:
                best, strongest = other, strength
        clusters.of[vertex] = best
        clusters.loads[best] += count


@compiled
def _number(groups: Indices, numbers: Indices) -> int:
    """Renumber the groups from 0 in order of appearance, and count them."""
    count = 0
    for vertex in range(len(groups)):
        if numbers[groups[vertex]] < 0:
            numbers[groups[vertex]] = count
            count += 1
        groups[vertex] = numbers[groups[vertex]]
    return count
