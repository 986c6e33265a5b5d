"""Where a surface leaves a cloud that has no wall there: at its rim, or in a hole."""

import math
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.kernels import ball_volume
from cheeger.geometry.tree import Tree, build_tree
from cheeger.measure.surface.extent.region import Nodes, Region, around, nodes_at_once
from cheeger.measure.surface.extent.slits import depths_outside_slits
from cheeger.measure.surface.extent.voids import (
    Balls,
    Voids,
    depths_outside,
    find_voids,
    with_background,
)

# Of the place where a border ends: its variance from spot to spot, in squared spacings, and the
# error that all spots share, in spacings, since it depends on the shape of the edge.
_END_VARIANCE, _END_BIAS = 0.1, 0.07
# The points missing from a ball that chance leaves empty on one border in fifty, and on next to
# none. The logarithm of the border's size is added to each.
_SUSPECT_VOID, _SURE_VOID = 4.0, 10.0
_FRINGE = 6.0  # so many are often missing, which matters only next to a sure void
_NEAR_VOID = 2.5  # spacings around a void in which the edge of the cloud is looked for
_NEAR_WALL = 2.0  # spacings within which a wall takes half of a neighbourhood away
_PROBE_NEIGHBOURS = 20  # for each dimension
# The radius of the probe's tip, in spacings. A sharp one is noisy, and a blunt one feels the edge's
# curvature, the more so in many dimensions.
_PROBE_RADIUS = {2: 4.0, 3: 4.0, 4: 1.0, 5: 0.6}
# How far, in spacings, the probe passes an edge on average before it meets a point.
_PROBE_OVERSHOOT = {2: 0.315, 3: 0.2, 4: 0.425, 5: 0.59}
# The deepest of many balls passes it by so many times that. In the open a wide margin is left,
# since the probe is the better judge there.
_IN_A_HOLE, _IN_THE_OPEN = 1.3, 2.4
_CLUMPED = 2.0  # a ratio of spacings that no edge or corner explains
_ADJOINING = 0.5  # spacings from a sure void, within which a ball's centre makes it a part of it
_LEAST_ACROSS = 0.4  # the sine of the least angle at which the cloud's edge can cut the border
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
    depths, trials = _in_box(nodes.points, spacing, region), math.log(len(spacing))
    depths = np.minimum(depths, depths_outside_slits(nodes, clearances, spacing, region, workers))
    balls = Balls(nodes.points, clearances, spacing)
    voids = find_voids(balls, _SUSPECT_VOID + trials, region, workers)
    if not len(voids.missing):
        return Depths(depths, suspect)
    tree = build_tree(nodes.points, cloud.tree.period, workers)
    to_sure = _carved(tree, voids.where(voids.missing > _SURE_VOID + trials), cloud.dim)
    fringe = find_voids(balls.where(to_sure < _ADJOINING), _FRINGE, region, workers)
    depths = np.minimum(depths, _carved(tree, fringe, cloud.dim))

    # Balls centred on the surface miss the wedge where it leaves the cloud at a slant.
    walled = region.walls.depths(nodes.points).min(axis=0) < _NEAR_WALL * spacing[:, None]
    asked = np.flatnonzero((to_sure < _NEAR_VOID) & (depths > -0.5) & ~walled.all(axis=1))
    # Where clumps lie in a thin background, it would find the edges of the clumps.
    asked = asked[
        with_background(nodes.points[asked], spacing[asked], region, workers)
        <= _CLUMPED * spacing[asked]
    ]
    for part in chunks(len(asked), nodes_at_once(cloud)):
        rows = asked[part]
        probed = _probe(nodes.where(rows), walled[rows], region, workers)
        depths[rows] = np.minimum(depths[rows], probed)
    doubted = voids.where(voids.missing <= _SURE_VOID + trials).balls
    return Depths(depths, (depths_outside(tree, doubted, 0.0) < 0) & (to_sure > _ADJOINING))


def variance_of_ends(strip: Floats, spacing: Floats, dim: int) -> float:
    """Return the variance that the areas in a strip along a border's end, a spacing wide, add."""
    return float(_END_VARIANCE * strip @ spacing ** (dim - 1) + (_END_BIAS * strip.sum()) ** 2)


def _carved(tree: Tree, voids: Voids, dim: int) -> Floats:
    """Return how many spacings the tree's nodes are from some voids, negative within them."""
    balls, factors = voids.balls, np.where(voids.enclosed, _IN_A_HOLE, _IN_THE_OPEN)
    radii = balls.radii / balls.spacing
    # A cap of unit volume is deeper on a smaller ball.
    radii -= (
        factors * _PROBE_OVERSHOOT[dim] * (_PROBE_RADIUS[dim] / radii) ** ((dim - 1) / (dim + 1))
    )
    return depths_outside(
        tree, balls._replace(radii=np.maximum(radii, 0) * balls.spacing), _NEAR_VOID
    )


def _in_box(points: Floats, spacing: Floats, region: Region) -> Floats:
    """Return the depths, up to 1, within a margin around the bounding box, where it has no wall."""
    tree = region.cloud.tree
    open_faces = np.isinf(region.walls.positions) & np.isinf(tree.period)
    faces = np.where(open_faces, tree.corners, [[-np.inf], [np.inf]])
    if not open_faces.any() or region.cloud.dim < points.shape[1]:  # a closed surface touches it
        return np.ones(len(points))
    depths: Floats = np.minimum(points - faces[0], faces[1] - points).min(axis=1) / spacing
    return np.minimum(depths + _PAST_THE_BOX, 1)


def _probe(nodes: Nodes, walled: Flags, region: Region, workers: Workers) -> Floats:
    """Return how deep in the cloud some nodes are, in spacings, by pushing a paraboloid in.

    It comes from where the points are fewest, but not along an axis that is `walled`.
    """
    cloud, gap, dim, normals = region.cloud, region.gap, region.cloud.dim, nodes.normals
    found, offsets = around(cloud, nodes.points, _PROBE_NEIGHBOURS * dim, workers)
    if gap:
        heights = np.einsum("ikd,id->ik", offsets, normals)
        offsets -= np.clip(heights, -gap / 2, gap / 2)[..., None] * normals[:, None]
    if dim < offsets.shape[2]:  # work in the tangent plane, shared by the nodes around a point
        _, first, inverse = np.unique(found[:, 0], return_index=True, return_inverse=True)
        centred = offsets[first] - offsets[first].mean(axis=1, keepdims=True)
        frames = np.linalg.svd(centred, full_matrices=False)[2][:, :dim][inverse]
        offsets, normals = offsets @ frames.mT, np.einsum("iad,id->ia", frames, normals)
    squares = np.einsum("ikd,ikd->ik", offsets, offsets)
    # At the edge, the neighbours fill half a ball.
    spacing = np.sqrt(squares.max(axis=1)) * (ball_volume(dim) / 2 / squares.shape[1]) ** (1 / dim)
    outward = -offsets.sum(axis=1) * ~walled[:, :dim]
    outward /= np.linalg.norm(outward, axis=1, keepdims=True) + np.finfo(float).tiny
    heights = np.einsum("ikd,id->ik", offsets, outward)
    heights -= (squares - heights**2) / (2 * _PROBE_RADIUS[dim] * spacing[:, None])
    # A pull along the normal comes from a jump in density, not from an edge.
    across = np.einsum("id,id->i", outward, normals) ** 2 < 1 - _LEAST_ACROSS**2
    depths: Floats = heights.max(axis=1) / spacing + _PROBE_OVERSHOOT[dim]
    return np.where(across | (depths < -1), depths, 1.0)
