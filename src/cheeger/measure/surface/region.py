"""Which parts of a fitted surface are border: between the two classes, and in the sampled region."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.box import shortest, wrap
from cheeger.geometry.kernels import ball_volume
from cheeger.geometry.queries import nearest
from cheeger.geometry.tree import Tree, build_tree
from cheeger.measure.surface.contacts import Cloud
from cheeger.measure.surface.patches import Problem
from cheeger.measure.surface.walls import Walls

_WITNESSES = (10, 40)  # the neighbours asked about a node, and asked again where they leave doubt
_QUORUM = 4  # of them on one side, all of the wrong class, refute it
_FAR_FROM_BAND = 8.0  # spacings; chance leaves no longer break in a band
_HOLE = 3.0  # spacings from the nearest point, beyond which a node is surely outside the cloud
_VOID = 7.0  # a ball that should hold so many points, and is empty, may lie outside the cloud
_SURE_VOID = 16.0  # but chance makes such balls, so none is probed unless one is as large as this
_NEAR_VOID = 4.0  # spacings around such a ball in which the edge of the cloud is looked for
_NEAR_WALL = 2.0  # spacings within which a wall takes half of a neighbourhood away
_PROBE_RADIUS = 4.0  # in spacings: smaller would enter chance gaps, larger would bridge bays
_PROBE_NEIGHBOURS = 20  # for each dimension
# How far, in spacings, the probe passes a flat edge on average before it meets a point.
_PROBE_OVERSHOOT = {2: 0.315, 3: 0.189, 4: 0.134, 5: 0.098}
_PROBE_RAMP = 0.5  # spacings over which a node's share goes from 0 to 1
_LEAST_ACROSS = 0.4  # the sine of the least angle at which the cloud's edge can cut the border
#: Of the place where a border ends, in squared spacings.
END_VARIANCE = 0.1
_CONTRAST_NODES = 200
_LEAST_JUMP = 0.45  # the logarithm of a ratio of densities that chance rarely reaches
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

    def where(self, kept: Flags | Integers) -> "Nodes":
        """Return the nodes that are marked or listed."""
        return Nodes(self.points[kept], self.normals[kept], self.extents[kept])


class Shares(NamedTuple):
    """The share of each node that is border, and its derivative along the normal.

    A node adds its area times `doubts` to the variance of the total. `by_wall[face, node, axis]` is
    the change in its share when that wall moves by its standard error. `spacing` is local.
    """

    values: Floats
    slopes: Floats
    doubts: Floats
    by_wall: Floats
    spacing: Floats


def shares_of(nodes: Nodes, problem: Problem, region: Region, workers: Workers) -> Shares:
    """Clip nodes to the walls, to where the two classes meet, and to the cloud."""
    values, slopes, by_wall = _within_walls(nodes, region.walls)
    band, dim = problem.band, problem.dim
    hosts, distances = (
        found[:, 0] for found in nearest(problem.seed_tree, nodes.points, 1, workers)
    )
    spacing, kept, at_end = band.spacing[hosts], values > 0, np.zeros(len(hosts), bool)

    # A polynomial is free to vanish away from its band, so those nodes need witnesses.
    wider = np.maximum(spacing, _by_leaf(band.spacing, problem.seed_tree)[hosts])
    kept &= distances < _FAR_FROM_BAND * wider
    asked = np.flatnonzero(kept & ((distances > spacing) | bool(region.rivals)))
    for part in chunks(len(asked), _NODES_AT_ONCE):
        rows = asked[part]
        kept[rows], at_end[rows], clearances = _witnessed(nodes, rows, region, workers)
        distances[rows] = np.minimum(distances[rows], clearances)

    depths = depths_in_cloud(nodes.where(kept), distances[kept], wider[kept], region, workers)
    shares = kept.astype(float)
    shares[kept] = np.clip(depths / _PROBE_RAMP + 0.5, 0, 1)
    at_end[kept] |= np.abs(depths) < 0.5
    doubts = at_end * values * END_VARIANCE * spacing ** (dim - 1)
    return Shares(values * shares, slopes * shares, doubts, by_wall * shares[:, None], spacing)


def _by_leaf(values: Floats, tree: Tree) -> Floats:
    """Average over each leaf, so that a chance cluster is not taken for the density around it."""
    order, starts = tree.blocks.order, tree.blocks.starts
    means = np.empty(len(order))
    sizes = np.diff(starts)
    means[order] = np.repeat(np.add.reduceat(values[order], starts[:-1]) / sizes, sizes)
    return means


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
    depths, void = np.where(clearances > _HOLE, -1.0, 1.0), expected > _VOID
    if np.any(expected > _SURE_VOID):
        voids = build_tree(nodes.points[void], cloud.tree.period, workers)
        exposed = nearest(voids, nodes.points, 1, workers)[1][:, 0] < _NEAR_VOID * spacing
        asked = np.flatnonzero(exposed & (depths > 0) & ~walled.all(axis=1))
        for part in chunks(len(asked), _NODES_AT_ONCE):
            rows = asked[part]
            depths[rows] = _probe(nodes.where(rows), walled[rows], region, workers)
    return depths


def density_contrast(nodes: Nodes, spacing: Floats, region: Region, workers: Workers) -> float:
    """Return the difference in density across a border over the sum, or 0 if it may be chance."""
    drawn = np.arange(0, len(spacing), len(spacing) // _CONTRAST_NODES + 1)
    cloud, (points, normals, _) = region.cloud, nodes.where(drawn)
    offsets = (1.5 * spacing[drawn, None] + region.gap) * normals
    places = wrap(np.concatenate([points - offsets, points + offsets]), cloud.domain)[0]
    reach = nearest(cloud.tree, places, 4, workers)[1][:, -1].reshape(2, -1)
    log_ratio = cloud.dim * float(np.median(np.log(reach[0] / reach[1])))
    return math.tanh(log_ratio / 2) if abs(log_ratio) > _LEAST_JUMP else 0.0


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
    nodes: Nodes, rows: NDArray[np.int64], region: Region, workers: Workers
) -> tuple[Flags, Flags, Floats]:
    """Ask the points around some nodes whether each side holds the class that it should.

    Returns the verdicts, the nodes at which a rival begins, and the distances to the cloud.
    """
    codes, later, clearances = _witnesses(nodes.where(rows), _WITNESSES[0], region, workers)
    rival, index = np.isin(codes, region.rivals), np.arange(len(rows))
    sides = list(zip((~later, later), region.pair, strict=True))
    kept = ~np.any([(side & rival)[index, side.argmax(axis=1)] for side, _ in sides], axis=0)
    confirmed = np.all([(side & (codes == code)).any(axis=1) for side, code in sides], axis=0)
    doubtful = np.flatnonzero(kept & ~confirmed)
    codes, later, _ = _witnesses(nodes.where(rows[doubtful]), _WITNESSES[1], region, workers)
    for side, code in zip((~later, later), region.pair, strict=True):
        kept[doubtful] &= (side & (codes == code)).any(axis=1) | (side.sum(axis=1) < _QUORUM)
    return kept, kept & rival[:, :4].any(axis=1), clearances


def _witnesses(
    nodes: Nodes, count: int, region: Region, workers: Workers
) -> tuple[NDArray[np.int32], Flags, Floats]:
    """Return the nearest points' classes and sides, and the distance to the first of them."""
    found, offsets = _around(region.cloud, nodes.points, count, workers)
    later = np.einsum("ikd,id->ik", offsets, nodes.normals) > 0
    clearances = np.linalg.norm(offsets[:, 0], axis=1) - region.gap / 2
    return region.cloud.codes[found], later, np.maximum(clearances, 0)


def _probe(nodes: Nodes, walled: Flags, region: Region, workers: Workers) -> Floats:
    """Return how deep in the cloud some nodes are, in spacings, by pushing a paraboloid in.

    It comes from where the points are fewest, but not along an axis that is `walled`.
    """
    cloud, gap, dim, normals = region.cloud, region.gap, region.cloud.dim, nodes.normals
    offsets = _around(cloud, nodes.points, _PROBE_NEIGHBOURS * dim, workers)[1]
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


def _around(
    cloud: Cloud, points: Floats, count: int, workers: Workers
) -> tuple[NDArray[np.int32], Floats]:
    """Return the rows nearest to each point, and their offsets from it."""
    found = nearest(cloud.tree, points, min(count, len(cloud.points)), workers)[0]
    return found, shortest(cloud.points.take(found, axis=0) - points[:, None], cloud.tree.period)
