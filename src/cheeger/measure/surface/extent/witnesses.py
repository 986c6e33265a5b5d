"""What the points around a fitted surface say of it."""

import math
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger._core.workers import Workers
from cheeger.geometry.box import wrap
from cheeger.geometry.queries import nearest
from cheeger.measure.surface.extent.nodes import Nodes, Setting, around
from cheeger.measure.surface.labelled import Codes
from cheeger.measure.surface.patchwork.patch import heights_above

_WITNESSES = (10, 40)  # the neighbours asked about a node, and asked again where they leave doubt
_QUORUM = 4  # of them well to one side, with none there of the right class, refute it
_GRAZING = 0.2  # the sine below which a witness may be on its side only as the border curves
_MORE_IF_FLIPPED = 10  # for each unit of the flip rate, since the first guess then moves the border
_MOST_IF_CLUMPED = 6.0  # times as many, since the nearest may all be of one clump
_CONTRAST_NODES, _CONTRAST_NEIGHBOURS = 200, 4  # give the ratio of densities to about a tenth
_LEAST_JUMP = 0.45  # the logarithm of a ratio of densities that chance rarely reaches
_EVEN_SPREAD = 1.1  # between its quartiles along a true jump; clumps spread it far more


class Testimony(NamedTuple):
    """Whether each node is border, and its depth in a rival."""

    upheld: Flags
    trespass: Floats


def testimony(
    nodes: Nodes, to_band: Floats, setting: Setting, flip_rate: float, workers: Workers
) -> Testimony:
    """Ask the points around some nodes whether each side holds the class that it should."""
    codes, sines = _witnesses(nodes, _WITNESSES[0], setting, workers)
    trespass = _trespass(nodes, codes, setting)
    upheld = ~(trespass > 0)
    wanted = np.array(setting.pair)[:, None, None]
    doubtful = np.flatnonzero(upheld & ~np.all(np.any((sines > 0) & (codes == wanted), 2), 0))
    if not len(doubtful):
        return Testimony(upheld, trespass)
    cloud, _, _, support, _ = setting.labelled
    clumping = min(support.texture.clumping**cloud.dim, _MOST_IF_CLUMPED)
    count = int(_WITNESSES[1] * (1 + _MORE_IF_FLIPPED * flip_rate) * clumping)
    codes, sines = _witnesses(nodes.where(doubtful), count, setting, workers)
    allowed = np.any((sines > 0) & (codes == wanted), axis=2)
    # A side with too few witnesses is sparse, or else empty, as past a wall. A sparse one shows its
    # class further out, by about the distance to the band.
    side, place = np.nonzero(~allowed & (np.count_nonzero(sines > _GRAZING, axis=2) < _QUORUM))
    rows = doubtful[place]
    steps = ((2 * side - 1) * to_band[rows])[:, None] * nodes.normals[rows]
    beyond = wrap(nodes.points[rows] + steps, setting.labelled.cloud.domain)[0]
    found = around(setting.labelled.cloud, beyond, count, workers)[0]
    allowed[side, place] = np.any(setting.labelled.codes[found] == wanted[side, 0], axis=1)
    upheld[doubtful] = allowed.all(axis=0)
    return Testimony(upheld, trespass)


def _witnesses(
    nodes: Nodes, count: int, setting: Setting, workers: Workers
) -> tuple[Codes, Floats]:
    """Return the nearest points' classes, and the sines of their elevations on each side."""
    found, offsets = around(setting.labelled.cloud, nodes.points, count, workers)
    distances = np.sqrt(np.einsum("ikd,ikd->ik", offsets, offsets)) + np.finfo(float).tiny
    sines = np.einsum("ikd,id->ik", offsets, nodes.normals) / distances
    return setting.labelled.codes[found], np.stack([-sines, sines])


def _trespass(nodes: Nodes, codes: Codes, setting: Setting) -> Floats:
    """Return how far nodes are inside a rival that is near them, by its borders with the pair."""
    trespass = np.full(len(codes), -np.inf)
    if setting.rivals is None:
        return trespass
    marks, patchworks = setting.rivals
    for rival in np.unique(codes[marks[codes]]).tolist():
        rows = np.flatnonzero(np.any(codes == rival, axis=1))
        heights = np.full((2, len(rows)), np.nan)
        for side, own in enumerate(setting.pair):
            if patches := patchworks.get((min(own, rival), max(own, rival))):
                above = heights_above(
                    patches, nodes.points[rows], setting.labelled.cloud.tree.period
                )
                heights[side] = above if rival > own else -above
        by_nearest = np.where(codes[rows, 0] == rival, np.inf, -np.inf)
        inside = np.where(np.isnan(heights).all(axis=0), by_nearest, np.nansum(heights, axis=0))
        trespass[rows] = np.maximum(trespass[rows], inside)
    return trespass


def density_contrast(nodes: Nodes, spacing: Floats, setting: Setting, workers: Workers) -> float:
    """Return the difference in density across a border over the sum, or 0 if it may be chance."""
    drawn = np.arange(0, len(spacing), len(spacing) // _CONTRAST_NODES + 1)
    cloud, (points, normals, _) = setting.labelled.cloud, nodes.where(drawn)
    offsets = (1.5 * spacing[drawn, None] + setting.gap) * normals
    places = wrap(np.concatenate([points - offsets, points + offsets]), cloud.domain)[0]
    reach = nearest(cloud.tree, places, _CONTRAST_NEIGHBOURS, workers).distances[:, -1]
    log_ratios = cloud.dim * np.subtract(*np.log(reach).reshape(2, -1))
    lower, log_ratio, upper = np.quantile(log_ratios, [0.25, 0.5, 0.75]).tolist()
    by_chance = _LEAST_JUMP + 2 * max(upper - lower - _EVEN_SPREAD, 0)
    return math.tanh(log_ratio / 2) if abs(log_ratio) > by_chance else 0.0
