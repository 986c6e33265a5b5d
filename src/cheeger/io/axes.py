"""Finding the coordinates in a table by their names."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

from cheeger.io.cells import ID_WORDS, words
from cheeger.io.degrees import LATITUDE, LONGITUDE
from cheeger.io.errors import ChoiceError, quoted
from cheeger.io.table import Table

#: Sets of columns whose names differ only in the axis, under the words that the names share.
Families: TypeAlias = dict[tuple[str, ...], list[int]]

# Each word's axis, and a mark that keeps the three ways of naming them apart.
_AXIS_WORDS: dict[str, tuple[int, tuple[str, ...]]] = {
    **{letter: (axis, ()) for axis, letter in enumerate("xyz")},
    **dict.fromkeys(("col", "imagecol"), (0, ("grid",))),
    **dict.fromkeys(("row", "imagerow"), (1, ("grid",))),
    **dict.fromkeys(LONGITUDE, (0, ("degrees",))),
    **dict.fromkeys(LATITUDE, (1, ("degrees",))),
}
# Visium's "array" counts spots, and CosMx's "local" and "FOV" start again in each field of view.
_SECOND_BEST = {"array", "local", "fov"}
_CENTRE = {"center", "centre", "centroid"}


def named_axes(table: Table) -> tuple[list[int], list[int]]:
    """Find columns such as "Cell X Position" and "Cell Y Position".

    Where a table has only a box around each object, as HALO's has, they are its low corner, and
    the second list holds the high one.
    """
    families = _families(table)
    if set(families) == {("min",), ("max",)} and len({*map(len, families.values())}) == 1:
        return families["min",], families["max",]
    preferences = (
        lambda shared: shared == (),
        _SECOND_BEST.isdisjoint,
        _CENTRE.intersection,
        lambda shared: shared == ("location", "center"),  # among CellProfiler's several centres
    )
    for preferred in preferences:
        families = {shared: families[shared] for shared in filter(preferred, families)} or families
    if len(families) > 1:
        choices = (",".join(table.names[at] for at in axes) for axes in families.values())
        raise ChoiceError(f"Give the coordinates as `columns`: {' or '.join(map(repr, choices))}.")
    return next(iter(families.values()), []), []


def axis_of(name: str) -> tuple[int, tuple[str, ...]] | None:
    """Return the axis that a column's name speaks of, and what else the name says."""
    said = words(name)
    if said[:1] == ["centroid"] and said[1:] in (["0"], ["1"], ["2"]):  # scikit-image
        return int(said[1]), ("centroid",)
    found = [word for word in said if word in _AXIS_WORDS]
    if len(found) != 1 or ID_WORDS.intersection(said):
        return None
    axis, mark = _AXIS_WORDS[found[0]]
    return axis, (*(word for word in said if word != found[0]), *mark)


def angle_columns(names: Sequence[str]) -> list[int]:
    """Return the positions of longitude and latitude, or none unless both are there."""
    named = ((axis_of(name), at) for at, name in enumerate(names))
    angles = {axis[0]: at for axis, at in named if axis and axis[1][-1:] == ("degrees",)}
    return [angles[0], angles[1]] if {0, 1} <= set(angles) else []


def _families(table: Table) -> Families:
    found: dict[tuple[str, ...], dict[int, int]] = defaultdict(dict)
    for at, name in enumerate(table.names):
        if named := axis_of(name):
            axis, shared = named
            if found[shared].setdefault(axis, at) != at and not shared:
                raise ChoiceError(
                    f"Several columns are called {quoted(name)}. Give their numbers as `columns`."
                )
    return {
        shared: [at for axis, at in sorted(axes.items()) if axis < 2 or table.is_numeric(at)]
        for shared, axes in found.items()
        if {0, 1} <= set(axes)
    }
