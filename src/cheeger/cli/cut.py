"""`cheeger cut`."""

from types import SimpleNamespace
from typing import Any

import cheeger
from cheeger.cli.inputs import given, in_space, points_or_graph, refuse, what_was_read
from cheeger.cli.large import on_dask, one_cloud
from cheeger.cli.outputs import LABEL_SUFFIXES, Outputs
from cheeger.cli.terminal import Terminal
from cheeger.cli.wording import number
from cheeger.geometry.box import Box
from cheeger.io import GraphFile, PointSet
from cheeger.partition.twoway.objective import BY_DEGREE

_NAMES = {
    "cheeger": "Cheeger ratio",
    "ratio": "Ratio cut",
    "normalized": "Normalised cut",
    "conductance": "Conductance",
    "modularity": "Modularity objective",
}


def run(chosen: SimpleNamespace, terminal: Terminal) -> None:
    """Cut the file's points or graph in two."""
    if chosen.radius is not None:
        refuse(chosen, "and --radius are two ways to join points: give one", "n_neighbors")
    if chosen.objective != "modularity":
        refuse(chosen, "needs --objective modularity", "gamma")
    if parts := one_cloud(chosen, [chosen.file]):
        on_dask().cut(chosen, terminal, parts)
        return
    outputs = Outputs([chosen.file], chosen.plot)
    outputs.claim(chosen.output, "--output", LABEL_SUFFIXES)
    name, content = points_or_graph(chosen)
    if isinstance(content, GraphFile):
        reason = "is for points, and this is a graph"
        refuse(chosen, reason, "radius", "n_neighbors", "kernel", "dim", "box", "label")
        if chosen.objective in BY_DEGREE:  # which weighs each vertex by its edges instead
            content = content._replace(vertex_weights=None)
        data, domain, columns, weights = content.adjacency, None, None, content.vertex_weights
    else:
        content = in_space(content, chosen.box)
        data, domain, columns, weights = content.points, content.box, content.columns, None
    result = cut_of(data, domain, chosen, terminal, weights)
    outputs.labels(chosen.output, content, "side", result.labels)
    outputs.figure(chosen.plot, lambda plot: plot.cut(result, data, names=columns), _title(result))
    report_cut(result, (name, content), chosen, outputs, terminal)


def cut_of(
    data: Any,
    domain: Box | None,
    chosen: SimpleNamespace,
    terminal: Terminal,
    vertex_weights: Any = None,
) -> "cheeger.Cut":
    """Make the cut that the options ask for."""
    return cheeger.cut(
        data,
        **given(chosen, "objective", "effort", "radius", "n_neighbors", "kernel", "min_size"),
        **given(chosen, "gamma", "dim"),
        vertex_weights=vertex_weights,
        domain=domain,
        rng=chosen.seed,
        n_jobs=chosen.jobs,
        progress=terminal.progress,
    )


def report_cut(
    result: "cheeger.Cut",
    read: tuple[str, PointSet | GraphFile],
    chosen: SimpleNamespace,
    outputs: Outputs,
    terminal: Terminal,
) -> None:
    """Print what was read, the cut, and what was written."""
    bound = {"lower_bound": result.lower_bound()} if chosen.lower_bound else {}
    lines, facts = what_was_read(*read)
    lines += [_title(result) + (", proved the least." if result.optimal else ""), *_details(result)]
    lines += [f"No cut is below {number(value)}." for value in bound.values()]
    terminal.report(lines + outputs.summary(), lambda: result.to_dict() | bound | {"input": facts})


def _title(result: "cheeger.Cut") -> str:
    return f"{_NAMES[result.objective]}: {number(result.value)}"


def _details(result: "cheeger.Cut") -> list[str]:
    whole = float(result.cut_size).is_integer()
    weight = f"{result.cut_size:,.0f}" if whole else number(result.cut_size)
    lines = [f"A cut of weight {weight} parts {result.sizes[0]:,} from {result.sizes[1]:,}."]
    if result.radius is not None:
        lines.append(f"Points were joined within a radius of {number(result.radius)}.")
    if result.n_neighbors is not None:
        lines.append(f"Each point was joined to its {result.n_neighbors} nearest neighbours.")
    return lines + [result.note] * bool(result.note)
