"""Unions of balls, and the distance to them."""

import math
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger._core.jit import compiled
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.queries import nearest, within
from cheeger.geometry.tree import Tree, build_tree

_BALLS_AT_ONCE = 1 << 13


class Balls(NamedTuple):
    """Centres, wrapped into their box, and radii."""

    centres: Floats
    radii: Floats

    def where(self, kept: Flags | slice) -> "Balls":
        """Return the balls that are marked."""
        return Balls(self.centres[kept], self.radii[kept])

    def hold(self, places: Floats, period: Floats, workers: Workers) -> Flags:
        """Mark the places in the ball with the nearest centre: quick where many balls overlap."""
        if not len(self.radii) or not len(places):
            return np.zeros(len(places), bool)
        balls, distances = nearest(build_tree(self.centres, period, workers), places, 1, workers)
        marks: Flags = (distances < self.radii[balls])[:, 0]
        return marks

    def distances(self, places: Floats, period: Floats, limit: float, workers: Workers) -> Floats:
        """Return how far places are from the nearest ball, up to `limit`; negative within one."""
        distances = np.full(len(places), limit)
        if len(places) and len(self.radii):
            tree = build_tree(places, period, workers)
            for part in chunks(len(self.radii), _BALLS_AT_ONCE):
                _lower_distances(distances, tree, *self.where(part), float(limit))
        return distances


@compiled
def _lower_distances(
    distances: Floats, tree: Tree, centres: Floats, radii: Floats, limit: float
) -> None:
    for ball in range(len(radii)):
        rows, squares = within(tree, centres[ball], radii[ball] + limit)
        for i in range(len(rows)):
            distances[rows[i]] = min(distances[rows[i]], math.sqrt(squares[i]) - radii[ball])
