"""The neighbours of each point of a manifold, and flat coordinates for them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.jit import compiled
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.box import shortest
from cheeger.geometry.lattice import rescaled
from cheeger.geometry.neighbours.rows import as_rows
from cheeger.geometry.neighbours.search import find_neighbours

# By dimension: enough to close a Voronoi cell. On a curve, enough to bridge the widest random gap.
_NEIGHBOURS = {1: 32, 2: 26, 3: 36, 4: 48}
_MOST_NEIGHBOURS = 64
_SWEEPS = 2  # each shrinks the tilt of the plane by the ratio of the variances across and along it
_VALUES_PER_CHUNK = 1 << 17


class Neighbourhoods(NamedTuple):
    """Distinct points on a space of dimension `dim`, with their nearest others in order."""

    points: Floats
    period: Floats
    dim: int
    indices: NDArray[np.int32]
    distances: Floats

    @property
    def chunk(self) -> int:
        """The number of points to flatten at a time."""
        return max(_VALUES_PER_CHUNK // (self.indices.shape[1] * len(self.period)), 1)

    def in_units(self, unit: float) -> "Neighbourhoods":
        """Express the lengths in another unit."""
        period = rescaled(self.period, unit)
        return self._replace(
            points=self.points / unit, period=period, distances=self.distances / unit
        )

    def on_border(self, side: Flags) -> Flags:
        """Mark the points that list a neighbour on the other side."""
        return np.asarray((side.take(self.indices) != side[:, None]).any(axis=1))

    def widened(self, marks: Flags, rings: int) -> Flags:
        """Mark the points that are within so many listed steps of the marked ones."""
        wider = marks.copy()
        for _ in range(rings):
            wider[self.indices[wider]] = True
        return wider

    def offsets(self, rows: Integers | slice) -> Floats:
        """Return the steps from points to their neighbours: shape (points, neighbours, D)."""
        offsets = self.points.take(self.indices[rows], axis=0)
        offsets -= self.points[rows][:, None]
        return shortest(offsets, self.period)


def list_neighbours(points: Floats, period: Floats, dim: int, workers: Workers) -> Neighbourhoods:
    """Find enough neighbours of each point to surround it."""
    count = min(_NEIGHBOURS.get(dim, _MOST_NEIGHBOURS), len(points) // 5)
    found = find_neighbours(as_rows(points), count, workers, period=period)
    return Neighbourhoods(points, period, dim, *found)


def flatten(near: Neighbourhoods, workers: Workers) -> Floats:
    """Project the offsets on each point's tangent plane: shape (points, neighbours, dim)."""
    count, width = near.indices.shape[1], len(near.period)
    flat = np.empty((*near.indices.shape, near.dim))

    def fill(part: slice) -> None:
        offsets = near.offsets(part)
        if near.dim == width:
            flat[part] = offsets
        else:
            _project(flat[part], np.ascontiguousarray(offsets.mT), np.empty(width), np.empty(count))

    workers.map(fill, chunks(len(flat), near.chunk))
    return flat


@compiled(reorder=True, borrows=True)
def _project(flat: Floats, columns: Floats, axis: Floats, along: Floats) -> None:
    """Find the principal axes one by one by power iteration, taking each out of the offsets."""
    width, count = columns.shape[1:]
    for point in range(len(flat)):
        for found in range(flat.shape[2]):
            for j in range(count):
                along[j] = 0.0
            for c in range(width):
                for j in range(count):
                    along[j] += columns[point, c, j] ** 2
            longest = 0
            for j in range(count):
                longest = j if along[j] > along[longest] else longest
            for j in range(count):
                along[j] = j == longest
            for _ in range(_SWEEPS + 1):
                squared = 0.0
                for c in range(width):
                    pull = 0.0
                    for j in range(count):
                        pull += along[j] * columns[point, c, j]
                    axis[c], squared = pull, squared + pull * pull
                for j in range(count):
                    along[j] = 0.0
                for c in range(width):
                    axis[c] = component = axis[c] / np.sqrt(squared) if squared else 0.0
                    for j in range(count):
                        along[j] += component * columns[point, c, j]
            for c in range(width):
                for j in range(count):
                    columns[point, c, j] -= along[j] * axis[c]
            for j in range(count):
                flat[point, j, found] = along[j]
