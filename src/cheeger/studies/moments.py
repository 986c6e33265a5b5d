"""The mean and variance of the graph perimeter at a finite n, from the set alone."""

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger.geometry.kernels import ball_volume, surface_tension
from cheeger.shapes.regions import Region
from cheeger.shapes.shape import lengths
from cheeger.shapes.smeared import nonlocal_perimeter

_TRIPLES = 2**17  # for an error of about 1% in the variance


def predicted_moments(region: Region, n: int, radius: float) -> tuple[float, float]:
    """Return the mean and the variance of GPer / σ.

    GPer is a U-statistic with the kernel φ(x, y) = 1[xy is a cut edge] / εᵈ⁺¹, so by Hoeffding's
    formula its variance is (4 (n − 2) Cov(φ(x, y), φ(x, z)) + 2 Var φ(x, y)) / (n (n − 1)).
    """
    dim, expected = region.dim, nonlocal_perimeter(region, radius)
    covariance = expected * (ball_volume(dim) / radius * _second_cut(region, radius) - expected)
    own = expected * (radius ** -(dim + 1) - expected)
    variance = (4 * (n - 2) * covariance + 2 * own) / (n * (n - 1.0))
    return expected / surface_tension(dim), float(variance / surface_tension(dim) ** 2)


def _second_cut(region: Region, radius: float) -> float:
    """Return the chance that, if xy is a cut edge, so is xz for a uniform z within the radius."""
    generator, rule = np.random.default_rng(0), region.boundary_rule
    chosen = generator.choice(len(rule.weights), _TRIPLES, p=rule.weights / rule.weights.sum())
    steps = generator.standard_normal((2, _TRIPLES, region.dim))
    reaches = radius * generator.random((2, _TRIPLES)) ** (1 / region.dim)
    to_y, to_z = steps * (reaches / lengths(steps))[..., None]
    # Edges cross the boundary at a point in proportion to their component along its normal.
    weights = np.abs(np.sum(to_y * rule.normals[chosen], axis=1))
    x = rule.points[chosen] - generator.random((_TRIPLES, 1)) * to_y
    first, second = _is_cut(region, x, x + to_y), _is_cut(region, x, x + to_z)
    return float(np.average(second, weights=weights * first))


def _is_cut(region: Region, starts: Floats, ends: Floats) -> Flags:
    in_cube = (np.maximum(np.abs(starts - 0.5), np.abs(ends - 0.5)) <= 0.5).all(axis=1)
    unlike = region.contains(starts.clip(0, 1)) != region.contains(ends.clip(0, 1))
    return np.asarray(in_cube & unlike)
