"""The signed distance from points to a mesh.

Each cell, and each branch of a tree of the cells, is bounded by a *coin* that lies along the mesh.
From afar a coin is a far tighter bound than a box, so a search opens few branches. A mesh in the
plane is given a third coordinate of zero, and its segments become flat triangles.
"""

import math
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats, Integers
from cheeger._core.jit import compiled
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.box import wrap
from cheeger.geometry.queries import nearest
from cheeger.geometry.tree import LEAF_SIZE, build_tree
from cheeger.measure.surface.mesh.contour import Mesh
from cheeger.measure.surface.sample import LabelledCloud

Vector = tuple[float, float, float]

_QUERIES_AT_ONCE = 1 << 15
_CLEAR = 6.0  # cells' widths from the mesh, beyond which a point's label is surely its side
_TIE = 1 + 1e-9  # cells whose squared distances are within this ratio meet at the nearest spot
_CENTRE, _NORMAL, _RADIUS, _HALF_THICKNESS = 0, 3, 6, 7  # the rows of a table of coins


class Ruler(NamedTuple):
    """A tree of cells, with a column in `branches` for each branch's coin, and one in `cells` each.

    `corners[cell]` has a column for each corner's offset from the centre. `spans`, `child` and
    `depth` are as in a `Tree`, and the cells are in its order.
    """

    branches: Floats
    cells: Floats
    corners: Floats
    spans: Integers
    child: Integers
    depth: int
    period: Vector


def ruler_for(mesh: Mesh, cloud: LabelledCloud) -> Ruler | None:
    """Index a mesh whose normals point outwards, if it has any cells."""
    if not len(mesh.cells):
        return None
    centres = mesh.centres()
    corners = _in_space(mesh.vertices[mesh.cells[:, [0, 1, -1]]] - centres[:, None])
    centres, period = wrap(centres, cloud.domain)
    tree = build_tree(centres, period, Workers(1))
    radii = np.linalg.norm(corners, axis=2).max(axis=1)
    cells = np.column_stack([_in_space(centres), _in_space(mesh.normals()), radii, 0 * radii])
    cells, corners = cells[tree.blocks.order], corners[tree.blocks.order]

    sums = np.cumsum(np.vstack([np.zeros(cells.shape[1]), cells]), axis=0)
    branches = (sums[tree.spans[:, 1]] - sums[tree.spans[:, 0]]) / np.diff(tree.spans)
    normals = branches[:, _NORMAL:_RADIUS]
    normals[~normals.any(axis=1), 0] = 1  # any direction gives a true bound
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    x, y, z = [*period.tolist(), math.inf][:3]
    ruler = Ruler(
        branches.T.copy(),
        cells.T.copy(),
        corners.mT.copy(),
        tree.spans,
        tree.child,
        tree.depth,
        (x, y, z),
    )
    _enclose(ruler)
    return ruler


def signed_distances(
    ruler: Ruler | None, cloud: LabelledCloud, points: Floats, workers: Workers
) -> Floats:
    """Return the distances, negative inside. The cloud's points are labelled 1 inside."""
    points, period = wrap(points, cloud.domain)
    found, clearances = nearest(cloud.tree, points, 1, workers)
    sides = 1.0 - 2.0 * cloud.codes[found[:, 0]]
    if ruler is None:
        return sides * np.inf
    # In a tree's order, the last point's nearest cell is a good first guess.
    order, distances = build_tree(points, period, workers).blocks.order, np.empty(len(points))

    def measure(part: slice) -> None:
        queries = _in_space(points.take(order[part], axis=0)).T.copy()
        stack, leaf = np.empty(ruler.depth + 1, np.int64), np.empty(LEAF_SIZE)
        _fill_distances(distances, order[part], queries, ruler, stack, leaf)

    workers.map(measure, chunks(len(points), _QUERIES_AT_ONCE))
    # The normal at the end of an open border can mislead, but a nearby point of the cloud cannot.
    clear = np.abs(distances) > clearances[:, 0] + _CLEAR * 2 * ruler.cells[_RADIUS].max()
    return np.where(clear, sides * np.abs(distances), distances)


def _in_space(vectors: Floats) -> Floats:
    padded = np.zeros((*vectors.shape[:-1], 3))
    padded[..., : vectors.shape[-1]] = vectors
    return padded


@compiled(borrows=True)
def _enclose(ruler: Ruler) -> None:
    """Give each branch's coin the radius and thickness that hold the corners of its cells."""
    for branch in range(len(ruler.spans)):
        centre = _vector(ruler.branches, branch, _CENTRE)
        normal = _vector(ruler.branches, branch, _NORMAL)
        square = thickness = 0.0
        for cell in range(ruler.spans[branch, 0], ruler.spans[branch, 1]):
            towards = _less(centre, _vector(ruler.cells, cell, _CENTRE), 1.0)
            for corner in range(3):
                offset = _less(_vector(ruler.corners[cell], corner, 0), towards, 1.0)
                height = _dot(offset, normal)
                square = max(square, _dot(offset, offset) - height * height)
                thickness = max(thickness, abs(height))
        ruler.branches[_RADIUS, branch] = math.sqrt(square)
        ruler.branches[_HALF_THICKNESS, branch] = thickness


