"""Timing and weighing a call, and printing a table of ratios to the peers.

A suite is a module with `run(data)`, where `data` is a folder of real data or None, and perhaps
`run_long(data)`.
"""

import ctypes
import gc
import math
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

_ENOUGH_SECONDS = 1.0  # a quicker call is repeated, and its best time is kept
_MOST_REPEATS = 7


class Run(NamedTuple):
    """What a call returned, its wall-clock seconds, and the megabytes it added at its peak."""

    result: Any
    seconds: float
    megabytes: float


def timed(call: Callable[[], Any], repeats: int = _MOST_REPEATS) -> Run:
    """Run a call that has already been compiled. Memory is measured on Linux only."""
    before = reset_peak()
    times = []
    while len(times) < repeats and sum(times) < _ENOUGH_SECONDS:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            megabytes = memory_status("VmHWM") - before
    return Run(result, min(times), megabytes)


def geometric_mean(values: Iterable[float]) -> float:
    logarithms = [math.log(value) for value in values]
    return math.exp(sum(logarithms) / len(logarithms))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print(f"\n### {title}\n")
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(_cell, row)) + " |", flush=True)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return f"{value:,}" if type(value) is int else str(value)


def reset_peak() -> float:
    """Hand freed memory back, restart the count of the peak, and return the present size."""
    gc.collect()
    if Path("/proc/self/clear_refs").exists():
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    return memory_status("VmRSS")


def memory_status(field: str) -> float:
    status = Path("/proc/self/status")
    if not status.exists():
        return math.nan
    return int(status.read_text().split(f"{field}:")[1].split()[0]) / 1024
