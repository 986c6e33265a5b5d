"""Weighted sums over each point's neighbours: the loop under every graph functional."""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger._core.jit import compiled
from cheeger._core.workers import Workers
from cheeger.geometry.kernels import INDICATOR, Kernel
from cheeger.geometry.pairs.search import Pairs, PairSearch


class Sites(NamedTuple):
    """Points, each with a value u and a mass m."""

    points: Floats
    values: Floats
    masses: Floats

    def take(self, rows: Integers) -> "Sites":
        """Select some of the sites."""
        return Sites(self.points.take(rows, axis=0), self.values[rows], self.masses[rows])


class Neighbourhood(NamedTuple):
    """Which pairs count, and how much: a kernel at a radius, and the `reach` that covers it."""

    kernel: Kernel
    radius: float
    reach: float
    period: Floats


class PairSums(NamedTuple):
    """For each source i, sums over the targets j, with w = η(|xᵢ − xⱼ| / radius) mⱼ."""

    mass: Floats  #: Σ w
    moment: Floats  #: Σ w uⱼ
    variation: Floats  #: Σ w |uᵢ − uⱼ|
    squares: Floats  #: Σ (w |uᵢ − uⱼ|)²


def pair_sums(sources: Sites, targets: Sites, around: Neighbourhood, workers: Workers) -> PairSums:
    """Sum over the targets around each source. A source that is a target counts itself."""
    sums = np.zeros((len(PairSums._fields), len(sources.points)))
    if len(sources.points) and len(targets.points):
        others = None if targets.points is sources.points else targets.points
        search = PairSearch(sources.points, others, around.reach, around.period, workers)
        rows, own = search.sources.order, sources.values[search.sources.order]
        values, masses = targets.values[search.targets.order], targets.masses[search.targets.order]

        def add(pairs: Pairs) -> None:
            weights = np.empty(0)
            if around.kernel != INDICATOR:
                weights = around.kernel.weights(pairs.squared, around.radius)
            _fill_sums(sums, rows, pairs, weights, own, values, masses)

        for _ in search.stream(add):
            pass
    return PairSums(*sums)


@compiled(reorder=True)
def _fill_sums(
    sums: Floats,
    rows: Integers,
    pairs: Pairs,
    weights: Floats,
    own: Floats,
    values: Floats,
    masses: Floats,
) -> None:
    """With no `weights`, every pair weighs 1."""
    for index, source in enumerate(pairs.sources):
        mass = moment = variation = squares = 0.0
        for pair in range(pairs.starts[index], pairs.starts[index + 1]):
            target = np.uint32(pairs.targets[np.uint64(pair)])
            weight = masses[target] * (weights[np.uint64(pair)] if len(weights) else 1.0)
            term = weight * abs(own[source] - values[target])
            mass, moment = mass + weight, moment + weight * values[target]
            variation, squares = variation + term, squares + term * term
        row = rows[source]
        sums[0, row], sums[1, row], sums[2, row], sums[3, row] = mass, moment, variation, squares
