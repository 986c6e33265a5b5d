"""Cutting any graph into k parts, whatever its components and the scale of its weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.workers import Workers
from cheeger.graph.csr import (
    Graph,
    Indices,
    components,
    degrees,
    in_units_of_heaviest,
    renumbered,
    subgraph,
)
from cheeger.partition.aside import deal, kept_vertices
from cheeger.partition.coarsen import Ladder
from cheeger.partition.multilevel import descend
from cheeger.partition.multiway.effort import ROUGH, Effort
from cheeger.partition.multiway.parts import MultiwayObjective, as_parts, objective_for, value_of
from cheeger.partition.multiway.phases import Multiway, best_labels

#: The label of a vertex that took no part in the cut.
ASIDE = -1
_FAINTEST = 1e-100  # of the largest weight; the square of less would underflow


class Problem(NamedTuple):
    """`k` parts, each holding at least the fraction `min_size` of the counts."""

    k: int
    objective: str
    min_size: float


class RoughCuts(NamedTuple):
    """The objective of each of several cuts, and its modularity.

    That is the share of the weight within parts, less that of random parts of the same counts.
    """

    values: Floats
    modularities: Floats


def multiway_cut(
    graph: Graph,
    problem: Problem,
    effort: Effort,
    rng: np.random.Generator,
    workers: Workers,
) -> Indices:
    """Label exactly `k` non-empty parts, of a graph with at least `k` vertices.

    Components smaller than `min_size` are labelled `ASIDE`.
    """
    kept, component = _kept(graph, problem)
    labels = np.full(graph.n, ASIDE, np.int32)
    if component.max() + 1 >= problem.k:
        labels[kept] = deal(component, graph.counts[kept], problem.k)
    elif problem.k == len(component):
        labels[kept] = np.arange(problem.k)
    else:
        graph = _rescaled(subgraph(graph, kept), problem.objective)[0]
        objective = _objective(graph, problem)
        labels[kept] = best_labels(graph, objective, problem.k, effort, rng, workers)
    return labels


def rough_cuts(graph: Graph, problems: Sequence[Problem], rng: np.random.Generator) -> RoughCuts:
    """Make one quick cut for each problem, in rising order of `k`.

    The cuts share their levels, and set aside what the last problem does.
    """
    name, most = problems[-1].objective, problems[-1].k
    kept, component = _kept(graph, problems[-1])
    (graph, unit), count = _rescaled(subgraph(graph, kept), name), component.max() + 1
    phases = [Multiway(_objective(graph, p), min(p.k, graph.n), ROUGH.trials) for p in problems]
    ladder = phases[-1].valley_ladder(graph, rng) if count < most else Ladder(graph, [])
    found, volume = RoughCuts(*np.empty((2, len(problems)))), graph.weights.sum() or 1.0
    for place, each in enumerate(phases):
        if count < each.k:
            parts = descend(ladder, each, rng).parts
        else:
            parts = as_parts(graph, deal(component, graph.counts, each.k), each.k)
        shares = parts.counts / parts.counts.sum()
        found.values[place] = value_of(each.objective._replace(least=0.0), parts)
        found.modularities[place] = 1 - parts.cuts.sum() / volume - shares @ shares
    return found if name == "normalized" else found._replace(values=found.values * unit)


def objective_value(graph: Graph, labels: Integers, problem: Problem) -> float:
    """Count the objective afresh."""
    graph = with_sizes(graph, problem.objective)
    objective = objective_for(graph, problem.objective, problem.k)
    return value_of(objective, as_parts(graph, labels, problem.k))


def with_sizes(graph: Graph, objective: str) -> Graph:
    """Give the vertices the sizes that the objective balances."""
    return graph._replace(sizes=degrees(graph)) if objective == "normalized" else graph


def _kept(graph: Graph, problem: Problem) -> tuple[Flags, Integers]:
    """Mark the vertices that are not set aside, and number the components of those from 0."""
    component, total = components(graph)[0], graph.counts.sum()
    counts = graph.counts * (np.diff(graph.starts) > 0)  # a lone vertex is no cluster
    kept = kept_vertices(graph, component, counts, problem.min_size * total, problem.k, total / 2)
    return kept, renumbered(component[kept])


def _rescaled(graph: Graph, objective: str) -> tuple[Graph, float]:
    graph, unit = in_units_of_heaviest(graph, _FAINTEST)
    return with_sizes(graph, objective), unit


def _objective(graph: Graph, problem: Problem) -> MultiwayObjective:
    return objective_for(graph, problem.objective, problem.k, problem.min_size * graph.counts.sum())
