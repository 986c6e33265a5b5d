import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from cheeger._core.workers import Workers
from cheeger.geometry.pairs.search import PairSearch
from cheeger.graph import proximity as parts
from cheeger.graph.convert import to_dense
from cheeger.graph.csr import components, cut_weight

from naive import cuts

RADII = {1: 0.01, 2: 0.05, 3: 0.13}


@pytest.fixture(
    params=[(axes, kind) for axes in RADII for kind in ("plain", "periodic", "weighted")]
)
def case(request):
    axes, kind = request.param
    rng, radius = np.random.default_rng(axes), RADII[axes]
    points, period = (
        rng.random((600, axes)),
        np.full(axes, 1 if kind == "periodic" else np.inf, float),
    )
    search = PairSearch(points, None, radius, period, Workers(1))
    points = points[search.sources.order]
    if kind != "weighted":
        return parts.Proximity(search), cuts.radius_adjacency(points, radius, period), rng
    masses = rng.random(600) + 0.5
    adjacency = cuts.radius_adjacency(points, radius, kernel=lambda t: np.exp(-(t**2)))
    proximity = parts.Proximity(search, lambda squared: np.exp(-squared / radius**2), masses)
    return proximity, adjacency * np.outer(masses, masses), rng


def test_whole_graph(case):
    proximity, adjacency, _ = case
    np.testing.assert_allclose(to_dense(parts.whole_graph(proximity).graph), adjacency)


def test_cell_quotient_is_exact_and_keeps_the_components(case):
    proximity, adjacency, _ = case
    graph, groups, degrees = parts.cell_quotient(proximity, parts.loose_cells(proximity.search))
    assert graph.n < 600
    np.testing.assert_allclose(to_dense(graph), cuts.quotient(adjacency, groups, graph.n))
    np.testing.assert_allclose(degrees, adjacency.sum(axis=1))
    assert components(graph)[1] == connected_components(csr_array(adjacency))[0]


def test_any_quotient(case):
    proximity, adjacency, rng = case
    groups = rng.integers(30, size=600, dtype=np.int32)
    merged = parts.any_quotient(proximity, groups, 30)
    np.testing.assert_allclose(to_dense(merged), cuts.quotient(adjacency, groups, 30))


def test_a_band_scores_every_move_within_it(case):
    proximity, adjacency, rng = case
    side, band = rng.random(600) < 0.5, np.flatnonzero(rng.random(600) < 0.3)
    graph = parts.band_graph(proximity, band, side, cuts.cut_weight(adjacency, side))
    side[band] = rng.random(len(band)) < 0.5
    found = cut_weight(graph, np.append(side[band], [False, True]))
    assert found == pytest.approx(cuts.cut_weight(adjacency, side))
    np.testing.assert_allclose(to_dense(graph), to_dense(graph).T)
