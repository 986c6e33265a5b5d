"""The faces of a cloud's bounding box that are true edges of the sampled region."""

import functools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from cheeger._core.arrays import Floats
from cheeger.geometry.box import Box

#: `find_walls` reads only so many of the outermost points at each face, and a few layers of a
#: lattice.
OUTERMOST = 24
FEWEST_IN_LAYERS = 4 * OUTERMOST
_FOR_DEPTH = 8  # of the outermost give the density at a face
_LAYERS = 8  # spacings in from a face, over which the density is judged
_CROWDED = 0.5  # a depth of the outermost points, over the expected, that chance rarely gives
_LEAST_SPAN = 0.5  # of the box's width, which the outermost points must span along every other axis

#: Takes (axis, inward, bottom, top, least_rise). Returns the rise and start of the line through the
#: sorted heights below `top`, or None if they are too few or it rises no more than `least_rise`.
Trend: TypeAlias = Callable[[int, float, float, float, float], tuple[float, float] | None]


class Walls(NamedTuple):
    """Positions and standard errors, of shape (2, D): low faces, then high. No wall is infinite."""

    positions: Floats
    errors: Floats

    def depths(self, points: Floats) -> Floats:
        """Return how far inside each wall the points are, in shape (2, points, D)."""
        return np.stack([points - self.positions[0], self.positions[1] - points])


def no_walls(axes: int) -> Walls:
    """Return the walls of a cloud that has none."""
    return Walls(np.repeat([[-np.inf], [np.inf]], axes, axis=1), np.zeros((2, axes)))


def find_walls(points: Floats, total: int, domain: Box | None, trend: Trend | None = None) -> Walls:
    """Find the faces along which the points lie, and place each just beyond the outermost.

    `points` may be only the outer layers of a cloud of `total` points, if a `trend` speaks for the
    rest. A face of `domain` takes the place of one that it is close to, or cuts through. The cloud
    must have no strays.
    """
    walls = no_walls(points.shape[1])
    columns = np.ascontiguousarray(points.T)
    trend = trend or functools.partial(_trend, columns)
    widths = np.ptp(columns, axis=1)
    spacing = float(np.exp((np.log(widths).sum() - np.log(total)) / len(widths)))
    for axis in range(len(columns)):
        if domain is not None and domain.periodic[axis]:
            continue
        for face, inward in enumerate((1.0, -1.0)):
            place, error = _wall(columns, axis, inward, widths, spacing, trend)
            if domain is not None:
                given = inward * (domain.low, domain.high)[face][axis]
                if given > min(place, np.min(inward * columns[axis]) + spacing) - spacing:
                    place, error = given, 0.0
            walls.positions[face, axis], walls.errors[face, axis] = inward * place, error
    return walls


def _wall(
    columns: Floats, axis: int, inward: float, widths: Floats, spacing: float, trend: Trend
) -> tuple[float, float]:
    """Return the position along the inward direction, or -inf, and its standard error."""
    heights = inward * columns[axis]
    count = min(OUTERMOST, len(heights) // 4 + 2)
    lowest = np.sort(np.partition(heights, count - 1)[:count])
    rounding = 1e-7 * widths[axis]
    spans = np.ptp(columns[:, heights <= lowest[-1] + rounding], axis=1)
    if np.any(np.delete(spans / widths, axis) < _LEAST_SPAN):
        return -np.inf, 0.0
    if lowest[min(_FOR_DEPTH // 2, count - 1)] - lowest[0] <= rounding:  # a layer of a lattice
        pitch = heights[heights > lowest[0] + rounding].min() - lowest[0]
        return float(lowest[0] - pitch / 2), 0.0
    least_rise = float(lowest[-1] - lowest[0]) / (_CROWDED * count)
    line = trend(axis, inward, float(lowest[0]), float(lowest[0] + _LAYERS * spacing), least_rise)
    if line is not None:  # the outermost points are the first layer of a jittered lattice
        return min(line[1], float(lowest[0])), spacing / 5
    used = min(_FOR_DEPTH, count - 1)
    step = float(lowest[used] - lowest[0]) / used
    return float(lowest[0]) - step, step


def _trend(
    columns: Floats, axis: int, inward: float, bottom: float, top: float, least_rise: float
) -> tuple[float, float] | None:
    heights = inward * columns[axis]
    layers = np.sort(heights[heights < top]) - bottom
    if len(layers) <= FEWEST_IN_LAYERS:
        return None
    rise, start = np.polyfit(np.arange(len(layers)) + 0.5, layers, 1).tolist()
    return (rise, start + bottom) if rise > least_rise else None
