"""The polynomials whose sign agrees with some labels, summed up as a Gaussian.

The prior on the coefficients is Gaussian, and a label is the sign of the polynomial plus noise,
unless it was flipped. Expectation propagation (Minka, "Expectation propagation for approximate
Bayesian inference", 2001) replaces each label by a Gaussian *site* that gives the same mean and
variance along that point's row of monomials. Only points close to the zero set keep a site.
"""

import math
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.jit import compiled

_SETTLED = 2.9  # standard deviations on its own side beyond which a point says nothing
WATCHED = 4.5  # and beyond which it is not looked at again until the others have converged
_CONTRADICTED = -3.0  # a point so far on the wrong side is unexplained, unless it was flipped
_SURPRISES = 3  # of those are forgiven in the first sweep, which is overconfident
_TOLERANCE = 0.12  # the largest move, in standard deviations, of a sweep that has converged
_MOST_SWEEPS = 30
_ROWS_PER_CHECK = 32
_LEAST_FLIP_RATE = 1e-9  # keeps the logarithms finite
# Flips give a sharp sign many narrow modes, and the sweeps would settle in the first that they met.
# So the sign is blurred, by a variance of so many times the flip rate times the cavity's.
_SOFTENING = 10.0
_PRECISION, _SHIFT, _SCORE, _EVIDENCE = range(4)  # the rows of the table of sites


class Posterior(NamedTuple):
    """The coefficients' mean and covariance, and what each point contributed.

    `precisions` are the sites'. `scores` say by how many standard deviations the other points put
    each one on its own side. `evidence` is the log probability of the labels.
    """

    mean: Floats
    covariance: Floats
    precisions: Floats
    scores: Floats
    evidence: float


class _State(NamedTuple):
    """The Gaussian so far, the sites, and room for the covariance times one row."""

    mean: Floats
    covariance: Floats
    sites: Floats
    spread: Floats


def infer(
    rows: Floats,
    prior: Floats,
    flip_rates: Floats,
    noise: float,
    most_errors: float,
    most_freedom: float,
) -> Posterior | None:
    """Condition a prior, given as variances, on `rows @ coefficients > 0`.

    `noise` is the variance that is added to each such product, over the product's prior variance.
    Returns None, usually early, once more than `most_errors` points contradict the fit or it needs
    more than `most_freedom`, which counts the coefficients that the labels determine.
    """
    terms = len(prior)
    state = _State(np.zeros(terms), np.diag(prior), np.zeros((4, len(rows))), np.empty(terms))
    variances = noise * (rows**2 @ prior) if noise else np.zeros(len(rows))
    rates = np.maximum(flip_rates, _LEAST_FLIP_RATE)
    evidence = _propagate(state, rows, prior, rates, variances, most_errors, most_freedom)
    if not math.isfinite(evidence):
        return None
    mean, covariance, sites, _ = state
    return Posterior(mean, covariance, sites[_PRECISION], sites[_SCORE], evidence)


@compiled(reorder=True, borrows=True)
def _propagate(
    state: _State,
    rows: Floats,
    prior: Floats,
    flip_rates: Floats,
    noise: Floats,
    most_errors: float,
    most_freedom: float,
) -> float:
    """Sweep over the sites until they settle. Return the evidence, or -inf for a failure."""
    mean, covariance, sites, spread = state
    terms, log_volume, everyone = len(mean), 0.0, True
    for sweep in range(_MOST_SWEEPS):
        largest_move, errors = 0.0, 0
        for i in range(len(rows)):
            if sites[_SCORE, i] > (3 * WATCHED if everyone else WATCHED):
                continue
            # The first sweep only gains freedom, so a fit that needs too much can stop at once.
            if (
                sweep == 0
                and i % _ROWS_PER_CHECK == 0
                and _freedom(covariance, prior) > most_freedom
            ):
                return -np.inf
            value = variance = 0.0
            for j in range(terms):
                total = 0.0
                for k in range(terms):
                    total += covariance[j, k] * rows[i, k]
                spread[j] = total
                variance += total * rows[i, j]
                value += mean[j] * rows[i, j]
            if not (variance > 0 and variance * sites[_PRECISION, i] < 1):
                return -np.inf  # rounding has taken over
            new_value, new_variance = _update_site(
                sites, i, value, variance, flip_rates[i], noise[i]
            )
            errors += sites[_SCORE, i] < _CONTRADICTED and flip_rates[i] < 0.5
            if errors > most_errors + (0 if sweep else _SURPRISES):
                return -np.inf
            if new_value == value and new_variance == variance:
                continue
            largest_move = max(largest_move, abs(new_value - value) / math.sqrt(variance))
            log_volume += math.log(new_variance / variance)
            pull, squeeze = (new_value - value) / variance, (new_variance - variance) / variance**2
            for j in range(terms):
                mean[j] += pull * spread[j]
                factor = squeeze * spread[j]
                for k in range(terms):
                    covariance[j, k] += factor * spread[k]
        if _freedom(covariance, prior) > most_freedom:
            return -np.inf
        if everyone and sweep > 1 and largest_move < 2 * _TOLERANCE:
            break
        everyone = largest_move < _TOLERANCE or sweep == _MOST_SWEEPS - 3
    evidence = log_volume / 2
    for i in range(len(rows)):
        evidence += sites[_EVIDENCE, i]
        for j in range(terms if sites[_SHIFT, i] else 0):
            evidence += sites[_SHIFT, i] * mean[j] * rows[i, j] / 2
    return evidence


@compiled(reorder=True, borrows=True)
def _freedom(covariance: Floats, prior: Floats) -> float:
    freedom = 0.0
    for j in range(len(prior)):
        freedom += 1 - covariance[j, j] / prior[j]
    return freedom


@compiled(inline=True)
def _update_site(
    sites: Floats, i: int, value: float, variance: float, flip_rate: float, noise: float
) -> tuple[float, float]:
    """Refit one site, and return the mean and variance that the polynomial then has there."""
    cavity_value, cavity_variance = value, variance  # as the other points would have it
    if sites[_PRECISION, i] != 0 or sites[_SHIFT, i] != 0:
        cavity_variance = variance / (1 - sites[_PRECISION, i] * variance)
        cavity_value = cavity_variance * (value / variance - sites[_SHIFT, i])
    blur = 1 + _SOFTENING * flip_rate + noise / cavity_variance
    deviation = math.sqrt(cavity_variance * blur)
    score = sites[_SCORE, i] = cavity_value / deviation
    if score > _SETTLED:
        sites[_PRECISION, i] = sites[_SHIFT, i] = sites[_EVIDENCE, i] = 0.0
        return cavity_value, cavity_variance
    chance = flip_rate + (1 - 2 * flip_rate) * math.erfc(-score / math.sqrt(2)) / 2
    push = (1 - 2 * flip_rate) * math.exp(-(score**2) / 2) / math.sqrt(2 * math.pi) / chance
    # A point that may be flipped can ask for a negative precision, which is unstable.
    kept = min(1 - push * (push + score) / blur, 1.0)
    new_value, new_variance = cavity_value + deviation * push / blur, cavity_variance * kept
    sites[_PRECISION, i] = 1 / new_variance - 1 / cavity_variance
    sites[_SHIFT, i] = new_value / new_variance - cavity_value / cavity_variance
    sites[_EVIDENCE, i] = (
        math.log(chance / math.sqrt(kept)) + (score**2 * blur - new_value**2 / new_variance) / 2
    )
    return new_value, new_variance
