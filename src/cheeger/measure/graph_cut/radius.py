"""Choosing the radius from the data: as large as leaves the bias well below the sampling error."""

import math
from collections.abc import Callable
from typing import NamedTuple

from cheeger._core.arrays import Floats
from cheeger._core.workers import Workers
from cheeger.geometry.density import is_regular, radius_for_degree
from cheeger.geometry.dimension import intrinsic_dimension
from cheeger.geometry.duplicates import distinct_rows
from cheeger.geometry.kernels import INDICATOR, Kernel, ball_volume
from cheeger.geometry.sampling import sample_of
from cheeger.geometry.tree import Tree, build_tree

#: The spacing is judged around so many points.
SPACING_PROBES = 256
_PILOT_DEGREE = 4  # sparse enough to be unbiased and quick, dense enough for a rough perimeter
_BIAS_SHARE = 0.15  # of the sampling error: it costs a 95% interval under one point of coverage
_MOST_DEGREE = 400  # beyond it, time grows faster than the error falls
_LEAST_EDGES = 100  # in high dimensions, some bias is the price of a tenth's sampling error
# A lattice's cut varies with the border's direction by up to this share, at a radius of one pitch.
_ANISOTROPY = 0.8
_USUAL_ANISOTROPY = 0.1  # of that remains along a border that takes many directions
_MIXED = 0.7  # of the edges that random labels would cut: a border leaves far fewer


class Survey(NamedTuple):
    """A cloud's dimension, the radius that holds one neighbour, and the `pitch` of any pattern."""

    dim: int
    spacing: float
    pitch: float

    def radius_at(self, degree: float) -> float:
        """Return the radius at which a typical point has so many neighbours."""
        return float(self.spacing * degree ** (1 / self.dim))

    def anisotropy_at(self, radius: float) -> float:
        """Return the share by which a regular sample's cut can vary with the border's direction."""
        return _ANISOTROPY * (self.pitch / radius) ** 2


class Choice(NamedTuple):
    """A radius, the share of the perimeter that curvature may hide at it, and a pilot's verdict."""

    radius: float
    bias: float = 0.0
    mixed: bool = False


def survey(
    points: Floats,
    dim: int | None,
    period: Floats,
    workers: Workers,
    tree: Tree | None = None,
    among: Floats | None = None,
) -> Survey:
    """Measure the dimension, unless it is given, and the spacing, `among` some points or all.

    `tree` is one on `points`.
    """
    tree = tree or build_tree(points, period, workers)
    dim = dim or intrinsic_dimension(points, period, workers, tree)
    probes = sample_of(points if among is None else among, SPACING_PROBES)
    spacing = radius_for_degree(tree, probes, 1, dim, workers)
    if spacing == 0 and len(distinct := distinct_rows(points)) < len(points):
        return survey(distinct, dim, period, workers)
    pitch = spacing * ball_volume(dim) ** (1 / dim) * is_regular(tree, probes, dim, workers)
    return Survey(dim, spacing or 1.0, pitch)  # a single point has no scale


def choose_radius(
    cloud: Survey,
    kernel: Kernel,
    period: Floats,
    sides: tuple[int, int],
    count_edges: Callable[[float], float],
) -> Choice:
    """Choose a radius that keeps the interval valid.

    A ball of radius R has a relative bias of (d² − 1) ε² / (24 (d + 3) R²), and C cut edges have a
    relative error of at least 1 / √C. A pilot call of `count_edges` gives C at any ε, and R as d
    times the smaller side's volume over its perimeter. With no edge, that side is taken for a ball.
    """
    dim, widest, smaller_side = cloud.dim, period.min() / 2, min(sides)
    # From here on, lengths are in spacings, so that no power of them overflows.
    density, tension = 1 / ball_volume(dim), INDICATOR.surface_tension(dim)
    bend = max(smaller_side, 1) ** (1 / dim)
    perimeter = dim * ball_volume(dim) * bend ** (dim - 1)
    pilot = min(cloud.radius_at(_PILOT_DEGREE), widest)
    if edges := count_edges(pilot):
        perimeter = 2 * edges / (density**2 * tension * (pilot / cloud.spacing) ** (dim + 1))
        bend = min(bend, dim * smaller_side / density / perimeter)
    mixed = edges > _MIXED * _PILOT_DEGREE * math.prod(sides) / sum(sides)
    bias = (dim**2 - 1) / (24 * (dim + 3) * bend**2)  # over radius**2
    edges = density**2 * tension * perimeter / 2  # over radius**(dim + 1)
    valid = (_BIAS_SHARE / (bias * math.sqrt(edges))) ** (2 / (dim + 5)) if bias else bend / 4
    if bias:  # the anisotropy falls as fast as the bias grows
        valid = max(
            valid, (_USUAL_ANISOTROPY * cloud.anisotropy_at(cloud.spacing) / bias) ** (1 / 4)
        )
    radius = max(min(valid, _MOST_DEGREE ** (1 / dim)), (_LEAST_EDGES / edges) ** (1 / (dim + 1)))
    width = cloud.spacing / kernel.width(dim)
    radius = min(radius, bend, widest / kernel.support / width)
    return Choice(float(radius * width), float(bias * radius**2), mixed)
