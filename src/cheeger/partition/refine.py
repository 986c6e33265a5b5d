"""Improving a split on one graph."""

import numpy as np

from cheeger._core.arrays import Flags
from cheeger.graph.csr import Graph, cut_weight, degrees, nearest_in_hops
from cheeger.partition.effort import Effort
from cheeger.partition.flows import band_around, best_flow_cut
from cheeger.partition.moves import move_vertices
from cheeger.partition.objective import Objective
from cheeger.partition.split import Split, is_lower, split_of, tally_of

# On fewer vertices than this, moves find what a flow would, and sooner.
_LEAST_FOR_FLOWS = 300
# With more of the vertices on the border than this, too few lie deep enough to anchor a flow.
_MOST_ON_BORDER = 0.4
# In a wide band the cuts of least cost can all be far from balanced, so each flow gets less room.
_NARROWING = 2.5
# In a mesh, the edges that leave a large ball are a far smaller share of its edges than this.
_EXPANDING = 0.1
_PROBE = 16  # a first look takes in one vertex in so many


def refine(
    graph: Graph, objective: Objective, side: Flags, effort: Effort, rng: np.random.Generator
) -> Split:
    """Alternate moves and flows. The result is no worse than `side`."""
    tally = tally_of(graph, side)
    move_vertices(graph, objective, tally, rng)
    thin = np.count_nonzero(tally.across) <= _MOST_ON_BORDER * graph.n
    width = max(effort.flow_width * graph.n / max(len(graph.neighbours), 1), 1.0)
    for _ in range(effort.flows if thin and graph.n >= _LEAST_FOR_FLOWS else 0):
        trial = best_flow_cut(graph, objective, tally, band_around(graph, objective, tally, width))
        move_vertices(graph, objective, trial, rng)
        if is_lower(split_of(trial, objective).value, split_of(tally, objective).value):
            tally = trial
        elif width < _NARROWING:
            break
        width = max(width / _NARROWING, 1.0)
    return split_of(tally, objective)


def best_of_periphery(graph: Graph, objective: Objective) -> Flags | None:
    """Return the best subset of the half of a network that is furthest from its hub.

    Around an expanding core, the best cut is a union of small, scattered pieces, which coarsening
    would bury. This is Lang and Rao's MQI. It returns None for a graph with no such core.
    """
    degree = degrees(graph)
    hub = np.array([degree.argmax()])
    for most in (graph.n // _PROBE + 1, graph.n):  # a small ball turns most graphs away cheaply
        outward = nearest_in_hops(graph, hub, most, graph.n)
        sizes = graph.sizes[outward]
        ball = outward[np.cumsum(sizes) - sizes < objective.total_size / 2]
        core = np.zeros(graph.n, bool)
        core[ball] = True
        if cut_weight(graph, core) <= _EXPANDING * degree[ball].sum():
            return None
    return best_flow_cut(graph, objective, tally_of(graph, ~core), np.flatnonzero(~core)).side
