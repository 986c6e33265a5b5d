"""Clouds larger than memory, on two workers of 2 GB: `python -m benchmarks.distributed`.

At full size it writes 6 GB of Parquet to a temporary folder. `--fraction 0.1` runs a tenth of it.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, wait

import cheeger
from benchmarks.harness import memory_status, print_table, reset_peak, timed
from cheeger.distributed.chunks import from_parts
from cheeger.distributed.local import local_cluster
from cheeger.shapes import Ball

MEASURED, CUT, IN_MEMORY = 200_000_000, 50_000_000, 20_000_000
_FILE_ROWS = 1_000_000
_AXES = ["x", "y", "z"]
_BALL = Ball(dim=3)
_DEGREE = 50  # of the graph whose cut is counted
_WARM_UP = 200_000

JOBS: dict[str, Callable[[Any, Any, int], Any]] = {
    "cut_size": lambda points, labels, n: cheeger.cut_size(points, labels, _radius(n)),
    "graph_perimeter": lambda points, labels, n: cheeger.graph_perimeter(points, labels),
    "perimeter": lambda points, labels, n: cheeger.perimeter(points, labels),
    "cut": lambda points, labels, n: cheeger.cut(points),
}


def run(data: Path | None, fraction: float = 1.0, folder: Path | None = None) -> None:
    measured, cut, in_memory = (round(n * fraction) for n in (MEASURED, CUT, IN_MEMORY))
    with (
        tempfile.TemporaryDirectory(dir=folder) as scratch,
        dask.config.set(temporary_directory=scratch),
        local_cluster(2, "2GB") as cluster,
        Client(cluster) as client,
    ):
        files = _Files(Path(scratch), min(_FILE_ROWS, cut // 10))
        for job in JOBS.values():  # loads the kernels, here and on the workers
            for cloud in (files.lazy(_WARM_UP), files.loaded(_WARM_UP)):
                job(*cloud, _WARM_UP)
        print_table(
            f"Two workers against every thread, in seconds, on {in_memory:,} points",
            [
                "job",
                "arrays",
                "persisted",
                "ratio",
                "read + arrays",
                "files",
                "ratio",
                "difference",
            ],
            _against_memory(files, in_memory),
        )
        print_table(
            f"Ten times the points (the ball's area is {_BALL.perimeter:.6f})",
            ["job", "points", "s", "a tenth, s", "ratio", "of CPU", "result", "peak MiB", "lost"],
            _scaling(client, files, {name: cut if name == "cut" else measured for name in JOBS}),
        )


class _Files:
    """Files of uniform points, each spread over the whole cube: the worst order for tiles."""

    def __init__(self, folder: Path, rows: int) -> None:
        self._folder, self._rows = folder, rows

    def lazy(self, n: int) -> tuple[Any, Any]:
        frame = dd.read_parquet(self._paths(n))
        return frame[_AXES], frame["label"]

    def loaded(self, n: int) -> tuple[Any, Any]:
        return _read(self._paths(n))

    def persisted(self, n: int) -> tuple[Any, Any]:
        parts = [dask.delayed(_read)(path) for path in self._paths(n)]
        lengths = [self._rows] * len(parts)
        points = from_parts([part[0] for part in parts], lengths, float, len(_AXES))
        arrays = dask.persist(points, from_parts([part[1] for part in parts], lengths, bool))
        wait(arrays)
        return arrays

    def _paths(self, n: int) -> list[str]:
        paths = [self._folder / f"{at:05}.parquet" for at in range(max(round(n / self._rows), 1))]
        dask.compute(
            [dask.delayed(_write)(path, self._rows) for path in paths if not path.exists()]
        )
        return list(map(str, paths))


def _read(paths: str | list[str]) -> tuple[Any, Any]:
    table = pq.read_table(paths)
    return np.column_stack([table[axis] for axis in _AXES]), np.array(table["label"])


def _write(path: Path, rows: int) -> None:
    points, labels = _BALL.sample(rows, rng=int(path.stem))
    table = pa.table([*points.T, labels], names=[*_AXES, "label"])
    pq.write_table(table, path, use_dictionary=False)


def _radius(n: int) -> float:
    return (_DEGREE / n / (4 * np.pi / 3)) ** (1 / 3)


def _against_memory(files: _Files, n: int) -> Iterator[list[Any]]:
    lazy, read = files.lazy(n), timed(lambda: files.loaded(n))
    persisted = files.persisted(n)
    for name, job in JOBS.items():
        here, held, streamed = (timed(partial(job, *c, n)) for c in (read.result, persisted, lazy))
        with_reading = read.seconds + here.seconds
        yield [
            name,
            *(here.seconds, held.seconds, held.seconds / here.seconds),
            *(with_reading, streamed.seconds, streamed.seconds / with_reading),
            _difference(streamed.result, here.result),
        ]


def _difference(found: Any, expected: Any) -> str:
    if isinstance(expected, cheeger.Estimate):
        return f"{(found.value - expected.value) / expected.standard_error:+.3f} standard errors"
    if isinstance(expected, cheeger.Cut):
        return f"{found.value / expected.value - 1:+.2%}"
    return f"{found - expected} pairs"


def _scaling(client: Client, files: _Files, sizes: dict[str, int]) -> Iterator[list[Any]]:
    for name, n in sizes.items():
        seconds, busy, before = [], [], set(client.run(reset_peak))
        for size in (n // 10, n):
            cloud = files.lazy(size)
            start, used = time.perf_counter(), _cpu_seconds(client)
            result = JOBS[name](*cloud, size)
            seconds.append(time.perf_counter() - start)
            busy.append(_cpu_seconds(client) - used)
        value = f"{getattr(result, 'value', result):.9g}"
        lost = len(before - set(client.nthreads()))
        # A lost worker takes its clock with it.
        ratios = seconds[1] / seconds[0], "-" if lost else busy[1] / busy[0]
        peak = max(client.run(memory_status, "VmHWM").values())
        yield [name, n, seconds[1], seconds[0], *ratios, value, peak, lost]


def _cpu_seconds(client: Client) -> float:
    return time.process_time() + sum(client.run(time.process_time).values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fraction", type=float, default=1.0, help="of the full sizes")
    parser.add_argument("--folder", type=Path, help="where to put the temporary files")
    run(None, **vars(parser.parse_args()))
