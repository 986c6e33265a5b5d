import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, shortest_path

from cheeger.graph import csr
from cheeger.graph.convert import as_graph, to_dense, to_scipy

from naive import cuts


@pytest.fixture(params=range(8))
def case(request):
    rng = np.random.default_rng(request.param)
    adjacency = cuts.random_adjacency(rng, 60, rng.uniform(0.005, 0.08), weighted=True)
    return adjacency, as_graph(csr_array(adjacency)), rng


def test_conversions_and_sums(case):
    adjacency, graph, rng = case
    side = rng.random(60) < 0.5
    np.testing.assert_array_equal(to_scipy(graph).toarray(), adjacency)
    np.testing.assert_allclose(csr.degrees(graph), adjacency.sum(axis=1))
    assert csr.cut_weight(graph, side) == pytest.approx(cuts.cut_weight(adjacency, side))
    np.testing.assert_array_equal(to_dense(csr.subgraph(graph, side)), adjacency[side][:, side])


def test_contract(case):
    adjacency, graph, rng = case
    groups = rng.integers(csr.DROPPED, 9, 60, dtype=np.int32)
    merged = csr.contract(graph, groups, 9)
    np.testing.assert_allclose(to_dense(merged), cuts.quotient(adjacency, groups, 9))
    np.testing.assert_array_equal(merged.counts, np.bincount(groups + 1, minlength=10)[1:])


def test_components(case):
    adjacency, graph, _ = case
    labels, count = csr.components(graph)
    expected_count, expected = connected_components(csr_array(adjacency))
    assert count == expected_count
    np.testing.assert_array_equal(labels, expected)


def test_nearest_in_hops(case):
    adjacency, graph, _ = case
    hops = shortest_path(csr_array(adjacency), unweighted=True, indices=[0, 1]).min(axis=0)
    found = csr.nearest_in_hops(graph, np.array([0, 1]), 20, 60)
    assert len(set(found)) == len(found)
    np.testing.assert_array_equal(hops[found], np.sort(hops[np.isfinite(hops)])[:20])
