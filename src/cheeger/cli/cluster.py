"""`cheeger cluster`."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from cheeger._core.arrays import Integers
from cheeger._core.labels import MISSING
from cheeger._core.workers import Workers
from cheeger.cli.inputs import Graph, given, point_file, points_or_graph, refuse, what_was_read
from cheeger.cli.outputs import LABEL_SUFFIXES, Outputs
from cheeger.cli.terminal import Terminal, blaming
from cheeger.cli.wording import counted, number, table
from cheeger.cluster.arguments import as_request, as_table
from cheeger.cluster.fitting import find_clusters
from cheeger.io import PointSet
from cheeger.io.source import InputFile


def run(chosen: SimpleNamespace, terminal: Terminal) -> None:
    """Cluster the file's points or graph, and label the rows of other files."""
    outputs = Outputs([chosen.file, *(new for new, _ in chosen.predict)], chosen.plot)
    outputs.claim(chosen.output, "--output", LABEL_SUFFIXES)
    for _, target in chosen.predict:
        outputs.claim(target, "--predict's output", LABEL_SUFFIXES)
    name, content = points_or_graph(chosen)
    if isinstance(content, Graph):
        refuse(chosen, "is for points, and this is a graph", "predict", "metric", "n_neighbors")
        data, affinity, columns, newcomers = content.adjacency, "precomputed", None, []
    else:
        data, affinity, columns = content.points, "nearest_neighbors", content.columns
        newcomers = [(_read_like(content, new, chosen), target) for new, target in chosen.predict]
    request = as_request(
        **given(chosen, "n_clusters", "metric", "objective", "effort", "n_neighbors", "min_size"),
        affinity=affinity,
        random_state=chosen.seed,
    )
    workers = Workers(chosen.jobs, terminal.progress)
    found, _ = find_clusters(as_table(data, affinity), request, workers)
    lines, facts = what_was_read(name, content)
    summary = found.to_dict() | _agreement(content, found.labels) | {"input": facts}
    headline = counted(found.n_clusters, "cluster")
    outputs.labels(chosen.output, content, "cluster", found.labels)
    for cloud, target in newcomers:
        terminal.progress("labelling new rows")
        predicted = found.predict(as_table(cloud.points, affinity), Workers(chosen.jobs))
        outputs.labels(target, cloud, "cluster", predicted)
    outputs.figure(
        chosen.plot, lambda plot: plot.clusters(found.labels, data, names=columns), headline
    )
    terminal.report(lines + _details(summary, found.evidence) + outputs.summary(), lambda: summary)


def _read_like(fitted: PointSet, path: str, chosen: SimpleNamespace) -> PointSet:
    """Read new rows: by the fitted columns' names where both files have a header."""
    with blaming(path):
        source, reading = InputFile(path), replace(point_file(chosen), label=None)
        cloud = reading.one_cloud(source)
        if fitted.table.named and cloud.table.named and cloud.columns != fitted.columns:
            cloud = replace(reading, columns=fitted.columns).one_cloud(source)
        if len(cloud.columns) != len(fitted.columns):
            raise ValueError(
                f"It has {counted(len(cloud.columns), 'feature')}, but the clustered rows have "
                f"{len(fitted.columns):,}. Give them as `columns`."
            )
        return cloud


def _agreement(content: PointSet | Graph, clusters: Any) -> dict[str, float]:
    if isinstance(content, Graph) or content.coded is None or len(content.coded.values) < 2:
        return {}
    known = content.coded.codes != MISSING
    return {"adjusted_rand_index": _adjusted_rand(content.coded.codes[known], clusters[known])}


def _adjusted_rand(one: Integers, other: Integers) -> float:
    """Return the share of pairs on which two labellings agree, from 0 by chance to 1 for all."""

    def pairs_within(labels: Integers) -> float:
        sizes = np.unique(labels, return_counts=True)[1]
        return float(sizes @ (sizes - 1)) / 2

    first, second = pairs_within(one), pairs_within(other)
    both = pairs_within(one.astype(np.int64) * (other.max() + 1) + other)
    chance, most = first * second / pairs_within(np.zeros_like(one)), (first + second) / 2
    return 1.0 if both == most else (both - chance) / (most - chance)


def _details(summary: dict[str, Any], evidence: Any) -> list[str]:
    sizes = np.array(summary["sizes"])
    found = f"{counted(len(sizes), 'cluster')}; the {summary['objective']} objective is"
    rows = [(at, f"{size:,}", f"{size / sizes.sum():.1%}") for at, size in enumerate(sizes)]
    lines = [f"{found} {number(summary['value'])}.", *table(["Cluster", "Size", "Share"], rows)]
    if summary["set_aside"]:
        lines.append(f"{counted(summary['set_aside'], 'stray point')} joined the nearest cluster.")
    if evidence is not None:
        best = np.argsort(-evidence.scores, kind="stable")[:4]
        scores = [f"{evidence.n_clusters[at]} ({evidence.scores[at]:.3g})" for at in best]
        lines.append(f"The numbers of clusters that scored highest: {', '.join(scores)}.")
    if "adjusted_rand_index" in summary:
        index = summary["adjusted_rand_index"]
        lines.append(f"Agreement with the labels (adjusted Rand index): {index:.3f}.")
    return lines
