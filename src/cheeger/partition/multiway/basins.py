"""The basins of a graph: the vertices that climb to the same peak of degree."""

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger._core.jit import compiled
from cheeger.graph.csr import Graph, Indices, degrees


def basins(graph: Graph) -> Indices:
    """Return the basin of each vertex.

    Basins meet along the valleys of a cloud's density, however long and narrow, where a coarsening
    into groups of even size would sooner or later step across.
    """
    heights = degrees(graph) / graph.counts
    groups = np.empty(graph.n, np.int32)
    _descend(graph, heights, np.argsort(-heights), groups)
    return groups


@compiled
def _descend(graph: Graph, heights: Floats, order: Integers, groups: Indices) -> None:
    """Put each vertex, highest first, with the higher one to which it is most strongly joined."""
    count = 0
    for vertex in order:
        group, strongest = count, 0.0
        for edge in range(np.uint64(graph.starts[vertex]), np.uint64(graph.starts[vertex + 1])):
            other = graph.neighbours[edge]
            if heights[other] > heights[vertex] and graph.weights[edge] > strongest:
                group, strongest = groups[other], graph.weights[edge]
        groups[vertex] = group
        count += group == count
