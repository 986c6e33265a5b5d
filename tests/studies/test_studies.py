import importlib
import io
import json
import math

import joblib
import numpy as np
import pytest
from scipy import stats

from cheeger import shapes, studies
from cheeger.studies import statistics
from cheeger.studies.curves import Panel
from cheeger.studies.lab import Lab
from cheeger.studies.moments import predicted_moments
from cheeger.studies.subjects import papers_estimate, scaled_cut

OWN = shapes.Region(lambda x: ((x - 0.5) ** 4).sum(axis=1) - 0.3**4, 2, name="Squircle")


def small(name, shape, effort=0.1, **options):
    lab = Lab(effort, **{"n_jobs": 1} | options)
    importlib.import_module(f"cheeger.studies.{name}").study(lab, shape)
    return lab.report(name, studies.STUDIES[name])


def test_a_report_on_a_shape_of_ones_own_is_ready_for_json_and_for_a_table():
    report = small("bias", OWN, 0.2)
    results = json.loads(json.dumps(report.to_dict(), allow_nan=False))["results"]
    assert [result["holds"] for result in results] == [True] * 3
    assert results[0]["measured"] == pytest.approx(2, abs=0.1)
    assert len({tuple(row) for row in report.table}) == 1


def test_corners_break_the_second_order_of_the_bias():
    report = small("bias", shapes.Cuboid())
    order = report.findings[0]
    assert (order.predicted, order.holds) == (2, False)
    assert order.measured == pytest.approx(1, abs=0.05)
    assert "FAILS" in str(report)
    figure = report.plot()
    figure.savefig(io.BytesIO())
    assert [ax.get_title() for ax in figure.axes] == ["Quadrature", "Per_ε against samples"]


def test_workers_do_not_change_the_result_and_progress_is_reported():
    seen = []
    alone = small("power", shapes.Ball(), 0.03, progress=lambda _, done: seen.append(done))
    with joblib.parallel_config("threading"):
        assert small("power", shapes.Ball(), 0.03, n_jobs=2).to_dict() == alone.to_dict()
    assert small("power", shapes.Ball(), 0.03, rng=1).to_dict() != alone.to_dict()
    assert seen == sorted(seen)
    assert seen[-1] == 1


def test_bad_arguments():
    with pytest.raises(ValueError, match="'bias'"):
        studies.run("biass")
    with pytest.raises(TypeError, match="must be a Manifold"):
        studies.run("sets", shape=shapes.Ball())
    with pytest.raises(ValueError, match="dimension 2 or more"):
        studies.run("bias", shape=shapes.Ball(1))


def test_the_quick_estimate_is_the_public_one():
    sample = shapes.Ball(3).sample(2000)
    assert scaled_cut(sample, 0.1) == pytest.approx(papers_estimate(sample, 0.1).value)


@pytest.mark.parametrize(
    ("relation", "verdicts"),
    [("≈", [False, True, False]), ("≤", [True, True, False]), ("≥", [False, True, True])],
)
def test_verdicts(relation, verdicts):
    lab, x = Lab(1), np.array([1.0, 10, 100])
    for power in (-0.7, -0.45, -0.3):
        lab.fit(Panel("", "x", "y"), "", x, statistics.exact(x**power), relation, -0.5, 0.1)
    lab.fit(Panel("", "x", "y"), "", x, statistics.exact([1, 0, 0]), relation, -0.5)
    assert [finding.holds for finding in lab.report("", "").findings] == [*verdicts, False]


def test_a_strict_bound_asks_for_the_whole_interval():
    lab = Lab(1)
    for value in (-0.3, -0.1, 0.1, 0.3):
        for relation in "<>":
            lab.judge("", statistics.Statistic(np.array(value), np.array(0.1)), relation, 0)
    assert [each.holds for each in lab.report("", "").findings] == [True, *[False] * 6, True]


@pytest.mark.parametrize(
    ("region", "radius"), [(shapes.HalfSpace(3), 0.25), (shapes.Ball(6, 0.4), 0.5), (OWN, 0.02)]
)
def test_the_predicted_moments_are_those_of_samples(region, radius):
    rng = np.random.default_rng(0)
    values = np.array([scaled_cut(region.sample(300, rng=rng), radius) for _ in range(1500)])
    expected, variance = predicted_moments(region, 300, radius)
    measured = statistics.mean(values), statistics.deviation(values)
    for found, wanted in zip(measured, [expected, variance**0.5], strict=True):
        assert found.value == pytest.approx(wanted, abs=4 * found.error)


def test_cumulants_and_their_errors():
    trials = np.random.default_rng(0).poisson(9, (300, 2000)).astype(float)
    twins = stats.skew(trials, axis=1), stats.kurtosis(trials, axis=1)
    for found, twin in zip(statistics.standardised_cumulants(trials), twins, strict=True):
        assert found.value == pytest.approx(twin, abs=1e-3)
        assert np.sqrt(np.mean(found.error**2)) == pytest.approx(twin.std(), rel=0.2)


@pytest.mark.parametrize("summary", [statistics.deviation, statistics.root_mean_square])
def test_intervals_of_exponents_cover(summary):
    rng, x = np.random.default_rng(0), np.geomspace(1, 64, 4)
    fits = [
        statistics.exponent(x, summary(rng.standard_normal((4, 80)) / x[:, None]))
        for _ in range(500)
    ]
    assert 0.93 <= np.mean([abs(fit.value + 1) <= 1.96 * fit.error for fit in fits]) <= 0.99


@pytest.mark.parametrize("dim", range(2, 10))
@pytest.mark.parametrize("order", [1, 2])
def test_the_rule_for_the_radius_is_the_best_one(dim, order):
    n, powers = 10**40, np.linspace(-0.5, -0.05, 451)
    errors = [
        math.log(max(studies.fluctuation(n, n**p, dim), n ** (order * p)), n)
        for p in powers.tolist()
    ]
    best = powers[np.argmin(errors)], min(errors)
    assert studies.perimeter_rule(dim, meets_edge=order == 1) == pytest.approx(best, abs=0.003)
