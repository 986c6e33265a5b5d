import numpy as np
import pytest
from scipy.sparse import csr_array

from cheeger.graph.convert import as_graph
from cheeger.graph.flow import network_on, source_side

from naive import cuts


@pytest.mark.parametrize("seed", range(12))
def test_cold_and_warm_flows_find_the_cheapest_side(seed):
    rng = np.random.default_rng(seed)
    adjacency = cuts.random_adjacency(rng, 14, 0.3, weighted=seed % 2)
    side, free = np.arange(14) >= 12, np.arange(10)
    network = network_on(as_graph(csr_array(adjacency)), free, side)

    def cost(chosen, prices):
        return cuts.cut_weight(adjacency, np.append(chosen, side[10:])) - prices @ chosen

    prices, chosen = np.zeros(10), np.zeros(10, bool)
    for rise in rng.normal(size=10), rng.random(10):
        prices += rise
        rest = np.flatnonzero(~chosen)
        network.excess[rest] += rise[rest]
        chosen[rest] = source_side(network, rest)
        assert cost(chosen, prices) == pytest.approx(min(cost(s, prices) for s in cuts.subsets(10)))
