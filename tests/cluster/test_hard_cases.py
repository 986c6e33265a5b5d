import multiprocessing
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from cheeger import CheegerClustering

from naive import clustering as naive

OBJECTIVES = ["cheeger", "ratio", "normalized"]
# Featureless, so that the cut is delicate and any difference in the graph would show.
CLOUD = np.random.default_rng(0).random((900, 2)).astype(np.float32).astype(float)


def labels_of(data, k=5, **parameters):
    return CheegerClustering(k, **parameters).fit_predict(data)


def fit_graph(adjacency, k, **parameters):
    return CheegerClustering(k, affinity="precomputed", **parameters).fit(adjacency)


@pytest.mark.parametrize("points", [CLOUD, np.rint(60 * CLOUD), CLOUD.reshape(150, 12)])
@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e7)])
def test_units_and_origin(points, scale, shift):
    np.testing.assert_array_equal(labels_of(points * scale + shift), labels_of(points))


def test_sparse_features_far_from_the_origin():
    np.testing.assert_array_equal(labels_of(scipy.sparse.csr_array(CLOUD + 1e7)), labels_of(CLOUD))


@pytest.mark.parametrize("scale", [1e-170, 1e170])
def test_units_whose_squares_overflow_are_refused(scale):
    with pytest.raises(ValueError, match="X has values of size"):
        labels_of(CLOUD * scale)
    with pytest.raises(ValueError, match="sample_weight has values of size"):
        CheegerClustering().fit(CLOUD, sample_weight=np.full(900, scale))


def test_row_order():
    np.testing.assert_array_equal(labels_of(CLOUD[::-1])[::-1], labels_of(CLOUD))


def test_one_far_point():
    model = CheegerClustering(5).fit(np.vstack([CLOUD, [1e6, 0]]))
    np.testing.assert_array_equal(model.labels_[:-1], labels_of(CLOUD))
    assert np.flatnonzero(model.set_aside_).tolist() == [900]


def test_every_point_twice():
    np.testing.assert_array_equal(labels_of(np.tile(CLOUD, (2, 1))), np.tile(labels_of(CLOUD), 2))


@pytest.mark.parametrize("place", [[0, 0], [0, 3.5], [0, 50]])
def test_copies_form_no_cluster(place):
    points, blob = make_blobs(400, centers=[[0, 0], [5, 0]], random_state=0)
    labels = labels_of(np.vstack([points, [place] * 15]), 2)
    assert len(set(labels[400:])) == 1
    assert adjusted_rand_score(blob, labels[:400]) > 0.9


def test_many_near_copies_of_every_point():
    points, blob = make_blobs(150, centers=[[0, 0], [6, 0], [0, 6]], random_state=0)
    jitter = np.random.default_rng(0).normal(0, 1e-6, (6000, 2))
    labels = labels_of(np.repeat(points, 40, axis=0) + jitter, 3)
    assert adjusted_rand_score(np.repeat(blob, 40), labels) > 0.95


@pytest.mark.parametrize("wrap", [np.array, scipy.sparse.csr_array])
@pytest.mark.parametrize("fault", [np.nan, np.inf, -np.inf])
def test_values_that_are_not_finite(wrap, fault):
    points = CLOUD.copy()
    points[[7, 20], 1] = fault
    with pytest.raises(ValueError, match="2 of 900 rows, first in row 7"):
        labels_of(wrap(points))


def test_no_points_and_wrong_lengths():
    with pytest.raises(ValueError, match="0 sample"):
        labels_of(np.empty((0, 2)))
    with pytest.raises(ValueError, match="900 points; got 3"):
        CheegerClustering().fit(CLOUD, sample_weight=[1, 2, 3])


@pytest.mark.parametrize("width", [2, 12])
def test_any_kind_of_array(width, tmp_path):
    points = np.rint(1000 * CLOUD).reshape(-1, width)
    np.save(tmp_path / "points.npy", points.astype(np.float32))
    mapped = np.load(tmp_path / "points.npy", mmap_mode="r")
    expected = labels_of(points)
    for same in mapped, points.astype(np.uint16), np.asfortranarray(points), pd.DataFrame(points):
        np.testing.assert_array_equal(labels_of(same), expected)
        np.testing.assert_array_equal(same, points)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forks():
    points = np.random.default_rng(0).random((4500, 2))
    expected = labels_of(points, n_jobs=1)
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda jobs: labels_of(points, n_jobs=jobs), [1, 2]))
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(1) as pool:
            results.append(pool.apply(labels_of, [points]))
    assert all(np.array_equal(labels, expected) for labels in results)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("spread", [0.1, 300])
