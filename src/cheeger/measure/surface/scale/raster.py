"""The share that each class holds of the cell around each corner of a grid."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Flags, Floats
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.box import wrap
from cheeger.geometry.queries import nearest
from cheeger.measure.surface.labelled import Codes
from cheeger.measure.surface.labelling import FittedLabelling
from cheeger.measure.surface.mesh.contour import Grid

Image = NDArray[np.float32]

_PITCH = 1.0  # in spacings. Each sample knows its distance from the border, so few are needed.
_MOST_SAMPLES = {2: 24, 3: 6}  # along a side of a cell
_BESIDE_SEED = 1.2  # spacings, within which the border nearly always runs
_BLOCK = 4  # cells along the side of a block, which is looked at as a whole first
_SAMPLES_AT_ONCE = 1 << 19


class Shares(NamedTuple):
    """Some classes, and an image of the share of each."""

    classes: Codes
    images: Image


def raster(labelling: FittedLabelling, grid: Grid, workers: Workers) -> Shares:
    """Return the shares of the classes that occur. Only cells at a border are sampled finely."""
    shape = tuple(grid.cells + 1)
    blocks = Grid(
        grid.places(np.full(len(shape), (_BLOCK - 1) / 2)),
        grid.steps * _BLOCK,
        grid.cells // _BLOCK,
    )
    codes = np.zeros(blocks.cells + 1, np.int32)
    varied = _classify(labelling, blocks, codes, np.ones(codes.shape, bool), workers)
    by_cell = np.ix_(*(np.arange(count) // _BLOCK for count in shape))
    codes = codes[by_cell]
    cells = np.flatnonzero(_classify(labelling, grid, codes, varied[by_cell], workers))

    dim, step = len(shape), float(grid.steps.max())
    across = min(math.ceil(step / (_PITCH * labelling.spacing)), _MOST_SAMPLES[dim])
    samples = (np.indices((across,) * dim).reshape(dim, -1).T + 0.5) / across - 0.5
    images = {
        code: (codes.ravel() == code).astype(np.float32) for code in np.unique(codes).tolist()
    }
    for part in chunks(len(cells), max(_SAMPLES_AT_ONCE // len(samples), 1)):
        corners = np.stack(np.unravel_index(cells[part], shape), axis=1)
        places = grid.places(corners[:, None] + samples).reshape(-1, dim)
        own, rivals, margins = labelling.at(_within_walls(labelling, places), workers)
        held = np.minimum(0.5 + margins * across / step, 1)
        for code in {*images, *np.unique(own).tolist(), *np.unique(rivals).tolist()}:
            shares = (own == code) * held + (rivals == code) * (1 - held)
            image = images.setdefault(code, np.zeros(codes.size, np.float32))
            image[cells[part]] = shares.reshape(len(corners), -1).mean(axis=1)
    classes = sorted(images)
    stack = np.stack([images[code].reshape(shape) for code in classes])
    return Shares(np.array(classes, np.int32), stack)


def _classify(
    labelling: FittedLabelling, grid: Grid, codes: Codes, asked: Flags, workers: Workers
) -> Flags:
    """Give the asked corners the class of the nearest point, and mark those at a border."""
    from scipy.ndimage import maximum_filter, minimum_filter

    regions = labelling.regions
    places = _within_walls(labelling, grid.places(np.argwhere(asked)))
    codes[asked] = regions.codes[regions.cloud.closest(places, workers)[0]]
    seeds, distances = nearest(labelling.seed_tree, places, 1, workers)
    reach = np.linalg.norm(grid.steps) / 2 + _BESIDE_SEED * labelling.seed_spacing[seeds]
    varied: Flags = minimum_filter(codes, 3) < maximum_filter(codes, 3)
    varied[asked] |= (distances < reach)[:, 0]
    return varied


def _within_walls(labelling: FittedLabelling, places: Floats) -> Floats:
    """Past a wall, a place takes the class that lies against the wall."""
    regions = labelling.regions
    return np.clip(wrap(places, regions.cloud.domain)[0], *regions.region.walls.positions)
