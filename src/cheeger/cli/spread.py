"""`cheeger perimeter` and `cheeger cut` for one cloud in many pieces, on Dask."""

import contextlib
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import click
import numpy as np
from dask.utils import parse_bytes
from distributed import Client, KilledWorker

import cheeger
from cheeger.cli.borders import Ledger
from cheeger.cli.cut import cut_of, report_cut
from cheeger.cli.inputs import refuse
from cheeger.cli.lazy import LazyCloud
from cheeger.cli.measuring import Findings
from cheeger.cli.outputs import Outputs
from cheeger.cli.specimens import Specimen, choose_sides, refuse_mask_options
from cheeger.cli.terminal import Terminal
from cheeger.distributed.local import local_cluster
from cheeger.io.errors import ChoiceError, listed
from cheeger.io.writing import TABLE_SUFFIXES

_IN_MEMORY = "needs the points in memory, and these are read in pieces"
_OF_ONE_FILE = ("plot", "frame", "key", "format", "decimal", "samples")
_LEAST_MEMORY = 500e6  # bytes: a worker takes half of this before it holds a point


def perimeter(chosen: SimpleNamespace, terminal: Terminal, files: Sequence[str]) -> None:
    """Measure the borders in the cloud."""
    refuse(chosen, _IN_MEMORY, *_OF_ONE_FILE, "scale", "by", "distances")
    refuse_mask_options(chosen)
    outputs = Outputs(files, ())
    outputs.claim(chosen.output, "--output", TABLE_SUFFIXES)
    with _cluster(chosen):
        cloud = LazyCloud(files, chosen, terminal.progress, labelled=True)
        found = _measure(cloud, chosen, terminal)
    ledger = Ledger(chosen, batch=False)
    ledger.add(Specimen(files[0], {}, cloud.described), found)
    outputs.rows(chosen.output, ledger.table_rows())
    terminal.report(ledger.lines() + outputs.summary(), ledger.to_dict)


def cut(chosen: SimpleNamespace, terminal: Terminal, files: Sequence[str]) -> None:
    """Cut the cloud in two."""
    refuse(chosen, _IN_MEMORY, *_OF_ONE_FILE, "n_neighbors", "lower_bound")
    outputs = Outputs(files, ())
    outputs.claim(chosen.output, "--output", (".parquet", ".npy"))
    with _cluster(chosen):
        cloud = LazyCloud(files, chosen, terminal.progress, labelled=False)
        result = cut_of(cloud.described.points, cloud.described.box, chosen, terminal)
        if chosen.output is not None:
            cloud.write_sides(outputs.ready(chosen.output), result.labels)
        report_cut(result, (chosen.file, cloud.described), chosen, outputs, terminal)


def _measure(cloud: LazyCloud, chosen: SimpleNamespace, terminal: Terminal) -> Findings:
    classes, points = cloud.classes, cloud.described.points
    found = Findings(classes, choose_sides(classes, chosen, strict=True), bool(chosen.outside))
    found.left_out = cloud.described.skipped
    settings: dict[str, Any] = {"dim": chosen.dim, "domain": cloud.described.box}
    settings |= {"n_jobs": chosen.jobs, "progress": terminal.progress}
    if found.sides is None:
        if chosen.method == "graph":
            raise ChoiceError(f"Give one of the classes {listed(classes)} as `inside`.")
        labels = cloud.labels(np.array([*classes, None], object))
        found.add_pairs(cheeger.interfaces(points, labels, **settings))
        found.left_out += found.interfaces.apart.left_out
        return found
    side = dict.fromkeys(found.sides.outside, 0.0) | dict.fromkeys(found.sides.inside, 1.0)
    labels = cloud.labels(np.array([side.get(label, np.nan) for label in (*classes, None)], "f4"))
    if chosen.method == "graph":
        settings |= {"radius": chosen.radius, "volume": chosen.volume}
        estimate = cheeger.graph_perimeter(points, labels, **settings)
    else:
        estimate = cheeger.perimeter(points, labels, **settings)
    found.left_out += estimate.left_out
    found.add(estimate)
    return found


@contextlib.contextmanager
def _cluster(chosen: SimpleNamespace) -> Iterator[None]:
    """Join or start the cluster that the options ask for. With none, Dask uses threads."""
    with contextlib.ExitStack() as stack:
        if chosen.scheduler is not None:
            stack.enter_context(Client(chosen.scheduler))
        elif chosen.workers or chosen.memory_limit:
            limit = "auto" if chosen.memory_limit is None else _as_bytes(chosen.memory_limit)
            stack.enter_context(Client(stack.enter_context(local_cluster(chosen.workers, limit))))
        try:
            yield
        except KilledWorker:
            raise MemoryError("Workers died again and again. Raise their `memory_limit`.") from None


def _as_bytes(size: str) -> int:
    with contextlib.suppress(ValueError):
        if (count := parse_bytes(size)) >= _LEAST_MEMORY:
            return int(count)
    raise click.UsageError(f"--memory-limit must be a size such as 2GB, from 500MB; got {size!r}.")
