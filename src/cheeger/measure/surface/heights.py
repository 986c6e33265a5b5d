"""How far places are above a patchwork, which makes one smooth function of all its polynomials."""

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.workers import Workers
from cheeger.geometry.box import shortest
from cheeger.geometry.queries import within
from cheeger.geometry.tree import build_tree
from cheeger.measure.surface.patches import Patch
from cheeger.measure.surface.polynomials import monomials


def heights_above(patches: list[Patch], places: Floats, period: Floats) -> Floats:
    """Return heights that are positive in the later class, or NaN where no patch has any weight."""
    tree = build_tree(places, period, Workers(1))
    blend, total = np.zeros(len(places)), np.zeros(len(places))
    for patch in patches:
        rows, squares = within(tree, patch.centre, patch.support)
        if len(rows):
            weights = (1 - squares / patch.support**2) ** 3
            blend[rows] += weights * _heights(patch, shortest(places[rows] - patch.centre, period))
            total[rows] += weights
    heights: Floats = np.divide(blend, total, out=np.full(len(places), np.nan), where=total > 0)
    return heights


def _heights(patch: Patch, offsets: Floats) -> Floats:
    """Return the signed distance to a patch's zero set, to first order, and bounded far from it."""
    terms = monomials(patch.chart.coordinates(offsets), patch.model.basis)
    values = terms @ patch.mean
    gradients = terms @ (patch.model.basis.derivative @ patch.mean).T / patch.chart.scale
    squares = np.einsum("ij,ij->i", gradients, gradients) + (values / (4 * patch.spacing)) ** 2
    heights: Floats = values / np.sqrt(squares)
    return heights
