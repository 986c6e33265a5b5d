"""`CheegerClassifier` beside Poisson learning and scikit-learn's `LabelSpreading`."""

from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse
from sklearn.semi_supervised import LabelSpreading

from benchmarks.cluster_data import fashion, real
from benchmarks.cluster_sets import digits
from benchmarks.harness import print_table, timed
from cheeger import CheegerClassifier
from cheeger._core.workers import Workers
from cheeger.geometry.neighbours.rows import as_rows
from cheeger.geometry.neighbours.search import find_neighbours

HEADER = ["Set", "Labels a class", "cheeger", "Peer", "Seconds, with the graph", "Peer's"]


def run(data: Path | None, draws: int = 2) -> None:
    if data is None:
        return
    folder = data / "clustering"
    small = (row for found in real(folder, "points") for row in rows(*found, spreading, draws))
    print_table("Few labels, beside LabelSpreading: accuracy", HEADER, small)
    sets = {"MNIST": list(digits(folder))[-1][1:], "Fashion-MNIST": fashion(folder)}
    large = (
        row for name, found in sets.items() if found for row in rows(name, *found, poisson, draws)
    )
    print_table("Few labels, beside Poisson learning without its graph: accuracy", HEADER, large)


def run_long(data: Path | None) -> None:
    run(data, draws=10)


def rows(name, points, classes, peer_on, draws):
    peer, model = peer_on(points), CheegerClassifier(n_jobs=1)
    for each in (1, 5):
        figures = []
        for seed in range(100, 100 + draws):
            rng, few = np.random.default_rng(seed), np.full(len(classes), -1)
            for label in np.unique(classes):
                few[rng.permutation(np.flatnonzero(classes == label))[:each]] = label
            own, other = timed(partial(model.fit, points, few), 1), timed(partial(peer, few), 1)
            right = [
                (found == classes)[few < 0].mean() for found in (model.transduction_, other.result)
            ]
            figures.append([*right, own.seconds, other.seconds])
        yield name, each, *np.mean(figures, axis=0)


def spreading(points):
    model = LabelSpreading("knn", n_neighbors=10, alpha=0.99, max_iter=1000)
    return lambda few: model.fit(points, few).transduction_


def poisson(points):
    """Algorithm 1 of Calder et al.: it iterates until a walk from the labels has mixed."""
    near, lengths = find_neighbours(as_rows(points), 10, Workers(1))
    n, weights = len(points), np.exp(-4 * lengths**2 / lengths[:, -1:] ** 2)
    graph = scipy.sparse.csr_array((weights.ravel(), near.ravel(), 10 * np.arange(n + 1)), (n, n))
    degrees = (graph := graph + graph.T).sum(axis=1)
    step = scipy.sparse.diags_array(1 / degrees) @ graph

    def solve(few):
        sources = (few[:, None] == np.arange(few.max() + 1)).astype(float)
        sources[few >= 0] -= sources[few >= 0].mean(axis=0)
        sources /= degrees[:, None]
        scores, walk = np.zeros(sources.shape), (few >= 0) / np.sum(few >= 0)
        for done in range(1000):
            if done >= 50 and np.abs(walk - degrees / degrees.sum()).max() <= 1 / n:
                break
            scores, walk = sources + step @ scores, step.T @ walk
        return scores.argmax(axis=1)

    return solve
