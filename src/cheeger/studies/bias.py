"""Lemma 1.4, Remark 1.5 and Lemma 2.1 of "Estimating perimeter using graph cuts"."""

import numpy as np

from cheeger.shapes import Ball, Flower, HalfSpace, Region, Shape
from cheeger.studies.curves import Panel
from cheeger.studies.lab import CHANCE, Lab
from cheeger.studies.statistics import Statistic, mean
from cheeger.studies.subjects import (
    choose_regions,
    clearance,
    expected_estimate,
    meets_edge,
    name_of,
    scaled_cut,
)

_BIAS = Panel("Quadrature", "ε", "1 − Per_ε / σ Per")
_MEANS = Panel("Per_ε against samples", "ε", "share of σ Per", logarithmic=False, level=1.0)
_SMALL_RADII = np.geomspace(0.004, 0.064, 5)
_LARGE_RADII = np.geomspace(0.05, 0.4, 4)


def study(lab: Lab, shape: Shape | None) -> None:
    """Fit the order of the bias by quadrature, and check the quadrature against samples."""
    regions = choose_regions(shape, Ball(), Flower(), Ball(3), HalfSpace(), HalfSpace(3))
    for region in regions:
        _fit_order(lab, region)
    for region in regions[1::2] or regions:
        _compare_with_samples(lab, region)


def _share(region: Region, radius: float, generator: np.random.Generator) -> float:
    return expected_estimate(region, radius, generator) / region.perimeter


def _fit_order(lab: Lab, region: Region) -> None:
    order = 1 if meets_edge(region) else 2
    radii = _SMALL_RADII * (1 if order == 1 else min(1, clearance(region) / _SMALL_RADII[-1]))
    biases = lab.repeat(
        name_of(region), lambda radius, rng: 1 - _share(region, radius, rng), radii, 2
    )
    lab.fit(_BIAS, name_of(region), radii, mean(biases), "≈", order)


def _compare_with_samples(lab: Lab, region: Region) -> None:
    name, n = name_of(region), lab.size(4000)

    def trial(radius: float, generator: np.random.Generator) -> float:
        return scaled_cut(region.sample(n, rng=generator), radius) / region.perimeter

    sampled = mean(lab.repeat(f"{name}, samples", trial, _LARGE_RADII, 100))
    shares = mean(
        lab.repeat(name, lambda radius, rng: _share(region, radius, rng), _LARGE_RADII, 2)
    )
    lab.record(_MEANS, f"{name}, Per_ε", _LARGE_RADII, shares)
    lab.record(_MEANS, f"{name}, mean of GPer", _LARGE_RADII, sampled)
    ratios = sampled.value / shares.value
    error = np.linalg.norm(np.hypot(sampled.error, shares.error) / shares.value) / len(ratios)
    lab.judge(
        f"{name}: mean of GPer over Per_ε", Statistic(ratios.mean(), error), "≈", 1, CHANCE * error
    )
    highest = shares.at(int(shares.value.argmax()))
    lab.judge(f"{name}: largest Per_ε / σ Per", highest, "≤", 1)
