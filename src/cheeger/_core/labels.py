"""Turning labels of any type into class numbers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cheeger._core.arrays import Flags, Floats
from cheeger._core.validation import as_points, require_one_per_point
from cheeger._core.workers import Workers

MISSING = -1
_CLASSES_NAMED_IN_ERRORS = 6


class Labelled(NamedTuple):
    """The points that have a label. `classes[codes[i]]` is the label of `points[i]`."""

    points: Floats
    codes: NDArray[np.int32]
    classes: tuple[Any, ...]
    left_out: int


class TwoSided(NamedTuple):
    """The points that have a label, and which of them belong to the class inside."""

    points: Floats
    inside: Flags
    left_out: int


def as_labelled(points: ArrayLike, labels: ArrayLike) -> Labelled:
    """Validate points with any number of classes, and leave out the rows with no label."""
    coordinates = as_points(points)
    codes, classes = encode(labels, len(coordinates))
    left_out = int(np.count_nonzero(codes == MISSING))
    if left_out == len(codes):
        raise ValueError(f"labels is missing in all {left_out:,} rows.")
    if left_out:
        coordinates, codes = coordinates[codes != MISSING], codes[codes != MISSING]
    return Labelled(coordinates, codes, classes, left_out)


def as_two_sided(points: ArrayLike, labels: ArrayLike, workers: Workers | None = None) -> TwoSided:
    """Validate points with at most two classes. The last in sorted order, as True, is inside."""
    if type(labels) is np.ndarray and labels.dtype == bool:
        coordinates = as_points(points, workers=workers)
        require_one_per_point(labels, len(coordinates), "labels")
        return TwoSided(coordinates, np.require(labels, requirements=["C", "W"]), 0)
    coordinates, codes, classes, left_out = as_labelled(points, labels)
    require_two_classes(classes)
    return TwoSided(coordinates, codes == len(classes) - 1, left_out)


def require_two_classes(classes: tuple[Any, ...]) -> None:
    """Raise if there are more than two classes."""
    if len(classes) > 2:
        named = ", ".join(map(repr, classes[:_CLASSES_NAMED_IN_ERRORS]))
        more = ", ..." if len(classes) > _CLASSES_NAMED_IN_ERRORS else ""
        raise ValueError(
            f"labels must have two distinct values; got {len(classes):,} ({named}{more}). Pass "
            f"`labels == {classes[0]!r}` for one class against the rest, or use `interfaces`."
        )


def encode(labels: ArrayLike, count: int) -> tuple[NDArray[np.int32], tuple[Any, ...]]:
    """Return the class number of each label, and the classes in sorted order.

    None, NaN, pandas' NA, masked entries and blank text are no class, and get `MISSING`.
    """
    # Left to NumPy, the NaN in a list of strings would become the text "nan".
    array = np.asarray(labels, dtype=object if isinstance(labels, list | tuple) else None)
    require_one_per_point(array, count, "labels")
    if np.ma.is_masked(labels):
        array = np.where(np.ma.asarray(labels).mask, np.array(None), array)
    values, positions = _distinct(array)
    classes = [value for value in values if not _is_missing(value)]
    try:
        classes.sort()
    except TypeError:  # numbers beside text
        classes.sort(key=str)
    number = {value: code for code, value in enumerate(classes)}
    codes = np.array([number.get(value, MISSING) for value in values], np.int32)
    return codes[positions], tuple(classes)


def _distinct(array: NDArray[Any]) -> tuple[list[Any], NDArray[np.intp]]:
    """Return the distinct entries as Python values, and each entry's position among them."""
    if array.dtype.kind in "biuf":
        numbers = np.unique(array)
        return numbers.tolist(), np.searchsorted(numbers, array)
    entries = array.tolist()
    position = {value: index for index, value in enumerate(dict.fromkeys(entries))}
    values = [value.item() if isinstance(value, np.generic) else value for value in position]
    return values, np.fromiter(map(position.__getitem__, entries), np.intp, len(entries))


def _is_missing(value: Any) -> bool:
    if isinstance(value, str | bytes):
        return not value.strip()
    # NaN differs from itself, and pandas' NA compares to NA.
    return value is None or (value == value) is not True
