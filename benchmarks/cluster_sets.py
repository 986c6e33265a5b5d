"""Labelled clouds for the clustering benchmark: generated shapes, and four sets of digits.

A shape is a function of a random generator that returns one array of points for each cluster.
"""

from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.decomposition import PCA

TURN = 2 * np.pi
#: Points that belong to no cluster have this label, and are not scored.
NOISE = -1


def blob(rng, n, centre, spread=1.0):
    return centre + spread * rng.normal(size=(n, len(centre)))


def ball(rng, n, centre, radius=1.0, hole=0.0):
    dim = len(centre)
    directions = rng.normal(size=(n, dim))
    lengths = rng.uniform(hole**dim, 1, (n, 1)) ** (1 / dim)
    return centre + radius * lengths * directions / np.linalg.norm(directions, axis=1)[:, None]


def slab(rng, n, low, high):
    return rng.uniform(low, high, (n, len(low)))


def stroke(rng, n, start, end, width):
    along = rng.random((n, 1))
    return blob(rng, n, [0] * len(start), width) + (1 - along) * start + along * end


def arc(rng, n, centre, radius, width, start=0.0, end=1.0, growth=0.0, even=False):
    turns = np.linspace(start, end, n) if even else rng.uniform(start, end, n)
    radii = radius + growth * (turns - start)
    circle = np.c_[np.cos(TURN * turns), np.sin(TURN * turns)]
    return blob(rng, n, centre, width) + radii[:, None] * circle


def thinned(rng, points, gap):
    """Drop points closer than `gap` to an earlier one, as when a shape is drawn by hand."""
    kept = points[:1]
    for point in rng.permutation(points):
        if np.linalg.norm(kept - point, axis=1).min() > gap:
            kept = np.vstack([kept, point])
    return kept


def scattered(rng, sizes, gap, dim=2, spreads=(1, 1), stretch=1.0):
    """Gaussian clusters, packed at random with centres at least `gap` apart."""
    side = 1.35 * gap * len(sizes) ** (1 / dim)
    centres = np.empty((0, dim))
    while len(centres) < len(sizes):
        centre, side = rng.uniform(0, side, dim), side * 1.0002
        if np.all(np.linalg.norm(centres - centre, axis=1) > gap):
            centres = np.vstack([centres, centre])
    clusters = []
    for size, centre in zip(sizes, centres, strict=True):
        axes = rng.uniform(*spreads) * stretch ** rng.uniform(-0.5, 0.5, dim)
        rotation = np.linalg.qr(rng.normal(size=(dim, dim)))[0]
        clusters.append(centre + blob(rng, size, [0] * dim, axes) @ rotation)
    return clusters


def unequal(count, smallest):
    return np.geomspace(smallest, 10 * smallest, count).astype(int)


def bridged_discs(rng):
    discs = [(170, [0, 9], 2.6), (34, [-1, 2], 1.2), (270, [6, 2], 3.2), (100, [14, 2], 2)]
    discs += [(130, [14, 7.2], 2.2), (45, [7, 9], 1.3), (34, [1.6, 0], 1.1)]
    clusters = [thinned(rng, ball(rng, 5 * n, at, radius), 0.3) for n, at, radius in discs]
    clusters[3] = np.vstack([clusters[3], stroke(rng, 6, [14, 4], [14, 5], 0.1)])
    return clusters


def halo(rng):
    core = thinned(rng, ball(rng, 400, [12, 4], 2), 0.28)
    around = thinned(rng, ball(rng, 200, [12, 4], 4.2, 0.65), 0.8)
    ring = thinned(rng, ball(rng, 700, [2, 0], 3, 0.5), 0.3)
    pair = [blob(rng, 45, [0, 8], 0.7), blob(rng, 38, [3.2, 8], 0.7)]
    return [core, around, ring, ball(rng, 16, [2, 0], 0.6), *pair]


def cup_and_ball(rng):
    cup = np.vstack([ball(rng, 900, [0, 0], 4, 0.45)])
    cup = thinned(rng, cup[cup[:, 1] < 0.3], 0.3)
    return [cup, thinned(rng, ball(rng, 400, [0, 0.6], 1.9) * [0.8, 1.2] + [0, 0.2], 0.3)]


