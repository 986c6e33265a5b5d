"""Tables that DuckDB reads. Columns go by position, so no text from a file enters a query."""

import contextlib
import glob
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from cheeger.io.cells import Coded
from cheeger.io.errors import FileError, parsing
from cheeger.io.source import Source
from cheeger.io.table import SAMPLE_ROWS, Table


def connect() -> contextlib.closing[duckdb.DuckDBPyConnection]:
    """Open a database in memory that downloads nothing, prints nothing and leaves no files."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
        }
    )
    connection.execute("SET enable_progress_bar = false; SET python_enable_replacements = false")
    return contextlib.closing(connection)


def bind_path(connection: Any, path: Path) -> str:
    """Return an expression for exactly this file, whose name may hold quotes or brackets."""
    connection.execute("SET VARIABLE path = ?", [glob.escape(str(path))])
    return "getvariable('path')"


class QueryTable(Table):
    """A table that is read by a query."""

    @abstractmethod
    def _rows(self, connection: Any) -> str:
        """Return a query for the rows as the file has them, with the columns c0, c1, ..."""

    def _number(self, column: int) -> str:
        """Return the expression for a column as numbers, NULL where a cell is none."""
        return f"TRY_CAST(c{column} AS DOUBLE)"

    def fetch(self, axes: Sequence[int], texts: Sequence[int]) -> tuple[NDArray[Any], list[Coded]]:
        numbers = [f"coalesce({self._number(axis)}, 'nan') x{at}" for at, axis in enumerate(axes)]
        words = [f"coalesce(c{column}::VARCHAR, '') t{at}" for at, column in enumerate(texts)]
        with connect() as connection:
            query = f"SELECT {', '.join(numbers + words)} FROM ({self._rows(connection)})"
            if texts:  # kept in the database, so that no Python string is made for each row
                connection.execute(f"CREATE TEMP TABLE chosen AS {query}")
                query = "FROM chosen"
            coded = [_coded(connection, f"t{at}") for at in range(len(texts))]
            if not axes:
                return np.empty((len(coded[0].codes), 0)), coded
            wanted = ", ".join(f"x{at}" for at in range(len(axes)))
            columns = connection.execute(f"SELECT {wanted} FROM ({query})").fetchnumpy()
        return np.column_stack(list(columns.values())), coded

    def cells(self, row: int, columns: Sequence[int]) -> list[str]:
        wanted = ", ".join(f"coalesce(c{column}::VARCHAR, '')" for column in columns)
        with connect() as connection:
            query = f"SELECT {wanted} FROM ({self._rows(connection)}) LIMIT 1 OFFSET {row}"
            return list(connection.execute(query).fetchall()[0])

    def select(self, connection: Any) -> str:
        return self._rows(connection)


def _coded(connection: Any, column: str) -> Coded:
    kind = f"{column}_values"
    connection.execute(f"CREATE TYPE {kind} AS ENUM (SELECT DISTINCT {column} FROM chosen)")
    values = connection.execute(f"SELECT enum_range(NULL::{kind})").fetchall()[0][0]
    codes = connection.execute(f"SELECT enum_code({column}::{kind}) code FROM chosen").fetchnumpy()
    return Coded(codes["code"].astype(np.int32), tuple(values))


class ParquetTable(QueryTable):
    """A Parquet file."""

    def __init__(self, source: Source) -> None:
        self._source = source
        with parsing("Parquet"), connect() as connection:
            head = connection.execute(f"FROM {self._scan(connection)} LIMIT {SAMPLE_ROWS}")
            names = [description[0] for description in head.description]
            self._head = list(head.fetchnumpy().values())
        super().__init__(names, len(names))
        if len(self._head[0]) == 0:
            raise FileError("The file has no rows of data.")

    def sample(self, column: int) -> NDArray[np.float64] | None:
        values = np.ma.compressed(self._head[column])
        return values.astype(np.float64) if values.dtype.kind in "iuf" and len(values) else None

    def fetch(self, axes: Sequence[int], texts: Sequence[int]) -> tuple[NDArray[Any], list[Coded]]:
        with parsing("Parquet"):
            return super().fetch(axes, texts)

    def _scan(self, connection: Any) -> str:
        return f"read_parquet({bind_path(connection, self._source.path)}, hive_partitioning=false)"

    def _rows(self, connection: Any) -> str:
        positions = ", ".join(f"c{column}" for column in range(len(self.names)))
        return f"FROM {self._scan(connection)} AS file({positions})"
