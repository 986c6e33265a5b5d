"""The faces of a cloud's bounding box that it lies flat against."""

import numpy as np

from cheeger._core.workers import Workers
from cheeger.geometry.queries import nearest
from cheeger.sampling.cloud import NEIGHBOURS, Cloud
from cheeger.sampling.walls import Walls, find_walls

_PROBES = 32  # on each face
# From a spot on a true face, the points within 1.3 times the distance of the nearest are few. From
# a spot in the open, the twelfth is hardly further than the first.
_IN_THE_OPEN = (
    0.25  # of the volume of the ball out to the twelfth: chance gives so much 4% of the time
)
_MOST_OPEN = 0.25  # of the spots on a wall


def walls_of(cloud: Cloud, workers: Workers) -> Walls:
    """Return the faces that the user gave, and those that the points cover nearly everywhere."""
    walls, (low, high) = find_walls(cloud.points, cloud.domain), cloud.tree.corners
    faces, axes = np.nonzero(np.isfinite(walls.positions))
    if cloud.domain is not None:
        given = np.array([cloud.domain.low, cloud.domain.high]) == walls.positions
        faces, axes = np.nonzero(np.isfinite(walls.positions) & ~given)
    spots = np.random.default_rng(0).uniform(low, high, (len(axes), _PROBES, cloud.dim))
    spots[np.arange(len(axes)), :, axes] = cloud.tree.corners[faces, axes, None]
    count = min(NEIGHBOURS, len(cloud.points))
    distances = nearest(cloud.tree, spots.reshape(-1, cloud.dim), count, workers).distances
    shares = (distances[:, 0] / distances[:, -1]) ** cloud.dim
    exposed = shares > _IN_THE_OPEN * NEIGHBOURS / count
    false = exposed.reshape(-1, _PROBES).mean(axis=1) > _MOST_OPEN
    walls.positions[faces[false], axes[false]] = np.where(faces[false], np.inf, -np.inf)
    walls.errors[faces[false], axes[false]] = 0.0
    return walls
