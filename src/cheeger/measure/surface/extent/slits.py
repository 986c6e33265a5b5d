"""Empty slabs that are too large for chance: cracks too narrow to hold a large empty ball."""

import functools
import math
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.jit import compiled
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.box import shortest
from cheeger.geometry.kernels import ball_volume
from cheeger.geometry.queries import nearest, within
from cheeger.geometry.tree import Tree, build_tree
from cheeger.measure.surface.band.contacts import spacing_of
from cheeger.measure.surface.extent.region import Nodes, Region, around
from cheeger.measure.surface.extent.voids import with_background

# The spacings clear around a node that is worth a look. A slit crosses a surface at many nodes.
_ROOMY = {2: 0.78, 3: 1.0}
_NEIGHBOURS = 192  # in the ball across which a slab must be empty
_SITES_AT_ONCE = 256
_DIRECTIONS = {2: 80, 3: 600}  # enough to tilt a slab by under a fifth of a spacing at its rim
# The points missing from a slab that chance leaves empty on next to no border. The logarithm of
# the border's size is added.
_SURE_SLIT = {2: 16.5, 3: 21.0}
_CROWDING = 1.1  # the sides of a slab are about so much denser than the ball as a whole
_PROBES = 12  # of the ball's points give their own spacing
_EVEN = 0.65  # the least share of the ball's spacing that theirs is, if they are not in clumps
_SPARE = 3.0  # points' worth by which the widest empty slab exceeds the slit
_LEAST_BEHIND = 0.125  # a quarter of what a strip of half its width should hold
# A slab runs on so many spacings past the tip of a slit, whose place is so many times less sure
# than that of its sides.
_TIP_OVERSHOOT, _TIP_DOUBT = 0.3, 3.0
_ROUNDS = 16  # each follows a slit for another ball's radius
_PARALLEL = 0.7  # the cosine between normals, from which a slit runs along the border
# The classes touch if so large a share of the nodes is within so many spacings of a point.
_TOUCHING_SHARE, _TOUCHING = 0.01, 0.3


class _Slit(NamedTuple):
    """A slab that is empty within `radius` of `site`, from `low` to `high` along `normal`."""

    site: Floats
    radius: float
    normal: Floats
    low: float
    high: float
    spacing: float
    parallel: bool  # to the border


def depths_outside_slits(
    nodes: Nodes, clearances: Floats, spacing: Floats, region: Region, workers: Workers
) -> Floats:
    """Return how many spacings each node is from a slit, negative within it, or else infinity."""
    cloud, depths = region.cloud, np.full(len(spacing), np.inf)
    if cloud.dim not in _DIRECTIONS or not cloud.is_solid or region.meetings.grain:
        return depths
    least, roomy = _SURE_SLIT[cloud.dim] + math.log(len(spacing)), _ROOMY[cloud.dim] * spacing
    seen = np.zeros(len(cloud.points), bool)

    def slits_among(asked: Flags, least_clearances: Floats) -> list[_Slit]:
        """Try one node for each point of the shore that has not been seen."""
        rows = np.flatnonzero(asked)
        closest = nearest(cloud.tree, nodes.points[rows], 1, workers)
        fresh = ~seen[closest.indices[:, 0]] & (closest.distances[:, 0] > least_clearances[rows])
        shore, first = np.unique(closest.indices[fresh, 0], return_index=True)
        seen[shore], sites = True, nodes.where(rows[fresh][first])
        parts = [sites.where(part) for part in chunks(len(shore), _SITES_AT_ONCE)]
        return [slit for part in parts for slit in _slits_at(part, least, region, workers)]

    if not (slits := slits_among(clearances > roomy, roomy)):
        return depths
    tree = build_tree(nodes.points, cloud.tree.period, workers)
    bridged = _bridges_gaps(nodes, spacing, region, workers)
    for _ in range(_ROUNDS):
        for slit in slits:
            if not (bridged and slit.parallel):
                _carve(depths, slit, nodes, tree)
        if not (slits := slits_among(depths < 0, np.zeros(len(depths)))):
            break
    return depths


def _carve(depths: Floats, slit: _Slit, nodes: Nodes, tree: Tree) -> None:
    """Lower the depths of the nodes, which the tree holds, in and next to a slit."""
    rows, squares = within(tree, slit.site, slit.radius + slit.spacing)
    heights = shortest(nodes.points[rows] - slit.site, tree.period) @ slit.normal
    sideways = np.maximum(slit.low - heights, heights - slit.high) / slit.spacing
    lengthways = ((np.sqrt(squares) - slit.radius) / slit.spacing + _TIP_OVERSHOOT) / _TIP_DOUBT
    depths[rows] = np.minimum(depths[rows], np.maximum(sideways, lengthways))


