"""Checking and converting arguments, once, at the public boundary."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cheeger._core.arrays import Floats, Seed
from cheeger._core.workers import Workers, chunks

_MOST_MAGNITUDE = 1e130  # leaves room for the square of a difference in the last digit
_VALUES_PER_CHUNK, _SECONDS_PER_VALUE = 1 << 22, 5e-10  # of summing
_SAMPLED_ROWS = 1000  # enough to tell the units


def as_points(points: ArrayLike, name: str = "points", workers: Workers | None = None) -> Floats:
    """Return finite coordinates of shape (n, D), in the one layout that the kernels take.

    A flat array is n points on a line. The result may be the caller's own array: never write to it.
    """
    array = as_numbers(points, name)
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or 0 in array.shape:
        raise ValueError(
            f"{name} must have shape (n, D), with at least one point and one coordinate; "
            f"got shape {array.shape}."
        )
    require_finite(array, name, workers)
    require_moderate(array, name)
    return array


def as_values(values: ArrayLike, count: int, name: str = "values") -> Floats:
    """Return one finite number for each of `count` points."""
    array = as_numbers(values, name)
    require_one_per_point(array, count, name)
    require_finite(array, name)
    return array


def require_one_per_point(array: NDArray[Any], count: int, name: str) -> None:
    """Raise unless `array` has shape (count,)."""
    if array.shape != (count,):
        got = f"{len(array):,} entries" if array.ndim == 1 else f"shape {array.shape}"
        raise ValueError(f"{name} must have one entry for each of the {count:,} points; got {got}.")


def require_finite(array: NDArray[Any], name: str, workers: Workers | None = None) -> None:
    """Raise, with the count and the first of them, if rows hold NaN or infinity."""
    parts = chunks(len(array), _VALUES_PER_CHUNK // max(array[:1].size, 1) + 1)
    checkers = (workers or Workers(1)).for_task(_SECONDS_PER_VALUE * array.size)
    found = checkers.map(lambda part: part.start + rows_not_finite(array[part]), parts)
    if any(map(len, found)):
        rows = np.concatenate(found)
        raise not_finite(name, len(rows), len(array), rows[0])


def rows_not_finite(array: NDArray[Any]) -> NDArray[np.intp]:
    """Return the rows that hold NaN or infinity."""
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(array.sum()):  # one pass and no temporary array
            return np.zeros(0, np.intp)
    return np.flatnonzero(~np.isfinite(array).reshape(len(array), -1).all(axis=1))


def not_finite(name: str, count: int, total: int, first: int) -> ValueError:
    """Return the error for `count` such rows."""
    return ValueError(
        f"{name} has NaN or infinite values in {count:,} of {total:,} rows, first in "
        f"row {first}. Remove or mend those rows."
    )


def require_moderate(array: Any, name: str) -> None:
    """Raise if a dense or sparse array is in units so extreme that distances would overflow."""
    sample = array[:: array.shape[0] // _SAMPLED_ROWS + 1]
    largest = max(float(sample.max()), -float(sample.min()))
    if largest and not 1 / _MOST_MAGNITUDE <= largest <= _MOST_MAGNITUDE:
        raise ValueError(
            f"{name} has values of size {largest:.1e}, whose squares do not fit a float. Rescale "
            f"it to between {1 / _MOST_MAGNITUDE:.0e} and {_MOST_MAGNITUDE:.0e}."
        )


def as_positive(value: object, name: str) -> float:
    """Return a finite number above zero."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a positive number; got {value!r}.")
    if not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be positive and finite; got {value}.")
    return float(value)


def as_count(value: object, name: str, least: int = 1, most: float = math.inf) -> int:
    """Return a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number; got {value!r}.")
    if not least <= int(value) <= most:
        allowed = f"at least {least}" if most == math.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be {allowed}; got {value}.")
    return int(value)


def as_generator(rng: Seed, name: str = "rng") -> np.random.Generator:
    """Return the source of randomness for a seed. A generator is returned as it is."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"{name} must be a whole number from 0, a numpy.random.Generator or None; got {rng!r}."
        ) from None


def require_choice(value: object, choices: Collection[str], name: str) -> None:
    """Raise unless `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def as_numbers(data: ArrayLike, name: str) -> Floats:
    """Return real numbers in the kernels' layout, whatever their shape and values."""
    if np.ma.isMaskedArray(data):
        data = np.ma.asarray(data, np.float64).filled(np.nan)
    try:
        if np.iscomplexobj(data):
            raise TypeError("they are complex")
        return np.require(data, np.float64, ["C", "A", "W", "E"])
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be an array of real numbers ({error}).") from None
