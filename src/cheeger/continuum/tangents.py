"""Flat coordinates for the neighbours of a point on a manifold."""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger._core.jit import compiled
from cheeger.geometry.box import shortest
from cheeger.graph.csr import Indices

_SWEEPS = 2  # each shrinks the tilt of the plane by the ratio of the variances across and along it
_VALUES_PER_CHUNK = 1 << 17


class Neighbourhoods(NamedTuple):
    """Distinct points on a space of dimension `dim`, with their nearest others in order."""

    points: Floats
    period: Floats
    dim: int
    indices: Indices
    distances: Floats

    @property
    def chunk(self) -> int:
        """The number of points to flatten at a time."""
        return max(_VALUES_PER_CHUNK // (self.indices.shape[1] * len(self.period)), 1)

    def offsets(self, rows: Integers | slice) -> Floats:
        """Return the steps from points to their neighbours: shape (points, neighbours, D)."""
        offsets = self.points.take(self.indices[rows], axis=0)
        offsets -= self.points[rows][:, None]
        return shortest(offsets, self.period)

    def flattened(self, rows: Integers | slice) -> Floats:
        """Project the `offsets` on each point's tangent plane: shape (points, neighbours, dim)."""
        offsets = self.offsets(rows)
        if self.dim == len(self.period):
            return offsets
        flat = np.empty((*offsets.shape[:2], self.dim))
        _project(
            flat,
            np.ascontiguousarray(offsets.mT),
            np.empty(len(self.period)),
            np.empty(offsets.shape[1]),
        )
        return flat


@compiled(reorder=True)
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
