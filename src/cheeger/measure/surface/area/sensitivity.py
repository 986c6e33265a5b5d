"""How the area of one patch depends on its uncertain coefficients."""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats
from cheeger.measure.surface.area.quadrature import Trace
from cheeger.measure.surface.patchwork.patch import Patch

_MOST_SHRUNK = 0.05  # of a patch's area; a first-order correction is not to be trusted further
_SHARPEST = 3.0  # a curvature, in 1/spacing, above which the zero set is crossing itself
# A smooth border's curvature rarely departs from its local mean by the first of these, in
# 1/spacing. The fit rounds a right angle to about the second.
_ABRUPT = (0.5, 1.5)
_UNEVEN = (0.15, 0.5)  # the same for a blunt corner, which cannot be told from a tight smooth bend


class Weights(NamedTuple):
    """For each node: the area that is border, this patch's part of it, and the local spacing.

    `slopes` is the derivative of `parts` as the node moves along its normal.
    """

    areas: Floats
    parts: Floats
    slopes: Floats
    spacing: Floats


class Terms(NamedTuple):
    """What a patch adds to each sum that the estimate is made from.

    `doubt`           the uncertainty of the border's position, in spacings, integrated
    `rounding`        that doubt where there are bumps, which the fit uses it to round off
    `shrinkage`       the area lost to the prior's pull
    `abrupt`          sudden changes of curvature, which betray corners
    `uneven`          milder ones
    `swell`           the area gained for each unit of evidence against the later class's volume
    `prior_variance`  the error that no label reduces
    `forced`          the area, if the patch fits badly
    `misfit`          the area times the misfit of its chart
    `turning`         the size of the curvature, in 1/spacing, integrated
    `bulge`           the area gained when the later class gives up a spacing all round
    """

    area: float
    doubt: float
    rounding: float
    shrinkage: float
    abrupt: float
    uneven: float
    swell: float
    prior_variance: float
    forced: float
    misfit: float
    turning: float
    bulge: float


def terms_of(patch: Patch, cells: Trace, weights: Weights) -> tuple[Terms, Floats]:
    """Return a patch's terms, and the influence of each of its members' sites on its area."""
    scale, prior, area = patch.chart.scale, patch.model.prior, float(weights.parts.sum())
    # The patch's own mean spacing damps the noise in the local one.
    step = np.sqrt(weights.spacing * patch.spacing) / scale
    curvature = np.clip(_curvature(patch, cells), -_SHARPEST / step, _SHARPEST / step)

    # Raising the polynomial by δ moves a node by -δ / slope along its normal.
    moves = cells.terms / -cells.slopes[:, None]
    variances = np.einsum("ip,ip->i", moves @ patch.covariance, moves)
    doubts = np.sqrt(np.maximum(variances, 0)) / step
    # At a saddle the slope vanishes, but the points around it still hold a node within a spacing.
    moves /= np.maximum(doubts, 1)[:, None]
    doubts = np.minimum(doubts, 1)
    response = patch.covariance @ ((weights.parts * curvature + weights.slopes * scale) @ moves)
    swept = (weights.areas * scale / (step * scale) ** cells.normals.shape[1]) @ moves
    # The curvatures of a hypersurface add up like so many independent ones.
    bends = curvature * step / max((cells.normals.shape[1] - 1) / 2, 1) ** 0.5
    departures = np.abs(bends - weights.parts @ bends / area)
    terms = Terms(
        area=area,
        doubt=float(weights.parts @ doubts),
        rounding=float(weights.parts @ (doubts * np.minimum(departures, 1) ** 2)),
        shrinkage=float(
            np.clip(response @ (patch.mean / prior) / area, -_MOST_SHRUNK, _MOST_SHRUNK) * area
        ),
        abrupt=float(weights.parts @ (np.clip(departures, *_ABRUPT) - _ABRUPT[0])),
        uneven=float(weights.parts @ (np.clip(departures, *_UNEVEN) - _UNEVEN[0])),
        swell=float(-response @ swept),
        prior_variance=float(response @ (response / prior)),
        forced=area * patch.forced,
        misfit=area * patch.chart.misfit,
        turning=float(weights.parts @ np.abs(bends)),
        bulge=float(weights.parts @ (curvature * step)),
    )
    return terms, patch.sites @ response


def _curvature(patch: Patch, cells: Trace) -> Floats:
    """Return the sum of the principal curvatures."""
    derivative, dim = patch.model.basis.derivative, cells.normals.shape[1]
    second = (derivative @ (derivative @ patch.mean).T).transpose(1, 0, 2).reshape(-1, dim * dim)
    hessians = (cells.terms @ second).reshape(-1, dim, dim) / cells.slopes[:, None, None]
    across = np.einsum("ia,ia->i", np.einsum("iab,ib->ia", hessians, cells.normals), cells.normals)
    curvature: Floats = np.einsum("iaa->i", hessians) - across
    return curvature
