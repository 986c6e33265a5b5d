"""Empty balls on a surface that are too large for chance: holes, and the outside."""

import math
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger._core.jit import compiled
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.box import wrap
from cheeger.geometry.kernels import ball_volume
from cheeger.geometry.queries import nearest, within
from cheeger.geometry.tree import Tree, build_tree
from cheeger.measure.surface.band.contacts import away_from, spacing_at, spacing_of
from cheeger.measure.surface.extent.region import Region, around, nodes_at_once

_BALLS_AT_ONCE = 1 << 10
_SHORE_NEIGHBOURS = 16  # for each dimension, which reach a few spacings past a void's edge
_THINNED = 25.0  # the missing points from which only some of the balls are kept
_SHORE_PROBES = 8  # of them give the spacing there
# In radii from the centre, away from the points: where a sparser region would show.
_FAR_SHORES = (2.0, 4.0)
_EDGE_VOLUME = 2.5  # times the usual, that a point on a true edge may seem to have to itself
# A background has more than so many times the volume for each point, and counts within so many of
# its own spacings. Spacings are tried in steps of the last.
_BACKGROUND_VOLUME, _BACKGROUND_REACH, _LEVEL_STEP = 1.7, 5.0, 1.1


class Balls(NamedTuple):
    """Empty balls, and the spacing of the points around each."""

    centres: Floats
    radii: Floats
    spacing: Floats

    def where(self, kept: Flags | slice) -> "Balls":
        """Return the balls that are marked."""
        return Balls(self.centres[kept], self.radii[kept], self.spacing[kept])


class Voids(NamedTuple):
    """Empty balls, the points that each should have held, and marks for those in a small hole."""

    balls: Balls
    missing: Floats
    enclosed: Flags

    def where(self, kept: Flags) -> "Voids":
        """Return the voids that are marked."""
        return Voids(self.balls.where(kept), self.missing[kept], self.enclosed[kept])


def find_voids(balls: Balls, least: float, region: Region, workers: Workers) -> Voids:
    """Keep the balls that miss more than `least` points. Their spacing need only be rough."""
    dim = region.cloud.dim
    rough = ball_volume(dim) * (balls.radii / balls.spacing) ** dim
    # On an edge, half of the neighbours that give a rough spacing are missing too.
    large = 2 * rough > least
    # Larger balls overlap more, so a share of them covers the same surface.
    shares = large * (_THINNED / np.maximum(rough, _THINNED)) ** (1 - 1 / dim)
    centres, radii, spacing = balls.where(np.diff(np.cumsum(shares) // 1, prepend=0) > 0)
    to_walls = region.walls.depths(centres)
    # Near its middle, a ball's share within a wall grows by about this much for each radius.
    volumes = np.clip(0.5 + 0.55 * to_walls / radii[:, None], 0, 1).prod(axis=(0, 2))
    volumes *= ball_volume(dim) * radii**dim
    enclosed = np.empty(len(radii), bool)
    for part in chunks(len(radii), nodes_at_once(region.cloud)):
        spacing[part], enclosed[part] = _shores(centres[part], radii[part], region, workers)
    spacing = with_background(centres, spacing, region, workers)
    missing = volumes / spacing**dim
    return Voids(Balls(centres, radii, spacing), missing, enclosed).where(missing > least)


def _shores(
    centres: Floats, radii: Floats, region: Region, workers: Workers
) -> tuple[Floats, Flags]:
    """Return the spacing around some balls, and mark those that have a far shore.

    A region that is merely sparser looks empty from a dense one, but its points show beyond.
    """
    cloud = region.cloud
    shore, offsets = around(cloud, centres, _SHORE_NEIGHBOURS * cloud.dim, workers)
    probes = shore[:, :: -max(shore.shape[1] // _SHORE_PROBES, 1)]
    near = np.median(spacing_of(cloud, probes, workers), axis=1)
    away = away_from(offsets)
    beyond = np.concatenate([centres + steps * radii[:, None] * away for steps in _FAR_SHORES])
    found = spacing_at(cloud, wrap(beyond, cloud.domain)[0], workers)
    far, clearances = (column.reshape(len(_FAR_SHORES), -1) for column in found)
    spacing = np.maximum(near, far.max(axis=0) / _EDGE_VOLUME ** (1 / cloud.dim))
    return spacing, clearances[0] < 1.5 * radii  # in the open it would be three radii


def with_background(places: Floats, spacing: Floats, region: Region, workers: Workers) -> Floats:
    """Raise the spacing at some places to that of any sparse stretch of border around them.

    Between dense clumps, the nearest points belong to the clumps and hide a thin background. It
    shows where the classes meet in it, at more places than a few strays would give. No spacing is
    left below the grain.
    """
    meetings, cloud = region.meetings, region.cloud
    least, raised = spacing * _BACKGROUND_VOLUME ** (1 / cloud.dim), spacing.copy()
    level, witnesses = least.min(initial=np.inf), cloud.dim + 1
    while np.count_nonzero(sparse := meetings.spacing >= level) >= witnesses:
        tree = build_tree(meetings.points[sparse], cloud.tree.period, workers)
        rows = np.flatnonzero(least <= level)
        reach = nearest(tree, places[rows], witnesses, workers).distances[:, -1]
        raised[rows[reach < _BACKGROUND_REACH * level]] = level
        level *= _LEVEL_STEP
    return np.maximum(raised, meetings.grain)


def depths_outside(tree: Tree, balls: Balls, reach: float) -> Floats:
    """Return how many spacings the tree's points lie outside some balls; infinity past `reach`."""
    depths = np.full(len(tree.blocks.order), np.inf)
    for part in chunks(len(balls.radii), _BALLS_AT_ONCE):
        _lower_depths(depths, tree, *balls.where(part), reach)
    return depths


@compiled
def _lower_depths(
    depths: Floats, tree: Tree, centres: Floats, radii: Floats, spacing: Floats, reach: float
) -> None:
    for ball in range(len(radii)):
        rows, squares = within(tree, centres[ball], radii[ball] + reach * spacing[ball])
        for i in range(len(rows)):
            depth = (math.sqrt(squares[i]) - radii[ball]) / spacing[ball]
            depths[rows[i]] = min(depths[rows[i]], depth)
