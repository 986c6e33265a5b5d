"""From the rows of the input to the vertices of a graph, and back."""

from typing import Any, NamedTuple

import numpy as np

from cheeger._core.arrays import Floats, Integers, sums_by
from cheeger._core.workers import chunks
from cheeger.geometry.duplicates import find_copies
from cheeger.geometry.neighbours.rows import Rows
from cheeger.graph.csr import Graph

#: The vertex of a row that has no weight.
NO_VERTEX = -1
_VALUES_PER_CHUNK = 1 << 21


class Vertices(NamedTuple):
    """The rows that have weight, with copies merged. `of[row]` is the vertex of a row."""

    of: Integers
    first: Integers
    masses: Floats


def distinct_rows(rows: Rows, weights: Floats) -> Vertices:
    """Merge equal rows, and sort them along a fixed direction, so that row order has no effect."""
    directions = np.random.default_rng(0).normal(size=(rows.width, 2))
    if rows.is_sparse:
        heights = rows.read() @ directions
        copies = find_copies(heights)  # rows with both the same are equal, to within rounding
        heights = heights[:, 0]
    else:
        parts = chunks(rows.n, _VALUES_PER_CHUNK // rows.width + 1)
        blocks = (rows.take(part).read() for part in parts)
        heights = np.concatenate([np.einsum("ij,j->i", b, directions[:, 0].copy()) for b in blocks])
        copies = find_copies(rows.data)
    masses = sums_by(copies.inverse, weights)
    order = np.argsort(heights[copies.first], kind="stable")
    order = order[masses[order] > 0]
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
