"""Flat coordinates for the neighbours of a point on a manifold."""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger._core.jit import compiled
from cheeger.geometry.box import shortest
from cheeger.graph.csr import Indices

_SWEEPS = 3  # each shrinks the tilt of the plane by the ratio of the variances across and along it
_VALUES_PER_CHUNK = 1 << 19


class Neighbourhoods(NamedTuple):
    """Distinct points on a space of dimension `dim`, each with its nearest others, nearest first."""

    points: Floats
    period: Floats
    dim: int
    indices: Indices
    distances: Floats

    @property
    def chunk(self) -> int:
        """The number of points to flatten at a time."""
        return max(_VALUES_PER_CHUNK // (self.indices.shape[1] * len(self.period)), 1)

    def flattened(self, rows: Integers | slice) -> Floats:
        """Project each point's neighbours on its tangent plane: shape (points, neighbours, dim)."""
        offsets = self.points.take(self.indices[rows], axis=0)
        offsets -= self.points[rows][:, None]
        offsets = shortest(offsets, self.period)
        if self.dim == len(self.period):
            return offsets
        flat = np.empty((*offsets.shape[:2], self.dim))
        _project(flat, offsets, np.empty(len(self.period)), np.empty(len(self.period)))
        return flat


@compiled(reorder=True)
def _project(flat: Floats, offsets: Floats, axis: Floats, pull: Floats) -> None:
    """Find the principal axes one by one by power iteration, taking each out of `offsets`."""
    count, width = offsets.shape[1:]
    for point in range(len(flat)):
        for found in range(flat.shape[2]):
            longest, most = 0, -1.0
            for j in range(count):
                squared = 0.0
                for c in range(width):
                    squared += offsets[point, j, c] ** 2
                if squared > most:
                    longest, most = j, squared
            for c in range(width):
                pull[c] = offsets[point, longest, c]
            for _ in range(_SWEEPS + 1):
                squared = 0.0
                for c in range(width):
                    squared += pull[c] ** 2
                for c in range(width):
                    axis[c], pull[c] = pull[c] / np.sqrt(squared) if squared else 0.0, 0.0
                for j in range(count):
                    along = 0.0
                    for c in range(width):
                        along += offsets[point, j, c] * axis[c]
                    for c in range(width):
                        pull[c] += along * offsets[point, j, c]
                    flat[point, j, found] = along
            for j in range(count):
                for c in range(width):
                    offsets[point, j, c] -= flat[point, j, found] * axis[c]
