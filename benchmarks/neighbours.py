"""The neighbour layer beside SciPy's k-d tree and scikit-learn, on one thread."""

import numpy as np
import scipy.sparse
from scipy.spatial import cKDTree
from scipy.spatial.distance import pdist
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import NearestNeighbors

import cheeger
from benchmarks.harness import print_table, timed
from benchmarks.scaling import Case
from cheeger._core.workers import Workers
from cheeger.geometry.neighbours.rows import as_rows
from cheeger.geometry.neighbours.search import find_neighbours

_NEIGHBOURS = 15
_PEER_QUERIES = 2000  # a peer's time for all the points is scaled up from so many
_TREE_WIDTH = 15  # above it, scikit-learn too prefers brute force


def gaussian(n, axes):
    return np.random.default_rng(0).normal(size=(n, axes))


def documents(n, words=50_000, length=120, topics=20):
    """TF-IDF of words by Zipf's law, a quarter of them in an order that depends on the topic."""
    rng, chances = np.random.default_rng(0), 1 / np.arange(1, words + 1)
    drawn = rng.choice(words, (n, length), p=chances / chances.sum())
    orders = np.array([rng.permutation(words) for _ in range(topics)])
    drawn[:, ::4] = orders[rng.integers(topics, size=(n, 1)), drawn[:, ::4]]
    entries = np.ones(drawn.size), (np.arange(n).repeat(length), drawn.ravel())
    return TfidfTransformer().fit_transform(scipy.sparse.csr_array(entries, (n, words)))


SIZES = (1_000, 100_000)
CLOUDS = {
    "Square": (lambda n: Case(n, 2, clumped=False).points, (*SIZES, 1_000_000)),
    "Cube": (lambda n: Case(n, 3, clumped=False).points, (*SIZES, 1_000_000)),
    "Clumps in a cube": (lambda n: Case(n, 3, clumped=True).points, (*SIZES, 1_000_000)),
    "3-manifold in 10": (lambda n: Case(n, 10, clumped=False).points, SIZES),
    "3-manifold in 100": (lambda n: Case(n, 100, clumped=False).points, SIZES),
    "Gaussian in 10": (lambda n: gaussian(n, 10), SIZES),
    "Gaussian in 100": (lambda n: gaussian(n, 100), SIZES),
    "Documents": (documents, (1_000, 50_000)),
}


def peer_search(points):
    """Return the seconds for all the points, and the distances from the first of them."""
    n, probes = points.shape[0], points[:_PEER_QUERIES]
    if points.shape[1] <= _TREE_WIDTH:
        built = timed(lambda: cKDTree(points, balanced_tree=False))
        asked = timed(lambda: built.result.query(points[: 10 * _PEER_QUERIES], _NEIGHBOURS + 1))
    else:
        built = timed(lambda: NearestNeighbors(n_neighbors=_NEIGHBOURS + 1).fit(points))
        asked = timed(lambda: built.result.kneighbors(probes))
    distances = asked.result[0]
    return built.seconds + asked.seconds * n / len(distances), distances


def compare_lists(name, points):
    ours = timed(lambda: find_neighbours(as_rows(points), _NEIGHBOURS, Workers(1)))
    seconds, exact = peer_search(points)
    recall = np.mean(ours.result.distances[: len(exact)] <= exact[:, -1:] * (1 + 1e-5))
    return name, points.shape[0], ours.seconds, seconds / ours.seconds, float(recall)


def compare_counts(n, axes):
    points = gaussian(n, axes)
    inside, radius = points[:, 0] > 0, np.quantile(pdist(points[:1000]), 20 / n)

    def by_brute_force():
        search = NearestNeighbors(algorithm="brute").fit(points[inside])
        return sum(map(len, search.radius_neighbors(points[~inside], radius, False)))

    ours = timed(lambda: cheeger.cut_size(points, inside, radius, n_jobs=1))
    peer = timed(by_brute_force)
    return axes, n, ours.seconds, peer.seconds / ours.seconds, ours.result / peer.result


def run(data):
    for make, _ in CLOUDS.values():  # compile
        find_neighbours(as_rows(make(5000)), _NEIGHBOURS, Workers(1))
    print_table(
        f"The {_NEIGHBOURS} nearest neighbours of every point",
        ["Cloud", "Points", "Seconds", "× cKDTree, or scikit-learn if wide", "Recall"],
        (compare_lists(name, make(n)) for name, (make, sizes) in CLOUDS.items() for n in sizes),
    )
    print_table(
        "Cut edges of a Gaussian cloud",
        ["Coordinates", "Points", "Seconds", "× scikit-learn", "Count over scikit-learn's"],
        (compare_counts(n, axes) for axes in (10, 100) for n in (1_000, 50_000)),
    )
