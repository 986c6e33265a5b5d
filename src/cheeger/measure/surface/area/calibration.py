"""From a patchwork's sums to an estimate with an honest interval.

The sums say where bias and error arise, and the factors here say how much. They were fitted on
smooth shapes, polygons and coastlines, and tests/validation holds them to their coverage.
"""

import math
from typing import NamedTuple

from cheeger.measure.estimate import Estimate
from cheeger.measure.surface.area.sums import Sums
from cheeger.measure.surface.patchwork.cover import Problem

METHOD = "surface fit"


class Losses(NamedTuple):
    """The multiples of some `Terms` that a fit has lost. `hidden` times `uneven` may be lost too.

    Noise alone makes a fit a little abrupt, so that term is phased in between the two numbers of
    standard errors in `onset`. From `telling` of them, the border is not resolved.
    """

    shrinkage: float
    rounding: float
    abrupt: float
    uneven: float
    hidden: float
    onset: tuple[float, float]
    telling: float


_OF_CURVES = Losses(
    shrinkage=1.4, rounding=0.3, abrupt=1.3, uneven=0.05, hidden=0.75, onset=(1.3, 2.5), telling=1.5
)
_OF_SURFACES = Losses(
    shrinkage=1.4,
    rounding=0.68,
    abrupt=0.68,
    uneven=0.0,
    hidden=0.05,
    onset=(2.5, 6.0),
    telling=4.25,
)
_JUMP = 1.3  # 2 to first order in the contrast, and less for jumps large enough to be noticed
_MOST_JUMP = 3.8  # standard deviations of a patch, by which it rests on the dense side's points
# Among flips, the tip of a corner passes for more of them, so it is rounded more and shows less.
# This is the further loss for each unit of the flip rate, and the rate up to which that holds.
_BLUNTING, _MOST_BLUNTING = 16.0, 0.06
# In many dimensions far more of a band lies outside a convex border than inside, which swells it.
_SWOLLEN = {4: 0.3, 5: 1.0}
_CORRECTION_ERROR = 0.3  # as a share of the correction
# Errors that do not shrink with the border's size: a share of the area, from quadrature, and a
# multiple of the squared doubt. Charts on a manifold add to both.
_FLAT_ERRORS, _CURVED_ERRORS = (5e-6, 0.07), (1e-4, 0.2)
_OVERLAP_ERROR = 7e-5  # a further share, from the few lines across patches that overlap
_MOST_DOUBT = 0.3  # in spacings, on average, in the position of a border that is resolved
_MOST_FORCED = 0.05  # of a border that is resolved
_HIDDEN_IN_GAP = 1.2  # more of `uneven` for each spacing of a gap, in which a corner can hide
_LOST_IF_FORCED = 0.3  # the share of such a patch's area that it may have missed
# By dimension, times the misfit of a chart: the area that its ripples add or its rounding loses.
_WARPING = {2: 0.7, 3: 1.5, 4: 4.0, 5: 6.0}
_MOST_END_ERROR = 0.06  # of a border that is resolved; one with more is mostly loose ends
_UNCHARTED = 35.0  # times the fourth power of the mean doubt, for the same on a manifold


def estimate_from(sums: Sums, problem: Problem, count: int) -> Estimate:
    """Correct the area for its bias, and say how far it can be trusted."""
    terms, dim = sums.terms, problem.dim
    if dim == 1:
        crossings, error = float(round(terms.area)), math.sqrt(terms.forced)
        return Estimate(crossings, error, METHOD, dim, count, resolved=not terms.forced)
    spread = _spread(sums, problem)
    losses = _OF_CURVES if dim == 2 else _OF_SURFACES
    smooth = losses.shrinkage * terms.shrinkage + losses.rounding * terms.rounding
    smooth += losses.uneven * terms.uneven
    room = _MOST_JUMP * spread * math.sqrt(sums.patches)
    jump = min(max(-_JUMP * sums.contrast * terms.swell, -room), room)
    abrupt = losses.abrupt * terms.abrupt * (1 + _BLUNTING * min(problem.flip_rate, _MOST_BLUNTING))
    low, high = losses.onset
    cornered = min(max((terms.abrupt / spread - low) / (high - low), 0.0), 1.0)
    corners = cornered * abrupt
    coarse = terms.doubt > _MOST_DOUBT * terms.area or terms.forced > _MOST_FORCED * terms.area
    coarse |= sums.end_variance > (_MOST_END_ERROR * terms.area) ** 2
    # Detail finer than the sample can only add area, and where some is seen there is more.
    unseen = 2 * (max(smooth, 0) + abrupt) + _LOST_IF_FORCED * terms.forced
    gap = problem.band.gap / float(problem.band.spacing.mean())
    unseen += (losses.hidden + _HIDDEN_IN_GAP * gap) * terms.uneven
    uncharted = 0.0
    if problem.on_manifold:  # where it bends within a few spacings, charts fail either way
        uncharted = _UNCHARTED * min(terms.doubt / terms.area, _MOST_DOUBT) ** 4 * terms.area
    coarse |= uncharted > _MOST_FORCED * terms.area
    charting = _WARPING[dim] * terms.misfit + uncharted / 2
    swollen = _SWOLLEN.get(dim, 0.0) * abs(terms.swell)
    return Estimate(
        max(terms.area + smooth + jump + corners, terms.area / 2),
        math.hypot(spread, _CORRECTION_ERROR * math.hypot(smooth, jump, corners / 2)),
        METHOD,
        dim,
        count,
        resolved=terms.abrupt < losses.telling * spread and not coarse,
        # An edge may lie well past its points.
        shortfall=unseen + charting + math.sqrt(sums.end_variance) / 2,
        excess=corners / 3 + sums.suspect + charting + swollen,
    )


def _spread(sums: Sums, problem: Problem) -> float:
    """Return the standard deviation of the uncorrected area."""
    dim, terms = problem.dim, sums.terms
    # On a lattice, a symmetric border repeats one error for each symmetry of the cube.
    repeats = 2**dim * math.factorial(dim) if problem.band.on_lattice else 1
    share, ripples = _CURVED_ERRORS if problem.on_manifold else _FLAT_ERRORS
    share += _OVERLAP_ERROR if dim > 2 and sums.patches > 1 else 0
    # Ripples as large as the doubt add area that does not average out over a long border.
    systematic = math.hypot(share * terms.area, ripples * terms.doubt**2 / terms.area)
    return math.sqrt(
        repeats * (sums.variance + terms.prior_variance) + sums.end_variance + systematic**2
    )
