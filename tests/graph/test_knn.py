import numpy as np

from cheeger._core.workers import Workers
from cheeger.geometry.nearest import as_rows, nearest
from cheeger.graph.convert import to_scipy
from cheeger.graph.knn import knn_graph
from cheeger.graph.knn_weights import gaussian, locally_scaled

from naive import clustering as naive

POINTS = np.random.default_rng(0).normal(size=(80, 3))
LISTS = nearest(as_rows(POINTS), 9, Workers(1))


def test_an_edge_needs_only_one_end_to_list_it():
    found = to_scipy(knn_graph(POINTS, 6, Workers(1))).toarray()
    np.testing.assert_array_equal(found, naive.locally_scaled(POINTS, 6) > 0)


def test_locally_scaled_weights():
    found = to_scipy(locally_scaled(LISTS, 6, np.ones(80, bool))).toarray()
    np.testing.assert_allclose(found, naive.locally_scaled(POINTS, 6), rtol=2e-5)


def test_gaussian_weights():
    expected = np.exp(-2 * naive.distances(POINTS, POINTS) ** 2)
    expected *= naive.locally_scaled(POINTS, 9) > 0
    np.testing.assert_allclose(to_scipy(gaussian(LISTS, 2.0)).toarray(), expected)
