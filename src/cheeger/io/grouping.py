"""Telling the slides, frames and sections in one table apart."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats, Integers
from cheeger._core.labels import MISSING
from cheeger.io.cells import Coded, words
from cheeger.io.table import Table

_SPECIMEN = re.compile(
    r"(metadata )?(slide|sample|specimen|image|section|slice|(tma )?core|library|well|patient|donor"
    r"|subject|animal|mouse|frame|step|time( ?step| ?point)?)( ?(name|ids?|number|no|location))?"
    r"|(tumou?r|case) ids?"
)
_FIELD = re.compile(r"(metadata )?(fov|field|tile|site|roi)( ?(name|ids?|number))?")
_IMAGE_FILE = re.compile(r"\.(\w*tiff?|png|jpe?g|svs|ndpi|czi|nd2|lif|vsi|im3)\b", re.IGNORECASE)
# A column with fewer rows to a value than this numbers the points, whatever it is called.
FEWEST_ROWS = 10
# The fields of one slide overlap a little. Those that share an origin cover each other.
_MOST_LAYERS = 1.5
_ROWS_FOR_SECTIONS = 2000
# Planes further apart than this many spacings of their points show nothing of what lies between.
# A stack of many planes bears a wider gap than two do.
_GAP_FOR_EACH_PLANE, _WIDEST_GAP = 0.25, 4.0


def names_specimens(table: Table, column: int) -> bool:
    """Recognise a column such as "Slide", "Sample Name" or "fov", or Fiji's "Label" of an image."""
    name = " ".join(words(table.names[column]))
    if name == "label":
        return any(map(_IMAGE_FILE.search, table.head(column)[:1]))
    return table.names[column] == "t" or bool(_SPECIMEN.fullmatch(name) or _FIELD.fullmatch(name))


def is_field(name: str) -> bool:
    """Recognise the name of a column of fields of view, which may be the tiles of one specimen."""
    return _FIELD.fullmatch(" ".join(words(name))) is not None


def separating(
    points: NDArray[Any], labels: Coded | None, candidates: Mapping[str, Coded]
) -> dict[str, Coded]:
    """Return the fewest of some columns that tell all the specimens apart.

    Some columns may instead name the pieces of one specimen, and count only if their values lie on
    top of each other: fields of view, the time of a survey, and any that restates the labels.
    Lines, such as boreholes, are always pieces. Fields are numbered, unlike QuPath's "ROI".
    """
    kept: dict[str, Coded] = {}
    groups: Integers = np.zeros(len(points), np.intp)
    for name in sorted(
        candidates, key=lambda name: (is_field(name), -len(candidates[name].values))
    ):
        codes, values = column = _without_objects(candidates[name])
        if not 1 < len(values) <= len(points) / FEWEST_ROWS:
            continue
        finer = group_numbers([groups, codes])
        if len(_sides(points, finer)) < 2 <= len(_sides(points, groups)):
            continue
        if is_field(name) and not re.search(r"\d", str(values[0])):
            continue
        restates = labels is not None and _restates(finer, labels)
        doubtful = is_field(name) or words(name) in (["t"], ["time"]) or restates
        if finer.max() > groups.max() and (not doubtful or pile_up(points, finer, groups)):
            kept[name], groups = column, finer
    return {name: kept[name] for name in candidates if name in kept}


def _restates(groups: Integers, labels: Coded) -> bool:
    """Tell whether there are several classes, and yet no group holds two."""
    known = labels.codes != MISSING
    some_class = np.zeros(groups.max() + 1, labels.codes.dtype)
    some_class[groups[known]] = labels.codes[known]
    return len(labels.values) > 1 and np.array_equal(some_class[groups[known]], labels.codes[known])


def _without_objects(column: Coded) -> Coded:
    """Keep only the image of names such as Fiji's "a.tif:0012-0345", which name its objects too."""
    if len(column.values) <= len(column.codes) / FEWEST_ROWS:
        return column
    ends = ((str(value), _IMAGE_FILE.search(str(value))) for value in column.values)
    images = Coded.of(np.array([end and name[: end.end()] for name, end in ends] + [None], object))
    return Coded(images.codes[column.codes], images.values)


def lie_in_sections(points: NDArray[Any], specimens: Sequence[Coded]) -> bool:
    """Tell whether the third coordinate takes a few values, too far apart to make a volume."""
    if points.shape[1] != 3:
        return False
    some = points[np.random.default_rng(0).integers(len(points), size=_ROWS_FOR_SECTIONS), 2]
    heights = np.unique(some[np.isfinite(some)])
    if not 1 < len(heights) <= min(len(some), len(points)) / FEWEST_ROWS:
        return False
    groups = group_numbers([np.zeros(len(points), np.intp), *(each.codes for each in specimens)])
    planes = group_numbers([groups, Coded.of(points[:, 2]).codes])
    depth = (planes.max() + 1) / (groups.max() + 1)
    spacing = np.sqrt(_volumes(points[:, :2], planes).sum() / len(points))
    widest = spacing * min(1 + _GAP_FOR_EACH_PLANE * depth, _WIDEST_GAP)
    return bool(depth > 1 and 0 < widest < np.median(np.diff(heights)))


def group_numbers(columns: Sequence[Integers]) -> Integers:
    """Number the combinations of codes that occur, from 0."""
    groups: Integers = np.zeros(len(columns[0]), np.intp)
    for codes in columns:
        pairs = groups * (int(codes.max()) + 2) + codes + 1
        groups = np.searchsorted(np.unique(pairs), pairs)
    return groups


def pile_up(points: NDArray[Any], parts: Integers, specimens: Integers) -> bool:
    """Tell whether the parts of some specimen cover each other."""
    specimen_of = np.zeros(parts.max() + 1, np.intp)
    specimen_of[parts] = specimens
    covered = np.bincount(specimen_of, _volumes(points, parts))
    return bool(np.any(covered > _MOST_LAYERS * _volumes(points, specimens)))


def _volumes(points: NDArray[Any], groups: Integers) -> Floats:
    volumes: Floats = _sides(points, groups).prod(axis=0)
    return volumes


def _sides(points: NDArray[Any], groups: Integers) -> Floats:
    """Return the sides of the box around each group: a row for each axis that any extends along."""
    low, high = np.full((2, points.shape[1], groups.max() + 1), np.nan)
    for axis, column in enumerate(points.T):
        np.fmin.at(low[axis], groups, column)
        np.fmax.at(high[axis], groups, column)
    sides: Floats = np.nan_to_num(high - low)
    return sides[np.flatnonzero(sides.any(axis=1))]
