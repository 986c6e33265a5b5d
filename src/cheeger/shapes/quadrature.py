"""Quadrature on the boundary of a set in the unit cube."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats, Seed
from cheeger._core.workers import chunks
from cheeger.shapes.shape import lengths

_STEPS_PER_LINE = 256  # parts of a set thinner than one step may be missed
_HALVINGS = 32  # of a step, which places a crossing to about 1e-12
_LINES_AT_ONCE = 512
_NUDGE = 1e-6  # for central differences


class BoundaryRule(NamedTuple):
    """Points on a boundary, their outward unit normals, and the area that each stands for."""

    points: Floats
    normals: Floats
    weights: Floats


def even_points(count: int, axes: int, rng: Seed) -> Floats:
    """Return scrambled Sobol points in the unit cube. `count` is a power of two."""
    from scipy.stats import qmc  # slow to import, and sampling does not need it

    return np.asarray(qmc.Sobol(axes, seed=np.random.default_rng(rng)).random(count), np.float64)


def boundary_rule(
    level: Callable[[Floats], Floats], dim: int, lines: int, rng: Seed
) -> BoundaryRule:
    """Find where `lines` lines along each axis cross the boundary of `{level < 0}`.

    Lines along axis i meet the boundary with density |n_i|. Weighing each crossing by |n_i| again
    makes Σ n_i² = 1, and gives no weight to the grazing crossings that are easiest to miss.
    """
    feet = even_points(lines, dim - 1, rng) if dim > 1 else np.empty((1, 0))
    rules = []
    for axis in range(dim):
        for part in chunks(len(feet), _LINES_AT_ONCE):
            points = _crossings(level, np.insert(feet[part], axis, 0, axis=1), np.eye(dim)[axis])
            if len(points):
                steps = _NUDGE * np.eye(dim)
                slopes = np.column_stack([level(points + h) - level(points - h) for h in steps])
                normals = slopes / lengths(slopes)[:, None]
                rules.append((points, normals, np.abs(normals[:, axis]) / len(feet)))
    if not rules:
        raise ValueError("level does not change sign in the unit cube, so the set has no boundary.")
    return BoundaryRule(*map(np.concatenate, zip(*rules, strict=True)))


def _crossings(level: Callable[[Floats], Floats], starts: Floats, direction: Floats) -> Floats:
    stations = starts[:, None] + np.linspace(0, 1, _STEPS_PER_LINE + 1)[:, None] * direction
    values = np.asarray(level(stations.reshape(-1, len(direction))))
    if values.shape != (stations[..., 0].size,) or values.dtype.kind != "f":
        raise TypeError(
            "level must return one real number for each point, negative inside the set; got "
            f"{values.dtype} of shape {values.shape}."
        )
    inside = values.reshape(len(starts), -1) < 0
    before = np.nonzero(inside[:, 1:] != inside[:, :-1])
    points: Floats = stations[before]
    for halving in range(1, _HALVINGS + 1 if len(points) else 0):
        middles = points + direction / (_STEPS_PER_LINE * 2**halving)
        points = np.where(((level(middles) < 0) == inside[before])[:, None], middles, points)
    return points
