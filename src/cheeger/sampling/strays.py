"""The few points that lie absurdly far from the rest of a cloud."""

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger._core.jit import compiled
from cheeger.geometry.sampling import sample_of

_SAMPLE = 512
_FAR = 20.0  # widths of the cloud's bulk
#: So many widths out, no heavy tail has points.
BEYOND_TAILS = 1000.0
_MOST_STRAYS = 8  # more could be a cloud of their own


def find_strays(points: Floats, widths: float = _FAR, most: int = _MOST_STRAYS) -> Flags:
    """Mark the points so many `widths` outside the bulk of the cloud, unless over `most` are."""
    if len(points) < _MOST_STRAYS:  # too few to have a bulk
        return np.zeros(len(points), bool)
    ranked = np.sort(sample_of(points, _SAMPLE), axis=0)
    trimmed = max(len(ranked) // 10, 1)
    low, high = ranked[trimmed], ranked[-1 - trimmed]
    margin = widths * (high - low).max()
    far = outside_of(points, low - margin, high + margin)
    if np.count_nonzero(far) > most or not margin:
        far[:] = False
    return far


def outside_of(points: Floats, low: Floats, high: Floats) -> Flags:
    """Mark the points that are outside a box."""
    outside = np.empty(len(points), bool)
    _mark_outside(outside, points, low, high)
    return outside


@compiled(borrows=True)
def _mark_outside(far: Flags, points: Floats, low: Floats, high: Floats) -> None:
    for row in range(len(points)):
        beyond = 0
        for axis in range(len(low)):
            beyond += (points[row, axis] < low[axis]) | (points[row, axis] > high[axis])
        far[row] = beyond > 0
