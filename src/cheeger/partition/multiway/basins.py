"""The basins of a graph: the vertices that climb to the same peak of degree."""

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger._core.jit import compiled
from cheeger.graph.csr import Graph, Indices, contract, degrees
from cheeger.partition.coarsen import Level


def basins(graph: Graph) -> Level:
    """Merge each basin into a vertex.

    Basins meet along the valleys of a cloud's density, however long and narrow, where a coarsening
    into groups of even size would sooner or later step across.
    """
    heights = degrees(graph) / graph.counts
    groups = np.empty(graph.n, np.int32)
    count = _descend(graph, heights, np.argsort(-heights, kind="stable"), groups)
    return Level(contract(graph, groups, count), groups)


@compiled
def _descend(graph: Graph, heights: Floats, order: Integers, groups: Indices) -> int:
    """Put each vertex, highest first, with the higher one to which it is most strongly joined."""
    count = 0
    for vertex in order:
        group, strongest = count, 0.0
        for edge in range(graph.starts[vertex], graph.starts[vertex + 1]):
            other = graph.neighbours[edge]
            if heights[other] > heights[vertex] and graph.weights[edge] > strongest:
                group, strongest = groups[other], graph.weights[edge]
        groups[vertex] = group
        count += group == count
    return count
