"""Evidence that the groups of rows in a table are separate specimens in shared coordinates."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Integers
from cheeger._core.labels import MISSING
from cheeger._core.workers import Workers
from cheeger.io.values import Coded

# A large table is judged from this many rows, in patches that keep their neighbours.
_ROWS, _ROWS_IN_A_PATCH = 20_000, 1000
_NEIGHBOURS = 12
# How often a point's nearest neighbour is of another group, as a share of what full mixing gives.
# It is about the share of the area that groups have in common: 0.2 for tiles that overlap by 5%.
_TOUCHING, _COVERING = 0.15, 0.45
# Slides are blind to each other's points, and score 1 or more. Types of cell that gather in nests,
# and so can seem to hold borders of their own, score about a half.
_MINGLING = 0.75
_STANDARD_ERRORS = 4  # passed by chance once in 30,000 columns


class Overlay:
    """The nearest neighbours of some points, each within the specimen that it is known to be of."""

    def __init__(self, points: NDArray[Any], specimens: Integers) -> None:
        self._points, self._specimens = points[:, :3], specimens

    def touch(self, groups: Integers) -> bool:
        """Tell whether groups have more in common than their edges, beyond chance."""
        rows, near = self._neighbours
        contacts = np.count_nonzero(groups[near[:, 0]] != groups[rows])
        return bool(contacts > _STANDARD_ERRORS**2) and self._mixing(groups) > _TOUCHING

    def cover(self, groups: Integers) -> bool:
        """Tell whether groups lie on top of each other, unlike the tiles of one slide."""
        return self._mixing(groups) > _COVERING

    def mingle(self, groups: Integers) -> bool:
        """Tell whether groups take no notice of each other, unlike types of cell."""
        return self._mixing(groups) > _MINGLING

    def conflict(self, groups: Integers, labels: Coded) -> tuple[bool, bool]:
        """Tell whether groups hold different borders: significantly, and overwhelmingly.

        If they do, a point's label differs less often from that of the nearest point in its own
        group than from that of the nearest of all. A column of cell types can do the same merely
        by being purer, so each count is taken relative to what shuffled labels would give.
        """
        rows, near = self._neighbours
        codes = labels.codes
        known = (codes[near] != MISSING) & (codes[rows, None] != MISSING)
        own = known & (groups[near] == groups[rows, None])
        rows, near, known, own = (part[own.any(axis=1)] for part in (rows, near, known, own))
        pooled, apart = (
            np.count_nonzero(codes[near[np.arange(len(rows)), kept.argmax(axis=1)]] != codes[rows])
            for kept in (known, own)
        )
        if not pooled:
            return False, False
        impurity = _gini(codes[rows], self._specimens[rows])
        within = _gini(codes[rows], _pairs(self._specimens[rows], groups[rows]))
        expected = pooled * within / impurity if impurity else 0
        significant = bool(expected - apart > _STANDARD_ERRORS * np.sqrt(expected + apart))
        return significant, significant and bool(2 * apart < expected)

    def _mixing(self, groups: Integers) -> float:
        rows, near = self._neighbours
        if not near.size or not (chance := _gini(groups[rows], self._specimens[rows])):
            return 0.0
        return float(np.mean(groups[near[:, 0]] != groups[rows]) / chance)

    @cached_property
    def _neighbours(self) -> tuple[Integers, Integers]:
        """Return some rows, and for each the rows nearest to it."""
        from cheeger.geometry.queries import nearest  # these load Numba
        from cheeger.geometry.tree import build_tree

        rows = self._patches()
        if len(rows) <= _NEIGHBOURS:
            return rows[:0], np.zeros((0, _NEIGHBOURS), np.intp)
        places = np.array(self._points[rows], np.float64)
        places[:, 0] += self._specimens[rows] * 3 * np.ptp(places, axis=0).max()
        tree = build_tree(places, np.full(places.shape[1], np.inf), Workers(1))
        found = nearest(tree, places, _NEIGHBOURS + 1, Workers(1)).indices
        # Among points in one place, a point need not come first in its own list.
        itself_last = np.argsort(found == np.arange(len(rows))[:, None], axis=1, kind="stable")
        return rows, rows[np.take_along_axis(found, itself_last[:, :-1], axis=1)]

    def _patches(self) -> Integers:
        """Return the finite rows or, of many, those in random squares of a grid."""
        rows = np.flatnonzero(np.isfinite(sum(self._points.T)))
        if len(rows) <= _ROWS:
            return rows
        rng, square = np.random.default_rng(0), self._specimens[rows]
        side = int(np.sqrt(len(rows) / (square.max() + 1) / _ROWS_IN_A_PATCH)) + 1
        for column in self._points.T[:2]:
            low, high = np.quantile(column[rng.choice(rows, _ROWS)], [0.01, 0.99])
            steps = (column[rows] - low) * (side / (high - low or 1))
            square = square * side + steps.clip(0, side - 1).astype(np.intp)
        sizes = np.bincount(square)
        turn = rng.permutation(len(sizes))
        rows = rows[np.isin(square, turn[: np.searchsorted(sizes[turn].cumsum(), _ROWS) + 1])]
        return rng.permutation(rows)[: 2 * _ROWS]


def _pairs(first: Integers, second: Integers) -> Integers:
    return first.astype(np.intp) * (int(second.max()) + 2) + second + 1


def _gini(values: Integers, groups: Integers) -> float:
    """Return the chance that two rows of one group differ in value: Gini's impurity."""
    group = np.unique(groups, return_inverse=True)[1]
    _, pair, alike = np.unique(_pairs(group, values), return_inverse=True, return_counts=True)
    return float(1 - np.mean(alike[pair] / np.bincount(group)[group]))
