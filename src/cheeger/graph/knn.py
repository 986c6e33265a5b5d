"""Graphs that join each point to its nearest neighbours."""

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger._core.jit import compiled
from cheeger._core.workers import Workers
from cheeger.geometry.neighbours.rows import as_rows
from cheeger.geometry.neighbours.search import find_neighbours
from cheeger.graph.csr import Graph, Indices, contract, from_rows


def knn_graph(points: Floats, count: int, workers: Workers, period: Floats | None = None) -> Graph:
    """Join two points, with weight 1, if either is among the `count` nearest to the other."""
    indices = find_neighbours(as_rows(points), count, workers, period=period).indices
    graph = from_lists(indices, np.ones(indices.shape))
    return graph._replace(weights=np.ones(len(graph.weights)))


def from_lists(indices: Indices, weights: Floats) -> Graph:
    """Return W + Wᵀ, where row i of W has `weights[i]` in the columns `indices[i]`.

    Entries of weight zero are left out.
    """
    n = len(indices)
    listed = weights > 0
    starts = np.append(0, np.cumsum(listed.sum(axis=1) + np.bincount(indices[listed], minlength=n)))
    both_ways = from_rows(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1]))
    _list_from_both_ends(both_ways, indices, weights, starts[:-1].copy())
    return contract(both_ways, np.arange(n, dtype=np.int32), n)  # adds up repeated entries


@compiled(borrows=True)
def _list_from_both_ends(graph: Graph, indices: Indices, weights: Floats, ends: Integers) -> None:
    for vertex in range(len(indices)):
        for rank in range(indices.shape[1]):
            other, weight = indices[vertex, rank], weights[vertex, rank]
            if weight > 0:
                graph.neighbours[ends[vertex]], graph.weights[ends[vertex]] = other, weight
                ends[vertex] += 1
                graph.neighbours[ends[other]], graph.weights[ends[other]] = vertex, weight
                ends[other] += 1
