"""From the rows that were given to a weighted graph that stands for the space they sample."""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.workers import Workers, chunks
from cheeger.continuum.cells import Cells, measure_cells
from cheeger.continuum.tangents import Neighbourhoods
from cheeger.geometry.box import Box, as_box, wrap
from cheeger.geometry.dimension import as_dimension, intrinsic_dimension
from cheeger.geometry.duplicates import find_copies
from cheeger.geometry.kernels import ball_volume
from cheeger.geometry.nearest import as_rows, nearest
from cheeger.geometry.tree import build_tree
from cheeger.graph.csr import Graph, Indices, components
from cheeger.graph.knn import from_lists

FEWEST_POINTS = 100
MOST_DIM = 8  # beyond it, even millions of points are only a few across
# By dimension: enough to close a Voronoi cell. On a curve, enough to bridge the widest random gap.
_NEIGHBOURS = {1: 32, 2: 26, 3: 36, 4: 48}
_MOST_NEIGHBOURS = 64
# The squared mean step over the mean squared step is about 0.6 on an edge, and near 0 inside.
_EDGE_DRIFT = 0.6
_RIM = 1.02  # just above 1, so that the last neighbour of a list still has an edge


class Space(NamedTuple):
    """A sampled space, with lengths in units of `unit`.

    The vertices of `graph` are the points of `near`. Its sizes are their volumes, and the weight of
    a smooth cut is about its perimeter. `vertices` gives the vertex of each row of the input, which
    for one of the `strays` is the nearest.
    """

    near: Neighbourhoods
    graph: Graph
    chances: Floats
    cells: Cells
    pieces: Indices
    domain: Box | None
    unit: float
    rows: Integers
    vertices: Integers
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
        marks: Flags = (side.take(self.near.indices) != side[:, None]).any(axis=1)
        return marks


def build_space(points: Floats, dim: int | None, domain: Box | None, workers: Workers) -> Space:
    """Merge copies, leave out strays, and weigh what is left."""
    dim = as_dimension(dim, points)
    wrapped, period = wrap(points, domain)
    copies = find_copies(wrapped)
    distinct = wrapped[copies.first]
    near, rows = _neighbourhoods(distinct, period, dim, workers)
    kept = _in_bulk(near)
    vertices = np.full(len(distinct), -1)
    if not kept.all():
        rows = np.sort(rows[kept])
        near, order = _neighbourhoods(distinct[rows], period, dim, workers)
        rows = rows[order]
    vertices[rows] = np.arange(len(rows))
    strays = vertices < 0
    if strays.any():
        found = nearest(as_rows(near.points), 1, workers, as_rows(distinct[strays]), period)
        vertices[strays] = found.indices[:, 0]

    unit = float(np.median(near.distances[:, -1]))
    near = Neighbourhoods(
        near.points / unit, period / unit, near.dim, near.indices, near.distances / unit
    )
    cells = measure_cells(near, workers)
    volumes = cells.volumes
    chances, weights = _weights(near, volumes, workers)
    graph = from_lists(near.indices, weights)._replace(sizes=volumes)
    left_out = int(copies.counts[strays].sum())
    box = as_box(domain, len(period))
    box = box and Box(np.divide(box.low, unit), np.divide(box.high, unit), box.periodic)
    return Space(
        near,
        graph,
        chances,
        cells,
        components(graph)[0],
        box,
        unit,
        copies.first[rows],
        vertices[copies.inverse],
        left_out,
    )


def _neighbourhoods(
    points: Floats, period: Floats, dim: int | None, workers: Workers
) -> tuple[Neighbourhoods, Integers]:
    """Put near points side by side in memory, and list their neighbours. Also return the order."""
    if len(points) < FEWEST_POINTS:
        raise ValueError(
            f"points must hold at least {FEWEST_POINTS} distinct points to describe a space; got "
            f"{len(points)}. For the best cut of a small cloud, use `cheeger.cut`."
        )
    tree = build_tree(points, period, workers)
    dim = dim or intrinsic_dimension(points, period, workers, tree)
    if dim > MOST_DIM:
        raise ValueError(
            f"The points fill {dim} dimensions, and no sample resolves more than {MOST_DIM}. If "
            "they lie near a manifold, give its dimension as `dim`; otherwise use `cheeger.cut`."
        )
    points = points[tree.blocks.order]
    count = min(_NEIGHBOURS.get(dim, _MOST_NEIGHBOURS), len(points) // 5)
    indices, distances = nearest(as_rows(points), count, workers, period=period)
    return Neighbourhoods(points, period, dim, indices, distances), tree.blocks.order


def _in_bulk(near: Neighbourhoods) -> Flags:
    """Mark the groups of mutual neighbours that outnumber a list, and the points that they list."""
    mutual = near.distances <= near.distances[:, -1][near.indices]
    starts = np.append(0, np.cumsum(mutual.sum(axis=1)))
    nothing = np.empty(0)
    groups = components(
        Graph(starts, near.indices[mutual], nothing, np.empty(len(mutual)), nothing)
    )[0]
    kept: Flags = (np.bincount(groups) > near.indices.shape[1])[groups]
    if not kept.all():
        kept[near.indices[kept]] = True
    return kept


def _weights(near: Neighbourhoods, volumes: Floats, workers: Workers) -> tuple[Floats, Floats]:
    """Return, for each listed pair, the chance of a random step and the weight of an edge.

    The chances integrate a smooth kernel over the cells, so the walk has almost no drift. The edges
    are scaled so that a plane of unit area cuts a weight of 1, at any density.
    """
    chances, weights = np.empty(near.indices.shape), np.empty(near.indices.shape)
    mean_cosine = 2 * ball_volume(near.dim - 1) / (near.dim * ball_volume(near.dim))

    def weigh(part: slice) -> None:
        distances, own = near.distances[part], volumes[part]
        pulls = (_RIM - np.square(distances / distances[:, -1:])) * volumes[near.indices[part]]
        chances[part] = _without_drift(
            pulls / (pulls.sum(axis=1) + _RIM * own)[:, None], near.flattened(part)
        )
        totals = mean_cosine * np.einsum("ij,ij->i", pulls, distances)
        weights[part] = pulls * (own / totals)[:, None]

    workers.map(weigh, chunks(len(volumes), near.chunk))
    return chances, weights


def _without_drift(chances: Floats, flat: Floats) -> Floats:
    """Tilt the chances so that the mean step is zero, except at an edge, which turns a walk back."""
    moments = chances[..., None] * flat
    drift, spread = chances[:, None] @ flat, moments.mT @ flat
    ridge = 1e-9 * np.trace(spread, axis1=1, axis2=2)[:, None, None] * np.eye(flat.shape[2])
    tilt = np.linalg.solve(spread + ridge, drift.mT)
    tilt *= np.clip(2 - 2 * (drift @ tilt) / _EDGE_DRIFT, 0, 1)
    tilted: Floats = np.maximum(chances - (moments @ tilt)[..., 0], 0)
    return tilted
