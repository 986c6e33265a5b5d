"""Points and weights on the zero set of a polynomial, from its roots along lines.

Lines run along each axis, on a regular grid. An axis accounts for a share of the surface that grows
smoothly with the normal's component along it, so that no grazing root carries any weight.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats
from cheeger._core.jit import compiled
from cheeger.measure.surface.patchwork.polynomials import Basis, monomials

_GRAZING = 0.04  # the squared component below which an axis takes no share
_STEPS = (12, 96)  # the fewest and most places on a line at which the sign is looked at


class Trace(NamedTuple):
    """Nodes on a zero set, with the monomials, unit normal and length of the gradient at each.

    A node stands for a cell of the surface with the given area, and extent along each axis.
    """

    coordinates: Floats
    terms: Floats
    normals: Floats
    slopes: Floats
    areas: Floats
    extents: Floats


def trace(coefficients: Floats, basis: Basis, centre: Floats, radius: float, lines: int) -> Trace:
    """Trace the zero set within a ball, across whose diameter so many lines fit."""
    dim, degree = len(centre), int(basis.powers[-1].sum())
    grid = _grid(dim - 1, lines) * radius
    found = np.empty((dim * degree * len(grid), dim + 1))
    steps = min(max(lines, _STEPS[0]), _STEPS[1])
    found = found[: _fill_roots(found, coefficients, basis, centre, radius, grid, steps)]
    terms = monomials(found[:, :dim], basis)
    gradients = terms @ (basis.derivative @ coefficients).T
    slopes = np.sqrt(np.einsum("ij,ij->i", gradients, gradients))
    normals = gradients / slopes[:, None]
    along = found[:, dim:] == np.arange(dim)
    claims = np.maximum(normals**2 - _GRAZING, 0) ** 2
    shares = claims[along] / (claims @ np.ones(dim))
    kept = shares > 0
    step, cosines = 2 * radius / lines, np.abs(normals[along][kept])
    extents = np.where(along[kept], (np.sqrt(1 - cosines**2 + 1e-12) / cosines)[:, None], 1) * step
    areas = shares[kept] / cosines * step ** (dim - 1)
    return Trace(found[kept, :dim], terms[kept], normals[kept], slopes[kept], areas, extents)


@functools.lru_cache(maxsize=64)
def _grid(dim: int, lines: int) -> Floats:
    """Return the centres of a grid's cells that lie in the unit ball."""
    cells = np.indices((lines,) * dim).reshape(dim, lines**dim).T
    centres = (cells + 0.5) * 2 / lines - 1
    return np.ascontiguousarray(centres[(centres**2).sum(axis=1) < 1])


@compiled
def _fill_roots(
    found: Floats,
    coefficients: Floats,
    basis: Basis,
    centre: Floats,
    radius: float,
    grid: Floats,
    steps: int,
) -> int:
    """Write each root's coordinates, and then the axis of its line. Return their number."""
    powers, lower, last, _ = basis
    dim, count = len(centre), 0
    degree = powers[-1, last[-1]]
    point, terms, line = np.empty(dim), np.empty(len(last)), np.empty(degree + 1)
    values = np.empty(steps + 1)
    for axis in range(dim):
        for row in range(len(grid)):
            half = radius**2
            for other in range(dim - 1):
                place = other + (other >= axis)
                point[place] = centre[place] + grid[row, other]
                half -= grid[row, other] ** 2
            point[axis], terms[0], half = 1.0, 1.0, math.sqrt(half)
            for power in range(degree + 1):
                line[power] = 0.0
            line[0] = coefficients[0]
            for term in range(1, len(terms)):
                terms[term] = terms[lower[term, last[term]]] * point[last[term]]
                line[powers[term, axis]] += coefficients[term] * terms[term]
            start, step = centre[axis] - half, 2 * half / steps
            for i in range(steps + 1):
                values[i] = 0.0
            for power in range(degree, -1, -1):
                for i in range(steps + 1):
                    values[i] = values[i] * (start + i * step) + line[power]
            for i in range(steps):
                if (values[i] < 0) != (values[i + 1] < 0) and count < len(found):
                    low = start + i * step
                    guess = low + step * values[i] / (values[i] - values[i + 1])
                    for place in range(dim):
                        found[count, place] = point[place]
                    found[count, axis] = _polished(line, guess, low, low + step)
                    found[count, dim] = axis
                    count += 1
    return count


@compiled(inline=True)
def _polished(line: NDArray[np.float64], root: float, low: float, high: float) -> float:
    """Take two of Newton's steps, within the bracket."""
    for _ in range(2):
        value = slope = 0.0
        for power in range(len(line) - 1, -1, -1):
            slope = slope * root + value
            value = value * root + line[power]
        root = min(max(root - value / slope, low), high) if slope else root
    return root
