"""Theorem 2.2 and Remark 2.3 of "From graph cuts to isoperimetric inequalities"."""

from collections.abc import Callable

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger.shapes import Manifold, Shape, Sphere, Torus
from cheeger.studies.curves import Panel
from cheeger.studies.lab import EXPONENT_TOLERANCE, Lab
from cheeger.studies.statistics import exponent, mean, root_mean_square
from cheeger.studies.subjects import (
    best_cut,
    choose_manifolds,
    graph_variation,
    growing_radius,
    limit_of_constant,
    name_of,
    radius_at_degree,
)
from cheeger.studies.theory import cheeger_rule

_RATIOS = Panel("The graph's constant", "n", "C_n / σ C", logarithmic=False, level=1.0)
_BELOW = Panel("From below", "n", "1 − C_n / σ C")
_ABOVE = Panel("From above: a Cheeger set's own ratio", "n", "relative error")
_FIXED_DEGREE = 30


def study(lab: Lab, shape: Shape | None) -> None:
    """Follow the constant as n grows, at the theorem's radius and at a fixed degree."""
    manifolds = choose_manifolds(shape, Sphere(), Torus(), Sphere(4))
    sizes = lab.sizes(1000, 64_000, 4)
    for manifold in manifolds:
        _fit_from_below(lab, manifold, sizes)
        _fit_from_above(lab, manifold, sizes)
    first, label = manifolds[0], f"{name_of(manifolds[0])}, degree {_FIXED_DEGREE}"
    ratios = _ratios(lab, first, sizes, lambda n: radius_at_degree(first, n, _FIXED_DEGREE))
    lab.record(_RATIOS, label, sizes, mean(ratios))
    claim = f"{label}: the gap does not close, so its exponent in n is not negative"
    lab.judge(claim, exponent(sizes, root_mean_square(1 - ratios)), "≥", 0, EXPONENT_TOLERANCE / 2)


def _ratios(
    lab: Lab, manifold: Manifold, sizes: Integers, radius: Callable[[int], float]
) -> Floats:
    def trial(n: int, generator: np.random.Generator) -> float:
        points, _ = manifold.sample(n, rng=generator)
        return (best_cut(manifold, points, radius(n)).rescaled or 0.0) / limit_of_constant(manifold)

    return lab.repeat(name_of(manifold), trial, sizes, 4)


def _fit_from_below(lab: Lab, manifold: Manifold, sizes: Integers) -> None:
    name = name_of(manifold)
    ratios = _ratios(lab, manifold, sizes, lambda n: growing_radius(manifold, n))
    lab.record(_RATIOS, name, sizes, mean(ratios))
    lab.fit(
        _BELOW, name, sizes, root_mean_square(1 - ratios), "≤", cheeger_rule(manifold.dim).error
    )
    lab.judge(f"{name}: C_n / σ C at the largest n", mean(ratios[-1]), "≤", 1)


def _fit_from_above(lab: Lab, manifold: Manifold, sizes: Integers) -> None:
    """The proof bounds C_n by the ratio of one fixed Cheeger set, with an error of ε² + ζ."""

    def trial(n: int, generator: np.random.Generator) -> float:
        points, inside = manifold.sample(n, rng=generator)
        variation = graph_variation(manifold, points, inside, growing_radius(manifold, n))
        return (
            variation / float(min(inside.mean(), 1 - inside.mean())) / limit_of_constant(manifold)
            - 1
        )

    # ζ cannot fall below 1 / √(nε), which for m < 4 is slower than the remark's n^(−6/(2+4m)).
    power = cheeger_rule(manifold.dim).radius
    predicted = max(2 * power, -(1 + power) / 2)
    errors = root_mean_square(lab.repeat(name_of(manifold), trial, sizes, 60))
    lab.fit(_ABOVE, name_of(manifold), sizes, errors, "≤", predicted, EXPONENT_TOLERANCE)