def links(rng):
    first, second = (np.c_[arc(rng, 500, [0, 0], 1, 0.06), rng.normal(0, 0.06, 500)] for _ in "ab")
    return [first, second[:, [0, 2, 1]] + [1, 0, 0]]


def spirals(rng, n, width, turns, even=False):
    return [arc(rng, n, [0, 0], 1, width, start, start + turns, 2, even) for start in (0, 0.5)]


def diamonds(rng):
    grid = np.stack(np.meshgrid(*[np.linspace(-0.5, 0.5, 20)] * 2), -1).reshape(-1, 2)
    return [grid @ [[1, 1], [-1, 1]] + blob(rng, 400, [x, 0], 0.02) for x in (0, 2.05)]


def graded_slabs(rng):
    first, second = (np.c_[rng.random(500) ** 1.5, 2 * rng.random(500) ** 1.7] for _ in "ab")
    return [first + np.array([0.1, -1]), [-0.1, 1] - second]


def with_noise(rng, clusters, fraction, margin=0.1):
    points = np.vstack(clusters)
    pad = margin * np.ptp(points, axis=0)
    count = int(fraction * len(points))
    return {
        "clusters": clusters,
        "noise": slab(rng, count, points.min(axis=0) - pad, points.max(axis=0) + pad),
    }


def zigzag(rng):
    bars = [stroke(rng, 50, [x, x % 2 * 3], [x + 1, 3 - x % 2 * 3], 0.04) for x in range(3)]
    return [np.vstack(bars), blob(rng, 50, [-0.8, 2], 0.2), blob(rng, 50, [3.8, 1], 0.2)]


def face(rng):
    eyes = [blob(rng, 100, [x, 1], 0.12) for x in (-1, 1)]
    mouth = arc(rng, 200, [0, 0], 1.6, 0.05, 0.58, 0.92)
    return [arc(rng, 500, [0, 0], 3, 0.06), *eyes, mouth, ball(rng, 60, [0, 0], 0.25)]


def maze(rng):
    walls = [([0, 0], [10, 1], 900), ([0, 1.5], [1, 9], 600), ([1.5, 8], [10, 9], 700)]
    walls += [([9, 1.5], [10, 7.5], 250), ([2, 2], [8, 6], 1200), ([3, 6.6], [6, 7.3], 120)]
    return [slab(rng, n, low, high) for low, high, n in walls]


def bundled(load):
    """One of the small tables that come with scikit-learn."""
    points, labels = load(return_X_y=True)
    return [points[labels == label] for label in np.unique(labels)]


