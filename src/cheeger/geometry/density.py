"""How closely the points lie: in general, and around each."""

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.workers import Workers
from cheeger.geometry.kernels import ball_volume
from cheeger.geometry.queries import nearest, nearest_to_each
from cheeger.geometry.tree import Tree

_NEIGHBOURS = 16  # the distance to this one gives a density to within a quarter


def radius_for_degree(
    tree: Tree, probes: Floats, degree: float, dim: int, workers: Workers
) -> float:
    """Return the radius within which the median probe, a point of the tree, has `degree` others.

    It is 0 if most probes have many copies.
    """
    count = min(_NEIGHBOURS, len(tree.blocks.order) - 1)
    distances = np.sort(nearest(tree, probes, count + 1, workers)[1][:, -1])
    return float(distances[len(distances) // 2] * (degree / max(count, 1)) ** (1 / dim))


def local_volumes(tree: Tree, dim: int, workers: Workers, count: int = _NEIGHBOURS) -> Floats:
    """Return the volume that each of some distinct points stands for: one over the local density.

    The ball out to a point's `count`-th neighbour holds that many such volumes on average.
    """
    count = min(count, len(tree.blocks.order) - 1)
    radii = nearest_to_each(tree, count + 1, workers)[1][:, -1]
    return ball_volume(dim) * radii**dim / max(count, 1)
