"""Fitting the factors of an interval to cases with known answers."""

import numpy as np
from scipy.optimize import minimize

TAIL, SCORE = 0.025, 1.96


def interval_score(low, high, truth):
    """Return the mean width plus a penalty, which is least if each limit is passed in a `TAIL`.

    See Gneiting and Raftery, "Strictly proper scoring rules, prediction, and estimation".
    """
    return np.mean(high - low + ((low - truth).clip(0) + (truth - high).clip(0)) / TAIL)


def coverage(low, high, truth):
    return np.mean((low <= truth) & (truth <= high))


def fit_factors(limits, start, names):
    """Print the best values for some fields of `start`, given `limits(factors)` and the truths."""

    def factors_of(values):
        return start._replace(**dict(zip(names, np.abs(values).tolist(), strict=True)))

    values = [getattr(start, name) for name in names]
    for _ in range(4):  # the score has kinks, at which a search can stall
        values = minimize(
            lambda x: interval_score(*limits(factors_of(x))), values, (), "Nelder-Mead"
        ).x
    best = factors_of(values.round(3))
    print(f"{best} covers {coverage(*limits(best)):.1%}")
    for name in names:
        print(f"  without {name}: {coverage(*limits(best._replace(**{name: 0}))):.1%}")
