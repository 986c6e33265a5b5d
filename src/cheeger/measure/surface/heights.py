"""How far places are above a patchwork, which makes one smooth function of all its polynomials."""

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.workers import Workers
from cheeger.geometry.box import shortest
from cheeger.geometry.queries import within
from cheeger.geometry.tree import build_tree
from cheeger.measure.surface.patches import Patch


def heights_above(patches: list[Patch], places: Floats, period: Floats) -> Floats:
    """Return heights that are positive in the later class, or NaN where no patch has any weight."""
    tree = build_tree(places, period, Workers(1))
    blend, total = np.zeros(len(places)), np.zeros(len(places))
    for patch in patches:
        rows, squares = within(tree, patch.centre, patch.support)
        if len(rows):
            offsets = shortest(places[rows] - patch.centre, period)
            weights = (1 - squares / patch.support**2) ** 3 * patch.claims(offsets)
            blend[rows] += weights * patch.heights(offsets)
            total[rows] += weights
    heights: Floats = np.divide(blend, total, out=np.full(len(places), np.nan), where=total > 0)
    return heights
