"""Choosing, by their evidence, among priors for the polynomial of one patch."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats
from cheeger.measure.surface.polynomials import Basis, basis_of, isotropic_variances
from cheeger.measure.surface.posterior import WATCHED, Posterior, infer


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
    2: Family(6, 18.0, (6.0, 2.0, 0.6, 0.2)),
    3: Family(5, 36.0, (4.0, 1.2, 0.4)),
    4: Family(4, 45.0, (3.0, 1.0, 0.3)),
    5: Family(3, 42.0, (3.0, 1.0, 0.3)),
}
# Most short arcs pass for conics, which then understate the error. This is the log odds asked for.
_QUADRIC_HANDICAP = 3.0
_LEAST_FLIP_RATE = 1e-9  # keeps the logarithms finite
_FORCED_FLIP_RATE = 0.01  # lets a fit pass over the points that it cannot explain


class Model(NamedTuple):
    """A basis, and the prior variances of its coefficients."""

    basis: Basis
    prior: Floats


class Fit(NamedTuple):
    """A model and its posterior given the rows `used`. `rung` is its place in `models_for`."""

    model: Model
    posterior: Posterior
    used: NDArray[np.int64]
    rung: int


class Labels(NamedTuple):
    """Each point's monomials times its sign, and how many of the signs may be wrong."""

    rows: Floats
    flip_rate: float
    most_errors: float


@functools.cache
def models_for(dim: int) -> list[Model]:
    """Return the models from the most pliant to the stiffest. The last are quadrics and planes."""
    degree, _, bends = FAMILIES[dim]
    # The sign of a process with a Gaussian kernel is that of one with the kernel exp(bend x·y).
    return [
        Model(
            basis_of(dim, top),
            isotropic_variances(dim, tuple(bend**j / math.factorial(j) for j in range(top + 1))),
        )
        for top, bend in [*((degree, bend) for bend in bends), (2, 1.0), (1, 1.0)]
    ]


def best_fit(labels: Labels, dim: int) -> Fit | None:
    """Return the fit with the most evidence, or None if the labels are beyond every model."""
    models, every = models_for(dim), np.arange(len(labels.rows))

    def attempt(rung: int, used: NDArray[np.int64], most_freedom: float = np.inf) -> Fit | None:
        prior = models[rung].prior
        rows = labels.rows[:, : len(prior)]
        rows = np.ascontiguousarray(rows) if used is every else rows[used]
        flip_rate = max(labels.flip_rate, _LEAST_FLIP_RATE)
        posterior = infer(rows, prior, flip_rate, labels.most_errors, most_freedom)
        return posterior and Fit(models[rung], posterior, used, rung)

    def climb(fit: Fit, rungs: range) -> Fit:
        near = fit.used[fit.posterior.scores < WATCHED]
        for rung in rungs:
            trial = attempt(rung, near)
            if trial is None or trial.posterior.evidence <= fit.posterior.evidence:
                break
            fit = trial
        return fit

    quadric = attempt(len(models) - 2, every)
    general = attempt(1, every, FAMILIES[dim].most_freedom)
    if quadric and not (
        general and general.posterior.evidence + _QUADRIC_HANDICAP > quadric.posterior.evidence
    ):
        return climb(quadric, range(len(models) - 1, len(models)))
    if general is None:
        return None
    stiffer = climb(general, range(2, len(models) - 2))
    return climb(general, range(1)) if stiffer is general else stiffer


def forced_fit(labels: Labels, dim: int) -> Fit | None:
    """Fit the most pliant model, however badly it accounts for the labels."""
    model = models_for(dim)[0]
    flip_rate = max(labels.flip_rate, _FORCED_FLIP_RATE)
    posterior = infer(labels.rows, model.prior, flip_rate, np.inf, np.inf)
    return posterior and Fit(model, posterior, np.arange(len(labels.rows)), 0)
