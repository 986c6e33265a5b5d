import math

import numpy as np
import pytest
from scipy.stats import binomtest

from cheeger import graph_perimeter, shapes, total_variation


def assert_covers(estimates, truth, least=0.93, most=0.975):
    """Fail if the count of 95% intervals that cover shows a rate outside these limits."""
    hits = [low <= truth <= high for low, high in (e.confidence_interval() for e in estimates)]
    plausible = binomtest(sum(hits), len(hits)).proportion_ci(0.99)
    assert plausible.low <= most
    assert plausible.high >= least


def estimates(shape, n, repeats, grading=1, **options):
    return [
        graph_perimeter(*shape.sample(n, grading=grading, rng=seed), n_jobs=1, **options)
        for seed in range(repeats)
    ]


@pytest.mark.parametrize("dim", [2, 3, 4])
@pytest.mark.parametrize("grading", [1, 4])
def test_the_default_interval(dim, grading):
    ball = shapes.Ball(dim)
    assert_covers(estimates(ball, 5000, 200, grading), ball.perimeter)


def test_a_border_that_meets_the_edge():
    half = shapes.HalfSpace(3)
    assert_covers(estimates(half, 5000, 100), half.perimeter, most=1)


@pytest.mark.parametrize(("degree", "most"), [(1, 0.975), (0.15, 1)])
def test_sparse_graphs(degree, most):
    ball, radius = shapes.Ball(2), math.sqrt(degree / (math.pi * 10_000))
    found = estimates(ball, 10_000, 500, radius=radius, volume=1, dim=2)
    assert_covers(found, ball.perimeter, most=most)


def test_the_papers_interval_on_a_dense_graph():
    ball = shapes.Ball(2)
    found = estimates(ball, 20_000, 300, radius=0.03, volume=1, dim=2, variance="asymptotic")
    assert_covers(found, ball.perimeter)


@pytest.mark.parametrize("dim", [2, 3, 4, 5, 6])
def test_the_test_keeps_its_level_and_has_power(dim):
    ball = shapes.Ball(dim)
    found = estimates(ball, 5000, 150, volume=1, dim=dim)
    false_alarms = sum(e.test_at_most(ball.perimeter).pvalue < 0.05 for e in found)
    assert binomtest(false_alarms, len(found), 0.05, alternative="greater").pvalue > 0.01
    assert np.mean([e.test_at_most(ball.perimeter / 5).pvalue < 0.05 for e in found]) > 0.8


def test_total_variation():
    clouds = (shapes.Sphere().sample(3000, rng=seed)[0] for seed in range(150))
    assert_covers([total_variation(cloud, cloud[:, 2], n_jobs=1) for cloud in clouds], math.pi**2)
