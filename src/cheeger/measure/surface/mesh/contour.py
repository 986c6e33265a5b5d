"""The zero set of values on a grid, as segments or triangles, by marching simplices."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Flags, Floats

Indices = NDArray[np.int64]


class Grid(NamedTuple):
    """Corner `i` is at `origin + i * steps`. There are `cells` cells along each axis."""

    origin: Floats
    steps: Floats
    cells: Indices

    def places(self, corners: Indices | Floats) -> Floats:
        """Return the positions of corners, given by their indices."""
        places: Floats = self.origin + corners * self.steps
        return places

    def cells_of(self, points: Floats) -> Indices:
        """Return the number of the cell that holds each point, or is nearest to it."""
        indices = np.floor((points - self.origin) / self.steps).astype(np.int64)
        return np.asarray(np.ravel_multi_index(tuple(indices.T), tuple(self.cells), "clip"))


class Mesh(NamedTuple):
    """Segments or triangles, ordered so that their normals point to the negative side."""

    vertices: Floats
    cells: Indices

    def centres(self) -> Floats:
        """Return the cells' centroids."""
        centres: Floats = self.vertices[self.cells].mean(axis=1)
        return centres

    def vector_areas(self) -> Floats:
        """Return each cell's normal times its length or area."""
        sides = self.vertices[self.cells[:, 1:]] - self.vertices[self.cells[:, :1]]
        areas: Floats = (
            sides[:, 0, ::-1] * [1, -1]
            if self.cells.shape[1] == 2
            else np.cross(sides[:, 0], sides[:, 1]) / 2
        )
        return areas

    def normals(self) -> Floats:
        """Return each cell's unit normal."""
        areas = self.vector_areas()
        normals: Floats = areas / np.linalg.norm(areas, axis=1, keepdims=True)
        return normals

    def where(self, kept: Flags) -> "Mesh":
        """Return the marked cells, without the vertices that they do not use."""
        used, cells = np.unique(self.cells[kept], return_inverse=True)
        return Mesh(self.vertices[used], cells.reshape(-1, self.cells.shape[1]))


def grid_over(low: Floats, high: Floats, step: float) -> Grid:
    """Return a grid that spans a box exactly, with steps of at most `step`."""
    cells = np.maximum(np.ceil((high - low) / step - 1e-6), 1).astype(np.int64)
    return Grid(low, (high - low) / cells, cells)


def corner_offsets(dim: int) -> Indices:
    """Return the corners of a cell. Corner `c` has the binary digits of `c`."""
    return np.array(list(itertools.product((0, 1), repeat=dim)))


def contour_of_array(grid: Grid, values: NDArray[np.floating], near: Flags | None = None) -> Mesh:
    """Return the zero set of values given at every corner, in the cells with a corner `near`."""
    offsets = corner_offsets(values.ndim)
    positive = values > 0
    count = sum(positive[tuple(map(slice, at, at + grid.cells))].view(np.int8) for at in offsets)
    cells = np.argwhere((count > 0) & (count < len(offsets)))
    corners = tuple(np.moveaxis(cells[:, None] + offsets, -1, 0))
    kept = slice(None) if near is None else near[corners].any(axis=1)
    return contour(grid, cells[kept], values[corners][kept].astype(float))


def contour(grid: Grid, cells: Indices, values: Floats) -> Mesh:
    """Return the zero set in some cells, given the values at their corners."""
    dim, offsets = len(grid.origin), corner_offsets(len(grid.origin))
    owners, ends = _crossed_edges(values > 0, dim)
    # Within a simplex the corners only ever gain digits, so an edge is a corner and a direction.
    lower = cells[owners, None] + offsets[ends.min(axis=2)]
    corners = np.ravel_multi_index(tuple(np.moveaxis(lower, -1, 0)), tuple(grid.cells + 1))
    keys = corners * len(offsets) + (ends[..., 0] ^ ends[..., 1])
    _, first, numbers = np.unique(keys, return_index=True, return_inverse=True)
    owner, (inner, outer) = owners[first // dim], ends.reshape(-1, 2)[first].T
    share = values[owner, inner] / (values[owner, inner] - values[owner, outer])
    between = offsets[inner] + share[:, None] * (offsets[outer] - offsets[inner])
    mesh = Mesh(grid.origin + (cells[owner] + between) * grid.steps, numbers.reshape(-1, dim))

    outward = (offsets[ends[:, 0, 1]] - offsets[ends[:, 0, 0]]) * grid.steps
    backward = np.einsum("ij,ij->i", mesh.vector_areas(), outward) < 0
    mesh.cells[backward] = mesh.cells[backward, ::-1]
    return mesh.where(np.abs(mesh.vector_areas()).sum(axis=1) > 0)  # zeros can collapse a cell


def _crossed_edges(positive: Flags, dim: int) -> tuple[Indices, Indices]:
    """Return each piece's cell, and the positive and negative corner at each of its vertices."""
    owners, ends = [], []
    for order in itertools.permutations(range(dim)):
        simplex = np.cumsum([0, *(1 << axis for axis in order)])
        patterns = positive[:, simplex] @ (1 << np.arange(dim + 1))
        for pattern in range(1, 2 ** (dim + 1) - 1):
            inner = (pattern >> np.arange(dim + 1)) & 1 == 1
            edges = list(itertools.product(simplex[inner], simplex[~inner]))
            rows = np.flatnonzero(patterns == pattern)
            for start in range(len(edges) - dim + 1):  # four edges make two triangles
                owners.append(rows)
                ends.append(np.broadcast_to(edges[start : start + dim], (len(rows), dim, 2)))
    return np.concatenate(owners), np.concatenate(ends)
