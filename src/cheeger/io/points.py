"""Reading points, with their labels, from any kind of file."""

import contextlib
import re
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Integers
from cheeger._core.labels import MISSING
from cheeger._core.validation import as_count
from cheeger.geometry.box import Box
from cheeger.io.axes import angle_columns
from cheeger.io.cells import BLANKS, Coded, folded, is_finite, is_number, merge_spellings
from cheeger.io.columns import Choice, Columns, choose
from cheeger.io.degrees import FlatMap, to_metres
from cheeger.io.errors import ChoiceError, FileError, listed, quoted
from cheeger.io.formats import DEFAULT_SAMPLES, read_tables
from cheeger.io.grouping import group_numbers, lie_in_sections, separating
from cheeger.io.source import Location, as_source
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

    def in_metres(self) -> "PointSet":
        """Turn longitude and latitude into metres. Any other cloud is returned as it is.

        A region goes on a flat map, and anything wider on a globe, in three coordinates.
        """
        angles = angle_columns(self.columns)
        if not angles or np.any(np.abs(self.points[:, angles]) > [360, 90]):
            return self
        if len(self.columns) > 2:
            raise ChoiceError(
                f"{listed(self.columns)} mix degrees with other units. Give only longitude and "
                "latitude as `columns`, or project them to the unit of the rest."
            )
        points, flat_map = to_metres(self.points[:, angles])
        self.table.notes.append(f"{listed(self.columns)} are degrees, and lengths are in metres.")
        columns = ("east (m)", "north (m)") if flat_map else ("x (m)", "y (m)", "z (m)")
        return replace(self, points=points, columns=columns, flat_map=flat_map)

    def __repr__(self) -> str:
        return (
            f"PointSet({len(self.points):,} points, columns={self.columns}, label={self.label!r})"
        )


@dataclass(frozen=True)
class PointFile:
    """The choices of `read_points`, to read files alike. `labelled` insists on labels."""

    columns: Columns | None = None
    label: str | int | None = None
    key: str | None = None
    decimal: str | None = None
    format: str | None = None
    samples: int = DEFAULT_SAMPLES
    skip_incomplete: bool = False
    labelled: bool = field(default=False, kw_only=True)

    def clouds(self, path: Location, by: Columns | None = None) -> Generator[PointSet, None, None]:
        """Yield what `read_frames` does, before `completed` has checked it."""
        source, samples = as_source(path, self.format), as_count(self.samples, "samples")
        for table in read_tables(source, self.key, self.decimal, samples):
            if table.frame is not None and by in (None, "frame", "timestep"):
                by = ()
            choice = choose(table, self.columns, self.label, by, labelled=self.labelled)
            yield from _parts(table, choice, pooled=by is not None and not choice.by)

    def completed(self, cloud: PointSet) -> PointSet:
        """Refuse a cloud with rows that lack a coordinate, or leave them out if asked to."""
        if is_finite(cloud.points):
            return cloud
        finite = np.isfinite(cloud.points).all(axis=1)
        if not self.skip_incomplete or not finite.any():
            raise FileError(_describe_incomplete(cloud, np.flatnonzero(~finite)))
        return replace(cloud.take(np.flatnonzero(finite)), skipped=int(np.sum(~finite)))

    def one_cloud(self, path: Location, frame: int | None = None) -> PointSet:
        """Read all of a table, or the frame at a position counted from 0."""
        with contextlib.closing(self.clouds(path, () if frame is None else None)) as clouds:
            for position, cloud in enumerate(clouds):
                if frame is None and next(clouds, None) is not None:
                    raise ChoiceError("The file has several frames. Give one, from 0, as `frame`.")
                if frame in (None, position):
                    return self.completed(cloud)
        raise ChoiceError(f"`frame` is counted from 0, and the file has no frame {frame}.")


