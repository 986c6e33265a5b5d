"""Borders at a scale: where two classes tie for the largest share, once blurred by a Gaussian."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.box import wrap
from cheeger.geometry.queries import nearest
from cheeger.measure.surface.contacts import spacing_at
from cheeger.measure.surface.contour import Grid, Mesh, contour_of_array, grid_over
from cheeger.measure.surface.region import END_VARIANCE, Nodes, Region, depths_in_cloud
from cheeger.measure.surface.sample import Sample

Image = NDArray[np.float32]

_STEPS_PER_SCALE = {2: 3.0, 3: 2.0}  # the contour is then short by about a thousandth
_SAMPLES_PER_SPACING = {2: 2.0, 3: 1.2}
_MOST_VALUES = 1 << 27  # half a gigabyte
_MOST_SAMPLES_PER_POINT = 32  # which only a cloud that fills little of its box comes to
_SAMPLES_AT_ONCE = 1 << 20
# Nearest-point cells misplace this much volume, squared, along one spacing of a border.
_MISPLACED = 0.2


class Blurred(NamedTuple):
    """Each class's share at the corners of a grid, after blurring at `scale`."""

    grid: Grid
    shares: list[Image]
    scale: float

    def at(self, image: Image, points: Floats) -> Floats:
        """Interpolate an image on the grid."""
        from scipy.ndimage import map_coordinates

        places = (points - self.grid.origin) / self.grid.steps
        values: Floats = map_coordinates(image, places.T, float, order=1, mode="nearest")
        return values


class Level(NamedTuple):
    """A border at a scale: its mesh, area and standard error, and the room to leave for bias."""

    mesh: Mesh
    area: float
    standard_error: float
    shortfall: float
    excess: float


def blur(sample: Sample, scale: float, spacing: float, workers: Workers) -> Blurred:
    """Give each place the class of its nearest point, and blur each class."""
    from scipy.ndimage import gaussian_filter

    cloud, classes = sample.cloud, len(sample.sizes)
    grid = grid_over(*span_of(sample, spacing), scale / _STEPS_PER_SCALE[cloud.dim])
    if math.prod(map(float, grid.cells + 1)) * classes > _MOST_VALUES:
        raise ValueError(
            f"`scale` {scale:g} needs a grid of {' x '.join(map(str, grid.cells))} cells for each of "
            f"{classes} classes, which is too many. Use a larger scale, or none."
        )
    affordable = (_MOST_SAMPLES_PER_POINT * len(cloud.points) / grid.cells.prod()) ** (
        1 / cloud.dim
    )
    wanted = grid.steps.max() / spacing * _SAMPLES_PER_SPACING[cloud.dim]
    fineness = math.ceil(min(wanted, affordable))
    # Averaging within a cell, and then over the two cells at a corner, has done some of the blur.
    widths = np.sqrt(np.maximum((scale / grid.steps) ** 2 - 1 / 3, 0))
    modes = ["wrap" if np.isfinite(period) else "nearest" for period in cloud.tree.period]
    shares = [
        gaussian_filter(image, widths, mode=modes)
        for image in _raster(sample, grid, fineness, workers)
    ]
    return Blurred(grid, [_at_corners(image, modes) for image in shares], scale)


def span_of(sample: Sample, spacing: float) -> tuple[Floats, Floats]:
    """Return the corners of a box that ends at the walls and periodic faces, or past the cloud."""
    cloud, positions = sample.cloud, sample.walls.positions
    corners = np.where(
        np.isinf(positions), cloud.tree.boxes[0] + [[-spacing], [spacing]], positions
    )
    if cloud.domain is not None:
        corners = np.where(cloud.domain.periodic, [cloud.domain.low, cloud.domain.high], corners)
    return corners[0], corners[1]