SHAPES = {
    "7 separate blobs, 3-D": lambda r: scattered(r, [30] * 7, 8, 3, (0.2, 1)),
    "4 touching balls, 3-D": lambda r: [
        ball(r, 100, centre, 1.45) for centre in ([1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1])
    ],
    "2 overlapping blobs": lambda r: [blob(r, 2000, [0, 0]), blob(r, 2000, [2.2, 2.6], [1, 1.3])],
    "5 overlapping blobs": lambda r: scattered(r, [200] * 5, 3.3),
    "15 blobs": lambda r: scattered(r, [330] * 15, 5, stretch=1.8),
    "15 overlapping blobs": lambda r: scattered(r, [330] * 15, 3.2, stretch=1.8),
    "15 small blobs": lambda r: scattered(r, [40] * 15, 5),
    "31 blobs": lambda r: scattered(r, [100] * 31, 4.3),
    "50 blobs": lambda r: scattered(r, [150] * 50, 4.5),
    "2 blobs, 10:1": lambda r: [blob(r, 1000, [0, 0]), blob(r, 100, [4.5, 0], 0.7)],
    "3 blobs, 10:1": lambda r: scattered(r, unequal(3, 20), 5),
    "5 blobs, 10:1": lambda r: scattered(r, unequal(5, 100), 5, stretch=2),
    "12 blobs, 10:1": lambda r: scattered(r, unequal(12, 60), 5.5, spreads=(0.5, 1.3)),
    "40 blobs, 10:1": lambda r: scattered(r, unequal(40, 50), 5.5),
    "8 blobs, 20:1": lambda r: scattered(r, [2000] * 3 + [100] * 5, 8),
    "1 large, 4 small": lambda r: scattered(r, [1500] + [150] * 4, 5),
    "6 blobs, 10:1, 8-D": lambda r: scattered(r, unequal(6, 40), 4.5, 8, (0.7, 1.3), 2),
    "4 blobs, 10:1, 30-D": lambda r: [
        blob(r, n, 4 * np.eye(30)[i], 1 - i / 12) for i, n in enumerate(unequal(4, 50))
    ],
    "3 densities": lambda r: [blob(r, 300, [x, 0], s) for x, s in ((0, 2), (5, 0.4), (9, 1))],
    "dense beside sparse": lambda r: [blob(r, 100, [0, 0], 0.3), blob(r, 100, [3, 3], 1.6)],
    "core in a shell, 3-D": lambda r: [ball(r, 400, [0] * 3), ball(r, 400, [0] * 3, 6, 0.9)],
    "halo": halo,
    "2 rings": lambda r: [arc(r, 500, [0, 0], radius, 0.12) for radius in (1, 2)],
    "3 noisy rings": lambda r: [arc(r, 300 * i, [0, 0], i, 0.17) for i in (1, 2, 3)],
    "4 thin rings": lambda r: [arc(r, 1000, [0, 0], i, 0.04) for i in (1, 1.5, 2, 2.5)],
    "blob in a ring": lambda r: [blob(r, 100, [0, 0], 0.45), arc(r, 1000, [0, 0], 2, 0.2)],
    "2 blobs in an arc": lambda r: [
        arc(r, 110, [0, 0], 5, 0.2, -0.15, 0.65, even=True),
        *(blob(r, 95, [x, -0.5], 0.85) for x in (-2, 2)),
    ],
    "linked rings, 3-D": links,
    "3 thin spirals": lambda r: [
        arc(r, 104, [0, 0], 3, 0.03, i / 3, i / 3 + 1.1, 10, even=True) for i in range(3)
    ],
    "2 spirals": lambda r: spirals(r, 500, 0.1, 2),
    "2 even spirals": lambda r: spirals(r, 500, 0.1, 2, even=True),
    "2 sparse spirals": lambda r: spirals(r, 250, 0.08, 2, even=True),
    "2 short spirals": lambda r: spirals(r, 150, 0.05, 1),
    "2 medium spirals": lambda r: spirals(r, 500, 0.1, 1.5),
    "2 dense spirals": lambda r: spirals(r, 1000, 0.1, 2),
    "3 sparse rings": lambda r: [arc(r, 90 * i, [0, 0], i, 0.06) for i in (1, 2, 3)],
    "moons, 3:1": lambda r: [
        arc(r, 97, [0, 0], 1, 0.1, 0, 0.5),
        arc(r, 276, [1, 0.4], 1, 0.08, 0.5, 1),
    ],
    "noisy moons": lambda r: [
        arc(r, 500, [0, 0], 1, 0.17, 0, 0.5),
        arc(r, 500, [1, 0.5], 1, 0.17, 0.5, 1),
    ],
    "cup and ball": cup_and_ball,
    "bridged discs": bridged_discs,
    "bridge, 5:1": lambda r: {
        "clusters": [ball(r, 1500, [0, 0], 2), ball(r, 300, [4.5, 0])],
        "noise": stroke(r, 60, [2, 0], [3.5, 0], 0.08),
    },
    "diamonds": diamonds,
    "graded slabs": graded_slabs,
    "L and disc": lambda r: [
        slab(r, 200, [0, 0], [4, 1]),
        slab(r, 100, [0.5, 1.6], [1.3, 5]),
        blob(r, 100, [3, 3], 0.35),
    ],
    "2 stripes": lambda r: [stroke(r, 2500, [0, y], [20, y], 0.15) for y in (0, 1)],
    "4 tracks": lambda r: [stroke(r, 2500, [0, y], [10, 2 * y], 0.13) for y in range(4)],
    "line and blob": lambda r: [stroke(r, 200, [0, 0], [8, 0], 0.06), blob(r, 50, [4, 1.2], 0.3)],
    "cross": lambda r: [
        stroke(r, 500, 0.3 * way, 3 * way, 0.12) for way in np.r_[np.eye(2), -np.eye(2)]
    ],
    "zigzag": zigzag,
    "face": face,
    "maze": maze,
    "zigzag, outliers": lambda r: with_noise(r, zigzag(r), 0.1),
    "maze, noise": lambda r: with_noise(r, maze(r), 0.1),
    "face, noise": lambda r: with_noise(r, face(r), 0.1),
    "6 blobs, far outliers": lambda r: with_noise(r, scattered(r, unequal(6, 80), 6), 0.02, 3),
    "3 small blobs": lambda r: scattered(r, [40, 50, 30], 4.5, spreads=(0.6, 1.3), stretch=2),
    "4 small, uneven": lambda r: scattered(r, [90, 50, 30, 15], 5, spreads=(0.4, 1.5), stretch=3),
    "3 long blobs": lambda r: [blob(r, 200, [0, y], [5, 1]) for y in (0, 4.5, 9)],
    "2 splashes": lambda r: [blob(r, 200, [0, 0], [0.4, 2]), blob(r, 200, [3, 0], [1.3, 0.5])],
    "fuzzy cross": lambda r: [
        blob(r, 200, 3 * way, 0.45 + 0.6 * abs(way))
        for way in np.r_[np.eye(2), -np.eye(2), [[0, 0]]]
    ],
    "spreads 10:1": lambda r: [
        blob(r, 300, at, s) for at, s in (([0, 0], 3), ([9, 0], 0.3), ([9, 2], 0.4), ([3, 11], 1.5))
    ],
    "sparse and dense pairs": lambda r: [
        blob(r, n, [x, 0], s)
        for n, x, s in ((900, 0, 0.3), (900, 1.3, 0.3), (90, 8, 1), (90, 13, 1))
    ],
    "heavy tails": lambda r: [
        r.standard_t(3, (n, 2)) + at for n, at in ((600, 0), (200, 5), (90, -5))
    ],
    "skewed, 7-D": lambda r: [np.exp(c / 4) for c in scattered(r, [140, 75, 50, 35, 20], 3.2, 7)],
    "overlapping, 10-D": lambda r: scattered(r, [450, 400, 250, 160, 50, 40], 2.6, 10, stretch=2),
    "3 on a line": lambda r: [blob(r, n, [x]) for n, x in ((150, 0), (100, 4), (70, 8))],
    "small digits": lambda r: [c[: r.integers(30, 180)] for c in bundled(datasets.load_digits)],
    "iris": lambda r: bundled(datasets.load_iris),
    "wine": lambda r: bundled(datasets.load_wine),
    "breast cancer": lambda r: bundled(datasets.load_breast_cancer),
}


