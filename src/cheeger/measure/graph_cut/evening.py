"""Thinning the clumps of a very uneven cloud, so that one radius suits all of it.

Sampling error comes from the sparse stretches of a border. A radius that suits the clumps would
leave those without an edge, and one that suits them would join every pair in a clump.
"""

import numpy as np

from cheeger._core.arrays import Flags, Floats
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


def sparse_radius(tree: Tree, probes: Floats, dim: int, workers: Workers) -> float | None:
    """Return the size of a neighbourhood in a very uneven cloud's sparse parts, or else None."""
    if len(tree.blocks.order) <= _NEIGHBOURS or dim > _MOST_DIMENSIONS:
        return None
    radii = nearest(tree, probes, _NEIGHBOURS + 1, workers)[1][:, -1]
    dense, sparse = np.quantile(radii, [_TAIL, 1 - _TAIL])
    return None if sparse <= dense * _UNEVEN ** (1 / dim) else float(sparse)


def even_sample(points: Floats, values: Floats, tree: Tree, dim: int, workers: Workers) -> Flags:
    """Mark the distinct points to keep, which are all of them unless the cloud is very uneven."""
    everything = np.ones(len(points), bool)
    sparse = sparse_radius(tree, sample_of(points, EVENNESS_PROBES), dim, workers)
    if sparse is None:
        return everything

    rows, distances = nearest_to_each(tree, _NEIGHBOURS + 1, workers)
    radii = distances[:, -1] / sparse
    jumps = sum(np.abs(values[column] - values) for column in rows.T)
    border = np.flatnonzero(jumps)
    if len(border) <= _LEAST_SUPPORT:
        return everything
    border = border[np.argsort(radii[border])[:-_LEAST_SUPPORT]]
    areas = np.cumsum((jumps * radii ** (dim - 1))[border])
    reference = radii[border[np.searchsorted(areas, _SPARSE_SHARE * areas[-1])]]
    chances = np.random.default_rng(0).random(len(points))
    return np.asarray(chances * reference**dim <= _HEADROOM * radii**dim)
