"""From a cloud to an estimate: choose the radius, tally the edges, and rescale."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger._core.validation import as_positive, require_choice
from cheeger._core.workers import Workers
from cheeger.geometry.box import Box, as_box, wrap_cloud
from cheeger.geometry.dimension import as_dimension
from cheeger.geometry.duplicates import find_copies
from cheeger.geometry.fine_structure import one_a_cell, space_shown
from cheeger.geometry.kernels import INDICATOR, Kernel, KernelLike, as_kernel, ball_volume
from cheeger.geometry.pairs.sums import Neighbourhood
from cheeger.geometry.strays import find_strays
from cheeger.geometry.tree import build_tree
from cheeger.geometry.walls import Walls, find_walls, no_walls
from cheeger.measure.estimate import Estimate
from cheeger.measure.graph_cut import intervals
from cheeger.measure.graph_cut.counting import cut_weight, neighbourhood
from cheeger.measure.graph_cut.evening import even_out
from cheeger.measure.graph_cut.radius import Choice, Survey, choose_radius, survey
from cheeger.measure.graph_cut.stencil import Stencil, surroundings_of
from cheeger.measure.graph_cut.tally import EdgeTally, tally

_DOUBTFUL_SHARE = 0.05  # of a resolved result may be in doubt for any one cause
# The edges lost where the cloud ends vary by these shares with the angle at which a border meets
# that end, and with that of a function's level sets, which may even run along it.
_BORDER_DOUBT, _FUNCTION_DOUBT = 0.3, 1.0
_BEND = 0.5  # a steady slope in density reads low; one that bends can read high by this share of it
_SMOOTHING_MARGIN = 1.5  # on what a function's hills are seen to lose, which is itself an estimate
_FEWEST_POINTS = 8  # give any idea of a density
_FEATURE_SHARE = 1 / 16  # of the cloud: the size that we suppose for a function's hills


class Options(NamedTuple):
    """The checked arguments of `graph_perimeter`."""

    radius: float | None
    volume: float | None
    kernel: Kernel
    variance: str
    dim: int | None


class CloudSource(NamedTuple):
    """A cloud, as the questions that the estimator puts to it, so that it can be held anywhere.

    `smaller_side` is 0 if all values are equal. `cut_weight` is None unless there are two classes.
    """

    n: int
    smaller_side: int
    sample: Floats
    period: Floats
    survey: Callable[[], Survey]
    walls: Callable[[], Walls]
    cut_weight: Callable[[Neighbourhood], float] | None
    tally: Callable[[Stencil], EdgeTally]


def as_options(
    radius: float | None,
    volume: float | None,
    kernel: KernelLike,
    variance: str,
    dim: int | None,
    points: Floats,
) -> Options:
    """Validate the arguments."""
    require_choice(variance, intervals.VARIANCES, "variance")
    radius = None if radius is None else as_positive(radius, "radius")
    volume = None if volume is None else as_positive(volume, "volume")
    return Options(radius, volume, as_kernel(kernel), variance, as_dimension(dim, points))


def in_memory(
    points: Floats, values: Flags | Floats, options: Options, domain: Box | None, workers: Workers
) -> CloudSource:
    """Return the source for arrays. Boolean values are two classes."""
    points, period = wrap_cloud(points, domain)
    if options.volume is None:
        points, values, surveyed = _cleaned(points, values, options.dim, period, workers)
    else:
        surveyed = functools.partial(survey, points, options.dim, period, workers)
    if values.dtype == bool:
        inside = values.astype(bool)
        smaller_side = int(min(inside.sum(), len(points) - inside.sum()))
        cut = functools.partial(cut_weight, points, inside, workers=workers)
    else:
        smaller_side = (
            math.ceil(_FEATURE_SHARE * len(points)) if np.ptp(values.astype(float)) else 0
        )
        cut = None

    def walls() -> Walls:  # the strays of a uniform sample are still there, since they count in n
        bulk = points if options.volume is None else points[~find_strays(points)]
        return find_walls(bulk, as_box(domain, len(period)))

    return CloudSource(
        len(points),
        smaller_side,
        points,
        period,
        functools.cache(surveyed),
        walls,
        cut,
        lambda stencil: tally(points, values, stencil, workers),
    )


def _cleaned(
    points: Floats, values: Flags | Floats, dim: int | None, period: Floats, workers: Workers
) -> tuple[Floats, Flags | Floats, Callable[[], Survey]]:
    """Remove strays, copies, fine structure and dense clumps, and say how to survey the rest."""
    if (strays := find_strays(points)).any():
        points, values = points[~strays], values[~strays]
    points, values = without_copies(points, values)
    tree = build_tree(points, period, workers)
    shown = space_shown(points, tree, dim, workers)
    if shown.radius:
        rows = one_a_cell(points, shown)
        points, values = points[rows], values[rows]
        tree = build_tree(points, period, workers)
    kept, border = even_out(points, values.astype(float), tree, shown.dim, workers)
    if kept is not None:
        points, values = points[kept], values[kept]
        tree = build_tree(points, period, workers)
    found = survey(points, shown.dim, period, workers, tree, border)
    return points, values, lambda: found._replace(pitch=max(found.pitch, shown.radius))


def without_copies(points: Floats, values: Flags | Floats) -> tuple[Floats, Flags | Floats]:
    """Keep one of each set of rows that agree in place and value."""
    if len(find_copies(points).first) == len(points):
        return points, values
    first = find_copies(np.column_stack([points, values])).first
    return points[first], values[first]


def estimate(
    source: CloudSource,
    options: Options,
    method: str,
    with_diagonal: bool = False,
    step: float = 1.0,
) -> Estimate:
    """Estimate a perimeter or total variation, from n (n − 1) pairs or, `with_diagonal`, n².

    `step` is the difference in value between two classes.
    """
    if options.volume is None and source.smaller_side and source.n < _FEWEST_POINTS:
        raise ValueError(
            f"Without `volume`, the density needs at least {_FEWEST_POINTS} distinct points; got "
            f"{source.n}."
        )
    radius, bias, mixed = _radius(source, options)
    stencil = _stencil(source, options, radius)
    n, dim, kernel = source.n, stencil.dim, options.kernel
    if source.smaller_side == 0:
        return Estimate(0.0, 0.0, method, dim, n, radius)

    # Volumes are in units of radius**dim, so that the answer scales exactly with the points.
    sums, tension = source.tally(stencil), kernel.surface_tension(dim)
    per_term = 2 * step * radius ** (dim - 1) / tension
    if options.volume is None:
        per_point = ball_volume(dim) * (source.survey().spacing / radius) ** dim
        one_edge, variance = per_term * per_point**2, intervals.weighted_variance(sums)
    else:
        per_point = options.volume / radius**dim / n
        one_edge = per_term = per_term * per_point**2 * (1 if with_diagonal else n / (n - 1))
        variance = intervals.exact_variance(sums, n)
    unseen = max(
        sums.doubtful, sums.misread, sums.smoothed, _BORDER_DOUBT * sums.lost, bias * sums.total
    )
    plain = Estimate(
        float(per_term * sums.total),
        per_term * math.sqrt(variance),
        method,
        dim,
        n,
        radius,
        resolved=bool(not mixed and unseen <= _DOUBTFUL_SHARE * sums.total),
    )
    if options.variance == "asymptotic":
        rate = 4 * kernel.variance_constant(dim) * per_point * radius ** (dim - 1) / tension**2
        return intervals.with_asymptotic_interval(plain, step * rate)
    shortfall, excess = _allowances(source, stencil, sums, bias)
    plain = replace(plain, shortfall=float(per_term * shortfall), excess=float(per_term * excess))
    return intervals.with_fitting_interval(plain, one_edge)


def _allowances(
    source: CloudSource, stencil: Stencil, sums: EdgeTally, bias: float
) -> tuple[float, float]:
    """Return how far bias may have put the tally's total below the truth, and above it."""
    if stencil.surroundings is None:
        return 0.0, 0.0
    is_border = source.cut_weight is not None
    ending = sums.lost * (_BORDER_DOUBT if is_border else _FUNCTION_DOUBT)
    anisotropy = source.survey().anisotropy_at(stencil.edge_width) * sums.total
    hidden = bias * sums.total if is_border else _SMOOTHING_MARGIN * sums.smoothed
    if stencil.uniform:  # its formula makes up neither for lost edges nor for a lattice's shells
        return hidden + ending + sums.lost + 2 * anisotropy, 2 * anisotropy
    # Where the points are very few, edges are missing.
    shortfall = hidden + ending + anisotropy + sums.misread + sums.doubtful
    return shortfall, ending + anisotropy + _BEND * sums.misread


def _radius(source: CloudSource, options: Options) -> Choice:
    def count_edges(radius: float) -> float:
        if source.cut_weight is None:
            return 0
        return source.cut_weight(neighbourhood(INDICATOR, radius, source.sample, source.period))

    if options.radius is not None:
        return Choice(options.radius)
    sides = source.smaller_side, source.n - source.smaller_side
    return choose_radius(source.survey(), options.kernel, source.period, sides, count_edges)


def _stencil(source: CloudSource, options: Options, radius: float) -> Stencil:
    edges = neighbourhood(options.kernel, radius, source.sample, source.period)
    uniform, dim = options.volume is not None, options.dim or source.survey().dim
    if (uniform and options.radius) or not source.smaller_side:  # that asks for the plain formula
        return Stencil(edges, dim, uniform)
    # A manifold's edge is no face of a box.
    walls = source.walls() if dim == len(source.period) else no_walls(len(source.period))
    around = surroundings_of(edges, source.survey(), source.n, walls)
    return Stencil(edges, dim, uniform, around, source.survey().pitch > 0)
