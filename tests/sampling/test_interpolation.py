import numpy as np
import pytest
from scipy.special import ndtr

from cheeger import Box, interpolate, shapes


@pytest.mark.parametrize("scale", [0.02, 0.05])
def test_a_step_is_smoothed_by_a_gaussian_whatever_the_density(scale):
    points = np.random.default_rng(0).random((80_000, 2))
    points = points[(points[:, 0] > 0.5) | (np.arange(len(points)) % 3 == 0)]
    across = np.linspace(0.4, 0.6, 9)
    queries = np.stack(np.meshgrid(across, np.linspace(0.2, 0.8, 20)), axis=-1).reshape(-1, 2)
    step = interpolate(points, points[:, 0] > 0.5, scale=scale)
    profile = step(queries).reshape(-1, len(across)).mean(axis=0)
    assert profile == pytest.approx(ndtr((across - 0.5) / scale), abs=0.04)


def test_a_function_on_a_sphere():
    points, queries = (shapes.Sphere().sample(n, rng=n)[0] for n in (20_000, 300))
    assert interpolate(points, points[:, 2])(queries) == pytest.approx(queries[:, 2], abs=0.05)


def test_far_away_it_is_the_nearest_value():
    function = interpolate([[0, 0], [1, 0], [1, 0]], [5, 1, 3], scale=0.01)
    assert function([[-100, 0], [100, 3], [1, 0]]) == pytest.approx([5, 2, 2])


def test_a_periodic_axis_joins_its_ends():
    points = (np.arange(100) + 0.5) / 100
    function = interpolate(points, points < 0.5, scale=0.05, domain=Box(0, 1, periodic=True))
    assert function([0.0, 3.25]) == pytest.approx([0.5, 1], abs=0.01)


def test_new_points_need_the_same_coordinates():
    with pytest.raises(ValueError, match=r"shape \(m, 2\)"):
        interpolate([[0, 0], [1, 1]], [0, 1])([[0, 0, 0]])


@pytest.mark.parametrize("unit", [1.0, 1e-120, 1e120])
def test_neither_the_unit_nor_a_stray_changes_the_values(unit):
    points = np.random.default_rng(0).random((2000, 3))
    expected = interpolate(points, points[:, 0])(points)
    moved = unit * np.vstack([points, [1e6, 0, 0]])
    found = interpolate(moved, np.append(points[:, 0], 5))(moved)
    np.testing.assert_allclose(found, np.append(expected, 5), rtol=1e-6)
