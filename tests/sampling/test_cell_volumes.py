"""Cells measured along rays, against a count of the nearest places."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

from cheeger import Box, Sample
from cheeger._core.workers import Workers
from cheeger.sampling.cell_volumes import cell_volumes


def volumes_of(sample, widest):
    cloud = sample.prepared.cloud
    rows = np.arange(len(cloud.points))
    return cell_volumes(cloud, rows, sample.region, widest, rows * np.pi % 1, Workers(1))


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("periodic", [False, True])
def test_cells_of_a_graded_sample(dim, periodic):
    rng = np.random.default_rng(0)
    points = rng.random((300, dim))
    sample = Sample(points * (1 + points) / 2, domain=Box(0, 1, periodic))
    tree = cKDTree(sample.prepared.cloud.points, boxsize=1 if periodic else None)
    counted = np.bincount(tree.query(rng.random((300_000, dim)))[1], minlength=tree.n) / 300_000
    found = volumes_of(sample, 1.0)
    assert found.sum() == pytest.approx(1, rel=0.03)
    assert np.abs(found - counted).sum() < 0.1


@pytest.mark.parametrize(("dim", "volume"), [(2, 0.75 * np.pi), (3, 7 / 6 * np.pi)])
def test_cells_end_at_a_curved_edge_and_a_hole(dim, volume):
    points = np.random.default_rng(0).uniform(-1, 1, (8000, dim))
    sample = Sample(points[np.abs(np.linalg.norm(points, axis=1) - 0.75) < 0.25])
    assert volumes_of(sample, 3 * sample.spacing).sum() == pytest.approx(volume, rel=0.04)
