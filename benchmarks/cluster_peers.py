"""Leiden as scanpy runs it, k-means and Ward, scored and timed beside `CheegerClustering`."""

import random
from functools import partial

import igraph
import numpy as np
import scipy.sparse
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from benchmarks.cluster_data import communities, real
from benchmarks.cluster_sets import digits
from benchmarks.harness import timed
from cheeger import CheegerClustering

NETWORK_HEADER = [
    "Set (k)",
    "cheeger, auto",
    "Leiden's default",
    "cheeger",
    "Leiden, bisected to k",
]
POINT_HEADER = [*NETWORK_HEADER, "k-means", "Ward"]


def fuzzy_graph(points, k=15):
    """The graph of k neighbours, weighted as UMAP and scanpy weigh it."""
    distances, near = NearestNeighbors(n_neighbors=k - 1).fit(points).kneighbors()
    excess, low, high = distances - distances[:, :1], 0.0, 100 * distances[:, -1:] + 1e-9
    for _ in range(20):
        weights = np.exp(-excess / (width := (low + high) / 2))
        wide = weights.sum(axis=1, keepdims=True) > np.log2(k)
        low, high = np.where(wide, low, width), np.where(wide, width, high)
    rows = weights.ravel(), near.ravel(), np.arange(len(points) + 1) * (k - 1)
    one_way = scipy.sparse.csr_array(rows, shape=(len(points),) * 2)
    return one_way + one_way.T - one_way * one_way.T


def leiden_on(adjacency):
    """Return one run of Leiden, as a function of the resolution, with its graph built."""
    upper = scipy.sparse.triu(adjacency, 1).tocoo()
    graph, weights = igraph.Graph(upper.shape[0], np.c_[upper.row, upper.col]), upper.data.tolist()

    def run(resolution=1.0):
        random.seed(0)
        return graph.community_leiden("modularity", weights, resolution=resolution).membership

    return run


def bisected(leiden, k):
    low, high, tried = 1e-3, 1e3, []
    while len(tried) < 13 and not (tried and max(tried[-1]) + 1 == k):
        tried.append(leiden(middle := (low * high) ** 0.5))
        low, high = (middle, high) if max(tried[-1]) + 1 < k else (low, middle)
    return min(tried, key=lambda labels: abs(max(labels) + 1 - k))


def ours(data, k):
    affinity = "precomputed" if scipy.sparse.issparse(data) else "nearest_neighbors"
    return CheegerClustering(k, affinity=affinity, n_jobs=1).fit_predict(data)


def score_rows(sets):
    scores = []
    for name, data, classes in sets:
        k, is_graph = len(np.unique(classes)), scipy.sparse.issparse(data)
        leiden = leiden_on(data if is_graph else fuzzy_graph(data))
        found = [ours(data, "auto"), leiden(), ours(data, k), bisected(leiden, k)]
        if not is_graph:
            models = KMeans(k, n_init=3, random_state=0), AgglomerativeClustering(k)
            found += [model.fit_predict(data) for model in models]
        scores.append([adjusted_rand_score(classes, labels) for labels in found])
        yield f"{name} ({k})", *np.round(scores[-1], 2)
    yield "**Mean**", *np.mean(scores, axis=0)


def leiden_times(data):
    """The peer's time is its search and one run alone: not its weights, nor building its graph."""
    blobs, rng = partial(make_blobs, random_state=0), np.random.default_rng(0)
    inputs = {
        "3,000 in 2-D, k = 8": (blobs(3000, 2, centers=8)[0], 8),
        "3,000 in 50-D, k = 10": (blobs(3000, 50, centers=10, cluster_std=8)[0], 10),
        "4,500 in 64-D, k = 150": (blobs(4500, 64, centers=150, cluster_std=6)[0], 150),
        "20,000 in 32-D, k = 1,000": (blobs(20_000, 32, centers=1000, cluster_std=4)[0], 1000),
        "A network of 10,000, k = 50": (communities(rng, [200] * 50, 16, 0.4)[0], 50),
        "A network of 100,000, k = 1,000": (communities(rng, [100] * 1000, 12, 0.3)[0], 1000),
    }
    if data is not None:
        folder = data / "clustering"
        inputs["Pubmed, k = 3"] = (
            next(x for name, x, _ in real(folder, "networks") if name == "pubmed"),
            3,
        )
        inputs["MNIST, k = 10"] = list(digits(folder))[-1][1], 10
    for name, (table, k) in inputs.items():
        graph, peer = table, 0.0
        if not scipy.sparse.issparse(table):
            table = table.astype(np.float32)
            peer = timed(NearestNeighbors(n_neighbors=14).fit(table).kneighbors).seconds
            graph = fuzzy_graph(table)
        peer += timed(leiden_on(graph)).seconds
        ours(table, k)  # so that nothing is compiled while it is timed
        own = timed(partial(ours, table, k)).seconds
        yield name, own, peer, peer / own
