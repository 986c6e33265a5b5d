"""The intervals of masks hold the size of the shape that was digitised."""

import numpy as np
import pytest
from scipy.spatial import Voronoi, cKDTree

from cheeger import mask_interfaces, mask_perimeter, shapes

KINDS = {
    "ellipsoid": lambda dim, rng: shapes.Ellipsoid(dim, rng.uniform(0.15, 0.4, dim), rng.random()),
    "box": lambda dim, rng: shapes.Cuboid.turned(dim, rng.uniform(0.3, 0.5, dim), rng),
    "upright box": lambda dim, rng: shapes.Cuboid(dim, rng.uniform(0.3, 0.8, dim)),
    "flower": lambda dim, rng: shapes.Flower(dim, 0.3, rng.uniform(0.1, 0.3), rng.integers(2, 6)),
    "small balls": lambda dim, rng: shapes.Balls(dim, 3, rng.uniform(0.08, 0.13), rng),
    "plane": lambda dim, rng: shapes.HalfSpace(dim, rng.standard_normal(dim)),
}


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_intervals_cover_and_are_a_few_times_the_error(kind, dim):
    rng, covered, widths, errors = np.random.default_rng(dim), [], [], []
    for _ in range(30):
        shape = KINDS[kind](dim, rng)
        size = rng.integers(60, 200, 2) if dim == 2 else rng.integers(30, 56, 3)
        estimate = mask_perimeter(shape.mask(tuple(size)), spacing=1 / size)
        low, high = estimate.confidence_interval()
        covered.append(low <= shape.perimeter <= high)
        widths.append((high - low) / 2 / shape.perimeter)
        errors.append(estimate.value / shape.perimeter - 1)
    assert np.mean(covered) >= 0.9
    # The errors of 27 balls cancel, but the allowance for bias must hold for any number of them.
    factor = 7 if (kind, dim) == ("small balls", 3) else 5
    assert np.median(widths) <= min(factor * np.sqrt(np.mean(np.square(errors))), 0.1)


def test_intervals_cover_the_short_borders_between_cells():
    seeds = np.random.default_rng(0).uniform(0, 400, (150, 2))
    image = cKDTree(seeds).query(np.indices((400, 400)).transpose(1, 2, 0))[1]
    table, cells, covered = mask_interfaces(image), Voronoi(seeds), []
    for pair, ends in cells.ridge_dict.items():
        corners = cells.vertices[ends]
        if min(ends) >= 0 and np.all((corners > 0) & (corners < 399)):
            low, high = table[pair].confidence_interval()
            covered.append(low <= np.linalg.norm(corners[0] - corners[1]) <= high)
    assert np.mean(covered) >= 0.9
