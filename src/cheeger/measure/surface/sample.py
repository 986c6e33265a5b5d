"""From the rows that were given to a cloud that is ready to be measured."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats, Integers
from cheeger._core.workers import Workers
from cheeger.geometry.box import Box, as_box, shortest, wrap
from cheeger.geometry.dimension import as_dimension
from cheeger.geometry.duplicates import find_copies
from cheeger.geometry.fine_structure import one_a_cell, space_shown
from cheeger.geometry.queries import nearest
from cheeger.geometry.sampling import sample_of
from cheeger.geometry.strays import find_strays
from cheeger.geometry.tree import Tree, build_tree
from cheeger.geometry.walls import Walls, find_walls, no_walls

Codes = NDArray[np.int32]

_FEWEST_POINTS = 8
_PROBES = 1024
_FEWEST_SECTIONS = 5
_PITCHES = (1.4, 5.0)  # the distances between sections, in spacings, that call for care
_BALL_IN_SECTIONS = 16  # about the points within 1.5 pitches, for each in a cube of one pitch
_MARGIN = 3.0  # spacings past the cloud, enough for its edge to be noticed
MOST_CLASSES = 4000  # a table of every pair is kept


class LabelledCloud(NamedTuple):
    """Distinct points with their classes, tree, intrinsic dimension and box.

    In a stack of sections, it takes `least_neighbours` to reach from one to the next.
    """

    points: Floats
    codes: Codes
    tree: Tree
    dim: int
    domain: Box | None
    least_neighbours: int = 0

    @property
    def is_solid(self) -> bool:
        """Whether the points fill all their coordinates, rather than lie on a manifold."""
        return bool(self.dim == self.points.shape[1])

    def offsets(self, origins: Floats, rows: Integers) -> Floats:
        """Return the shortest steps from some places to some rows."""
        return shortest(self.points.take(rows, axis=0) - origins, self.tree.period)


class PreparedSample(NamedTuple):
    """A cloud, or just its points near the borders, with the class sizes and walls of the whole."""

    cloud: LabelledCloud
    sizes: NDArray[np.int64]
    walls: Walls

    def one_against_rest(self, code: int) -> "PreparedSample":
        """Return the sample with one class as 1 and all the others as 0."""
        cloud = self.cloud._replace(codes=(self.cloud.codes == code).astype(np.int32))
        return PreparedSample(
            cloud, np.array([self.sizes.sum() - self.sizes[code], self.sizes[code]]), self.walls
        )

    def span(self, spacing: float) -> tuple[Floats, Floats]:
        """Return the corners of a box that ends at walls and periodic faces, or past the cloud."""
        domain, walls = self.cloud.domain, self.walls.positions
        past = self.cloud.tree.corners + _MARGIN * spacing * np.array([[-1], [1]])
        corners = np.where(np.isinf(walls), past, walls)
        if domain is not None:
            corners = np.where(domain.periodic, [domain.low, domain.high], corners)
        return corners[0], corners[1]


def prepare(
    points: Floats, codes: Codes, dim: int | None, domain: Box | None, workers: Workers
) -> PreparedSample:
    """Set aside copies, strays and constant coordinates, and index what is left."""
    classes, one_class = max(int(codes.max()) + 1, 2), codes.min() == codes.max()
    if classes > MOST_CLASSES:
        raise ValueError(f"labels may have at most {MOST_CLASSES:,} classes; got {classes:,}.")
    dim, domain = as_dimension(dim, points), as_box(domain, points.shape[1])
    points, codes = _distinct(wrap(points, domain)[0], codes)
    if len(points) >= _FEWEST_POINTS:
        if (strays := find_strays(points)).any():
            points, codes = points[~strays], codes[~strays]
        points, domain = without_constant_axes(points, domain)
    elif not one_class:
        raise ValueError(
            f"A border needs at least {_FEWEST_POINTS} distinct points with one label each; got "
            f"{len(points)}."
        )
    cloud, axes = _indexed(points, codes, dim, domain, workers), points.shape[1]
    walled = cloud.is_solid and axes > 1 and not one_class
    walls = find_walls(points, domain) if walled else no_walls(axes)
    return PreparedSample(cloud, np.bincount(cloud.codes, minlength=classes), walls)


def _indexed(
    points: Floats, codes: Codes, dim: int | None, domain: Box | None, workers: Workers
) -> LabelledCloud:
    """Build the tree, find the dimension unless it is given, and thin any fine structure."""
    axes, period = points.shape[1], wrap(points[:1], domain)[1]
    tree = build_tree(points, period, workers)
    may_be_stacked = axes in (2, 3) and dim in (None, axes)
    if may_be_stacked and (across := _across_sections(points, tree, workers)):
        return LabelledCloud(points, codes, tree, axes, domain, across)
    shown = space_shown(points, tree, dim and min(dim, axes), workers)
    if shown.radius:
        rows = one_a_cell(points, shown)
        points, codes = points[rows], codes[rows]
        tree = build_tree(points, period, workers)
    return LabelledCloud(points, codes, tree, shown.dim, domain)


def _across_sections(points: Floats, tree: Tree, workers: Workers) -> int:
    """Return the neighbours that reach well past the next of some stacked sections, or 0.

    Sections that are far apart say nothing of the volume between them, and also give 0.
    """
    probes, within = sample_of(points, _PROBES), points.shape[1] - 1
    for column, sampled in zip(points.T, probes.T, strict=True):
        if not _FEWEST_SECTIONS <= len(np.unique(sampled)) < len(probes) / 4:
            continue
        pitch = float(np.median(np.diff(np.unique(column))))
        spacing = np.median(nearest(tree, probes, 2 * within + 1, workers)[1][:, -1])
        if _PITCHES[0] * spacing < pitch < _PITCHES[1] * spacing:
            return int(_BALL_IN_SECTIONS * (pitch / spacing) ** within)
    return 0


def _distinct(points: Floats, codes: Codes) -> tuple[Floats, Codes]:
    """Keep one copy of each point, or none if its copies differ in class."""
    copies = find_copies(points)
    if len(copies.first) == len(points):
        return points, codes
    kept = np.ones(len(copies.first), bool)
    kept[copies.inverse[codes != codes[copies.first][copies.inverse]]] = False
    return points[copies.first[kept]], codes[copies.first[kept]]


def without_constant_axes(points: Floats, domain: Box | None) -> tuple[Floats, Box | None]:
    """Drop the coordinates that are the same for every point, from the box too."""
    varies = np.array([np.any(column != column[0]) for column in points.T])
    if varies.all():
        return points, domain
    if domain is not None:
        domain = Box(*(np.array(e)[varies] for e in (domain.low, domain.high, domain.periodic)))
    return np.ascontiguousarray(points[:, varies]), domain
