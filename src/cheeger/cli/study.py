"""`cheeger study`."""

import inspect
from types import SimpleNamespace
from typing import Any

import click

from cheeger import shapes, studies
from cheeger.cli.inputs import given, refuse
from cheeger.cli.outputs import Outputs
from cheeger.cli.terminal import Terminal
from cheeger.io.errors import not_found
from cheeger.io.writing import TABLE_SUFFIXES


def run(chosen: SimpleNamespace, terminal: Terminal) -> None:
    """Carry out a study, and print each claim beside what was measured."""
    outputs = Outputs([], chosen.plot)
    outputs.claim(chosen.output, "--output", TABLE_SUFFIXES)
    report = studies.run(
        chosen.name,
        shape=_shape(chosen),
        quick=not chosen.full,
        rng=chosen.seed,
        n_jobs=chosen.jobs,
        progress=terminal.progress,
    )
    outputs.rows(chosen.output, report.table)
    outputs.figure(chosen.plot, lambda _: report.plot())
    terminal.report(str(report).splitlines() + outputs.summary(), report.to_dict)


def _shape(chosen: SimpleNamespace) -> Any:
    if chosen.shape is None:
        refuse(chosen, "needs --shape", "dim")
        return None
    kinds = {
        name.casefold(): kind
        for name, kind in inspect.getmembers(shapes, inspect.isclass)
        if issubclass(kind, shapes.Shape) and not inspect.isabstract(kind)
    }
    if chosen.shape.casefold() not in kinds:
        raise not_found("shape", chosen.shape, [kind.__name__ for kind in kinds.values()])
    try:
        return kinds[chosen.shape.casefold()](**given(chosen, "dim"))
    except (TypeError, ValueError) as error:
        raise click.UsageError(f"--shape {chosen.shape} cannot be made so: {error}") from error
