"""From a source to clusters: choose the graph and the number, cut, and label what was left."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cheeger._core.arrays import Floats, Integers
from cheeger._core.workers import Workers
from cheeger.cluster.arguments import Request, require_shape
from cheeger.cluster.gaps import close_gaps
from cheeger.cluster.islands import wanted_islands
from cheeger.cluster.result import Clustering
from cheeger.cluster.selection import CLEAR_RISE, Evidence, clearest_graph, weigh_numbers
from cheeger.cluster.sources import Candidates, Labeller, Source
from cheeger.cluster.vertices import NO_VERTEX, affinity_of_rows
from cheeger.graph.convert import as_weights
from cheeger.graph.csr import Graph, Indices
from cheeger.partition.multiway.effort import EFFORTS
from cheeger.partition.multiway.solve import ASIDE, Problem, multiway_cut, objective_value

_OUTLIERS_PER_LEAST = 2.0  # outliers may number so many times the least cluster
_MOST_OUTLIERS = 0.05  # of all the points: more could be a sparse cluster


def find_clusters(
    data: Any, request: Request, workers: Workers, sample_weight: ArrayLike | None = None
) -> tuple[Clustering, Callable[[], Any]]:
    """Cluster the rows of a table from `as_table`.

    Also returns a function that makes the graph that was cut, as a sparse matrix on the rows.
    """
    require_shape(data.shape, request)
    n = data.shape[0]
    weights = np.ones(n) if sample_weight is None else as_weights(sample_weight, n, "sample_weight")
    source = Source(data, weights, request.wiring, workers)
    vertices = source.vertices
    k, evidence = request.n_clusters, None
    if k is None:
        evidence = _count_clusters(source, request, workers)
        k = evidence.chosen
    problem = request.problem(min(k, len(vertices.first)))
    parts, graph, n_neighbors = _cut_vertices(source, problem, request, workers)

    kept = np.flatnonzero(parts != ASIDE)
    parts[kept] = _largest_first(parts[kept], vertices.masses[kept])
    rows = None if source.rows is None else source.rows.take(kept)
    labeller = Labeller(request.wiring.affinity, rows, vertices.first[kept], parts[kept])
    labels = np.where(vertices.of == NO_VERTEX, ASIDE, parts[vertices.of]).astype(np.int64)
    set_aside = labels == ASIDE
    if set_aside.any():
        labels[set_aside] = labeller.label(data, np.flatnonzero(set_aside), workers)
    value = objective_value(graph, labels[vertices.first], problem)
    if problem.k < k:  # too few distinct points, so that copies must part
        spare = np.setdiff1d(np.arange(len(labels)), vertices.first)[: k - problem.k]
        labels[spare] = np.arange(problem.k, k)
    found = Clustering(labels, set_aside, request.objective, value, n_neighbors, evidence, labeller)
    return found, partial(affinity_of_rows, graph, vertices, weights)


def _cut_vertices(
    source: Source, problem: Problem, request: Request, workers: Workers
) -> tuple[Indices, Graph, int | None]:
    """Return each vertex's part or `ASIDE`, the graph that was cut, and its neighbourhood."""
    candidates, seed = _candidates(source, problem, workers), request.seed
    neighbourhood, rise = clearest_graph(candidates, problem, seed, workers)
    islands = np.full(len(candidates.typical), ASIDE)
    if request.min_size is None and request.n_clusters and problem.k > 1 and rise < CLEAR_RISE:
        islands = wanted_islands(candidates, problem, seed, workers)
    on_island = islands != ASIDE
    if on_island.any():
        candidates = candidates.without(on_island)
        problem = problem._replace(k=problem.k - int(islands.max()) - 1)
        neighbourhood, _ = clearest_graph(candidates, problem, seed, workers)

    rng, effort = np.random.default_rng(seed), EFFORTS[request.effort]
    typical, core = np.flatnonzero(candidates.typical), candidates.core(neighbourhood)
    cut = multiway_cut(core, problem, effort, rng, workers)
    if source.rows is not None and problem.k > 1:
        close_gaps(cut, core, source.rows.take(typical), problem, rng, workers)
    parts = np.full(len(islands), ASIDE, np.int32)
    parts[typical] = cut
    parts[on_island] = problem.k + islands[on_island]
    return parts, candidates.whole(neighbourhood), neighbourhood.size


def _candidates(source: Source, problem: Problem, workers: Workers) -> Candidates:
    typical = source.typical(min(_OUTLIERS_PER_LEAST * problem.min_size, _MOST_OUTLIERS))
    return Candidates(source, typical | (np.count_nonzero(typical) < problem.k), workers)


def _count_clusters(source: Source, request: Request, workers: Workers) -> Evidence:
    most = min(request.max_clusters + 1, len(source.vertices.first))
    if request.min_size:
        most = min(most, max(int(1 / request.min_size), 3))
    if most < 3:
        raise ValueError(f'`n_clusters` "auto" needs at least 3 distinct points; got {most}.')
    problems = [request.problem(k) for k in range(2, most + 1)]
    candidates = _candidates(source, problems[-1], workers)
    return weigh_numbers(candidates, problems, request.seed, workers)


def _largest_first(labels: Indices, masses: Floats) -> Integers:
    """Number the clusters by falling size, and equal ones in order of appearance."""
    _, appearance = np.unique(labels, return_index=True)
    return np.argsort(np.lexsort((appearance, -np.bincount(labels, masses))))[labels]
