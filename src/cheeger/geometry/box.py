"""The box that holds a cloud, and its periodic axes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cheeger._core.arrays import Floats


@dataclass(frozen=True, init=False)
class Box:
    """An axis-aligned region, to pass as `domain`.

    Parameters
    ----------
    low, high : float or array-like of shape (D,)
        Opposite corners. A single number stands for every axis.
    periodic : bool or array-like of shape (D,), default=False
        The axes whose two faces are joined. Along them, points may lie any number of boxes away.

    Examples
    --------
    >>> Box(0, [2, 1], periodic=[True, False])
    Box(low=(0.0, 0.0), high=(2.0, 1.0), periodic=(True, False))
    """

    low: tuple[float, ...]
    high: tuple[float, ...]
    periodic: tuple[bool, ...]

    def __init__(self, low: ArrayLike, high: ArrayLike, periodic: ArrayLike = False) -> None:
        given = f"got low={low!r}, high={high!r}, periodic={periodic!r}."
        try:
            lows, highs, flags = np.broadcast_arrays(
                np.array(low, float, ndmin=1), np.array(high, float), np.array(periodic, bool)
            )
        except (TypeError, ValueError):
            raise ValueError(f"Box takes one entry, or one for each axis; {given}") from None
        if lows.ndim != 1 or not np.all((lows < highs) & np.isfinite(highs - lows)):
            raise ValueError(f"Box needs finite corners with low < high on each axis; {given}")
        for name, entries in (("low", lows), ("high", highs), ("periodic", flags)):
            object.__setattr__(self, name, tuple(entries.tolist()))


def as_box(domain: Box | None, axes: int) -> Box | None:
    """Validate `domain`, and return it with one entry for each axis."""
    if domain is None:
        return None
    if not isinstance(domain, Box):
        raise TypeError(f"domain must be a Box, such as Box(low, high); got {domain!r}.")
    if len(domain.low) not in (1, axes):
        raise ValueError(f"domain has {len(domain.low)} axes, but the points have {axes}.")
    return Box(np.broadcast_to(domain.low, axes), domain.high, domain.periodic)


def wrap(points: Floats, domain: Box | None) -> tuple[Floats, Floats]:
    """Bring points into the box along its periodic axes.

    Returns the points and the `period` that the searches take: the box's length on a periodic axis
    and infinity on any other, so that a gap `g` along an axis is always `min(g, period - g)`.
    """
    box = as_box(domain, points.shape[1])
    if box is None or not any(box.periodic):
        return points, np.full(points.shape[1], np.inf)
    period = np.where(box.periodic, np.subtract(box.high, box.low), np.inf)
    wrapped = points
    for axis in np.flatnonzero(box.periodic):
        low, high, column = box.low[axis], box.high[axis], points[:, axis]
        outside = np.flatnonzero((column < low) | (column >= high))
        if len(outside):
            wrapped = points.copy() if wrapped is points else wrapped
            moved = low + (column[outside] - low) % period[axis]
            wrapped[outside, axis] = np.where(moved < high, moved, low)  # rounding can give `high`
    return wrapped, period


def shortest(offsets: Floats, period: Floats) -> Floats:
    """Replace differences of points, of shape (..., D), by their shortest periodic images."""
    if np.isinf(period).all():
        return offsets
    images: Floats = offsets - np.rint(offsets / period) * np.where(np.isinf(period), 0, period)
    return images
