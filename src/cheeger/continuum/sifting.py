"""Leaving out the points that describe no space: strays, and near copies."""

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.workers import Workers
from cheeger.continuum.subsample import (
    Cloud,
    Subsample,
    affordable_sample,
)
from cheeger.geometry.box import Box, wrap
from cheeger.geometry.dimension import intrinsic_dimension
from cheeger.geometry.fine_structure import one_a_cell, space_shown
from cheeger.geometry.queries import nearest
from cheeger.geometry.sampling import sample_of
from cheeger.geometry.strays import find_strays
from cheeger.geometry.thinning import thin
from cheeger.geometry.tree import build_tree
from cheeger.graph.csr import Graph, components

_FEWEST_POINTS = 100
_MOST_DIM = 8  # beyond it, even millions of points are only a few across
_PROBES, _PROBE_NEIGHBOURS = 256, 20
_TWIN_VOLUME = 1e-3  # of the ball out to the last of those neighbours
_MANY_TWINS = 0.1  # of the points: chance gives fewer, and fewer do no harm
_ISOLATED = 4.0  # times the usual distance to the nearest few neighbours
_MOST_STRAYS = 0.02  # of the points: more are a sparse part of the space


def sifted(
    distinct: Floats, dim: int | None, box: Box | None, least: float, workers: Workers
) -> tuple[Subsample, Integers, Flags]:
    """Return the `affordable_sample` of the points that stay, their rows, and the strays."""
    stray = find_strays(distinct)
    rows, cloud = _cloud_of(distinct, np.flatnonzero(~stray), dim, box, workers)
    sample = affordable_sample(cloud, least, workers)
    apart = ~_in_bulk(sample)
    apart = _scattered_around(sample, workers) | (apart & (apart.mean() <= _MOST_STRAYS))
    if apart.any():  # start afresh, so that they leave no trace
        stray[rows[apart]] = True
        rows, cloud = _cloud_of(distinct, rows[~apart], dim, box, workers)
        sample = affordable_sample(cloud, least, workers)
    return sample, rows, stray


def _cloud_of(
    distinct: Floats, rows: Integers, dim: int | None, box: Box | None, workers: Workers
) -> tuple[Integers, Cloud]:
    """Index some rows, less any fine structure and near copies, which would crowd the lists."""
    if len(rows) < _FEWEST_POINTS:
        raise ValueError(
            f"points must hold at least {_FEWEST_POINTS} distinct points, strays apart, to "
            f"describe a space; got {len(rows)}. For the best cut of a small cloud, use cut()."
        )
    points, period = wrap(distinct[rows] if len(rows) < len(distinct) else distinct, box)
    tree = build_tree(points, period, workers)
    shown = space_shown(points, tree, dim, workers)
    # Unless it hides the dimension, structure is left to the even sample, which keeps more detail.
    if shown.radius and intrinsic_dimension(points, period, workers, tree) < shown.dim:
        kept = one_a_cell(points, shown)
        rows, points = rows[kept], points[kept]
        tree = build_tree(points, period, workers)
    cloud = Cloud(points, tree, shown.dim, box)
    gaps = nearest(tree, sample_of(points, _PROBES), _PROBE_NEIGHBOURS, workers)[1]
    close = gaps[:, -1] * _TWIN_VOLUME ** (1 / cloud.dim)
    if (twins := gaps[:, 1] < close).mean() > _MANY_TWINS:
        kept = thin(points, tree, float(np.median(close[twins]))).rows
        return _cloud_of(distinct, np.sort(rows[kept]), dim, box, workers)
    if cloud.dim > _MOST_DIM:
        raise ValueError(
            f"The points fill {cloud.dim} dimensions, and no sample resolves more than "
            f"{_MOST_DIM}. If they lie near a manifold, give its dimension as `dim`; otherwise "
            "use cut()."
        )
    return rows, cloud


def _scattered_around(sample: Subsample, workers: Workers) -> Flags:
    """Mark the isolated points, if they fill more dimensions than the space and so lie off it."""
    near = sample.near
    reach = near.distances[:, near.dim]
    lone = (reach > _ISOLATED * np.median(reach)) & (1 < near.dim < len(near.period))
    if lone.any() and intrinsic_dimension(near.points[lone], near.period, workers) <= near.dim:
        lone[:] = False
    return lone[sample.kept.owners]


def _in_bulk(sample: Subsample) -> Flags:
    """Mark the groups of mutual neighbours that outnumber a list, and the points that they list."""
    near, members = sample.near, sample.kept.members
    mutual = near.distances <= near.distances[:, -1][near.indices]
    starts, unweighted = np.append(0, np.cumsum(mutual.sum(axis=1))), np.empty(0)
    ones = np.ones(len(mutual))
    groups = components(Graph(starts, near.indices[mutual], unweighted, ones, ones))[0]
    kept: Flags = (np.bincount(groups, members) > near.indices.shape[1])[groups]
    if not kept.all():
        kept[near.indices[kept]] = True
    return kept[sample.kept.owners]
