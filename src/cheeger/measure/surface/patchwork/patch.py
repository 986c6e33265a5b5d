"""One patch, and the smooth function that a patchwork makes of all its polynomials."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats
from cheeger._core.workers import Workers
from cheeger.geometry.box import shortest
from cheeger.geometry.queries import within
from cheeger.geometry.tree import build_tree
from cheeger.measure.surface.patchwork.chart import Chart
from cheeger.measure.surface.patchwork.models import Model
from cheeger.measure.surface.patchwork.polynomials import monomials

_WORTH_A_TREE = 4


class Patch(NamedTuple):
    """A polynomial whose zero set is the border near `centre`.

    `members` are the band's points that hold it in place, and `sites` their rows of monomials times
    the root of their precision. `forced` marks a patch that could shrink no more and fits badly.
    One that is `alone` was fitted to a single piece of the border, and knows nothing of the others.
    One that `overrules` puts some point on another side than the first guess or its label does.
    """

    centre: Floats
    support: float
    spacing: float
    chart: Chart
    model: Model
    mean: Floats
    covariance: Floats
    members: NDArray[np.int64]
    sites: Floats
    overrules: bool
    forced: bool = False
    alone: bool = False

    def heights(self, offsets: Floats) -> Floats:
        """Return signed distances to the zero set, to first order, and bounded far from it."""
        basis = self.model.basis
        terms = monomials(self.chart.coordinates(offsets), basis)
        values, gradients = terms @ self.mean, terms @ (basis.derivative @ self.mean).T
        squares = np.einsum("ij,ij->i", gradients, gradients) / self.chart.scale**2
        heights: Floats = values / np.sqrt(squares + (values / (4 * self.spacing)) ** 2)
        return heights

    def claims(self, offsets: Floats) -> Floats | float:
        """Return the factor by which a patch that is alone gives way to the other pieces."""
        return np.exp(-((self.heights(offsets) / self.spacing) ** 8)) if self.alone else 1.0


def heights_above(patches: list[Patch], places: Floats, period: Floats) -> Floats:
    """Return heights that are positive in the later class, or NaN where no patch has any weight."""
    # A tree of the places costs as much as a few passes over them.
    tree = build_tree(places, period, Workers(1)) if len(patches) > _WORTH_A_TREE else None
    blend, total = np.zeros(len(places)), np.zeros(len(places))
    for patch in patches:
        if tree is None:
            squares = np.square(shortest(places - patch.centre, period)) @ np.ones(len(period))
            rows = np.flatnonzero(squares < patch.support**2)
            squares = squares[rows]
        else:
            rows, squares = within(tree, patch.centre, patch.support)
        if len(rows):
            offsets = shortest(places[rows] - patch.centre, period)
            weights = (1 - squares / patch.support**2) ** 3 * patch.claims(offsets)
            blend[rows] += weights * patch.heights(offsets)
            total[rows] += weights
    heights: Floats = np.divide(blend, total, out=np.full(len(places), np.nan), where=total > 0)
    return heights
