"""The area of a patchwork, and the sums from which its error is judged."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats
from cheeger._core.workers import Workers
from cheeger.geometry.box import shortest, wrap
from cheeger.geometry.queries import within
from cheeger.geometry.tree import build_tree
from cheeger.measure.surface.area.quadrature import Trace, trace
from cheeger.measure.surface.area.sensitivity import Terms, Weights, terms_of
from cheeger.measure.surface.extent.ends import variance_of_ends
from cheeger.measure.surface.extent.nodes import Nodes, Setting
from cheeger.measure.surface.extent.shares import shares_of
from cheeger.measure.surface.extent.witnesses import density_contrast
from cheeger.measure.surface.patchwork.cover import Problem
from cheeger.measure.surface.patchwork.patch import Patch

# By dimension, the lines across a patch: so many for each spacing, the fewest and the most.
_LINES = {1: (0, 1, 1), 2: (2, 32, 400), 3: (1.3, 12, 24), 4: (1.3, 8, 12), 5: (1.3, 6, 8)}
# A few patches do not average out each other's errors, so they share at least so many lines.
_LEAST_LINES = {1: 1, 2: 600, 3: 4000, 4: 8000, 5: 16000}
_LINES_PER_POINT = 4  # of the band; more would be far more exact than so small a sample
_WORTH_RETRACING = 0.75  # of the radius, which nearly doubles the nodes on a surface


class Sums(NamedTuple):
    """The patches' terms added up, some `places` on the border, and those at its `corners`.

    The variances come from where the points happened to fall, along the border and its walls,
    and at its other ends.
    `strip` is the area within half a spacing of an end, and `suspect` what may lie in holes.
    `contrast` is the later class's density less the
    earlier's, over their sum.
    """

    terms: Terms
    variance: float
    end_variance: float
    strip: float
    suspect: float
    contrast: float
    patches: int
    places: Floats
    corners: Floats


def integrate(
    patches: list[Patch], problem: Problem, setting: Setting, workers: Workers
) -> Sums | None:
    """Sum the zero sets' areas, under weights that add up to one. None if there is no area."""
    if not patches:
        return None
    traced = workers.map(lambda patch: _traced(patch, problem, len(patches)), patches)
    bounds = np.cumsum([0, *(len(areas) for _, _, areas in traced)])
    if not bounds[-1]:
        return None
    nodes = Nodes(*map(np.concatenate, zip(*(nodes for _, nodes, _ in traced), strict=True)))
    areas = np.concatenate([areas for _, _, areas in traced])
    shares = shares_of(nodes, problem, setting, workers)
    parts, slopes = areas * _blend(patches, nodes, bounds, problem.tree.period, workers)
    end_variance = variance_of_ends(parts * shares.ends, shares.spacing, setting.labelled)
    by_walls = float(np.square(parts @ shares.by_wall).sum())
    steepest = areas / shares.spacing  # exceeded only on the fringe of every support
    slopes = np.clip(slopes, -steepest, steepest) * shares.values + parts * shares.slopes
    weights = Weights(areas * shares.values, parts * shares.values, slopes, shares.spacing)

    def terms_at(index: int) -> tuple[Terms, Floats]:
        own = Weights(*(column[bounds[index] : bounds[index + 1]] for column in weights))
        return terms_of(patches[index], traced[index][0], own)

    counted = weights.parts > 0
    used = np.unique(np.searchsorted(bounds, np.flatnonzero(counted), side="right") - 1).tolist()
    if not used:
        return None
    # Patches that overlap are held by the same points, so their errors are added point by point.
    influence, total = np.zeros(len(problem.band.points)), np.zeros(len(Terms._fields))
    for index, (terms, by_member) in zip(used, workers.stream(terms_at, used), strict=True):
        influence[patches[index].members] += by_member
        total += terms
    contrast = density_contrast(nodes.where(counted), shares.spacing[counted], setting, workers)
    errors = (
        float(influence @ influence) + by_walls,
        end_variance,
        float(parts @ shares.ends),
        float(weights.parts @ shares.suspect),
    )
    return Sums(
        Terms(*total.tolist()),
        *errors,
        contrast,
        len(used),
        nodes.points[counted],
        nodes.points[shares.cornered],
    )


def _traced(patch: Patch, problem: Problem, count: int) -> tuple[Trace, Nodes, Floats]:
    """Return the zero set of one of `count` patches, in its chart and in space, and the areas."""
    chart, (per_spacing, fewest, most) = patch.chart, _LINES[problem.dim]
    lines = min(max(int(2 * patch.support / patch.spacing * per_spacing), fewest), most)
    shared = min(_LEAST_LINES[problem.dim], _LINES_PER_POINT * len(problem.band.points))
    lines = max(lines, int((shared / count) ** (1 / max(problem.dim - 1, 1))))
    centre = chart.coordinates(np.zeros(len(patch.centre)))
    radius = patch.support / chart.scale
    cells = trace(patch.mean, patch.model.basis, centre, radius, lines)
    # A small closed surface deserves the lines that passed it by.
    if len(cells.areas) and problem.dim > 2:
        centre = cells.coordinates.mean(axis=0)
        around = np.linalg.norm(cells.coordinates - centre, axis=1).max() + 2 * radius / lines
        if around < _WORTH_RETRACING * radius:
            cells = trace(patch.mean, patch.model.basis, centre, float(around), lines)
    offsets, normals, stretch = chart.embed(cells.coordinates, cells.normals)
    points = wrap(patch.centre + offsets, problem.domain)[0]
    return cells, Nodes(points, normals, cells.extents * chart.scale), cells.areas * stretch


def _blend(
    patches: list[Patch], nodes: Nodes, bounds: NDArray[np.int64], period: Floats, workers: Workers
) -> Floats:
    """Return each node's weight in a partition of unity, and its derivative along the normal."""
    own, total = np.zeros((2, len(nodes.points))), np.zeros((2, len(nodes.points)))
    if len(patches) == 1:
        own[0] = 1
        return own
    tree = build_tree(nodes.points, period, workers)
    for index, patch in enumerate(patches):
        rows, squares = within(tree, patch.centre, patch.support)
        offsets = shortest(nodes.points.take(rows, axis=0) - patch.centre, period)
        rises = np.einsum("ij,ij->i", offsets, nodes.normals.take(rows, axis=0))
        rest = 1 - squares / patch.support**2
        bumps = np.stack([rest, -6 * rises / patch.support**2]) * rest**2 * patch.claims(offsets)
        mine = (rows >= bounds[index]) & (rows < bounds[index + 1])
        for order, bump in enumerate(bumps):
            total[order][rows] += bump
            own[order][rows[mine]] = bump[mine]
    total[0] += 1e-12
    weights = own[0] / total[0]
    return np.stack([weights, (own[1] - weights * total[1]) / total[0]])
