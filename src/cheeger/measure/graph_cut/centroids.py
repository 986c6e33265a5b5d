"""How far to one side each point's neighbours lie, and how they are spread in that direction."""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger._core.jit import compiled
from cheeger._core.workers import Workers
from cheeger.geometry.pairs.search import Pairs, PairSearch
from cheeger.geometry.pairs.sums import Neighbourhood, Sites

_NOISE_MARGIN = 2.0  # times the square that chance gives an offset is taken off it


class Centroids(NamedTuple):
    """The offsets of some centroids, and the variance and skewness of the neighbours along them.

    All are 0 where chance can account for the offset.
    """

    offsets: Floats
    variances: Floats
    skews: Floats


def centroids_around(
    points: Floats, scales: Floats, sites: Sites, ball: Neighbourhood, workers: Workers
) -> Centroids:
    """Weigh the sites around some of their points, whose axes are multiplied by `scales`."""
    search = PairSearch(points, sites.points, ball.reach, ball.period, workers)
    neighbours, found = sites.take(search.targets.order), Centroids(*np.zeros((3, len(points))))

    def add(pairs: Pairs) -> None:
        rows, room = search.sources.order[pairs.sources], np.empty(len(ball.period))
        _fill(found, rows, pairs, points, scales, neighbours, ball.period, room)

    for _ in search.stream(add):
        pass
    return found


@compiled(reorder=True, borrows=True)
def _fill(
    found: Centroids,
    rows: Integers,
    pairs: Pairs,
    points: Floats,
    scales: Floats,
    neighbours: Sites,
    period: Floats,
    centroid: Floats,
) -> None:
    others, masses = neighbours.points, neighbours.masses
    for index, row in enumerate(rows):
        targets = pairs.targets[pairs.starts[index] : pairs.starts[index + 1]]
        mass = squared = noise = second = third = 0.0
        for target in targets:
            mass += masses[np.uint32(target)]
        for axis in range(len(period)):
            start, scale, total = points[row, axis], scales[row, axis] / mass, 0.0
            for target in targets:
                pull = masses[np.uint32(target)] * scale
                pull *= _offset(start, others[np.uint32(target), axis], period[axis])
                total, noise = total + pull, noise + pull * pull
            centroid[axis] = total
            squared += total * total
        excess = squared - _NOISE_MARGIN * max(noise - squared / len(targets), 0)
        if excess <= 0:
            continue
        for target in targets:
            height = -squared  # above the centroid, times its offset
            for axis in range(len(period)):
                offset = _offset(points[row, axis], others[target, axis], period[axis])
                height += offset * scales[row, axis] * centroid[axis]
            second += masses[target] / mass * height**2
            third += masses[target] / mass * height**3
        found.offsets[row], found.variances[row] = np.sqrt(excess), second / squared
        found.skews[row] = third / second**1.5


@compiled
def _offset(start: float, end: float, period: float) -> float:
    gap = end - start
    return gap - period if gap > period / 2 else gap + period if gap < -period / 2 else gap
