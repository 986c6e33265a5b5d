"""`cheeger constant`."""

from types import SimpleNamespace
from typing import Any

import numpy as np

import cheeger
from cheeger.cli.inputs import in_space, one_specimen, what_was_read
from cheeger.cli.outputs import LABEL_SUFFIXES, Outputs
from cheeger.cli.terminal import Terminal, blaming
from cheeger.cli.wording import counted, number, table, with_interval
from cheeger.io.source import InputFile
from cheeger.io.writing import TABLE_SUFFIXES
from cheeger.plot.words import quantity


def run(chosen: SimpleNamespace, terminal: Terminal) -> None:
    """Estimate the Cheeger constant, or the isoperimetric profile, of the file's points."""
    outputs = Outputs([chosen.file], chosen.plot)
    outputs.claim(chosen.output, "--output", TABLE_SUFFIXES if chosen.profile else LABEL_SUFFIXES)
    with blaming(chosen.file):
        cloud = in_space(one_specimen(InputFile(chosen.file, chosen.format), chosen), chosen.box)
    lines, facts = what_was_read(chosen.file, cloud)
    estimator = cheeger.isoperimetric_profile if chosen.profile else cheeger.cheeger_constant
    result: Any = estimator(
        cloud.points,
        dim=chosen.dim,
        domain=cloud.box,
        rng=chosen.seed,
        n_jobs=chosen.jobs,
        progress=terminal.progress,
    )
    if chosen.profile:
        lines += _profile(result)
        outputs.rows(chosen.output, result.to_dict()["results"])
        outputs.figure(chosen.plot, lambda plot: plot.profile(result))
    else:
        lines += _constant(result)
        outputs.labels(chosen.output, cloud, "side", result.labels)
        sides = np.array(["larger side", "smaller side"], object)[result.labels.astype(int)]
        outputs.figure(
            chosen.plot,
            lambda plot: plot.classes(cloud.points, sides, names=cloud.columns),
            f"Cheeger constant: {with_interval(result)[0]}",
        )
    terminal.report(lines + outputs.summary(), lambda: result.to_dict() | {"input": facts})


def _constant(result: Any) -> list[str]:
    value, interval = with_interval(result)
    lines = [
        f"Cheeger constant: {value} per unit length (95% interval {interval})",
        f"The shape has {counted(result.dim, 'dimension')} and volume {number(result.volume)}. A "
        f"perimeter of {number(result.perimeter)} parts {result.fraction:.1%} of it from the rest.",
    ]
    if not result.resolved:
        lines.append("Not resolved: the sample is too coarse for the shape.")
    return lines + [result.note] * bool(result.note)


def _profile(result: Any) -> list[str]:
    rows = [
        (f"{share:.1%}", *with_interval(estimate))
        for share, estimate in zip(result.fractions, result.estimates, strict=True)
    ]
    return table(["Share", f"Least {quantity(result.dim).lower()}", "95% interval"], rows)
