"""Curved surfaces in space, given by two angles."""

import math
from abc import abstractmethod

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.validation import as_positive
from cheeger.shapes.manifolds import Manifold
from cheeger.shapes.shape import arc, gauss_rule, lengths

_STEP = 1e-5  # of central differences: truncation and rounding both stay near 1e-10
_NODES = 96  # for each angle; the areas of the surfaces here are then good to nine digits
_HEADROOM = 1.05  # the area element can peak between the nodes


class Surface(Manifold):
    """A closed surface whose Cheeger sets are halves, cut off by loops of known total length.

    To make one of your own, define `position` and call this constructor. The plane x = 0 must
    hold the loops.

    Parameters
    ----------
    cut_length : float
        The length of the boundary of a Cheeger set.
    """

    def __init__(self, cut_length: float) -> None:
        self.dim, self.axes = 2, 3
        nodes, weights = gauss_rule(_NODES, 0, 1)
        along, around = np.meshgrid(nodes, nodes)
        elements = lengths(self._area_vectors(along, around))
        self.volume = float(weights @ elements @ weights)
        self.cheeger_constant = 2 * cut_length / self.volume
        self._largest_element = _HEADROOM * elements.max()
        self._reach = float(np.abs(self.position(along, around)[..., 0]).max())

    @abstractmethod
    def position(self, along: Floats, around: Floats) -> Floats:
        """Map two parameters, each from 0 to 1, to points of shape (..., 3)."""

    def nodes(self, unit: Floats) -> tuple[Floats, Floats]:
        along, around = unit[:, 0], unit[:, 1]
        vectors = self._area_vectors(along, around)
        elements = lengths(vectors)
        normals = vectors / np.where(elements > 0, elements, 1)[:, None]
        return np.hstack([self.position(along, around), normals]), elements / len(unit)

    def geodesic_distance(self, first: Floats, second: Floats) -> Floats:
        """Take the geodesic as an arc whose curvature is the surface's along the chord."""
        chords, turns = np.hsplit(first - second, 2)
        return arc(lengths(chords), np.sum(chords * turns, axis=1) / lengths(chords) ** 2)

    def _area_vectors(self, along: Floats, around: Floats) -> Floats:
        """Return normals whose lengths are the area element."""
        first = self.position(along + _STEP, around) - self.position(along - _STEP, around)
        second = self.position(along, around + _STEP) - self.position(along, around - _STEP)
        return np.asarray(np.cross(first, second) / (2 * _STEP) ** 2, np.float64)

    def _scatter(self, count: int, generator: np.random.Generator) -> Floats:
        along, around, chance = generator.random((3, count))
        kept = chance * self._largest_element < lengths(self._area_vectors(along, around))
        return self.position(along[kept], around[kept])

    def _heights(self, points: Floats) -> list[Floats]:
        return [points[:, :1]]

    def _span(self) -> tuple[float, float]:
        return -self._reach, self._reach


class Spheroid(Surface):
    """An ellipsoid of revolution, long in x. Its one Cheeger cut is the waist.

    This is Example 2.8 of "From graph cuts to isoperimetric inequalities", a strict minimiser.
    """

    def __init__(self, half_length: float = 2.0, radius: float = 1.0) -> None:
        self.half_length = as_positive(half_length, "half_length")
        self.radius = as_positive(radius, "radius")
        if radius >= half_length:
            raise ValueError(f"radius must be below half_length; got {radius} and {half_length}.")
        super().__init__(2 * math.pi * radius)

    def position(self, along: Floats, around: Floats) -> Floats:
        angle = np.pi * along
        return _revolve(self.half_length * np.cos(angle), self.radius * np.sin(angle), around)


class Dumbbell(Surface):
    """Two lobes of radius about 1 on the x axis, joined by a neck of radius `neck`."""

    def __init__(self, neck: float = 0.3) -> None:
        self.neck = as_positive(neck, "neck")
        if neck > 0.5:
            raise ValueError(f"neck must be at most 0.5, for the best cut to be there; got {neck}.")
        super().__init__(2 * math.pi * neck)

    def position(self, along: Floats, around: Floats) -> Floats:
        x = 2 * np.cos(np.pi * along)
        return _revolve(x, np.sin(np.pi * along) * np.hypot(self.neck, x), around)


class Torus(Surface):
    """A tube of radius `tube` round a circle of radius `radius` in the plane z = 0.

    Any plane through the z axis gives a Cheeger cut. This is Example 2.9 of "From graph cuts to
    isoperimetric inequalities", an integrable minimiser.

    Examples
    --------
    >>> round(Torus(radius=1, tube=0.4).cheeger_constant * math.pi, 6)
    2.0
    """

    def __init__(self, radius: float = 1.0, tube: float = 0.4) -> None:
        self.radius, self.tube = as_positive(radius, "radius"), as_positive(tube, "tube")
        widest = float(self._tube_radius(np.zeros(1))[0])
        if widest > radius / 2:
            raise ValueError(
                f"The tube's radius must stay within half of radius={radius}, for the Cheeger sets "
                f"to be known; got {widest:g}."
            )
        super().__init__(4 * math.pi * tube)

    def position(self, along: Floats, around: Floats) -> Floats:
        angle, turn = 2 * np.pi * along, 2 * np.pi * around
        tube = self._tube_radius(angle)
        distance = self.radius + tube * np.cos(turn)
        return np.stack(
            [distance * np.cos(angle), distance * np.sin(angle), tube * np.sin(turn)], axis=-1
        )

    def _tube_radius(self, angle: Floats) -> Floats:
        return np.full_like(angle, self.tube)

    def _heights(self, points: Floats) -> list[Floats]:
        return [points[:, :2] / lengths(points[:, :2])[:, None]]


class DegenerateTorus(Torus):
    """A torus whose tube has radius `tube (1 + swell cos⁴ θ)`, at angle θ from the x axis.

    Its one Cheeger cut is the plane x = 0, where the radius is least but has no second derivative
    to hold the cut in place. This is Example 2.10 of "From graph cuts to isoperimetric
    inequalities", which its theorem on sets does not cover.
    """

    def __init__(self, radius: float = 1.0, tube: float = 0.3, swell: float = 0.6) -> None:
        self.swell = as_positive(swell, "swell")
        super().__init__(radius, tube)

    def _tube_radius(self, angle: Floats) -> Floats:
        return self.tube * (1 + self.swell * np.square(np.square(np.cos(angle))))

    def _heights(self, points: Floats) -> list[Floats]:
        return [super()._heights(points)[0][:, :1]]


def _revolve(x: Floats, radius: Floats, around: Floats) -> Floats:
    turn = 2 * np.pi * around
    return np.stack([x, radius * np.cos(turn), radius * np.sin(turn)], axis=-1)
