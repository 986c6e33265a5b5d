"""`cheeger cluster`."""

from dataclasses import replace
from typing import Any, NamedTuple

import click
import numpy as np

from cheeger._core.arrays import Integers
from cheeger._core.labels import MISSING
from cheeger._core.workers import Workers
from cheeger.cli.commands import Cluster
from cheeger.cli.inputs import NOT_FOR_GRAPHS, points_or_graph, what_was_read
from cheeger.cli.options import given
from cheeger.cli.outputs import LABEL_SUFFIXES, Outputs
from cheeger.cli.terminal import Terminal, blaming
from cheeger.cli.wording import counted, number, table
from cheeger.cluster.arguments import as_request, as_table
from cheeger.cluster.fitting import find_clusters
from cheeger.cluster.sources import Labeller
from cheeger.geometry.neighbours.rows import as_rows
from cheeger.io import PointFile, PointSet
from cheeger.io.errors import ChoiceError, refuse
from cheeger.io.formats import read_table
from cheeger.io.graphs import Network
from cheeger.io.source import InputFile
from cheeger.io.values import is_whole

_NEAREST = "nearest_neighbors"
_SCORES_SHOWN = 4


class _Found(NamedTuple):
    """Each row's cluster, what labels new rows, and the report in words and for JSON."""

    labels: Integers
    labeller: Labeller
    lines: list[str]
    summary: dict[str, Any]


def run(options: Cluster, terminal: Terminal) -> None:
    """Cluster the file's points or graph, and label the rows of other files."""
    if (options.saved is None) == (options.n_clusters is None):
        raise click.UsageError("Give either -k, the number of clusters, or --saved.")
    inputs = [
        options.file,
        *(new for new, _ in options.predict),
        *given(saved=options.saved).values(),
    ]
    outputs = Outputs(inputs, options.plot)
    outputs.claim(options.output, "--output", LABEL_SUFFIXES)
    for _, target in options.predict:
        outputs.claim(target, "--predict's output", LABEL_SUFFIXES)
    content = points_or_graph(options.file, options)
    if isinstance(content, Network):
        refuse(NOT_FOR_GRAPHS, predict=options.predict, saved=options.saved)
        refuse(NOT_FOR_GRAPHS, metric=options.metric, n_neighbors=options.n_neighbors)
        if content.graph.vertex_weights is not None:
            raise ChoiceError("Only `cut` uses a file's vertex weights. Give `unweighted`.")
        data, columns, newcomers = content.graph.adjacency, None, []
        found = _search(data, "precomputed", options, terminal)
    else:
        data, columns = content.points, content.columns
        newcomers = [(_read_like(content, new, options), target) for new, target in options.predict]
        if options.saved:
            found = _recall(content, options.saved, options)
        else:
            found = _search(_features(content), _NEAREST, options, terminal)
    outputs.labels(options.output, content, "cluster", found.labels)
    for cloud, target in newcomers:
        terminal.progress("labelling new rows")
        new, rows = as_table(_features(cloud), _NEAREST), np.arange(len(cloud.points))
        outputs.labels(
            target, cloud, "cluster", found.labeller.label(new, rows, Workers(options.jobs))
        )
    headline = counted(found.summary["n_clusters"], "cluster")
    outputs.figure(
        options.plot, lambda plot: plot.clusters(found.labels, data, names=columns), headline
    )
    lines, facts = what_was_read(options.file, content)
    agreement = _agreement(content, found.labels)
    lines += found.lines + [
        f"Agreement with the labels (adjusted Rand index): {index:.3f}."
        for index in agreement.values()
    ]
    terminal.report(lines + outputs.summary(), lambda: found.summary | agreement | {"input": facts})


def _features(cloud: PointSet) -> Any:
    """Return the rows as they are or, if they are longitude and latitude alone, on the globe."""
    return (cloud.in_metres(globe=True) if len(cloud.columns) == 2 else cloud).points


def _search_options(options: Cluster) -> dict[str, Any]:
    sizes = given(n_clusters=options.n_clusters, n_neighbors=options.n_neighbors)
    return sizes | given(
        objective=options.objective, effort=options.effort, min_size=options.min_size
    )


