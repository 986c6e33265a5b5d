"""Blurring the region that each class holds, with a Gaussian."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Flags, Floats
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.box import wrap
from cheeger.geometry.interpolation import interpolate
from cheeger.geometry.queries import nearest
from cheeger.geometry.tree import Tree, build_tree
from cheeger.measure.surface.band.contacts import Codes, LabelledCloud
from cheeger.measure.surface.mesh.contour import Grid, Mesh, grid_over
from cheeger.measure.surface.sample import PreparedSample

Image = NDArray[np.float32]

_STEPS_PER_SCALE = {2: 3.0, 3: 2.0}  # the contour is then short by about a thousandth
_SAMPLES_PER_SPACING = {2: 2.0, 3: 1.2}
_MOST_VALUES = 1 << 27  # half a gigabyte
_MOST_SAMPLES_PER_POINT = 32  # which only a cloud that fills little of its box comes to
_SAMPLES_AT_ONCE = 1 << 20
_LINING_DEPTH = 0.05  # in spacings


class Regions(NamedTuple):
    """Each place has the class of the nearest point in the tree.

    They are `lined` if points were added on both sides of a fitted border, so as to follow it.
    """

    tree: Tree
    codes: Codes
    spacing: float
    lined: bool


class Blurred(NamedTuple):
    """Each class's share at the corners of a grid, after blurring at `scale`."""

    grid: Grid
    shares: list[Image]
    scale: float
    lined: bool

    def at(self, image: Image, points: Floats) -> Floats:
        """Interpolate an image on the grid."""
        from scipy.ndimage import map_coordinates

        places = (points - self.grid.origin) / self.grid.steps
        values: Floats = map_coordinates(image, places.T, float, order=1, mode="nearest")
        return values


def lined_regions(
    cloud: LabelledCloud, inside: Flags, mesh: Mesh, spacing: float, workers: Workers
) -> Regions:
    """Return the regions on the two sides of a mesh."""
    centres, outward = mesh.centres(), _LINING_DEPTH * spacing * mesh.normals()
    points = wrap(
        np.concatenate([cloud.points, centres + outward, centres - outward]), cloud.domain
    )[0]
    codes = np.append(inside, np.repeat([0, 1], len(centres))).astype(np.int32)
    return Regions(build_tree(points, cloud.tree.period, workers), codes, spacing, lined=True)


def blur(sample: PreparedSample, regions: Regions, scale: float, workers: Workers) -> Blurred:
    """Blur each class's region on a grid."""
    from scipy.ndimage import gaussian_filter

    cloud, classes, spacing = sample.cloud, len(sample.sizes), regions.spacing
    grid = grid_over(*sample.span(spacing), scale / _STEPS_PER_SCALE[cloud.dim])
    if math.prod(map(float, grid.cells + 1)) * classes > _MOST_VALUES:
        raise ValueError(
            f"`scale` {scale:g} needs a grid of {' x '.join(map(str, grid.cells))} cells for "
            f"each of {classes} classes, which is too many. Use a larger scale, or none."
        )
    affordable = (_MOST_SAMPLES_PER_POINT * len(cloud.points) / grid.cells.prod()) ** (
        1 / cloud.dim
    )
    wanted = grid.steps.max() / spacing * _SAMPLES_PER_SPACING[cloud.dim] * (1 + regions.lined)
    fineness = math.ceil(min(wanted, affordable))
    # Averaging over the cells at a corner, and interpolating between corners, do some of the blur.
    widths = np.sqrt(np.maximum((scale / grid.steps) ** 2 - 1 / 2, 0))
    modes = ["wrap" if np.isfinite(period) else "nearest" for period in cloud.tree.period]
    shares = [
        gaussian_filter(image, widths, mode=modes)
        for image in _raster(regions, classes, grid, fineness, workers)
    ]
    return Blurred(grid, [_at_corners(image, modes) for image in shares], scale, regions.lined)


def _raster(regions: Regions, classes: int, grid: Grid, fineness: int, workers: Workers) -> Image:
    """Return each class's share of each cell, from `fineness` samples along each of its axes."""
    dim, count = len(grid.cells), int(grid.cells.prod())
    within_cell = (np.indices((fineness,) * dim).reshape(dim, -1).T + 0.5) / fineness
    shares = np.empty((classes, count), np.float32)
    for part in chunks(count, max(_SAMPLES_AT_ONCE // max(len(within_cell), classes), 1)):
        cells = np.stack(np.unravel_index(np.arange(part.start, part.stop), tuple(grid.cells)), 1)
        places = grid.places(cells)[:, None] + within_cell * grid.steps
        found = nearest(regions.tree, places.reshape(-1, dim), 1, workers)[0]
        slots = (
            regions.codes[found].reshape(len(cells), -1) + classes * np.arange(len(cells))[:, None]
        )
        tally = np.bincount(slots.ravel(), minlength=classes * len(cells))
        shares[:, part] = tally.reshape(-1, classes).T / len(within_cell)
    return shares.reshape(classes, *grid.cells)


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
