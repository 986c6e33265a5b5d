"""Summaries of repeated trials, each with its standard error."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cheeger._core.arrays import Floats


class Statistic(NamedTuple):
    """Values and their standard errors, of one shape."""

    value: Floats
    error: Floats

    def at(self, index: int | slice) -> "Statistic":
        """Return one entry, or a run of them."""
        return Statistic(self.value[index], self.error[index])


def exact(values: ArrayLike) -> Statistic:
    """Return values that have no sampling error."""
    array = np.asarray(values, float)
    return Statistic(array, np.zeros_like(array))


def mean(trials: ArrayLike) -> Statistic:
    """Return the mean over the last axis."""
    array = np.asarray(trials, float)
    return Statistic(array.mean(axis=-1), array.std(axis=-1, ddof=1) / np.sqrt(array.shape[-1]))


def root_mean_square(trials: Floats) -> Statistic:
    """Return the root mean square over the last axis."""
    squares = mean(trials**2)
    root = np.sqrt(squares.value)
    return Statistic(root, squares.error / np.where(root > 0, 2 * root, 1))


def deviation(trials: Floats) -> Statistic:
    """Return the standard deviation over the last axis."""
    count = trials.shape[-1]
    centred = trials - trials.mean(axis=-1, keepdims=True)
    return root_mean_square(centred * np.sqrt(count / (count - 1)))


def frequency(events: ArrayLike) -> Statistic:
    """Return the share of trials in which an event happened.

    The error counts two more trials each way, so that it is not zero when all trials agree.
    """
    array = np.asarray(events, float)
    count = array.shape[-1] + 4
    share = (array.sum(axis=-1) + 2) / count
    return Statistic(array.mean(axis=-1), np.sqrt(share * (1 - share) / count))


def exponent(x: ArrayLike, y: Statistic) -> Statistic:
    """Fit y = c xᵏ to the positive values by least squares on logarithms, and return k.

    Its error is what the points' own errors imply or, if it is larger, what their scatter about
    the line implies. With fewer than two positive values there is no fit, and k is NaN.
    """
    usable = y.value > 0
    if usable.sum() < 2:
        return exact(np.nan)
    inputs, outputs = np.log(np.asarray(x, float)[usable]), np.log(y.value[usable])
    inputs, outputs = inputs - inputs.mean(), outputs - outputs.mean()
    slope = inputs @ outputs / (inputs @ inputs)
    scatter = np.linalg.norm(outputs - slope * inputs) / np.sqrt(max(len(inputs) - 2, 1))
    return Statistic(slope, np.maximum(slope_error(x, y), scatter / np.linalg.norm(inputs)))


def slope_error(x: ArrayLike, y: Statistic) -> float:
    """Return the standard error of `exponent` that the points' own errors imply."""
    usable = y.value > 0
    if usable.sum() < 2:
        return np.nan
    inputs = np.log(np.asarray(x, float)[usable])
    inputs -= inputs.mean()
    return float(np.linalg.norm(inputs * y.error[usable] / y.value[usable]) / (inputs @ inputs))


def standardised_cumulants(trials: Floats) -> tuple[Statistic, Statistic]:
    """Return the skewness and the excess kurtosis over the last axis, with jackknife errors."""
    count = trials.shape[-1]
    centred = trials - trials.mean(axis=-1, keepdims=True)
    # The first four moments of the sample without each trial in turn.
    a, b, c, d = (
        ((centred**k).sum(axis=-1, keepdims=True) - centred**k) / (count - 1) for k in (1, 2, 3, 4)
    )
    variance = b - a**2
    skewness = mean((c - 3 * a * b + 2 * a**3) / variance**1.5)
    kurtosis = mean((d - 4 * a * c + 6 * a**2 * b - 3 * a**4) / variance**2 - 3)
    return (
        Statistic(skewness.value, (count - 1) * skewness.error),
        Statistic(kurtosis.value, (count - 1) * kurtosis.error),
    )
