"""Turning an image's tally into estimates."""

import math

import numpy as np

from cheeger.measure.estimate import Estimate
from cheeger.measure.interface_table import Interfaces
from cheeger.measure.masks.layout import Layout
from cheeger.measure.masks.tally import FaceTally
from cheeger.measure.masks.weights import Sums

# The constants were set on discs, balls, boxes and planes of many sizes and orientations.
# Oblique corners lose area in proportion to the window, but tight bends gain it in proportion to
# its square; going half of the way to a window of no width serves both.
_EXTRAPOLATION = 0.5
# By dimension, for the spikes that were thinner still, and hit no pixel's centre.
_GAIN_PER_TIP = {1: 0.0, 2: 0.1, 3: 0.15}
_LOSS_PER_BEND = 0.3  # a small ball is cut into smaller slices, whose outlines read long
# How far each kind of place can put the area out, as a share of its sum. A corner may lie anywhere
# within its pixel, and a window in which the outline doubles back is too wide for the bend.
_DOUBT_PER_TIP, _DOUBT_PER_CORNER, _DOUBT_PER_FOLD = 0.5, 0.3, 0.07
_DOUBT_IN_THICK_SLICES = 0.35
_NOISE_PER_FACE = 0.03  # the scatter when a shape is shifted by part of a pixel
_BIAS_ON_PLANES = {1: 0.0, 2: 0.002, 3: 0.009}  # relative, by dimension
# A border with more spikes than this, for its area, has detail finer than the pixels too.
_MOST_TIPS = 0.075
_HIDDEN_PER_TIP = 3.0


def perimeter_from(tally: FaceTally, layout: Layout) -> Estimate:
    """Return the size of all the borders in a tally together."""
    return _estimate(Sums(*tally.sums.sum(axis=0).tolist()), tally, layout)


def interfaces_from(tally: FaceTally, layout: Layout) -> Interfaces:
    """Return the border of each pair of classes in a tally, and of each class."""
    classes = tally.classes.tolist()
    totals = np.zeros((len(classes), len(Sums._fields)))
    for side in tally.pairs.T:
        np.add.at(totals, np.searchsorted(tally.classes, side), tally.sums)

    def estimates(rows: list[list[float]]) -> list[Estimate]:
        return [_estimate(Sums(*row), tally, layout) for row in rows]

    return Interfaces(
        classes=tuple(classes),
        pairs=dict(
            zip(map(tuple, tally.pairs.tolist()), estimates(tally.sums.tolist()), strict=True)
        ),
        totals=dict(zip(classes, estimates(totals.tolist()), strict=True)),
        apart=estimates([[0.0] * len(Sums._fields)])[0],
    )


def _estimate(sums: Sums, tally: FaceTally, layout: Layout) -> Estimate:
    dim, pixels = len(layout.shape), math.prod(layout.shape)
    if tally.missing == pixels:
        raise ValueError(f"The image is NaN or masked in all {pixels:,} pixels.")
    value = sums.narrow + _EXTRAPOLATION * (sums.narrow - sums.wide)
    value += _GAIN_PER_TIP[dim] * sums.tips - _LOSS_PER_BEND * sums.bends
    value = min(value, sums.stairs)
    # Thick slices can miss a whole cap or face, so the doubt grows with their thickness.
    thickness = (max(layout.spacing) / min(layout.spacing)) ** _DOUBT_IN_THICK_SLICES
    doubt = _DOUBT_PER_TIP * sums.tips + _DOUBT_PER_FOLD * thickness * sums.folds
    doubt = doubt / max(dim - 1, 1) + _DOUBT_PER_CORNER * sums.corners  # a mean over the slices
    bias = _BIAS_ON_PLANES[dim] * value + doubt
    resolved = sums.tips <= _MOST_TIPS * value
    return Estimate(
        value=value,
        standard_error=_NOISE_PER_FACE * math.sqrt(sums.squares) if dim > 1 else 0.0,
        method="mask",
        dim=dim,
        n=pixels - tally.missing,
        scale=layout.scale,
        resolved=resolved,
        shortfall=bias if resolved else bias + _HIDDEN_PER_TIP * sums.tips,
        excess=bias,
        left_out=tally.missing,
    )
