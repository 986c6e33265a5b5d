"""Slow, obvious forms of the kernels under the Cheeger constant."""

import numpy as np
from scipy.spatial import ConvexHull, Voronoi


def cell_volumes(points):
    """The volume of each Voronoi cell; infinite for one that is open."""
    diagram = Voronoi(points)
    regions = [diagram.regions[index] for index in diagram.point_region]
    return np.array(
        [
            np.inf if -1 in corners else ConvexHull(diagram.vertices[corners]).volume
            for corners in regions
        ]
    )


def projected_products(offsets, dim):
    """The inner products of some offsets, once projected on their principal plane."""
    flat = offsets @ np.linalg.svd(offsets)[2][:dim].T
    return flat @ flat.T


def walk(indices, chances, values, steps):
    """Average values over a walk that stays put with the chance that is left."""
    for _ in range(steps):
        values = (chances * values[indices]).sum(axis=1) + (1 - chances.sum(axis=1)) * values
    return values


def thinning_owners(points, radii, turns):
    """The nearest kept point that reaches each, keeping in turn those that none has reached."""
    owners, gaps = np.full(len(points), -1), np.full(len(points), np.inf)
    for row in turns:
        if owners[row] < 0:
            distances = np.linalg.norm(points - points[row], axis=1)
            won = (distances <= radii[row]) & (distances < gaps)
            owners[won], gaps[won] = row, distances[won]
    return owners
