"""The tally of one block of an image. Tallies of blocks add up to that of the whole."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Flags, Floats
from cheeger.measure.masks.face_bits import Indices, find_faces, labels_beside
from cheeger.measure.masks.layout import Layout, Window
from cheeger.measure.masks.weights import Sums, weigh

_MOST_FRACTIONAL_CLASSES = 256  # an image with more levels than this holds intensities


class FaceTally(NamedTuple):
    """What has been found in some part of an image.

    Attributes
    ----------
    classes : ndarray of shape (k,)
        The labels seen, sorted.
    pairs : ndarray of shape (m, 2)
        The labels that touch, the lower first, in order.
    sums : ndarray of shape (m, columns)
        The `Sums` of each pair.
    missing : int
        The number of pixels with no label.
    """

    classes: NDArray[Any]
    pairs: NDArray[Any]
    sums: Floats
    missing: int


def tally_block(
    block: NDArray[Any], core: Window, layout: Layout, two_classes: bool = False
) -> FaceTally:
    """Tally the `core` of a block that extends `layout.halo` past it, or as far as the frame.

    With `two_classes`, a third class is refused before any work is spent on it.
    """
    block, known = _split_off_missing(block)
    classes = _classes(block if known is True else block[known])
    _require_labels(classes, two_classes)
    missing = 0 if isinstance(known, bool) else int(np.count_nonzero(~known[core]))
    if len(classes) > 1 and layout.scale is not None:
        from cheeger.measure.masks.smoothing import smooth_classes  # loads SciPy

        block = smooth_classes(block, known, classes, layout)
    if len(classes) > 1:
        faces = find_faces(block, known, core)
        if faces.before[-1]:
            pairs, groups = classes[None], None
            if len(classes) > 2:
                pairs, groups = _group(labels_beside(block, faces.chosen), classes)
            return FaceTally(classes, pairs, weigh(faces, groups, block.shape, layout), missing)
    return FaceTally(
        classes, np.empty((0, 2), classes.dtype), np.empty((0, len(Sums._fields))), missing
    )


def add_tallies(tallies: Sequence[FaceTally], two_classes: bool = False) -> FaceTally:
    """Return the tally of several parts together."""
    if len(tallies) == 1:
        return tallies[0]
    classes, pairs, sums, missing = zip(*tallies, strict=True)
    all_classes = np.unique(np.concatenate(classes))
    _require_labels(all_classes, two_classes)
    all_pairs, groups = _group(np.concatenate(pairs).T, all_classes)
    totals = np.zeros((len(all_pairs), len(Sums._fields)))
    np.add.at(totals, groups, np.concatenate(sums))
    return FaceTally(all_classes, all_pairs, totals, sum(missing))


def _split_off_missing(block: NDArray[Any]) -> tuple[NDArray[Any], Flags | bool]:
    """Return the plain values, and which are known, which is just True if all are."""
    values, unknown = np.asarray(block), getattr(block, "mask", False)
    if values.dtype.kind == "f":
        unknown = unknown | np.isnan(values)
    return values, np.logical_not(unknown) if np.any(unknown) else True


def _classes(values: NDArray[Any]) -> NDArray[Any]:
    """Return the distinct values, without sorting every pixel."""
    if values.size == 0:
        return values.ravel()
    extremes = np.unique([values.min(), values.max()])
    if sum(np.count_nonzero(values == extreme) for extreme in extremes) == values.size:
        return extremes
    flat = values.ravel()
    return np.unique(np.append(flat[:-1][flat[:-1] != flat[1:]], flat[-1]))


def _require_labels(classes: NDArray[Any], two_classes: bool) -> None:
    found = (
        f"got {len(classes):,} or more, from {classes[0]} to {classes[-1]}" if len(classes) else ""
    )
    if two_classes and len(classes) > 2:
        raise ValueError(
            f"The mask must have two distinct values; {found}. Pass `image > threshold` or "
            "`image == label`, or use `mask_interfaces` for every pair of labels."
        )
    if len(classes) > _MOST_FRACTIONAL_CLASSES and np.any(classes % 1):
        raise ValueError(
            f"The image must hold labels, but its values look like intensities; {found}. "
            "Segment it first, for instance by `image > threshold`."
        )


def _group(sides: NDArray[Any], classes: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    """Return the distinct unordered pairs among labels of shape (2, n), and each one's number."""
    low, high = np.minimum(*sides), np.maximum(*sides)
    # Neighbouring faces mostly share their pair, so only the first of each run is looked up.
    changes = np.ones(len(low), bool)
    changes[1:] = (low[1:] != low[:-1]) | (high[1:] != high[:-1])
    keys = np.searchsorted(classes, low[changes]) * len(classes)
    keys, groups = np.unique(keys + np.searchsorted(classes, high[changes]), return_inverse=True)
    pairs = classes[np.column_stack(np.divmod(keys, len(classes)))]
    return pairs, groups[np.cumsum(changes) - 1]
