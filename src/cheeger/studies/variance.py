"""Theorem 1.1 and section 2.1 of "Estimating perimeter using graph cuts"."""

import numpy as np
from numpy.typing import ArrayLike

from cheeger.geometry.kernels import surface_tension
from cheeger.shapes import Ball, Region, Shape
from cheeger.studies.curves import Panel
from cheeger.studies.lab import Lab
from cheeger.studies.moments import predicted_moments
from cheeger.studies.statistics import Statistic, deviation, frequency
from cheeger.studies.subjects import (
    choose_regions,
    leading_variances,
    name_of,
    scaled_cut,
)

_DENSE = Panel("Dense", "nε", "sd")
_SPARSE = Panel("Sparse", "n ε^((d+1)/2)", "sd")
_CROSSOVER = Panel("Crossover", "n", "ε")
_COLLAPSE = Panel("Collapse, at n² ε^(d+1) ~ n^(−1/2)", "n", "P(GPer > 0)")
_REPEATS = 600
_MARGIN = 1.3  # by which the two radii that locate the crossover stay clear of it
_DOMINANCE = 6.0  # within a regime, its term of the variance is at least this many times the other


def study(lab: Lab, shape: Shape | None) -> None:
    """Fit the standard deviation in each regime, find where they meet, and go below both."""
    (region,) = choose_regions(shape, Ball(3, 0.2))
    _fit_regimes(lab, region)
    _fit_crossover(lab, region)
    _fit_collapse(lab, region)


def _crossover(region: Region, n: int) -> float:
    """Return the radius at which the two leading terms of the variance should be equal."""
    dense, sparse = leading_variances(region, n, 1.0)
    return float((sparse / dense) ** (1 / region.dim))


def _deviations(
    lab: Lab, region: Region, stage: str, sizes: ArrayLike, radii: ArrayLike
) -> Statistic:
    def trial(setting: tuple[int, float], generator: np.random.Generator) -> float:
        return scaled_cut(region.sample(setting[0], rng=generator), setting[1])

    settings = list(zip(*np.broadcast_arrays(sizes, radii), strict=True))
    return deviation(lab.repeat(f"{name_of(region)}, {stage}", trial, settings, _REPEATS))


def _fit_regimes(lab: Lab, region: Region) -> None:
    """Vary n and ε in turn, within each regime, and fit against the variable of f(n, ε)."""
    dim, apart = region.dim, _DOMINANCE ** (1 / region.dim)
    dense_sizes, sparse_sizes = lab.sizes(2000, 32_000, 4), lab.sizes(6000, 48_000, 4)
    most, steps = sparse_sizes[-1], np.linspace(0, 1, 4)
    dense, sparse = _crossover(region, most) * apart, _crossover(region, most) / apart
    widest = apart * _crossover(region, dense_sizes[0])
    for panel, label, sizes, radii in (
        (_DENSE, "n varies", dense_sizes, widest),
        (_DENSE, "ε varies", most, dense * 4**steps),
        (_SPARSE, "n varies", sparse_sizes, sparse),
        (_SPARSE, "ε varies", most, sparse / 8 ** (2 * steps / (dim + 1))),
    ):
        power, limit = (1, -0.5) if panel is _DENSE else ((dim + 1) / 2, -1)
        found = _deviations(lab, region, panel.title.lower(), sizes, radii)
        variances = [predicted_moments(region, *each)[1] for each in np.broadcast(sizes, radii)]
        lab.fit_against(panel, label, sizes * radii**power, found, np.sqrt(variances), limit)


def _fit_crossover(lab: Lab, region: Region) -> None:
    """Solve ε Var = a + b / εᵈ from one radius in each regime. The terms meet at εᵈ = b / a.

    The two radii are the same at every n, so only the measured variances can move the answer.
    """
    dim, sizes = region.dim, lab.sizes(2000, 32_000, 4)
    ends = _crossover(region, sizes[0]) * _MARGIN, _crossover(region, sizes[-1]) / _MARGIN
    found = [_deviations(lab, region, "crossover", sizes, end) for end in ends]
    wide, narrow = (end * each.value**2 for end, each in zip(ends, found, strict=True))
    ratio = (ends[0] / ends[1]) ** dim
    # These are a and b / ends[0]ᵈ, but for a common factor. The error follows by the delta method.
    dense, sparse = ratio * wide - narrow, narrow - wide
    with np.errstate(divide="ignore", invalid="ignore"):  # NaN where no radius fits, which fails
        radii = ends[0] * (sparse / dense) ** (1 / dim)
        gain = np.abs(wide * narrow * (ratio - 1) / (sparse * dense)) / dim
        errors = gain * np.hypot(*(2 * each.error / each.value for each in found))
    lab.fit(_CROSSOVER, name_of(region), sizes, Statistic(radii, radii * errors), "≈", -1 / dim)


def _fit_collapse(lab: Lab, region: Region) -> None:
    sizes = lab.sizes(200, 6400, 4)

    def trial(n: int, generator: np.random.Generator) -> float:
        edges = 0.2 * (n / sizes[0]) ** -0.5  # expected in the cut
        power = 2 * edges / (n * n * surface_tension(region.dim) * region.perimeter)
        return scaled_cut(region.sample(n, rng=generator), power ** (1 / (region.dim + 1)))

    found = frequency(lab.repeat(f"{name_of(region)}, collapse", trial, sizes, 4000) > 0)
    lab.fit(_COLLAPSE, name_of(region), sizes, found, "≈", -0.5)
