"""Polynomials in several variables, as coefficients of monomials in order of degree."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats
from cheeger._core.jit import compiled


class Basis(NamedTuple):
    """Monomial `j` has the powers `powers[j]`; dividing it by `x[a]` gives monomial `lower[j, a]`.

    `last[j]` is an axis that it can be divided by. Where a power is zero, `lower` is 0.
    `derivative[a] @ coefficients` are the coefficients of the derivative along axis `a`.
    """

    powers: NDArray[np.int64]
    lower: NDArray[np.int64]
    last: NDArray[np.int64]
    derivative: Floats


@functools.cache
def basis_of(dim: int, degree: int) -> Basis:
    """Return the monomials up to `degree`. Those of a lower degree are a prefix of them."""
    every = itertools.product(range(degree + 1), repeat=dim)
    powers = np.array(sorted((p for p in every if sum(p) <= degree), key=sum))
    place = {tuple(power): j for j, power in enumerate(powers)}
    steps = np.eye(dim, dtype=np.int64)
    lower = np.array([[place.get(tuple(power - step), 0) for step in steps] for power in powers])
    derivative = np.zeros((dim, len(powers), len(powers)))
    derivative[np.arange(dim), lower, np.arange(len(powers))[:, None]] = powers
    return Basis(powers, lower, powers.argmax(axis=1), derivative)


def isotropic_variances(dim: int, by_degree: tuple[float, ...]) -> Floats:
    """Return the variances of coefficients whose kernel is Σ by_degree[j] (x·y)^j."""
    powers = basis_of(dim, len(by_degree) - 1).powers
    orderings = [math.factorial(p.sum()) / math.prod(map(math.factorial, p)) for p in powers]
    variances: Floats = np.array(by_degree)[powers.sum(axis=1)] * np.array(orderings)
    return variances


def monomials(points: Floats, basis: Basis, factors: Floats | None = None) -> Floats:
    """Return each monomial at each point, times the point's factor, in shape (points, terms)."""
    values = np.empty((len(points), len(basis.powers)))
    values[:, 0] = 1.0 if factors is None else factors
    _fill_monomials(values, np.ascontiguousarray(points), basis.lower, basis.last)
    return values


@compiled(borrows=True)
def _fill_monomials(
    values: Floats, points: Floats, lower: NDArray[np.int64], last: NDArray[np.int64]
) -> None:
    for begin in range(0, len(points), 32):  # rows within a block are independent, and in cache
        for term in range(1, len(last)):
            axis = np.uint64(last[term])
            source = np.uint64(lower[term, axis])
            for row in range(np.uint64(begin), np.uint64(min(begin + 32, len(points)))):
                values[row, term] = values[row, source] * points[row, axis]
