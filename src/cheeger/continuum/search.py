"""The search for a best set: graph cuts at several resolutions, relaxed and measured."""

import math
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Integers
from cheeger._core.workers import Workers
from cheeger.continuum.measured import MeasuredSet, measure_set
from cheeger.continuum.relax import Schedule, relax
from cheeger.continuum.seeds import seed_sets
from cheeger.continuum.space import Space, build_space
from cheeger.geometry.interpolation import interpolate
from cheeger.geometry.neighbours.rows import as_rows
from cheeger.geometry.neighbours.search import find_neighbours

_COARSEST = (
    700  # points on a surface: fewer would misplace a border by more than they straighten it
)
_THINNING = {1: 5, 2: 5}  # from one level to the next, which a little more than doubles the spacing
_THINNING_IN_SPACE = 12
_SEEDS = 4  # on the coarsest level, where they are cheap
_CARRIED = 3  # the most sets that go on to the next level
_CHEAP = 6000  # points: on more, the finest levels get fewer sets
_HOPELESS = 1.15  # times the best score: a finer level would not close such a gap
_ALIKE = 0.1  # of the smaller side: sets that differ by less would relax to the same one
_NEARLY_HALF = (0.35, 0.499)
_SHORT_BORDER = {1: 16, 2: 10, 3: 25}  # the points along it, in neighbourhoods
_SHORT_IN_SPACE = 50

# A short border can settle. A long one is only polished: further rounds would let the sample's
# noise bend it. A neck or a set as small as a few neighbourhoods needs a gentle touch.
_SETTLE, _POLISH, _GENTLE = Schedule(20, 15), Schedule(14, 3), Schedule(4, 6)
_FINISH, _MOST_FINISHES = Schedule(6, 8), 8
_FEW, _UNEVEN = 0.02, 2.0  # in an even sample, all but a few radii lie within this factor
_BLUR = 0.8  # of a neighbourhood's radius
_WORTHWHILE = 0.001  # of the score: a smaller gain is noise


class Resolution(NamedTuple):
    """A space, the vertex of the finer level under each of its own, and the reverse."""

    space: Space
    finer: Integers
    coarser: Integers