def shape(name, seed):
    """Return the points and labels of a shape, in random order."""
    rng = np.random.default_rng(seed)
    made = SHAPES[name](rng)
    clusters, noise = (made["clusters"], [made["noise"]]) if type(made) is dict else (made, [])
    labels = [np.full(len(points), label) for label, points in enumerate(clusters)]
    labels += [np.full(len(points), NOISE) for points in noise]
    order = rng.permutation(sum(map(len, labels)))
    return np.vstack(clusters + noise)[order], np.concatenate(labels)[order]


def digits(folder: Path):
    """Yield the name, points and labels of each set of digits."""
    for name, header in (("optdigits", 1), ("pendigits", 0)):
        files = [folder / f"{name}.{part}" for part in ("tra", "tes")]
        table = np.vstack([np.loadtxt(file, delimiter=",", skiprows=header) for file in files])
        yield name.upper(), table[:, :-1], table[:, -1].astype(int)
    table = np.loadtxt(folder / "usps.csv.gz", delimiter=",")
    yield "USPS", table[:, 1:], table[:, 0].astype(int)
    mnist = np.load(folder / "mnist70k.npz")
    pca = PCA(50, svd_solver="covariance_eigh")
    yield "MNIST", pca.fit_transform(mnist["X"].astype(np.float32)).astype(float), mnist["y"]
