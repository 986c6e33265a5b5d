"""Blurring the territory that each class holds, with a Gaussian."""

import math
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.workers import Workers
from cheeger.geometry.interpolation import interpolate
from cheeger.measure.surface.mesh.contour import Grid, grid_over
from cheeger.measure.surface.sample import PreparedSample
from cheeger.measure.surface.scale.raster import Image, Territories, filter_modes, raster

_STEPS_PER_SCALE = {2: 3.0, 3: 2.0}  # the contour is then short by about a thousandth
_MOST_VALUES = 1 << 27  # half a gigabyte


class Blurred(NamedTuple):
    """Each class's share at the corners of a grid, after blurring at `scale`.

    They are `fitted` if what was blurred is the two sides of a fitted border.
    """

    grid: Grid
    shares: list[Image]
    scale: float
    fitted: bool

    def at(self, image: Image, points: Floats) -> Floats:
        """Interpolate an image on the grid."""
        from scipy.ndimage import map_coordinates

        places = (points - self.grid.origin) / self.grid.steps
        values: Floats = map_coordinates(image, places.T, float, order=1, mode="nearest")
        return values


def blur(
    sample: PreparedSample, territories: Territories, scale: float, workers: Workers
) -> Blurred:
    """Blur each class's territory on a grid."""
    from scipy.ndimage import gaussian_filter

    cloud, classes, spacing, ruler = territories
    grid = grid_over(*sample.span(spacing), scale / _STEPS_PER_SCALE[cloud.dim])
    if math.prod(map(float, grid.cells + 1)) * classes > _MOST_VALUES:
        raise ValueError(
            f"`scale` {scale:g} needs a grid of {' x '.join(map(str, grid.cells))} cells for "
            f"each of {classes} classes, which is too many. Use a larger scale, or none."
        )
    # Averaging over the cells at a corner, and interpolating between corners, do some of the blur.
    widths = np.sqrt(np.maximum((scale / grid.steps) ** 2 - 1 / 2, 0))
    modes = filter_modes(cloud)
    shares = [
        gaussian_filter(image, widths, mode=modes) for image in raster(territories, grid, workers)
    ]
    return Blurred(grid, [_at_corners(image, modes) for image in shares], scale, ruler is not None)


def _at_corners(image: Image, modes: list[str]) -> Image:
    for axis, mode in enumerate(modes):
        count = image.shape[axis]
        padded = image.take(
            np.arange(-1, count + 1), axis, mode="wrap" if mode == "wrap" else "clip"
        )
        image = (np.delete(padded, 0, axis) + np.delete(padded, -1, axis)) / 2
    return image


def relabelled(sample: PreparedSample, scale: float, workers: Workers) -> PreparedSample:
    """Give each point the class with the largest blurred share there, for a cloud with no grid."""
    points, codes, _, dim, domain, _ = sample.cloud
    leaders, largest = np.zeros_like(codes), np.zeros(len(codes))
    for code in np.flatnonzero(sample.sizes):
        share = interpolate(
            points, codes == code, scale=scale, dim=dim, domain=domain, n_jobs=workers.threads
        )(points)
        leaders[share > largest] = code
        largest = np.maximum(largest, share)
    sizes = np.bincount(leaders, minlength=len(sample.sizes))
    return PreparedSample(sample.cloud._replace(codes=leaders), sizes, sample.walls)