def levels_of(space: Space, workers: Workers) -> list[Resolution]:
    """Thin a space again and again, to ever more even samples of it. The finest comes first."""
    levels = [Resolution(space, np.empty(0, int), np.empty(0, int))]
    quiet, rng = Workers(workers.threads), np.random.default_rng(0)
    fewest = _COARSEST * 2 ** max(space.dim - 2, 0)
    while space.graph.n >= 3 * fewest:
        count = max(space.graph.n // _THINNING.get(space.dim, _THINNING_IN_SPACE), fewest)
        # Points lie in the order of a tree, so one from each run of equal volume is an even sample.
        ends, marks = np.cumsum(space.graph.sizes), np.arange(count) + rng.random(count)
        rows = np.unique(np.searchsorted(ends / ends[-1], marks / count))
        if len(rows) < fewest // 2:  # a few cells hold nearly all the volume
            break
        points, period = space.near.points, space.near.period
        space = build_space(points[rows], space.dim, space.domain, quiet)
        finer = rows[space.rows]
        found = find_neighbours(as_rows(points[finer]), 1, quiet, as_rows(points), period)
        levels.append(Resolution(space, finer, found.indices[:, 0]))
    return levels


def best_set(
    levels: list[Resolution], fraction: float | None, rng: np.random.Generator, workers: Workers
) -> MeasuredSet:
    """Return the set of least perimeter at a `fraction` up to ½ or, with None, of least ratio.

    A fine graph sees thin necks and gaps, but only a coarse one straightens a long border. So each
    level's own cuts compete there, and also start again from the coarsest.
    """
    quiet = Workers(workers.threads)
    seeds: list[list[Flags]] = []
    for level in levels:
        workers.report("Cutting", len(seeds) / len(levels))
        count = _SEEDS if level is levels[-1] else 1
        seeds.append(seed_sets(level.space, fraction, count, rng, quiet))
    workers.report("Cutting", 1.0)
    carried: list[Flags] = []
    for own, coarser in zip(seeds, levels[1:], strict=False):
        carried = [side[coarser.finer] for side in carried + own]
    bests = []
    for depth, level in reversed(list(enumerate(levels))):
        coarsest, sides = level is levels[-1], carried + seeds[depth]
        # A finer cut that is only slightly different may be the one that sits in the groove.
        sides = _unlike(level.space, sides) if coarsest else sides
        found = _ranked(level.space, sides, fraction, coarsest, quiet)
        bar = _HOPELESS * found[0].score(fraction)
        hopeful = _unlike(level.space, [each.side for each in found if each.score(fraction) <= bar])
        most = _CARRIED if levels[depth - 1].space.graph.n <= _CHEAP else min(_CARRIED, depth)
        carried = [side[level.coarser] for side in hopeful[:most]]
        bests.append(found[0])
        workers.report("Relaxing cuts", 1 - depth / len(levels))
    space = levels[0].space
    finalists = [_finished(space, bests[-1], fraction)]
    sparse, dense = np.quantile(space.near.distances[:, -1], [1 - _FEW, _FEW])
    if len(levels) > 1 and sparse > _UNEVEN * dense:
        finalists.append(_extended(levels[1].space, bests[-2], space, quiet))
    return min(finalists, key=lambda each: each.score(fraction))


def _ranked(
    space: Space, sides: list[Flags], fraction: float | None, coarsest: bool, workers: Workers
) -> list[MeasuredSet]:
    """Relax each set in the ways that suit the length of its border. The best outcome is first."""
    trials = []
    for side in sides:
        if _is_short(space, side):
            trials += [(side, _SETTLE), (side, _GENTLE)]
        else:
            trials.append((side, _SETTLE if coarsest else _POLISH))

    def outcome(trial: tuple[Flags, Schedule]) -> MeasuredSet:
        found = measure_set(space, relax(space, trial[0], fraction, trial[1]))
        if fraction is None and _NEARLY_HALF[0] < found.fraction < _NEARLY_HALF[1]:
            # The ratio has a kink at one half, and a rough sample can hold a border short of it.
            halved = measure_set(space, relax(space, found.side, 0.5, trial[1]))
            return min(found, halved, key=lambda each: each.score(None))
        return found

    return sorted(workers.map(outcome, trials), key=lambda each: each.score(fraction))


def _finished(space: Space, best: MeasuredSet, fraction: float | None) -> MeasuredSet:
    """Go on relaxing for as long as it pays, since wider blurs miss the bottom of a groove."""
    if space.dim > 2 and not _is_short(space, best.side):  # dear to measure, and in no tight neck
        return best
    for _ in range(_MOST_FINISHES):
        trial = measure_set(space, relax(space, best.side, fraction, _FINISH))
        if not trial.score(fraction) < (1 - _WORTHWHILE) * best.score(fraction):
            break
        best = trial
    return best


def _extended(coarse: Space, found: MeasuredSet, space: Space, workers: Workers) -> MeasuredSet:
    """Carry a set over from an even sample by interpolation, keeping its volume.

    A jump in density turns the walk back like an edge, and would bend a border that relaxed there.
    """
    points = coarse.near.points * coarse.unit
    smooth = interpolate(
        points,
        found.side,
        scale=_BLUR * coarse.unit,
        dim=space.dim,
        domain=space.domain,
        n_jobs=workers.threads,
    )
    order, volumes = np.argsort(-smooth(space.near.points), kind="stable"), space.graph.sizes
    share = np.empty(len(order))
    lacking = found.fraction * volumes.sum() - np.cumsum(volumes[order])
    share[order] = np.clip(lacking / volumes[order] + 1, 0, 1)
    return measure_set(space, share)


def _is_short(space: Space, side: Flags) -> bool:
    most = _SHORT_BORDER.get(space.dim, _SHORT_IN_SPACE) * space.near.indices.shape[1]
    return bool(np.count_nonzero(space.on_border(side)) <= most)


def _unlike(space: Space, sides: list[Flags]) -> list[Flags]:
    """Drop each set that is much like an earlier one, or like its complement."""
    volumes, total = space.graph.sizes, space.graph.sizes.sum()
    kept: list[Flags] = []
    for side in sides:
        size, gaps = volumes @ side, [volumes @ (side ^ other) for other in kept]
        least = min((min(gap, total - gap) for gap in gaps), default=math.inf)
        if least >= _ALIKE * min(size, total - size):
            kept.append(side)
    return kept
