"""An image as runs of like pixels along its last axis, which is far less to sort and look up."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Flags
from cheeger._core.labels import MISSING
from cheeger.measure.masks.face_bits import Indices

Codes: TypeAlias = NDArray[np.int32]


class Runs(NamedTuple):
    """Run `i` holds the flat pixels from `bounds[i]` to `bounds[i + 1]`, all in one row.

    Their label is `classes[codes[i]]`, unless the code is `MISSING`. The classes are sorted.
    """

    shape: tuple[int, ...]
    bounds: Indices
    codes: Codes
    classes: NDArray[Any]

    def paint(self, values: Codes) -> Codes:
        """Return the image in which each run has the given value."""
        return np.repeat(values, np.diff(self.bounds)).reshape(self.shape)


def runs_of(image: NDArray[Any], known: Flags | bool = True) -> Runs:
    """Encode an image, in which only the `known` pixels have a label."""
    flat, starts = image.ravel(), np.empty(image.size + 1, bool)
    np.not_equal(flat[1:], flat[:-1], out=starts[1:-1])
    if not isinstance(known, bool):
        known = known.ravel()
        starts[1:-1] &= known[1:]
        starts[1:-1] |= known[1:] != known[:-1]
    starts[:: image.shape[-1]] = True
    bounds = np.flatnonzero(starts)
    labelled = slice(None) if isinstance(known, bool) else known[bounds[:-1]]
    codes = np.full(len(bounds) - 1, MISSING, np.int32)
    classes, codes[labelled] = _distinct(flat[bounds[:-1][labelled]])
    return Runs(image.shape, bounds, codes, classes)


def _distinct(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the sorted distinct values, and each value's place among them."""
    if (
        values.dtype.kind == "f"
        or not len(values)
        or values.min() < 0
        or values.max() > len(values)
    ):
        return np.unique(values, return_inverse=True)
    numbers = values.astype(np.intp)  # few enough to be counted, which is quicker than sorting
    present = np.bincount(numbers) > 0
    return np.flatnonzero(present).astype(values.dtype), (np.cumsum(present) - 1)[numbers]
