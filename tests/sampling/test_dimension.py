import numpy as np
import pytest

from cheeger import shapes
from cheeger._core.workers import Workers
from cheeger.sampling.dimension import intrinsic_dimension


def dimension(points):
    return intrinsic_dimension(points, np.full(points.shape[1], np.inf), Workers(1))


@pytest.mark.parametrize(
    "shape",
    [
        shapes.Circle(),
        shapes.Sphere(2),
        shapes.Sphere(3),
        shapes.FlatTorus(),
        shapes.Torus(),
        shapes.Ball(3),
        shapes.Ball(8),
    ],
)
def test_known_dimensions(shape):
    points, _ = shape.sample(3000)
    assert dimension(points) == shape.dim
    assert dimension(np.repeat(points, 15, axis=0)) == shape.dim


def test_a_lattice_in_a_tilted_plane():
    lattice = np.indices((40, 40)).reshape(2, -1).T
    assert dimension(lattice @ np.array([[0.6, 0, 0.8], [0, 1, 0]])) == 2
