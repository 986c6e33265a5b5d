"""How closely the points of a cloud lie."""

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.workers import Workers
from cheeger.geometry.queries import nearest
from cheeger.geometry.tree import Tree

_NEIGHBOURS = 16  # the distance to this one gives a density to within a quarter
_SURELY_REGULAR = 5  # standard errors


def radius_for_degree(
    tree: Tree, probes: Floats, degree: float, dim: int, workers: Workers
) -> float:
    """Return the radius within which the median probe, a point of the tree, has `degree` others.

    It is 0 if most probes have many copies.
    """
    count = min(_NEIGHBOURS, len(tree.blocks.order) - 1)
    distances = np.sort(nearest(tree, probes, count + 1, workers).distances[:, -1])
    return float(distances[len(distances) // 2] * (degree / max(count, 1)) ** (1 / dim))


def is_regular(tree: Tree, probes: Floats, dim: int, workers: Workers) -> bool:
    """Tell whether points keep their distance around some of them, as in a lattice or a liquid.

    Among independent points, whatever their density, the ball out to the nearest has on average
    1/k of the volume of that out to the k-th, and varies by nearly as much.
    """
    if len(tree.blocks.order) <= _NEIGHBOURS:
        return False
    distances = nearest(tree, probes, _NEIGHBOURS + 1, workers).distances
    shares = (distances[:, 1] / np.maximum(distances[:, -1], np.finfo(float).tiny)) ** dim
    return bool(_NEIGHBOURS * shares.mean() > 1 + _SURELY_REGULAR / np.sqrt(len(probes)))
