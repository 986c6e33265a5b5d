"""Remark 1.10 of "Estimating perimeter using graph cuts"."""

import numpy as np

from cheeger.measure.graph_perimeter import graph_perimeter
from cheeger.shapes import Ball, Region, Shape
from cheeger.studies.curves import Panel
from cheeger.studies.lab import Lab
from cheeger.studies.statistics import mean, root_mean_square
from cheeger.studies.subjects import (
    choose_regions,
    meets_edge,
    name_of,
    radius_at_degree,
    scaled_cut,
)
from cheeger.studies.theory import perimeter_rule

_LIMITS = Panel("Density graded 1:8", "n", "mean estimate / Per", logarithmic=False, level=1.0)
_ERRORS = Panel("Error from Per(Ω, p²)", "n", "relative error")
_GRADING = 8
# Each kernel, and a multiple of the radius that gives them all about the same spread.
_KERNELS = {"indicator": 1.0, "epanechnikov": 1.2, "gaussian": 0.5}
_FIRST_DEGREE = 16
_ALLOWED_MISS = 0.02  # relative; the three candidate limits lie over 0.1 apart on the usual shape


def study(lab: Lab, shape: Shape | None) -> None:
    """Measure on graded samples with several kernels, with and without correcting for density."""
    (region,) = choose_regions(shape, Ball(radius=0.35))
    name, sizes = name_of(region), lab.sizes(500, 32_000, 4)
    rule = perimeter_rule(region.dim, meets_edge=meets_edge(region))
    first_radius = radius_at_degree(region, sizes[0], _FIRST_DEGREE)

    def trial(n: int, generator: np.random.Generator) -> list[float]:
        sample = region.sample(n, grading=_GRADING, rng=generator)
        radius = first_radius * (n / sizes[0]) ** rule.radius
        corrected = graph_perimeter(*sample, radius=radius, dim=region.dim, n_jobs=1)
        return [
            corrected.value,
            *(scaled_cut(sample, radius * width, kernel) for kernel, width in _KERNELS.items()),
        ]

    corrected, *raw = lab.repeat(name, trial, sizes, 80) / region.perimeter
    limit = _mean_square_density(region)
    for kernel, values in zip(_KERNELS, raw, strict=True):
        lab.record(_LIMITS, f"{kernel} kernel", sizes, mean(values))
        claim = f"{name}, {kernel} kernel: mean estimate / Per, against Per(Ω, p²) / Per"
        lab.judge(claim, mean(values[-1]), "≈", limit, _ALLOWED_MISS * limit)
        lab.fit(
            _ERRORS,
            f"{kernel} kernel",
            sizes,
            root_mean_square(values / limit - 1),
            "≈",
            rule.error,
        )
    lab.record(_LIMITS, "density divided out", sizes, mean(corrected))
    claim = f"{name}, density divided out: mean estimate / Per"
    lab.judge(claim, mean(corrected[-1]), "≈", 1, _ALLOWED_MISS)


def _mean_square_density(region: Region) -> float:
    points, _, weights = region.boundary_rule
    density = np.interp(points[:, 0], [0, 1], [1, _GRADING]) * 2 / (1 + _GRADING)
    return float(np.average(density**2, weights=weights))
