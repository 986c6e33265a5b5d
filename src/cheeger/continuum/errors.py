"""From a measured set to an estimate, with allowances for what the sample cannot show.

The allowances are fitted to the errors on spaces whose constant is known.
"""

import math
from typing import NamedTuple

import numpy as np

from cheeger.continuum.measured import Measured
from cheeger.continuum.space import Space
from cheeger.measure.estimate import Estimate

_RIPPLE = 0.006  # the most that the ripples left on a relaxed border add to it
_EDGE_BIAS = 0.15  # of the volume of the outermost cells
_BEND_BIAS = 0.15  # of the squared sine of the angle by which neighbours leave the tangent plane
_COARSENESS = 0.1  # of the squared share of the smaller side that lies on its border
_RESOLVED = 0.1  # the most that the allowances may add up to


class Doubt(NamedTuple):
    """A standard error, and a limit on the bias in either direction, as shares of a value."""

    error: float
    bias: float


def volume_doubt(space: Space) -> Doubt:
    """Judge the total volume, which is uncertain at the edge and where the space bends sharply."""
    volumes = space.graph.sizes / space.graph.sizes.sum()
    edge = volumes[space.cells.outermost]
    bias = _EDGE_BIAS * edge.sum() + _BEND_BIAS * volumes @ space.cells.steepness
    return Doubt(math.sqrt(edge @ edge), float(bias))


def estimate_of(space: Space, found: Measured, factor: float, volume_power: float) -> Estimate:
    """Return the set's perimeter times `factor`. It errs as the volume to the `volume_power`."""
    border, doubt, volumes = found.border, volume_doubt(space), space.graph.sizes
    value = border.value * factor
    smaller = min(found.fraction, 1 - found.fraction) * volumes.sum()
    near_border = volumes[space.on_border(found.side)]
    coarseness = _COARSENESS * min(near_border.sum() / (2 * smaller), 1) ** 2
    placing = np.sqrt(near_border @ near_border / space.near.indices.shape[1]) / smaller / 2
    either_way = value * volume_power * doubt.bias
    ripple = _RIPPLE if space.dim > 1 else 0.0
    shortfall = border.shortfall * factor + either_way
    excess = border.excess * factor + either_way + value * (ripple + coarseness)
    return Estimate(
        value,
        math.hypot(
            border.standard_error * factor, value * volume_power * math.hypot(doubt.error, placing)
        ),
        "relaxed cut" if value else "components",
        space.dim,
        space.graph.n,
        resolved=bool(shortfall + excess <= _RESOLVED * value),
        shortfall=float(shortfall),
        excess=float(excess),
        left_out=space.strays,
    )
