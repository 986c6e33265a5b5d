"""The points that have a neighbour of another class, found without a search from every point."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.kernels import ball_volume
from cheeger.geometry.queries import nearest
from cheeger.geometry.tree import LEAF_SIZE
from cheeger.measure.surface.sample import Codes, LabelledCloud

_NEIGHBOURS_AT_ONCE = 1 << 21
TIE = 1e-6  # distances that differ by less than this share are equal but for rounding


class Contacts(NamedTuple):
    """Some rows of a cloud, and all the other points that are nearer to each than its `reach`.

    Where distances tie, as on a lattice, the spare places in `neighbours` hold the row itself.
    """

    rows: NDArray[np.int64]
    neighbours: NDArray[np.int32]
    reach: Floats

    def where(self, kept: Flags | Integers) -> "Contacts":
        """Return the contacts that are marked or listed."""
        return Contacts(self.rows[kept], self.neighbours[kept], self.reach[kept])

    def unlike(self, codes: Codes) -> Flags:
        """Mark the neighbours of another class."""
        marks = np.empty(self.neighbours.shape, bool)
        for part in chunks(len(marks), _NEIGHBOURS_AT_ONCE // self.neighbours.shape[1]):
            marks[part] = codes.take(self.neighbours[part]) != codes[self.rows[part], None]
        return marks

    def counts(self) -> NDArray[np.int64]:
        """Count each row's neighbours."""
        counts: NDArray[np.int64] = (self.neighbours != self.rows[:, None]).sum(axis=1)
        return counts

    def spacings(self, dim: int) -> Floats:
        """Return the side of the cube that each row has to itself."""
        spacings: Floats = self.reach * (ball_volume(dim) / (self.neighbours.shape[1] + 1)) ** (
            1 / dim
        )
        return spacings


def usual_neighbours(cloud: LabelledCloud) -> int:
    """Return enough neighbours to surround a point, but few beside the whole cloud."""
    return max(min(max(2 * cloud.dim + 8, cloud.least_neighbours), len(cloud.points) // 3), 1)


def away_from(offsets: Floats) -> Floats:
    """Return the direction opposite to each row's neighbours, or zero if they balance."""
    away: Floats = -np.einsum("ikd->id", offsets)
    away /= np.linalg.norm(away, axis=1, keepdims=True) + np.finfo(float).tiny
    return away


def spacing_at(cloud: LabelledCloud, places: Floats, workers: Workers) -> tuple[Floats, Floats]:
    """Return the spacing of the points nearest to some places, and the distances to them."""
    found, distances = nearest(cloud.tree, places, 1, workers)
    return spacing_of(cloud, found[:, 0], workers), distances[:, 0]


def spacing_of(cloud: LabelledCloud, rows: Integers, workers: Workers) -> Floats:
    """Return the spacing at some rows, which may repeat and have any shape."""
    distinct, inverse = np.unique(rows.astype(np.int64), return_inverse=True)
    around = _neighbourhoods(cloud, distinct, usual_neighbours(cloud), workers)
    return around.spacings(cloud.dim)[inverse].reshape(rows.shape)


def find_contacts(cloud: LabelledCloud, count: int, workers: Workers) -> Contacts:
    """Find the points with another class among `count` neighbours, spreading along the border."""
    count = min(count, len(cloud.points) - 2)  # one more gives the reach
    seen, found = np.zeros(len(cloud.points), bool), []
    pending = _starting_rows(cloud, count)
    while len(pending):
        seen[pending] = True
        listed = []
        for part in chunks(len(pending), _NEIGHBOURS_AT_ONCE // count):
            contacts = _neighbourhoods(cloud, pending[part], count, workers)
            found.append(contacts.where(np.count_nonzero(contacts.unlike(cloud.codes), axis=1) > 0))
            listed.append(np.unique(found[-1].neighbours[~seen[found[-1].neighbours]]))
        pending = np.unique(np.concatenate(listed)).astype(np.int64)
    return Contacts(*map(np.concatenate, zip(*found, strict=True)))


def _starting_rows(cloud: LabelledCloud, count: int) -> NDArray[np.int64]:
    """Return the tree's leaves in which the class changes, and a point from the other leaves.

    The latter catch a border that runs between leaves, as a straight one on a lattice can. One is
    enough for as many leaves as its `count` neighbours would fill.
    """
    order, starts = cloud.tree.blocks.order, cloud.tree.blocks.starts
    codes = cloud.codes[order]
    changes = np.flatnonzero(codes[1:] != codes[:-1])
    varied = np.zeros(len(starts) - 1, bool)
    varied[np.searchsorted(starts, np.append(changes, changes + 1), side="right") - 1] = True
    chosen = np.repeat(varied, np.diff(starts))
    chosen[starts[: -1 : max(count // LEAF_SIZE, 1)]] = True
    return order.compress(chosen)


def _neighbourhoods(
    cloud: LabelledCloud, rows: NDArray[np.int64], count: int, workers: Workers
) -> Contacts:
    found, distances = nearest(cloud.tree, cloud.points[rows], count + 2, workers)
    reach = distances[:, -1]
    nearer = distances[:, 1:-1] < reach[:, None] * (1 - TIE)
    return Contacts(rows, np.where(nearer, found[:, 1:-1], found[:, :1]), reach)
