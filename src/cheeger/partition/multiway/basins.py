"""The basins of a graph: the vertices that climb to the same peak of degree."""

import numpy as np

from cheeger._core.arrays import Floats, as_int
from cheeger._core.jit import compiled
from cheeger.graph.csr import Graph, Indices, degrees, numbered


def basins(graph: Graph) -> Indices:
    """Return the basin of each vertex.

    Basins meet along the valleys of a cloud's density, however long and narrow, where a coarsening
    into groups of even size would sooner or later step across.
    """
    uphill = np.empty(graph.n, np.int32)
    _step_uphill(graph, degrees(graph) / graph.counts, uphill)
    is_peak = uphill == np.arange(graph.n)
    while not is_peak[uphill].all():
        uphill = uphill[uphill]
    return numbered(is_peak)[uphill]


@compiled(borrows=True)
def _step_uphill(graph: Graph, heights: Floats, uphill: Indices) -> None:
    """Note the higher vertex to which each is most strongly joined. A peak notes itself."""
    for vertex in range(len(heights)):
        best, strongest = vertex, 0.0
        for edge in range(np.uint64(graph.starts[vertex]), np.uint64(graph.starts[vertex + 1])):
            other = as_int(np.uint32(graph.neighbours[edge]))
            strength = graph.weights[edge] * (heights[other] > heights[vertex])
            best, strongest = (other if strength > strongest else best), max(strength, strongest)
        uphill[vertex] = best