def _bridges_gaps(nodes: Nodes, spacing: Floats, region: Region, workers: Workers) -> bool:
    """Say if a slit along the border is border: under a blur, or if the classes touch nowhere.

    Where they touch, both the surface and the seeds come close to some points.
    """
    if region.blurred or region.gap:
        return True
    for places, widths in ((nodes.points, spacing), region.meetings[:2]):
        clearances = nearest(region.cloud.tree, places, 1, workers).distances[:, 0]
        if np.mean(clearances < _TOUCHING * widths) < _TOUCHING_SHARE:
            return True
    return False


def _slits_at(sites: Nodes, least: float, region: Region, workers: Workers) -> list[_Slit]:
    """Keep the widest empty slab through each site, if it misses more than `least` points."""
    dim = region.cloud.dim
    found, offsets = around(region.cloud, sites.points, _NEIGHBOURS, workers)
    radii, directions = np.linalg.norm(offsets[:, -1], axis=1), _directions(dim)
    spacing = radii * (ball_volume(dim) / offsets.shape[1]) ** (1 / dim)
    points_per_width = ball_volume(dim - 1) * radii ** (dim - 1) / spacing**dim
    widest = widest_slabs(offsets, directions, least / points_per_width / _CROWDING)
    if not (wide := widest >= 0).any():
        return []
    sites, normals = sites.where(wide), directions[widest[wide]]
    radii, spacing = radii[wide], spacing[wide]
    heights = np.einsum("ikd,id->ik", offsets[wide], normals) / radii[:, None]
    low, high = np.where(heights < 0, heights, -1).max(1), np.where(heights > 0, heights, 1).min(1)
    missing = _missing(heights, low, high, dim)
    if (sure := missing > least).any():
        # A slab between clumps is no slit. Their points are far closer than the ball's size says.
        local = spacing_of(region.cloud, found[wide][sure, :: _NEIGHBOURS // _PROBES], workers)
        even = np.median(local, axis=1) > _EVEN * spacing[sure]
        sparser = with_background(sites.points[sure], spacing[sure], region, workers)
        missing[sure] *= even * (spacing[sure] / sparser) ** dim
    spare = (high - low) * _SPARE / 2 / np.maximum(missing, least)
    parallel = np.abs(np.einsum("id,id->i", normals, sites.normals)) > _PARALLEL
    low, high = (low + spare) * radii, (high - spare) * radii
    columns = sites.points, radii, normals, low, high, spacing, parallel
    return [_Slit(*(c[site] for c in columns)) for site in np.flatnonzero(missing > least)]


def _missing(heights: Floats, low: Floats, high: Floats, dim: int) -> Floats:
    """Return the points that slabs of the unit ball would hold, as dense as their sparser sides."""
    below, above, width = _below(low, dim), 1 - _below(high, dim), (high - low)[:, None]
    beyond = np.stack([low[:, None] - heights, heights - high[:, None]]) / width
    densities = ((beyond >= 0).sum(axis=2) - 1) / np.maximum([below, above], 1e-9)
    missing: Floats = densities.min(axis=0) * (1 - below - above)
    # Between the rows of a lattice, or between sections, the next slab along is empty too.
    behind = (np.abs(beyond - 0.5) < 0.25).sum(axis=2).min(axis=0)
    return np.where(behind > missing * _LEAST_BEHIND, missing, 0.0)


def _below(heights: Floats, dim: int) -> Floats:
    """Return the share of the unit disc or ball that lies below some heights."""
    heights = np.clip(heights, -1, 1)
    if dim == 2:
        return 0.5 + (np.arcsin(heights) + heights * np.sqrt(1 - heights**2)) / np.pi
    return 0.5 + heights * (3 - heights**2) / 4


@functools.cache
def _directions(dim: int) -> Floats:
    """Spread directions evenly over half a circle or, in a golden spiral, over half a sphere."""
    steps = np.arange(_DIRECTIONS[dim])
    shares = steps / len(steps)
    if dim == 2:
        return np.stack([np.cos(np.pi * shares), np.sin(np.pi * shares)], axis=1)
    turns, radii = np.pi * (3 - math.sqrt(5)) * steps, np.sqrt(1 - shares**2)
    return np.stack([radii * np.cos(turns), radii * np.sin(turns), shares], axis=1)


def widest_slabs(offsets: Floats, directions: Floats, narrowest: Floats) -> Integers:
    """Return the direction across the widest empty slab through each site, or -1 if too narrow."""
    widest = np.full(len(offsets), -1)
    _fill_widest(widest, offsets, directions, narrowest)
    return widest


@compiled(borrows=True)
def _fill_widest(widest: Integers, offsets: Floats, directions: Floats, narrowest: Floats) -> None:
    for site in range(len(offsets)):
        width = narrowest[site]
        for direction in range(len(directions)):
            low, high = -np.inf, np.inf
            for row in range(offsets.shape[1]):
                height = 0.0
                for axis in range(offsets.shape[2]):
                    height += offsets[site, row, axis] * directions[direction, axis]
                low = max(low, height if height < 0 else -np.inf)
                high = min(high, height if height >= 0 else np.inf)
                if high - low <= width:
                    break
            if width < high - low < np.inf:
                width, widest[site] = high - low, direction
