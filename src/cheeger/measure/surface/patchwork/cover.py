"""Covering a band with patches, each as large as one polynomial can account for."""

import collections
import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Flags, Floats
from cheeger._core.workers import Workers
from cheeger.geometry.box import Box, shortest, wrap
from cheeger.geometry.queries import nearest, within
from cheeger.geometry.tree import Tree
from cheeger.measure.surface.band.survey import Band
from cheeger.measure.surface.patchwork.chart import Chart, curved_chart, flat_chart
from cheeger.measure.surface.patchwork.models import (
    Fit,
    Labels,
    best_fit,
    forced_fit,
    models_for,
)
from cheeger.measure.surface.patchwork.patch import Patch
from cheeger.measure.surface.patchwork.pieces import pieces_of
from cheeger.measure.surface.patchwork.polynomials import monomials
from cheeger.measure.surface.patchwork.softness import Softness

# Shares of the radius within which a patch is fitted: it settles the seeds in its core, and has a
# weight within its support.
_CORE, _SUPPORT = 0.62, 0.85
_BREAK = 6.0  # spacings that a border may run on past the last point of its band
_SHRINKAGE = 1.5  # of the radius, from one round to the next
_NEARLY_ALL = 0.9  # of a band that no one patch could fit, and so not worth another try
_FEWEST_POINTS = {1: 12, 2: 50, 3: 160, 4: 500, 5: 1000}  # about three spacings around the centre
# A chart may miss its points by so many spacings, plus so many times their noise.
_MOST_MISFIT, _NOISY_MISFIT = 0.03, 1.5
# Soft labels are felt all along a border, so more than this share of it then needs patches with a
# radius of less than so many spacings.
_LOCAL_SHARE, _SMOOTH_RADIUS = 0.15, {2: 16.0, 3: 9.0}
_DECISIVE = 2.0  # log odds, beyond which the less likely reading of the labels is not measured
_SOFT_MARGIN = 1.1  # on the errors that are expected of soft labels, which is itself an estimate
_SOFT_TAIL = (
    0.03  # flips for each such error, since a transition may fade more slowly than a normal
)
_NOISE_PROBES = 9
_ABOVE_NOISE = 4.0  # times that misfit, the radius below which a chart would follow the noise
_FEWEST_IN_CHART = {1: 8, 2: 24, 3: 45, 4: 100, 5: 180}  # somewhat more than it has coefficients
# Of a vast patch, so many points nearest the border say all there is, and keep its memory bounded.
_MOST_LABELS = 1 << 19


class Problem(NamedTuple):
    """A band, the trees of its points and seeds, and the spacings by which a chart may miss it."""

    band: Band
    tree: Tree
    seed_tree: Tree
    dim: int
    domain: Box | None
    softness: Softness = Softness()
    most_misfit: float = 0.0

    @property
    def on_manifold(self) -> bool:
        """Whether the points have more coordinates than dimensions, so that charts are curved."""
        return self.dim < len(self.tree.period)

    @property
    def flip_rate(self) -> float:
        """The share of the labels along the border that are flipped."""
        return float(self.band.flip_rates[: len(self.band.seeds)].mean())


class Patchwork(NamedTuple):
    """The patches that cover a band, under one reading of its labels."""

    problem: Problem
    patches: list[Patch]


def cover(problem: Problem, measured: Callable[[], Softness], workers: Workers) -> list[Patchwork]:
    """Cover a band, and do so twice if its labels may be soft or exact. The likelier comes first.

    Exact labels are tried first. Only if they need small patches is the softness `measured`.
    """
    if problem.on_manifold:
        most_misfit = _MOST_MISFIT + _NOISY_MISFIT * _noise(problem, workers)
        problem = problem._replace(most_misfit=most_misfit)
    patches: list[Patch] = []
    rounds, softness = _rounds(problem, patches, workers), Softness()
    if problem.dim > 1 and not problem.softness.value and _is_intricate(problem, rounds, patches):
        softness = measured()
    readings = []
    if softness.odds < _DECISIVE:
        collections.deque(rounds, maxlen=0)
        readings.append(Patchwork(problem, patches))
    if softness.odds > -_DECISIVE:
        readings += cover(problem._replace(softness=softness), measured, workers)
    return readings[::-1] if softness.odds > 0 else readings


def _is_intricate(
    problem: Problem, rounds: Iterator[tuple[float, float]], patches: list[Patch]
) -> bool:
    """Go through the rounds of large patches, and say if much is left to small or pliant ones."""
    fine = _SMOOTH_RADIUS[min(problem.dim, 3)] * np.median(problem.band.spacing)
    pending = next((share for radius, share in rounds if radius < fine), 0.0)
    small = [p.chart.scale < fine and p.model.basis.powers[-1].sum() > 2 for p in patches]
    return bool(pending + (1 - pending) * sum(small) / max(len(small), 1) > _LOCAL_SHARE)