def _raster(sample: Sample, grid: Grid, fineness: int, workers: Workers) -> Image:
    """Return each class's share of each cell, from `fineness` samples along each of its axes."""
    cloud, classes, count = sample.cloud, len(sample.sizes), int(grid.cells.prod())
    within_cell = (np.indices((fineness,) * cloud.dim).reshape(cloud.dim, -1).T + 0.5) / fineness
    shares = np.empty((classes, count), np.float32)
    for part in chunks(count, max(_SAMPLES_AT_ONCE // max(len(within_cell), classes), 1)):
        cells = np.stack(np.unravel_index(np.arange(part.start, part.stop), tuple(grid.cells)), 1)
        places = grid.places(cells)[:, None] + within_cell * grid.steps
        found = nearest(cloud.tree, places.reshape(-1, cloud.dim), 1, workers)[0]
        slots = (
            cloud.codes[found].reshape(len(cells), -1) + classes * np.arange(len(cells))[:, None]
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


def levels(
    sample: Sample, blurred: Blurred, workers: Workers
) -> Iterator[tuple[tuple[int, int], Level]]:
    """Measure the border of each pair of classes that lead in neighbouring places."""
    shares = blurred.shares
    for pair in _neighbouring_leaders(shares):
        lead = shares[pair[1]] - shares[pair[0]]
        mesh = contour_of_array(blurred.grid, lead)
        if len(shares) > 2:
            centres = mesh.centres()
            leaders = np.argmax([blurred.at(image, centres) for image in shares], axis=0)
            mesh = mesh.where(np.isin(leaders, pair))
        mesh = mesh.where(mesh.vector_areas().any(axis=1))
        if len(mesh.cells):
            region = Region(sample.cloud, sample.walls, pair, [], 0.0)
            yield pair, _level(mesh, blurred, lead, region, workers)


def _neighbouring_leaders(shares: list[Image]) -> list[tuple[int, int]]:
    leaders, pairs = np.argmax(shares, axis=0), set()
    for axis in range(leaders.ndim):
        one, other = np.delete(leaders, 0, axis), np.delete(leaders, -1, axis)
        ends = np.sort([one[one != other], other[one != other]], axis=0)
        pairs.update(np.unique(ends[0] * len(shares) + ends[1]).tolist())
    return [divmod(key, len(shares)) for key in sorted(pairs)]


def _level(mesh: Mesh, blurred: Blurred, lead: Image, region: Region, workers: Workers) -> Level:
    cloud, scale = region.cloud, blurred.scale
    centres, normals = wrap(mesh.centres(), cloud.domain)[0], mesh.vector_areas()
    areas = np.linalg.norm(normals, axis=1)
    nodes = Nodes(
        centres, normals / areas[:, None], np.broadcast_to(blurred.grid.steps, centres.shape)
    )
    spacing, clearances = spacing_at(cloud, centres, workers)
    depths = depths_in_cloud(nodes, clearances, spacing, region, workers)
    areas = areas * (depths > 0)

    curvature = np.minimum(np.abs(_curvature(blurred, lead, nodes)), 2 / scale)
    # Misplaced volume moves a curved border, and roughens any border.
    fineness = np.minimum(spacing / scale, 2) ** (cloud.dim + 1)
    roughening = float(areas @ fineness) * _MISPLACED * _ROUGHENING[cloud.dim]
    variance = _MISPLACED * areas @ (curvature**2 * spacing ** (cloud.dim + 1))
    variance += areas @ ((np.abs(depths) < 0.5) * END_VARIANCE * spacing ** (cloud.dim - 1))
    missed = _MISSED * float(areas @ np.minimum(curvature * spacing, 1) ** 2)
    error = math.sqrt(variance + (roughening / 4) ** 2)
    return Level(
        mesh.where(depths > 0),
        float(areas.sum()),
        error,
        missed + _CONTOUR * areas.sum(),
        roughening,
    )


_ROUGHENING = {2: 0.07, 3: 0.05}
_MISSED = 0.3
_CONTOUR = 0.002


def _curvature(blurred: Blurred, image: Image, nodes: Nodes) -> Floats:
    """Return the sum of the principal curvatures of an image's level set, by differences."""
    step, (points, normals, _) = float(blurred.grid.steps.max()), nodes
    middle = blurred.at(image, points)

    def differences(direction: Floats) -> tuple[Floats, Floats]:
        ahead, behind = (blurred.at(image, points + way * step * direction) for way in (1, -1))
        return (ahead - behind) / (2 * step), (ahead + behind - 2 * middle) / step**2

    slope, across = differences(normals)
    laplacian = sum(differences(axis)[1] for axis in np.eye(points.shape[1]))
    curvature: Floats = (laplacian - across) / np.maximum(np.abs(slope), 1e-6 / step)
    return curvature
