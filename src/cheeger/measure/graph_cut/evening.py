"""Thinning the clumps of a very uneven cloud, so that one radius suits all of it.

Sampling error comes from the sparse stretches of a border. A radius that suits the clumps would
leave those without an edge, and one that suits them would join every pair in a clump.
"""

import math
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.workers import Workers
from cheeger.geometry.queries import nearest, nearest_to_each
from cheeger.geometry.sampling import sample_of
from cheeger.geometry.tree import Tree

#: Evenness is judged around so many points.
EVENNESS_PROBES = 512
_NEIGHBOURS = 12
_TAIL = 0.03  # of the probes, at the densest end and at the sparsest
_UNEVEN = 16.0  # the ratio of their densities; noise and the cloud's edge make about 4
_SPARSE_SHARE = 0.75  # of the border lies where the points are denser than the reference
_LEAST_SUPPORT = 20  # points of the border are sparser still, so that outliers set nothing
_HEADROOM = 1.2  # times the reference density is kept: bumps within a radius read low
_MOST_DIMENSIONS = 5  # above it, the edge alone spreads the densities too far to tell


class Evening(NamedTuple):
    """Marks for the points `kept`, if any are not; or the `border`, if its spacing is its own."""

    kept: Flags | None = None
    border: Floats | None = None


class Crowding(NamedTuple):
    """Each point's nearest `others`, the distance to the last, and how far their values differ."""

    others: Integers
    radii: Floats
    jumps: Floats


def is_uneven(tree: Tree, probes: Floats, dim: int, workers: Workers) -> bool:
    """Tell whether the density around some points of a tree varies too much for one radius."""
    if len(tree.blocks.order) <= _NEIGHBOURS or dim > _MOST_DIMENSIONS:
        return False
    radii = nearest(tree, probes, _NEIGHBOURS + 1, workers)[1][:, -1]
    dense, sparse = np.quantile(radii, [_TAIL, 1 - _TAIL])
    return bool(sparse > dense * _UNEVEN ** (1 / dim))


def even_out(points: Floats, values: Floats, tree: Tree, dim: int, workers: Workers) -> Evening:
    """Find the border of a very uneven cloud of distinct points, and thin what is far denser."""
    if not is_uneven(tree, sample_of(points, EVENNESS_PROBES), dim, workers):
        return Evening()
    around = crowding(tree, values, workers)
    reference, border = judge(around.radii, around.jumps, dim)
    if reference is None:
        return Evening(border=None if border is None else points[border])
    return Evening(kept=thinned(around, reference, dim, np.random.default_rng(0)))


def crowding(tree: Tree, values: Floats, workers: Workers) -> Crowding:
    """Look around each point of a tree."""
    rows, distances = nearest_to_each(tree, min(_NEIGHBOURS + 1, len(values)), workers)
    return Crowding(rows[:, 1:], distances[:, -1], np.abs(values[rows] - values[:, None]).sum(1))


def judge(radii: Floats, jumps: Floats, dim: int) -> tuple[float | None, Integers | None]:
    """Return the radius to thin to, if the border is uneven; or else its rows, if it has enough."""
    border = np.flatnonzero(jumps)
    if len(border) <= _LEAST_SUPPORT:
        return None, None
    outliers = min(_LEAST_SUPPORT, math.ceil(_TAIL * len(border)))
    border = border[np.argsort(radii[border])[:-outliers]]
    areas = np.cumsum(jumps[border] * (radii[border] / radii[border[-1]]) ** (dim - 1))
    reference = float(radii[border[np.searchsorted(areas, _SPARSE_SHARE * areas[-1])]])
    if np.quantile((radii[border] / reference) ** dim, _TAIL) * _UNEVEN >= 1:
        return None, border
    return reference, None


def thinned(around: Crowding, reference: float, dim: int, rng: np.random.Generator) -> Flags:
    """Mark the points to keep, so that few have a radius below the `reference`."""
    chances, coins = rng.random((2, len(around.radii)))
    # Thinning by the neighbours' own density would also even out their chance crowding, on which
    # the estimator counts. Judging it by a random half of them puts just as much back.
    halves = 2 * (coins < 0.5)[around.others].sum(axis=1) / _NEIGHBOURS
    return np.asarray(chances <= _HEADROOM * (around.radii / reference) ** dim * halves)
