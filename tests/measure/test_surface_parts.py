import numpy as np
import pytest

from cheeger import Sample
from cheeger._core.workers import Workers
from cheeger.geometry.tree import build_tree
from cheeger.measure.question import all_borders
from cheeger.measure.surface.area.quadrature import trace
from cheeger.measure.surface.band.contacts import find_contacts
from cheeger.measure.surface.mesh.contour import contour_of_array, grid_over
from cheeger.measure.surface.mesh.distance import hierarchy_of, signed_distances
from cheeger.measure.surface.patchwork.pieces import pieces_of
from cheeger.measure.surface.patchwork.polynomials import basis_of, isotropic_variances, monomials
from cheeger.measure.surface.patchwork.posterior import infer
from cheeger.measure.surface.scale.raster import raster

from naive import surfaces as naive


@pytest.mark.parametrize(("dim", "degree"), [(1, 4), (2, 7), (3, 5), (5, 3)])
def test_monomials_and_their_derivatives(dim, degree):
    basis, points = basis_of(dim, degree), np.random.default_rng(dim).normal(size=(70, dim))
    values = monomials(points, basis)
    np.testing.assert_allclose(values, naive.monomials(points, basis.powers))
    for axis, step in enumerate(np.eye(dim) * 1e-6):
        ahead, behind = (naive.monomials(points + s, basis.powers) for s in (step, -step))
        np.testing.assert_allclose(
            values @ basis.derivative[axis], (ahead - behind) / 2e-6, 1e-5, 1e-5
        )


def test_the_prior_has_the_kernel_asked_for():
    x, y = np.random.default_rng(0).normal(size=(2, 1, 3))
    basis, variances = basis_of(3, 3), isotropic_variances(3, (1, 2, 3, 4))
    kernel = (monomials(x, basis) * variances * monomials(y, basis)).sum()
    assert kernel == pytest.approx(np.polyval([4, 3, 2, 1], (x * y).sum()))


def test_the_posterior_is_close_to_the_exact_one():
    points = np.random.default_rng(0).uniform(-1, 1, (12, 2))
    rows = monomials(points, basis_of(2, 1), np.sign(points @ [1, 0.4] - 0.1))
    prior = np.array([1.0, 2.0, 2.0])
    mean, covariance, evidence = naive.truncated_gaussian(rows, prior)
    posterior = infer(rows, prior, np.full(12, 1e-9), 0.0, 0, np.inf)
    np.testing.assert_allclose(posterior.mean, mean, atol=0.1)
    np.testing.assert_allclose(posterior.covariance, covariance, atol=0.15)
    assert posterior.evidence == pytest.approx(evidence, abs=0.3)


def test_labels_that_no_plane_separates_are_refused():
    points = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    rows = monomials(points, basis_of(2, 1), np.sign(points.prod(axis=1)))
    assert infer(rows, np.ones(3), np.full(200, 1e-9), 0.0, 0, np.inf) is None


def test_traced_nodes_are_the_roots_along_each_line():
    basis = basis_of(2, 4)
    coefficients = np.random.default_rng(3).normal(size=len(basis.powers)) * basis.powers.sum(1)
    nodes = trace(coefficients, basis, np.zeros(2), 1.0, 90).coordinates
    on_lines = 0
    for other in (np.arange(90) + 0.5) / 45 - 1:
        roots = naive.roots_along_first_axis(coefficients, basis.powers, other, 1)
        for root in nodes[np.isclose(nodes[:, 1], other, rtol=0, atol=1e-12), 0]:
            on_lines += 1
            assert np.abs(roots - root).min() < 1e-6
    assert on_lines > 40


@pytest.mark.parametrize(("dim", "area"), [(2, 2 * np.pi), (3, 4 * np.pi), (4, 2 * np.pi**2)])
def test_traced_areas_add_up_to_a_sphere(dim, area):
    basis = basis_of(dim, 2)
    coefficients = (basis.powers.max(axis=1) == 2) - (basis.powers.sum(axis=1) == 0) * 1.0
    cells = trace(coefficients, basis, np.full(dim, 0.03), 1.3, 24)
    assert cells.areas.sum() == pytest.approx(area, rel=2e-3)


def test_spreading_along_the_border_finds_every_contact():
    points = np.random.default_rng(0).random((1500, 2))
    labels = (np.linalg.norm(points - 0.5, axis=1) < 0.3).astype(np.int32)
    contacts = find_contacts(Sample(points).prepared.cloud, labels, Workers(1))
    found = np.sort(contacts.rows[~contacts.across])
    np.testing.assert_array_equal(found, naive.rows_with_unlike_neighbour(points, labels, 12))


@pytest.mark.parametrize(
    ("dim", "area", "volume"), [(2, 2 * np.pi, np.pi), (3, 4 * np.pi, 4 / 3 * np.pi)]
)
def test_a_contour_is_closed_and_faces_outwards(dim, area, volume):
    grid = grid_over(np.full(dim, -1.23), np.full(dim, 1.3), 0.07)
    corners = grid.places(np.moveaxis(np.indices(grid.cells + 1), 0, -1))
    mesh = contour_of_array(grid, 1 - np.linalg.norm(corners, axis=-1))
    assert np.linalg.norm(mesh.vector_areas(), axis=1).sum() == pytest.approx(area, rel=3e-3)
    assert (mesh.vector_areas() * mesh.centres()).sum() / dim == pytest.approx(volume, rel=5e-3)


def test_pieces_are_the_connected_components():
    seeds = np.random.default_rng(0).random((150, 3))
    tree = build_tree(seeds, np.full(3, np.inf), Workers(1))
    found = pieces_of(seeds, np.full(150, 0.1), tree, 3)
    np.testing.assert_array_equal(found, naive.first_of_piece(seeds, 0.17))


@pytest.mark.parametrize("period", [np.inf, 3.0])
def test_the_distance_is_to_the_nearest_triangle(period):
    grid = grid_over(np.zeros(3), np.full(3, 3.0), 0.45)
    corners = grid.places(np.moveaxis(np.indices(grid.cells + 1), 0, -1))
    mesh = contour_of_array(grid, 1 - np.linalg.norm((corners - 1.2) * [1, 1.3, 0.9], axis=-1))
    points = np.random.default_rng(0).random((40, 3)) * 3
    found = signed_distances(hierarchy_of(mesh), points, np.full(3, period), Workers(1))
    expected = naive.distances_to_triangles(points, mesh.vertices[mesh.cells], period)
    np.testing.assert_allclose(np.abs(found), expected, atol=0.005)


def test_a_raster_that_skips_pure_blocks_misses_nothing():
    points = np.random.default_rng(0).random((600, 2))
    labels = np.digitize(np.linalg.norm(points - 0.3, axis=1), [0.25, 0.6]).astype(np.int32)
    fitted = all_borders(Sample(points), labels, Workers(1)).measurement.fitted
    grid = grid_over(np.full(2, 0.02), np.full(2, 0.98), 0.01)
    corners = grid.places(np.moveaxis(np.indices(grid.cells + 1), 0, -1)).reshape(-1, 2)
    found = raster(fitted, grid, Workers(1)).images.argmax(axis=0).ravel()
    np.testing.assert_array_equal(found, fitted.at(corners, Workers(1)).codes)
