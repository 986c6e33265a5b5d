"""The share of each cell of a grid that each class holds."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Flags, Floats
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.queries import nearest
from cheeger.measure.surface.mesh.contour import Grid, Indices
from cheeger.measure.surface.mesh.distance import Ruler, signed_distances
from cheeger.measure.surface.sample import Codes, LabelledCloud

Image = NDArray[np.float32]

_SAMPLES_PER_SPACING = {2: 2.0, 3: 1.2}
_MOST_SAMPLES_PER_POINT = 32  # which only a cloud that fills little of its box comes to
_SAMPLES_AT_ONCE = 1 << 20
_BLOCK = 1.3  # spacings across a block of cells, so that most blocks hold a point


class Territories(NamedTuple):
    """A place has the class of the nearest point or, given a `ruler`, of its side of a mesh."""

    cloud: LabelledCloud
    classes: int
    spacing: float
    ruler: Ruler | None = None


def raster(territories: Territories, grid: Grid, workers: Workers) -> Image:
    """Return an image for each class. Only the cells near a border are looked at closely."""
    cloud, classes = territories.cloud, territories.classes
    codes, varied = _rough_classes(territories, grid, workers)
    shares: Image = (codes.ravel() == np.arange(classes)[:, None]).astype(np.float32)
    cells = np.flatnonzero(varied)
    samples = _samples_in_a_cell(territories, grid)
    for part in chunks(len(cells), max(_SAMPLES_AT_ONCE // max(len(samples), classes), 1)):
        corners = np.stack(np.unravel_index(cells[part], codes.shape), axis=1)
        places = grid.places(corners[:, None] + samples).reshape(-1, cloud.dim)
        if territories.ruler is None:
            found = _classes_at(cloud, places, workers).reshape(len(corners), -1)
            shares[:, cells[part]] = _tally(found, classes).T / len(samples)
        else:
            distances = signed_distances(territories.ruler, cloud, places, workers)
            outside = np.clip(0.5 + distances / grid.steps.max(), 0, 1)
            shares[:, cells[part]] = outside, 1 - outside
    return shares.reshape(classes, *grid.cells)


def filter_modes(cloud: LabelledCloud) -> list[str]:
    """Return how SciPy's filters are to go on past the ends of each axis."""
    return ["wrap" if np.isfinite(period) else "nearest" for period in cloud.tree.period]


def _samples_in_a_cell(territories: Territories, grid: Grid) -> Floats:
    """Return places in the unit cell. With a border to measure from, its middle is enough."""
    dim, count = territories.cloud.dim, len(territories.cloud.points)
    affordable = (_MOST_SAMPLES_PER_POINT * count / grid.cells.prod()) ** (1 / dim)
    wanted = grid.steps.max() / territories.spacing * _SAMPLES_PER_SPACING[dim]
    per_axis = math.ceil(min(wanted, affordable)) if territories.ruler is None else 1
    return (np.indices((per_axis,) * dim).reshape(dim, -1).T + 0.5) / per_axis


def _rough_classes(territories: Territories, grid: Grid, workers: Workers) -> tuple[Codes, Flags]:
    """Give each cell a class of its block, and mark it if that block or the next has another."""
    from scipy.ndimage import maximum_filter, minimum_filter

    cloud = territories.cloud
    width = math.ceil(_BLOCK * territories.spacing / grid.steps.max())
    blocks = Grid(grid.origin, grid.steps * width, -(-grid.cells // width))
    least = np.full(blocks.cells, territories.classes, np.int32)
    most, holders = np.full_like(least, -1), blocks.cells_of(cloud.points)
    np.minimum.at(least.reshape(-1), holders, cloud.codes)
    np.maximum.at(most.reshape(-1), holders, cloud.codes)
    empty = most < 0
    # The last blocks may reach past a periodic face.
    middles = np.minimum(
        blocks.places(np.argwhere(empty).astype(float) + 0.5), grid.places(grid.cells)
    )
    least[empty] = most[empty] = _classes_at(cloud, middles, workers)
    modes = filter_modes(cloud)
    varied = minimum_filter(least, 3, mode=modes) < maximum_filter(most, 3, mode=modes)
    by_cell = np.ix_(*(np.arange(count) // width for count in grid.cells))
    return least[by_cell], varied[by_cell]


def _classes_at(cloud: LabelledCloud, places: Floats, workers: Workers) -> Codes:
    return cloud.codes[nearest(cloud.tree, places, 1, workers).indices[:, 0]]


def _tally(codes: Codes, classes: int) -> Indices:
    """Count the classes in each row."""
    slots = codes + classes * np.arange(len(codes))[:, None]
    return np.bincount(slots.ravel(), minlength=classes * len(codes)).reshape(-1, classes)
