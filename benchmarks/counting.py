"""`cut_size` beside SciPy's k-d tree and, where it is installed, Corrfunc."""

import importlib.util

import numpy as np
from scipy.spatial import cKDTree

import cheeger
from benchmarks.harness import print_table, timed
from cheeger.geometry.kernels import ball_volume

#: Dimension, points and mean degree.
CASES = [
    (2, 10**6, 50),
    (3, 10**6, 50),
    (2, 10**6, 2000),
    (3, 10**6, 2000),
    (3, 10**7, 100),
    (5, 200_000, 50),
    (8, 200_000, 50),
]


def with_tree(points, inside, radius):
    # These settings build SciPy's tree fastest.
    trees = (
        cKDTree(points[side], balanced_tree=False, compact_nodes=False)
        for side in (inside, ~inside)
    )
    return next(trees).count_neighbors(next(trees), radius)


def with_corrfunc(points, inside, radius):
    from Corrfunc.theory import DD

    sides = []
    for side in (inside, ~inside):
        columns = np.zeros((3, side.sum()))
        columns[: points.shape[1]] = points[side].T
        columns[2, 0] += 1e-12  # it refuses a cloud with no height
        sides.append(columns)
    others = dict(zip(["X2", "Y2", "Z2"], sides[1], strict=True))
    return DD(0, 1, np.array([1e-12, radius]), *sides[0], **others, periodic=False)["npairs"][0]


def compare(dim, n, degree):
    points, inside = cheeger.shapes.Ball(dim).sample(n, rng=n + dim)
    radius = (degree / n / ball_volume(dim)) ** (1 / dim)
    cheeger.cut_size(points[:1000], points[:1000, 0] < 0.5, radius)
    ours = timed(lambda: cheeger.cut_size(points, inside, radius, n_jobs=1))
    threaded = timed(lambda: cheeger.cut_size(points, inside, radius, n_jobs=2))
    tree = timed(lambda: with_tree(points, inside, radius))
    corrfunc = "-"
    if dim <= 3 and importlib.util.find_spec("Corrfunc"):
        corrfunc = timed(lambda: with_corrfunc(points, inside, radius)).seconds / ours.seconds
    return (
        f"{dim}, {n:,}, {degree}",
        ours.seconds,
        tree.seconds / ours.seconds,
        corrfunc,
        ours.seconds / threaded.seconds,
        ours.megabytes / max(tree.megabytes, 1),
        ours.result / tree.result,
    )


def run(data):
    header = ["Dimension, points, degree", "Seconds", "× cKDTree", "× Corrfunc", "Two threads"]
    header += ["Memory over cKDTree's", "Count over cKDTree's"]
    print_table("Counting cut edges", header, (compare(*case) for case in CASES))
