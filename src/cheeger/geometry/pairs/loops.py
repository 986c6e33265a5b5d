"""The compiled loops over the pairs of a batch of blocks.

Each gathers a block's candidate neighbours once, into contiguous columns, and then runs every
point of the block along them in loops that have no branch and so vectorise.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats
from cheeger._core.jit import compiled
from cheeger.geometry.blocks import Runs, bounding_box, interval_gap, squared_distances

_TILE = 512  # so many candidates stay in the first-level cache while a block runs along them


class Batch(NamedTuple):
    """Some sources, as (begin, end) `spans` of positions, and the `runs` of targets near each."""

    spans: NDArray[np.int64]
    runs: Runs
    sources: Floats
    targets: Floats
    period: Floats
    squared_reach: float


class Candidates(NamedTuple):
    """Room for one block's candidates, and for working on them."""

    columns: Floats
    positions: NDArray[np.int32]
    kept: NDArray[np.uint32]
    squared: Floats
    point: Floats
    low: Floats
    high: Floats


def room_for(batch: Batch) -> Candidates:
    """Allocate enough for any block of the batch."""
    axes, most = len(batch.period), int(run_sizes(batch.runs).max()) + 1
    return Candidates(
        np.empty((axes, most)),
        np.empty(most, np.int32),
        np.empty(most, np.uint32),
        np.empty(most),
        *np.empty((3, axes)),
    )


def run_sizes(runs: Runs) -> NDArray[np.int64]:
    """Count the targets in each block's runs."""
    sizes = np.zeros(len(runs.starts) - 1, np.int64)
    _add_run_sizes(sizes, runs)
    return sizes


@compiled
def _add_run_sizes(sizes: NDArray[np.int64], runs: Runs) -> None:
    for block in range(len(sizes)):
        for run in range(runs.starts[block], runs.starts[block + 1]):
            sizes[block] += runs.bounds[run, 1] - runs.bounds[run, 0]


@compiled
def gather(room: Candidates, batch: Batch, block: int) -> int:
    """Copy the targets within reach of a block's bounding box into `room`, and count them."""
    targets, bounds, period = batch.targets, batch.runs.bounds, batch.period
    columns, positions, kept, squared = room.columns, room.positions, room.kept, room.squared
    bounding_box(room.low, room.high, batch.sources, batch.spans[block, 0], batch.spans[block, 1])
    total = 0
    for run in range(batch.runs.starts[block], batch.runs.starts[block + 1]):
        begin, size, into = (
            np.uint64(bounds[run, 0]),
            bounds[run, 1] - bounds[run, 0],
            np.uint64(total),
        )
        for j in range(size):
            positions[into + np.uint64(j)] = begin + np.uint64(j)
        for axis in range(len(period)):
            for j in range(size):
                columns[axis, into + np.uint64(j)] = targets[axis, begin + np.uint64(j)]
        total += size
    for axis in range(len(period)):
        low, high, length = room.low[axis], room.high[axis], period[axis]
        for j in range(total):
            gap = interval_gap(low, high, columns[axis, j], columns[axis, j], length)
            squared[j] = squared[j] + gap * gap if axis else gap * gap
    count = 0
    for j in range(total):
        kept[np.uint64(count)] = j
        count += squared[j] <= batch.squared_reach
    for j in range(count):
        positions[j] = positions[kept[j]]
    for axis in range(len(period)):
        for j in range(count):
            columns[axis, j] = columns[axis, kept[j]]
    return count


@compiled(inline=True)
def measure_from(room: Candidates, batch: Batch, source: int, begin: int, count: int) -> None:
    """Fill `room.squared[:count]` with a source's squared distances to some candidates."""
    for axis in range(len(room.point)):
        room.point[axis] = batch.sources[axis, source]
    squared_distances(room.squared, room.point, room.columns, begin, count, batch.period)


@compiled
def add_degrees(degrees: NDArray[np.int64], room: Candidates, batch: Batch) -> None:
    """Add to `degrees`, by position, the number of targets within reach of each source."""
    squared, limit = room.squared, batch.squared_reach
    for block in range(len(batch.spans)):
        count = gather(room, batch, block)
        for begin in range(0, count, _TILE):
            size = min(_TILE, count - begin)
            for source in range(batch.spans[block, 0], batch.spans[block, 1]):
                measure_from(room, batch, source, begin, size)
                hits = 0
                for j in range(size):
                    hits += squared[j] <= limit
                degrees[source] += hits


@compiled
def fill_pairs(
    starts: NDArray[np.int64],
    targets: NDArray[np.int32],
    squares: Floats,
    room: Candidates,
    batch: Batch,
) -> None:
    """List the targets within reach of each source in turn, with their squared distances."""
    squared, positions, limit = room.squared, room.positions, batch.squared_reach
    found = row = 0
    for block in range(len(batch.spans)):
        count = gather(room, batch, block)
        for source in range(batch.spans[block, 0], batch.spans[block, 1]):
            measure_from(room, batch, source, 0, count)
            for j in range(count):
                targets[np.uint64(found)], squares[np.uint64(found)] = positions[j], squared[j]
                found += squared[j] <= limit
            row += 1
            starts[row] = found


@compiled
def fill_block_pairs(
    links: NDArray[np.int64],
    degrees: NDArray[np.int64],
    block_of: NDArray[np.int32],
    room: Candidates,
    batch: Batch,
) -> int:
    """Fill `links` with (source block, target block, pairs within reach), and count its rows.

    The sources are the targets. Pairs within one block are left out of `links`, but not `degrees`.
    """
    squared, positions, limit = room.squared, room.positions, batch.squared_reach
    hits, others, found = np.zeros(len(squared), np.int64), room.kept, 0
    for block in range(len(batch.spans)):
        count = gather(room, batch, block)
        for source in range(batch.spans[block, 0], batch.spans[block, 1]):
            measure_from(room, batch, source, 0, count)
            degree = 0
            for j in range(count):
                hits[j] += squared[j] <= limit
                degree += squared[j] <= limit
            degrees[source] = degree
        # The candidates of one block are consecutive: keep a running total, and note where it ends.
        own, total, ended = block_of[batch.spans[block, 0]], 0, 0
        for j in range(count):
            others[j] = block_of[np.uint32(positions[j])]
        others[count] = len(block_of)
        for j in range(count):
            total, hits[j] = total + hits[j], 0
            others[np.uint64(ended)], squared[np.uint64(ended)] = others[j], total
            ended += others[j] != others[j + 1]
        before = 0.0
        for j in range(ended):
            links[found, 0], links[found, 1], links[found, 2] = own, others[j], squared[j] - before
            found += (squared[j] > before) & (others[j] != own)
            before = squared[j]
    return found
