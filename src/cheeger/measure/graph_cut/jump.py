"""The jump in density across a border, from the neighbours of the points along it."""

import math

import numpy as np

from cheeger._core.arrays import Floats, sums_by
from cheeger.geometry.pairs.sums import PairSums
from cheeger.measure.graph_cut.stencil import Surroundings

_LEAST_CONTRAST = 0.25  # of the like neighbours; where classes are mixed, the contrast is noise


def neighbour_counts(sides: Floats, in_ball: PairSums, in_probe: PairSums) -> Floats:
    """Count the ends of cut edges, on these `sides`, and their like and unlike neighbours.

    The result, of shape (ball or probe, 3, outside or inside), adds up over tiles.
    """
    counts = []
    for sums in (in_ball, in_probe):
        amounts = np.ones(len(sides)), sums.mass - 1 - sums.variation, sums.variation
        counts.append([sums_by(sides > 0, amount, 2) for amount in amounts])
    return np.array(counts)


def density_jump(counts: Floats, around: Surroundings) -> float:
    """Return the density just inside a border over that just outside, from `neighbour_counts`.

    The parts of a ball on the two sides make up its volume, whatever the border's shape. So like
    and unlike neighbours, each over their side's density, have the same sum on either side. A slope
    looks like a jump that grows with the radius, so the jump is what is left at radius 0.
    """
    if not counts[:, 0].all():
        return 1.0
    like, unlike = counts[:, 1] / counts[:, 0], counts[:, 2] / counts[:, 0]
    contrasts = like - unlike[:, ::-1]
    if np.any(contrasts[0] <= _LEAST_CONTRAST * like[0]) or np.any(contrasts[1] <= 0):
        return 1.0
    near, far = np.log(contrasts[:, 1] / contrasts[:, 0])
    narrow, wide = around.ball.radius, around.probe.radius
    left = (near * wide - far * narrow) / (wide - narrow) if wide > narrow else near
    return math.exp(np.clip(left, min(near, 0), max(near, 0)))
