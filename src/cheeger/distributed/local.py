"""A cluster of processes on this machine, which nothing outside it can reach."""

import logging

from distributed import LocalCluster

_LOOPBACK = "127.0.0.1"


def local_cluster(workers: int | None, memory_limit: str | int = "auto") -> LocalCluster:
    """Start workers of one thread each, by default one for each core, with no dashboard."""
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        memory_limit=memory_limit,
        host=_LOOPBACK,
        dashboard_address=None,
        # The scheduler serves its health over HTTP regardless, by default on one fixed port.
        scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
        silence_logs=logging.CRITICAL,  # a task's error reaches the caller, who reports it once
    )
