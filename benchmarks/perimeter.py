"""`perimeter` beside a tuned support vector machine and Voronoi facets."""

import functools
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.path import Path as Polygon
from scipy.interpolate import interpn
from scipy.spatial import KDTree, Voronoi
from skimage import measure
from sklearn.svm import SVC

import cheeger
from benchmarks.harness import geometric_mean, print_table, timed
from cheeger import shapes

_SVC_GAMMA = {2: 30, 3: 20}  # the best single setting for each dimension, in the unit cube
_REPEATS = {(2, 2000): 30, (2, 20_000): 12, (3, 20_000): 6}
_COUNTRIES = ["Argentina", "Chile", "Iran", "Kazakhstan", "Mali", "Poland", "Sweden", "Thailand"]


def svc(points: np.ndarray, labels: np.ndarray) -> float:
    """Measure an RBF machine's contour, training only on the points that can matter to it."""
    dim, spacing = points.shape[1], len(points) ** (-1 / points.shape[1])
    training = np.arange(len(points)) % max(len(points) // 500, 1) == 0
    for side in (labels, ~labels):
        reach = KDTree(points[~side]).query(points[side], distance_upper_bound=2 * spacing)[0]
        training[side] |= np.isfinite(reach)
    ticks = np.linspace(0, 1, int((1 + dim / 2) / spacing) + 1)
    for _ in range(6):
        machine = SVC(C=1e3, gamma=_SVC_GAMMA[dim]).fit(points[training], labels[training])
        offsets = ticks[:, None] - machine.support_vectors_.T[:, None]
        *leading, second, last = np.exp(-machine.gamma * offsets**2)
        weights = machine.dual_coef_ * (leading[0] if leading else 1)
        image = np.squeeze([(second * row) @ last.T for row in weights]) + machine.intercept_
        margins = interpn([ticks] * dim, image, points) * np.where(labels, 1, -1)
        violators = np.flatnonzero((margins < 0.9) & ~training)
        if not len(violators):
            break
        training[violators[:: len(violators) // 500 + 1]] = True
    if dim == 3:
        return measure.mesh_surface_area(*measure.marching_cubes(image, 0)[:2]) * ticks[1] ** 2
    return sum(map(_length, measure.find_contours(image, 0))) * ticks[1]


def voronoi(points: np.ndarray, labels: np.ndarray) -> float:
    """Sum the facets between the classes, for a closed border in the plane."""
    diagram = Voronoi(points)
    facets = np.array(diagram.ridge_vertices)[np.not_equal(*labels[diagram.ridge_points.T])]
    ends = diagram.vertices[facets]
    return np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1).sum() * np.pi / 4  # they zigzag by 4/π


def _length(line: np.ndarray) -> float:
    return np.linalg.norm(np.diff(line, axis=0), axis=1).sum()


class Score(NamedTuple):
    """Our estimates and the peer's errors, in %, on the same samples, and the median times."""

    estimates: list[cheeger.Estimate]
    truth: float
    peer_errors: np.ndarray
    seconds: float
    peer_seconds: float

    @property
    def errors(self) -> np.ndarray:
        return np.array([100 * (e.value / self.truth - 1) for e in self.estimates])

    def intervals(self) -> list[float]:
        """Return the shares that cover and that are resolved, and the usual upper limit."""
        low, high = np.transpose([e.confidence_interval() for e in self.estimates])
        return [
            np.mean((low <= self.truth) & (self.truth <= high)).item(),
            np.mean([e.resolved for e in self.estimates]).item(),
            np.median(high / [e.value for e in self.estimates]).item(),
        ]


def _score(shape: Any, n: int, repeats: int, peer: Callable | None, flips: float = 0) -> Score:
    """Measure samples of a shape, every other one at a density graded 1:4."""
    estimates, peer_errors, times = [], [], []
    for seed in range(repeats):
        points, labels = shape.sample(n, grading=1 + 3 * (seed % 2), rng=seed)
        labels = labels ^ (np.random.default_rng([seed, 1]).random(n) < flips)
        start = time.process_time()
        estimates.append(cheeger.perimeter(points, labels, n_jobs=1))
        middle = time.process_time()
        peer_errors.append(100 * (peer(points, labels) / shape.perimeter - 1) if peer else np.nan)
        times.append((middle - start, time.process_time() - middle))
    return Score(estimates, shape.perimeter, np.array(peer_errors), *np.median(times, axis=0))


def _rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))


