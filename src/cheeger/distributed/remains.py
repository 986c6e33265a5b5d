"""All that a cut still needs of its tiles once the quotient is cut, so that they can be let go."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats, Integers
from cheeger._core.workers import Workers
from cheeger.distributed.band import Strip
from cheeger.distributed.cloud import Spread
from cheeger.distributed.labels import sent_home
from cheeger.distributed.plan import Fates, Plan
from cheeger.distributed.quotient import Tiles
from cheeger.distributed.tasks import Lazy, each, end_to_end, fold, gathered, keep, require_room
from cheeger.distributed.tiles import Tile
from cheeger.geometry.queries import nearest
from cheeger.geometry.selection import Neighbours
from cheeger.geometry.tree import build_tree
from cheeger.partition.answer import KEPT
from cheeger.partition.aside import closest_in_component

_BYTES_PER_POINT = 165  # of the band and its halo, while it is refined
_BYTES_PER_STRAY = 150


class Remains(NamedTuple):
    """What the workers hold.

    Attributes
    ----------
    bits : list
        For each chunk, the sides of its rows as planned.
    band : lazy or None
        The columns of a `Strip`, if any point may yet change sides.
    strays : lazy or None
        The points set aside, if any are, and the kept points that are nearest to them.
    """

    bits: list[Lazy]
    band: Lazy | None
    strays: Lazy | None


class _Rows(NamedTuple):
    """Points, their rows of the input, and for each its side or, for a stray, its component."""

    points: Floats
    rows: Integers
    marks: NDArray[Any]


def remains_of(cloud: Spread, held: Tiles, plan: Plan) -> Remains:
    """Send the planned sides home, and bring together the band and the strays."""
    columns = (held.by_tile(column) for column in plan.fates)
    shares = held.tiles, held.groups, list(map(Fates, *columns))
    band = strays = None
    if plan.fates.free.any():
        size = plan.counts[plan.fates.near].sum()
        what = f"Refining the {size:,.0f} points near the cut"
        require_room(size * _BYTES_PER_POINT, what, "cut a sample")
        band = gathered(each(_strip, *shares))
    if size := plan.counts[plan.fates.aside_in != KEPT].sum():
        what = f"Labelling the {size:,.0f} points in components below `min_size`"
        require_room(size * _BYTES_PER_STRAY, what, "use a larger `radius`")
        aside = gathered(each(_strays, *shares))
        kept = each(partial(_kept_near, cloud.period), *shares, [aside] * len(held.tiles))
        (strays,) = each(tuple, [[aside, fold(partial(_nearest, cloud.period), kept, aside)]])
    bits, (band, strays) = keep(sent_home(cloud, each(_marked, *shares)), [band, strays])
    waiting = [part for part in (*bits, band, strays) if part is not None]
    cloud.compute(each(len, waiting), "Gathering the band")
    return Remains(bits, band, strays)


def strays_that_turn(period: Floats, moved: Integers, strays: Any) -> tuple[Integers, Integers]:
    """Return the rows and the components of the strays that join the True side."""
    aside, kept = (_Rows(*columns) for columns in strays)
    found = _search(period, kept, aside)
    closest = closest_in_component(found.distances[:, 0], aside.marks)
    turned = (kept.marks ^ np.isin(kept.rows, moved))[found.indices[closest, 0]]
    return aside.rows[turned], np.unique(aside.marks[turned])


def _marked(tile: Tile, groups: Integers, fates: Fates) -> tuple[Integers, Integers]:
    return tile.marks[fates.side[groups]], tile.marks[(fates.aside_in != KEPT)[groups]]


def _strip(tile: Tile, groups: Integers, fates: Fates) -> Strip:
    near = np.flatnonzero(fates.near[groups])
    side, free = fates.side[groups[near]], fates.free[groups[near]]
    return Strip(tile.points.take(near, axis=0), tile.marks[near], side, free)


def _strays(tile: Tile, groups: Integers, fates: Fates) -> _Rows:
    aside = (fates.aside_in != KEPT)[groups]
    return _Rows(tile.points[aside], tile.marks[aside], fates.aside_in[groups[aside]])


def _kept_near(period: Floats, tile: Tile, groups: Integers, fates: Fates, strays: Any) -> _Rows:
    kept = (fates.aside_in == KEPT)[groups]
    found = _Rows(tile.points[kept], tile.marks[kept], fates.side[groups[kept]])
    return _nearest(period, [found], strays)


def _nearest(period: Floats, parts: list[_Rows], strays: Any) -> _Rows:
    """Keep the points that are the nearest to some stray."""
    kept = _Rows(*end_to_end(parts))
    if not len(kept.rows):
        return kept
    rows = np.unique(_search(period, kept, _Rows(*strays)).indices)
    return _Rows(kept.points[rows], kept.rows[rows], kept.marks[rows])


def _search(period: Floats, kept: _Rows, strays: _Rows) -> Neighbours:
    return nearest(build_tree(kept.points, period, Workers(1)), strays.points, 1, Workers(1))
