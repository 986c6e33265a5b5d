"""Parts 2 and 3 of Proposition 4.5 of "From graph cuts to isoperimetric inequalities"."""

import math

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger._core.workers import Workers
from cheeger.geometry.box import wrap
from cheeger.geometry.kernels import surface_tension
from cheeger.geometry.queries import nearest
from cheeger.geometry.tree import build_tree
from cheeger.sampling.interpolation import interpolate
from cheeger.shapes import Manifold, Shape, Sphere
from cheeger.shapes.quadrature import even_points
from cheeger.studies.curves import Panel
from cheeger.studies.lab import Lab
from cheeger.studies.statistics import mean
from cheeger.studies.subjects import (
    best_cut,
    choose_manifolds,
    graph_variation,
    growing_radius,
    name_of,
)
from cheeger.studies.theory import cheeger_rule

_CLOSENESS = Panel("Part 2", "a / ε", "‖u∘T − I_a u‖₁ / (ε GTV)")
_VARIATION = Panel("Part 3", "a / ε", "σ TV(I_a u) / GTV", level=1.0)
_EXCESS = Panel("Part 3, at a ~ ε^(1/3)", "n", "σ TV(I_a u) / GTV − 1")
_LABELLINGS = ("a Cheeger set", "the best cut", "5% of labels flipped")
_SCALES = np.geomspace(0.5, 2, 4)  # in radii
_MOST_NODES = 2**13
_NUDGE = 0.01  # of the scale, for the gradient


def study(lab: Lab, shape: Shape | None) -> None:
    """Smooth three labellings at several scales, then the best cut as n grows."""
    (manifold,) = choose_manifolds(shape, Sphere())
    _vary_scale(lab, manifold)
    _vary_size(lab, manifold)


def _vary_scale(lab: Lab, manifold: Manifold) -> None:
    def trial(n: int, generator: np.random.Generator) -> list[list[tuple[float, float]]]:
        (points, inside), radius = manifold.sample(n, rng=generator), growing_radius(manifold, n)
        flipped = inside ^ (generator.random(n) < 0.05)
        return [
            [_both_sides(manifold, points, labels, radius * scale, generator) for scale in _SCALES]
            for labels in (inside, best_cut(manifold, points, radius).labels, flipped)
        ]

    name = name_of(manifold)
    for label, outcomes in zip(
        _LABELLINGS, lab.repeat(name, trial, [lab.size(16_000)], 3), strict=True
    ):
        distances, variations = outcomes[:, 0, 0], outcomes[:, 1, 0]
        # Isolated flips are smoothed away at every scale, so that their cost does not grow with it.
        lab.fit(
            _CLOSENESS, label, _SCALES, mean(distances), "≤" if label == _LABELLINGS[2] else "≈", 1
        )
        lab.record(_VARIATION, label, _SCALES, mean(variations))
        # The proposition's slack, of order ε^(1/3) at best, has an unknown constant: take 1.
        slack = (
            growing_radius(manifold, lab.size(16_000)) / manifold.volume ** (1 / manifold.dim)
        ) ** (1 / 3)
        claim = f"Part 3, {label}: σ TV(I_a u) / GTV at a = 2ε, against 1 + ε^(1/3)"
        lab.judge(claim, mean(variations[-1]), "≤", 1 + slack)


def _vary_size(lab: Lab, manifold: Manifold) -> None:
    sizes = lab.sizes(1000, 64_000, 4)
    first = growing_radius(manifold, sizes[0])

    def trial(n: int, generator: np.random.Generator) -> float:
        (points, _), radius = manifold.sample(n, rng=generator), growing_radius(manifold, n)
        labels, scale = (
            best_cut(manifold, points, radius).labels,
            first / 2 * (radius / first) ** (1 / 3),
        )
        return _both_sides(manifold, points, labels, scale, generator)[1] - 1

    excess = mean(lab.repeat(name_of(manifold), trial, sizes, 4))
    lab.fit(_EXCESS, _LABELLINGS[1], sizes, excess, "≤", cheeger_rule(manifold.dim).error)


def _both_sides(
    manifold: Manifold, points: Floats, labels: Flags, scale: float, generator: np.random.Generator
) -> tuple[float, float]:
    """Return the left side of each inequality over GTV, in units that make both pure numbers.

    The nearest sample point stands in for the transport map T. The gradient is taken in the space
    round the manifold, which can only overstate the total variation.
    """
    radius, workers = growing_radius(manifold, len(points)), Workers(1)
    smooth = interpolate(
        points, labels, scale=scale, dim=manifold.dim, domain=manifold.domain, n_jobs=1
    )
    count = min(2 ** len(points).bit_length(), _MOST_NODES)
    frames, weights = manifold.nodes(even_points(count, manifold.axes, generator))
    nodes, period = wrap(np.ascontiguousarray(frames[:, : manifold.axes]), manifold.domain)
    values = smooth(nodes)
    rough = labels[nearest(build_tree(points, period, workers), nodes, 1, workers)[0][:, 0]]
    rises = [smooth(nodes + step) - values for step in _NUDGE * scale * np.eye(manifold.axes)]
    variation = float(weights @ np.linalg.norm(rises, axis=0)) / (_NUDGE * scale)
    graph = graph_variation(manifold, points, labels, radius) * manifold.volume**2
    if graph == 0:
        return math.nan, math.nan
    distance = float(weights @ np.abs(rough - values))
    return distance / (radius * graph), surface_tension(manifold.dim) * variation / graph
