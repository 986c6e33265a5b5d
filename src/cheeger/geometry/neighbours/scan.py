"""Exact neighbours, by comparing each query with every row.

Rough distances rule out nearly all the pairs. The rest are measured by subtracting coordinates,
which keeps the digits of far-off clusters.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats
from cheeger._core.jit import compiled
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.blocks import squared_distance
from cheeger.geometry.neighbours.lists import offer, open_lists
from cheeger.geometry.neighbours.rows import Rows
from cheeger.geometry.products import (
    FARTHEST,
    FRAME_ROWS,
    Frame,
    Singles,
    frame_of,
    places_up_to,
    rough_squares,
    rounding_of,
)
from cheeger.geometry.selection import Neighbours

_TILE, _QUERIES_PER_CHUNK = 1024, 256  # their rough distances stay in the second-level cache
_VALUES_PER_SLAB = 1 << 22  # rows held as float64 at a time: 32 MB


class _Block(NamedTuple):
    """Consecutive rows, from the row `first`, as they are and as `placed` in a frame."""

    first: int
    exact: Floats
    placed: Singles


def scan(points: Rows, queries: Rows, count: int, workers: Workers) -> Neighbours:
    """Return the `count` nearest of `points` to each query."""
    found, frame = open_lists(queries.n, count), frame_of(points.sample(FRAME_ROWS).read())
    tiles = chunks(points.n, _TILE)
    for slab in chunks(len(tiles), _VALUES_PER_SLAB // (_TILE * points.width) + 1):
        blocks = [_block(points, tile, frame) for tile in tiles[slab]]
        _scan_slab(found, blocks, queries, frame, workers)
    np.sqrt(found.distances, out=found.distances)
    np.maximum(found.indices, 0, out=found.indices)  # where a distance has overflowed
    return found


def _block(rows: Rows, part: slice, frame: Frame) -> _Block:
    exact = rows.take(part).read()
    return _Block(part.start, exact, frame.place(exact))


def _scan_slab(
    found: Neighbours, tiles: list[_Block], queries: Rows, frame: Frame, workers: Workers
) -> None:
    count = found.indices.shape[1]

    def compare(part: slice) -> None:
        asked, places = _block(queries, part, frame), np.empty(_TILE, np.uint32)
        rounding = rounding_of(asked.placed)
        for tile in tiles:
            rough = rough_squares(asked.placed, tile.placed)
            needs = found.distances[part, -1] / frame.unit**2
            if tile.first == 0 and count <= rough.shape[1]:  # spares the lists most insertions
                needs = rounding.most(np.partition(rough, count - 1)[:, count - 1])
                needs[needs > FARTHEST] = np.inf  # those may have been clipped
            _offer_close(found, asked, tile, rough, rounding.most(needs), places)

    workers.map(compare, chunks(queries.n, _QUERIES_PER_CHUNK), "Finding neighbours")


@compiled(borrows=True)
def _offer_close(
    found: Neighbours,
    asked: _Block,
    tile: _Block,
    rough: Singles,
    limits: Floats,
    places: NDArray[np.uint32],
) -> None:
    for query in range(len(rough)):
        for row in places[: places_up_to(places, rough[query], limits[query])]:
            square = squared_distance(asked.exact[query], tile.exact[row])
            offer(found, asked.first + query, tile.first + row, square)
