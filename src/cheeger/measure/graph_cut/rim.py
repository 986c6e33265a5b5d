"""The edge of a cloud where it is no wall: a curved outline, a hole, or the end of a manifold.

Near a rim, a point's neighbours lie to one side. Their centroid tells the depth of the flat edge
that would put it there.
"""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.workers import Workers
from cheeger.geometry.lattice import tilts_of
from cheeger.geometry.pairs.sums import Sites
from cheeger.measure.graph_cut.caps import cap_share, depth_of_centroid, half_ball_variance
from cheeger.measure.graph_cut.centroids import centroids_around
from cheeger.measure.graph_cut.stencil import Stencil

# A slope in density moves the centroid too, but leaves a tail of neighbours on the sparse side.
# Holes and corners are skewed up to about this far in that direction, and slopes further.
_LEAST_SKEW = -0.3
_SLIGHT_RIM = 0.9  # one that leaves more of a ball than this cannot be told from a slope


class Rim(NamedTuple):
    """For each of some points, the shares of its ball and of its cut edges that the rim leaves.

    Away from the rim, `misread` is the share by which a slope in density can mislead two counts.
    """

    within: Floats
    kept: Floats
    misread: Floats


def rim_around(points: Floats, sites: Sites, stencil: Stencil, workers: Workers) -> Rim:
    """Look for the rim around some points of `sites`, whose masses even out any jump in density."""
    assert stencil.surroundings is not None
    (ball, probe, walls), dim = stencil.surroundings, stencil.dim
    if not len(points):
        return Rim(*np.empty((3, 0)))
    open_axes = walls.depths(points).min(axis=0) > probe.reach  # the walls are allowed for already
    if tilts_of(probe.period) is not None:
        open_axes &= np.isinf(probe.period)
    found = centroids_around(points, open_axes / probe.radius, sites, probe, workers)
    offsets = found.offsets
    if dim < points.shape[1]:  # bending moves the centroid too, but where there is little spread
        offsets = offsets * np.minimum(found.variances / half_ball_variance(dim), 1)
    depths = np.where(found.skews < _LEAST_SKEW, 1.0, depth_of_centroid(offsets, dim))
    within = _share_left(depths, probe.radius / ball.radius, dim)
    # The slopes of the density's logarithm that would move the centroids as far.
    slopes = (dim + 2) * offsets / (1 - offsets**2) / probe.radius
    return Rim(
        within,
        _share_left(depths, probe.radius / stencil.edge_width, dim + 1),
        (within > _SLIGHT_RIM) * (slopes * ball.radius) ** 2 / (dim + 2),
    )


def _share_left(depths: Floats, magnification: float, dim: int) -> Floats:
    """A negative depth is a corner's, which looks the same at every radius."""
    return np.where(depths < 0, cap_share(-depths, dim), 1 - cap_share(depths * magnification, dim))
