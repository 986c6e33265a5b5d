"""Opening the files that a command was given, and saying what was read."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import click
import numpy as np

from cheeger.cli.terminal import blaming
from cheeger.cli.wording import column_list, counted
from cheeger.geometry.box import Box
from cheeger.io import GraphFile, PointFile, PointSet, read_graph_file
from cheeger.io.axes import axis_of
from cheeger.io.errors import ChoiceError, listed
from cheeger.io.formats import DEFAULT_SAMPLES, holds_graph
from cheeger.io.point_set import stacked_specimens
from cheeger.io.source import InputFile


def point_file(chosen: SimpleNamespace, *, labelled: bool = False) -> PointFile:
    """Return the choices for reading points that the options make."""
    return PointFile(
        chosen.columns,
        chosen.label,
        chosen.key,
        chosen.decimal,
        chosen.format,
        chosen.samples or DEFAULT_SAMPLES,
        chosen.skip_incomplete,
        labelled=labelled,
    )


def points_or_graph(chosen: SimpleNamespace) -> tuple[str, PointSet | GraphFile]:
    """Read the command's one file, and return its name and its content."""
    with blaming(chosen.file):
        source = InputFile(chosen.file, chosen.format)
        if chosen.columns is None and holds_graph(source):
            refuse(chosen, "is for points, and this is a graph", "pool")
            graph = read_graph_file(source)
            return source.name, graph._replace(vertex_weights=None) if chosen.unweighted else graph
        refuse(chosen, "is for graphs, and these are points", "unweighted")
        return source.name, one_specimen(source, chosen)


def one_specimen(source: InputFile, chosen: SimpleNamespace) -> PointSet:
    """Read one cloud, and refuse to lay the places of several slides over each other.

    Features, unlike places, mean the same on every slide.
    """
    cloud = point_file(chosen).one_cloud(source, chosen.frame)
    if chosen.frame is not None:
        refuse(chosen, "and --frame cannot go together", "pool")
        cloud.table.notes += [f"Only {cloud.by} {cloud.name} was taken."] * bool(cloud.by)
    elif not chosen.pool and all(map(axis_of, cloud.columns)) and (by := stacked_specimens(cloud)):
        raise ChoiceError(
            f"The rows come from several specimens, by {listed(by)}, which lie on top of each "
            "other. Take one with `frame`, counted from 0, or give `pool` to join them."
        )
    return cloud


def in_space(cloud: PointSet, sides: tuple[float, ...] | None) -> PointSet:
    """Make a cloud fit to be measured: in its periodic box, with no flat axis and no degrees."""
    axes = cloud.points.shape[1]
    box = box_of(sides, axes) or cloud.box
    cloud = replace(cloud, box=box if box and any(box.periodic) else None)
    cloud = cloud.without_flat_axes() if axes == 3 else cloud
    return cloud if cloud.box else cloud.in_metres()


def box_of(sides: tuple[float, ...] | None, axes: int) -> Box | None:
    """Return the periodic box of --box, if that was given."""
    if sides is not None and len(sides) not in (1, axes):
        raise ChoiceError(f"`box` has {len(sides)} sides, but the points have {axes} coordinates.")
    return None if sides is None else Box(np.zeros(axes), sides, periodic=True)


def refuse(chosen: SimpleNamespace, reason: str, *names: str) -> None:
    """Stop if any of these options, which would have no effect, was given."""
    for name in names:
        value = getattr(chosen, name)
        if value is not False and value not in (None, ()):  # 0 equals False, but was given
            raise click.UsageError(f"--{name.replace('_', '-')} {reason}.")


def given(chosen: SimpleNamespace, *names: str) -> dict[str, Any]:
    """Return those of some options that were given, so that the rest keep their defaults."""
    return {name: getattr(chosen, name) for name in names if getattr(chosen, name) is not None}


def what_was_read(name: str, content: PointSet | GraphFile) -> tuple[list[str], dict[str, Any]]:
    """Say what a file held, in words and for JSON."""
    if isinstance(content, GraphFile):
        matrix = content.adjacency
        edges = ((matrix != 0) + (matrix != 0).T).nnz - np.count_nonzero(matrix.diagonal())
        facts = {"file": name, "vertices": len(content.ids), "edges": edges // 2}
        facts["vertex_weights"] = weighted = content.vertex_weights is not None
        lines = [f"{name}: {len(content.ids):,} vertices, {counted(edges // 2, 'edge')}."]
        note = "Sides are measured by the file's vertex weights; `unweighted` would count vertices."
        return lines + [note] * weighted, facts
    labels = "" if content.label is None else f", with labels in column {content.label}"
    line = (
        f"{name}: {counted(len(content.points), 'point')} in {column_list(content.columns)}"
        f"{labels}; {counted(content.skipped, 'row')} left out."
    )
    facts = {"file": name, "columns": content.columns, "label": content.label}
    facts |= {"left_out": content.skipped, "notes": content.table.notes}
    return [line, *content.table.notes], facts
