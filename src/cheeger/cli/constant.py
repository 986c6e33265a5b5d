"""`cheeger constant`."""

from types import SimpleNamespace

import cheeger
from cheeger.cli.inputs import in_its_box, point_file, what_was_read
from cheeger.cli.outputs import Outputs
from cheeger.cli.terminal import Terminal, blaming
from cheeger.cli.wording import number, table, with_interval
from cheeger.io.writing import TABLE_SUFFIXES


def run(chosen: SimpleNamespace, terminal: Terminal) -> None:
    """Estimate the Cheeger constant, or the isoperimetric profile, of the file's points."""
    outputs = Outputs([chosen.file], chosen.plot)
    outputs.claim(chosen.output, "--output", TABLE_SUFFIXES)
    with blaming(chosen.file):
        cloud = in_its_box(point_file(chosen).one_cloud(chosen.file, chosen.frame), chosen.box)
    lines, facts = what_was_read(chosen.file, cloud)
    settings = {"dim": chosen.dim, "domain": cloud.box, "rng": chosen.seed, "n_jobs": chosen.jobs}
    if chosen.profile:
        profile = cheeger.isoperimetric_profile(
            cloud.points, progress=terminal.progress, **settings
        )
        summary = profile.to_dict()
        pairs = list(zip(profile.fractions.tolist(), profile.perimeters.tolist(), strict=True))
        cells = [(f"{share:.1%}", number(length)) for share, length in pairs]
        lines += table(["Share of the volume", "Least perimeter"], cells)
        outputs.rows(chosen.output, [{"fraction": a, "perimeter": b} for a, b in pairs])
        outputs.figure(chosen.plot, lambda plot: plot.profile(profile))
    else:
        estimate = cheeger.cheeger_constant(cloud.points, progress=terminal.progress, **settings)
        summary = estimate.to_dict()
        value, interval = with_interval(estimate)
        lines += [f"Cheeger constant: {value} per unit length (95% interval {interval})"]
        lines += [f"The points were taken to fill {estimate.dim} dimensions."]
        if not estimate.resolved:
            lines += ["The sample is too coarse for the shape, so the interval is widened."]
        outputs.rows(chosen.output, [summary])
        outputs.figure(
            chosen.plot,
            lambda plot: plot.cut(cheeger.cut(cloud.points, **settings), names=cloud.columns),
            f"Cheeger constant: {value}",
        )
    terminal.report(lines + outputs.summary(), lambda: summary | {"input": facts})
