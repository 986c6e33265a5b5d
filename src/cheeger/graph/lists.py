"""From each vertex's list of neighbours to a symmetric graph."""

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats, Integers
from cheeger._core.jit import compiled
from cheeger.graph.csr import Graph, Indices, from_rows, trimmed


def from_lists(indices: Indices, weights: Floats) -> Graph:
    """Return W + Wᵀ, where row i of W has `weights[i]` in the columns `indices[i]`.

    Entries of weight zero are left out, as are those on the diagonal.
    """
    n, room = len(indices), 2 * indices.size + 1
    columns, flat = indices.ravel(), weights.ravel()
    ends, listings = np.zeros(n + 1, np.int64), np.empty(indices.size, np.uint32)
    _sort_by_column(columns, ends, listings)
    graph = from_rows(np.zeros(n + 1, np.int64), np.empty(room, np.int32), np.empty(room))
    _add_both_ways(graph, columns, flat, ends, listings, np.zeros(n))
    return trimmed(graph)


@compiled(borrows=True)
def _sort_by_column(columns: Indices, ends: Integers, listings: NDArray[np.uint32]) -> None:
    """List the places in `columns` of each vertex in turn. Those of `v` end at `ends[v]`."""
    for column in columns:
        ends[np.uint32(column + 1)] += 1
    for vertex in range(1, len(ends)):
        ends[vertex] += ends[vertex - 1]
    for place in range(len(columns)):
        column = np.uint32(columns[place])
        listings[np.uint64(ends[column])] = place
        ends[column] += 1


@compiled(borrows=True)
def _add_both_ways(
    graph: Graph,
    columns: Indices,
    weights: Floats,
    ends: Integers,
    listings: NDArray[np.uint32],
    sums: Floats,
) -> None:
    """Fill each row from the vertex's own list and from its `listings`. `sums` starts as zeros."""
    count, end = len(columns) // len(sums), 0
    for vertex in range(len(sums)):
        sums[vertex] = 1.0  # as if listed already, so that it never is
        for place in range(np.uint64(vertex * count), np.uint64((vertex + 1) * count)):
            other = np.uint32(columns[place])
            graph.neighbours[np.uint64(end)] = other
            end += (sums[other] == 0) & (weights[place] > 0)
            sums[other] += weights[place]
        for listing in range(np.uint64(ends[vertex - 1] if vertex else 0), np.uint64(ends[vertex])):
            other, weight = listings[listing] // np.uint32(count), weights[listings[listing]]
            graph.neighbours[np.uint64(end)] = other
            end += (sums[other] == 0) & (weight > 0)
            sums[other] += weight
        for edge in range(np.uint64(graph.starts[vertex]), np.uint64(end)):
            other = np.uint32(graph.neighbours[edge])
            graph.weights[edge], sums[other] = sums[other], 0.0
        graph.starts[vertex + 1], sums[vertex] = end, 0.0
