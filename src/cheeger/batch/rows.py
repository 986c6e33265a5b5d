"""Saving a value for each row of the specimens' own tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cheeger.batch.specimens import Specimen
from cheeger.io import PointSet
from cheeger.io.errors import ChoiceError
from cheeger.io.writing import TableWriter, Target


class RowWriter:
    """Writes the input's rows, in their order, with new columns: as CSV, TSV, Parquet or .h5ad.

    Use it in a `with` block. The file appears when the block ends well.
    """

    def __init__(self, path: Target) -> None:
        self._writer = TableWriter(path)
        self._pending: list[tuple[Specimen, PointSet, Mapping[str, NDArray[Any]]]] = []

    def __enter__(self) -> "RowWriter":
        self._writer.__enter__()
        return self

    def add(self, specimen: Specimen, columns: Mapping[str, NDArray[Any]]) -> None:
        """Take columns with an entry for each point of a specimen. Other rows are left empty."""
        if specimen.content is None:
            return
        if not isinstance(cloud := specimen.content, PointSet):
            raise ChoiceError("A mask has no rows to write, as `distances` or .h5ad need.")
        if self._pending and self._pending[0][1].table is not cloud.table:
            self._flush()
        self._pending.append((specimen, cloud, columns))

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        try:
            if error is None and self._pending:
                self._flush()
        except BaseException as late:
            self._writer.__exit__(type(late), late, None)
            raise
        self._writer.__exit__(kind, error, traceback)

    def _flush(self) -> None:
        """Write one table, now that all of its slides are there."""
        specimen, first, _ = self._pending[0]
        length = first.table.length
        origin = {key: specimen.place[key] for key in ("file", "frame") if key in specimen.place}
        joined: dict[str, Any] = {key: np.full(length, value) for key, value in origin.items()}
        for _, cloud, columns in self._pending:
            for name, values in columns.items():
                if name not in joined:
                    joined[name] = np.full(length, np.nan if values.dtype.kind == "f" else None)
                joined[name][slice(None) if cloud.rows is None else cloud.rows] = values
        self._writer.add(joined or {"failed": np.ones(length, bool)}, first.table)
        self._pending.clear()
