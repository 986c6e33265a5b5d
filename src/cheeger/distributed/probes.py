"""The neighbourhoods of a few chosen rows, from which a cloud's spacing is judged.

The rows are those that the functions for arrays choose, so both arrive at the same radius.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats, Integers, sums_by
from cheeger._core.workers import Workers
from cheeger.distributed.chunks import Codes
from cheeger.distributed.cloud import Spread
from cheeger.distributed.tasks import end_to_end, fold
from cheeger.geometry.duplicates import find_copies
from cheeger.geometry.queries import nearest
from cheeger.geometry.tree import build_tree
from cheeger.sampling.fine_structure import window_on, within_window

#: Which of a chunk's rows take part: packed bits, or None for all.
Thinning: TypeAlias = NDArray[np.uint8] | None


class Clumps(NamedTuple):
    """The points nearest to some probes, and how many times each was given."""

    points: Floats
    copies: Floats

    def distinct_share(self, probes: Floats, period: Floats) -> float:
        """Estimate the share of the cloud's rows that are left when copies are merged."""
        rows = nearest(build_tree(self.points, period, Workers(1)), probes, 1, Workers(1)).indices
        return float(np.mean(1 / self.copies[rows]))


def points_at(cloud: Spread, rows: Integers) -> Floats:
    """Fetch the points in some rows."""
    order = np.argsort(rows)
    wanted = [
        rows[order][first:last] - start
        for (first, last), start in zip(
            pairwise(np.searchsorted(rows[order], cloud.starts)), cloud.starts, strict=False
        )
    ]
    parts = [
        part for part, some in zip(cloud.each(_take, wanted), wanted, strict=True) if len(some)
    ]
    points: Floats = cloud.compute(fold(np.concatenate, parts), "Choosing the radius")
    return points[np.argsort(order)]


def window_part(cloud: Spread) -> Floats:
    """Fetch the points of a small cube, which show any fine structure."""
    parts = cloud.each(partial(_in_window, window_on(cloud.sample.points, cloud.n)))
    points: Floats = cloud.compute(fold(np.concatenate, parts), "Choosing the radius")
    return points


def clumps_around(
    cloud: Spread, probes: Floats, count: int, thinning: Sequence[Thinning] | None = None
) -> Clumps:
    """Find the `count` distinct points nearest to each probe, which is itself one of them."""
    search = _Search(probes, count, cloud.period)
    parts = cloud.each(search.in_chunk, thinning or [None] * len(cloud.chunks.parts))
    clumps: Clumps = cloud.compute(fold(partial(_merged, search), parts), "Choosing the radius")
    return clumps


class _Search(NamedTuple):
    probes: Floats
    neighbours: int
    period: Floats

    def in_chunk(self, points: Floats, _: Codes, thinning: Thinning) -> Clumps:
        if thinning is not None:
            taken = np.unpackbits(thinning, count=len(points))
            points = points.compress(taken, axis=0)
        return self.among(Clumps(points, np.broadcast_to(1.0, len(points))))

    def among(self, given: Clumps) -> Clumps:
        points, copies = given
        if not len(points):
            return given
        tree, count = build_tree(points, self.period, Workers(1)), min(self.neighbours, len(points))
        rows = np.unique(nearest(tree, self.probes, count, Workers(1)).indices)
        if len(find_copies(points[rows]).first) == len(rows):
            return Clumps(points[rows], copies[rows])
        first, inverse, _ = find_copies(points)
        return self.among(Clumps(points[first], sums_by(inverse, copies)))


def _take(points: Floats, _: Codes, rows: Integers) -> Floats:
    return points[rows]


def _in_window(window: Floats, points: Floats, _: Codes) -> Floats:
    return within_window(window, points)


def _merged(search: _Search, parts: list[Clumps]) -> Clumps:
    return search.among(Clumps(*end_to_end(parts)))
