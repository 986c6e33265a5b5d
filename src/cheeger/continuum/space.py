"""From the rows that were given to a weighted graph that stands for the space they sample."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.workers import Workers
from cheeger.continuum.cells import Cells, measure_cells
from cheeger.continuum.tangents import Neighbourhoods
from cheeger.continuum.weights import edge_weights, step_chances, summable
from cheeger.geometry.box import Box, as_box, wrap
from cheeger.geometry.dimension import as_dimension, intrinsic_dimension
from cheeger.geometry.duplicates import find_copies
from cheeger.geometry.neighbours.rows import as_rows
from cheeger.geometry.neighbours.search import find_neighbours
from cheeger.geometry.strays import find_strays
from cheeger.geometry.tree import build_tree
from cheeger.graph.csr import Graph, Indices, components
from cheeger.graph.lists import from_lists

_FEWEST_POINTS = 100
_MOST_DIM = 8  # beyond it, even millions of points are only a few across
# By dimension: enough to close a Voronoi cell. On a curve, enough to bridge the widest random gap.
_NEIGHBOURS = {1: 32, 2: 26, 3: 36, 4: 48}
_MOST_NEIGHBOURS = 64
_TWIN_GAP = 1e-3  # of a neighbourhood's radius
_MANY_TWINS = 0.05  # of the points: chance gives fewer, and fewer do no harm


class Space(NamedTuple):
    """A sampled space. Its vertices are the points of `near`, and its lengths are in `unit`s."""

    near: Neighbourhoods
    domain: Box | None
    unit: float
    cells: Cells
    graph: Graph  # the sizes are volumes, and the weight of a smooth cut is about its perimeter
    chances: NDArray[np.float32]  # of a step to each listed neighbour
    pieces: Indices  # the connected component of each vertex
    rows: Integers  # a row of the input for each vertex
    vertices: Integers  # the vertex of each row; for a stray, the nearest
    strays: int

    @property
    def dim(self) -> int:
        """The intrinsic dimension."""
        return self.near.dim

    @property
    def volume(self) -> float:
        """The volume of the whole, in the units of the input."""
        return float(self.graph.sizes.sum() * self.unit**self.dim)

    def on_border(self, side: Flags) -> Flags:
        """Mark the vertices that list a neighbour on the other side."""
        return np.asarray((side[self.near.indices] != side[:, None]).any(axis=1))


def build_space(points: Floats, dim: int | None, domain: Box | None, workers: Workers) -> Space:
    """Merge copies, leave out strays, and weigh what is left."""
    dim, box = as_dimension(dim, points), as_box(domain, points.shape[1])
    wrapped, period = wrap(points, box)
    copies = find_copies(wrapped)
    distinct = wrapped[copies.first]
    near, rows, stray = _sifted(distinct, period, dim, workers)
    vertices = np.full(len(distinct), -1)
    vertices[rows] = np.arange(len(rows))
    if (dropped := vertices < 0).any():
        found = find_neighbours(
            as_rows(near.points), 1, workers, as_rows(distinct[dropped]), period
        )
        vertices[dropped] = found.indices[:, 0]

    unit = float(np.median(near.distances[:, -1]))
    near = near._replace(
        points=near.points / unit, period=period / unit, distances=near.distances / unit
    )
    cells = measure_cells(near, workers)
    graph = from_lists(near.indices, edge_weights(near, cells.volumes, workers))
    return Space(
        near,
        box and Box(np.divide(box.low, unit), np.divide(box.high, unit), box.periodic),
        unit,
        cells,
        graph._replace(sizes=summable(cells.volumes)),
        step_chances(near, cells, workers),
        components(graph)[0],
        copies.first[rows],
        vertices[copies.inverse],
        int(copies.counts[stray].sum()),
    )


def _sifted(
    points: Floats, period: Floats, dim: int | None, workers: Workers
) -> tuple[Neighbourhoods, Integers, Flags]:
    """Return the neighbourhoods of the points that are kept, their rows, and the strays."""
    stray = find_strays(points)
    near, rows = _neighbourhoods(points, np.flatnonzero(~stray), period, dim, workers)
    stray[rows] = ~_in_bulk(near)
    kept = ~stray[rows] & ~_twins(near)
    if not kept.all():  # start afresh, so that the others leave no trace
        del near
        near, rows = _neighbourhoods(points, np.sort(rows[kept]), period, dim, workers)
    return near, rows, stray


def _neighbourhoods(
    cloud: Floats, rows: Integers, period: Floats, dim: int | None, workers: Workers
) -> tuple[Neighbourhoods, Integers]:
    """List the neighbours among some rows, reordered so that near points are near in memory."""
    points = cloud[rows]
    if len(points) < _FEWEST_POINTS:
        raise ValueError(
            f"points must hold at least {_FEWEST_POINTS} distinct points, strays apart, to "
            f"describe a space; got {len(points)}. For the best cut of a small cloud, use cut()."
        )
    tree = build_tree(points, period, workers)
    dim = dim or intrinsic_dimension(points, period, workers, tree)
    if dim > _MOST_DIM:
        raise ValueError(
            f"The points fill {dim} dimensions, and no sample resolves more than {_MOST_DIM}. If "
            "they lie near a manifold, give its dimension as `dim`; otherwise use cut()."
        )
    points = points[tree.blocks.order]
    count = min(_NEIGHBOURS.get(dim, _MOST_NEIGHBOURS), len(points) // 5)
    indices, distances = find_neighbours(as_rows(points), count, workers, period=period)
    return Neighbourhoods(points, period, dim, indices, distances), rows[tree.blocks.order]


def _in_bulk(near: Neighbourhoods) -> Flags:
    """Mark the groups of mutual neighbours that outnumber a list, and the points that they list."""
    mutual = near.distances <= near.distances[:, -1][near.indices]
    starts, unweighted = np.append(0, np.cumsum(mutual.sum(axis=1))), np.empty(0)
    ones = np.ones(len(mutual))
    groups = components(Graph(starts, near.indices[mutual], unweighted, ones, ones))[0]
    kept: Flags = (np.bincount(groups) > near.indices.shape[1])[groups]
    if not kept.all():
        kept[near.indices[kept]] = True
    return kept


def _twins(near: Neighbourhoods) -> Flags:
    """Mark the points that all but repeat an earlier one, if they are crowding the lists."""
    close = near.distances < _TWIN_GAP * near.distances[:, -1:]
    twins = np.asarray((close & (near.indices < np.arange(len(close))[:, None])).any(axis=1))
    return twins if twins.mean() > _MANY_TWINS else np.zeros_like(twins)
