"""The best split of a small graph, by trying them all."""

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.jit import compiled
from cheeger._core.workers import chunks
from cheeger.graph.convert import to_dense
from cheeger.graph.csr import Graph
from cheeger.partition.twoway.objective import Objective, is_symmetric, value_of
from cheeger.partition.twoway.split import Split, split_of, tally_of

#: The most vertices that are solved exactly: 2²³ splits take some hundredths of a second.
MOST_VERTICES = 24
_ROWS_AT_ONCE = 32  # of the table of cuts, so that they stay in the cache


def best_split(graph: Graph, objective: Objective) -> Split:
    """Score every split, as a subset of the first vertices with a subset of the others.

    Each cut is a sum of positive terms, so weights of very different sizes lose nothing.
    """
    half, weights = graph.n // 2, to_dense(graph)
    first, second = _subsets(half), _subsets(graph.n - half)
    if is_symmetric(objective):
        # The False side's size is a difference, which is accurate if it has the largest vertex.
        largest = int(graph.sizes.argmax())
        if largest < half:
            first = first[first[:, largest] == 0]
        else:
            second = second[second[:, largest - half] == 0]
    first_totals = _totals(first, weights, graph, slice(0, half))
    second_totals = _totals(second, weights, graph, slice(half, None))
    across = weights[:half, half:]
    left = np.hstack([first @ across, (1 - first) @ across])
    right = np.hstack([1 - second, second]).T
    _, row, column = min(
        _least(objective, left[rows] @ right, first_totals, second_totals, rows.start)
        for rows in chunks(len(first), _ROWS_AT_ONCE)
    )
    return split_of(tally_of(graph, np.append(first[row], second[column]) > 0), objective)


def _subsets(count: int) -> Floats:
    return (np.arange(1 << count)[:, None] >> np.arange(count) & 1).astype(float)


def _totals(subsets: Floats, weights: Floats, graph: Graph, part: slice) -> Floats:
    """Return the cut within `part`, the size and the count of each of its subsets."""
    cuts = (subsets @ weights[part, part] * (1 - subsets)).sum(axis=1)
    return np.column_stack([cuts, subsets @ graph.sizes[part], subsets @ graph.counts[part]])


@compiled(borrows=True)
def _least(
    objective: Objective, across: Floats, first: Floats, second: Floats, begin: int
) -> tuple[float, int, int]:
    least, best_row, best_column = np.inf, 0, 0
    for row in range(begin, begin + len(across)):
        for column in range(len(second)):
            value = value_of(
                objective,
                first[row, 0] + second[column, 0] + across[row - begin, column],
                first[row, 1] + second[column, 1],
                first[row, 2] + second[column, 2],
            )
            if value < least:
                least, best_row, best_column = value, row, column
    return least, best_row, best_column
