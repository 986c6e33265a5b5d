"""What the commands share that measure each slide, frame or mask: their files and their account."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from cheeger import batch
from cheeger.batch import RowWriter, Specimen
from cheeger.cli.options import Batch
from cheeger.cli.outputs import Outputs, suffix_of
from cheeger.cli.terminal import Terminal, blaming, describe
from cheeger.cli.wording import column_list, counted
from cheeger.io import PointSet, write_boundary
from cheeger.io.shapes import SHAPE_SUFFIXES, features_of, write_features
from cheeger.io.writing import ROW_SUFFIXES, TABLE_SUFFIXES


def specimens(
    files: Sequence[str], options: Batch, *, labelled: bool
) -> tuple[bool, Iterator[Specimen]]:
    """Start to read, and tell whether there is only one specimen."""
    stream = batch.read(
        files,
        by=options.division(),
        frame=options.frame,
        box=options.box,
        spacing=options.spacing,
        threshold=options.threshold,
        channel=options.channel,
        axes=options.axes,
        labelled=labelled,
        **options.choices(),
    )
    with blaming(files[0]):
        first = next(stream)
    return first.alone, itertools.chain([first], stream)


class Account:
    """What has been read, and a row for each result. It keeps no points, so any trajectory fits."""

    def __init__(self, options: Batch, terminal: Terminal) -> None:
        self._options, self._terminal = options, terminal
        self.rows: list[dict[str, Any]] = []
        self.by = options.by
        self.unit: str | None = None
        self.measured = self.failures = 0
        self.notes: dict[str, None] = {}
        self.facts: dict[str, Any] = {"points": 0, "left_out": 0}
        self._readings: dict[str, None] = {}

    def add(self, specimen: Specimen, rows: Iterable[dict[str, Any]], left_out: int) -> None:
        """Record a specimen that was measured."""
        content = specimen.content
        assert content is not None
        self.measured += 1
        self._terminal.task = "" if specimen.alone else f"{self.measured:,} done;"
        self.facts["left_out"] += left_out
        self.unit = content.unit if self.measured == 1 or content.unit == self.unit else None
        unit = {"unit": content.unit} if content.unit else {}
        self.rows += [specimen.place | row | unit for row in rows]
        if isinstance(content, PointSet):
            self.by = content.by or self.by
            self.facts["points"] += len(content.points) + content.skipped
            self.facts |= {"columns": content.columns, "label": content.label}
            reading = f"in {column_list(content.columns, content.unit)}"
            reading += f", with labels in column {content.label}" * bool(content.label)
            notes = content.table.notes + ["The box is periodic."] * (content.box is not None)
            notes += [f"Only {content.by} {content.name} was taken."] * bool(
                content.by and self._options.frame is not None
            )
        else:
            self.facts |= {"shape": content.pixels.shape, "spacing": content.spacing}
            sizes = " × ".join(f"{size:g}" for size in content.spacing or [1])
            reading = f"{' × '.join(map(str, content.pixels.shape))} pixels of size {sizes}"
            reading, notes = reading + f" {content.unit}" * bool(unit), list(content.notes)
        self._readings[reading] = None
        self.notes |= dict.fromkeys(notes)

    def add_failure(self, specimen: Specimen) -> None:
        """Record, and say at once, that a specimen could not be measured."""
        assert specimen.error is not None
        self.failures += 1
        self._terminal.warn(f"{specimen.name} failed: {describe(specimen.error)}")
        self.rows.append(specimen.place | {"value": None, "error": describe(specimen.error)})

    def title(self, key: str) -> str:
        """Return the heading for a key of `Specimen.place`."""
        title = self.by if key in ("group", "frame") and self.by else key
        return title if key == "group" else title.capitalize()

    def table(self, rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        """Return rows for a file, with the groups under the name of their column."""
        taken = {name for row in rows for name in row}
        rename = {} if self.by is None or self.by in taken else {"group": self.by}
        leading = dict.fromkeys(name for row in rows if "error" not in row for name in row)
        return [
            {rename.get(name, name): value for name, value in (leading | row).items()}
            for row in rows
        ]

    def report(self, lines: list[str], content: dict[str, Any], outputs: Outputs) -> None:
        """Print what was read, `lines` and what was written; or `content` as JSON."""
        facts = {"files": self._options.files, "by": self.by, "unit": self.unit} | self.facts
        facts["notes"] = list(self.notes)
        lines = self._what_was_read() + lines
        if self.failures:
            lines.append(f"{self.failures:,} of {self.failures + self.measured:,} failed.")
        lines += [*self.notes, *outputs.summary()]
        self._terminal.report(lines, lambda: content | {"input": facts})
        if self.failures:
            raise click.exceptions.Exit(1)

    def _what_was_read(self) -> list[str]:
        files, points = self._options.files, self.facts["points"]
        name = counted(len(files), "file") if len(files) > 1 else files[0]
        rows = f"{counted(points, 'row')} " if points else ""
        left_out = counted(self.facts["left_out"], "row" if points else "pixel")
        reason = " for want of a label or a coordinate" if self.facts["left_out"] else ""
        reason = " as on neither side" if reason and self._options.outside else reason
        readings = " or ".join(list(self._readings)[:3])
        name = "standard input" if name == "-" else name
        return [f"{name}: {rows}{readings}; {left_out} left out{reason}."] * bool(self.measured)


class Delivery(contextlib.ExitStack):
    """Sorts the targets by what they hold, and writes those that concern one specimen."""

    def __init__(self, files: Sequence[str], targets: Sequence[str], options: Batch) -> None:
        super().__init__()
        self._options, self.outputs = options, Outputs(files, options.plot)
        for path in targets:
            self.outputs.claim(path, "--output", ROW_SUFFIXES + SHAPE_SUFFIXES)
        self.outputs.claim(options.distances, "--distances", ROW_SUFFIXES)
        self.tables = [path for path in targets if suffix_of(path) in TABLE_SUFFIXES]
        self.shapes = [path for path in targets if suffix_of(path) in SHAPE_SUFFIXES]
        self.rows = [path for path in targets if suffix_of(path) == ".h5ad"]
        self.rows += [options.distances] if options.distances else []
        self._writers: dict[str, RowWriter] = {}
        self._features: dict[str, list[dict[str, Any]]] = {}

    def overlays(self, alone: bool) -> list[str]:
        """Return the figures that show one specimen each."""
        return [path for path in self._options.plot if alone or "{}" in path]

    def add_figure(self, specimen: Specimen, draw: Callable[[Any], Any], headline: str) -> None:
        """Save a specimen's overlays."""
        paths = [self._named(path, specimen, "--plot") for path in self.overlays(specimen.alone)]
        name = Path(specimen.file).name if specimen.alone else specimen.name
        self.outputs.figure(paths, draw, f"{name}\n{headline}")

    def add_rows(self, specimen: Specimen, columns: Callable[[], Mapping[str, Any]]) -> None:
        """Save new columns beside a specimen's rows."""
        found = columns() if self.rows else {}
        for path in self.rows:
            if path not in self._writers:
                self._writers[path] = self.enter_context(RowWriter(self.outputs.ready(path)))
            self._writers[path].add(specimen, found)

    def add_shapes(self, specimen: Specimen, shapes: Any) -> None:
        """Save a specimen's border or regions, if it has any."""
        flat_map = specimen.content.flat_map if isinstance(specimen.content, PointSet) else None
        pixel_size = self._options.pixel_size or 1.0
        for path in self.shapes:
            if suffix_of(path) == ".geojson" and "{}" not in path:
                features = [] if shapes is None else features_of(shapes, flat_map, pixel_size)
                self._features.setdefault(path, []).extend(
                    each | {"properties": specimen.place | each["properties"]} for each in features
                )
            elif not specimen.alone and "{}" not in path:
                raise click.UsageError(
                    "For several specimens, put {} in the name of the .ply file."
                )
            elif shapes is not None:
                target = self.outputs.ready(self._named(path, specimen, "--output"))
                write_boundary(target, shapes, flat_map=flat_map, pixel_size=pixel_size)

    def finish(self, alone: bool, draw: Callable[[Any], Any] | None) -> None:
        """Save the shapes of all the specimens, and the figures that `draw` makes of them all."""
        for path, features in self._features.items():
            write_features(self.outputs.ready(path), features)
        if draw is not None:
            summaries = [path for path in self._options.plot if path not in self.overlays(alone)]
            self.outputs.figure(summaries, draw)

    def _named(self, path: str, specimen: Specimen, option: str) -> str:
        place = specimen.place | {"file": Path(specimen.file).stem}
        name = " ".join(str(place[key]) for key in specimen.place or ["file"])
        return self.outputs.named(path, name, option) if "{}" in path else path
