"""The area of a patchwork, and what is known of its error."""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.workers import Workers
from cheeger.geometry.box import shortest, wrap
from cheeger.geometry.queries import within
from cheeger.geometry.tree import build_tree
from cheeger.measure.surface.patches import Patch, Problem
from cheeger.measure.surface.quadrature import Trace, trace
from cheeger.measure.surface.region import Nodes, Region, shares_of

# By dimension: lines for each spacing across a patch, and the fewest and most lines.
_LINES = {1: (2, 1, 1), 2: (2, 40, 1500), 3: (0.8, 14, 120), 4: (1, 9, 24), 5: (1, 7, 11)}


class Sums(NamedTuple):
    area: float
    variance: float
    edge_variance: float
    per: Floats
    places: Floats


def integrate(
    patches: list[Patch], problem: Problem, region: Region, workers: Workers
) -> Sums | None:
    """Sum the zero sets' areas, under weights that add up to one where the patches overlap."""
    traced = workers.map(lambda patch: _traced(patch, problem), patches)
    nodes = Nodes(*map(np.concatenate, zip(*(nodes for _, nodes, _ in traced), strict=True)))
    areas = np.concatenate([areas for _, _, areas in traced])
    if not len(areas):
        return None
    bounds = np.cumsum([0, *(len(areas) for _, _, areas in traced)])
    weights, slopes = _blend(patches, nodes, bounds, problem.tree.period, workers)
    shares = shares_of(nodes, problem, region, workers)
    edge_variance = (areas * weights) @ shares.doubts
    edge_variance += np.square((areas * weights) @ shares.by_wall).sum()
    slopes = areas * (slopes * shares.values + weights * shares.slopes)
    weights = areas * weights * shares.values

    influence, per = np.zeros(len(problem.band.points)), []
    for index, patch in enumerate(patches):
        own = slice(bounds[index], bounds[index + 1])
        response, wiggle, bent = _sensitivity(patch, traced[index][0], weights[own], slopes[own])
        influence[patch.members] += patch.sites @ response
        prior = patch.model.prior
        per.append(
            (
                weights[own].sum(),
                wiggle,
                response @ (patch.mean / prior),
                response @ (response / prior),
                patch.support / patch.spacing,
                patch.rung,
                patch.freedom,
                patch.forced,
                patch.spacing,
                *bent,
            )
        )
    return Sums(
        weights.sum(),
        influence @ influence,
        edge_variance,
        np.array(per),
        nodes.points[weights > 0],
    )


def _traced(patch: Patch, problem: Problem) -> tuple[Trace, Nodes, Floats]:
    chart, (per_spacing, fewest, most) = patch.chart, _LINES[problem.dim]
    lines = min(max(int(2 * patch.support / patch.spacing * per_spacing), fewest), most)
    centre = chart.coordinates(np.zeros(len(patch.centre)))
    cells = trace(patch.mean, patch.model.basis, centre, patch.support / chart.scale, lines)
    offsets, normals, stretch = chart.embed(cells.coordinates, cells.normals)
    points = wrap(patch.centre + offsets, problem.domain)[0]
    return cells, Nodes(points, normals, cells.extents * chart.scale), cells.areas * stretch


def _blend(patches, nodes, bounds, period, workers):
    """Return each node's weight in a partition of unity, and its derivative along the normal."""
    own, total = np.zeros((2, len(nodes.points))), np.zeros((2, len(nodes.points)))
    if len(patches) == 1:
        return own[0] + 1, own[1]
    tree = build_tree(nodes.points, period, workers)
    for index, patch in enumerate(patches):
        rows, squares = within(tree, patch.centre, patch.support)
        offsets = shortest(nodes.points.take(rows, axis=0) - patch.centre, period)
        rises = np.einsum("ij,ij->i", offsets, nodes.normals.take(rows, axis=0))
        rest = 1 - squares / patch.support**2
        bump = np.stack([rest * rest * rest, rest * rest * rises * (-6 / patch.support**2)])
        total[:, rows] += bump
        mine = (rows >= bounds[index]) & (rows < bounds[index + 1])
        own[:, rows[mine]] = bump[:, mine]
    total[0] += 1e-12
    weights = own[0] / total[0]
    return weights, (own[1] - weights * total[1]) / total[0]


def _sensitivity(patch, cells, weights, slopes):
    derivative, terms, normals = patch.model.basis.derivative, cells.terms, cells.normals
    dim = normals.shape[1]
    second = (derivative @ (derivative @ patch.mean).T).transpose(1, 0, 2).reshape(-1, dim * dim)
    hessians = (terms @ second).reshape(-1, dim, dim) / cells.slopes[:, None, None]
    turning = np.einsum("iab,ib->ia", hessians, normals)
    curvature = np.einsum("iaa->i", hessians) - np.einsum("ia,ia->i", turning, normals)
    gradient = -((weights * curvature + slopes * patch.chart.scale) / cells.slopes) @ terms

    tilts = terms @ derivative - turning.T[:, :, None] * terms
    tilts -= normals.T[:, :, None] * np.einsum("ia,aip->ip", normals, tilts)
    squares = (
        np.maximum(np.einsum("aip,aip->i", tilts @ patch.covariance, tilts), 0) / cells.slopes**2
    )
    k = np.abs(curvature) * patch.spacing / patch.chart.scale
    bent = (
        weights @ np.minimum(k, 2) ** 2,
        weights @ np.minimum(np.maximum(k - 0.5, 0), 2),
        weights @ np.minimum(squares, 1) ** 2,
    )
    return patch.covariance @ gradient, weights @ (np.sqrt(1 + squares) - 1), bent
