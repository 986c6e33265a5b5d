"""From a patchwork's integrals to an estimate with an honest interval."""

import numpy as np

from cheeger.measure.estimate import Estimate
from cheeger.measure.surface.area import Sums


def estimate_from(sums: Sums, dim: int, count: int) -> Estimate:
    """Correct the area for its bias, and say how far it can be trusted."""
    if dim == 1:
        return Estimate(float(round(sums.area)), 0.0, "surface fit", dim, count)
    total = sums.per.sum(axis=0)
    value = sums.area + total[2] + 0.5 * total[1]
    error = np.sqrt(sums.variance + total[3] + sums.edge_variance)
    return Estimate(
        float(value), float(error), "surface fit", dim, count, shortfall=float(total[1])
    )
