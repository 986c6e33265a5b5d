"""Fiduccia–Mattheyses moves, judged by the true objective."""

import numpy as np

from cheeger._core.arrays import Flags, Integers, as_int
from cheeger._core.jit import compiled
from cheeger.graph.csr import Graph, Indices
from cheeger.partition.queues import Queues, clear, empty_queues, pop, put
from cheeger.partition.twoway.objective import Objective, price_of, value_of
from cheeger.partition.twoway.split import Tally, flip, tally_of

_MOST_PASSES = 12
_NEAR_TARGET = 0.02
_WORTH_A_PASS = 2e-4  # the relative gain that earns another pass
_LEAST_PATIENCE = 24  # moves without progress before a pass ends
_PATIENCE_PER_ROOT = 4  # and so many more, times the root of the number on the border


def move_vertices(
    graph: Graph, objective: Objective, tally: Tally, rng: np.random.Generator
) -> None:
    """Improve a split in place, in passes that may go uphill and then keep their best point."""
    queues, moved, locked = _room(graph)
    free = graph.n - objective.fixed
    locked[free:] = True
    for _ in range(_MOST_PASSES):
        border = np.flatnonzero(tally.across[:free] > 0)
        rng.shuffle(border)
        patience = _LEAST_PATIENCE + int(_PATIENCE_PER_ROOT * len(border) ** 0.5)
        if not _one_pass(graph, objective, tally, border, patience, queues, moved, locked):
            break


def grow_regions(
    graph: Graph, objective: Objective, count: int, rng: np.random.Generator
) -> list[Tally]:
    """Return `count` splits of a small graph, each grown from one vertex and then improved."""
    queues, moved, locked = _room(graph)
    splits: list[Tally] = []
    for seed in np.resize(rng.permutation(graph.n), count):
        tally = tally_of(graph, np.arange(graph.n) == seed)
        order = rng.permutation(graph.n)
        if len(splits) >= graph.n:  # every vertex has had its turn
            tally = tally_of(graph, order < rng.integers(1, graph.n))
        for done in range(_MOST_PASSES):
            patience = _LEAST_PATIENCE if done else graph.n
            if not _one_pass(graph, objective, tally, order, patience, queues, moved, locked):
                break
        splits.append(tally)
    return splits


def _room(graph: Graph) -> tuple[Queues, Indices, Flags]:
    return empty_queues(2, graph.n), np.empty(graph.n, np.int32), np.zeros(graph.n, bool)


@compiled(borrows=True)
def _one_pass(
    graph: Graph,
    objective: Objective,
    tally: Tally,
    seeds: Integers,
    patience: int,
    queues: Queues,
    moved: Indices,
    locked: Flags,
) -> bool:
    """Move each vertex at most once, starting among `seeds`, and tell whether to go on."""
    totals = tally.totals
    start = best = value_of(objective, totals[0], totals[1], totals[2])
    price = price_of(objective, totals[0], totals[1], totals[2])
    # Near the target, the price changes sign with every few moves.
    if np.isinf(price) or abs(totals[1] - objective.target) < _NEAR_TARGET * objective.target:
        price = 0.0
    for vertex in seeds:
        put(queues, as_int(tally.side[vertex]), vertex, _gain(graph, tally, vertex, price))
    made = kept = 0
    while made - kept < patience and queues.lengths[0] + queues.lengths[1] > 0:
        leaving = _value_after(graph, objective, tally, queues, as_int(1))
        joining = _value_after(graph, objective, tally, queues, as_int(0))
        vertex = pop(queues, as_int(leaving < joining))
        flip(graph, tally, vertex)
        moved[made], locked[vertex] = vertex, True
        made += 1
        if min(leaving, joining) <= best:  # drifting along a plateau opens new moves
            best, kept = min(leaving, joining), made
        for edge in range(graph.starts[vertex], graph.starts[vertex + 1]):
            other = as_int(graph.neighbours[edge])
            if not locked[other]:
                put(queues, as_int(tally.side[other]), other, _gain(graph, tally, other, price))
    for index in range(made):
        locked[moved[index]] = False
        if index >= kept:
            flip(graph, tally, as_int(moved[index]))
    clear(queues)
    return best < start * (1 - _WORTH_A_PASS)


@compiled(borrows=True)
def _gain(graph: Graph, tally: Tally, vertex: int, price: float) -> float:
    """Return what moving a vertex saves, in cut weight and in size at the given price."""
    worth = price * graph.sizes[vertex] * (1.0 - 2.0 * tally.side[vertex])
    return float(2 * tally.across[vertex] - tally.degrees[vertex] + worth)


@compiled(borrows=True)
def _value_after(
    graph: Graph, objective: Objective, tally: Tally, queues: Queues, side: int
) -> float:
    """Return the value that moving the best vertex off one side would give."""
    if queues.lengths[side] == 0:
        return np.inf
    vertex, sign = queues.vertices[side, 0], 1.0 - 2.0 * side
    return value_of(
        objective,
        tally.totals[0] + tally.degrees[vertex] - 2 * tally.across[vertex],
        tally.totals[1] + sign * graph.sizes[vertex],
        tally.totals[2] + sign * graph.counts[vertex],
    )
