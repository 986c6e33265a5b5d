"""`CheegerClustering` beside Leiden, k-means and Ward, and with `--long` the spectral method."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pymetis
import scipy.sparse
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score, confusion_matrix

from benchmarks.cluster_data import held_out_points, networks, real
from benchmarks.cluster_peers import NETWORK_HEADER, POINT_HEADER, leiden_times, score_rows
from benchmarks.cluster_sets import NOISE, SHAPES, digits, shape
from benchmarks.harness import print_table, timed
from cheeger import CheegerClustering

SEEDS = (10, 11, 12)
ours = partial(CheegerClustering, n_jobs=1)
spectral = partial(SpectralClustering, affinity="nearest_neighbors", random_state=0)


def run(data: Path | None) -> None:
    if data is not None:
        folder = data / "clustering"
        print_table("Points, held out: ARI", POINT_HEADER, score_rows(held_out_points(folder)))
        print_table("Points, tuned on: ARI", POINT_HEADER, score_rows(real(folder, "points")))
        print_table("Networks, tuned on: ARI", NETWORK_HEADER, score_rows(real(folder, "networks")))
    print_table("Networks, held out: ARI", NETWORK_HEADER, score_rows(networks(101)))
    print_table(
        "Seconds", ["Input", "cheeger", "Neighbours and Leiden", "Ratio"], leiden_times(data)
    )


def beside_spectral(data: Path | None) -> None:
    warnings.filterwarnings("ignore", module="sklearn|pyamg")  # graphs that are not connected
    print_table("Clustering shapes: ARI", ["Shape", "cheeger", "scikit-learn"], shape_rows())
    print_table("Clustering: seconds", ["Cloud", "cheeger", "scikit-learn, amg", "Ratio"], times())
    if data is not None:
        header = ["Digits", "Accuracy", "scikit-learn's", "Seconds", "scikit-learn's"]
        header += ["Normalised cut", "scikit-learn's", "METIS's"]
        rows = (digit_row(*found) for found in digits(data / "clustering"))
        print_table("Clustering digits", header, rows)


def shape_rows():
    means = []
    for name in SHAPES:
        means.append(np.mean([shape_scores(name, seed) for seed in SEEDS], axis=0))
        yield name, *means[-1]
    yield "**Mean**", *np.mean(means, axis=0)


def shape_scores(name, seed):
    points, truth = shape(name, seed)
    models = (model(truth.max() + 1, random_state=seed) for model in (ours, spectral))
    scored = truth != NOISE
    return [adjusted_rand_score(truth[scored], m.fit_predict(points)[scored]) for m in models]


def times():
    clouds = {
        "1,000 in two moons": (make_moons(1000, noise=0.1, random_state=0)[0], 2),
        "1,000 in 5 blobs": (make_blobs(1000, centers=5, random_state=0)[0], 5),
        "200,000 in 8 blobs, 3-D": (make_blobs(200_000, 3, centers=8, random_state=0)[0], 8),
        "200,000 in a cube": (np.random.default_rng(0).random((200_000, 3)), 8),
    }
    for name, (points, k) in clouds.items():
        models = ours(k), spectral(k, eigen_solver="amg")
        own, peer = (timed(partial(model.fit, points)).seconds for model in models)
        yield name, own, peer, peer / own


def digit_row(name, points, truth):
    """Accuracy is with the defaults, and the normalised cuts are on scikit-learn's graph."""
    fits = [timed(partial(ours(10, random_state=seed).fit, points), 1) for seed in SEEDS]
    peer = timed(partial(spectral(10, eigen_solver="amg").fit, points), 1)
    graph = scipy.sparse.triu(peer.result.affinity_matrix_, 1, format="csr")
    graph += graph.T
    normalized = ours(10, affinity="precomputed", objective="normalized").fit_predict(graph)
    return (
        name,
        np.mean([accuracy(truth, fit.result.labels_) for fit in fits]),
        accuracy(truth, peer.result.labels_),
        min(fit.seconds for fit in fits),
        peer.seconds,
        normalized_cut(graph, normalized),
        normalized_cut(graph, peer.result.labels_),
        min(normalized_cut(graph, metis(graph, seed)) for seed in SEEDS),
    )


def accuracy(truth, labels):
    table = confusion_matrix(truth, labels)
    return table[linear_sum_assignment(-table)].sum() / len(truth)


def normalized_cut(graph, labels):
    members = np.eye(labels.max() + 1)[labels]
    between = members.T @ (graph @ members)
    return np.sum(1 - between.diagonal() / between.sum(axis=1))


def metis(graph, seed):
    """Ten parts with 20% of imbalance. The weights, halves and ones, are doubled to be whole."""
    rows = pymetis.CSRAdjacency(graph.indptr.astype(int), graph.indices.astype(int))
    options, weights = pymetis.Options(ufactor=200, seed=seed), (2 * graph.data).astype(int)
    parts = pymetis.part_graph(10, rows, eweights=weights, recursive=False, options=options)
    return np.array(parts.vertex_part)


def embeddings_row(n=500_000, width=768, k=20):
    """Clusters in 32 dimensions, turned into `width` of them, with noise in all."""
    rng = np.random.default_rng(0)
    latent, truth = make_blobs(n, 32, centers=k, cluster_std=5.0, random_state=0)
    points = latent.astype(np.float32) @ rng.standard_normal((32, width), np.float32)
    for block in np.array_split(points, 100):
        block += 5 * rng.standard_normal(block.shape, np.float32)
    fit = timed(partial(CheegerClustering(k, metric="cosine").fit_predict, points), 1)
    return points.nbytes / 2**20, fit.megabytes, fit.seconds, adjusted_rand_score(truth, fit.result)


def run_long(data: Path | None) -> None:
    beside_spectral(data)
    print_table("500,000 × 768", ["Input, MB", "Added, MB", "Seconds", "ARI"], [embeddings_row()])
