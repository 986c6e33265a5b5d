"""Deciding which columns are the coordinates and which is the label."""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from cheeger._core.arrays import Floats
from cheeger.io.axes import axis_of, named_axes
from cheeger.io.cells import ID_WORDS, folded, is_whole, words
from cheeger.io.errors import ChoiceError, listed, not_found, quoted
from cheeger.io.grouping import names_specimens
from cheeger.io.table import Table

#: Columns by name or by number from 1: "x,y", ["x", "y"] or "2-17".
Columns: TypeAlias = str | int | Sequence[str | int]

_LABEL_NAMES = ("label", "labels", "class", "classification", "target")
_REGION_NAMES = ("tissue category", "classifier label")  # inForm's and HALO's
_ID_NAMES = {"", "#", "no", "no.", "nr", "row", "number", "frame", "cell", "object number"}
_LETTERED = ("abc", "uvw", "ijk")  # other names for three axes
# An unnamed column of whole numbers with more values than this is a measurement, not a label.
_MOST_UNNAMED_CLASSES = 32
# Where chance would give this many equal pairs, it gives none about once in 3,000 times.
_REPEATS_BY_CHANCE = 8
# No coordinate spans this many times as far as another.
_MOST_ELONGATION = 1000


class Choice(NamedTuple):
    """The positions of the columns to read.

    If there is a `far_corner`, the points lie midway between it and `axes`. `specimens` may tell
    slides or frames apart, and are sought where no `by` was given.
    """

    axes: list[int]
    far_corner: list[int]
    label: int | None
    by: list[int]
    specimens: list[int]


def choose(
    table: Table,
    columns: Columns | None,
    label: str | int | None,
    by: Columns | None,
    *,
    labelled: bool,
) -> Choice:
    """Resolve the columns that were named, and find the others. `labelled` insists on a label."""
    groups = [] if by is None else _find_all(table, by, "by")
    known = table.axes if columns is None else _find_all(table, columns, "columns")
    axes, far_corner = (known, []) if known else named_axes(table)
    if label is not None:
        classes: int | None = find(table, label)
    else:
        classes = _named_label(table, groups + (axes if columns else []), labelled=labelled)
    if columns is None:
        axes = [axis for axis in axes if axis not in (*groups, classes)]
    elif classes in axes:
        raise ChoiceError(f"Column {quoted(label)} cannot be both `label` and one of `columns`.")
    taken = {*axes, *far_corner, *groups, classes}
    rest = [at for at in range(len(table.names)) if at not in taken]
    if not axes or (labelled and classes is None):
        axes, classes = _from_contents(table, rest, axes, classes, labelled=labelled)
    sought = [at for at in rest if by is None and at != classes and names_specimens(table, at)]
    return Choice(axes, far_corner, classes, groups, sought)


def find(table: Table, name: str | int) -> int:
    """Return the position of a column given by its name, in any case, or its number from 1."""
    name = str(name)
    for spelling in (str, folded):
        matches = [at for at, each in enumerate(table.names) if spelling(each) == spelling(name)]
        if len(matches) > 1:
            numbers = " or ".join(str(at + 1) for at in matches)
            raise ChoiceError(f"Several columns are called {quoted(name)}. Give number {numbers}.")
        if matches:
            return matches[0]
    if name.strip().isdecimal() and 1 <= int(name) <= len(table.names):
        return int(name) - 1
    raise not_found("column", name, table.names)


def _find_all(table: Table, columns: Columns, argument: str) -> list[int]:
    if isinstance(columns, str | int):
        columns = [columns] if columns in table.names else str(columns).split(",")
    found: list[int] = []
    for name in columns:
        span = re.fullmatch(r"\s*(\d+)-(\d+)\s*", str(name))
        if span and name not in table.names:
            first, last = sorted(find(table, end) for end in span.groups())
            found += range(first, last + 1)
        else:
            found.append(find(table, name))
    if len(set(found)) < len(found):
        raise ChoiceError(f"`{argument}` must name each column once; got {listed(columns)}.")
    return found


def _named_label(table: Table, taken: list[int], *, labelled: bool) -> int | None:
    """Return the column that is called like one of classes. Of several, one must stand out."""
    if table.label is not None:
        return None if table.label in taken else table.label
    names = [folded(name) for name in table.names]
    for wanted in (_LABEL_NAMES, _REGION_NAMES):
        named = [
            at
            for at in (find(table, name) for name in wanted if name in names)
            if not (at in taken or _names_objects(table, at) or names_specimens(table, at))
        ]
        if len(named) > 1 and labelled:
            contents = zip(named, table.fetch([], named)[1], strict=True)
            named = [at for at, each in contents if 1 < len(each.values) < len(each.codes)] or named
            if len(named) > 1:
                raise _asking_for_label(table, named)
        if named:
            return named[0]
    return None


def _asking_for_label(table: Table, columns: list[int]) -> ValueError:
    if not columns:
        return ValueError("There is no column of labels, so no classes and no interface.")
    names = listed([table.names[at] for at in columns])
    return ChoiceError(f"Give the column of classes as `label`: one of {names}.")


def _names_objects(table: Table, column: int) -> bool:
    """Recognise the "label" of scikit-image or TrackMate, which is each object's own."""
    cells = table.head(column)
    return _MOST_UNNAMED_CLASSES < len(cells) == len(set(cells))


