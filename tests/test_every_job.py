"""Each job, from end to end, on an input that is small enough to run with the compiler off."""

import networkx as nx
import numpy as np
import pytest

import cheeger
from cheeger import shapes

DISC = shapes.Ball(2, 0.3)
POINTS, INSIDE = DISC.sample(600)
STRIP = np.random.default_rng(0).random((400, 2)) * [4, 1]


def test_a_border_is_measured_and_drawn():
    border = cheeger.boundary(POINTS, INSIDE, inside=True, n_jobs=1)
    assert border.estimate.value == pytest.approx(DISC.perimeter, rel=0.05)
    assert border.signed_distance([[0.5, 0.5]]) == pytest.approx([-0.3], abs=0.03)


def test_a_border_at_a_scale():
    found = cheeger.perimeter(POINTS, INSIDE, scale=0.06, n_jobs=1)
    assert found.value == pytest.approx(DISC.perimeter, rel=0.1)


def test_cut_edges_estimate_a_border():
    found = cheeger.graph_perimeter(POINTS, INSIDE, n_jobs=1)
    assert found.value == pytest.approx(DISC.perimeter, abs=4 * found.standard_error)


def test_a_path_is_cut_in_the_middle():
    found = cheeger.cut(nx.path_graph(60), n_jobs=1)
    assert (found.cut_size, tuple(found.sizes)) == (1, (30, 30))


def test_a_cloud_is_cut_across():
    found = cheeger.cut(STRIP, radius=0.3, n_jobs=1)
    assert found.cut_size == cheeger.cut_size(STRIP, found.labels, 0.3)
    assert abs(np.corrcoef(found.labels, STRIP[:, 0])[0, 1]) > 0.7


def test_blobs_are_clustered():
    blob = np.arange(150) % 3
    points = np.random.default_rng(0).normal(size=(150, 3)) + 6 * np.eye(3)[blob]
    labels = cheeger.CheegerClustering(3, n_jobs=1).fit_predict(points)
    assert len(set(zip(blob, labels, strict=True))) == len(set(labels)) == 3


def test_the_constant_of_a_strip():
    assert cheeger.cheeger_constant(STRIP, n_jobs=1).value == pytest.approx(0.5, rel=0.2)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *((name, [INSIDE]) for name in ("perimeter", "interfaces", "boundary")),
        ("length_curve", [INSIDE, [0.1]]),
        *((name, []) for name in ("cut", "cheeger_constant", "isoperimetric_profile")),
    ],
)
def test_a_bad_seed_is_refused(name, arguments):
    with pytest.raises(TypeError, match=r"rng must|SeedSequence"):
        getattr(cheeger, name)(POINTS, *arguments, rng="banana")