def test_a_dozen_far_points(objective, spread):
    points, blob = make_blobs(6000, centers=[[0, 0], [4, 0]], random_state=0)
    far = np.random.default_rng(0).normal(100, spread, (12, 2))
    labels = labels_of(np.vstack([points, far]), 2, objective=objective)
    assert adjusted_rand_score(blob, labels[:6000]) > 0.85


@pytest.mark.parametrize("objective", ["contrast", "cheeger"])
def test_without_min_size_far_points_are_a_cluster(objective):
    points = np.vstack([CLOUD, 100 + CLOUD[:12]])
    model = CheegerClustering(2, min_size=0, objective=objective).fit(points)
    assert model.objective_value_ == 0 or objective == "contrast"
    assert np.bincount(model.labels_).tolist() == [900, 12]


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_ten_groups_among_isolated_vertices(objective):
    graph = nx.planted_partition_graph(10, 38, 0.4, 0.005, seed=0)
    graph.add_nodes_from(range(380, 400))
    model = fit_graph(nx.to_scipy_sparse_array(graph), 10, objective=objective)
    assert adjusted_rand_score(np.arange(380) // 38, model.labels_[:380]) == 1
    assert model.set_aside_.sum() == 20


def test_four_blobs_in_300_dimensions():
    points, blob = make_blobs(200, 300, centers=4, random_state=0)
    assert adjusted_rand_score(blob, labels_of(points, 4)) == 1


@pytest.mark.parametrize("objective", ["contrast", "cheeger"])
def test_a_line_takes_linear_memory(objective):
    labels_of(CLOUD)  # compile first
    tracemalloc.start()
    labels = labels_of(np.arange(57_600.0)[:, None], 4, objective=objective)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.count_nonzero(np.diff(labels)) == 3
    assert np.bincount(labels).min() > 13_000
    assert peak < 3000 * 57_600


@pytest.mark.parametrize("spread", [1e-9, 1e-15, 1e-16, 0])
@pytest.mark.parametrize("k", [1, 40, 100])
def test_nearly_identical_points(spread, k):
    points = np.random.default_rng(0).normal(1, spread, (100, 2))
    assert set(labels_of(points, k)) == set(range(k))


@pytest.mark.parametrize("n", [2, 3])
def test_the_shortest_paths(n):
    model = fit_graph(np.eye(n, k=1), 2, objective="cheeger")
    assert np.count_nonzero(np.diff(model.labels_)) == 1
    assert model.objective_value_ == 2  # each side's cut of 1, over the smaller side's 1


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("edges", [0, 1, 6])
@pytest.mark.parametrize("min_size", ["auto", 0])
def test_few_edges_or_none(objective, edges, min_size):
    adjacency = np.diag(np.arange(7) < edges, 1)
    for k in (3, 7):
        model = fit_graph(adjacency, k, objective=objective, min_size=min_size)
        assert set(model.labels_) == set(range(k))
        matrix = model.affinity_matrix_.toarray()
        recount = naive.objective(matrix, model.labels_, objective)
        assert model.objective_value_ == pytest.approx(recount)


def test_one_way_edges_take_the_larger_weight():
    adjacency = scipy.sparse.random_array((80, 80), density=0.08, rng=0).toarray()
    np.fill_diagonal(adjacency, 0)
    model = fit_graph(adjacency, 3, objective="cheeger")
    recount = naive.objective(np.maximum(adjacency, adjacency.T), model.labels_, "cheeger")
    assert model.objective_value_ == pytest.approx(recount)


def test_negative_weights_are_counted():
    with pytest.raises(ValueError, match="3 negative entries"):
        fit_graph(scipy.sparse.csr_array(-np.eye(4, k=1)), 2)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_an_untidy_graph_gives_the_cut_of_the_clean_one(scale):
    clean = nx.to_scipy_sparse_array(nx.random_regular_graph(5, 100, seed=0), format="coo")
    own = np.arange(100)
    rows = np.concatenate([clean.row, clean.row, own, own]).astype(np.int64)
    columns = np.concatenate([clean.col, clean.col, own, own[::-1]]).astype(np.int64)
    weights = scale * np.repeat([0.5, 7, 0], [2 * clean.nnz, 100, 100])
    untidy = scipy.sparse.coo_array((weights, (rows, columns)))
    np.testing.assert_array_equal(fit_graph(untidy, 4).labels_, fit_graph(clean, 4).labels_)


def test_a_cloud_of_many_columns_ignores_row_order_units_and_a_far_point():
    points = np.random.default_rng(0).random((20_000, 3))
    moved = np.vstack([points[::-1] * 1e3 + 5, [1e9, 0, 0]])
    np.testing.assert_array_equal(labels_of(moved)[-2::-1], labels_of(points))