@compiled(borrows=True)
def _fill_distances(
    distances: Floats, rows: Integers, queries: Floats, ruler: Ruler, stack: Integers, leaf: Floats
) -> None:
    best_cell = 0
    for index in range(len(rows)):
        point = _vector(queries, index, 0)
        best, facing = _to_cell(point, ruler, best_cell)
        stack[0], height = 0, 1
        while height:
            height -= 1
            branch, left = stack[height], ruler.child[stack[height]]
            if _to_coin(point, ruler.branches, branch, ruler.period) > best * _TIE:
                continue
            if left:
                to_left = _offset(point, ruler.branches, left, ruler.period)
                to_right = _offset(point, ruler.branches, left + 1, ruler.period)
                left_first = _dot(to_left, to_left) < _dot(to_right, to_right)
                stack[height], stack[height + 1] = left + left_first, left + 1 - left_first
                height += 2
                continue
            begin, end = ruler.spans[branch, 0], ruler.spans[branch, 1]
            _to_coins(leaf, point, ruler.cells, begin, end - begin, ruler.period)
            for cell in range(begin, end):
                if leaf[cell - begin] > best * _TIE:
                    continue
                square, above = _to_cell(point, ruler, cell)
                # Of cells that share the nearest vertex or edge, the one facing the point decides.
                if square * _TIE < best or (square <= best * _TIE and abs(above) > abs(facing)):
                    best, facing, best_cell = square, above, cell
        distances[rows[index]] = math.copysign(math.sqrt(best), facing)


@compiled(borrows=True, reorder=True)
def _to_coins(
    bounds: Floats, point: Vector, coins: Floats, begin: int, count: int, period: Vector
) -> None:
    for index in range(count):  # a loop of its own vectorises
        bounds[index] = _to_coin(point, coins, begin + index, period)


@compiled(borrows=True, inline=True)
def _to_coin(point: Vector, coins: Floats, index: int, period: Vector) -> float:
    """Return a lower bound on the squared distance to what a coin holds."""
    offset = _offset(point, coins, index, period)
    radius, thickness = coins[_RADIUS, np.uint64(index)], coins[_HALF_THICKNESS, np.uint64(index)]
    height = _dot(offset, _vector(coins, index, _NORMAL))
    sideways = max(math.sqrt(max(_dot(offset, offset) - height * height, 0.0)) - radius, 0.0)
    upwards = max(abs(height) - thickness, 0.0)
    # The rim of a large coin may be nearer by the other way round a periodic box.
    around = min(period[0] - abs(offset[0]), period[1] - abs(offset[1]), period[2] - abs(offset[2]))
    around = max(around - radius - thickness, 0.0)
    return float(min(sideways * sideways + upwards * upwards, around * around))


@compiled(borrows=True)
def _to_cell(point: Vector, ruler: Ruler, cell: int) -> tuple[float, float]:
    """Return the squared distance to a cell, and the height above its plane."""
    offset = _offset(point, ruler.cells, cell, ruler.period)
    normal, corners = _vector(ruler.cells, cell, _NORMAL), ruler.corners[cell]
    square, height, above_face = np.inf, _dot(offset, normal), True
    for corner in range(3):
        start = _vector(corners, corner, 0)
        side = _less(_vector(corners, (corner + 1) % 3, 0), start, 1.0)
        spoke = _less(offset, start, 1.0)
        along = min(max(_dot(spoke, side) / max(_dot(side, side), 1e-300), 0.0), 1.0)
        gap = _less(spoke, side, along)
        square = min(square, _dot(gap, gap))
        above_face &= _dot(_cross(side, spoke), normal) > 0
    return height * height if above_face else square, height


@compiled(borrows=True)
def _offset(point: Vector, coins: Floats, index: int, period: Vector) -> Vector:
    x, y, z = _less(point, _vector(coins, index, _CENTRE), 1.0)
    return _shortest(x, period[0]), _shortest(y, period[1]), _shortest(z, period[2])


@compiled
def _shortest(step: float, period: float) -> float:
    return step - math.copysign(period, step) if 2 * abs(step) > period else step


@compiled(borrows=True)
def _vector(table: Floats, column: int, first: int) -> Vector:
    at = np.uint64(column)
    return table[first, at], table[first + 1, at], table[first + 2, at]


@compiled
def _less(a: Vector, b: Vector, times: float) -> Vector:
    return a[0] - times * b[0], a[1] - times * b[1], a[2] - times * b[2]


@compiled
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
