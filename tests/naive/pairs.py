"""Every pair of points, one by one, and clouds that are awkward for a faster search."""

import numpy as np
from hypothesis import strategies as st


def distances(first, second, period):
    gaps = np.abs(first[:, None] - second[None]) % period
    return np.sqrt((np.minimum(gaps, period - gaps) ** 2).sum(axis=2))


def adjacency(first, second, radius, period):
    return distances(first, second, period) <= radius * (1 + 1e-9)


def cut_size(points, inside, radius, period):
    return int(adjacency(points[inside], points[~inside], radius, period).sum())


def exact_variance(cut_edges):
    """The unbiased estimate of the variance of a U-statistic, from its symmetric matrix."""
    n = len(cut_edges)
    disjoint = sum(
        cut_edges[i, j] * np.delete(np.delete(cut_edges, [i, j], 0), [i, j], 1).sum()
        for i, j in np.argwhere(cut_edges)
    )
    return (cut_edges.sum() / (n * (n - 1))) ** 2 - disjoint / (n * (n - 1) * (n - 2) * (n - 3))


def centroid(point, others, masses, radius, period):
    """The offset of the neighbours' centroid less chance, and their variance and skew along it."""
    near = adjacency(point[None], others, radius, period)[0]
    offsets, shares = others[near] - point, masses[near] / masses[near].sum()
    offsets -= np.round(offsets / period) * np.nan_to_num(period, posinf=0)
    mean = shares @ offsets
    excess = mean @ mean - 2 * (shares**2 @ (offsets**2).sum(axis=1) - mean @ mean / near.sum())
    if excess <= 0:
        return 0, 0, 0
    heights = (offsets - mean) @ mean / np.linalg.norm(mean)
    return excess**0.5, shares @ heights**2, shares @ heights**3 / (shares @ heights**2) ** 1.5


@st.composite
def awkward_clouds(draw):
    """Points in the unit cube, a radius, and a period of 1 or infinity for each axis."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.sampled_from([1, 2, 9, 60, 400]))
    axes = draw(st.sampled_from([1, 2, 2, 3, 3, 4, 5, 8, 14]))
    points = rng.random((n, axes))
    kind = draw(st.sampled_from(["uniform", "lattice", "copies", "clump", "flat"]))
    if kind == "lattice":
        points = np.floor(points * 10) * 0.1
    elif kind == "copies":
        points = points[rng.integers(0, n // 50 + 1, n)]
    elif kind == "clump":
        points = points**8
    elif kind == "flat":
        points[:, -1] = 0.5
    radius = draw(st.sampled_from([0.003, 0.05, 0.1, 0.1 * 2**0.5, 0.3, 0.5]))
    periodic = rng.random(axes) < draw(st.sampled_from([0, 0.5, 1]))
    return points, radius, np.where(periodic, 1.0, np.inf)
