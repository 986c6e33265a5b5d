"""Deciding which columns are the coordinates and which is the label."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats
from cheeger.io.cells import folded, is_whole
from cheeger.io.errors import ChoiceError, listed, not_found, quoted
from cheeger.io.table import Table

_LABEL_NAMES = ("label", "labels", "class", "classification", "target")
_ID_WORDS = {"id", "ids", "index", "idx", "barcode", "unnamed"}
_ID_NAMES = {"", "#", "no", "no.", "nr", "row", "number", "frame", "cell", "object number"}
# The words for the axes: plain, and as Visium names its pixels.
_AXIS_WORDS = {"x": 0, "y": 1, "z": 2, "col": 0, "row": 1, "imagecol": 0, "imagerow": 1}
_LETTERED = ("abc", "uvw", "ijk")  # other names for three axes
_SLIDE_NAME = re.compile(r"(slide|sample|image|section|frame|timestep)[ _]?(name|id|number)?")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
# An unnamed column of whole numbers with more values than this is a measurement, not a label.
_MOST_UNNAMED_CLASSES = 32
# Where chance would give this many equal pairs, it gives none about once in 3,000 times.
_REPEATS_BY_CHANCE = 8


class Choice(NamedTuple):
    """The positions of the columns to read. `slides` is one that may have been meant as `by`."""

    axes: list[int]
    label: int | None
    by: int | None
    slides: int | None


def choose(
    table: Table,
    columns: str | Sequence[str | int] | None,
    label: str | int | None,
    by: str | int | None,
    *,
    labelled: bool,
) -> Choice:
    """Resolve the columns that were named, and find the others. `labelled` insists on a label."""
    group = None if by is None else find(table, by)
    classes = _named_label(table) if label is None else find(table, label)
    classes = None if label is None and classes == group else classes
    if columns is not None:
        axes = _find_all(table, columns)
        classes = None if label is None and classes in axes else classes
    else:
        axes = [axis for axis in table.axes or _named_axes(table) if axis not in (group, classes)]
    taken = {*axes, group, classes}
    spare = [at for at in range(len(table.names)) if at not in taken and not _is_id(table, at)]
    if classes is None:
        classes = _likely_label(table, spare, has_axes=bool(axes), labelled=labelled)
    if not axes:
        axes = [at for at in spare if at != classes and table.sample(at) is not None]
        _require_plausible(table, axes, labelled=labelled)
    if labelled and classes is None:
        names = [table.names[at] for at in _possible_labels(table, spare) or spare]
        if not names:
            raise ValueError("There is no column of labels, so no classes and no interface.")
        raise ChoiceError(f"Give the column of classes as `label`: one of {listed(names)}.")
    if classes in axes:
        raise ChoiceError(f"Column {quoted(label)} cannot be both `label` and one of `columns`.")
    slides = [at for at, name in enumerate(table.names) if _SLIDE_NAME.fullmatch(folded(name))]
    slides = [at for at in slides if at != classes and labelled and group is None]
    return Choice(axes, classes, group, slides[0] if slides else None)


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


def _find_all(table: Table, columns: str | Sequence[str | int]) -> list[int]:
    if isinstance(columns, str):
        columns = [columns] if columns in table.names else columns.split(",")
    axes: list[int] = []
    for name in columns:
        span = re.fullmatch(r"\s*(\d+)-(\d+)\s*", str(name))
        if span and name not in table.names:
            axes += range(find(table, span[1]), find(table, span[2]) + 1)
        else:
            axes.append(find(table, name))
    if not axes or len(set(axes)) < len(axes):
        raise ChoiceError(f"`columns` must name each column once; got {listed(columns)}.")
    return axes


def _words(name: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(name)]


def _named_label(table: Table) -> int | None:
    names = [folded(name) for name in table.names]
    if table.label is not None:
        return table.label
    named = (find(table, name) for name in _LABEL_NAMES if name in names)
    return next((at for at in named if not _numbers_objects(table.sample(at))), None)


def _numbers_objects(values: Floats | None) -> bool:
    """Recognise the "label" of scikit-image and its kin, which is each object's own number."""
    return values is not None and _MOST_UNNAMED_CLASSES < len(values) == len(np.unique(values))


def _possible_labels(table: Table, columns: list[int]) -> list[int]:
    return [at for at in columns if (values := table.sample(at)) is None or is_whole(values)]


def _named_axes(table: Table) -> list[int]:
    """Find columns whose names differ only in the axis, such as "Cell X Position"."""
    families: dict[tuple[str, ...], dict[int, int]] = defaultdict(dict)
    for at, name in enumerate(table.names):
        words = _words(name)
        axis = [word for word in words if word in _AXIS_WORDS]
        if len(axis) == 1 and not _ID_WORDS.intersection(words):
            rest = tuple(word for word in words if word != axis[0])
            family = families[rest if len(axis[0]) == 1 else (*rest, "grid")]
            if family.setdefault(_AXIS_WORDS[axis[0]], at) != at and not rest:
                find(table, folded(name))  # raises, if the two have the same name
    whole = {rest: family for rest, family in families.items() if {0, 1} <= set(family)}
    if () in whole:
        whole = {(): whole[()]}
    elif len(whole) > 1:  # Visium's array_row and array_col count spots, and are not to scale
        whole = {rest: family for rest, family in whole.items() if "array" not in rest}
    choices = [[family[axis] for axis in sorted(family)] for family in whole.values()]
    if len(choices) > 1:
        names = [",".join(table.names[at] for at in choice) for choice in choices]
        raise ChoiceError(f"Give the coordinates as `columns`: one of {listed(names)}.")
    found = choices[0] if choices else []
    return found[:2] + [at for at in found[2:] if table.sample(at) is not None]


def _is_id(table: Table, column: int) -> bool:
    """Tell whether a column only numbers or names the rows."""
    name = table.names[column]
    if table.named and (folded(name) in _ID_NAMES or _ID_WORDS.intersection(_words(name))):
        return True
    values = table.sample(column)
    if values is None or len(values) < 3 or len(table.names) == 1 or not is_whole(values):
        return False
    if np.all(np.diff(values) == 1):
        return not _others_stand_still(table, column)
    if column > 0 or len(np.unique(values)) < len(values):
        return False
    if len(values) ** 2 / 2 > _REPEATS_BY_CHANCE * np.ptp(values):  # a coordinate would repeat
        return True
    following = table.sample(1)
    return following is None or not is_whole(following) or bool(np.all(np.diff(values) > 0))


def _others_stand_still(table: Table, column: int) -> bool:
    """Tell whether a column that counts up is the fastest axis of a lattice."""
    others = (table.sample(at) for at in range(len(table.names)) if at != column)
    return all(
        values is None or np.count_nonzero(np.diff(values)) < len(values) / 50 for values in others
    )


def _likely_label(table: Table, spare: list[int], *, has_axes: bool, labelled: bool) -> int | None:
    """Return the one column that can be the label, if there is no doubt about it."""
    if not spare:
        return None
    if has_axes:
        others = [at for at in spare if not set(_words(table.names[at])) & set(_AXIS_WORDS)]
        alone = labelled and len(others) == 1 and _possible_labels(table, others)
        return others[0] if alone else None
    texts = [at for at in spare if table.sample(at) is None]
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
