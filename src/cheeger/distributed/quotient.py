"""The quotient of a cloud's ε-graph: coarsened in each tile, and sewn together at the seams."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from cheeger._core.arrays import Floats, Integers, sums_by
from cheeger._core.workers import Workers
from cheeger.distributed.tasks import Lazy, Parcels, each, together
from cheeger.distributed.tiles import TILE_POINTS, Tile, Tiling
from cheeger.geometry.kernels import INDICATOR
from cheeger.geometry.pairs.search import PairSearch
from cheeger.geometry.pairs.sums import Neighbourhood
from cheeger.graph.csr import Graph, Indices, components, from_rows
from cheeger.graph.proximity import Proximity, any_quotient
from cheeger.partition.cloud import Cloud
from cheeger.partition.coarsen import coarsen
from cheeger.partition.inputs import Joining, Prepared, distinct_points, from_points

#: A group or a point is named by its tile's number, shifted by so many bits, plus its own.
TILE_SHIFT = 32
OWN_BITS = (1 << TILE_SHIFT) - 1
_RIM = 0.25  # of a full tile's points, at a usual radius, counted for each tile that needs them


class Rules(NamedTuple):
    """The graph's edges, and whether the size of a point is its degree."""

    edges: Neighbourhood
    by_degree: bool

    def prepared(self, points: Floats, workers: Workers) -> Prepared:
        """Join some points as `cut` does in memory."""
        joining = Joining(self.edges.period, None, self.edges.radius, self.edges.kernel)
        return from_points(distinct_points(points), joining, self.by_degree, workers)


class Patch(NamedTuple):
    """A coarse graph, the distinct points in each vertex, and the weight of the finest graph."""

    graph: Graph
    members: Floats
    weight: float


class Coarsened(NamedTuple):
    """A tile's patch, the vertex of it that holds each point, and its rim on the way to others."""

    patch: Patch
    groups: Indices
    rim: Parcels
    ragged: bool  # the vertices are larger than cells


def coarsened(
    tiling: Tiling, rules: Rules, vertices: int, tile: Tile, index: int, seed: int
) -> Coarsened:
    """Shrink a tile's graph to about so many vertices, none of which spans two components."""
    if not len(tile.points):
        nothing = from_rows(np.zeros(1, int), np.zeros(0, int), np.zeros(0))
        return Coarsened(Patch(nothing, np.zeros(0), 0.0), np.zeros(0, np.int32), {}, False)
    prepared = rules.prepared(tile.points, Workers(1))
    graph, holders = coarsest_of(prepared)
    weight = prepared.graph.weight if isinstance(prepared.graph, Cloud) else graph.weights.sum() / 2
    patch = Patch(graph, np.bincount(holders).astype(float), weight)
    patch, merged = shrunk(patch, vertices, np.random.default_rng(seed))
    groups = merged[holders][prepared.vertices]
    rim = tiling.rim(tile.points, index, rules.edges.reach)
    names = groups[rim] + np.int64(index << TILE_SHIFT)
    parcels = tiling.parcels(tile.points[rim], names, rules.edges.reach)
    return Coarsened(patch, groups, parcels, patch.graph.n < graph.n)


def coarsest_of(prepared: Prepared) -> tuple[Graph, Indices]:
    """Return the graph that is stored, and the vertex of it that holds each position."""
    if isinstance(prepared.graph, Cloud):
        return prepared.graph.quotient, prepared.graph.groups
    return prepared.graph, np.arange(prepared.graph.n, dtype=np.int32)


def shrunk(patch: Patch, vertices: int, rng: np.random.Generator) -> tuple[Patch, Indices]:
    """Coarsen within components, and return also the new vertex of each old one."""
    graph, groups = patch.graph, np.arange(patch.graph.n, dtype=np.int32)
    for level in coarsen(graph, rng, vertices, components(graph)[0]).levels:
        graph, groups = level.graph, level.groups[groups]
    return Patch(graph, sums_by(groups, patch.members), patch.weight), groups


def sewn(parts: list[Lazy], tiling: Tiling, rules: Rules) -> Lazy:
    """Return the whole cloud's `Patch`, with the vertices of the `Coarsened` tiles in turn."""
    rims = tiling.assembled([part.rim for part in parts], _RIM * TILE_POINTS * len(parts))
    seams = each(partial(_seam, rules), rims)
    pairs = [[part.patch, seam] for part, seam in zip(parts, seams, strict=True)]
    return together(partial(_sew, rules.by_degree), pairs)


class _Seam(NamedTuple):
    """The edges from a tile's groups to those of later tiles. `ends` are names, in two rows."""

    ends: Integers
    weights: Floats


def _seam(rules: Rules, rim: Tile) -> _Seam:
    if not rim.owned.any():
        return _Seam(np.zeros((2, 0), np.int64), np.zeros(0))
    tile = rim.marks[rim.owned.argmax()] >> TILE_SHIFT
    wanted = rim.marks >> TILE_SHIFT >= tile
    points, copies, inverse = distinct_points(rim.points[wanted])
    marks = np.empty(len(points), np.int64)
    marks[slice(None) if inverse is None else inverse] = rim.marks[wanted]
    kernel, radius, reach, period = rules.edges
    search = PairSearch(points, None, reach, period, Workers(1))
    order = search.sources.order
    weigh = None if kernel == INDICATOR else partial(kernel.weights, radius=radius)
    names, groups = np.unique(marks[order], return_inverse=True)
    proximity = Proximity(search, weigh, None if copies is None else copies[order])
    graph = any_quotient(proximity, groups.astype(np.int32), len(names))
    ends = np.stack([names.repeat(np.diff(graph.starts)), names[graph.neighbours]])
    across = (ends[0] >> TILE_SHIFT == tile) & (ends[1] >> TILE_SHIFT > tile)
    return _Seam(ends[:, across], graph.weights[across])


def _sew(by_degree: bool, pairs: list[tuple[Patch, _Seam]]) -> Patch:
    patches, seams = zip(*pairs, strict=True)
    graphs = [patch.graph for patch in patches]
    offsets = np.cumsum([0, *(graph.n for graph in graphs)], dtype=np.int32)
    names, across = np.hstack([s.ends for s in seams]), np.hstack([s.weights for s in seams])
    first, second = offsets[names >> TILE_SHIFT] + (names & OWN_BITS).astype(np.int32)
    n, lengths = int(offsets[-1]), np.concatenate([np.diff(graph.starts) for graph in graphs])
    rows = np.concatenate([np.arange(n, dtype=np.int32).repeat(lengths), first, second])
    within = (graph.neighbours + offset for graph, offset in zip(graphs, offsets, strict=False))
    columns = np.concatenate([*within, second, first])
    weights = np.concatenate([*(graph.weights for graph in graphs), across, across])
    matrix = coo_array((weights, (rows, columns)), (n, n)).tocsr()
    sizes = np.concatenate([graph.sizes for graph in graphs])
    if by_degree:
        sizes += sums_by(first, across, n) + sums_by(second, across, n)
    graph = from_rows(matrix.indptr, matrix.indices, matrix.data)._replace(
        sizes=sizes, counts=np.concatenate([graph.counts for graph in graphs])
    )
    members = np.concatenate([patch.members for patch in patches])
    return Patch(graph, members, sum(patch.weight for patch in patches) + across.sum())
