"""Where a surface leaves the sample, other than through a wall, and how sure that is."""

import math
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger._core.workers import Workers
from cheeger.geometry.kernels import ball_volume
from cheeger.measure.surface.labelled import LabelledCloud
from cheeger.sampling.volume import EDGE_BIAS

_RAMP = 0.5  # spacings over which a node's share goes from 0 to 1 at the edge of the cloud
_ACROSS_GAP = 0.75  # of a gap between the classes, by which a border may run into empty space
# The points missing from a ball that chance leaves empty on one border in fifty. The logarithm of
# the border's size is added.
_SUSPECT_VOID = 4.0


class Ends(NamedTuple):
    """The share of each node that is in the sample, and of a strip a spacing wide along its edge.

    The nodes that are `suspect` are counted, but may lie in a hole too small to be sure of.
    """

    shares: Floats
    strip: Floats
    suspect: Flags


def ends_of(
    places: Floats,
    clearances: Floats,
    spacing: Floats,
    labelled: LabelledCloud,
    gap: float,
    workers: Workers,
) -> Ends:
    """Clip places on a surface, given their distances to the nearest point or, if not, less."""
    dim = labelled.cloud.dim
    if dim == 1 or not len(places):  # a crossing is a point, which no edge can cut short
        return Ends(np.ones(len(places)), np.zeros(len(places)), np.zeros(len(places), bool))
    limit = 2 * float(spacing.max())
    depths = labelled.region.depths_along(places, clearances, limit, workers)
    depths = (depths + _ACROSS_GAP * gap) / spacing
    missing = ball_volume(dim) * (np.maximum(clearances - gap / 2, 0) / spacing) ** dim
    suspect = (missing > _SUSPECT_VOID + math.log(len(places))) & (depths > 1)
    return Ends(np.clip(depths / _RAMP + 0.5, 0, 1), (abs(depths) < 0.5).astype(float), suspect)


def variance_of_ends(strip: Floats, spacing: Floats, labelled: LabelledCloud) -> float:
    """Return the variance that the areas in a strip along a border's end, a spacing wide, add."""
    if not strip.any():
        return 0.0
    by_spot = strip @ spacing ** (labelled.cloud.dim - 1) + (EDGE_BIAS * strip.sum()) ** 2
    return float(labelled.region.edge_error**2 * by_spot)
