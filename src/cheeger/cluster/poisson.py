"""Poisson learning: each labelled vertex is a source of its class and a sink of the others.

After Calder, Cook, Thorpe and Slepčev, "Poisson learning: graph based semi-supervised learning at
very low label rates". Unlike labels held fixed, a few sources are not drowned by the rest.
"""

import numpy as np

from cheeger._core.arrays import Floats, Integers, sums_by
from cheeger._core.jit import compiled
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.products import Singles
from cheeger.graph.csr import Graph, degrees

_CLASSES_AT_ONCE = 16  # their potentials at a vertex fill one line of the cache
_TOLERANCE, _MOST_STEPS = 0.01, 1000  # of conjugate gradients


def potentials(
    graph: Graph, vertices: Integers, classes: Integers, leak: float, workers: Workers
) -> Floats:
    """Solve (L + leak · D) u = b for each class, where L is the Laplacian and D the degrees.

    Each class puts in one unit at its own `vertices`, however many they are, and takes out an equal
    share at those of every class. So no class gains by having more labels.
    """
    counts = np.bincount(classes)
    strengths = 1 / counts[classes]
    sinks = sums_by(vertices, strengths, graph.n) / len(counts)
    diagonal = degrees(graph) * (1 + leak)
    diagonal[diagonal == 0] = 1.0
    # Scaling by D^(−1/2) on both sides is Jacobi's preconditioner, and lets float32 serve.
    scales = diagonal**-0.5
    weights = graph.weights * np.repeat(scales, np.diff(graph.starts)) * scales[graph.neighbours]
    singles = weights.astype(np.float32)

    def solve(some: slice) -> Floats:
        sources, count = np.zeros((graph.n, _CLASSES_AT_ONCE)), some.stop - some.start
        own = (some.start <= classes) & (classes < some.stop)
        np.add.at(sources, (vertices[own], classes[own] - some.start), strengths[own])
        sources[:, :count] -= sinks[:, None]
        sources *= scales[:, None]
        unit = np.abs(sources).max() or 1.0
        found = _conjugate_gradients(graph, singles, (sources / unit).astype(np.float32))
        return np.asarray(found[:, :count] * (unit * scales[:, None]))

    parts = chunks(len(counts), _CLASSES_AT_ONCE)
    return np.hstack(workers.map(solve, parts, "Spreading the labels"))


def _conjugate_gradients(graph: Graph, weights: Singles, residuals: Singles) -> Singles:
    """Solve (I − W) x = `residuals`, which are overwritten, for each column."""
    solutions, directions, products = np.zeros_like(residuals), residuals.copy(), residuals.copy()
    squares = np.einsum("ij,ij->j", residuals, residuals)
    enough, tiny = _TOLERANCE**2 * squares, np.finfo(np.float32).tiny
    for _ in range(_MOST_STEPS):
        if np.all(squares <= enough):
            break
        _multiply(graph, weights, directions, products)
        steps = squares / np.maximum(np.einsum("ij,ij->j", directions, products), tiny)
        _add_scaled(solutions, np.ones_like(steps), directions, steps)
        _add_scaled(residuals, np.ones_like(steps), products, -steps)
        before, squares = squares, np.einsum("ij,ij->j", residuals, residuals)
        _add_scaled(directions, squares / np.maximum(before, tiny), residuals, np.ones_like(steps))
    return solutions


@compiled(borrows=True, reorder=True)
def _multiply(graph: Graph, weights: Singles, vectors: Singles, products: Singles) -> None:
    """Set `products` to (I − W) `vectors`."""
    for vertex in range(len(vectors)):
        for column in range(vectors.shape[1]):
            products[vertex, column] = vectors[vertex, column]
        for edge in range(np.uint64(graph.starts[vertex]), np.uint64(graph.starts[vertex + 1])):
            other, weight = np.uint32(graph.neighbours[edge]), weights[edge]
            for column in range(vectors.shape[1]):
                products[vertex, column] -= weight * vectors[other, column]


@compiled(borrows=True, reorder=True)
def _add_scaled(these: Singles, by: Singles, those: Singles, those_by: Singles) -> None:
    for row in range(len(these)):
        for column in range(these.shape[1]):
            these[row, column] = (
                by[column] * these[row, column] + those_by[column] * those[row, column]
            )
