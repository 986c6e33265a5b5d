"""How much of a ball lies beyond a wall, or inside another ball."""

import functools

import numpy as np

from cheeger._core.arrays import Floats
from cheeger.geometry.walls import Walls

_HEIGHTS = np.linspace(0, 1, 257)  # interpolating between so many is good to four digits


def cap_share(heights: Floats | float, dim: int) -> Floats:
    """Return the share of the unit ball that lies above each height."""
    return np.asarray(np.interp(heights, _HEIGHTS, _cap_shares(dim)))


@functools.cache
def _cap_shares(dim: int) -> Floats:
    slices = (1 - ((_HEIGHTS[1:] + _HEIGHTS[:-1]) / 2) ** 2) ** ((dim - 1) / 2)
    return np.append(np.cumsum(slices[::-1])[::-1] / (2 * slices.sum()), 0)


def share_within(walls: Walls, points: Floats, radius: float, dim: int) -> Floats:
    """Return the share of a `dim`-dimensional ball around each point that the walls leave."""
    shares = np.ones(len(points))
    for axis in np.flatnonzero(np.isfinite(walls.positions).any(axis=0)):
        heights = np.abs(points[:, axis] - walls.positions[:, axis, None]) / radius
        near = np.flatnonzero(heights.min(axis=0) < 1)
        shares[near] *= 1 - cap_share(heights[:, near], dim).sum(axis=0)
    return shares
