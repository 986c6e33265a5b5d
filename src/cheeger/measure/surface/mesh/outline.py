"""One mesh for a whole patchwork: the zero set of its polynomials, blended."""

import itertools

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.workers import Workers
from cheeger.geometry.box import wrap
from cheeger.measure.surface.area.borders import Border
from cheeger.measure.surface.extent.region import Nodes
from cheeger.measure.surface.extent.shares import shares_of
from cheeger.measure.surface.mesh.contour import (
    Grid,
    Indices,
    Mesh,
    contour,
    corner_offsets,
    grid_over,
)
from cheeger.measure.surface.patchwork.patch import heights_above
from cheeger.measure.surface.sample import PreparedSample

_STEP = {2: 0.5, 3: 0.8}  # in spacings
_MOST_CELLS = 1 << 19  # along the border; a denser sample gets a coarser mesh
_MOST_ROUNDS = 8


def outline(border: Border, sample: PreparedSample, workers: Workers) -> Mesh:
    """Mesh a fitted border in two or three coordinates."""
    problem, dim = border.problem, border.problem.dim
    spacing = float(np.median(problem.band.spacing))
    step = max(_STEP[dim] * spacing, (border.sums.terms.area / _MOST_CELLS) ** (1 / (dim - 1)))
    grid = grid_over(*sample.span(spacing), step)
    mesh = contour(grid, *_crossed_cells(border, grid))
    centres = wrap(mesh.centres(), problem.domain)[0]
    nodes = Nodes(centres, -mesh.normals(), np.full(centres.shape, step * 1e-6))
    return mesh.where(shares_of(nodes, problem, border.region, workers).values >= 0.5)


def _crossed_cells(border: Border, grid: Grid) -> tuple[Indices, Floats]:
    """Follow the zero set from cell to cell, starting at the nodes of the quadrature."""
    dim, shape = len(grid.cells), tuple(grid.cells)
    around = np.array(list(itertools.product((-1, 0, 1), repeat=dim)))
    front = np.floor((border.sums.places - grid.origin) / grid.steps).astype(np.int64)
    seen, cells, values = np.empty(0, np.int64), [front[:0]], [np.empty((0, 2**dim))]
    for spread in [around[len(around) // 2, None]] + [around] * _MOST_ROUNDS:
        reached = (front[:, None] + spread).reshape(-1, dim)
        reached = np.where(np.isinf(border.problem.tree.period), reached, reached % grid.cells)
        keys = np.setdiff1d(np.ravel_multi_index(reached.T, shape, "clip"), seen)
        if not len(keys):
            break
        seen, fresh = np.append(seen, keys), np.stack(np.unravel_index(keys, shape), axis=1)
        found = _at_corners(border, grid, fresh)
        crossed = (found > 0).any(axis=1) & (found <= 0).any(axis=1) & ~np.isnan(found).any(axis=1)
        cells.append(fresh[crossed])
        values.append(found[crossed])
        front = fresh if len(spread) == 1 else fresh[crossed]
    return np.concatenate(cells), np.concatenate(values)


def _at_corners(border: Border, grid: Grid, cells: Indices) -> Floats:
    corners = (cells[:, None] + corner_offsets(len(grid.cells))).reshape(-1, len(grid.cells))
    keys = np.ravel_multi_index(corners.T, tuple(grid.cells + 1))
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    places, period = wrap(grid.places(corners[first]), border.problem.domain)
    heights: Floats = heights_above(border.patches, places, period)[inverse]
    return heights.reshape(len(cells), -1)
