"""From the solver's split to a `Cut` of every row of the input."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers, sums_by
from cheeger._core.workers import Workers
from cheeger.graph.csr import components, from_rows
from cheeger.partition.cloud import Cloud
from cheeger.partition.inputs import Prepared
from cheeger.partition.result import Cut
from cheeger.partition.seeds import Seeds
from cheeger.partition.twoway.objective import INFEASIBLE, value_of
from cheeger.partition.twoway.seeded import solve_seeded
from cheeger.partition.twoway.solve import Task, solve

KEPT = -1


class RowSolution(NamedTuple):
    """A solution, row by row. `aside_in` is the component of a row set aside, or else `KEPT`."""

    side: Flags
    aside_in: Integers
    sizes: Floats
    cut: float
    components: int
    optimal: bool
    large_enough: bool  # each side reaches `min_size`


def solve_rows(
    prepared: Prepared, seeds: Seeds | None, task: Task, rng: np.random.Generator, workers: Workers
) -> RowSolution:
    """Solve, and return to the rows. Those set aside are on the False side."""
    vertices = prepared.vertices
    if seeds is None:
        solution = solve(prepared.graph, task, rng, workers)
    else:
        solution = solve_seeded(prepared.graph, seeds.merged(vertices), task, rng, workers)
    aside_in = np.full(len(solution.set_aside), KEPT, np.int32)
    aside_in[solution.set_aside] = solution.aside_in
    # Only the splits that keep copies together were tried.
    optimal = solution.optimal and (len(vertices) == len(aside_in) or solution.split.value == 0)
    return RowSolution(
        solution.split.side[vertices],
        aside_in[vertices],
        prepared.row_sizes(),
        solution.split.cut,
        solution.components,
        optimal,
        solution.split.value < INFEASIBLE,
    )


def with_strays(rows: RowSolution, strays: Flags, prepared: Prepared) -> RowSolution:
    """Add, as set aside, the rows marked `strays`, of which `prepared` is the stored graph."""
    assert not isinstance(prepared.graph, Cloud)
    aside_in = components(prepared.graph)[0][prepared.vertices] + rows.aside_in.max() + 1
    places = np.flatnonzero(strays) - np.arange(len(aside_in))
    return rows._replace(
        side=np.insert(rows.side, places, False),
        aside_in=np.insert(rows.aside_in, places, aside_in),
        sizes=np.insert(rows.sizes, places, prepared.row_sizes()),
    )


def as_cut(rows: RowSolution, task: Task, seeds: Seeds | None, bound: Callable[[], float]) -> Cut:
    """Score the rows' sides. Unless there are seeds, turn them so that True is the smaller."""
    n, count = len(rows.side), int(np.count_nonzero(rows.side))
    labels = rows.side
    if (seeds is None or not np.any(seeds)) and (2 * count, not labels[0]) > (n, False):
        labels, count = ~labels, n - count
    # Summed apart, a small side's size keeps its digits beside a large one's.
    sizes = sums_by(labels, rows.sizes, 2)
    aside = rows.aside_in != KEPT
    return Cut(
        labels=labels,
        value=score(task, rows.cut, sizes),
        cut_size=rows.cut,
        sizes=(count, n - count),
        objective=task.objective,
        set_aside=aside,
        optimal=rows.optimal,
        note=note(rows.cut, rows.components, rows.large_enough, int(np.count_nonzero(aside)), n),
        gamma=task.gamma if task.objective == "modularity" else None,
        _bound=bound,
    )


def score(task: Task, cut: float, sizes: Floats) -> float:
    """Return the objective of a cut whose two sides have these sizes."""
    sides = from_rows(np.zeros(3, int), np.zeros(0, int), np.zeros(0))._replace(sizes=sizes)
    return value_of(task.on(sides, 1), cut, sizes.min(), 1.0)


def note(cut: float, pieces: int, large_enough: bool, aside: int, n: int) -> str:
    """Say why a cut is 0, why a side is small, and how many of n vertices were set aside."""
    sentences = []
    if cut == 0:
        sentences.append(
            f"The cut is 0 because the graph is disconnected: its sides are made of "
            f"{pieces:,} separate components."
        )
    if not large_enough:
        sentences.append(
            "A side is below `min_size`, because copies of a point stay together "
            "or seeds leave no room."
        )
    if aside:
        sentences.append(
            f"{aside:,} of {n:,} vertices lie in components smaller than `min_size`, "
            "and were set aside."
        )
    return " ".join(sentences)
