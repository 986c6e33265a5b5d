"""Graphs that join each point to its nearest neighbours."""

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.workers import Workers
from cheeger.geometry.neighbours.rows import as_rows
from cheeger.geometry.neighbours.search import find_neighbours
from cheeger.graph.csr import Graph
from cheeger.graph.lists import from_lists


def knn_graph(points: Floats, count: int, workers: Workers, period: Floats | None = None) -> Graph:
    """Join two points, with weight 1, if either is among the `count` nearest to the other."""
    indices = find_neighbours(as_rows(points), count, workers, period=period).indices
    graph = from_lists(indices, np.ones(indices.shape))
    return graph._replace(weights=np.ones(len(graph.weights)))
