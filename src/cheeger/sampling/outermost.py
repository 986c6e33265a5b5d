"""The few points of a cloud that lie nearest to each face of its bounding box."""

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger.geometry.duplicates import distinct_rows
from cheeger.geometry.sampling import sample_rows
from cheeger.sampling.strays import outside_of

#: So many of the outermost points at a face tell where it is.
OUTERMOST = 24
_KEPT = 2 * OUTERMOST  # leaves room for strays
_TIED = 256  # of a lattice's face, which are enough to show how far it spreads


def outermost(points: Floats, sample: Floats) -> Floats:
    """Return the distinct points at each face, and a lattice's next layer.

    A `sample` of the points rules out all but a few of them.
    """
    if not len(points):
        return points
    sample = distinct_rows(sample)
    low, high = (
        sign * np.nextafter([_layers(sign * column)[1] for column in sample.T], np.inf)
        for sign in (1, -1)
    )
    near = distinct_rows(points[outside_of(points, low, high)])
    rows = [_lowest(sign * column) for column in near.T for sign in (1, -1)]
    return near.take(np.unique(np.concatenate(rows)), axis=0)


def _layers(heights: Floats) -> tuple[float, float]:
    """Return the height of the last of the outermost points, and the next above it."""
    rank = min(_KEPT, len(heights) - 1)
    last = np.partition(heights, rank)[rank]
    return last, heights.min(initial=np.inf, where=heights > last)


def _lowest(heights: Floats) -> Integers:
    last, following = _layers(heights)
    tied = np.flatnonzero(heights == last)
    return np.concatenate(
        [
            np.flatnonzero(heights < last),
            tied[sample_rows(len(tied), _TIED)],
            np.flatnonzero(heights == following)[:1],
        ]
    )
