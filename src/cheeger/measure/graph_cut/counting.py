"""The weight of the cut between two classes, from the points near their border alone."""

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger._core.workers import Workers
from cheeger.geometry.box import shortest
from cheeger.geometry.interface import near_interface
from cheeger.geometry.kernels import INDICATOR, Kernel
from cheeger.geometry.pairs.search import PairSearch, reach_of
from cheeger.geometry.pairs.sums import Neighbourhood, Sites, pair_sums
from cheeger.geometry.sampling import sample_of

_SECONDS_TO_TAKE = 2e-8  # for each row, which is seldom in the cache
_PAIRED = 1024  # points, which give a share to within 2%


def neighbourhood(kernel: Kernel, radius: float, points: Floats, period: Floats) -> Neighbourhood:
    """Return the edges of the graph of `kernel` at `radius`."""
    return Neighbourhood(kernel, radius, reach_of(radius * kernel.support, points, period), period)


def joined_share(points: Floats, edges: Neighbourhood) -> float:
    """Estimate the share of all pairs of points that are within reach."""
    some = sample_of(points, _PAIRED)
    lengths = np.linalg.norm(shortest(some - np.roll(some, 1, axis=0), edges.period), axis=1)
    return float(np.mean(lengths <= edges.reach))


def cut_weight(points: Floats, inside: Flags, around: Neighbourhood, workers: Workers) -> float:
    """Sum the kernel over the pairs with one point on each side. The indicator's sum is an int."""
    sides = near_interface(points, inside, around.reach, around.period, workers)
    takers = workers.for_task(_SECONDS_TO_TAKE * sum(map(len, sides)))
    outer, inner = takers.map(lambda rows: points.take(rows, axis=0), sides)
    total = cross_degrees(outer, inner, around, workers)[0].sum()
    return int(total) if around.kernel == INDICATOR else float(total)


def cross_degrees(
    sources: Floats, targets: Floats, around: Neighbourhood, workers: Workers
) -> tuple[Floats, Floats]:
    """Return, for each source, the sum of its edges' weights and the sum of their squares."""
    if around.kernel != INDICATOR or not (len(sources) and len(targets)):
        zeros, ones = np.zeros(len(sources)), np.ones(len(targets))
        sums = pair_sums(Sites(sources, zeros, zeros), Sites(targets, ones, ones), around, workers)
        return sums.variation, sums.squares
    search = PairSearch(sources, targets, around.reach, around.period, workers)
    degrees = np.empty(len(sources))
    degrees[search.sources.order] = search.degrees()
    return degrees, degrees