def _from_contents(
    table: Table, rest: list[int], axes: list[int], classes: int | None, *, labelled: bool
) -> tuple[list[int], int | None]:
    """Find the coordinates or the label, whichever no name gave, among the `rest`."""
    spare = [at for at in rest if not _is_id(table, at)]
    if axes:
        spare = [at for at in spare if axis_of(table.names[at]) is None]
        possible = [at for at in spare if _may_be_label(table, at, alone=len(spare) == 1)]
        possible = [at for at in possible if not names_specimens(table, at)] or possible
        if len(possible) != 1:
            raise _asking_for_label(table, possible or spare)
        return axes, possible[0]
    shuffled = _shuffled_ids(table, spare)
    spare = [at for at in spare if at not in shuffled]
    classes = _likely_label(table, spare, labelled=labelled) if classes is None else classes
    axes = [at for at in spare if at != classes and table.is_numeric(at)]
    _require_plausible(table, axes, labelled=labelled)
    if labelled and classes is None:
        raise _asking_for_label(table, spare)
    return axes, classes


def _may_be_label(table: Table, column: int, *, alone: bool) -> bool:
    if (values := table.sample(column)) is None:
        return not _names_objects(table, column)
    return is_whole(values) and (alone or len(np.unique(values)) <= _MOST_UNNAMED_CLASSES)


def _is_id(table: Table, column: int) -> bool:
    """Tell whether a column is named like an id, or counts the rows."""
    name = table.names[column]
    if table.named and (folded(name) in _ID_NAMES or ID_WORDS.intersection(words(name))):
        return True
    values = table.sample(column)
    if values is None or len(values) < 3 or len(table.names) == 1 or not is_whole(values):
        return False
    if np.all(np.diff(values) == 1):
        return not _others_stand_still(table, column)
    return column == 0 and bool(np.all(np.diff(values) > 0))


def _others_stand_still(table: Table, column: int) -> bool:
    """Tell whether a column that counts up is the fastest axis of a lattice."""
    others = (table.sample(at) for at in range(len(table.names)) if at != column)
    return all(
        values is None or np.count_nonzero(np.diff(values)) < len(values) / 50 for values in others
    )


def _shuffled_ids(table: Table, spare: list[int]) -> list[int]:
    """Find whole numbers that never repeat, where a coordinate would, or that resemble no other.

    Under a header, only the first column is suspected.
    """
    samples = {at: values for at in spare if (values := table.sample(at)) is not None}
    distinct = {at: len(np.unique(values)) for at, values in samples.items()}
    whole = {at: np.ptp(values) for at, values in samples.items() if is_whole(values)}
    suspects = [
        at for at in whole if (at == 0 or not table.named) and 2 < len(samples[at]) == distinct[at]
    ]
    if not suspects or len(samples) == 1:
        return []
    ids = []
    for at, values in zip(suspects, table.fetch(suspects, [])[0].T, strict=True):
        count, span = len(values), float(np.ptp(values))
        would_repeat = count**2 / 2 > _REPEATS_BY_CHANCE * span or span == count - 1
        few = min(_MOST_UNNAMED_CLASSES, count / 2)
        axes = [other for other in samples if other != at and distinct[other] > few]
        alike = any(whole.get(axis, 0) * _MOST_ELONGATION > span for axis in axes)
        if len(np.unique(values)) == count and (would_repeat or (len(axes) > 1 and not alike)):
            ids.append(at)
    return ids if len(ids) < len(samples) else []


def _likely_label(table: Table, spare: list[int], *, labelled: bool) -> int | None:
    """Return the one column of text or else, if it holds classes, the last or the first."""
    texts = [at for at in spare if not table.is_numeric(at)]
    if texts:
        return texts[0] if labelled and len(texts) == 1 else None
    if len(spare) < (2 if labelled else 3):
        return None
    for column in (spare[-1], spare[0]):
        samples = [table.sample(at) for at in spare if at != column]
        if _holds_classes(table.sample(column), samples, labelled=labelled):
            return column
    return None


def _holds_classes(values: Floats | None, others: list[Floats | None], *, labelled: bool) -> bool:
    """Tell whether a column has a few whole values, and far fewer than the others have."""
    numbers = [other for other in others if other is not None]
    if values is None or not is_whole(values):
        return False
    classes = len(np.unique(values))
    if labelled:
        return classes <= _MOST_UNNAMED_CLASSES
    lattice = len(numbers) <= 2 and all(map(is_whole, numbers))
    usual = np.median([len(np.unique(other)) for other in numbers])
    return classes <= min(_MOST_UNNAMED_CLASSES, usual / 2) and not lattice


def _require_plausible(table: Table, axes: list[int], *, labelled: bool) -> None:
    """Refuse to take a table of unrelated measurements for coordinates with a common unit."""
    if not axes:
        raise ValueError(f"None of the columns {listed(table.names)} holds coordinates.")
    names = [table.names[at] for at in axes]
    stems = {re.sub(r"\d+", "", name) for name in names}
    if labelled and len(stems) > 1 and len(axes) != 2 and "".join(names).lower() not in _LETTERED:
        raise ChoiceError(f"Give the coordinates as `columns`, out of {listed(names)}.")
