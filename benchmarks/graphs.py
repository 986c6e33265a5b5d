"""`cut` of given graphs beside METIS, and local clusters beside personalised PageRank."""

from functools import partial

import numpy as np
from scipy import sparse

from benchmarks import cut_peers as peers
from benchmarks.cut import CLOUDS, cut, kept_ratio, power_law, sample
from benchmarks.harness import geometric_mean, print_table, timed

TELEPORTS = (0.15, 0.05, 0.01, 0.003)
SEEDS = 6


def run(data):
    cut(peers.radius_adjacency(*sample(CLOUDS["moons"], 40_000)))  # compile
    against_metis()
    if data is not None:
        local_clusters(np.load(data / "clustering" / "real_networks.npz"))
    local_work()


def against_metis():
    rows = []
    for name, shape in CLOUDS.items():
        points, radius = sample(shape, 200_000)
        built = timed(partial(peers.radius_adjacency, points, radius), 2)
        adjacency = peers.giant_component(built.result)
        metis, given = (timed(partial(each, adjacency), 3) for each in (peers.metis, cut))
        ours = timed(partial(cut, points, radius=radius), 3)
        speeds = metis.seconds / given.seconds, (built.seconds + metis.seconds) / ours.seconds
        rows.append(
            [name, *speeds, kept_ratio(given.result) / peers.score(adjacency, metis.result)]
        )
    rows.append(["geometric mean", *map(geometric_mean, list(zip(*rows, strict=True))[1:])])
    print_table(
        "200,000 points of mean degree 40",
        ["Cloud", "Graph: speed over METIS", "Points: over cKDTree + METIS", "Ratio over METIS's"],
        rows,
    )


def best_sweep(adjacency, seed, most):
    """Return the least conductance of a prefix of at most `most`, over several teleport rates."""
    degrees, best = adjacency.sum(axis=1), 1.0
    for teleport in TELEPORTS:
        rank = np.zeros(len(degrees))
        for _ in range(min(int(5 / teleport), 600)):
            rank = (1 - teleport) * (adjacency @ (rank / degrees))
            rank[seed] += teleport
        rank[seed] = np.inf
        order = np.argsort(-rank / degrees)[:most]
        volumes = np.cumsum(degrees[order])
        cuts = volumes - 2 * np.cumsum(sparse.tril(adjacency[order][:, order]).sum(axis=1))
        best = min(best, (cuts / np.minimum(volumes, degrees.sum() - volumes)).min())
    return best


def local_clusters(networks):
    def row(name):
        edges = networks[name]
        half = sparse.csr_array((np.ones(len(edges)), edges.T), shape=(edges.max() + 1,) * 2)
        half = sparse.triu(half + half.T, 1).sign()
        adjacency, rng, ratios = (half + half.T).tocsr(), np.random.default_rng(2024), []
        for share in 0.02, 0.1:
            most = max(int(share * half.shape[0]), 10)
            options = {"max_size": most / half.shape[0], "objective": "conductance"}
            for seed in rng.choice(half.shape[0], SEEDS):
                ours = cut(adjacency, inside=seed, **options).value
                ratios.append(ours / best_sweep(adjacency, seed, most))
        return name.removesuffix("_X"), geometric_mean(ratios), float(max(ratios))

    print_table(
        "Local clusters of up to 2% and 10%: conductance over the best sweep of PageRank",
        ["Network", "Geometric mean", "Worst"],
        (row(name) for name in networks if name.endswith("_X")),
    )


def local_work():
    def row(n):
        adjacency = peers.giant_component(power_law(n, 4 * n))
        seconds = (
            timed(partial(cut, adjacency, inside=n // 2, max_size=most / n)).seconds
            for most in (100, 1000)
        )
        return adjacency.shape[0], *seconds

    print_table(
        "A local cluster in a power-law network, with the check of the whole matrix",
        ["Vertices", "Up to 100, s", "Up to 1,000, s"],
        map(row, (10**4, 10**5, 10**6)),
    )
