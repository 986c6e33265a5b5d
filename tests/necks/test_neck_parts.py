"""The kernels under `neck`, beside slow and obvious twins."""

import itertools

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import Delaunay

from cheeger._core.workers import Workers
from cheeger.graph.convert import as_graph, to_dense
from cheeger.necks import voxels
from cheeger.necks.separation import FAR, hops_from, least_cut
from cheeger.necks.stars import tangent_stars
from cheeger.partition.seeds import Seeds

from naive import cuts


@pytest.mark.parametrize("seed", range(3))
def test_hops_and_least_cuts(seed):
    adjacency = cuts.random_adjacency(np.random.default_rng(seed), 11, 0.3, weighted=True)
    graph = as_graph(csr_array(adjacency))
    true = shortest_path(adjacency, unweighted=True)[:2].min(axis=0)
    assert np.array_equal(hops_from(graph, np.arange(2), 2)[0], np.where(true <= 2, true, FAR))
    sides = (side for side in cuts.subsets(11) if side[0] and not side[1])
    found = least_cut(graph, Seeds(*np.eye(11, dtype=bool)[:2]))
    assert found.weight == pytest.approx(min(cuts.cut_weight(adjacency, side) for side in sides))


def test_links_need_a_path_of_faces():
    mask = np.random.default_rng(0).random((4, 5, 4)) < 0.5
    cells, steps = np.argwhere(mask), voxels._steps(3, 3)
    graph = voxels._linked(
        voxels.voxels_of(mask, np.ones(3)), np.arange(len(cells)), steps, np.ones(26)
    )

    def linked(first, second):
        orders = map(list, itertools.permutations(range(3)))
        walks = (first + np.cumsum(np.diag(second - first)[order], axis=0) for order in orders)
        return np.abs(second - first).max() == 1 and any(mask[tuple(w.T)].all() for w in walks)

    assert np.array_equal(to_dense(graph), [[linked(a, b) for b in cells] for a in cells])


def test_links_weigh_a_plane_by_its_area():
    steps, normals = voxels._steps(3, 3), np.random.default_rng(1).normal(size=(500, 3))
    weights = voxels.crofton_weights(steps, np.full(3, 2.0))
    areas = np.abs(normals @ (2 * steps).T) @ weights / 2 / 8 / np.linalg.norm(normals, axis=1)
    assert areas == pytest.approx(1, abs=0.08)  # 13 directions can do no better than ±4%


def test_stars_in_a_plane_are_delaunay_triangles_three_times():
    flat = np.random.default_rng(2).random((400, 2))
    triangles = tangent_stars(np.column_stack([flat, flat.sum(axis=1) * 0]), Workers(1)).triangles

    def inner(rows):
        return sorted(map(tuple, np.sort(rows[np.abs(flat[rows] - 0.5).max(axis=(1, 2)) < 0.4])))

    assert inner(triangles) == sorted(inner(Delaunay(flat).simplices) * 3)
