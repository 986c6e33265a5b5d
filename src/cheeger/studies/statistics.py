"""Summaries of repeated trials, each with its standard error."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cheeger._core.arrays import Floats


class Measured(NamedTuple):
    """Values and their standard errors, of one shape."""

    value: Floats
    error: Floats

    def at(self, index: int | slice) -> "Measured":
        """Return one entry, or a run of them."""
        return Measured(self.value[index], self.error[index])


def exact(values: ArrayLike) -> Measured:
    """Return values that have no sampling error."""
    array = np.asarray(values, float)
    return Measured(array, np.zeros_like(array))


def mean(trials: ArrayLike) -> Measured:
    """Return the mean over the last axis."""
    array = np.asarray(trials, float)
    return Measured(array.mean(axis=-1), array.std(axis=-1, ddof=1) / np.sqrt(array.shape[-1]))


def root_mean_square(trials: Floats) -> Measured:
    """Return the root mean square over the last axis."""
    squares = mean(trials**2)
    root = np.sqrt(squares.value)
    return Measured(root, squares.error / np.where(root > 0, 2 * root, 1))


def deviation(trials: Floats) -> Measured:
    """Return the standard deviation over the last axis."""
    count = trials.shape[-1]
    centred = trials - trials.mean(axis=-1, keepdims=True)
    return root_mean_square(centred * np.sqrt(count / (count - 1)))


def frequency(events: ArrayLike) -> Measured:
    """Return the share of trials in which an event happened.

    The error counts two more trials each way, so that it is not zero when all trials agree.
    """
    array = np.asarray(events, float)
    count = array.shape[-1] + 4
    share = (array.sum(axis=-1) + 2) / count
    return Measured(array.mean(axis=-1), np.sqrt(share * (1 - share) / count))


def exponent(x: ArrayLike, y: Measured) -> Measured:
    """Fit y = c xᵏ to the positive values by least squares on logarithms, and return k.

    Its error is what the points' own errors imply or, if it is larger, what their scatter about
    the line implies. With fewer than two positive values there is no fit, and k is NaN.
    """
    usable = y.value > 0
    if usable.sum() < 2:
        return exact(np.nan)
    inputs, outputs = np.log(np.asarray(x, float)[usable]), np.log(y.value[usable])
    inputs, outputs = inputs - inputs.mean(), outputs - outputs.mean()
    leverage = inputs / (inputs @ inputs)
    slope = leverage @ outputs
    implied = np.linalg.norm(leverage * y.error[usable] / y.value[usable])
    scatter = np.linalg.norm(outputs - slope * inputs) / np.sqrt(max(len(inputs) - 2, 1))
    return Measured(slope, np.maximum(implied, scatter * np.linalg.norm(leverage)))
