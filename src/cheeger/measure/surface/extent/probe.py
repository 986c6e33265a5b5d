"""Finding the edge of a cloud, by pushing a paraboloid in until it meets a point."""

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.kernels import ball_volume
from cheeger.measure.surface.band.contacts import away_from
from cheeger.measure.surface.extent.region import Nodes, Region, around, nodes_at_once
from cheeger.measure.surface.extent.voids import with_background

_NEIGHBOURS = 20  # for each dimension
# The radius of the probe's tip, in spacings. A sharp one is noisy, and a blunt one feels the edge's
# curvature, the more so in many dimensions.
_RADIUS = {2: 4.0, 3: 4.0, 4: 1.0, 5: 0.6}
# How far, in spacings, it passes an edge on average before it meets a point.
_OVERSHOOT = {2: 0.315, 3: 0.2, 4: 0.425, 5: 0.59}
_NEAR_WALL = 2.0  # spacings within which a wall takes half of a neighbourhood away
_CLUMPED = 2.0  # a ratio of spacings that no edge or corner explains
_LEAST_ACROSS = 0.4  # the sine of the least angle at which the cloud's edge can cut the border


def overshoot(radii: Floats, dim: int) -> Floats:
    """Return how many spacings an empty ball passes an edge by. A smaller one goes further."""
    depths: Floats = _OVERSHOOT[dim] * (_RADIUS[dim] / radii) ** ((dim - 1) / (dim + 1))
    return depths


def probe_depths(nodes: Nodes, spacing: Floats, region: Region, workers: Workers) -> Floats:
    """Return how many spacings inside the cloud some nodes near its edge are; 1 if unknown."""
    walled = region.walls.depths(nodes.points).min(axis=0) < _NEAR_WALL * spacing[:, None]
    # Where clumps lie in a thin background, it would find the edges of the clumps.
    clumped = with_background(nodes.points, spacing, region, workers) > _CLUMPED * spacing
    asked, depths = np.flatnonzero(~walled.all(axis=1) & ~clumped), np.ones(len(spacing))
    for part in chunks(len(asked), nodes_at_once(region.cloud)):
        rows = asked[part]
        depths[rows] = _push(nodes.where(rows), walled[rows], region, workers)
    return depths


def _push(nodes: Nodes, walled: Flags, region: Region, workers: Workers) -> Floats:
    """Push from where the points are fewest, but not along an axis that is `walled`."""
    cloud, gap, dim, normals = region.cloud, region.gap, region.cloud.dim, nodes.normals
    found, offsets = around(cloud, nodes.points, _NEIGHBOURS * dim, workers)
    if gap:
        heights = np.einsum("ikd,id->ik", offsets, normals)
        offsets -= np.clip(heights, -gap / 2, gap / 2)[..., None] * normals[:, None]
    if not cloud.is_solid:  # work in the tangent plane, shared by the nodes around a point
        _, first, inverse = np.unique(found[:, 0], return_index=True, return_inverse=True)
        centred = offsets[first] - offsets[first].mean(axis=1, keepdims=True)
        frames = np.linalg.svd(centred, full_matrices=False)[2][:, :dim][inverse]
        offsets, normals = offsets @ frames.mT, np.einsum("iad,id->ia", frames, normals)
    squares = np.einsum("ikd,ikd->ik", offsets, offsets)
    # At the edge, the neighbours fill half a ball.
    spacing = np.sqrt(squares.max(axis=1)) * (ball_volume(dim) / 2 / squares.shape[1]) ** (1 / dim)
    outward = away_from(offsets * ~walled[:, None, :dim])
    heights = np.einsum("ikd,id->ik", offsets, outward)
    heights -= (squares - heights**2) / (2 * _RADIUS[dim] * spacing[:, None])
    # A pull along the normal comes from a jump in density, not from an edge.
    across = np.einsum("id,id->i", outward, normals) ** 2 < 1 - _LEAST_ACROSS**2
    depths: Floats = heights.max(axis=1) / spacing + _OVERSHOOT[dim]
    return np.where(across | (depths < -1), depths, 1.0)
