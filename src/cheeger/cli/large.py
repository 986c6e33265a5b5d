"""Deciding whether an input goes to Dask, and refusing one that cannot fit in memory."""

import contextlib
import importlib
import math
import os
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click

from cheeger.cli.inputs import refuse
from cheeger.cli.terminal import FAULTS
from cheeger.io.errors import optional
from cheeger.io.pieces import count_rows, files_under, is_divisible

_BYTES_PER_ROW = 100  # at the least, to read a point and to measure or cut it in memory
_TEXT_SUFFIXES = (".csv", ".tsv")


def one_cloud(chosen: SimpleNamespace, names: Sequence[str]) -> list[str] | None:
    """Return the files that Dask is to read as one cloud, or None if they are not for it."""
    if chosen.scheduler is not None:
        refuse(chosen, "is for a local cluster, not for --scheduler", "workers", "memory_limit")
    on_cluster = any((chosen.workers, chosen.memory_limit, chosen.scheduler))
    within = {name: files_under(name) for name in names if not _is_one_file(name)}
    files = [file for name in names for file in within.get(name) or [name]]
    if not on_cluster and not any(within.values()):
        for name in names:
            _require_memory([name])
        return None
    for file in files:
        if not is_divisible(file) or Path(file).is_dir():
            raise click.UsageError(
                f"Only Parquet, LAS and LAZ are read in pieces, and there is none at {file!r}."
            )
    if not on_cluster:
        _require_memory(files)
    return list(dict.fromkeys(files))


def on_dask() -> Any:
    """Load the commands that need the extra."""
    for library in ("distributed", "pandas", "pyarrow"):
        optional(library, "dask")
    return importlib.import_module("cheeger.cli.spread")


def _is_one_file(name: str) -> bool:
    return name == "-" or (Path(name).exists() and not Path(name).is_dir())


def _require_memory(files: Sequence[str]) -> None:
    needed, memory = sum(map(_bytes_needed, files)), _physical_memory()
    if needed > memory:
        workers = min(os.cpu_count() or 1, max(int(memory / 4e9), 1))
        first = "" if is_divisible(files[0]) else "Save it as Parquet. "
        raise click.ClickException(
            f"{files[0]}{' and the other files' * (len(files) > 1)} would need at least "
            f"{needed / 1e9:,.0f} GB of memory, and there are {memory / 1e9:,.0f} GB. {first}"
            f"Give --workers {workers} --memory-limit {0.75 * memory / workers / 1e9:.1f}GB to "
            "work on it in pieces here, or --scheduler ADDRESS to use a Dask cluster."
        )


def _bytes_needed(file: str) -> int:
    with contextlib.suppress(*FAULTS):  # a damaged file is for its reader to describe
        if Path(file).suffix.lower() in _TEXT_SUFFIXES:
            return Path(file).stat().st_size
        if is_divisible(file) and Path(file).is_file():
            return _BYTES_PER_ROW * count_rows(file)
    return 0


def _physical_memory() -> float:
    if not hasattr(os, "sysconf"):
        return math.inf
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