def read_points(
    path: Location,
    *,
    columns: Columns | None = None,
    label: str | int | None = None,
    frame: int | None = None,
    key: str | None = None,
    decimal: str | None = None,
    format: str | None = None,
    samples: int = DEFAULT_SAMPLES,
    skip_incomplete: bool = False,
) -> PointSet:
    """Read points from a table, an array, an AnnData file, a survey, a mesh or a simulation.

    Parameters
    ----------
    path : str or path-like
        The file, which may be gzipped, or "-" for standard input.
    columns : str or sequence, optional
        The coordinates, by name or by number from 1: "x,y", ["x", "y"] or "2-17". By default they
        are the columns whose names hold x, y and z, or else all numbers other than ids and labels.
    label : str or int, optional
        The column of classes; by default one called "label" or "class". Labels that differ only in
        letter case or spacing are one class, and NA, #N/A and empty cells are none.
    frame : int, optional
        Which frame of a trajectory, counted from 0. See also `read_frames`.
    key : str, optional
        Which array of a .npz file, `obsm` entry of a .h5ad file or sheet of a workbook.
    decimal : {".", ","}, optional
        The decimal mark. Giving it also allows marks between thousands.
    format : str, optional
        The extension to read the file by, where its own misleads.
    samples : int, default=100_000
        The number of points to sample from a mesh.
    skip_incomplete : bool, default=False
        Leave out the rows that lack a coordinate, which are otherwise an error.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "cells.csv")
    ...     _ = path.write_text("id;X;Y;Label\\n1;0,5;2;Tumor\\n2;1,5;3;NA\\n")
    ...     cloud = read_points(path)
    >>> cloud.points.tolist(), cloud.labels.tolist()
    ([[0.5, 2.0], [1.5, 3.0]], ['Tumor', None])
    """
    choices = PointFile(columns, label, key, decimal, format, samples, skip_incomplete)
    return choices.one_cloud(path, frame)


def read_frames(path: Location, *, by: Columns | None = None, **choices: Any) -> Iterator[PointSet]:
    """Yield each frame of a trajectory, or each slide or section of a table.

    Frames are read one at a time, each with its own `box`. The parts of a table come in the order
    in which they first appear.

    Parameters
    ----------
    path : str or path-like
    by : str or sequence, optional
        The columns that tell the parts apart. By default they are those with names such as "Slide",
        "Image" or "Frame". Sections that lie far apart in z are parts too. `()` pools all the rows.
    **choices
        As in `read_points`.
    """
    reading = PointFile(**choices)
    return map(reading.completed, reading.clouds(path, by))


def _parts(table: Table, choice: Choice, *, pooled: bool) -> Iterator[PointSet]:
    cloud, spelled = _read(table, choice)
    groups = {name: merge_spellings(column, names=True) for name, column in spelled.items()}
    if choice.specimens:
        groups = separating(cloud.points, groups)
    if not pooled and table.frame is None and lie_in_sections(cloud.points, [*groups.values()]):
        groups[cloud.columns[2]] = merge_spellings(Coded.of(cloud.points[:, 2]))
    if len(groups) > len(choice.by):
        table.notes.append(f"The rows were divided by {listed([*groups])}; `pool` would join them.")
    return _split(cloud, groups, spelled) if groups else iter([cloud])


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
    for rows in sorted(members, key=lambda rows: rows[0]):
        names = [
            values[codes[rows[0]]] for codes, values in groups.values() if codes[rows[0]] != MISSING
        ]
        if not names:
            if len(members) == 1:
                raise FileError(f"Column {quoted(by)} is empty, so it cannot be `by`.")
            notes.append(f"{len(rows):,} rows with no {quoted(by)} were left out.")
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


def _describe_incomplete(cloud: PointSet, faulty: Integers) -> str:
    row = int(faulty[0] if cloud.rows is None else cloud.rows[faulty[0]])
    column = cloud.columns[np.flatnonzero(~np.isfinite(cloud.points[faulty[0]]))[0]]
    cell = cloud.table.cells(row, [cloud.table.names.index(column)])[0].strip()
    remedy = "Mend them, or leave them out with `skip_incomplete`."
    if is_number(cell.replace(" ", "")) and re.search(r"[0-9][^0-9eE][0-9]", cell):
        remedy = "Give the decimal mark, '.' or ',', as `decimal`."
    return (
        f"{len(faulty):,} of {len(cloud.points):,} rows lack a finite coordinate. The first is row "
        f"{row + 1:,} of the data, where {quoted(column)} is {quoted(cell) if cell else 'empty'}. "
        + remedy
    )
