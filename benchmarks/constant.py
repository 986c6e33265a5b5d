"""The Cheeger constant and the profile against known answers, and on real surfaces.

No other tool estimates them, so the comparison is with the graph's own rescaled constant.
"""

from pathlib import Path

import numpy as np

import cheeger
from benchmarks.harness import print_table, timed
from cheeger import shapes
from cheeger.geometry.kernels import INDICATOR

SPACES = {
    "sphere": (shapes.Sphere(), 1),
    "sphere, density 4:1": (shapes.Sphere(), 4),
    "flat torus in R⁴": (shapes.FlatTorus(), 1),
    "2 × 1 rectangle": (shapes.Rectangle(), 1),
    "3-sphere": (shapes.Sphere(3), 1),
    "periodic cube": (shapes.FlatTorus(3, embedded=False), 1),
    "dumbbell": (shapes.Dumbbell(), 1),
    "torus": (shapes.Torus(), 1),
}
MESHES = ("spot_binary.ply", "hand_closed.obj")
POINTS = 100_000
COVERAGE_POINTS, COVERAGE_SEEDS = 3000, 20
MESH_SEEDS = 4


def run(data: Path | None) -> None:
    cheeger.cheeger_constant(shapes.Sphere().sample(5000)[0])  # compile
    header = ["Space", "Error", "95% interval", "Seconds", "Graph constant's error"]
    print_table(f"The constant from {POINTS:,} points, on one thread", header, _accuracy())
    title = f"Coverage in {COVERAGE_SEEDS} samples of {COVERAGE_POINTS:,} points"
    print_table(title, ["Space", "Covered", "Mean error", "Mean width"], _coverage())
    print_table("The sphere by size", ["Points", "Error", "Seconds", "MB"], _sizes())
    print_table("The profile of the unit-area sphere", ["t", "Perimeter", "Error"], _profile())
    if data is not None:
        header = ["Mesh", "Constant", "Range over seeds", "Fraction", "Error of area"]
        print_table(f"Meshes, {MESH_SEEDS} samples each", header, _meshes(data / "meshes"))


def _error(value, truth):
    return f"{value / truth - 1:+.2%}"


def _timed_constant(points, domain=None):
    return timed(lambda: cheeger.cheeger_constant(points, domain=domain, n_jobs=1), repeats=1)


def _accuracy():
    for name, (shape, grading) in SPACES.items():
        points, truth = shape.sample(POINTS, grading=grading)[0], shape.cheeger_constant
        result, seconds, _ = _timed_constant(points, shape.domain)
        limits = " to ".join(_error(limit, truth) for limit in result.confidence_interval())
        tension = INDICATOR.surface_tension(shape.dim)
        graph = cheeger.cut(points, domain=shape.domain).rescaled * shape.volume / tension
        yield name, _error(result.value, truth), limits, seconds, _error(graph, truth)


def _coverage():
    for name, (shape, grading) in SPACES.items():
        rows = []
        for seed in range(COVERAGE_SEEDS):
            points, _ = shape.sample(COVERAGE_POINTS, grading=grading, rng=seed)
            result = cheeger.cheeger_constant(points, domain=shape.domain)
            rows.append([result.value, *result.confidence_interval()])
        value, low, high = np.array(rows).T / shape.cheeger_constant
        covered = np.mean((low <= 1) & (high >= 1))
        yield name, f"{covered:.0%}", _error(value.mean(), 1), f"{np.mean(high - low):.1%}"


def _sizes():
    for count in (1000, 10_000, 1_000_000):
        result, seconds, megabytes = _timed_constant(shapes.Sphere().sample(count)[0])
        yield count, _error(result.value, 1), seconds, megabytes


def _profile():
    points, _ = shapes.Sphere(radius=(4 * np.pi) ** -0.5).sample(POINTS)
    profile = cheeger.isoperimetric_profile(points, [0.1, 0.2, 0.3, 0.4, 0.5])
    for share, value in zip(profile.fractions, profile.perimeters, strict=True):
        yield share, f"{value:.4f}", _error(value, 2 * np.sqrt(np.pi * share * (1 - share)))


def _meshes(folder):
    import trimesh

    for name in MESHES:
        mesh = trimesh.load_mesh(folder / name)
        results = [
            cheeger.cheeger_constant(
                trimesh.sample.sample_surface(mesh, POINTS, seed=seed)[0], rng=seed
            )
            for seed in range(MESH_SEEDS)
        ]
        values, first = np.array([result.value for result in results]), results[0]
        spread = f"{np.ptp(values) / values.mean():.2%}"
        yield name, values.mean(), spread, first.fraction, _error(first.volume, mesh.area)
