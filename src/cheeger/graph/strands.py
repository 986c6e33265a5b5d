"""Neighbours along thin strands, such as the arms of a spiral.

Where a curve is sampled sparsely, the next strand can be as near as the far side of a gap. Only
direction tells them apart.
"""

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger.geometry.neighbours.rows import Rows
from cheeger.geometry.selection import Neighbours
from cheeger.graph.csr import drop_last_bits

_MOST_FEATURES = 8  # with more room than this, strands seldom pass close by each other
# A strand's direction is taken from whichever of these numbers of neighbours shows it best.
_COUNTS = (2, 3, 4, 6, 8, 11, 15, 22, 31)
_THINNEST = 0.04  # the least `roundness`, so that three points in line by chance prove little
_PROBES = 64  # points, which stand for all
_CLEAR = 6.0  # the median evidence for a strand; in a round cloud it is about 4
_ACROSS = 10.0  # a squared step across a strand counts so many times more, at each of its ends
_ROUNDS = 2  # the second takes its directions from neighbours on the same strand
_DROPPED_BITS = 32  # of 52, so that a change of units breaks no tie anew


def has_strands(rows: Rows, lists: Neighbours) -> bool:
    """Tell whether most points lie on thin curves."""
    if rows.is_sparse or not 2 <= rows.width <= _MOST_FEATURES or rows.n <= _COUNTS[-1]:
        return False
    probes = np.linspace(0, rows.n - 1, _PROBES).astype(int)
    evidence = _directions(_offsets(rows.read(), probes, lists.indices[probes]))[1]
    return bool(np.median(evidence) > _CLEAR)


def along_strands(rows: Rows, lists: Neighbours) -> Neighbours:
    """Sort the lists again, by a distance in which steps across a strand are longer."""
    points, indices, everyone = rows.read(), lists.indices, np.arange(rows.n)
    for _ in range(_ROUNDS):
        offsets = _offsets(points, everyone, indices)
        projectors = _directions(offsets)[0]
        along = np.einsum("ijk,ijk->ij", offsets @ projectors, offsets)
        for axis in range(rows.width):
            along += offsets[..., axis] * np.einsum(
                "ijk,ijk->ij", projectors[indices, axis], offsets
            )
        squared = (1 + 2 * _ACROSS) * np.einsum("ijk,ijk->ij", offsets, offsets) - _ACROSS * along
        squared[indices == everyone[:, None]] = np.inf  # the end of a short list
        drop_last_bits(squared, _DROPPED_BITS)
        order = np.argsort(squared, axis=1, kind="stable")
        indices = np.take_along_axis(indices, order, axis=1)
    return Neighbours(indices, np.sqrt(np.take_along_axis(squared, order, axis=1)))


def _offsets(points: Floats, centres: Integers, indices: Integers) -> Floats:
    return points[indices] - points[centres, None]


def _directions(offsets: Floats) -> tuple[Floats, Floats]:
    """Return, for each point, the projector on its strand and the evidence that there is one.

    The evidence is the log-likelihood ratio of Mauchly's test of sphericity, as in the plane. The
    square of a thin covariance, over its trace, is the projector on its long axis.
    """
    n, listed, width = offsets.shape
    projectors, best = np.zeros((n, width, width)), np.zeros(n)
    offsets = offsets / np.abs(offsets).max(axis=(1, 2), keepdims=True).clip(np.finfo(float).tiny)
    for count in _COUNTS[: np.searchsorted(_COUNTS, listed, side="right")]:
        near = offsets[:, :count]
        total = near.sum(axis=1)  # the point itself is one more, at offset 0
        scatter = near.transpose(0, 2, 1) @ near - total[:, None] * total[..., None] / (count + 1)
        scatter /= np.einsum("ijj->i", scatter).clip(np.finfo(float).tiny)[:, None, None]
        square = scatter @ scatter
        purity = np.einsum("ijj->i", square)
        roundness = (2 * (1 - purity)).clip(_THINNEST)
        evidence = (1 - count) * np.log(roundness)
        better = evidence > best
        best[better] = evidence[better]
        projectors[better] = square[better] / purity[better, None, None]
    return projectors, best
