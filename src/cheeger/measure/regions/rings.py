"""The outlines of all the pieces in a plane. Neighbours share their vertices exactly.

An outline runs along the sides of pixels, with a vertex on each. It has one at a pixel's corner
only where three pieces meet, or where the corner is meant to be square.
"""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats, sums_by
from cheeger._core.jit import compiled
from cheeger.measure.masks.face_bits import Indices
from cheeger.measure.masks.runs import Codes
from cheeger.measure.masks.tangents import SIDE
from cheeger.measure.regions.crossings import FRAME, Crossings

# A side that faces one of these ways is walked in the next, which keeps its pixel on the left.
_WAYS = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])


class Rings(NamedTuple):
    """Outlines with their pieces on the left. The vertices are the crossings, then the corners.

    Attributes
    ----------
    crossings : Crossings
    cells : ndarray of shape (k, 2)
        Segments, as pairs of vertices.
    sources : ndarray of shape (k,)
        The crossing whose pixel and whose neighbour each segment lies between.
    corners : ndarray of shape (m, 2)
        In pixels. A corner is listed for each time that an outline passes it.
    """

    crossings: Crossings
    cells: Indices
    sources: Indices
    corners: Indices

    def places(self, offsets: Floats) -> Floats:
        """Return the vertices in pixels. A corner moves as the crossings beside it do."""
        count, outward = len(offsets), self.crossings.outward
        crossing, corner = np.sort(self.cells[self.cells.max(axis=1) >= count], axis=1).T
        numbers = np.unique(self.corners @ [1 << 32, 1], return_inverse=True)[1]
        beside, moves = numbers[corner - count], []
        for way in outward[crossing].T:
            moves.append(
                sums_by(beside, way * offsets[crossing]) / sums_by(beside, abs(way)).clip(1)
            )
        return np.vstack(
            [self.crossings.places(offsets), self.corners + np.transpose(moves)[numbers]]
        )


def trace_rings(image: Codes, square_corners: bool) -> Rings:
    """Outline each piece. With `square_corners`, two straight sides meet at a point."""
    padded = np.pad(image, 1, constant_values=FRAME)
    flat, moves = padded.ravel(), _WAYS @ [padded.shape[1], 1]
    sides = [np.flatnonzero((flat != np.roll(flat, -move)) & (flat >= 0)) for move in moves]
    pixel, way = np.concatenate(sides), np.repeat(np.arange(4), [*map(len, sides)])
    out, forth = moves[way], moves[(way + 1) % 4]
    own, other, ahead, across = (flat[pixel + step] for step in (0, out, forth, forth + out))

    # Where a piece touches itself across a corner it is let through, so no ring touches itself.
    parted = (ahead == other) & (other >= 0) & (ahead != across) & ((across != own) | (other < own))
    inwards = (across == own) & ~parted
    straight = (ahead == own) & ~inwards
    turn = np.where(inwards, -1, np.where(straight, 0, 1))
    onward = (way + turn) % 4 * len(flat) + pixel + (turn < 1) * forth + inwards * out
    following = np.searchsorted(way * len(flat) + pixel, onward)

    two_only = ((ahead == own) | (ahead == other)) & ((across == own) | (across == other))
    cornered = ~(two_only | inwards | parted) | ((ahead == FRAME) & (other == FRAME))
    if square_corners:
        plain_turn = two_only & (turn != 0) & (ahead == across)
        cornered |= plain_turn & _between_straight_runs((turn == 0) & ~cornered, following)

    pixels = np.column_stack(np.unravel_index(pixel, padded.shape)) - 1
    before = np.flatnonzero(cornered)
    corners = pixels[before] + (1 + _WAYS[way[before]] + _WAYS[(way[before] + 1) % 4]) // 2
    heads = np.append(following, following[before])
    heads[before] = len(pixel) + np.arange(len(before))
    return Rings(
        Crossings(pixels, _WAYS[way], own, other),
        np.column_stack([np.arange(len(heads)), heads]),
        np.append(np.arange(len(pixel)), following[before]),
        corners,
    )


def in_order(following: Indices) -> tuple[Indices, Indices]:
    """Given the vertex that follows each, list them ring by ring, with the numbers of the rings."""
    order, rings = np.empty(len(following), np.int64), np.full(len(following), -1)
    _walk(following, order, rings)
    return order, rings[order]


def _between_straight_runs(goes_on: Flags, following: Indices) -> Flags:
    """Flag the sides that end a straight run of `SIDE` steps, and are followed by another."""
    preceding = np.empty_like(following)
    preceding[following] = np.arange(len(following))
    found, back, forth = np.ones(len(following), bool), preceding, following
    for _ in range(SIDE - 1):
        found &= goes_on[back] & goes_on[forth]
        back, forth = preceding[back], following[forth]
    return found


@compiled(borrows=True)
def _walk(following: Indices, order: Indices, rings: Indices) -> None:
    done = ring = 0
    for start in range(len(following)):
        if rings[start] < 0:
            vertex = start
            while rings[vertex] < 0:
                order[done], rings[vertex] = vertex, ring
                done, vertex = done + 1, following[vertex]
            ring += 1
