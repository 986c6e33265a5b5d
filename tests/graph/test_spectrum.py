import networkx as nx
import numpy as np
import pytest
from scipy.sparse.csgraph import laplacian

from cheeger.graph import spectrum
from cheeger.graph.convert import as_graph, to_scipy


@pytest.mark.parametrize("seed", range(3))
def test_only_a_claim_below_the_gap_is_confirmed(seed):
    rng = np.random.default_rng(seed)
    matrix = laplacian(
        to_scipy(as_graph(nx.connected_watts_strogatz_graph(200, 6, 0.2, seed=seed)))
    )
    sizes = rng.uniform(1, 5, 200)
    values = np.linalg.eigvalsh(matrix.toarray() / np.sqrt(np.outer(sizes, sizes)))
    claims = [0.5 * values[1], 0.999 * values[1], 1.000001 * values[1], values[2], values[50]]
    found = [spectrum.gap_exceeds(claim, matrix, sizes, np.copy, rng) for claim in claims]
    assert found == [True, True, False, False, False]


@pytest.mark.parametrize("error", [1.1, 4, 1000])
def test_a_wrong_eigenvalue_is_not_believed(error, monkeypatch):
    gap = 2 - 2 * np.cos(np.pi / 40)
    monkeypatch.setattr(spectrum, "_estimated_gap", lambda *_: error * gap)
    bound = spectrum.spectral_gap(as_graph(nx.grid_2d_graph(40, 30)), [], np.random.default_rng(0))
    assert (gap / 3 if error < 10 else 0) <= bound <= gap
