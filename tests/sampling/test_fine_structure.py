import math

import numpy as np
import pytest
from sklearn.datasets import make_circles, make_swiss_roll

from cheeger import cheeger_constant, cut, graph_perimeter, perimeter, shapes
from cheeger._core.workers import Workers
from cheeger.geometry.tree import build_tree
from cheeger.sampling.fine_structure import Shown, one_a_cell, space_shown

RNG = np.random.default_rng(0)
SITES = RNG.random((5000, 2))
TURNS = 12 * np.pi * SITES[:, 0]


def scan_lines(lines, each):
    along = np.tile(np.arange(each), lines) + RNG.random(lines).repeat(each)
    across = (np.arange(lines).repeat(each) + RNG.normal(0.5, 0.01, lines * each)) / lines
    return np.column_stack([along / each, across])


def near_copies(sites, copies, spread):
    return SITES[:sites].repeat(copies, axis=0) + RNG.normal(0, spread, (sites * copies, 2))


def voxels(height):
    return (np.indices((48, 48, 48 // height)).reshape(3, -1).T + 0.5) * [1, 1, height] / 48


FINE = {
    "close lines": scan_lines(40, 250),
    "distant lines": scan_lines(25, 600),
    "triples": near_copies(5000, 3, 2e-4),
    "blinks": near_copies(1500, 10, 1e-3),
    "sections": voxels(3),
    "distant sections": voxels(6),
}


@pytest.mark.parametrize("points", FINE.values(), ids=FINE)
@pytest.mark.parametrize(("measure", "tolerance"), [(perimeter, 0.02), (graph_perimeter, 0.1)])
def test_a_ball_is_measured_past_the_fine_structure(points, measure, tolerance):
    dim, found = points.shape[1], measure(points, np.linalg.norm(points - 0.5, axis=1) < 0.3)
    assert found.dim == dim
    assert found.value == pytest.approx(2 * (dim - 1) * math.pi * 0.3 ** (dim - 1), rel=tolerance)


def test_the_rings_of_a_spinning_scanner():
    radii, angles = np.meshgrid(2 * 1.06 ** np.arange(32), np.arange(600) * 2 * np.pi / 600)
    radii += np.random.default_rng(0).normal(0, 0.01, radii.shape)
    x, y = (radii * np.cos(angles)).ravel(), (radii * np.sin(angles)).ravel()
    found = perimeter(np.column_stack([x, y]), np.hypot(x - 6, y) < 3)
    assert found.value == pytest.approx(6 * np.pi, rel=0.01)


def test_a_scanned_rectangle_is_cut_across_its_lines():
    points = FINE["distant lines"] * [2, 1]
    labels = cut(points).labels
    assert np.mean(labels == ((points[:, 0] < 1) == labels[0])) > 0.97
    assert cheeger_constant(points).value == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize(
    ("points", "dim"),
    [
        (SITES, 2),
        (voxels(1), 3),
        (RNG.standard_normal((5000, 3)), 3),
        (shapes.Torus().sample(2000)[0], 2),
        (make_swiss_roll(5000, random_state=0)[0], 2),
        (np.column_stack([SITES, np.arange(5000) % 2 * 0.08]), 2),
        (make_circles(6000, noise=0.01, factor=0.8, random_state=0)[0], 2),
        (np.column_stack([np.cos(TURNS), np.sin(TURNS), TURNS / 21]), 1),
        (np.sqrt(TURNS)[:, None] * np.column_stack([np.cos(TURNS), np.sin(TURNS)]), 1),
        (shapes.Sphere().sample(15_000)[0] * np.tile([1, 1.25, 1.5], 5000)[:, None], 2),
        (SITES * [6, 0.03] + np.arange(5000)[:, None] % 2 * [0, 0.2], 2),
    ],
)
def test_other_clouds_are_taken_as_they_are(points, dim):
    points = np.ascontiguousarray(points)
    tree = build_tree(points, np.full(points.shape[1], np.inf), Workers(1))
    assert space_shown(points, tree, None, Workers(1)) == Shown(dim)


def test_each_cell_keeps_its_most_central_point():
    cells = (SITES - SITES.min(axis=0)) / 0.1
    off_centre, best = np.linalg.norm(cells % 1 - 0.5, axis=1), {}
    for row in np.argsort(-off_centre):
        best[tuple(cells[row] // 1)] = row
    assert one_a_cell(SITES, Shown(2, 0.2)).tolist() == sorted(best.values())
