"""A lower bound on the spectral gap of a graph's Laplacian."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cheeger._core.arrays import Floats, sums_by
from cheeger.graph.convert import to_dense, to_scipy
from cheeger.graph.csr import Graph, Indices, degrees

#: Up to this many vertices, every eigenvalue is computed.
DENSE_VERTICES = 1000
_BLOCK = 4  # vectors: one more than the gap's multiplicity on a sphere
_ITERATIONS = 15  # between looks at the residual
_MOST_LOOKS = 20
_RESIDUAL = 0.02  # relative to the gap: small enough to stop at, since the bound is loose anyway
_DAMPING = 0.6  # of Jacobi's step, which must stay below 1 on a bipartite graph
_OVERCORRECTION = 1.5  # makes up for interpolating by constants


def spectral_gap(
    graph: Graph, levels: Sequence[tuple[Graph, Indices]], rng: np.random.Generator
) -> float:
    """Bound from below the second eigenvalue of L x = λ diag(sizes) x, on a connected graph.

    A large graph needs coarser `levels` to precondition it. The residual and the rounding error are
    taken off the computed value, and an iteration that does not converge gives 0.
    """
    degree, root = degrees(graph), np.sqrt(graph.sizes)
    rounding = 4 * np.finfo(float).eps * (degree / graph.sizes).max()
    if graph.n <= DENSE_VERTICES:
        laplacian = (np.diag(degree) - to_dense(graph)) / np.outer(root, root)
        return max(float(np.linalg.eigvalsh(laplacian)[1] - graph.n * rounding), 0.0)

    from scipy.sparse.linalg import lobpcg

    sparse, cycle, scale = _laplacian(graph), _multigrid(graph, levels), root[:, None]

    def multiply(block: Floats) -> Any:
        return sparse @ (block / scale) / scale

    def precondition(block: Floats) -> Floats:
        return cycle(block * scale) * scale

    vectors = rng.standard_normal((graph.n, _BLOCK))
    for _ in range(_MOST_LOOKS):
        with warnings.catch_warnings(action="ignore"):  # it is meant to stop short
            values, vectors = lobpcg(
                multiply,
                vectors,
                M=precondition,
                Y=scale,
                tol=rounding,
                maxiter=_ITERATIONS,
                largest=False,
            )
        lowest = vectors[:, [values.argmin()]] / np.linalg.norm(vectors[:, values.argmin()])
        residual = np.linalg.norm(multiply(lowest) - values.min() * lowest)
        if residual <= _RESIDUAL * values.min():
            return max(float(values.min() - residual - np.diff(graph.starts).max() * rounding), 0.0)
    return 0.0


def _laplacian(graph: Graph) -> Any:
    import scipy.sparse

    return (scipy.sparse.diags_array(degrees(graph)) - to_scipy(graph)).tocsr()


def _multigrid(graph: Graph, levels: Sequence[tuple[Graph, Indices]]) -> Callable[[Floats], Floats]:
    """Return one symmetric V-cycle towards solving L x = b."""
    laplacian, step = _laplacian(graph), _DAMPING / degrees(graph)[:, None]
    if not levels:
        if graph.n > DENSE_VERTICES:
            return lambda block: step * block
        inverse = np.linalg.pinv(laplacian.toarray(), hermitian=True)
        return lambda block: inverse @ block
    (coarse, groups), coarser = levels[0], _multigrid(levels[0][0], levels[1:])

    def cycle(block: Floats) -> Floats:
        guess = step * block
        left = (block - laplacian @ guess).T
        summed = np.column_stack([sums_by(groups, column, coarse.n) for column in left])
        guess += _OVERCORRECTION * coarser(summed)[groups]
        guess += step * (block - laplacian @ guess)
        return guess

    return cycle
