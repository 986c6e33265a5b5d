"""Points made ready for cutting: their ε-graph if it is small, and otherwise its quotient."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger._core.workers import Workers
from cheeger.geometry.grid import GRID_AXES
from cheeger.geometry.pairs import PairSearch
from cheeger.graph.csr import Graph, Indices
from cheeger.graph.proximity import Proximity, Quotient, cell_quotient, loose_cells, whole_graph

#: The most edge entries that are stored at once, which take some gigabytes, unless the mean degree
#: is below `_STORED_DEGREE`.
_MOST_STORED = 100_000_000
_STORED_DEGREE = 200
# The like limits for a graph that is not stored: about ten seconds' work at the least.
_MOST_DISTANCES = 10_000_000_000
_DISTANCES_PER_POINT = 20_000
_FEW_DISTANCES = 1_000_000  # a band would be much of such a graph
_SAMPLED_BLOCKS = 64


class TooManyPairsError(ValueError):
    """The radius joins more pairs than can be stored or counted."""


class Cloud(NamedTuple):
    """An ε-graph under its quotient. `groups`, `sizes` and `counts` are by position."""

    proximity: Proximity
    quotient: Graph
    groups: Indices  # DROPPED for a point that is set aside
    sizes: Floats
    counts: Floats
    weight: float = 0.0  # of all the edges


class Weighting(NamedTuple):
    """The weights of an ε-graph. The arrays are by row, and None stands for ones.

    An edge weighs `weigh(squared distance)` times the `masses` of its ends. A point stands for
    `counts` vertices, and its size is `sizes`, plus its degree if `by_degree`.
    """

    weigh: Callable[[Floats], Floats] | None = None
    masses: Floats | None = None
    counts: Floats | None = None
    sizes: Floats | None = None
    by_degree: bool = False


def radius_graph(
    points: Floats,
    reach: float,
    period: Floats,
    weighting: Weighting,
    workers: Workers,
    store: bool = False,
) -> tuple[Graph | Cloud, Integers]:
    """Return what `solve` takes, which may be solved many times, and the row at each position."""
    workers.report("Counting pairs", 0.0)
    search = PairSearch(points, None, reach, period, Workers(workers.threads))
    order = search.sources.order
    masses = None if weighting.masses is None else weighting.masses[order]
    proximity = Proximity(search, weighting.weigh, masses)
    store = store or len(period) > GRID_AXES or search.distances <= _FEW_DISTANCES
    graph, groups, degrees = _stored(proximity) if store else _by_cells(proximity)
    workers.report("Counting pairs", 1.0)

    ones = np.broadcast_to(1.0, len(points))
    counts = ones if weighting.counts is None else weighting.counts[order]
    sizes = ones if weighting.sizes is None else weighting.sizes[order]
    sizes = sizes + degrees if weighting.by_degree else sizes
    totals = np.bincount(groups, counts)
    graph = graph._replace(
        counts=totals, sizes=totals if sizes is counts else np.bincount(groups, sizes)
    )
    return graph if store else Cloud(
        proximity, graph, groups, sizes, counts, degrees.sum() / 2
    ), order


def _stored(proximity: Proximity) -> Quotient:
    most = max(_MOST_STORED, _STORED_DEGREE * proximity.n)
    if proximity.search.distances > most:
        _require_at_most(_sampled_entries(proximity.search), most, proximity)
    return whole_graph(proximity)


def _by_cells(proximity: Proximity) -> Quotient:
    search = proximity.search
    most = max(_MOST_DISTANCES, _DISTANCES_PER_POINT * proximity.n)
    _require_at_most(search.distances, most, proximity)
    loose = loose_cells(search)
    _require_at_most(
        (np.diff(search.sources.starts)[loose] ** 2).sum(),
        max(_MOST_STORED, _STORED_DEGREE * proximity.n),
        proximity,
    )
    return cell_quotient(proximity, loose)


def _sampled_entries(search: PairSearch) -> float:
    """Estimate the edge entries from some blocks, spread through the cloud."""
    sizes = np.diff(search.sources.starts)
    blocks = np.arange(0, len(sizes), max(len(sizes) // _SAMPLED_BLOCKS, 1))
    found = sum(search.stream(lambda pairs: len(pairs.targets), blocks))
    return float(found * sizes.sum() / sizes[blocks].sum())


def _require_at_most(entries: float, most: float, proximity: Proximity) -> None:
    if entries > most:
        raise TooManyPairsError(
            f"`radius` reaches {proximity.search.reach:.6g}, which joins up to {entries / 2:.1e} "
            f"pairs of the {proximity.n:,} points; the limit is {most / 2:.1e}. Use a smaller "
            "radius, or leave it out to have one chosen."
        )
