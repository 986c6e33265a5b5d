"""A labelling blurred with a Gaussian, on the tiles of a grid that are near a border."""

import functools
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.workers import Workers
from cheeger.geometry.box import wrap
from cheeger.measure.surface.labelling import Claims, FittedLabelling
from cheeger.measure.surface.mesh.contour import Grid, Indices, corner_offsets, grid_over
from cheeger.measure.surface.scale.raster import Image, Shares, raster

_STEPS_PER_SCALE = {2: 3.0, 3: 2.0}  # the contour is then short by about a thousandth
_TILE = {2: 256, 3: 64}  # cells along its side
_TAIL = 3.3  # standard deviations, beyond which a thousandth of the Gaussian lies
# In squared steps, the blur of averaging over a cell, 1/12, and of interpolating between them, 1/6.
_OF_THE_GRID = 1 / 4


class Tile(NamedTuple):
    """A part of the grid, and the blurred shares of the classes at its corners."""

    grid: Grid
    shares: Shares

    def at(self, image: Image, places: Floats) -> Floats:
        """Interpolate an image on the tile."""
        from scipy.ndimage import map_coordinates

        indices = (places - self.grid.origin) / self.grid.steps
        values: Floats = map_coordinates(image, indices.T, float, order=1, mode="nearest")
        return values


class BlurredLabelling:
    """Each place has the class with the largest blurred share, by a margin in that share."""

    def __init__(self, sharp: FittedLabelling, scale: float, workers: Workers) -> None:
        dim = sharp.regions.cloud.dim
        self.sharp, self.scale = sharp, scale
        self.grid = grid_over(sharp.span[0], sharp.span[1], scale / _STEPS_PER_SCALE[dim])
        self._counts = -(-self.grid.cells // _TILE[dim])
        self._side = -(-self.grid.cells // self._counts)
        keys = self._tiles_near(sharp.seeds)
        self.tiles = dict(zip(keys, workers.map(self._blurred, keys, "Blurring"), strict=True))

    @functools.cached_property
    def traces(self) -> Floats:
        """The middles of the edges of the grid along which the class changes."""
        found = [self.sharp.seeds[:0]]
        for grid, shares in self.tiles.values():
            leaders = shares.images.argmax(axis=0)
            for axis, half in enumerate(np.eye(leaders.ndim) / 2):
                found.append(grid.places(np.argwhere(np.diff(leaders, axis=axis)) + half))
        return np.concatenate(found)

    def at(self, places: Floats, workers: Workers) -> Claims:
        """Return the classes of some places."""
        regions, corners = self.sharp.regions, self.grid.places(np.outer([0, 1], self.grid.cells))
        places = np.clip(wrap(places, regions.cloud.domain)[0], *corners)
        keys, done = self._keys(places), np.zeros(len(places), bool)
        codes, rivals = np.zeros((2, len(places)), np.int32)
        claims = Claims(codes, rivals, np.ones(len(places)))
        order = np.argsort(keys, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []:
            if tile := self.tiles.get(int(keys[rows[0]])):
                shares = np.stack([tile.at(image, places[rows]) for image in tile.shares.images])
                ranks = np.argsort(-shares, axis=0)[[0, min(1, len(shares) - 1)]]
                claims.codes[rows], claims.rivals[rows] = tile.shares.classes[ranks]
                claims.margins[rows] = np.subtract(*np.take_along_axis(shares, ranks, axis=0))
                done[rows] = True
        far = regions.codes[regions.cloud.closest(places[~done], workers)[0]]
        claims.codes[~done] = claims.rivals[~done] = far
        return claims

    def _keys(self, places: Floats) -> Indices:
        return Grid(self.grid.origin, self.grid.steps * self._side, self._counts).cells_of(places)

    def _tiles_near(self, seeds: Floats) -> list[int]:
        """List the tiles that a blurred border can reach."""
        sharp = self.sharp
        reach = _TAIL * self.scale + 2 * sharp.seed_spacing[:, None]
        reach = np.minimum(reach, self.grid.steps * self._side / 2)
        keys = [self._keys(seeds)]
        for corner in corner_offsets(seeds.shape[1]):
            moved = wrap(seeds + reach * (2 * corner - 1), sharp.regions.cloud.domain)[0]
            keys.append(np.unique(self._keys(moved)))
        listed: list[int] = np.unique(np.concatenate(keys)).tolist()
        return listed

    def _blurred(self, key: int) -> Tile:
        from scipy.ndimage import gaussian_filter1d

        whole = self.grid
        first = np.array(np.unravel_index(key, tuple(self._counts))) * self._side
        grid = Grid(whole.places(first), whole.steps, np.minimum(self._side, whole.cells - first))
        widths = np.sqrt((self.scale / grid.steps) ** 2 - _OF_THE_GRID)
        halo = np.ceil(_TAIL * widths).astype(np.int64)
        padded = Grid(grid.places(-halo), grid.steps, grid.cells + 2 * halo)
        classes, images = raster(self.sharp, padded, Workers(1))
        for axis, (width, extra) in enumerate(zip(widths, halo.tolist(), strict=True), start=1):
            images = gaussian_filter1d(images, width, axis, radius=extra)
            images = images.take(np.arange(extra, images.shape[axis] - extra), axis)
        return Tile(grid, Shares(classes, images))
