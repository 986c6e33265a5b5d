"""Disconnected graphs: the components that are set aside, and cuts of weight zero."""

import heapq

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers, sums_by
from cheeger._core.workers import Workers
from cheeger.geometry.neighbours.rows import as_rows
from cheeger.geometry.neighbours.search import find_neighbours
from cheeger.graph.csr import Graph, Indices


def kept_vertices(graph: Graph, parts: Indices, lone: Flags, least_count: float) -> Flags:
    """Mark the vertices whose components reach `least_count`, or all if too few would be left.

    A `lone` vertex is one isolated point, and counts once however many copies of it were given.
    """
    large = np.bincount(parts, np.where(lone, 1, graph.counts)) >= least_count
    kept: Flags = large[parts]
    return kept if graph.counts[kept].sum() >= 2 * least_count else np.ones(graph.n, bool)


def nearest_sides(
    points: Floats, side: Flags, aside: Flags, parts: Integers, period: Floats, workers: Workers
) -> Flags:
    """Return the side of the kept point nearest to each component that is set aside, by point."""
    found = find_neighbours(as_rows(points[~aside]), 1, workers, as_rows(points[aside]), period)
    order = np.lexsort((found.distances[:, 0], parts))
    closest = order[np.searchsorted(parts[order], parts)]
    sides: Flags = side[~aside][found.indices[closest, 0]]
    return sides


def deal(pieces: Integers, masses: Floats, k: int) -> Indices:
    """Label `k` parts by dealing out whole pieces, largest first, to the part that has least."""
    counts = sums_by(pieces, masses)
    parts, loads = np.empty(len(counts), np.int32), [(0.0, part) for part in range(k)]
    order = np.argsort(-counts, kind="stable")
    for component, count in zip(order.tolist(), counts[order].tolist(), strict=True):
        load, part = loads[0]
        heapq.heapreplace(loads, (load + count, part))
        parts[component] = part
    return parts[pieces]
