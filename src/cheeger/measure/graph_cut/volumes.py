"""The volume that each end of an edge stands for, from the count of its neighbours."""

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.workers import Workers
from cheeger.geometry.kernels import ball_volume
from cheeger.geometry.pairs.sums import Sites
from cheeger.measure.graph_cut.caps import share_within
from cheeger.measure.graph_cut.regularity import overcount
from cheeger.measure.graph_cut.stencil import Stencil


def with_volumes(
    ends: Sites, neighbours: Floats, sites: Sites, stencil: Stencil, workers: Workers
) -> Sites:
    """Give the `ends` their volumes as masses, in units of the edges' radius.

    Each end also makes up for half of the loss of edges at the walls.
    """
    assert stencil.surroundings is not None
    (ball, _, walls), dim = stencil.surroundings, stencil.dim
    volume = ball_volume(dim) * (ball.radius / stencil.edges.radius) ** dim
    if stencil.regular and len(neighbours):
        volume /= (overcount(ends.points, sites, stencil, workers) or 1.0) ** 0.5
    within = share_within(walls, ends.points, ball.radius, dim)
    kept = kept_edges(stencil, ends.points)
    return ends._replace(masses=volume * within / np.sqrt(kept) / (neighbours + stencil.lens_share))


def kept_edges(stencil: Stencil, points: Floats) -> Floats:
    """Return the share of each point's cut edges that the walls leave, were they square to it."""
    assert stencil.surroundings is not None
    return share_within(stencil.surroundings.walls, points, stencil.edge_width, stencil.dim + 1)
