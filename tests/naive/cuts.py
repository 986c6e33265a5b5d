"""Two-way cuts the slow and obvious way, on dense adjacencies."""

import itertools

import numpy as np


def distances(points, period=np.inf):
    gaps = np.abs(points[:, None] - points[None])
    return np.sqrt((np.minimum(gaps, period - gaps) ** 2).sum(axis=2))


def radius_adjacency(points, radius, period=np.inf, kernel=np.ones_like):
    scaled = distances(points, period) / radius
    adjacency = np.where(scaled <= 1 + 1e-9, kernel(scaled), 0.0)
    np.fill_diagonal(adjacency, 0)
    return adjacency


def knn_adjacency(points, count):
    adjacency = np.zeros((len(points), len(points)))
    for row, order in enumerate(np.argsort(distances(points), axis=1)):
        adjacency[row, order[1 : count + 1]] = 1
    return np.maximum(adjacency, adjacency.T)


def random_adjacency(rng, n, density, weighted=False):
    weights = rng.random((n, n)) + 0.1 if weighted else np.ones((n, n))
    upper = np.triu(weights * (rng.random((n, n)) < density), 1)
    return upper + upper.T


def cut_weight(adjacency, side):
    return adjacency[side][:, ~side].sum()


def value(adjacency, side, objective="cheeger", gamma=None):
    cut, n = cut_weight(adjacency, side), len(side)
    a, b = side.sum(), (~side).sum()
    if objective == "modularity":
        return cut + gamma * ((a / n) ** 2 + (b / n) ** 2)
    if cut == 0:
        return 0.0
    volume_a, volume_b = adjacency[side].sum(), adjacency[~side].sum()
    return {
        "cheeger": cut / min(a, b),
        "ratio": cut / (a * b),
        "conductance": cut / min(volume_a, volume_b),
        "normalized": cut * (1 / volume_a + 1 / volume_b),
    }[objective]


def subsets(n):
    return map(np.array, itertools.product([False, True], repeat=n))


def best_value(adjacency, objective="cheeger", gamma=None, least=1):
    n = len(adjacency)
    sides = (side for side in subsets(n) if not side[0] and least <= side.sum() <= n - least)
    return min(value(adjacency, side, objective, gamma) for side in sides)


def quotient(adjacency, groups, count):
    members = (groups[:, None] == np.arange(count)).astype(float)
    merged = members.T @ adjacency @ members
    np.fill_diagonal(merged, 0)
    return merged
