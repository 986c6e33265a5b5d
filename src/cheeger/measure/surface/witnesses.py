"""What the points around a fitted surface say of it."""

import math
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger._core.workers import Workers
from cheeger.geometry.box import wrap
from cheeger.geometry.queries import nearest
from cheeger.measure.surface.contacts import Codes
from cheeger.measure.surface.heights import heights_above
from cheeger.measure.surface.region import Nodes, Region, around

_WITNESSES = (10, 40)  # the neighbours asked about a node, and asked again where they leave doubt
_QUORUM = 4  # of them on one side, all of the wrong class, refute it
_CONTRAST_NODES = 200
_LEAST_JUMP = 0.45  # the logarithm of a ratio of densities that chance rarely reaches


class Testimony(NamedTuple):
    """Whether each node is border, its distance from the cloud, and its depth in a rival."""

    upheld: Flags
    clearances: Floats
    trespass: Floats


def testimony(nodes: Nodes, region: Region, workers: Workers) -> Testimony:
    """Ask the points around some nodes whether each side holds the class that it should."""
    codes, sides, clearances = _witnesses(nodes, _WITNESSES[0], region, workers)
    trespass = _trespass(nodes, codes, region)
    upheld = ~(trespass > 0)
    wanted = np.array(region.pair)[:, None, None]
    doubtful = np.flatnonzero(upheld & ~np.all(np.any(sides & (codes == wanted), axis=2), axis=0))
    codes, sides, _ = _witnesses(nodes.where(doubtful), _WITNESSES[1], region, workers)
    allowed = np.any(sides & (codes == wanted), axis=2) | (sides.sum(axis=2) < _QUORUM)
    upheld[doubtful] = allowed.all(axis=0)
    return Testimony(upheld, clearances, trespass)


def _witnesses(
    nodes: Nodes, count: int, region: Region, workers: Workers
) -> tuple[Codes, Flags, Floats]:
    """Return the nearest points' classes, marks for those on each side, and the least distance."""
    found, offsets = around(region.cloud, nodes.points, count, workers)
    later = np.einsum("ikd,id->ik", offsets, nodes.normals) > 0
    clearances = np.linalg.norm(offsets[:, 0], axis=1) - region.gap / 2
    return region.cloud.codes[found], np.stack([~later, later]), np.maximum(clearances, 0)


def _trespass(nodes: Nodes, codes: Codes, region: Region) -> Floats:
    """Return how far nodes are inside a rival that is near them, by its borders with the pair."""
    trespass = np.full(len(codes), -np.inf)
    if region.rivals is None:
        return trespass
    marks, patchworks = region.rivals
    for rival in np.unique(codes[marks[codes]]).tolist():
        rows = np.flatnonzero(np.any(codes == rival, axis=1))
        heights = np.full((2, len(rows)), np.nan)
        for side, own in enumerate(region.pair):
            if patches := patchworks.get((min(own, rival), max(own, rival))):
                above = heights_above(patches, nodes.points[rows], region.cloud.tree.period)
                heights[side] = above if rival > own else -above
        by_nearest = np.where(codes[rows, 0] == rival, np.inf, -np.inf)
        inside = np.where(np.isnan(heights).all(axis=0), by_nearest, np.nansum(heights, axis=0))
        trespass[rows] = np.maximum(trespass[rows], inside)
    return trespass


def density_contrast(nodes: Nodes, spacing: Floats, region: Region, workers: Workers) -> float:
    """Return the difference in density across a border over the sum, or 0 if it may be chance."""
    drawn = np.arange(0, len(spacing), len(spacing) // _CONTRAST_NODES + 1)
    cloud, (points, normals, _) = region.cloud, nodes.where(drawn)
    offsets = (1.5 * spacing[drawn, None] + region.gap) * normals
    places = wrap(np.concatenate([points - offsets, points + offsets]), cloud.domain)[0]
    reach = nearest(cloud.tree, places, 4, workers)[1][:, -1].reshape(2, -1)
    log_ratio = cloud.dim * float(np.median(np.log(reach[0] / reach[1])))
    return math.tanh(log_ratio / 2) if abs(log_ratio) > _LEAST_JUMP else 0.0
