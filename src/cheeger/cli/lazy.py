"""A cloud in many files, as Dask arrays."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from cheeger._core.arrays import Flags, Floats
from cheeger._core.labels import MISSING
from cheeger._core.workers import Progress, Workers
from cheeger.cli.inputs import box_of
from cheeger.cli.terminal import blaming
from cheeger.distributed.census import require_few_classes
from cheeger.distributed.chunks import from_parts
from cheeger.distributed.tasks import compute, each
from cheeger.io import PointSet
from cheeger.io.axes import angle_columns, axis_of
from cheeger.io.cells import Coded, merge_spellings
from cheeger.io.columns import choose
from cheeger.io.errors import ChoiceError, FileError, quoted
from cheeger.io.grouping import FEWEST_ROWS, is_field
from cheeger.io.pieces import Piece, pieces_of
from cheeger.io.writing import replacing

_BALLOTS = 10_000  # shared among the spellings of the labels, to find the commonest of each


class _Reading(NamedTuple):
    """The columns to take from each piece, and whether to leave out rows that lack a coordinate."""

    axes: tuple[str, ...]
    label: str | None
    skip: bool

    def points(self, piece: Piece) -> Floats:
        points = self._coordinates(piece)
        return points[np.isfinite(points).all(axis=1)] if self.skip else points

    def kept(self, piece: Piece) -> Flags | slice:
        if not self.skip:
            return slice(None)
        return np.asarray(np.isfinite(self._coordinates(piece)).all(axis=1))

    def labels(self, piece: Piece) -> Coded:
        """Return the labels as the file spells them."""
        assert self.label is not None
        codes, values = piece.read([self.label]).column(0).to_pandas().factorize()
        spelt = (str(v).lower() if isinstance(v, bool) else v for v in values.tolist())
        return Coded(codes[self.kept(piece)], tuple(spelt))

    def contents(self, piece: Piece) -> tuple[int, Counter[Any]]:
        """Count the rows that are taken, and those with each label."""
        if self.label is None:
            return len(self.points(piece)) if self.skip else len(piece.rows), Counter()
        codes, values = self.labels(piece)
        require_few_classes(values)
        counts = np.bincount(codes + 1, minlength=len(values) + 1)[1:].tolist()
        return len(codes), +Counter(dict(zip(values, counts, strict=True)))

    def _coordinates(self, piece: Piece) -> Floats:
        points = np.empty((len(piece.rows), len(self.axes)))
        for axis, column in enumerate(piece.read(self.axes).columns):
            points[:, axis] = column.cast(pa.float64(), safe=False).to_numpy()
        return points


class LazyCloud:
    """The points of some files, in their order, and their classes. `described.points` is lazy."""

    def __init__(
        self, files: Sequence[str], chosen: SimpleNamespace, progress: Progress, *, labelled: bool
    ) -> None:
        self._pieces: list[Piece] = []
        for file in files:
            with blaming(file):
                self._pieces += pieces_of(file)
        if not self._pieces:
            raise FileError("The files have no rows of data.")
        table = self._pieces[0].head()
        choice = choose(table, chosen.columns, chosen.label, None, labelled=labelled)
        axes = tuple(table.names[axis] for axis in choice.axes)
        if choice.far_corner or angle_columns(axes):
            raise ChoiceError(
                "Read in pieces, points need plain coordinates, not boxes or degrees."
            )
        if not chosen.pool and (labelled or all(map(axis_of, axes))):
            self._require_one_specimen([table.names[at] for at in choice.specimens], progress)
        label = None if choice.label is None else table.names[choice.label]
        self._reading = _Reading(axes, label if labelled else None, chosen.skip_incomplete)
        counting = each(self._reading.contents, self._pieces)
        self._lengths, counts = zip(
            *compute(counting, Workers(1, progress), "Reading"), strict=True
        )
        self._codes, self.classes = _merged(sum(counts, Counter()))
        self.described = PointSet(
            self._array(self._reading.points, float, len(axes)),
            axes,
            label,
            None,
            table,
            box_of(chosen.box, len(axes)),
            skipped=sum(len(piece.rows) for piece in self._pieces) - sum(self._lengths),
        )

    def labels(self, by_class: NDArray[Any]) -> Any:
        """Return each row's entry of `by_class`, whose last is for the rows with no label."""
        return self._array(partial(_labels, self._reading, self._codes, by_class), by_class.dtype)

    def write_sides(self, path: str, labels: Any) -> None:
        """Write the rows with a column `side` as Parquet, or else the sides alone for NumPy."""
        with replacing(path) as draft:
            if draft.suffix == ".npy":
                rows = sum(self._lengths) + self.described.skipped
                stored = np.lib.format.open_memmap(draft, "w+", np.int32, (rows,))
                start = 0
                for _, sides in self._sides(labels):
                    stored[start : (start := start + len(sides))] = sides
                stored.flush()
                return
            schema = _with_sides(self._pieces[0].read()[:0], np.zeros(0, np.int32)).schema
            with pq.ParquetWriter(draft, schema) as writer:
                for piece, sides in self._sides(labels):
                    writer.write_table(_with_sides(piece.read(), sides).cast(schema))

    def _require_one_specimen(self, columns: Sequence[str], progress: Progress) -> None:
        for name in itertools.filterfalse(is_field, columns):
            reading = each(partial(_first_values, name), self._pieces)
            if len(set().union(*compute(reading, Workers(1, progress), "Reading"))) > 1:
                raise ChoiceError(
                    f"{quoted(name)} has several values, and pieces are read as one cloud. Give "
                    "`pool` if they are parts of one specimen, or else measure each on its own."
                )

    def _sides(self, labels: Any) -> Iterable[tuple[Piece, NDArray[np.int32]]]:
        for piece, block in zip(self._pieces, labels.blocks, strict=True):
            sides = np.full(len(piece.rows), MISSING, np.int32)
            sides[self._reading.kept(piece)] = block.compute()
            yield piece, sides

    def _array(self, read: Callable[[Piece], Any], dtype: Any, *width: int) -> Any:
        return from_parts(each(read, self._pieces), self._lengths, dtype, *width)


def _first_values(name: str, piece: Piece) -> list[Any]:
    """Return up to two values of a column, or none if it numbers or times each point."""
    values = piece.read([name]).column(0).drop_null().unique()
    return [] if len(values) > max(len(piece.rows) / FEWEST_ROWS, 1) else values[:2].to_pylist()


def _merged(counts: Counter[Any]) -> tuple[dict[Any, int], tuple[Any, ...]]:
    """Return the class number of each spelling, and the classes."""
    total = counts.total()
    ballots = [1 + _BALLOTS * count // total for count in counts.values()]
    firsts = np.cumsum([0, *ballots])[:-1]
    spellings = Coded(np.repeat(np.arange(len(counts)), ballots), tuple(counts))
    codes, classes = merge_spellings(spellings)
    return dict(zip(counts, codes[firsts].tolist(), strict=True)), classes


def _labels(
    reading: _Reading, codes: dict[Any, int], by_class: NDArray[Any], piece: Piece
) -> NDArray[Any]:
    positions, values = reading.labels(piece)
    return by_class[[*(codes.get(value, MISSING) for value in values), MISSING]][positions]


def _with_sides(table: Any, sides: NDArray[np.int32]) -> Any:
    name = "side"
    while name in table.column_names:
        name += "_new"
    return table.append_column(name, pa.array(sides, mask=sides == MISSING))