@functools.cache
def standard_shapes(dim: int) -> list[Any]:
    waves = np.random.default_rng(dim).normal(size=(dim + 1, 20))
    field = shapes.Region(
        lambda x: np.cos(x @ waves[1:] * 5 + 9 * waves[0]).sum(axis=1), dim, name="Random field"
    )
    standard = [shapes.Ball, shapes.Flower, shapes.Annulus, shapes.HalfSpace, shapes.Ellipsoid]
    blobs = shapes.Balls(dim, per_axis=5 - dim)
    return [*(kind(dim) for kind in standard), shapes.Cuboid.turned(dim, 0.5, rng=1), blobs, field]


def _accuracy(dim: int, n: int, repeats: int) -> Iterator[list[Any]]:
    rows = []
    for shape in standard_shapes(dim):
        score, flipped = _score(shape, n, repeats, svc), _score(shape, n, repeats, None, 0.02)
        errors = map(_rms, (score.errors, score.peer_errors, flipped.errors))
        rows.append([*errors, score.peer_seconds / score.seconds])
        yield [shape.name, *rows[-1], *score.intervals()]
    yield ["Geometric mean", *map(geometric_mean, zip(*rows, strict=True)), "", "", ""]


def _speed() -> Iterator[list[Any]]:
    for dim, n in ((2, 200_000), (3, 200_000), (2, 1_000_000)):
        shape = shapes.Flower(dim)
        sample = shape.sample(n)
        ours = timed(functools.partial(cheeger.perimeter, *sample, n_jobs=1))
        peer = timed(functools.partial(svc, *sample))
        errors = (100 * (value / shape.perimeter - 1) for value in (ours.result.value, peer.result))
        yield [dim, n, ours.seconds, peer.seconds / ours.seconds, ours.megabytes, *errors]


def _outlines(path: Path) -> Iterator[list[Any]]:
    features = json.loads(path.read_text())["features"]
    geometries = {feature["properties"]["NAME"]: feature["geometry"] for feature in features}
    for name in _COUNTRIES:
        parts = geometries[name]["coordinates"]
        rings = [part[0] for part in parts] if geometries[name]["type"] == "MultiPolygon" else parts
        ring = np.array(max(rings, key=len))
        ring = 0.1 + 0.8 * (ring - ring.min(axis=0)) / np.ptp(ring, axis=0).max()
        inside = Polygon(ring).contains_points
        shape = shapes.Region(lambda x, inside=inside: 0.5 - inside(x), 2, _length(ring))
        score = _score(shape, 20_000, 6, voronoi)
        yield [name, score.errors.mean(), score.peer_errors.mean(), *score.intervals()]


def _real_samples(data: Path) -> Iterator[list[Any]]:
    slide = cheeger.io.read_points(
        data / "cells/inform_tumor_stroma_Set4.csv",
        columns="Cell X Position,Cell Y Position",
        label="Tissue Category",
    )
    liquids = cheeger.io.read_points(data / "particles/ccl4_water_centres.extxyz", label="species")
    for name, cloud, scale, reference in (
        ("Tumour cells, against the pixel map", slide, 10, 8603),
        ("Tumour cells, against the pixel map", slide, 20, 5478),
        ("Water and CCl₄, against flat interfaces", liquids, None, 9800),
    ):
        result = cheeger.perimeter(cloud.points, cloud.labels, scale=scale, domain=cloud.box)
        yield [name, scale or "", result.value, *result.confidence_interval(), reference]


def run(data: Path | None) -> None:
    cheeger.perimeter(*shapes.Flower().sample(1000))  # compile
    intervals = ["Covered", "Resolved", "Upper limit / value"]
    for (dim, n), repeats in _REPEATS.items():
        print_table(
            f"Perimeter in {dim}-D from {n:,} points, {repeats} samples of each shape",
            ["Shape", "RMSE %", "SVC's", "Ours at 2% flips", "SVC's time / ours", *intervals],
            _accuracy(dim, n, repeats),
        )
    print_table(
        "Perimeter of a flower on one thread",
        ["d", "n", "Seconds", "SVC's time / ours", "MB", "Error %", "SVC's"],
        _speed(),
    )
    if data is not None:
        print_table(
            "Country outlines from 20,000 points",
            ["Country", "Mean error %", "Voronoi facets'", *intervals],
            _outlines(data / "outlines/ne_110m_admin_0_countries.geojson"),
        )
        print_table(
            "Real samples",
            ["Data", "Scale", "Value", "Low", "High", "Reference"],
            _real_samples(data),
        )
