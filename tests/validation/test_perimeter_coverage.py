import numpy as np
import pytest

from cheeger import perimeter, shapes


def trials(shape, n, repeats, truth=None, **options):
    """Return the estimates, their relative errors, and whether their intervals cover."""
    truth = truth or shape.perimeter
    estimates = [
        perimeter(*shape.sample(n, grading=1 + 3 * (seed % 2), rng=seed), n_jobs=1, **options)
        for seed in range(repeats)
    ]
    low, high = np.transpose([estimate.confidence_interval() for estimate in estimates])
    errors = np.array([estimate.value / truth - 1 for estimate in estimates])
    return estimates, errors, (low <= truth) & (truth <= high)


def test_smooth_shapes_are_covered_and_no_more():
    covered = []
    for shape in (
        shapes.Ball(),
        shapes.HalfSpace(),
        shapes.Ellipsoid(2),
        shapes.Flower(),
        shapes.Annulus(2),
    ):
        estimates, errors, hits = trials(shape, 2000, 60)
        covered.append(hits)
        typical = np.mean([estimate.standard_error for estimate in estimates]) / shape.perimeter
        assert typical < 1.5 * np.sqrt(np.mean(errors**2))
        assert np.mean([estimate.resolved for estimate in estimates]) >= 0.9
        assert hits.mean() >= 0.85  # 95% falls below this once in a thousand times
    assert 0.92 <= np.mean(covered) <= 0.99


def test_surfaces_are_covered():
    assert trials(shapes.Ellipsoid(3), 5000, 30)[2].mean() >= 0.85


def test_corners_are_covered_by_a_modest_interval():
    estimates, _, hits = trials(shapes.Cuboid.turned(2, 0.5, rng=3), 10_000, 30)
    assert hits.mean() >= 0.85
    assert np.median([e.confidence_interval().high / e.value for e in estimates]) < 1.1


@pytest.mark.parametrize("scale", [0.025, 0.1])
def test_a_blurred_border_is_covered(scale):
    truth = 1.0  # a blur leaves a border that meets the walls squarely where it is
    assert trials(shapes.HalfSpace(2, [1, 0]), 2000, 20, truth, scale=scale)[2].mean() >= 0.85
