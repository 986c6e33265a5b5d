"""The intervals of the Cheeger constant and of the profile hold the truth."""

import numpy as np
import pytest

from cheeger import cheeger_constant, isoperimetric_profile, shapes


@pytest.mark.parametrize(
    ("shape", "grading"),
    [(shapes.Sphere(), 4), (shapes.FlatTorus(), 1), (shapes.Rectangle(), 1)],
    ids=repr,
)
def test_the_constant_is_covered_by_a_narrow_interval(shape, grading):
    samples = (shape.sample(2500, grading=grading, rng=seed)[0] for seed in range(20))
    results = [cheeger_constant(points, n_jobs=1) for points in samples]
    low, high = (
        np.array([each.confidence_interval() for each in results]).T / shape.cheeger_constant
    )
    assert np.mean((low <= 1) & (high >= 1)) >= 0.9
    assert np.median(high - low) < 0.08


def test_the_profile_is_covered():
    covered = []
    for seed in range(3):
        profile = isoperimetric_profile(shapes.Sphere().sample(1500, rng=seed)[0], n_jobs=1)
        for share, estimate in zip(profile.fractions, profile.estimates, strict=True):
            low, high = estimate.confidence_interval()
            covered.append(low <= 4 * np.pi * np.sqrt(share * (1 - share)) <= high)
    assert np.mean(covered) >= 0.9
