"""Other tools as two-way cutters. Each takes a connected unit-weight adjacency in CSR form."""

import tempfile
from pathlib import Path

import numpy as np
from scipy import optimize, sparse
from scipy.sparse import csgraph
from scipy.spatial import cKDTree

_CAPACITY = 1000  # of an edge, since SciPy's maximum flow takes whole numbers


def radius_adjacency(points, radius):
    ends = cKDTree(points).query_pairs(radius, output_type="ndarray").astype(np.int32)
    half = sparse.csr_array((np.ones(len(ends)), ends.T), shape=(len(points), len(points)))
    return half + half.T


def giant_component(adjacency):
    parts = csgraph.connected_components(adjacency, connection="strong")[1]
    giant = np.flatnonzero(parts == np.bincount(parts).argmax())
    return adjacency[giant][:, giant]


def score(adjacency, side, sizes=None):
    """Return the Cheeger ratio, or the conductance if `sizes` are the degrees."""
    sizes = np.ones(len(side)) if sizes is None else sizes
    return float(~side @ (adjacency @ side) / min(sizes @ side, sizes @ ~side))


def metis(adjacency):
    import pymetis

    rows = (
        part.astype(pymetis.zero_copy_dtype()) for part in (adjacency.indptr, adjacency.indices)
    )
    return np.array(pymetis.part_graph(2, pymetis.CSRAdjacency(*rows)).vertex_part, bool)


def kaminpar_strong(adjacency):
    """Return a function of the imbalance, so that loading the graph is not timed."""
    import kaminpar

    n = adjacency.shape[0]
    unweighted_with_32_bit_ids, header_words = 0b1011, 3
    offsets = 8 * (header_words + n + 1) + 4 * adjacency.indptr.astype(np.int64)
    words = np.append([unweighted_with_32_bit_ids, n, adjacency.nnz], offsets)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph")
        path.write_bytes(words.tobytes() + adjacency.indices.astype(np.int32).tobytes())
        graph = kaminpar.load_graph(str(path), kaminpar.GraphFileFormat.PARHIP)

    def run(imbalance):
        kaminpar.reseed(0)
        solver = kaminpar.KaMinPar(1, kaminpar.context_by_name("strong"))
        return np.array(solver.compute_partition(graph, 2, imbalance), bool)

    return run


def kahip_strong(adjacency, imbalance=0.03):
    import kahip

    starts, neighbours = adjacency.indptr.tolist(), adjacency.indices.tolist()
    ones = [1] * (len(starts) - 1), [1] * len(neighbours)
    parts = kahip.kaffpa(ones[0], starts, ones[1], neighbours, 2, imbalance, True, 0, kahip.STRONG)
    return np.array(parts[1], bool)


def mqi(adjacency, side, least):
    """Shrink the lighter side by Lang and Rao's flows, for as long as it keeps `least` vertices."""
    degrees = adjacency.sum(axis=1)
    side = side if degrees @ side <= degrees @ ~side else ~side
    while True:
        members, conductance = np.flatnonzero(side), score(adjacency, side, degrees)
        supply, leak = conductance * degrees[members], (adjacency @ ~side)[members]
        blocks = [
            [adjacency[members][:, members], None, leak[:, None]],
            [supply[None], np.zeros((1, 1)), None],
            [None, None, np.zeros((1, 1))],
        ]
        network = (sparse.block_array(blocks, format="csr") * _CAPACITY).astype(np.int32)
        residual = network - csgraph.maximum_flow(network, len(members), len(members) + 1).flow
        reached = csgraph.breadth_first_order(residual > 0, len(members), return_predecessors=False)
        smaller = np.zeros(len(side), bool)
        smaller[members[reached[1:]]] = True
        if smaller.sum() < least or score(adjacency, smaller, degrees) >= conductance:
            return side
        side = smaller


def optimum(adjacency, upper):
    """Find the least Cheeger ratio by integer programs, starting from a ratio that is reached."""
    n, edges = adjacency.shape[0], sparse.triu(adjacency, format="coo")
    vertex, edge = sparse.eye_array(n, format="csr"), sparse.eye_array(edges.nnz)
    rise = vertex[edges.row] - vertex[edges.col]
    is_vertex = np.arange(n + edges.nnz) < n
    constraints = [
        optimize.LinearConstraint(sparse.block_array([[rise, edge], [-rise, edge]]), lb=0),
        optimize.LinearConstraint(is_vertex, 1, n // 2),
    ]
    while True:
        costs = np.where(is_vertex, -upper, 1)
        found = optimize.milp(costs, constraints=constraints, integrality=is_vertex, bounds=(0, 1))
        ratio = score(adjacency, found.x[:n] > 0.5)
        if ratio >= upper - 1e-9:
            return upper
        upper = ratio
