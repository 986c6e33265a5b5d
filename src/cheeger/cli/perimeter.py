"""`cheeger perimeter`: measuring each specimen in turn, and writing its files."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click
import numpy as np

from cheeger.cli.borders import Ledger, headline
from cheeger.cli.inputs import in_space, point_file, refuse
from cheeger.cli.large import on_dask, one_cloud
from cheeger.cli.measuring import Findings, measure_cloud, measure_mask
from cheeger.cli.outputs import Outputs, suffix_of
from cheeger.cli.specimens import Mask, Specimen, choose_sides, first_two, specimens
from cheeger.cli.terminal import FAULTS, Terminal, describe, failure
from cheeger.io import PointSet, write_boundary
from cheeger.io.errors import ChoiceError
from cheeger.io.queries import connect
from cheeger.io.writing import BOUNDARY_SUFFIXES, TABLE_SUFFIXES, TableWriter, write_json


def run(chosen: SimpleNamespace, terminal: Terminal) -> None:
    """Measure everything in the files. A fault in one of several specimens spares the others."""
    _check_options(chosen)
    if parts := one_cloud(chosen, chosen.files):
        on_dask().perimeter(chosen, terminal, parts)
    else:
        with connect():  # one database for all the files and frames
            _run_in_memory(chosen, terminal)


def _run_in_memory(chosen: SimpleNamespace, terminal: Terminal) -> None:
    outputs = Outputs(chosen.files, chosen.plot)
    outputs.claim(chosen.output, "--output", TABLE_SUFFIXES + BOUNDARY_SUFFIXES)
    outputs.claim(chosen.distances, "--distances", TABLE_SUFFIXES)
    start, stream = first_two(specimens(chosen))
    if isinstance(start[0].content, Exception) and len(chosen.files) == 1:
        raise failure(start[0].content, start[0].file)
    batch = chosen.by is not None or len(start) > 1
    ledger = Ledger(chosen, batch)
    with contextlib.ExitStack() as stack:
        files = _Files(chosen, outputs, batch, stack)
        for specimen in stream:
            terminal.task = specimen.name if batch else ""
            try:
                specimen, found = _measure(specimen, chosen, terminal, files)
                files.add(specimen, found)
            except FAULTS as error:
                if not batch or (isinstance(error, ChoiceError) and len(chosen.files) == 1):
                    raise failure(error, specimen.file) from error
                terminal.warn(f"{specimen.name} failed: {describe(error)}")
                ledger.add_failure(specimen, describe(error))
                files.add_distances(specimen, None)
            else:
                ledger.add(specimen, found)
        terminal.task = ""
        if not ledger.failures:  # a class that is in no file or frame at all was mistyped
            choose_sides(list(ledger.classes), chosen, strict=True)
        files.finish(ledger)
    terminal.report(ledger.lines() + outputs.summary(), ledger.to_dict)
    if ledger.failures:
        raise click.exceptions.Exit(1)


def _check_options(chosen: SimpleNamespace) -> None:
    if chosen.radius is not None or chosen.volume is not None:
        chosen.method = "graph"
    if chosen.method == "graph":
        refuse(chosen, "cannot go with the graph method, --radius or --volume", "scale")
    if chosen.pool:
        refuse(chosen, "and --pool cannot go together", "by")
    if len(chosen.scale or ()) > 1:
        refuse(chosen, "needs a single --scale", "distances")


def _measure(
    specimen: Specimen, chosen: SimpleNamespace, terminal: Terminal, files: "_Files"
) -> tuple[Specimen, Findings]:
    content, alone = specimen.content, len(chosen.files) == 1
    if isinstance(content, Exception):
        raise content
    if isinstance(content, Mask):
        return specimen, measure_mask(content, chosen, terminal.progress, strict=alone)
    cloud = in_space(point_file(chosen).completed(content), chosen.box)
    # A class may be absent from one file or frame of many, and its border is then 0.
    strict = alone and (cloud.table.frame is None or not files.batch)
    found = measure_cloud(cloud, chosen, terminal.progress, strict=strict, drawn=files.need_border)
    return specimen._replace(content=cloud), found


class _Files:
    """Writes the figures, borders, distances and table that the options ask for."""

    def __init__(
        self, chosen: SimpleNamespace, outputs: Outputs, batch: bool, stack: contextlib.ExitStack
    ) -> None:
        self._chosen, self._outputs, self.batch, self._stack = chosen, outputs, batch, stack
        shaped = chosen.output is not None and suffix_of(chosen.output) in BOUNDARY_SUFFIXES
        self._border: str | None = chosen.output if shaped else None
        self._table: str | None = None if shaped else chosen.output
        self._distances: str | None = chosen.distances
        self._overlays = [path for path in chosen.plot if "{}" in path or not batch]
        if (
            batch
            and self._border
            and suffix_of(self._border) == ".ply"
            and "{}" not in self._border
        ):
            raise click.UsageError("For several borders, put {} in the name of the .ply file.")
        self._features: list[dict[str, Any]] = []
        self._writer: TableWriter | None = None
        self._pending: list[tuple[Specimen, PointSet, Any]] = []
        self.need_border = bool(
            self._border or self._distances or self._overlays or (self._table and not batch)
        )

    def add(self, specimen: Specimen, found: Findings) -> None:
        """Write what concerns one specimen."""
        drawable = _has_a_side_to_draw(specimen, found)
        if not self.batch and drawable and self._distances is None:
            self._distances, self._table = self._table, None
        if (self._distances or self._border) and not drawable:
            raise ChoiceError(
                "A border, and distances to it, need points that fill 2 or 3 coordinates, one "
                "`scale` at most, and two classes or `inside`."
            )
        paths = [self._named(path, specimen, "--plot") for path in self._overlays]
        title = specimen.name if self.batch else Path(specimen.file).name
        title += f"\n{headline(found)}"
        self._outputs.figure(paths, lambda plot: _draw(plot, specimen, found), title)
        if self._border:
            self._add_border(self._border, specimen, found.boundary)
        self.add_distances(specimen, found)

    def add_distances(self, specimen: Specimen, found: Findings | None) -> None:
        """Keep a specimen's distances until every group of its table has been measured."""
        cloud = specimen.content
        if self._distances is None or not isinstance(cloud, PointSet):
            return
        if self._pending and self._pending[0][1].table is not cloud.table:
            self._write_pending()
        if found is not None and found.boundary is not None:
            values = found.boundary.signed_distance(cloud.points, n_jobs=self._chosen.jobs)
        else:
            values = np.nan if found is None or found.borders[0][2].mixed else np.inf
        self._pending.append((specimen, cloud, values))

    def finish(self, ledger: Ledger) -> None:
        """Write what concerns all the specimens."""
        if self._pending:
            self._write_pending()
        self._outputs.rows(self._table, ledger.table_rows())
        if self._border and suffix_of(self._border) == ".geojson" and "{}" not in self._border:
            collection = {"type": "FeatureCollection", "features": self._features}
            write_json(self._outputs.ready(self._border), collection)
        summaries = [path for path in self._chosen.plot if path not in self._overlays]
        if ledger.entries:
            self._outputs.figure(summaries, ledger.draw)

    def _named(self, path: str, specimen: Specimen, option: str) -> str:
        place = specimen.place | {"file": Path(specimen.file).stem}
        name = " ".join(str(place[key]) for key in specimen.place or ["file"])
        return self._outputs.named(path, name, option) if "{}" in path else path

    def _add_border(self, path: str, specimen: Specimen, boundary: Any) -> None:
        assert isinstance(specimen.content, PointSet)
        if boundary is not None and (flat_map := specimen.content.flat_map):
            boundary = replace(boundary, vertices=flat_map.to_degrees(boundary.vertices))
        if suffix_of(path) == ".geojson" and "{}" not in path:
            features = [] if boundary is None else boundary.to_geojson()["features"]
            self._features += [each | {"properties": specimen.place} for each in features]
        elif boundary is not None:
            write_boundary(self._outputs.ready(self._named(path, specimen, "--output")), boundary)

    def _write_pending(self) -> None:
        assert self._distances is not None
        if self._writer is None:
            self._writer = self._stack.enter_context(
                TableWriter(self._outputs.ready(self._distances))
            )
        specimen, first, _ = self._pending[0]
        distances = np.full(first.table.length, np.nan)
        for _, cloud, values in self._pending:
            distances[slice(None) if cloud.rows is None else cloud.rows] = values
        self._writer.add(
            dict(self._origin(specimen, first)) | {"signed_distance": distances}, first.table
        )
        self._pending.clear()

    def _origin(self, specimen: Specimen, cloud: PointSet) -> Iterator[tuple[str, Any]]:
        if "file" in specimen.place:
            yield "file", np.full(cloud.table.length, specimen.file, object)
        if self.batch and cloud.table.frame is not None:
            yield "frame", np.full(cloud.table.length, cloud.table.frame)


def _has_a_side_to_draw(specimen: Specimen, found: Findings) -> bool:
    """Tell whether the result is one border in the plane or in space, if only an empty one."""
    if not isinstance(specimen.content, PointSet) or found.sides is None or len(found.borders) > 1:
        return False
    estimate = found.borders[0][2]
    empty = estimate.mixed or estimate.value == 0
    return found.boundary is not None or (empty and len(specimen.content.columns) in (2, 3))


def _draw(plot: Any, specimen: Specimen, found: Findings) -> Any:
    from cheeger.plot.style import two_axes

    content, ax = specimen.content, None
    if found.sides is not None and len(found.borders) > 1:
        return plot.length_curve(estimate for *_, estimate in found.borders)
    if found.sides is None and len(found.interfaces.pairs) > 1:
        ax, beside = two_axes(len(content.columns) if isinstance(content, PointSet) else 2)
        plot.interfaces(found.interfaces, ax=beside)
    if isinstance(content, Mask):
        return plot.mask(content.pixels, spacing=content.spacing, ax=ax)
    assert isinstance(content, PointSet)
    if found.boundary is None:
        return plot.classes(content.points, content.labels, names=content.columns, ax=ax)
    return plot.boundary(found.boundary, content.points, content.labels, names=content.columns)
