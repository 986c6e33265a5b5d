"""Choosing the shapes of a study, and the measurements that several studies take on them."""

import math
from typing import Any

import numpy as np

from cheeger._core.arrays import Flags, Floats, Seed
from cheeger._core.estimate import Estimate
from cheeger.geometry.kernels import ball_volume, surface_tension, variance_constant
from cheeger.measure.graph_perimeter import cut_size, graph_perimeter
from cheeger.partition.cut import cut
from cheeger.partition.result import Cut
from cheeger.shapes.manifolds import Manifold
from cheeger.shapes.regions import Region
from cheeger.shapes.shape import Sample, Shape
from cheeger.shapes.smeared import nonlocal_perimeter
from cheeger.studies.theory import cheeger_rule

#: A mean degree at 1,000 points, for the constant that `cheeger_rule` leaves free. At higher ones,
#: cuts on a sphere start nearer to a Cheeger set, and close in too slowly for a quick study to see.
LOW_DEGREE = 12

_TOUCHING = 0.01  # a set that comes this near a face is as good as touching it, at the radii used


def choose_regions(shape: Shape | None, *usual: Region) -> list[Region]:
    """Return the caller's region, or else the usual ones."""
    if shape is None:
        return list(usual)
    if not isinstance(shape, Region):
        raise TypeError(f"`shape` must be a Region for this study, such as Flower; got {shape!r}.")
    if shape.dim < 2:
        raise ValueError(f"`shape` must have dimension 2 or more for this study; got {shape!r}.")
    return [shape]


def choose_manifolds(shape: Shape | None, *usual: Manifold) -> list[Manifold]:
    """Return the caller's manifold, or else the usual ones."""
    if shape is None:
        return list(usual)
    if not isinstance(shape, Manifold):
        raise TypeError(f"`shape` must be a Manifold for this study, such as Torus; got {shape!r}.")
    return [shape]


def name_of(shape: Region | Manifold) -> str:
    """Return what tables and figures call a shape."""
    return (
        f"{shape.name} d={shape.dim}"
        if isinstance(shape, Region)
        else f"{type(shape).__name__} m={shape.dim}"
    )


def clearance(region: Region) -> float:
    """Return the distance from a region's boundary to the faces of the cube."""
    return 0.5 - float(np.abs(region.boundary_rule.points - 0.5).max())


def meets_edge(region: Region) -> bool:
    """Tell whether a region's boundary reaches the faces of the cube."""
    return clearance(region) < _TOUCHING


def papers_estimate(sample: Sample, radius: float, variance: str = "asymptotic") -> Estimate:
    """Return GPer / σ, for points that are taken to be uniform in the unit cube."""
    dim = sample.points.shape[1]
    return graph_perimeter(*sample, radius=radius, volume=1, dim=dim, variance=variance, n_jobs=1)


def scaled_cut(sample: Sample, radius: float, kernel: str = "indicator") -> float:
    """Return the value of `papers_estimate`, without the cost of its variance."""
    n, dim = sample.points.shape
    weight = cut_size(*sample, radius, kernel=kernel, n_jobs=1)
    return float(2 * weight / (n * (n - 1) * radius ** (dim + 1) * surface_tension(dim, kernel)))


def expected_estimate(region: Region, radius: float, rng: Seed = 0) -> float:
    """Return Per_ε / σ, the mean of `papers_estimate`."""
    return nonlocal_perimeter(region, radius, rng=rng) / surface_tension(region.dim)


def leading_variances(
    region: Region, n: int, radius: Floats | float
) -> tuple[Floats | float, Floats | float]:
    """Return the terms in the variance of GPer / σ that lead in dense graphs and in sparse ones."""
    tension = surface_tension(region.dim)
    dense = 4 * variance_constant(region.dim) * region.perimeter / (tension**2 * n * radius)
    return dense, 2 * region.perimeter / (tension * n**2.0 * radius ** (region.dim + 1))


def radius_at_degree(shape: Region | Manifold, n: int, degree: float) -> float:
    """Return the radius at which `n` uniform points have about this mean degree."""
    volume = shape.volume if isinstance(shape, Manifold) else 1.0
    return math.pow(degree * volume / (n * ball_volume(shape.dim)), 1 / shape.dim)


def growing_radius(manifold: Manifold, n: int, degree: float = 30) -> float:
    """Return a radius that follows `cheeger_rule`, from a mean `degree` at 1,000 points."""
    first = radius_at_degree(manifold, 1000, degree)
    return first * math.pow(n / 1000, cheeger_rule(manifold.dim).radius)


def graph_variation(manifold: Manifold, points: Floats, inside: Flags, radius: float) -> float:
    """Return GTV of a set: equation 2.1 of "From graph cuts to isoperimetric inequalities"."""
    edges = cut_size(points, inside, radius, domain=manifold.domain, n_jobs=1)
    return 2 * edges / (len(points) ** 2 * math.pow(radius, manifold.dim + 1))


def limit_of_constant(manifold: Manifold) -> float:
    """Return σ C, for sample points that are weighed to total 1 as in the paper."""
    return surface_tension(manifold.dim) * manifold.cheeger_constant / manifold.volume


def best_cut(manifold: Manifold, points: Floats, radius: float, **options: Any) -> Cut:
    """Cut a sample of a manifold."""
    return cut(points, radius=radius, dim=manifold.dim, domain=manifold.domain, n_jobs=1, **options)
