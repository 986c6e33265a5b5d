"""Parquet, LAS and LAZ files that together hold one cloud, as pieces that are read one by one."""

import contextlib
import glob
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cheeger.io.errors import FAULTS, ChoiceError, FileError, not_found, optional, parsing
from cheeger.io.lidar import in_degrees, las_columns, las_length, read_las
from cheeger.io.parquet import PARQUET_SUFFIXES, ParquetTable
from cheeger.io.queries import bind_path, connect
from cheeger.io.source import InputFile
from cheeger.io.table import SAMPLE_ROWS, Table

SUFFIXES = (*PARQUET_SUFFIXES, "las", "laz")
_PIECE_ROWS = 1 << 20  # enough to dwarf the cost of a task, and some tens of megabytes
_BYTES_PER_ROW = 100  # at the least, to read a point and to measure or cut it in memory


class Piece(NamedTuple):
    """Some consecutive rows of a file, which in Parquet are the whole of its row `groups`."""

    path: str
    rows: range
    groups: range | None = None

    def read(self, names: Sequence[str] | None = None) -> Any:
        """Return the columns with these names, or all of them, as an Arrow table."""
        try:
            table = self._from_las() if self.groups is None else self._from_parquet(names)
            for name in names or ():
                if name not in table.column_names:
                    raise not_found("column", name, table.column_names)
        except ValueError as error:
            raise FileError(f"{self.path}: {error}") from None
        return table if names is None else table.select(list(names))

    def head(self) -> Table:
        """Return the file's table, to choose columns from."""
        source = InputFile(self.path)
        if self.groups is None:
            return read_las(source, self.rows[:SAMPLE_ROWS])
        return ParquetTable(source)

    def _from_las(self) -> Any:
        return optional("pyarrow", "dask").table(las_columns(InputFile(self.path), self.rows))

    def _from_parquet(self, names: Sequence[str] | None) -> Any:
        with parsing("Parquet"), optional("pyarrow.parquet", "dask").ParquetFile(self.path) as file:
            return file.read_row_groups(self.groups, names, use_threads=False)


def is_divisible(path: str | Path) -> bool:
    """Tell whether a file's name is that of a format that can be read in pieces."""
    return _suffix(path) in SUFFIXES


def files_under(name: str) -> list[str]:
    """Return, in order, the divisible files in a folder and below it, or that match a pattern."""
    found: Iterable[Path] = map(Path, glob.glob(name, recursive=True))
    if Path(name).is_dir():
        # Spark and others keep unfinished work and checksums under such names.
        found = (
            path
            for path in Path(name).rglob("*")
            if not any(part.startswith((".", "_")) for part in path.relative_to(name).parts)
        )
    return sorted(str(path) for path in found if is_divisible(path) and path.is_file())


def count_rows(path: str) -> int:
    """Return the number of rows in a divisible file, from its header."""
    if _suffix(path) not in PARQUET_SUFFIXES:
        return las_length(InputFile(path))
    with parsing("Parquet"), connect() as connection:
        query = f"SELECT num_rows FROM parquet_file_metadata({bind_path(connection, Path(path))})"
        return int(connection.execute(query).fetchall()[0][0])


def pieces_of(path: str) -> Iterator[Piece]:
    """Divide a file. The pieces name it in full, for workers that start in another folder."""
    path = str(Path(path).absolute())
    if _suffix(path) not in PARQUET_SUFFIXES:
        if in_degrees(InputFile(path)):
            raise ChoiceError("Read in pieces, a survey must be projected, and not in degrees.")
        rows = range(count_rows(path))
        yield from (Piece(path, rows[at : at + _PIECE_ROWS]) for at in rows[::_PIECE_ROWS])
        return
    with parsing("Parquet"):
        footer = optional("pyarrow.parquet", "dask").read_metadata(path)
    first = begin = end = 0
    for group in range(footer.num_row_groups):
        end += footer.row_group(group).num_rows
        if end > begin and (2 * (end - begin) > _PIECE_ROWS or end == footer.num_rows):
            yield Piece(path, range(begin, end), range(first, group + 1))
            first, begin = group + 1, end


def require_memory(files: Sequence[str]) -> None:
    """Refuse files that cannot fit in this machine's memory together, before they are read."""
    needed, memory = sum(map(_bytes_needed, files)), _physical_memory()
    if needed > memory:
        workers = min(os.cpu_count() or 1, max(int(memory / 4e9), 1))
        first = "" if is_divisible(files[0]) else "Save it as Parquet. "
        raise MemoryError(
            f"{files[0]}{' and the other files' * (len(files) > 1)} would need at least "
            f"{needed / 1e9:,.0f} GB, and there are {memory / 1e9:,.0f} GB. {first}"
            f"Give `workers` {workers} `memory_limit` {0.75 * memory / workers / 1e9:.1f}GB to "
            "work on it in pieces here, or `scheduler` ADDRESS to use a Dask cluster."
        )


def _bytes_needed(file: str) -> int:
    with contextlib.suppress(*FAULTS):  # a damaged file is for its reader to describe
        if _suffix(file) in ("csv", "tsv"):
            return Path(file).stat().st_size
        if is_divisible(file) and Path(file).is_file():
            return _BYTES_PER_ROW * count_rows(file)
    return 0


def _physical_memory() -> float:
    if not hasattr(os, "sysconf"):
        return math.inf
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _suffix(path: str | Path) -> str:
    return Path(path).suffix.lower().lstrip(".")
