"""Every public function and command, at three sizes, on uniform and on clumped points."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import cheeger
from benchmarks.harness import print_table, timed

SIZES = (1_000, 100_000, 1_000_000)
_MOST_SECONDS = 4  # a call that takes longer is not tried on ten times the points
_MANIFOLD = 3  # above so many coordinates, the points lie on a curved manifold of this dimension


def cloud(n, axes, clumped):
    """Return points, and their coordinates in the unit cube that they were mapped from."""
    rng = np.random.default_rng(n + axes)
    flat = rng.random((n, min(axes, _MANIFOLD)))
    if clumped:  # nine tenths of the points, in twenty clumps of very different widths
        shapes, members = np.random.default_rng(0), rng.integers(20, size=n - n // 10)
        centres, widths = shapes.random((20, flat.shape[1])), np.geomspace(0.005, 0.1, 20)
        noise = rng.standard_normal((len(members), flat.shape[1]))
        flat[: len(members)] = (centres[members] + widths[members, None] * noise) % 1
    if axes <= _MANIFOLD:
        return flat, flat
    waves = np.random.default_rng(1).standard_normal((_MANIFOLD + 1, axes))
    return np.sin(flat @ waves[1:] + waves[0]), flat


def in_ball(flat):
    return np.linalg.norm(flat - 0.5, axis=1) < 1 / 3


def cut_size(points, flat):
    radius = np.sqrt(points.shape[1] / flat.shape[1]) * (10 / len(points)) ** (1 / flat.shape[1])
    return cheeger.cut_size(points, in_ball(flat), radius)


def border_and_distances(points, flat):
    return cheeger.boundary(points, in_ball(flat)).signed_distance(points)


LOW, ANY = (2, 3), (2, 3, 10, 100)
FUNCTIONS = {
    "cut_size": (cut_size, ANY),
    "graph_perimeter": (lambda points, flat: cheeger.graph_perimeter(points, in_ball(flat)), ANY),
    "total_variation": (lambda points, flat: cheeger.total_variation(points, flat[:, 0]), ANY),
    "perimeter": (lambda points, flat: cheeger.perimeter(points, in_ball(flat)), ANY),
    "perimeter(scale)": (
        lambda points, flat: cheeger.perimeter(points, in_ball(flat), scale=0.03),
        LOW,
    ),
    "interfaces": (
        lambda points, flat: cheeger.interfaces(points, in_ball(flat) * (1 + (flat[:, 0] > 0.5))),
        LOW,
    ),
    "boundary, signed_distance": (border_and_distances, LOW),
    "interpolate": (lambda points, flat: cheeger.interpolate(points, flat[:, 0])(points), ANY),
    "cut": (lambda points, flat: cheeger.cut(points), ANY),
    "cheeger_constant": (lambda points, flat: cheeger.cheeger_constant(points), (2, 3, 10)),
    "isoperimetric_profile": (lambda points, flat: cheeger.isoperimetric_profile(points), LOW),
    "CheegerClustering": (lambda points, flat: cheeger.CheegerClustering(10).fit(points), ANY),
}
COMMANDS = (["perimeter"], ["cut"], ["cluster", "-k", "10"], ["constant"])


def at_each_size(seconds_for):
    row = []
    for n in SIZES:
        affordable = not row or (row[-1] != "-" and row[-1] <= _MOST_SECONDS)
        row.append(seconds_for(n) if affordable else "-")
    return row


def time_function(function, axes, clumped):
    def seconds_for(n):
        points, flat = cloud(n, axes, clumped)
        return timed(lambda: function(points, flat), repeats=2).seconds  # the first may compile

    function(*cloud(SIZES[0], axes, clumped))
    return at_each_size(seconds_for)


def time_command(arguments, folder):
    def seconds_for(n):
        path = Path(folder, f"{n}.csv")
        if not path.exists():
            points, flat = cloud(n, 2, clumped=False)
            table = np.column_stack([points, in_ball(flat)])
            np.savetxt(path, table, "%.7g", ",", header="x,y,label", comments="")
        command = [sys.executable, "-m", "cheeger", *arguments, str(path)]
        return timed(lambda: subprocess.run(command, check=True, capture_output=True)).seconds

    seconds_for(SIZES[0])
    return at_each_size(seconds_for)


def run(data):
    sizes = [f"{n:,}" for n in SIZES]
    print_table(
        "Seconds for each function, on all cores",
        ["Function", "Coordinates", *sizes, *(f"{size} clumped" for size in sizes)],
        (
            [
                name,
                axes,
                *time_function(function, axes, False),
                *time_function(function, axes, True),
            ]
            for name, (function, dimensions) in FUNCTIONS.items()
            for axes in dimensions
        ),
    )
    with tempfile.TemporaryDirectory() as folder:
        rows = ([words[0], *time_command(words, folder)] for words in COMMANDS)
        print_table("Seconds for each command, on a CSV file in two dimensions", ["", *sizes], rows)
