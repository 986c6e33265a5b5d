"""Clouds with an evident cut but no exact constant, for trying out partitioners."""

import numpy as np

from cheeger._core.validation import as_positive
from cheeger.shapes.shape import Sample, Shape, lengths


class TwoMoons(Shape):
    """Two interlocking half circles of radius 1, blurred by normal noise. Labels name the moon.

    Examples
    --------
    >>> TwoMoons().sample(500).points.shape
    (500, 2)
    """

    def __init__(self, noise: float = 0.12) -> None:
        self.dim, self.noise = 2, as_positive(noise, "noise")

    def __repr__(self) -> str:
        return f"TwoMoons(noise={self.noise})"

    def _draw(self, count: int, generator: np.random.Generator) -> Sample:
        angles = generator.uniform(-np.pi, np.pi, count)
        lower = angles < 0
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        return Sample(generator.normal(circle + np.outer(lower, [1, 0.5]), self.noise), lower)

    def _span(self) -> tuple[float, float]:
        return -1.0, 2.0


class SolidDumbbell(Shape):
    """Two solid balls, `gap` apart on the x axis, joined by a rod of radius `neck`.

    One ball has the fraction `share` of their joint volume, which is that of the unit ball. Labels
    mark its side of the middle of the rod.
    """

    def __init__(self, share: float = 0.3, neck: float = 0.25, gap: float = 0.4) -> None:
        if not 0 < share < 1:
            raise ValueError(f"share must lie between 0 and 1; got {share}.")
        self.dim, self.share = 3, share
        self.neck, self.gap = as_positive(neck, "neck"), as_positive(gap, "gap")
        self._radii = np.cbrt([share, 1 - share])
        self._centres = (self._radii + gap / 2) * [-1, 1]
        if neck >= self._radii.min():
            raise ValueError(f"neck must be below the radius {self._radii.min():.3g}; got {neck}.")

    def __repr__(self) -> str:
        return f"SolidDumbbell(share={self.share}, neck={self.neck}, gap={self.gap})"

    def _draw(self, count: int, generator: np.random.Generator) -> Sample:
        (left, right), widest = self._span(), self._radii.max()
        points = generator.uniform([left, -widest, -widest], [right, widest, widest], (count, 3))
        x, off_axis = points[:, 0], lengths(points[:, 1:])
        kept = (off_axis < self.neck) & (self._centres[0] < x) & (x < self._centres[1])
        for centre, radius in zip(self._centres, self._radii, strict=True):
            kept |= np.hypot(x - centre, off_axis) < radius
        return Sample(points[kept], x[kept] < 0)

    def _span(self) -> tuple[float, float]:
        return self._centres[0] - self._radii[0], self._centres[1] + self._radii[1]
