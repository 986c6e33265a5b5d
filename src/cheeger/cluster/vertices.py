"""From the rows of the input to the vertices of a graph, and back."""

from typing import Any, NamedTuple

import numpy as np

from cheeger._core.arrays import Floats, Integers, sums_by
from cheeger.geometry.duplicates import find_copies
from cheeger.geometry.neighbours.rows import Rows
from cheeger.graph.csr import Graph
from cheeger.graph.ordering import heights_of, local_order

#: The vertex of a row that has no weight.
NO_VERTEX = -1


class Vertices(NamedTuple):
    """The rows that have weight, with copies merged. `of[row]` is the vertex of a row."""

    of: Integers
    first: Integers
    masses: Floats


def distinct_rows(rows: Rows, weights: Floats) -> Vertices:
    """Merge equal rows, and sort them by place, so that row order has no effect."""
    heights = heights_of(rows)
    # Sparse rows with the same heights are equal, to within rounding.
    copies = find_copies(heights if rows.is_sparse else rows.data)
    masses = sums_by(copies.inverse, weights)
    weighty = np.flatnonzero(masses)
    order = weighty[local_order(heights.take(copies.first[weighty], axis=0))]
    numbers = np.full(len(masses), NO_VERTEX)
    numbers[order] = np.arange(len(order))
    return Vertices(numbers[copies.inverse], copies.first[order], masses[order])


def weighted_rows(weights: Floats) -> Vertices:
    """Make a vertex of each row that has weight."""
    first = np.flatnonzero(weights)
    return Vertices(
        np.where(weights > 0, np.cumsum(weights > 0) - 1, NO_VERTEX), first, weights[first]
    )


def affinity_of_rows(graph: Graph, vertices: Vertices, weights: Floats) -> Any:
    """Spread a graph over the rows, keeping each cut and each vertex's degree.

    A copy is joined to the first copy of each neighbour, since all pairs could be too many.
    """
    import scipy.sparse

    n = len(weights)
    rows = graph.weights, vertices.first.astype(np.int32)[graph.neighbours], graph.starts
    matrix = scipy.sparse.csr_matrix(rows, (graph.n, n))[vertices.of]
    if n == graph.n:
        return matrix
    shares = weights / vertices.masses[vertices.of]  # zero for a row with no vertex
    matrix.data *= np.repeat(shares / 2, np.diff(matrix.indptr))
    return matrix + matrix.T  # a sum keeps no zeros
