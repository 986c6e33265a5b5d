"""Cells of a surface, and the cloud around them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.workers import Workers
from cheeger.geometry.queries import nearest
from cheeger.geometry.walls import Walls
from cheeger.measure.surface.patchwork.patch import Patch
from cheeger.measure.surface.sample import LabelledCloud

_COORDINATES_AT_ONCE = 1 << 15


class Rivals(NamedTuple):
    """Marks for the other classes at which a border ends, and the patches of every border."""

    marks: Flags
    patchworks: dict[tuple[int, int], list[Patch]]


class Meetings(NamedTuple):
    """Places where classes meet, the spacing at each, and the cloud's grain."""

    points: Floats
    spacing: Floats
    grain: float


class Region(NamedTuple):
    """The cloud, its walls, two classes, where they meet, and the gap between them.

    A border that is measured at a scale is `blurred`.
    """

    cloud: LabelledCloud
    walls: Walls
    pair: tuple[int, int]
    meetings: Meetings
    gap: float = 0.0
    rivals: Rivals | None = None
    blurred: bool = False


class Nodes(NamedTuple):
    """Small cells of a surface: centres, normals towards the later class, extents on each axis."""

    points: Floats
    normals: Floats
    extents: Floats

    def where(self, kept: Flags | Integers | slice) -> "Nodes":
        """Return the nodes that are marked or listed."""
        return Nodes(self.points[kept], self.normals[kept], self.extents[kept])


def nodes_at_once(cloud: LabelledCloud) -> int:
    """Return the number of nodes whose neighbours may be gathered together."""
    return max(_COORDINATES_AT_ONCE // len(cloud.tree.period), 1)


def around(
    cloud: LabelledCloud, points: Floats, count: int, workers: Workers
) -> tuple[NDArray[np.int32], Floats]:
    """Return the rows nearest to each point, and their offsets from it."""
    found = nearest(cloud.tree, points, min(count, len(cloud.points)), workers)[0]
    return found, cloud.offsets(points[:, None], found)
