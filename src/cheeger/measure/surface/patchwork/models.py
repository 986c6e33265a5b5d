"""Choosing, by their evidence, among priors for the polynomial of one patch."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Flags, Floats
from cheeger.measure.surface.patchwork.polynomials import Basis, basis_of, isotropic_variances
from cheeger.measure.surface.patchwork.posterior import WATCHED, Posterior, infer

Rows = NDArray[np.int64]


class Family(NamedTuple):
    """Gaussian processes, cut off at a degree, and the freedom up to which that does no harm.

    A *bend* is the square of the patch's radius over the process's length scale. The search starts
    from the second.
    """

    degree: int
    most_freedom: float
    bends: tuple[float, ...]


#: By dimension. The error changes little with these, so they are set for speed.
FAMILIES = {
    1: Family(4, 4.0, (6.0, 2.0)),
    2: Family(7, 22.0, (9.0, 3.0, 1.0, 0.3)),
    3: Family(5, 32.0, (4.0, 1.2, 0.4)),
    4: Family(4, 45.0, (3.0, 1.0, 0.3)),
    5: Family(3, 42.0, (3.0, 1.0, 0.3)),
}
_QUADRIC, _PLANE = -2, -1  # their places among the models
# Most short arcs pass for conics, which then understate the error. This is the log odds asked for.
_QUADRIC_HANDICAP = 3.0
_LEAST_STRAIN = 2.5  # below which the next bend is unlikely to have more evidence
# Where labels are often flipped, so many sure ones for each dimension come first, to set the sides.
_ANCHORED_FLIP_RATE, _ANCHORS = 1e-3, 25
_FLIPPED = -2.0  # the score below which a label is more likely flipped than misplaced
_CLUSTER = 3  # flipped labels that may lie together by chance
_FORCED_FLIP_RATE = 0.01  # lets a fit pass over the points that it cannot explain


class Model(NamedTuple):
    """A basis, the prior variances of its coefficients, and their bend."""

    basis: Basis
    prior: Floats
    bend: float


class Fit(NamedTuple):
    """A model and its posterior given the rows `used`."""

    model: Model
    posterior: Posterior
    used: Rows


class Labels(NamedTuple):
    """Each point's monomials times its sign, and the chance that the sign is wrong.

    A fit may contradict `most_errors` of them, but hardly any that are `sure`. `softness`
    is in units of the patch's radius.
    """

    rows: Floats
    flip_rates: Floats
    sure: Flags
    most_errors: float
    softness: float = 0.0


@functools.cache
def models_for(dim: int) -> list[Model]:
    """Return the models from the most pliant to the stiffest. The last are quadrics and planes."""
    degree, _, bends = FAMILIES[dim]
    # The sign of a process with a Gaussian kernel is that of one with the kernel exp(bend x·y).
    return [
        Model(
            basis_of(dim, top),
            isotropic_variances(dim, tuple(bend**j / math.factorial(j) for j in range(top + 1))),
            bend,
        )
        for top, bend in [*((degree, bend) for bend in bends), (2, 1.0), (1, 1.0)]
    ]


def fit_quadric(labels: Labels, dim: int) -> Fit | None:
    """Fit a quadric, or return None if none accounts for the labels."""
    return _attempt(labels, models_for(dim)[_QUADRIC], _anchors(labels, dim))


def best_fit(labels: Labels, dim: int, only_quadrics: bool = False) -> Fit | None:
    """Return the fit with the most evidence, or None if the labels are beyond every model."""
    models, anchors = models_for(dim), _anchors(labels, dim)
    quadric = _attempt(labels, models[_QUADRIC], anchors)
    if only_quadrics and not quadric:
        return None
    rung = 1
    fit = _attempt(labels, models[rung], anchors, most_freedom=FAMILIES[dim].most_freedom)
    rival = fit.posterior.evidence + _QUADRIC_HANDICAP if fit else -np.inf
    if quadric and quadric.posterior.evidence >= rival:
        return _flattened(labels, quadric, models[_PLANE], anchors)
    if only_quadrics:
        return None
    while fit and abs(strain := _strain(fit)) > _LEAST_STRAIN:
        rung += -1 if strain > 0 else 1
        if not 0 <= rung < len(FAMILIES[dim].bends):
            break
        trial = _attempt(labels, models[rung], anchors, fit.used[fit.posterior.scores < WATCHED])
        if not trial or trial.posterior.evidence <= fit.posterior.evidence:
            break
        fit = trial
    return fit


def _anchors(labels: Labels, dim: int) -> Rows:
    """Return some sure labels to be taken first, if flips might otherwise swap the sides."""
    if labels.flip_rates[:2].max() <= _ANCHORED_FLIP_RATE and not labels.softness:
        return np.empty(0, np.int64)
    sure = np.flatnonzero(labels.sure)
    return sure[:: len(sure) // (_ANCHORS * dim) + 1]


def _attempt(
    labels: Labels,
    model: Model,
    anchors: Rows,
    used: Rows | None = None,
    most_freedom: float = np.inf,
) -> Fit | None:
    """Fit the anchors and then the rows `used`, by default all; but answer for every label."""
    rows, in_order = labels.rows[:, : len(model.prior)], used is None and not len(anchors)
    used = np.arange(len(rows)) if used is None else used
    if len(anchors):
        others = np.ones(len(rows), bool)
        others[anchors] = False
        used = np.concatenate([anchors, used[others[used]]])
    rows = np.ascontiguousarray(rows) if in_order else rows[used]
    flip_rates, noise = labels.flip_rates[used], labels.softness**2 * model.bend
    posterior = infer(rows, model.prior, flip_rates, noise, labels.most_errors, most_freedom)
    if posterior is None or not _accounts_for(labels, posterior.mean):
        return None
    return Fit(model, posterior, used)


def _flattened(labels: Labels, quadric: Fit, plane: Model, anchors: Rows) -> Fit:
    """Replace a quadric by a plane, if that has more evidence."""
    used, scores, cost = quadric.used, quadric.posterior.scores, 0.0
    trial = _attempt(labels, plane, anchors, used[scores < WATCHED])
    if not trial and len(anchors):
        # Flips can drag a plane's coefficients to nothing, so leave them out, at a cost.
        trial = _attempt(labels, plane, anchors, used[(scores > _FLIPPED) & (scores < WATCHED)])
        cost = -np.log(labels.flip_rates[used[scores <= _FLIPPED]] + 1e-9).sum()
    return (
        trial if trial and trial.posterior.evidence - cost > quadric.posterior.evidence else quadric
    )


def _accounts_for(labels: Labels, mean: Floats) -> bool:
    """Check every label, since a fit to some of them can settle on the wrong side of the rest."""
    wrong = (labels.rows[:, : len(mean)] @ mean < 0) & (labels.flip_rates < 0.5)
    expected = float(labels.flip_rates @ labels.sure)
    # Flips that outlast a vote come in clusters, so room is left for one where any is likely.
    most_sure = 1 + 3 * expected + min(40 * expected, _CLUSTER)
    return bool(
        np.count_nonzero(wrong) <= labels.most_errors + _CLUSTER
        and np.count_nonzero(wrong & labels.sure) <= most_sure
    )


def _strain(fit: Fit) -> float:
    """Return the derivative of the evidence by the logarithm of the bend."""
    mean, covariance = fit.posterior[:2]
    excess = (mean**2 + covariance.diagonal()) / fit.model.prior - 1
    return float(fit.model.basis.powers.sum(axis=1) @ (excess - excess.mean()) / 2)


def forced_fit(labels: Labels, dim: int) -> Fit | None:
    """Fit the most pliant model, however badly it accounts for the labels."""
    model = models_for(dim)[0]
    flip_rates = np.maximum(labels.flip_rates, _FORCED_FLIP_RATE)
    noise = labels.softness**2 * model.bend
    posterior = infer(labels.rows, model.prior, flip_rates, noise, np.inf, np.inf)
    return posterior and Fit(model, posterior, np.arange(len(labels.rows)))
