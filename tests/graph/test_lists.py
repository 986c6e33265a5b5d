import numpy as np
import pytest

from cheeger.graph.convert import to_dense
from cheeger.graph.lists import from_lists


@pytest.mark.parametrize("count", [0, 1, 7])
def test_lists_add_up_both_ways(count):
    rng = np.random.default_rng(count)
    indices = rng.integers(20, size=(20, count), dtype=np.int32)
    weights = rng.integers(3, size=(20, count)).astype(float)
    expected = np.zeros((20, 20))
    np.add.at(expected, (np.arange(20)[:, None], indices), weights)
    np.fill_diagonal(expected, 0)
    graph = from_lists(indices, weights)
    np.testing.assert_array_equal(to_dense(graph), expected + expected.T)
    assert len(graph.weights) == np.count_nonzero(expected + expected.T)
