"""Which parts of a fitted surface are border: between the two classes, and in the sampled region."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Flags, Floats
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.box import shortest
from cheeger.geometry.queries import nearest
from cheeger.geometry.tree import build_tree
from cheeger.measure.surface.contacts import Cloud, unit_ball
from cheeger.measure.surface.patches import Problem
from cheeger.measure.surface.walls import Walls

_WITNESSES = (12, 48)  # the neighbours asked about a node, and asked again where they leave doubt
_VOID = 7.0  # a ball that should hold so many points, and is empty, may lie outside the cloud
_NEAR_VOID = 4.0  # spacings around such a ball in which the edge of the cloud is looked for
_NEAR_WALL = 2.0  # spacings from a wall in which it is not
_PROBE_RADIUS = 4.0  # in spacings: smaller would enter chance gaps, larger would bridge bays
_PROBE_NEIGHBOURS = 20  # for each dimension
# How far, in spacings, the probe passes a flat edge on average before it meets a point.
_PROBE_OVERSHOOT = {2: 0.315, 3: 0.189, 4: 0.134, 5: 0.098}
_PROBE_RAMP = 0.5  # spacings over which a node's share goes from 0 to 1
_LEAST_ACROSS = 0.4  # the sine of the least angle at which the cloud's edge can cut the border
_END_VARIANCE = 0.1  # of the place where a border ends, in squared spacings
_NODES_AT_ONCE = 1 << 13


class Region(NamedTuple):
    """The cloud, with its labels after the vote, its walls, and the two classes in question.

    `rivals` are the other classes that have borders, at which this one ends. The two classes are
    `gap` apart.
    """

    cloud: Cloud
    walls: Walls
    pair: tuple[int, int]
    rivals: list[int]
    gap: float


class Nodes(NamedTuple):
    """Small cells of a surface: centres, normals towards the later class, extents on each axis."""

    points: Floats
    normals: Floats
    extents: Floats


class Shares(NamedTuple):
    """The share of each node that is border, and its derivative along the normal.

    A node adds its area times `doubts` to the variance of the total. `by_wall[face, node, axis]` is
    the change in its share when that wall moves by its standard error.
    """

    values: Floats
    slopes: Floats
    doubts: Floats
    by_wall: Floats


def shares_of(nodes: Nodes, problem: Problem, region: Region, workers: Workers) -> Shares:
    """Clip nodes to the walls, to the cloud, and to where the two classes meet."""
    values, slopes, by_wall = _within_walls(nodes, region.walls)
    band, dim = problem.band, problem.dim
    hosts, distances = (found[:, 0] for found in nearest(problem.tree, nodes.points, 1, workers))
    spacing, doubts = band.spacing[hosts], np.zeros(len(hosts))
    kept = np.ones(len(hosts))

    # A polynomial is free to vanish away from its band, so those nodes need witnesses.
    unsure = (hosts >= len(band.seeds)) | (distances > spacing) | bool(region.rivals)
    asked = np.flatnonzero(unsure & (values > 0))
    for part in chunks(len(asked), _NODES_AT_ONCE):
        rows = asked[part]
        kept[rows], at_junction, clearance = _witnessed(nodes, rows, region, workers)
        doubts[rows] = at_junction * 2 * _END_VARIANCE * spacing[rows] ** (dim - 1)
        distances[rows] = distances[rows] if band.gap else np.minimum(distances[rows], clearance)

    void = is_void(distances, spacing, dim) & (values > 0)
    depths = depths_in_cloud(nodes, void, kept * values > 0, spacing, region, workers)
    kept *= np.clip(depths / _PROBE_RAMP + 0.5, 0, 1)
    doubts += (np.abs(depths) < 0.5) * _END_VARIANCE * spacing ** (dim - 1)
    return Shares(values * kept, slopes * kept, doubts * values, by_wall * kept[:, None])


def is_void(clearances: Floats, spacing: Floats, dim: int) -> Flags:
    """Mark the nodes that are so far from the nearest point that they may be outside the cloud."""
    marks: Flags = unit_ball(dim) * (clearances / spacing) ** dim > _VOID
    return marks


def depths_in_cloud(
    nodes: Nodes, void: Flags, wanted: Flags, spacing: Floats, region: Region, workers: Workers
) -> Floats:
    """Return how many spacings inside the cloud the wanted nodes are, or 1 where none is `void`."""
    depths = np.ones(len(void))
    if void.any() and region.cloud.dim > 1:
        voids = build_tree(nodes.points[void], region.cloud.tree.period, workers)
        exposed = nearest(voids, nodes.points, 1, workers)[1][:, 0] < _NEAR_VOID * spacing
        exposed &= region.walls.depths(nodes.points).min(axis=(0, 2)) > _NEAR_WALL * spacing
        asked = np.flatnonzero((exposed | void) & wanted)
        for part in chunks(len(asked), _NODES_AT_ONCE):
            depths[asked[part]] = _probe(nodes, asked[part], region.cloud, region.gap, workers)
    return depths


def _within_walls(nodes: Nodes, walls: Walls) -> tuple[Floats, Floats, Floats]:
    """Return each cell's share within the walls, and its changes with the normal and the walls."""
    values, slopes = np.ones(len(nodes.points)), np.zeros(len(nodes.points))
    by_wall = np.zeros((2, *nodes.points.shape))
    if np.isfinite(walls.positions).any():
        ramps = walls.depths(nodes.points) / nodes.extents + 0.5
        values = np.clip(ramps, 0, 1).prod(axis=0).prod(axis=1)
        face, node, axis = np.nonzero((ramps > 0) & (ramps < 1))
        rates = values[node] / ramps[face, node, axis] / nodes.extents[node, axis]
        np.add.at(slopes, node, rates * (1 - 2 * face) * nodes.normals[node, axis])
        by_wall[face, node, axis] = rates * walls.errors[face, axis]
    return values, slopes, by_wall


