"""Candidates for points that fill many dimensions, where sketches rule out little.

Every pair has to be compared there, and a matrix product is the fastest way.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from cheeger._core.workers import chunks
from cheeger.geometry.blocks import Blocks, Runs
from cheeger.geometry.products import FRAME_ROWS, frame_of, rough_squares, rounding_of
from cheeger.geometry.sampling import sample_of

_PROBED_PAIRS = 512
_FEWEST_PAIRS = 1e5  # fewer are measured in the time that probing takes
# In units of measuring one pair: the cost of sieving a pair, and of passing on one that is close.
_SIEVE_COST, _PASSING_COST = 0.15, 3.0
_TILE = 1024  # targets in one product


def needs_sieve(sources: Blocks, targets: Blocks, reach: float) -> bool:
    """Tell, from random pairs, whether too many have close sketches and yet are far apart."""
    sizes = len(sources.order), len(targets.order)
    if not len(targets.wide) or sizes[0] * sizes[1] < _FEWEST_PAIRS:
        return False
    one, other = np.random.default_rng(0).integers(sizes, size=(_PROBED_PAIRS, 2)).T
    sketched = np.linalg.norm(sources.columns[:, one] - targets.columns[:, other], axis=0)
    gaps = sources.points_at(one) - targets.points_at(other)
    close = np.mean(np.linalg.norm(gaps, axis=1) <= reach)
    return bool(np.mean(sketched <= reach) > _SIEVE_COST + _PASSING_COST * close)


def sieve(sources: Blocks, targets: Blocks, reach: float) -> Callable[[NDArray[np.int64]], Runs]:
    """Return a function that finds, for sources by position, the targets that may be in reach."""
    frame, tiles = frame_of(sample_of(targets.wide, FRAME_ROWS)), chunks(len(targets.order), _TILE)
    placed = [frame.place(targets.wide[targets.order[tile]]) for tile in tiles]

    def runs_of(positions: NDArray[np.int64]) -> Runs:
        asked = frame.place(sources.points_at(positions))
        limits = rounding_of(asked).most((reach / frame.unit) ** 2).astype(np.float32)[:, None]
        found = []
        for tile, points in zip(tiles, placed, strict=True):
            rows, columns = np.divmod(
                np.flatnonzero(rough_squares(asked, points) <= limits), len(points)
            )
            found.append(rows * len(targets.order) + tile.start + columns)
        rows, begins = np.divmod(np.sort(np.concatenate(found)), len(targets.order))
        starts = np.searchsorted(rows, np.arange(len(positions) + 1))
        return Runs(starts, np.column_stack([begins, begins + 1]))

    return runs_of
