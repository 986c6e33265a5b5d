"""Kernels, which weigh a pair by its distance, and the constants that belong to them."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.validation import as_count, require_choice

#: The name of a kernel, or a non-increasing function of distance over radius.
KernelLike: TypeAlias = str | Callable[[Any], Any]

_NEGLIGIBLE = 1e-9  # a kernel of the user's ends where it has fallen to this share of its peak
_WIDEST_SUPPORT = 32  # in radii; exp(-t) is negligible from 21
_NODES = 48  # of a Gauss rule: ten digits for a smooth kernel
_PANELS = 64  # of those rules, along the radius, so that a kink costs little


def ball_volume(dim: int) -> float:
    """Return the volume of the unit ball."""
    return math.exp(dim / 2 * math.log(math.pi) - math.lgamma(dim / 2 + 1))


@dataclass(frozen=True)
class Kernel:
    """A weight η(t) for two points that are t radii apart. It is zero beyond `support`."""

    profile: Callable[[Floats], Floats]
    support: float = 1.0

    def weights(self, squared: Floats, radius: float) -> Floats:
        """Weigh pairs within the support by their squared distances."""
        # A tie at the edge of the support may have been rounded past it.
        return self.profile(np.minimum(np.sqrt(squared) / radius, self.support))

    def surface_tension(self, dim: int) -> float:
        """Return σ = ∫ η(|z|) |z₁| dz, the weight that crosses a unit of flat border."""
        return 2 * ball_volume(dim - 1) * _moment(self, dim)

    def mean_length(self, dim: int) -> float:
        """Return the mean length, in radii, of the edges that cross a flat border."""
        return _moment(self, dim + 1) / _moment(self, dim)

    def width(self, dim: int) -> float:
        """Return the radius, in radii, of the indicator whose cut edges are as long."""
        return self.mean_length(dim) * (dim + 2) / (dim + 1)

    def variance_constant(self, dim: int) -> float:
        """Return C = 2 ∫ g(t)² dt over t > 0, where g(t) is the kernel's mass beyond z₁ = t."""
        return _variance_constant(self, dim)


@functools.lru_cache
def _moment(kernel: Kernel, power: int) -> float:
    edges = np.linspace(0, kernel.support, _PANELS + 1)
    t, weights = _gauss_rule(edges[:-1], edges[1:])
    return float(np.sum(weights * _at(kernel, t) * t**power))


@functools.lru_cache
def _variance_constant(kernel: Kernel, dim: int) -> float:
    # Writing z₁ as support · sin(angle) removes the square root at the edge of the ball.
    depth, depth_weights = _gauss_rule(np.zeros(()), np.array(np.pi / 2))
    angle, angle_weights = _gauss_rule(depth, np.full(_NODES, np.pi / 2))
    height, half_width = kernel.support * np.sin(angle), kernel.support * np.cos(angle)
    if dim == 1:
        slices = _at(kernel, height)
    else:
        across, weights = _gauss_rule(np.zeros_like(half_width), half_width)
        shells = (dim - 1) * ball_volume(dim - 1) * across ** (dim - 2)
        slices = (weights * shells * _at(kernel, np.hypot(height[..., None], across))).sum(-1)
    beyond = (angle_weights * half_width * slices).sum(-1)
    return 2 * float(depth_weights @ (kernel.support * np.cos(depth) * beyond**2))


def _at(kernel: Kernel, t: Floats) -> Floats:
    return kernel.profile(t.ravel()).reshape(t.shape)


def _triangular(t: Floats) -> Floats:
    return 1 - t


def _epanechnikov(t: Floats) -> Floats:
    return 1 - t * t


def _gaussian(t: Floats) -> Floats:
    return np.exp(-t * t / 2)


INDICATOR = Kernel(np.ones_like)
GAUSSIAN = Kernel(_gaussian, support=4.0)
KERNELS = {
    "indicator": INDICATOR,
    "triangular": Kernel(_triangular),
    "epanechnikov": Kernel(_epanechnikov),
    "gaussian": GAUSSIAN,
}


def as_kernel(kernel: KernelLike) -> Kernel:
    """Look a kernel up by name, or check a user's function and find its support."""
    if not callable(kernel):
        require_choice(kernel, KERNELS, "kernel")
        return KERNELS[kernel]
    t = np.arange(64 * _WIDEST_SUPPORT + 1) / 64
    profile = functools.partial(_evaluate, kernel)
    try:
        values = profile(t)
    except (TypeError, ValueError):  # written for one number at a time
        profile = functools.partial(_evaluate, np.vectorize(kernel, otypes=[float]))
        values = profile(t)
    floor = _NEGLIGIBLE * values[0]
    end = int(np.argmin(values > floor))
    if end == 0 or np.any(np.diff(values[:end]) > floor):
        raise ValueError(
            "kernel must be a function of distance over radius that is positive at 0, never "
            f"increases and vanishes by {_WIDEST_SUPPORT}, such as `lambda t: np.exp(-t**2)`; "
            f"{kernel!r} gives {values[0]:g} at 0, {values[64]:g} at 1 and {values[-1]:g} at "
            f"{_WIDEST_SUPPORT}."
        )
    low, high = t[end - 1], t[end]
    while low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if profile(np.array([middle]))[0] > floor else (low, middle)
    return Kernel(profile, float(low))


def surface_tension(dim: int, kernel: KernelLike = "indicator") -> float:
    """Return σ = ∫ η(|z|) |z₁| dz, by which a graph's cut exceeds the perimeter.

    Examples
    --------
    >>> round(surface_tension(2), 6), round(surface_tension(2, lambda t: 1 - t), 6)
    (1.333333, 0.333333)
    """
    return as_kernel(kernel).surface_tension(as_count(dim, "dim"))


def variance_constant(dim: int, kernel: KernelLike = "indicator") -> float:
    """Return C_d, of equation 10 in "Estimating perimeter using graph cuts", for any kernel.

    Examples
    --------
    >>> round(variance_constant(2), 6)
    1.344346
    """
    return as_kernel(kernel).variance_constant(as_count(dim, "dim"))


def _evaluate(function: Callable[[Any], Any], t: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.array(np.broadcast_to(function(t), t.shape), np.float64)


def _gauss_rule(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Return nodes and weights, along a new last axis, for each interval."""
    nodes, weights = _unit_rule()
    half = (high - low)[..., None] / 2
    return low[..., None] + half * (nodes + 1), half * weights


@functools.cache
def _unit_rule() -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(_NODES)
