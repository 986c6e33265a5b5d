"""Weighted sums over each point's neighbours: the loop under every graph functional."""

import math
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger._core.jit import compiled
from cheeger._core.workers import Workers
from cheeger.geometry.candidates import TILE, Batch, Candidates, gather, measure_from
from cheeger.geometry.kernels import GAUSSIAN, INDICATOR, Kernel
from cheeger.geometry.pairs.search import Pairs, PairSearch

# Taylor's series for exp(-x / 16), from the highest power.
_SERIES = tuple((-1 / 16) ** power / math.factorial(power) for power in range(11, -1, -1))


class Sites(NamedTuple):
    """Points, each with a value u and a mass m."""

    points: Floats
    values: Floats
    masses: Floats

    def take(self, rows: Integers) -> "Sites":
        """Select some of the sites. All of them, in order, are not copied."""
        if len(rows) == len(self.points) and np.array_equal(rows, np.arange(len(rows))):
            return self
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


class _Terms(NamedTuple):
    """By position: the sources' `sums` and `own` values, and the targets' values and masses."""

    sums: Floats
    own: Floats
    values: Floats
    masses: Floats


def pair_sums(sources: Sites, targets: Sites, around: Neighbourhood, workers: Workers) -> PairSums:
    """Sum over the targets around each source. A source that is a target counts itself."""
    sums = np.zeros((len(PairSums._fields), len(sources.points)))
    if not (len(sources.points) and len(targets.points)):
        return PairSums(*sums)
    others = None if targets.points is sources.points else targets.points
    search = PairSearch(sources.points, others, around.reach, around.period, workers)
    rows, order = search.sources.order, search.targets.order
    terms = _Terms(
        np.zeros((len(rows), len(sums))),
        sources.values[rows],
        targets.values[order],
        targets.masses[order],
    )
    falloff = 0.5 / around.radius**2 if around.kernel == GAUSSIAN else 0.0

    def add_in_passing(room: Candidates, batch: Batch) -> None:
        _add_candidates(terms, falloff, np.empty((2, len(room.squared))), room, batch)

    def add_from_list(pairs: Pairs) -> None:
        _add_pairs(terms, pairs, around.kernel.weights(pairs.squared, around.radius))

    if around.kernel in (INDICATOR, GAUSSIAN):  # several times as fast as a list of the pairs
        search.visit(add_in_passing)
    else:
        for _ in search.stream(add_from_list):
            pass
    for by_row, by_position in zip(sums, terms.sums.T, strict=True):
        by_row[rows] = by_position
    return PairSums(*sums)


@compiled(reorder=True, borrows=True)
def _add_candidates(
    terms: _Terms, falloff: float, gathered: Floats, room: Candidates, batch: Batch
) -> None:
    """Weigh the pairs within reach by exp(-falloff · distance²)."""
    values, masses, weights = gathered[0], gathered[1], room.squared
    for block in range(len(batch.spans)):
        count, limit = gather(room, batch, block), batch.limits[block]
        for j in range(count):
            position = np.uint32(room.positions[j])
            values[j], masses[j] = terms.values[position], terms.masses[position]
        for begin in range(0, count, TILE):
            size = min(TILE, count - begin)
            tile_values, tile_masses = values[begin:], masses[begin:]
            for source in range(batch.spans[block, 0], batch.spans[block, 1]):
                measure_from(room, batch, source, begin, size, limit)
                for j in range(size):
                    mass = tile_masses[j] * (_decay(falloff * weights[j]) if falloff else 1.0)
                    weights[j] = mass if weights[j] <= limit else 0.0
                _add_weighted(terms, source, weights[:size], tile_values)


@compiled(borrows=True)
def _add_pairs(terms: _Terms, pairs: Pairs, weights: Floats) -> None:
    values = pairs.squared  # which has served its purpose
    for pair, target in enumerate(pairs.targets):
        values[pair], weights[pair] = terms.values[target], weights[pair] * terms.masses[target]
    for index, source in enumerate(pairs.sources):
        begin, end = pairs.starts[index], pairs.starts[index + 1]
        _add_weighted(terms, source, weights[begin:end], values[begin:end])


@compiled(reorder=True, borrows=True)
def _add_weighted(terms: _Terms, source: int, weights: Floats, values: Floats) -> None:
    own, mass, moment, variation, squares = terms.own[source], 0.0, 0.0, 0.0, 0.0
    for j in range(len(weights)):
        term = weights[j] * abs(own - values[j])
        mass, moment = mass + weights[j], moment + weights[j] * values[j]
        variation, squares = variation + term, squares + term * term
    for kind, total in enumerate((mass, moment, variation, squares)):
        terms.sums[source, kind] += total


@compiled(inline=True)
def _decay(x: float) -> float:
    """Return exp(-x) to ten digits over the Gaussian's support. Unlike `exp`, this vectorises."""
    total = 0.0
    for coefficient in _SERIES:
        total = total * x + coefficient
    return ((total * total) ** 2) ** 4
