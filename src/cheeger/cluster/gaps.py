"""Joining the pieces of a graph that has more of them than there are clusters."""

import numpy as np
import scipy.sparse

from cheeger._core.arrays import Floats, Integers
from cheeger._core.workers import Workers
from cheeger.geometry.nearest import Rows, nearest
from cheeger.graph.csr import Indices
from cheeger.partition.multiway.solve import deal

_SAMPLE = 32  # points that stand for a piece; twice as many neighbours always reach another piece


def join_nearest(rows: Rows, pieces: Indices, masses: Floats, k: int, workers: Workers) -> Integers:
    """Label `k` parts by closing the narrowest gaps between pieces.

    Any grouping of whole pieces cuts nothing, so the objective has no say in it.
    """
    from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

    count = int(pieces.max()) + 1
    order = np.random.default_rng(0).permutation(len(pieces))
    order = order[np.argsort(pieces[order], kind="stable")]
    sample = order[np.arange(len(order)) - np.searchsorted(pieces[order], pieces[order]) < _SAMPLE]
    indices, distances = nearest(rows.take(sample), 2 * _SAMPLE, workers)
    ends = np.repeat(pieces[sample], indices.shape[1]), pieces[sample][indices].ravel()
    by_length = np.argsort(distances, axis=None, kind="stable")
    pairs, ranks = np.unique((ends[0] * np.int64(count) + ends[1])[by_length], return_index=True)
    between = (side.astype(np.int32) for side in np.divmod(pairs, count))
    gaps = scipy.sparse.csr_array((ranks + 1.0, tuple(between)), shape=(count, count))
    tree = minimum_spanning_tree(gaps)
    tree.data[np.argsort(tree.data)[count - k :]] = 0
    tree.eliminate_zeros()
    groups = connected_components(tree, directed=False)[1][pieces]
    return deal(groups, masses, k)
