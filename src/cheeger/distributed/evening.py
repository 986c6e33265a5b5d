"""Merging copies, and thinning the clumps of a very uneven cloud, tile by tile."""

from functools import partial

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger._core.workers import Workers
from cheeger.distributed.chunks import Codes
from cheeger.distributed.cloud import Spread, spread
from cheeger.distributed.tasks import Parcels, each, gathered, keep, require_room
from cheeger.distributed.tiles import Tile, Tiling, tiling_for
from cheeger.geometry.box import upright
from cheeger.geometry.queries import nearest
from cheeger.geometry.sampling import sample_of
from cheeger.geometry.tree import Tree, build_tree
from cheeger.measure.graph_cut.estimator import without_copies
from cheeger.measure.graph_cut.evening import Crowding, crowding, judge, thinned
from cheeger.measure.graph_cut.radius import SPACING_PROBES

_BYTES_PER_POINT = 120  # of the border, while it is judged
# A point goes to every tile within a ball that holds about so many others, which is three times as
# many as `crowding` looks at. The ball's size is judged from a few neighbours in the sample.
_IN_HALO, _SAMPLED = 36, 6


def evened(cloud: Spread, dim: int) -> tuple[Spread, Floats | None]:
    """Return the cloud, thinned if need be, and probes on its border if that sets the spacing."""
    tiling = tiling_for(cloud, cloud.sample.points)
    sample = build_tree(cloud.sample.points, cloud.period, Workers(1))
    shrink = (_IN_HALO / _SAMPLED * len(cloud.sample.points) / cloud.n) ** (1 / dim)
    parcels = cloud.each(partial(_parcels, tiling, sample, shrink))
    (tiles,) = keep(each(merge_copies, tiling.assembled(parcels, cloud.n)))
    (borders,) = keep(each(partial(_border, cloud.period), tiles))
    size = sum(cloud.compute(each(_count, borders), "Evening out"))
    what = f"The {size:,} points beside another class, in so uneven a cloud,"
    require_room(size * _BYTES_PER_POINT, what, "measure a sample")
    (judged,) = each(partial(_judged, dim), [gathered(borders)])
    reference, probes = cloud.compute(judged, "Evening out")
    if reference is None:
        return cloud, probes
    (parts,) = keep(each(partial(_thinned, cloud.period, reference, dim), tiles, range(len(tiles))))
    chunks = cloud.chunks._replace(parts=[(part,) for part in parts])
    return spread(chunks, upright(cloud.reader.domain)[1], cloud.workers), None


def merge_copies(tile: Tile) -> Tile:
    """Keep one of each set of a tile's points that agree in place and side."""
    points, both = without_copies(tile.points, 2.0 * tile.marks + tile.owned)
    return Tile(points, (both // 2).astype(np.int8), both % 2 > 0)


def _parcels(tiling: Tiling, sample: Tree, shrink: float, points: Floats, codes: Codes) -> Parcels:
    if not len(points):
        return {}
    radii = nearest(sample, points, _SAMPLED, Workers(1)).distances[:, -1]
    return tiling.parcels(points, codes.astype(np.int8), shrink * radii)


def _crowding(period: Floats, tile: Tile) -> Crowding:
    tree = build_tree(tile.points, period, Workers(1))
    return crowding(tree, tile.marks.astype(float), Workers(1))


def _border(period: Floats, tile: Tile) -> list[Floats]:
    if not len(tile.points):
        return [tile.points, np.zeros(0), np.zeros(0)]
    _, radii, jumps = _crowding(period, tile)
    return [column[tile.owned & (jumps > 0)] for column in (tile.points, radii, jumps)]


def _count(border: list[Floats]) -> int:
    return len(border[0])


def _judged(dim: int, border: list[Floats]) -> tuple[float | None, Floats | None]:
    points, radii, jumps = border
    reference, rows = judge(radii, jumps, dim)
    return reference, None if rows is None else sample_of(points[rows], SPACING_PROBES)


def _thinned(
    period: Floats, reference: float, dim: int, tile: Tile, seed: int
) -> tuple[Floats, Flags]:
    kept = tile.owned
    if kept.any():
        kept = kept & thinned(_crowding(period, tile), reference, dim, np.random.default_rng(seed))
    return tile.points[kept], tile.marks[kept] > 0
