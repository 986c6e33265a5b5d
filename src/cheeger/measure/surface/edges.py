"""Where a surface leaves a cloud that has no wall there: at its rim, or in a hole."""

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.kernels import ball_volume
from cheeger.geometry.queries import nearest
from cheeger.geometry.tree import build_tree
from cheeger.measure.surface.region import NODES_AT_ONCE, Nodes, Region, around

#: Of the place where a border ends, in squared spacings.
END_VARIANCE = 0.1
_VOID = 7.0  # a ball that should hold so many points, and is empty, may lie outside the cloud
_SURE_VOID = 16.0  # but chance makes those, so none is probed unless one is as large as this
_HOLE = 26.0  # and this is too large for chance even if one side of the border is nearly empty
_NEAR_VOID = 4.0  # spacings around such a ball in which the edge of the cloud is looked for
_NEAR_WALL = 2.0  # spacings within which a wall takes half of a neighbourhood away
_PROBE_RADIUS = 4.0  # in spacings: smaller would enter chance gaps, larger would bridge bays
_PROBE_NEIGHBOURS = 20  # for each dimension
# How far, in spacings, the probe passes a flat edge on average before it meets a point.
_PROBE_OVERSHOOT = {2: 0.315, 3: 0.189, 4: 0.134, 5: 0.098}
_LEAST_ACROSS = 0.4  # the sine of the least angle at which the cloud's edge can cut the border


def depths_in_cloud(
    nodes: Nodes, clearances: Floats, spacing: Floats, region: Region, workers: Workers
) -> Floats:
    """Return how many spacings inside the cloud the nodes are, up to 1, leaving walls aside.

    `clearances` are the distances to the nearest point. Only the nodes near a void are probed.
    """
    if region.cloud.dim == 1:  # a crossing is a point, which no edge can cut short
        return np.ones(len(spacing))
    cloud, to_walls = region.cloud, region.walls.depths(nodes.points).min(axis=0)
    clearances = (clearances - np.linalg.norm(np.minimum(to_walls, 0), axis=1)) / spacing
    walled = to_walls < _NEAR_WALL * spacing[:, None]
    expected = (
        ball_volume(cloud.dim) * np.maximum(clearances, 0) ** cloud.dim / 2 ** walled.sum(axis=1)
    )
    depths, void = np.where(expected > _HOLE, -1.0, 1.0), expected > _VOID
    if np.any(expected > _SURE_VOID):
        voids = build_tree(nodes.points[void], cloud.tree.period, workers)
        exposed = nearest(voids, nodes.points, 1, workers)[1][:, 0] < _NEAR_VOID * spacing
        asked = np.flatnonzero(exposed & (depths > 0) & ~walled.all(axis=1))
        for part in chunks(len(asked), NODES_AT_ONCE):
            rows = asked[part]
            depths[rows] = _probe(nodes.where(rows), walled[rows], region, workers)
    return depths


def _probe(nodes: Nodes, walled: Flags, region: Region, workers: Workers) -> Floats:
    """Return how deep in the cloud some nodes are, in spacings, by pushing a paraboloid in.

    It comes from where the points are fewest, but not along an axis that is `walled`.
    """
    cloud, gap, dim, normals = region.cloud, region.gap, region.cloud.dim, nodes.normals
    offsets = around(cloud, nodes.points, _PROBE_NEIGHBOURS * dim, workers)[1]
    if gap:
        heights = np.einsum("ikd,id->ik", offsets, normals)
        offsets -= np.clip(heights, -gap / 2, gap / 2)[..., None] * normals[:, None]
    if dim < offsets.shape[2]:  # work in the manifold's tangent plane
        centred = offsets - offsets.mean(axis=1, keepdims=True)
        frames = np.linalg.svd(centred, full_matrices=False)[2][:, :dim]
        offsets, normals = offsets @ frames.mT, np.einsum("iad,id->ia", frames, normals)
    squares = np.einsum("ikd,ikd->ik", offsets, offsets)
    # At the edge, the neighbours fill half a ball.
    spacing = np.sqrt(squares.max(axis=1)) * (ball_volume(dim) / 2 / squares.shape[1]) ** (1 / dim)
    outward = -offsets.sum(axis=1) * ~walled[:, :dim]
    outward /= np.linalg.norm(outward, axis=1, keepdims=True) + np.finfo(float).tiny
    heights = np.einsum("ikd,id->ik", offsets, outward)
    heights -= (squares - heights**2) / (2 * _PROBE_RADIUS * spacing[:, None])
    # A pull along the normal comes from a jump in density, not from an edge.
    across = np.einsum("id,id->i", outward, normals) ** 2 < 1 - _LEAST_ACROSS**2
    depths: Floats = heights.max(axis=1) / spacing + _PROBE_OVERSHOOT[dim]
    return np.where(across | (depths < -1), depths, 1.0)