def _witnessed(
    nodes: Nodes, rows: NDArray[np.int64], region: Region, workers: Workers, asking: int = 0
) -> tuple[Flags, Flags, Floats]:
    """Ask the points around some nodes whether each side holds the class that it should.

    Returns the verdicts, the nodes at which a third class begins, and the distances to the cloud.
    """
    found, offsets = _around(region.cloud, nodes.points[rows], _WITNESSES[asking], workers)
    codes = region.cloud.codes[found]
    later = np.einsum("ikd,id->ik", offsets, nodes.normals[rows]) > 0
    third = np.isin(codes, region.rivals)
    agreed, refuted, index = (
        np.ones(len(rows), bool),
        np.zeros(len(rows), bool),
        np.arange(len(rows)),
    )
    for side, code in zip((~later, later), region.pair, strict=True):
        seen = (side & (codes == code)).any(axis=1)
        agreed &= seen
        refuted |= ~seen & (side.sum(axis=1) > 1)
        refuted |= (side & third)[index, side.argmax(axis=1)]
    agreed &= ~refuted
    doubtful = np.flatnonzero(~agreed & ~refuted)
    if asking == 0 and len(doubtful):
        agreed[doubtful] = _witnessed(nodes, rows[doubtful], region, workers, 1)[0]
    return agreed, agreed & third[:, :3].any(axis=1), np.linalg.norm(offsets[:, 0], axis=1)


def _probe(
    nodes: Nodes, rows: NDArray[np.int64], cloud: Cloud, gap: float, workers: Workers
) -> Floats:
    """Return how deep in the cloud some nodes are, in spacings, by pushing a paraboloid in."""
    dim, normals = cloud.dim, nodes.normals[rows]
    offsets = _around(cloud, nodes.points[rows], _PROBE_NEIGHBOURS * dim, workers)[1]
    if gap:
        heights = np.einsum("ikd,id->ik", offsets, normals)
        offsets -= np.clip(heights, -gap / 2, gap / 2)[..., None] * normals[:, None]
    if dim < offsets.shape[2]:  # work in the manifold's tangent plane
        centred = offsets - offsets.mean(axis=1, keepdims=True)
        frames = np.linalg.svd(centred, full_matrices=False)[2][:, :dim]
        offsets, normals = offsets @ frames.mT, np.einsum("iad,id->ia", frames, normals)
    squares = np.einsum("ikd,ikd->ik", offsets, offsets)
    # At the edge, the neighbours fill half a ball.
    spacing = np.sqrt(squares.max(axis=1)) * (unit_ball(dim) / 2 / squares.shape[1]) ** (1 / dim)
    outward = -offsets.sum(axis=1)
    outward /= np.linalg.norm(outward, axis=1, keepdims=True) + np.finfo(float).tiny
    heights = np.einsum("ikd,id->ik", offsets, outward)
    heights -= (squares - heights**2) / (2 * _PROBE_RADIUS * spacing[:, None])
    # A pull along the normal comes from a jump in density, not from an edge.
    across = np.einsum("id,id->i", outward, normals) ** 2 < 1 - _LEAST_ACROSS**2
    depths: Floats = heights.max(axis=1) / spacing + _PROBE_OVERSHOOT[dim]
    return np.where(across | (depths < -1), depths, 1.0)


def _around(
    cloud: Cloud, points: Floats, count: int, workers: Workers
) -> tuple[NDArray[np.int32], Floats]:
    """Return the rows nearest to each point, and their offsets from it."""
    found = nearest(cloud.tree, points, min(count, len(cloud.points)), workers)[0]
    return found, shortest(cloud.points.take(found, axis=0) - points[:, None], cloud.tree.period)
