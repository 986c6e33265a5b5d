"""Theorem 1.8 of "Estimating perimeter using graph cuts", and the interval that it gives."""

import numpy as np

from cheeger.shapes import Ball, Region, Shape
from cheeger.studies.curves import Panel
from cheeger.studies.lab import Lab
from cheeger.studies.statistics import deviation, frequency
from cheeger.studies.subjects import (
    choose_regions,
    expected_estimate,
    leading_variances,
    name_of,
    papers_estimate,
    radius_at_degree,
)

_COVERAGE = Panel("95% intervals", "mean degree", "coverage", logarithmic=False, level=0.95)
_SPREAD = Panel("Standardised as in Theorem 1.8", "mean degree", "sd", logarithmic=False, level=1.0)
_DEGREES = np.array([0.1, 0.5, 2, 8, 32])
_LEVEL = 0.95
_ALLOWED_MISS = 0.03  # of coverage: nearly three standard errors in the quick setting


def study(lab: Lab, shape: Shape | None) -> None:
    """Count how often each interval holds the perimeter, from sparse graphs to dense ones."""
    for region in choose_regions(shape, Ball(2, 0.2), Ball(3, 0.25)):
        _cover(lab, region)


def _cover(lab: Lab, region: Region) -> None:
    name, n = name_of(region), lab.size(30_000)
    radii = np.array([radius_at_degree(region, n, degree) for degree in _DEGREES])

    def trial(radius: float, generator: np.random.Generator) -> list[float]:
        sample = region.sample(n, rng=generator)
        estimates = [
            papers_estimate(sample, radius, variance) for variance in ("asymptotic", "exact")
        ]
        limits = [estimate.confidence_interval(_LEVEL) for estimate in estimates]
        return [estimates[0].value, *(low <= region.perimeter <= high for low, high in limits)]

    values, papers, ours = lab.repeat(name, trial, radii, 400)
    means = np.array([expected_estimate(region, radius) for radius in radii])
    scores = ((values.T - means) / np.sqrt(leading_variances(region, n, radii)[0])).T
    lab.record(_SPREAD, name, _DEGREES, deviation(scores))
    lab.record(_COVERAGE, f"{name}, the paper's", _DEGREES, frequency(papers))
    lab.record(_COVERAGE, f"{name}, exact variance", _DEGREES, frequency(ours))
    lab.judge_normality(f"{name}, dense", scores[-1])
    lab.judge(
        f"{name}, dense: coverage of the paper's interval",
        frequency(papers[-1]),
        "≥",
        _LEVEL,
        _ALLOWED_MISS,
    )
    lab.judge(
        f"{name}, all degrees: coverage with the exact variance",
        frequency(ours.ravel()),
        "≈",
        _LEVEL,
        _ALLOWED_MISS,
    )
