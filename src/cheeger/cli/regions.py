"""`cheeger regions`."""

from functools import partial
from typing import Any

import numpy as np

from cheeger import batch
from cheeger.batch import Pieces, Specimen
from cheeger.cli.batches import Account, Delivery, drawing, question, specimens
from cheeger.cli.commands import Regions
from cheeger.cli.inputs import find_files
from cheeger.cli.terminal import Terminal, blaming
from cheeger.cli.wording import in_unit, number, table, volume_heading, with_interval
from cheeger.io import PointSet
from cheeger.io.errors import ChoiceError
from cheeger.io.queries import connect

_CLASSES_SHOWN = 200  # the totals of a label image's thousands of objects would repeat its table


def run(options: Regions, terminal: Terminal) -> None:
    """Find the pieces of each class in everything that the files hold."""
    files, in_pieces = find_files(options.files)
    if in_pieces:
        raise ChoiceError("`regions` needs the points in memory. Name the files one by one.")
    account, delivery = Account(options, terminal), Delivery(files, options.output, options)
    totals: list[dict[str, Any]] = []
    with connect(), delivery, blaming(files[0] if len(files) == 1 else ""):
        labelled = bool(options.inside) or (False if options.free else None)
        first, stream = specimens(files, options, labelled=labelled)
        job = batch.Regions(
            **question(options, terminal),
            distances=options.distances is not None,
            scale=options.scale,
            min_volume=options.min_volume or 0.0,
            fill=options.fill,
        )
        for specimen, found in job.run(stream):
            if found is None:
                account.add_failure(specimen)
                delivery.add_rows(specimen, {})
                continue
            account.add(specimen, found.rows(), found.left_out, found.depths.bands)
            if len(found.names) <= _CLASSES_SHOWN or options.json:
                totals += [specimen.place | row for row in _totals(found)]
            delivery.add_figure(specimen, partial(_draw, specimen, found), "")
            delivery.add_shapes(specimen, found)
            pieces = (
                {"piece": np.where(found.piece < 0, np.array(None), found.piece)}
                if delivery.rows
                else {}
            )
            delivery.add_rows(specimen, pieces | found.depths.columns())
        delivery.finish(
            account, first.alone, partial(_draw_totals, totals, account) if totals else None
        )
    lines = _lines(totals, account) or [f"{len(account.rows):,} pieces, which `output` gives."]
    classes = [row | {"volume": row["volume"].to_dict()} for row in totals]
    account.report(lines, {"classes": classes, "pieces": account.rows}, delivery.outputs)


def _totals(found: Pieces) -> list[dict[str, Any]]:
    """Add up the pieces of each class."""
    columns, regions = found.regions.table, found.regions
    members: dict[Any, list[int]] = {label: [] for label in found.names}
    for piece, label in enumerate(columns["label"].tolist()):
        members[label].append(piece)
    return [
        {
            "label": found.names[label],
            "pieces": len(rows),
            "volume": regions.volume(label),
            "closed_perimeter": columns["closed_perimeter"][rows].sum(),
            "sphericity": columns["sphericity"][rows[0]] if rows else np.nan,
            "touches_edge": bool(columns["touches_edge"][rows].any()),
        }
        for label, rows in members.items()
    ]


def _lines(totals: list[dict[str, Any]], account: Account) -> list[str]:
    if not totals:
        return []
    dim, places = totals[0]["volume"].dim, account.places(totals)
    size = volume_heading(dim, account.unit)
    around = ("Perimeter" if dim == 2 else "Surface") + in_unit(account.unit, dim - 1, " ({})")
    header = [
        *map(account.title, places),
        "Class",
        "Pieces",
        size,
        "95% interval",
        around,
        "Sphericity of largest",
        "",
    ]
    rows = [
        (
            *(row.get(key, "") for key in places),
            "all" if row["label"] is None else row["label"],
            f"{row['pieces']:,}",
            *with_interval(row["volume"]),
            number(row["closed_perimeter"]),
            f"{row['sphericity']:.3f}".replace("nan", "-"),
            "at the edge" * row["touches_edge"],
        )
        for row in totals
    ]
    return table(header, rows)


def _draw(specimen: Specimen, found: Pieces, plot: Any) -> Any:
    content = specimen.content
    ax, shown = drawing(specimen, found.depths.bands, plot)
    if not isinstance(content, PointSet):
        return plot.regions(found.regions, ax=ax)
    inside = (
        found.regions.table["label"][found.chosen[0]]
        if 0 < len(found.chosen) < len(found.regions.table["n"])
        else None
    )
    return plot.regions(
        found.regions, content.points, content.labels, inside=inside, ax=ax, **shown
    )


def _draw_totals(totals: list[dict[str, Any]], account: Account, plot: Any) -> Any:
    """Draw each class's volume against time, or in a row for each slide."""
    places = account.places(totals)
    ax: Any = None
    for label in dict.fromkeys(row["label"] for row in totals):
        rows = [row for row in totals if row["label"] == label]
        where = [
            row["frame"]
            if places == ["frame"]
            else " ".join(str(row.get(key, "")) for key in places)
            for row in rows
        ]
        name = ", ".join(map(account.title, places))
        ax = plot.series(where, [row["volume"] for row in rows], name=name, label=str(label), ax=ax)
    ax.set_ylabel(volume_heading(totals[0]["volume"].dim, account.unit))
    return ax
