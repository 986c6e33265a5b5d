"""`cheeger perimeter`."""

import contextlib
from collections.abc import Iterator
from functools import partial
from typing import Any

from cheeger import batch
from cheeger.batch import Borders, Specimen
from cheeger.cli.batches import Account, Delivery, specimens
from cheeger.cli.border_report import BorderReport, headline
from cheeger.cli.commands import Perimeter
from cheeger.cli.inputs import IN_MEMORY, find_files, on_dask
from cheeger.cli.terminal import Terminal, blaming
from cheeger.io import PointSet
from cheeger.io.errors import ChoiceError, refuse
from cheeger.io.queries import connect


def run(options: Perimeter, terminal: Terminal) -> None:
    """Measure everything in the files. A fault in one of several specimens spares the others."""
    if len(options.scale or ()) > 1:
        refuse("needs a single `scale`", distances=options.distances)
    files, in_pieces = find_files(options.files, options)
    account, delivery = Account(options, terminal), Delivery(files, options.output, options)
    with _opened(files, in_pieces, options, terminal, delivery) as (alone, stream), delivery:
        # The one result of one table goes beside its rows, unless those have a file of their own.
        beside = alone and not in_pieces and not delivery.rows
        wanted = (
            delivery.rows,
            delivery.shapes,
            delivery.overlays(alone),
            beside and delivery.tables,
        )
        job = _job(options, terminal, draw=any(wanted))
        report = BorderReport(options, account, job.counts_edges)
        with blaming(files[0] if len(files) == 1 else ""):
            for specimen, found in job.run(stream):
                if found is None:
                    account.add_failure(specimen)
                    delivery.add_rows(specimen, dict)
                    continue
                report.add(specimen, found)
                if beside and isinstance(specimen.content, PointSet) and _drawn(specimen, found):
                    delivery.rows, delivery.tables = delivery.tables, []
                _deliver(specimen, found, delivery, options)
        for path in delivery.tables:
            delivery.outputs.rows(path, account.table(account.rows))
        delivery.finish(alone, report.draw if report.entries else None)
    account.report(report.lines(), report.to_dict(), delivery.outputs)


@contextlib.contextmanager
def _opened(
    files: list[str], in_pieces: bool, options: Perimeter, terminal: Terminal, delivery: Delivery
) -> Iterator[tuple[bool, Iterator[Specimen]]]:
    if not in_pieces:
        with connect():  # one database for all the files and frames
            yield specimens(files, options, labelled=True)
        return
    refuse(IN_MEMORY, plot=options.plot, scale=options.scale, distances=options.distances)
    refuse(f"of this kind {IN_MEMORY}", output=(*delivery.shapes, *delivery.rows))
    refuse(
        "is for masks, and these are points", spacing=options.spacing, threshold=options.threshold
    )
    with on_dask(options, options):
        cloud = batch.read_chunked(
            files,
            box=options.box,
            pool=options.pool,
            progress=terminal.progress,
            **options.choices(),
        )
        yield True, iter([cloud])


def _job(options: Perimeter, terminal: Terminal, *, draw: bool) -> batch.Perimeter:
    return batch.Perimeter(
        inside=options.inside,
        outside=options.outside,
        scale=options.scale,
        method=options.method,
        radius=options.radius,
        volume=options.volume,
        draw=draw,
        periodic=options.periodic,
        dim=options.dim,
        n_jobs=options.jobs,
        progress=terminal.progress,
    )


def _deliver(specimen: Specimen, found: Borders, delivery: Delivery, options: Perimeter) -> None:
    if (delivery.rows or delivery.shapes) and not _drawn(specimen, found):
        raise ChoiceError(
            "A border, and distances to it, need points that fill 2 or 3 coordinates, one `scale` "
            "at most, and two classes or `inside`."
        )
    delivery.add_figure(specimen, partial(_draw, specimen, found), headline(found, specimen))
    delivery.add_shapes(specimen, found.boundary)
    points = getattr(specimen.content, "points", ())
    delivery.add_rows(
        specimen, lambda: {"signed_distance": found.signed_distance(points, n_jobs=options.jobs)}
    )


def _drawn(specimen: Specimen, found: Borders) -> bool:
    """Tell whether the result is one border in the plane or in space, if only an empty one."""
    if found.boundary is not None or found.interfaces is not None or len(found.borders) > 1:
        return found.boundary is not None
    estimate, content = found.borders[0].estimate, specimen.content
    flat_or_solid = isinstance(content, PointSet) and len(content.columns) in (2, 3)
    return flat_or_solid and (estimate.mixed or estimate.value == 0)


def _draw(specimen: Specimen, found: Borders, plot: Any) -> Any:
    from cheeger.plot.style import two_axes

    content, ax = specimen.content, None
    assert content is not None
    if found.interfaces is None and len(found.borders) > 1:
        return plot.length_curve(border.estimate for border in found.borders)
    if found.interfaces is not None and len(found.interfaces.pairs) > 1:
        ax, beside = two_axes(len(content.columns) if isinstance(content, PointSet) else 2)
        plot.interfaces(found.interfaces, ax=beside)
    if not isinstance(content, PointSet):
        return plot.mask(content.pixels, spacing=content.spacing, ax=ax)
    if found.boundary is None:
        return plot.classes(content.points, content.labels, names=content.columns, ax=ax)
    return plot.boundary(found.boundary, content.points, content.labels, names=content.columns)
