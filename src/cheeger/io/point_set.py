"""Points with their labels, and how a table becomes one set of them for each specimen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Integers
from cheeger._core.labels import MISSING
from cheeger.geometry.box import Box
from cheeger.io.axes import angle_columns
from cheeger.io.cells import BLANKS, Coded, folded, merge_spellings
from cheeger.io.columns import Choice
from cheeger.io.degrees import FlatMap, to_metres
from cheeger.io.errors import ChoiceError, FileError, listed, quoted
from cheeger.io.grouping import group_numbers, lie_in_sections, names_specimens, pile_up, separating
from cheeger.io.table import Table


@dataclass(frozen=True, repr=False, eq=False)
class PointSet:
    """Points from a file, or from one slide or frame of it.

    Attributes
    ----------
    points : ndarray of shape (n, D)
        The coordinates, in the file's order.
    columns : tuple of str
        The names of the coordinates.
    label : str or None
        The name of the column of labels.
    box : Box or None
        The box of a simulation, to pass as `domain`.
    by, name
        What tells this part of the file from the others, such as "Slide" or "time step", and its
        value here.
    rows : ndarray of shape (n,) or None
        The row of the table that each point came from, unless they are all of its rows.
    skipped : int
        The number of rows left out for want of a coordinate.
    flat_map : FlatMap or None
        After `in_metres`, its `to_degrees` leads back to longitude and latitude.
    """

    points: NDArray[Any]
    columns: tuple[str, ...]
    label: str | None
    coded: Coded | None
    table: Table
    box: Box | None = None
    by: str | None = None
    name: Any = None
    rows: Integers | None = None
    skipped: int = 0
    flat_map: FlatMap | None = None

    @property
    def labels(self) -> NDArray[Any] | None:
        """The label of each point, with None where it has none."""
        return None if self.coded is None else self.coded.decoded()

    def take(self, chosen: Integers) -> "PointSet":
        """Return the cloud of the points at these positions."""
        coded = self.coded and Coded(self.coded.codes[chosen], self.coded.values)
        rows = chosen if self.rows is None else self.rows[chosen]
        return replace(self, points=self.points[chosen], coded=coded, rows=rows)

    def without_flat_axes(self) -> "PointSet":
        """Drop the coordinates that never change, such as the z of one slice."""
        axes = [at for at, column in enumerate(self.points.T) if np.any(column != column[0])]
        if len(axes) in (0, len(self.columns)):
            return self
        columns, box = tuple(self.columns[axis] for axis in axes), _box_along(self.box, axes)
        return replace(self, points=self.points[:, axes], columns=columns, box=box)

    def in_metres(self, *, globe: bool = False) -> "PointSet":
        """Turn longitude and latitude into metres. Any other cloud is returned as it is.

        A region goes on a flat map, and anything wider on a globe, in three coordinates. `globe`
        puts a region there too, so that the places of different files can be compared.
        """
        angles = angle_columns(self.columns)
        if not angles or np.any(np.abs(self.points[:, angles]) > [360, 90]):
            return self
        if len(self.columns) > 2:
            raise ChoiceError(
                f"{listed(self.columns)} mix degrees with other units. Give only longitude and "
                "latitude as `columns`, or project them to the unit of the rest."
            )
        points, flat_map = to_metres(self.points[:, angles], globe=globe)
        self.table.notes.append(f"{listed(self.columns)} are degrees, and lengths are in metres.")
        columns = ("east (m)", "north (m)") if flat_map else ("x (m)", "y (m)", "z (m)")
        return replace(self, points=points, columns=columns, flat_map=flat_map)

    def __repr__(self) -> str:
        return (
            f"PointSet({len(self.points):,} points, columns={self.columns}, label={self.label!r})"
        )


def point_sets(table: Table, choice: Choice, *, pooled: bool) -> Iterator[PointSet]:
    """Read the chosen columns, and divide the rows into slides and sections unless `pooled`."""
    cloud, spelled = _read(table, choice)
    groups = {name: merge_spellings(column, names=True) for name, column in spelled.items()}
    if choice.specimens:
        groups = separating(cloud.points, cloud.coded, groups)
    if not pooled and table.frame is None and lie_in_sections(cloud.points, [*groups.values()]):
        groups[cloud.columns[2]] = merge_spellings(Coded.of(cloud.points[:, 2]))
    if len(groups) > len(choice.by):
        table.notes.append(f"The rows were divided by {listed([*groups])}; `pool` would join them.")
    return _split(cloud, groups, spelled) if groups else iter([cloud])


def stacked_specimens(cloud: PointSet) -> list[str]:
    """Return the columns that tell apart slides or frames which cover each other in this cloud."""
    table, used = cloud.table, (*cloud.columns, cloud.label)
    named = [
        at for at, name in enumerate(table.names) if name not in used and names_specimens(table, at)
    ]
    if not named:
        return []
    rows = slice(None) if cloud.rows is None else cloud.rows
    columns = {
        table.names[at]: merge_spellings(Coded(codes[rows], values), names=True)
        for at, (codes, values) in zip(named, table.fetch([], named)[1], strict=True)
    }
    groups = separating(cloud.points, cloud.coded, columns)
    whole = np.zeros(len(cloud.points), np.intp)
    parts = group_numbers([whole, *(column.codes for column in groups.values())])
    return [*groups] if pile_up(cloud.points, parts, whole) else []


def _read(table: Table, choice: Choice) -> tuple[PointSet, dict[str, Coded]]:
    """Return the whole cloud, and the columns that may divide it."""
    labels, dividing = [] if choice.label is None else [choice.label], choice.by + choice.specimens
    points, coded = table.fetch(choice.axes + choice.far_corner, dividing + labels)
    table.length = len(points)
    if choice.far_corner:
        near, far = np.hsplit(points, 2)
        points = np.where(np.isnan(far), near, near / 2 + far / 2)
        corner = listed([table.names[at] for at in choice.far_corner])
        table.notes.append(f"The points are the centres of the boxes that reach to {corner}.")
    if labels and (blanks := BLANKS.intersection(coded[-1].values) - {""}):
        table.notes.append(f"Rows labelled {listed(sorted(blanks))} have no class.")
    cloud = PointSet(
        points,
        tuple(table.names[axis] for axis in choice.axes),
        table.names[labels[0]] if labels else None,
        merge_spellings(coded[-1]) if labels else None,
        table,
        _box_along(table.box, choice.axes),
        by=None if table.frame is None else table.clock,
        name=table.frame,
    )
    return cloud, {table.names[at]: column for at, column in zip(dividing, coded, strict=False)}


def _split(
    cloud: PointSet, groups: dict[str, Coded], spelled: dict[str, Coded]
) -> Iterator[PointSet]:
    notes, by = cloud.table.notes, ", ".join(groups)
    numbers = group_numbers([column.codes for column in groups.values()])
    order = np.argsort(numbers, kind="stable")
    members = np.split(order, np.cumsum(np.bincount(numbers))[:-1])
    nameless = np.all([column.codes == MISSING for column in groups.values()], axis=0)
    if nameless.all():
        raise FileError(f"Column {quoted(by)} is empty, so it cannot be `by`.")
    if nameless.any():
        notes.append(f"{np.sum(nameless):,} rows with no {quoted(by)} were left out.")
    for rows in sorted(members, key=lambda rows: rows[0]):
        names = [
            values[codes[rows[0]]] for codes, values in groups.values() if codes[rows[0]] != MISSING
        ]
        if not names:
            continue
        for codes, values in (spelled[name] for name in groups if name in spelled):
            spellings = {str(values[at]).strip() for at in np.unique(codes[rows])}
            if len(spellings) > 1 and len(set(map(folded, spellings))) == 1:
                notes.append(f"{listed(sorted(spellings))} were taken for one name.")
        names = names if cloud.name is None else [cloud.name, *names]
        name = names[0] if len(names) == 1 else " ".join(map(str, names))
        yield replace(cloud.take(rows), by=by, name=name)


def _box_along(box: Box | None, axes: Sequence[int]) -> Box | None:
    if box is None or max(axes) >= len(box.low):
        return None
    return Box(*(np.take(part, axes) for part in (box.low, box.high, box.periodic)))
