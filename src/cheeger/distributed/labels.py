"""From the sides of a quotient's vertices back to the rows of the input."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.workers import Workers
from cheeger.distributed.chunks import from_parts
from cheeger.distributed.cloud import Spread
from cheeger.distributed.tasks import (
    Lazy,
    Parcels,
    each,
    exchange,
    fold,
    gathered,
    keep,
    pooled,
    require_room,
)
from cheeger.distributed.tiles import Tile
from cheeger.geometry.queries import nearest
from cheeger.geometry.tree import build_tree
from cheeger.graph.csr import Indices
from cheeger.partition.answer import KEPT

_BYTES_PER_STRAY = 150


class Verdict(NamedTuple):
    """The side and the stray component of each group of a tile, and its points that moved."""

    side: Flags
    strays: Integers
    moved: Integers

    def sides(self, groups: Indices) -> Flags:
        """Return the side of each point."""
        side: Flags = self.side[groups]
        side[self.moved] ^= True
        return side


class Tiles(NamedTuple):
    """The tiles, whose marks are rows of the input, and the group of each of their points."""

    tiles: list[Lazy]
    groups: list[Lazy]


def sides_of_strays(cloud: Spread, held: Tiles, verdicts: list[Verdict], count: float) -> Flags:
    """Return, by component, the side of the kept point nearest to each that was set aside."""
    require_room(
        count * _BYTES_PER_STRAY,
        f"Labelling the {count:,.0f} points in components below `min_size`",
        "use a larger `radius`",
    )
    strays = gathered(each(_strays, *held, verdicts))
    parts = 1 + max(int(verdict.strays.max(initial=KEPT)) for verdict in verdicts)
    found = each(partial(_nearest, cloud.period, parts), *held, verdicts, [strays] * len(verdicts))
    sides: Flags = cloud.compute(fold(_nearer, found), "Labelling strays")[1] > 0
    return sides


def lazy_labels(cloud: Spread, held: Tiles, verdicts: list[Verdict]) -> tuple[Any, Any]:
    """Return the sides and the marks for the rows set aside, in the input's order and chunks.

    The workers keep two bits for each row, and can let the points go.
    """
    lengths = np.diff(cloud.starts).tolist()
    parcels = each(partial(_by_chunk, cloud.starts), *held, verdicts)
    (bits,) = keep(each(_packed, exchange(pooled(parcels), len(lengths)), lengths))
    cloud.compute(each(len, bits), "Labelling")
    sides, aside = (each(partial(_unpacked, which), bits, lengths) for which in range(2))
    return from_parts(sides, lengths, bool), from_parts(aside, lengths, bool)


def _strays(tile: Tile, groups: Indices, verdict: Verdict) -> list[Any]:
    parts = verdict.strays[groups]
    return [tile.points[parts != KEPT], parts[parts != KEPT]]


def _nearest(
    period: Floats, count: int, tile: Tile, groups: Indices, verdict: Verdict, strays: list[Any]
) -> Floats:
    """Return each component's distance from this tile's kept points, and the nearest one's side."""
    (points, parts), kept = strays, verdict.strays[groups] == KEPT
    found = np.repeat([[np.inf], [0.0]], count, axis=1)
    if kept.any():
        tree = build_tree(tile.points[kept], period, Workers(1))
        rows, distances = (each[:, 0] for each in nearest(tree, points, 1, Workers(1)))
        order = np.argsort(distances, kind="stable")
        present, firsts = np.unique(parts[order], return_index=True)
        closest = order[firsts]
        found[:, present] = distances[closest], verdict.sides(groups)[kept][rows[closest]]
    return found


def _nearer(several: list[Floats]) -> Floats:
    stacked = np.array(several)
    return np.asarray(np.take_along_axis(stacked, stacked[:, :1].argmin(axis=0)[None], 0)[0])


def _by_chunk(starts: Integers, tile: Tile, groups: Indices, verdict: Verdict) -> Parcels:
    """Address the rows that are True, and those set aside, to the chunks that they came from."""
    marked = tile.marks[verdict.sides(groups)], tile.marks[(verdict.strays != KEPT)[groups]]
    pieces = zip(
        *(np.split(rows, np.searchsorted(rows, starts[1:-1])) for rows in marked), strict=True
    )
    return {
        chunk: [[(rows - starts[chunk]).astype(np.uint32) for rows in piece]]
        for chunk, piece in enumerate(pieces)
        if any(map(len, piece))
    }


def _packed(pieces: list[list[Integers]], length: int) -> NDArray[np.uint8]:
    flags = np.zeros((2, length), bool)
    for inside, aside in pieces:
        flags[0, inside] = flags[1, aside] = True
    return np.packbits(flags, axis=1)


def _unpacked(which: int, bits: NDArray[np.uint8], length: int) -> Flags:
    return np.unpackbits(bits[which], count=length).view(bool)
