"""The perimeter and the volume of a set, and how far to trust them."""

import dataclasses
import math
from typing import NamedTuple

from cheeger._core.arrays import Flags, Floats
from cheeger.continuum.seeds import TOLERANCE
from cheeger.continuum.space import Space
from cheeger.graph.csr import components, cut_weight, subgraph
from cheeger.measure.estimate import Estimate
from cheeger.measure.perimeter import perimeter

# A smooth border cuts about its own area of the graph's weight. A fit that finds less than this
# share of it has missed a part, and must not win the search for that.
_LEAST_FITTED = 0.7
# Outside these shares, one of the two is wrong, and the interval must hold both.
_USUAL_FITTED = (0.88, 1.2)
_SMEARED = 0.3  # shares that are this far from the cells they mark describe another set
_DIGITS = 5  # of a score, so that rounding does not choose among equally good sets


class MeasuredSet(NamedTuple):
    """A set of vertices, its `fraction` of the volume, and its border in the space's own units."""

    side: Flags
    fraction: float
    border: Estimate

    def score(self, fraction: float | None) -> float:
        """Rank sets by their ratio, or by their perimeter if they hold a given `fraction`.

        Doubt counts against a set, or the least of many would be the worst measured.
        """
        area = self.border.value + self.border.standard_error + self.border.shortfall / 2
        if self.side.all() or not self.side.any():
            return math.inf
        if fraction is None:
            area /= min(self.fraction, 1 - self.fraction)
        elif abs(self.fraction / fraction - 1) > 2 * TOLERANCE:
            return math.inf
        return float(f"{area:.{_DIGITS}g}")


def measure_set(space: Space, share: Floats) -> MeasuredSet:
    """Measure the set that holds a `share` of each cell."""
    side, volumes = share > 0.5, space.graph.sizes
    fine, whole = float(volumes @ share / volumes.sum()), float(volumes @ side / volumes.sum())
    smeared = abs(fine - whole) > _SMEARED * min(fine, 1 - fine)
    return MeasuredSet(side, whole if smeared else fine, _border(space, side))


def _border(space: Space, side: Flags) -> Estimate:
    n, cut = len(side), cut_weight(space.graph, side)
    if cut == 0:
        return Estimate(0.0, 0.0, "components", space.dim, n)
    if space.dim == 1:  # a fit would take a wide random gap for the end of the curve
        crossings = components(subgraph(space.graph, space.on_border(side)))[1]
        return Estimate(float(crossings), 0.0, "relaxed cut", 1, n)
    fitted = perimeter(space.near.points, side, dim=space.dim, domain=space.domain, n_jobs=1)
    if not fitted.value >= _LEAST_FITTED * cut:  # NaN too
        return Estimate(cut, 0.0, "graph cut", space.dim, n, shortfall=cut, excess=cut / 2)
    if _USUAL_FITTED[0] <= fitted.value / cut <= _USUAL_FITTED[1]:
        return fitted
    gap = cut - fitted.value
    return dataclasses.replace(
        fitted, shortfall=max(fitted.shortfall, gap), excess=max(fitted.excess, -gap)
    )
