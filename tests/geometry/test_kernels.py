import math

import numpy as np
import pytest

from cheeger import surface_tension, variance_constant


@pytest.mark.parametrize("dim", range(1, 9))
def test_surface_tension_of_the_indicator(dim):
    slice_volume = math.pi ** ((dim - 1) / 2) / math.gamma((dim + 1) / 2)
    assert surface_tension(dim) == pytest.approx(2 * slice_volume / (dim + 1), rel=1e-13)


def test_variance_constant_of_the_indicator():
    assert variance_constant(1) == pytest.approx(2 / 3, rel=1e-10)
    assert variance_constant(3) == pytest.approx(22 * math.pi**2 / 105, rel=1e-10)


@pytest.mark.parametrize("dim", [1, 2, 5])
def test_constants_of_a_gaussian(dim):
    def kernel(t):
        return math.exp(-t * t / 2)

    mass = (2 * math.pi) ** (dim / 2)
    assert surface_tension(dim, kernel) == pytest.approx(mass * math.sqrt(2 / math.pi), rel=1e-5)
    expected = mass**2 * (math.sqrt(2) - 1) / math.sqrt(math.pi)
    assert variance_constant(dim, kernel) == pytest.approx(expected, rel=1e-5)


def test_a_function_ends_where_it_reaches_zero():
    assert surface_tension(3, lambda t: 1 - t) == pytest.approx(surface_tension(3, "triangular"))
    assert surface_tension(2, lambda t: t <= 0.3) == pytest.approx(surface_tension(2) * 0.3**3)


@pytest.mark.parametrize("kernel", ["round", np.ones_like, lambda t: (1 + t) * (t < 1), np.sin])
def test_what_is_no_kernel_is_refused(kernel):
    with pytest.raises(ValueError, match="kernel must be"):
        surface_tension(2, kernel)