def _rounds(
    problem: Problem, patches: list[Patch], workers: Workers
) -> Iterator[tuple[float, float]]:
    """Add ever smaller patches around the seeds that are left, starting with one for them all.

    Before each round, yield its radius and the share of the seeds that are left.
    """
    band, tree = problem.band, problem.tree
    extent = np.where(np.isinf(tree.period), np.ptp(tree.corners, axis=0), tree.period)
    radius = min(float(np.linalg.norm(extent) + band.spacing.max()) / _CORE, tree.period.min() / 2)
    pending, quadrics = _separate_quadrics(problem, workers)
    patches += quadrics
    most_members = len(band.points)
    # Once a patch holds a point or two, what is left cannot be fitted.
    while pending.any() and radius > band.spacing.min() / 2:
        yield radius, float(pending.mean())
        centres, cores = _net(problem, pending, radius)
        fit = functools.partial(_patch_at, problem, radius, most_members)
        for patch, core in zip(workers.map(fit, centres), cores, strict=True):
            if patch is not None:
                pending[core] = False
                patches.append(patch)
        workers.report("Fitting the border", 1 - np.count_nonzero(pending) / len(band.seeds))
        radius, most_members = radius / _SHRINKAGE, int(_NEARLY_ALL * len(band.points))


def _noise(problem: Problem, workers: Workers) -> float:
    """Return how many spacings the points lie off their manifold, from a few small charts."""
    band, tree, misfits = problem.band, problem.tree, []
    centres = band.seeds[:: len(band.seeds) // _NOISE_PROBES + 1]
    count = min(3 * _FEWEST_IN_CHART[problem.dim] // 2, len(band.points))
    for rows in nearest(tree, centres, count, workers).indices:
        offsets = shortest(band.points[rows] - band.points[rows[0]], tree.period)
        chart = curved_chart(offsets, problem.dim)[0]
        misfits.append(chart.misfit * chart.scale / band.spacing[rows].mean())
    return float(np.median(misfits))


def _separate_quadrics(problem: Problem, workers: Workers) -> tuple[Flags, list[Patch]]:
    """Give a patch of its own to each piece that is a quadric, such as a droplet or a layer.

    Also marks the seeds that are left.
    """
    band, dim, pending = problem.band, problem.dim, np.ones(len(problem.band.seeds), bool)
    if dim == 1 or problem.on_manifold:
        return pending, []
    pieces = pieces_of(band.seeds, band.spacing, problem.seed_tree, dim)[band.hosts]
    order = np.argsort(pieces, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(pieces[order])) + 1)
    groups = [g for g in groups if _FEWEST_POINTS[dim] / 2 < len(g) < len(band.points)]
    found = workers.map(functools.partial(_quadric_for, problem), groups)
    for members, patch in zip(groups, found, strict=True):
        pending[members[members < len(pending)]] = patch is None
    return pending, [patch for patch in found if patch is not None]


def _quadric_for(problem: Problem, members: NDArray[np.int64]) -> Patch | None:
    centre, period = problem.band.seeds[members[0]], problem.tree.period
    chart = flat_chart(offsets := shortest(problem.band.points[members] - centre, period))
    labels = _labels(problem, members, chart, offsets)
    if (fit := best_fit(labels, problem.dim, only_quadrics=True)) is None:
        return None
    patch = _centred(_patch(problem, members, centre, chart, labels, fit), problem.domain)
    if patch.support > period.min() / 2:
        return None
    # A quadric that runs on into other seeds was fitted to a fragment, not to a whole piece.
    others = np.setdiff1d(within(problem.seed_tree, patch.centre, patch.support)[0], members)
    heights = patch.heights(shortest(problem.band.seeds[others] - patch.centre, period))
    return None if np.any(np.abs(heights) < patch.spacing) else patch._replace(alone=True)


def _net(
    problem: Problem, pending: Flags, radius: float
) -> tuple[list[Floats], list[NDArray[np.int64]]]:
    """Choose seeds, greedily, whose cores hold all that are pending."""
    centres, cores, left = [], [], pending.copy()
    first = int(left.argmax())
    while left[first]:
        centres.append(problem.band.seeds[first])
        cores.append(within(problem.seed_tree, centres[-1], _CORE * radius)[0])
        left[cores[-1]] = left[first] = False
        first += int(left[first:].argmax())
    return centres, cores


def _patch_at(problem: Problem, radius: float, most_members: int, centre: Floats) -> Patch | None:
    """Fit the band's points in a ball, or return None if smaller balls should be tried."""
    band, tree, dim = problem.band, problem.tree, problem.dim
    # The points nearest the border come first, which leaves the rest with little to say.
    members = np.sort(within(tree, centre, radius)[0])
    if not dim < len(members) <= max(most_members, _FEWEST_POINTS[dim]):
        return None
    offsets = shortest(band.points.take(members, axis=0) - centre, tree.period)
    drowned = radius < _ABOVE_NOISE * problem.most_misfit * band.spacing[members].mean()
    if (chart := _chart_for(problem, members, offsets, drowned)) is None:
        return None
    labels = _labels(problem, members, chart, offsets)
    fit = best_fit(labels, dim)
    if forced := fit is None and (drowned or len(members) <= _FEWEST_POINTS[dim]):
        fit = forced_fit(labels, dim)
    if fit is None:
        return None
    patch = _patch(problem, members, centre, chart, labels, fit)._replace(forced=forced)
    return _within_ball(problem, patch, radius, whole=len(members) == len(band.points))


def _chart_for(
    problem: Problem, members: NDArray[np.int64], offsets: Floats, drowned: bool
) -> Chart | None:
    """Return a chart, unless it fits badly and smaller ones would not be `drowned` or empty."""
    if not problem.on_manifold:
        return flat_chart(offsets)
    chart, steep = curved_chart(offsets, problem.dim)
    misfit = chart.misfit * chart.scale / problem.band.spacing[members].mean()
    can_shrink = len(members) > _FEWEST_IN_CHART[problem.dim] and not drowned
    return None if can_shrink and (steep or misfit > problem.most_misfit) else chart


def _within_ball(problem: Problem, patch: Patch, radius: float, whole: bool) -> Patch:
    """Fit a patch's support to its ball or, if it holds the `whole` band, around its points."""
    if problem.dim == 2 and patch.model.basis.powers[-1].sum() <= 2:
        # Chance breaks the band of a curve even at one density, and a conic is safe to follow on.
        patch = patch._replace(support=patch.support + _BREAK * patch.spacing)
    if whole and patch.support < _SUPPORT * radius and not problem.on_manifold:
        return _centred(patch, problem.domain)
    around_centre = patch.support + float(np.linalg.norm(patch.chart.origin))
    return patch._replace(support=min(_SUPPORT * radius, around_centre))


def _patch(
    problem: Problem,
    members: NDArray[np.int64],
    centre: Floats,
    chart: Chart,
    labels: Labels,
    fit: Fit,
) -> Patch:
    """Return a patch whose support would reach past all its points from their middle."""
    mean, covariance, precisions = fit.posterior[:3]
    held, spacing = fit.used[precisions > 0], float(problem.band.spacing[members].mean())
    sites = labels.rows[held, : len(mean)] * np.sqrt(precisions[precisions > 0, None])
    overrules = bool(labels.most_errors or np.any(labels.rows[:, : len(mean)] @ mean < 0))
    # The band breaks off early where its points thin out, and between clumps.
    thinning = max(float(problem.band.spacing[members].max()) - 2 * spacing, 0)
    support = 1.2 * chart.scale + 2 * spacing + _BREAK * thinning
    return Patch(
        centre,
        support,
        spacing,
        chart,
        fit.model,
        mean,
        covariance,
        members[held],
        sites,
        overrules,
    )


def _centred(patch: Patch, domain: Box | None) -> Patch:
    centre = wrap((patch.centre + patch.chart.origin)[None], domain)[0][0]
    return patch._replace(centre=centre, chart=patch.chart._replace(origin=np.zeros(len(centre))))


def _labels(problem: Problem, members: NDArray[np.int64], chart: Chart, offsets: Floats) -> Labels:
    """Say what a patch has to account for, and how many labels it may contradict."""
    band, softness = problem.band, problem.softness
    members, coordinates = members[:_MOST_LABELS], chart.coordinates(offsets[:_MOST_LABELS])
    signs, flip_rates = band.signs[members], band.flip_rates[members]
    rows = monomials(coordinates, models_for(problem.dim)[0].basis, signs)
    close, outvoted = members < len(band.seeds), signs != band.sides[members]
    telling = flip_rates < 0.5
    hidden, known = float(flip_rates @ (close & telling)), np.count_nonzero(outvoted & telling)
    most_errors = known + hidden + 3 * hidden**0.5 + min(4 * hidden, 1)
    if softness.value:
        expected = softness.errors * np.count_nonzero(close)
        most_errors = max(most_errors, _SOFT_MARGIN * expected + 2 * expected**0.5)
        flip_rates = np.maximum(flip_rates, _SOFT_TAIL * softness.errors)
    sure = ~close & ~outvoted
    return Labels(rows, flip_rates, sure, float(most_errors), softness.value / chart.scale)
