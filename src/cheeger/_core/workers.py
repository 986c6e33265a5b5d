"""Running chunks of work on threads, and reporting progress."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from numbers import Integral
from typing import TypeAlias, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

#: Called, on the caller's thread, with the name of a stage and the fraction of it that is done.
Progress: TypeAlias = Callable[[str, float], None]

_WORTH_THREADS = 0.01  # seconds: new threads take time to start, and to fault in their own memory


class Workers:
    """The threads and the progress callback of one public call.

    Work is cut into chunks of about 50 ms whose bounds do not depend on the number of threads, so
    that Ctrl-C is prompt and results are the same at any `n_jobs`. No thread outlives a call, which
    keeps the package safe after a fork.
    """

    def __init__(self, n_jobs: int | None = None, progress: Progress | None = None) -> None:
        self.threads = _thread_count(n_jobs)
        self._progress = progress

    def report(self, stage: str, fraction: float) -> None:
        """Tell the callback, if there is one, how far a stage has come."""
        if self._progress is not None and stage:
            self._progress(stage, fraction)

    def for_task(self, seconds: float) -> "Workers":
        """Return these workers or, for a task expected to take less than threads repay, one."""
        return self if seconds > _WORTH_THREADS else Workers(1, self._progress)

    def map(
        self, function: Callable[[Item], Outcome], items: Sequence[Item], stage: str = ""
    ) -> list[Outcome]:
        """Apply `function` to each item, and return the outcomes in order."""
        return list(self.stream(function, items, stage))

    def stream(
        self, function: Callable[[Item], Outcome], items: Sequence[Item], stage: str = ""
    ) -> Iterator[Outcome]:
        """Yield the outcomes in order, holding only a few of them at a time."""
        alone = self.threads == 1 or len(items) <= 1
        outcomes = map(function, items) if alone else self._on_threads(function, items)
        for done, outcome in enumerate(outcomes, start=1):
            self.report(stage, done / len(items))
            yield outcome

    def _on_threads(
        self, function: Callable[[Item], Outcome], items: Sequence[Item]
    ) -> Iterator[Outcome]:
        pool = ThreadPoolExecutor(self.threads)
        pending: deque[Future[Outcome]] = deque()
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 4 * self.threads:  # enough ahead to ride out one slow chunk
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def chunks(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def _thread_count(n_jobs: int | None) -> int:
    """Read `n_jobs` as joblib does, -1 being every core, except that None is every core too."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if n_jobs is None:
        n_jobs = -1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a number of threads, or None for all; got {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max((cores or 1) + 1 + int(n_jobs), 1)
