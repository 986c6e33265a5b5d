"""Disconnected graphs: the components that are set aside, and cuts of weight zero."""

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger.graph.csr import Graph, Indices, components


def kept_vertices(graph: Graph, lone: Flags, least_count: float) -> tuple[Flags, Indices]:
    """Mark the components that reach `least_count`, or all of them if that leaves too few to cut.

    A `lone` vertex is one isolated point, and counts once however many copies of it were given.
    Also returns the component of each kept vertex, numbered from 0.
    """
    parts, _ = components(graph)
    large = np.bincount(parts, np.where(lone, 1, graph.counts)) >= least_count
    kept = large[parts]
    if graph.counts[kept].sum() < 2 * least_count:
        return np.ones(graph.n, bool), parts
    return kept, (np.cumsum(large, dtype=np.int32) - 1)[parts[kept]]


def even_halves(counts: Floats) -> Flags:
    """Deal components, the largest first, each to the side that then has less."""
    side, excess = np.zeros(len(counts), bool), 0.0
    order = np.argsort(-counts, kind="stable")
    for component, count in zip(order.tolist(), counts[order].tolist(), strict=True):
        side[component] = excess < 0
        excess += count if excess < 0 else -count
    return ~side
