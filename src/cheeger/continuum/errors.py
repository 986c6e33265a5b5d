"""From a measured set to an estimate, with allowances for what the sample cannot show.

The allowances are shares of the value. They are fitted to the errors on spaces with known answers,
and `benchmarks/constant.py` counts how often they hold.
"""

import math

import numpy as np

from cheeger.continuum.measured import METHOD, MeasuredSet
from cheeger.continuum.sampled import SampledSpace
from cheeger.measure.estimate import Estimate

_RIPPLE = 0.006  # for the ripples that are left on a relaxed border
_IF_THINNED = 0.4  # the share of the errors from chance that an evenly thinned sample still has
_COARSENESS = 0.07  # times the squared share of the smaller side that lies along its border
_SLANT = 0.7  # times that for a half, and less for a smaller set: an edge can hold a border aslant
# By dimension, times the share of the volume that lies near an edge.
_EDGE_BIAS = {1: 0.03, 2: 0.03, 3: 0.04, 4: 0.06}
_EDGE_BIAS_BEYOND = 0.3
_BENT_CELLS = 0.2  # times the mean steepness of the whole
_CREASES = 0.4  # times the steepness past twice the usual: cells on a crease come out small
_BENT_BORDER = 0.45  # times the mean steepness along the border
_RESOLVED = 0.2  # the most that the allowances and the standard error may add up to


def estimate_of(
    sampled: SampledSpace, found: MeasuredSet, factor: float, volume_power: float
) -> Estimate:
    """Return the set's perimeter times `factor`, which errs as its volume to the `volume_power`."""
    space, border, cells = sampled.space, found.border, sampled.space.cells
    value, shares = border.value * factor, cells.volumes / cells.volumes.sum()
    if value == 0:
        return Estimate(0.0, 0.0, "components", space.dim, sampled.n, left_out=sampled.strays)
    smaller = min(found.fraction, 1 - found.fraction)
    along, corners = space.near.on_border(found.side), shares[cells.outermost]

    by_chance = _IF_THINNED + (1 - _IF_THINNED) * float(shares @ (1 / space.members))

    # Both the edge and the border are placed to within about a cell, independently along them.
    variance = corners @ corners + shares[along] @ shares[along] / space.near.indices.shape[1]
    volume_error = by_chance * math.sqrt(variance) / (2 * smaller)
    edge_bias = by_chance * _EDGE_BIAS.get(space.dim, _EDGE_BIAS_BEYOND)
    volume_bias = edge_bias * shares @ cells.near_edge + _BENT_CELLS * shares @ cells.steepness
    coarseness = min(shares @ along / (2 * smaller), 1) ** 2
    either_way = value * (volume_power * volume_bias + _COARSENESS * coarseness)
    at_edge = space.dim > 1 and cells.near_edge[along].any()
    slant = by_chance * _SLANT * coarseness * 2 * smaller if at_edge else 0.0
    ripple = by_chance * _RIPPLE if space.dim > 1 else 0.0
    creases = _CREASES * shares @ np.maximum(cells.steepness - 2 * np.median(cells.steepness), 0)
    bent = value * _BENT_BORDER * cells.steepness[along].mean()  # the fit may have allowed for it

    shortfall = float(max(border.shortfall * factor, bent) + either_way)
    excess = float(max(border.excess * factor, bent) + either_way)
    excess += float(value * (ripple + slant + volume_power * creases))
    error = math.hypot(border.standard_error * factor, value * volume_power * volume_error)
    return Estimate(
        value,
        error,
        METHOD,
        space.dim,
        sampled.n,
        resolved=shortfall + excess + error <= _RESOLVED * value,
        shortfall=shortfall,
        excess=excess,
        left_out=sampled.strays,
    )
