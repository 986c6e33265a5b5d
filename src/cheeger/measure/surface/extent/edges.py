"""Where a surface leaves a cloud that has no wall there: at its rim, in a hole or in a slit.

Empty balls (`voids`) and slabs (`slits`) show that it does, and a `probe` finds just where.
"""

import math
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger._core.workers import Workers
from cheeger.geometry.tree import Tree, build_tree
from cheeger.measure.surface.extent.probe import overshoot, probe_depths
from cheeger.measure.surface.extent.region import Nodes, Region
from cheeger.measure.surface.extent.slits import depths_outside_slits
from cheeger.measure.surface.extent.voids import (
    Balls,
    Voids,
    depths_outside,
    find_voids,
)

# Of the place where a border ends: its variance from spot to spot, in squared spacings, and the
# error that all spots share, in spacings, since it depends on the shape of the edge.
_END_VARIANCE, _END_BIAS = 0.1, 0.07
# The points missing from a ball that chance leaves empty on one border in fifty, and on next to
# none. The logarithm of the border's size is added to each.
_SUSPECT_VOID, _SURE_VOID = 4.0, 10.0
_FRINGE = 6.0  # so many are often missing, which matters only next to a sure void
_NEAR_VOID = 2.5  # spacings around a void in which the edge of the cloud is looked for
# The deepest of many balls passes an edge by so many overshoots. In the open a wide margin is left,
# since the probe is the better judge there.
_IN_A_HOLE, _IN_THE_OPEN = 1.3, 2.4
_AMONG_CLUMPS = 0.8  # the same where the probe is not used, since it would follow each clump
_ADJOINING = 0.5  # spacings from a sure void, within which a ball's centre makes it a part of it
_PAST_THE_BOX = 0.5  # spacings beyond the outermost points at which even a tiny cloud has ended


class Depths(NamedTuple):
    """How many spacings inside the cloud some nodes are, and marks for those in a likely hole."""

    values: Floats
    suspect: Flags


def depths_in_cloud(
    nodes: Nodes, clearances: Floats, spacing: Floats, region: Region, workers: Workers
) -> Depths:
    """Find the depths up to 1, leaving walls aside. `clearances` are to the nearest point."""
    cloud, suspect = region.cloud, np.zeros(len(spacing), bool)
    if cloud.dim == 1 or not len(spacing):  # a crossing is a point, which no edge can cut short
        return Depths(np.ones(len(spacing)), suspect)
    balls, trials = Balls(nodes.points, clearances, spacing), math.log(len(spacing))
    depths = np.minimum(
        _in_box(nodes.points, spacing, region),
        depths_outside_slits(nodes, clearances, spacing, region, workers),
    )
    voids = find_voids(balls, _SUSPECT_VOID + trials, region, workers)
    if not len(voids.missing):
        return Depths(depths, suspect)

    tree = build_tree(nodes.points, cloud.tree.period, workers)
    sure = voids.missing > _SURE_VOID + trials
    to_sure = _carved(tree, voids.where(sure), region)
    fringe = find_voids(balls.where(to_sure < _ADJOINING), _FRINGE, region, workers)
    depths = np.minimum(depths, _carved(tree, fringe, region))
    # Balls centred on the surface miss the wedge where it leaves the cloud at a slant.
    near = to_sure < _NEAR_VOID
    asked = near & (depths > -0.5) & (not region.meetings.grain)
    probed = probe_depths(nodes.where(asked), spacing[asked], region, workers)
    depths[asked] = np.minimum(depths[asked], probed)
    return Depths(depths, (depths_outside(tree, voids.where(~sure).balls, 0.0) < 0) & ~near)


def variance_of_ends(strip: Floats, spacing: Floats, region: Region) -> float:
    """Return the variance that the areas in a strip along a border's end, a spacing wide, add."""
    spacing, dim = np.maximum(spacing, region.meetings.grain), region.cloud.dim
    return float(_END_VARIANCE * strip @ spacing ** (dim - 1) + (_END_BIAS * strip.sum()) ** 2)


def _carved(tree: Tree, voids: Voids, region: Region) -> Floats:
    """Return how many spacings the tree's nodes are from some voids, negative within them."""
    centres, radii, spacing = voids.balls
    factors = np.where(voids.enclosed, _IN_A_HOLE, _IN_THE_OPEN)
    if region.meetings.grain:
        factors[:] = _AMONG_CLUMPS
    radii = np.maximum(radii - factors * overshoot(radii / spacing, region.cloud.dim) * spacing, 0)
    return depths_outside(tree, Balls(centres, radii, spacing), _NEAR_VOID)


def _in_box(points: Floats, spacing: Floats, region: Region) -> Floats:
    """Return the depths, up to 1, within a margin around the bounding box, where it has no wall."""
    tree = region.cloud.tree
    open_faces = np.isinf(region.walls.positions) & np.isinf(tree.period)
    faces = np.where(open_faces, tree.corners, [[-np.inf], [np.inf]])
    if not open_faces.any() or not region.cloud.is_solid:  # a closed surface touches it
        return np.ones(len(points))
    depths: Floats = np.minimum(points - faces[0], faces[1] - points).min(axis=1) / spacing
    return np.minimum(depths + _PAST_THE_BOX, 1)
