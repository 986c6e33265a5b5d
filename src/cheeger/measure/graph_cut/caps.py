"""The unit ball, cut by a plane: how much lies beyond, and where the rest has its centroid."""

import functools

import numpy as np

from cheeger._core.arrays import Floats
from cheeger.geometry.walls import Walls

_HEIGHTS = np.linspace(-1, 1, 513)  # interpolating between so many is good to four digits
_SHARPEST_CORNER = -0.5  # a plane below the centre stands for a corner, which leaves under half


def cap_share(heights: Floats | float, dim: int) -> Floats:
    """Return the share of the unit ball that lies above each height."""
    return np.asarray(1 - np.interp(heights, _HEIGHTS, _moments_below(dim)[0]))


def share_within(walls: Walls, points: Floats, radius: float, dim: int) -> Floats:
    """Return the share of a `dim`-dimensional ball around each point that the walls leave."""
    shares = np.ones(len(points))
    for axis in np.flatnonzero(np.isfinite(walls.positions).any(axis=0)):
        heights = np.abs(points[:, axis] - walls.positions[:, axis, None]) / radius
        near = np.flatnonzero(heights.min(axis=0) < 1)
        shares[near] *= 1 - cap_share(heights[:, near], dim).sum(axis=0)
    return shares


def depth_of_centroid(offsets: Floats, dim: int) -> Floats:
    """Return the heights at which a plane leaves the centroid so far below the centre."""
    wanted = _HEIGHTS >= _SHARPEST_CORNER
    shares, moments = _moments_below(dim)[:, wanted]
    centroids = moments / shares
    return np.asarray(np.interp(centroids[-1] - offsets, centroids, _HEIGHTS[wanted]))


def half_ball_variance(dim: int) -> float:
    """Return the variance of the heights in half of the unit ball."""
    share, moment = _moments_below(dim)[:, len(_HEIGHTS) // 2]
    return float(1 / (dim + 2) - (moment / share) ** 2)


@functools.cache
def _moments_below(dim: int) -> Floats:
    """Return the share of the ball below each of `_HEIGHTS`, and the first moment of that share."""
    middles = (_HEIGHTS[1:] + _HEIGHTS[:-1]) / 2
    slices = (1 - middles**2) ** ((dim - 1) / 2)
    sums = np.cumsum([slices, slices * middles], axis=1)
    return np.pad(sums / sums[0, -1], [(0, 0), (1, 0)])
