"""Greedy moves of single vertices, at fixed prices.

This is the local moving of Blondel et al., "Fast unfolding of communities in large networks". As in
Traag et al., "From Louvain to Leiden", a vertex is looked at again only if a neighbour has moved.
"""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers, as_int
from cheeger._core.jit import compiled
from cheeger.graph.csr import Graph, Indices
from cheeger.partition.coarsen import shuffled
from cheeger.partition.multiway.communities.objective import (
    Centroids,
    Prices,
    size_cost,
    squared_gap,
)
from cheeger.partition.multiway.parts import Parts

_ROUNDING = 1e-13  # of the price of the whole graph's weight


class Sweep(NamedTuple):
    """The `order` in which the `awake` vertices are visited, and scratch space.

    Unless `blocks` is empty, part v began as the vertex v, and takes in only that vertex's block.
    """

    order: Indices
    awake: Flags
    blocks: Indices
    links: Floats  # by part; zeros between uses
    touched: Indices


def new_sweep(graph: Graph, rng: np.random.Generator, blocks: Integers | None = None) -> Sweep:
    """Shuffle the vertices, and wake them all."""
    within = np.empty(0, np.int32) if blocks is None else blocks.astype(np.int32)
    order, awake = shuffled(graph.n, rng).astype(np.int32), np.ones(graph.n, bool)
    return Sweep(order, awake, within, np.zeros(graph.n), np.empty(graph.n + 1, np.int32))


@compiled(borrows=True)
def move_vertices(
    graph: Graph,
    prices: Prices,
    parts: Parts,
    centroids: Centroids,
    sweep: Sweep,
    spare: int,
) -> tuple[int, int]:
    """Make one pass, in which up to `spare` parts may be emptied.

    Returns how many vertices moved, and what is left of `spare`.
    """
    labels, cuts, sizes, counts = parts.labels, parts.cuts, parts.sizes, parts.counts
    links, touched, blocks, moved = sweep.links, sweep.touched, sweep.blocks, 0
    features, means = centroids
    for place in range(len(sweep.order)):
        vertex = np.uint32(sweep.order[place])
        if not sweep.awake[vertex]:
            continue
        own, size, count = np.uint32(labels[vertex]), graph.sizes[vertex], graph.counts[vertex]
        alone = parts.members[own] == 1
        if alone and spare == 0:
            continue
        first, last = np.uint64(graph.starts[vertex]), np.uint64(graph.starts[vertex + 1])
        found, degree = 0, 0.0
        for edge in range(first, last):
            part = np.uint32(labels[np.uint32(graph.neighbours[edge])])
            touched[np.uint64(found)] = part
            found += (links[part] == 0) & (part != own)
            links[part] += graph.weights[edge]
            degree += graph.weights[edge]
        inner, links[own], sweep.awake[vertex] = links[own], 0.0, False
        if found == 0:
            continue
        cut_left, rest = cuts[own] - degree + 2 * inner, counts[own] - count
        lowest = _for_edges(prices, cut_left, sizes[own] - size, degree, inner, size)
        lowest += _for_size(prices, sizes[own] - size, rest, size, count)
        if features.shape[1] and not alone:
            gap = squared_gap(features, as_int(vertex), means, as_int(own))
            lowest += prices.scatter * gap * count * counts[own] / rest
        best, link, lowest = own, inner, lowest - _ROUNDING * prices.cut
        for index in range(found):
            part = np.uint32(touched[index])
            outer, links[part] = links[part], 0.0
            if len(blocks) and blocks[part] != blocks[vertex]:
                continue
            held = counts[part]
            cost = _for_edges(prices, cuts[part], sizes[part], degree, outer, size)
            if cost + prices.square * size * sizes[part] >= lowest and held >= prices.least:
                continue  # as most do, before the dearer terms
            cost += _for_size(prices, sizes[part], held, size, count)
            if cost < lowest and features.shape[1]:
                gap = squared_gap(features, as_int(vertex), means, as_int(part))
                cost += prices.scatter * gap * count * held / (held + count)
            if cost < lowest:
                best, link, lowest = part, outer, cost
        if best == own:
            continue
        labels[vertex], moved, spare = best, moved + 1, spare - alone
        cuts[own], cuts[best] = cut_left, cuts[best] + degree - 2 * link
        sizes[own], sizes[best] = sizes[own] - size, sizes[best] + size
        counts[own], counts[best] = rest, counts[best] + count
        parts.members[own] -= 1
        parts.members[best] += 1
        for axis in range(features.shape[1]):
            means[best, axis] += (features[vertex, axis] - means[best, axis]) * count / counts[best]
            if not alone:
                means[own, axis] -= (features[vertex, axis] - means[own, axis]) * count / rest
        for edge in range(first, last):
            other = np.uint32(graph.neighbours[edge])
            sweep.awake[other] |= labels[other] != best
    return moved, spare


@compiled(inline=True)
def _for_edges(
    prices: Prices, cut: float, size: float, degree: float, link: float, more: float
) -> float:
    """Return what the cuts cost more when a vertex joins a part that it has a `link` to."""
    cost = -2 * prices.cut * link
    if prices.conductance > 0 and size > 0:
        cost += (
            prices.conductance * ((degree - 2 * link) * size - cut * more) / (size * (size + more))
        )
    return cost


@compiled(inline=True)
def _for_size(prices: Prices, size: float, count: float, more: float, more_count: float) -> float:
    """Return what a part pays more for its size when a vertex joins, less any fine it saves."""
    cost = size_cost(prices, size + more) - size_cost(prices, size)
    return cost - prices.fine * min(max(prices.least - count, 0.0), more_count)