def _search(data: Any, affinity: str, options: Cluster, terminal: Terminal) -> _Found:
    request = as_request(
        **_search_options(options),
        **given(metric=options.metric),
        affinity=affinity,
        random_state=options.seed,
    )
    workers = Workers(options.jobs, terminal.progress)
    found, _ = find_clusters(as_table(data, affinity), request, workers)
    clusters = counted(found.n_clusters, "cluster")
    lines = [f"{clusters}; the {found.objective} objective is {number(found.value)}."]
    lines += _sizes(found.labels)
    if strays := int(np.count_nonzero(found.set_aside)):
        lines.append(f"{counted(strays, 'stray point')} joined the nearest cluster.")
    if (evidence := found.evidence) is not None:
        best = np.argsort(-evidence.scores, kind="stable")[:_SCORES_SHOWN]
        scores = [f"{evidence.n_clusters[at]} ({evidence.scores[at]:.3g})" for at in best]
        lines.append(f"The numbers of clusters that scored highest: {', '.join(scores)}.")
    return _Found(found.labels, found.labeller, lines, found.to_dict())


def _recall(cloud: PointSet, path: str, options: Cluster) -> _Found:
    """Take the clusters from the last column of a file that `--output` wrote."""
    refuse("has no effect on saved clusters", **_search_options(options))
    if options.predict and options.metric is None:
        raise ChoiceError("Give the `metric` that the saved clusters were found with.")
    with blaming(path):
        saved = read_table(InputFile(path))
        column = saved.fetch([len(saved.names) - 1], [])[0][:, 0]
        if len(column) != cloud.table.length:
            raise ValueError(f"It has {len(column):,} rows, not {cloud.table.length:,}.")
        rows = slice(None) if cloud.rows is None else cloud.rows
        if saved.named and (feature := cloud.columns[0]) in saved.names:
            repeated = saved.fetch([saved.names.index(feature)], [])[0][rows, 0]
            if not np.allclose(repeated, cloud.points[:, 0]):
                raise ValueError(f"Its rows differ from the input's in {feature}, or were sorted.")
        column = column[rows]
        if not (is_whole(column) and np.all((column >= 0) & (column < len(column)))):
            raise ValueError("Its last column does not give every row the number of a cluster.")
    labels = column.astype(np.int64)
    features = as_rows(as_table(_features(cloud), _NEAREST), unit=options.metric == "cosine")
    sizes = np.bincount(labels)
    lines = [f"{counted(len(sizes), 'cluster')}, from {options.saved}.", *_sizes(labels)]
    summary = {"n_clusters": len(sizes), "sizes": sizes, "n": len(labels)}
    labeller = Labeller(_NEAREST, features, np.arange(len(labels)), labels)
    return _Found(labels, labeller, lines, summary)


def _sizes(labels: Integers) -> list[str]:
    sizes = enumerate(np.bincount(labels))
    rows = [(at, f"{size:,}", f"{size / len(labels):.1%}") for at, size in sizes]
    return table(["Cluster", "Size", "Share"], rows)


def _read_like(fitted: PointSet, path: str, options: Cluster) -> PointSet:
    """Read new rows: by the fitted columns' names where both files have a header."""
    with blaming(path):
        source, reading = InputFile(path), replace(PointFile(**options.choices()), label=None)
        cloud = reading.one_cloud(source)
        if fitted.table.named and cloud.table.named and cloud.columns != fitted.columns:
            cloud = replace(reading, columns=fitted.columns).one_cloud(source)
        if len(cloud.columns) != len(fitted.columns):
            raise ValueError(
                f"It has {counted(len(cloud.columns), 'feature')}, but the clustered rows have "
                f"{len(fitted.columns):,}. Give them as `columns`."
            )
        return replace(cloud, columns=fitted.columns)


def _agreement(content: PointSet | Network, clusters: Any) -> dict[str, float]:
    if content.coded is None or len(content.coded.values) < 2:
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
