"""The search for a best set: graph cuts at several resolutions, relaxed and measured."""

import math
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Integers
from cheeger._core.workers import Workers
from cheeger.continuum.measured import Measured, measure_set
from cheeger.continuum.relax import relax
from cheeger.continuum.seeds import seed_sets
from cheeger.continuum.space import Space, build_space
from cheeger.geometry.nearest import as_rows, nearest

_COARSEST = (
    700  # points on a surface: fewer would misplace a border by more than they straighten it
)
_THINNING = 5
_CARRIED = 3  # the most sets that go on to the next level
_HOPELESS = 1.15  # times the best score: a finer level would not close such a gap
_ALIKE = 0.1  # of the smaller side: sets that differ by less would relax to the same one
_NEARLY_HALF = (0.45, 0.499)
_SEEDS = 4
_STEPS, _ROUNDS = 8, 30
_FINE_STEPS, _FINE_ROUNDS = 12, 3


class Level(NamedTuple):
    """A space, the vertex of the finer level under each of its own, and the reverse."""

    space: Space
    finer: Integers
    coarser: Integers


def levels_of(space: Space, workers: Workers) -> list[Level]:
    """Thin a space again and again, to ever more even samples of it. The finest comes first."""
    levels, quiet = [Level(space, np.empty(0, int), np.empty(0, int))], Workers(workers.threads)
    rng = np.random.default_rng(0)
    fewest = _COARSEST * 2 ** max(space.dim - 2, 0)
    while space.graph.n >= 3 * fewest:
        # Points lie in the order of a tree, so one from each run of equal volume is an even sample.
        count, ends = max(space.graph.n // _THINNING, fewest), np.cumsum(space.graph.sizes)
        rows = np.unique(
            np.searchsorted(ends, (np.arange(count) + rng.random(count)) * (ends[-1] / count))
        )
        if len(rows) < fewest // 2:
            break
        points = space.near.points
        space = build_space(points[rows], space.dim, space.domain, quiet)
        finer = rows[space.rows]
        found = nearest(
            as_rows(points[finer]), 1, quiet, as_rows(points), levels[-1].space.near.period
        )
        levels.append(Level(space, finer, found.indices[:, 0]))
    return levels


def best_set(
    levels: list[Level], fraction: float | None, rng: np.random.Generator, workers: Workers
) -> Measured:
    """Return the set of least perimeter at a `fraction` up to ½ or, with None, of least ratio.

    A fine graph sees thin necks and gaps, but only a coarse one straightens a long border. So each
    level's own cuts compete there, and start again from the coarsest.
    """
    quiet = Workers(workers.threads)
    counts = [1] * (len(levels) - 1) + [_SEEDS]
    seeds = [
        seed_sets(level.space, fraction, count, rng, quiet)
        for level, count in zip(levels, counts, strict=True)
    ]
    carried: list[Flags] = []
    for own, coarser in zip(seeds, levels[1:], strict=False):
        carried = [side[coarser.finer] for side in carried + own]
    for depth in reversed(range(len(levels))):
        workers.report("Relaxing cuts", 1 - (depth + 1) / len(levels))
        space, coarsest = levels[depth].space, depth == len(levels) - 1
        sides = _unlike(space, carried + seeds[depth])
        effort = (_STEPS, _ROUNDS) if coarsest else (_FINE_STEPS, _FINE_ROUNDS)
        found = quiet.map(lambda side: _settled(space, side, fraction, effort), sides)
        found.sort(key=lambda each: each.score(fraction))
        bar = _HOPELESS * found[0].score(fraction)
        hopeful = [each.side for each in found if each.score(fraction) <= bar]
        carried = [
            side[levels[depth].coarser] for side in _unlike(space, hopeful)[: min(_CARRIED, depth)]
        ]
    workers.report("Relaxing cuts", 1.0)
    return found[0]


def _settled(
    space: Space, side: Flags, fraction: float | None, effort: tuple[int, int]
) -> Measured:
    found = measure_set(space, relax(space, side, fraction, *effort))
    if fraction is None and _NEARLY_HALF[0] < found.fraction < _NEARLY_HALF[1]:
        # The ratio has a kink at one half, and a rough sample can hold a border just short of it.
        halved = measure_set(space, relax(space, found.side, 0.5, *effort))
        return min(found, halved, key=lambda each: each.score(None))
    return found


def _unlike(space: Space, sides: list[Flags]) -> list[Flags]:
    """Drop each set that is much like an earlier one, or like its complement."""
    volumes, kept = space.graph.sizes, []
    total = volumes.sum()
    for side in sides:
        size = volumes @ side
        apart = [volumes @ (side ^ other) for other in kept]
        least = min((min(gap, total - gap) for gap in apart), default=math.inf)
        if least >= _ALIKE * min(size, total - size):
            kept.append(side)
    return kept
