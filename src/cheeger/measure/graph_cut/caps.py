"""The share of a ball that lies beyond a plane."""

import functools

import numpy as np

from cheeger._core.arrays import Floats
from cheeger.sampling.walls import Walls

_HEIGHTS = np.linspace(-1, 1, 513)  # interpolating between so many is good to four digits


def cap_share(heights: Floats, dim: int) -> Floats:
    """Return the share of the unit ball that lies above each height."""
    return np.asarray(1 - np.interp(heights, _HEIGHTS, _shares_below(dim)))


def share_within(walls: Walls, points: Floats, radii: Floats | float, dim: int) -> Floats:
    """Return the share of a `dim`-dimensional ball around each point that the walls leave."""
    shares = np.ones(len(points))
    for axis in np.flatnonzero(np.isfinite(walls.positions).any(axis=0)):
        heights = np.abs(points[:, axis] - walls.positions[:, axis, None]) / radii
        shares *= 1 - cap_share(heights, dim).sum(axis=0)
    return shares


@functools.cache
def _shares_below(dim: int) -> Floats:
    middles = (_HEIGHTS[1:] + _HEIGHTS[:-1]) / 2
    sums = np.cumsum((1 - middles**2) ** ((dim - 1) / 2))
    return np.append(0, sums / sums[-1])
