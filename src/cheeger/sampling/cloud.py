"""Distinct points with their tree, and how closely they lie."""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger._core.workers import Workers
from cheeger.geometry.box import Box, shortest, wrap
from cheeger.geometry.kernels import ball_volume
from cheeger.geometry.queries import nearest
from cheeger.geometry.sampling import sample_rows
from cheeger.geometry.tree import Tree

#: The distance to this neighbour is a point's reach. It gives the density to within 30%.
NEIGHBOURS = 12


class Cloud(NamedTuple):
    """Distinct points, wrapped into their box, with their tree and intrinsic dimension."""

    points: Floats
    tree: Tree
    dim: int
    domain: Box | None

    @property
    def is_solid(self) -> bool:
        """Whether the points fill all their coordinates, rather than lie on a manifold."""
        return bool(self.dim == self.points.shape[1])

    def offsets(self, origins: Floats, rows: Integers) -> Floats:
        """Return the shortest steps from some places to some rows."""
        return shortest(self.points.take(rows, axis=0) - origins, self.tree.period)

    def closest(self, places: Floats, workers: Workers) -> tuple[Integers, Floats]:
        """Return the row nearest to each place, and the distance to it, which is its clearance."""
        rows, distances = nearest(self.tree, wrap(places, self.domain)[0], 1, workers)
        return rows[:, 0], distances[:, 0]

    def spacing_for(self, reach: Floats | float) -> Floats:
        """Return the spacing of an even sample whose points have this reach."""
        neighbours = max(min(NEIGHBOURS, len(self.points) - 1), 1)
        return np.asarray(reach * (ball_volume(self.dim) / neighbours) ** (1 / self.dim))


def reach_of(points: Floats, tree: Tree, workers: Workers) -> Floats:
    """Return the reach of some of a tree's points."""
    count = min(NEIGHBOURS + 1, len(tree.blocks.order))
    return nearest(tree, points, count, workers).distances[:, -1]


def probe_rows(tree: Tree, count: int) -> Integers:
    """Draw rows from all over a tree, in a way that the order of the rows hardly affects."""
    columns, order, starts, _ = tree.blocks
    if len(order) <= count:
        return order[np.lexsort(columns)]
    wanted = np.sort(sample_rows(len(order), count))
    leaves = np.searchsorted(starts, wanted, side="right") - 1
    # A leaf's points are in no order, so take the one that has that rank along some direction.
    members = starts[leaves, None] + np.arange(np.diff(starts).max())
    present = members < starts[leaves + 1, None]
    members = np.where(present, members, 0)
    heights = np.where(present, columns[0][members] + np.pi * columns[-1][members], np.inf)
    ranked = np.take_along_axis(members, np.argsort(heights, axis=1), axis=1)
    rows: Integers = order[ranked[np.arange(count), wanted - starts[leaves]]]
    return rows
