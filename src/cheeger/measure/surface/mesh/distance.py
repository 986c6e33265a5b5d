"""The signed distance from points to a mesh."""

from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats
from cheeger._core.workers import Workers, chunks
from cheeger.geometry.box import shortest, wrap
from cheeger.geometry.queries import nearest
from cheeger.geometry.tree import Tree, build_tree
from cheeger.measure.surface.band.contacts import LabelledCloud
from cheeger.measure.surface.mesh.contour import Mesh

_CANDIDATES = {2: 6, 3: 12}  # cells with the nearest centroids, among which the nearest is sought
_QUERIES_AT_ONCE = 1 << 12
_CLEAR = 6.0  # cells' widths from the mesh, beyond which a point's label is surely its side


class Ruler(NamedTuple):
    """A mesh's cells as corners about their centres, and the cloud, labelled 1 inside."""

    centres: Floats
    corners: Floats
    normals: Floats
    tree: Tree | None
    cloud: LabelledCloud


def ruler_for(mesh: Mesh, cloud: LabelledCloud) -> Ruler:
    """Index a mesh whose normals point outwards."""
    centres, normals = mesh.centres(), mesh.normals()
    corners = mesh.vertices[mesh.cells] - centres[:, None]
    centres = wrap(centres, cloud.domain)[0]
    tree = build_tree(centres, cloud.tree.period, Workers(1)) if len(centres) else None
    return Ruler(centres, corners, normals, tree, cloud)


def signed_distances(ruler: Ruler, points: Floats, workers: Workers) -> Floats:
    """Return the distances, negative inside."""
    points, tree = wrap(points, ruler.cloud.domain)[0], ruler.tree
    found, clearances = nearest(ruler.cloud.tree, points, 1, workers)
    sides = 1.0 - 2.0 * ruler.cloud.codes[found[:, 0]]
    if tree is None:
        return sides * np.inf
    parts = chunks(len(points), _QUERIES_AT_ONCE)
    distances = np.concatenate(workers.map(lambda part: _to_mesh(ruler, tree, points[part]), parts))
    # The normal at the end of an open border can mislead, but a nearby point of the cloud cannot.
    clear = np.abs(distances) > clearances[:, 0] + _CLEAR * 2 * np.abs(ruler.corners).max()
    return np.where(clear, sides * np.abs(distances), distances)


def _to_mesh(ruler: Ruler, tree: Tree, points: Floats) -> Floats:
    count = min(_CANDIDATES[points.shape[1]], len(ruler.centres))
    cells = nearest(tree, points, count, Workers(1))[0]
    offsets = shortest(points[:, None] - ruler.centres[cells], tree.period)
    normals = ruler.normals[cells]
    heights = _dot(offsets, normals)
    distances = _to_cells(offsets[:, :, None] - ruler.corners[cells], normals, heights)
    least = distances.min(axis=1, keepdims=True)
    # Of the cells that share the nearest vertex or edge, the one that faces the point decides.
    deciding = np.where(distances <= least * (1 + 1e-9), np.abs(heights), -1).argmax(axis=1)
    signed: Floats = np.copysign(least[:, 0], heights[np.arange(len(points)), deciding])
    return signed


def _to_cells(spokes: Floats, normals: Floats, heights: Floats) -> Floats:
    """Return distances to cells, given the vectors from their corners to the points."""
    sides = spokes - np.roll(spokes, -1, axis=-2)
    along = np.clip(_dot(spokes, sides) / _dot(sides, sides), 0, 1)
    gaps = spokes - along[..., None] * sides
    to_edges: Floats = np.sqrt(_dot(gaps, gaps).min(axis=-1))
    if spokes.shape[-1] == 2:
        return to_edges
    above_face = (_dot(np.cross(sides, spokes), normals[..., None, :]) >= 0).all(axis=-1)
    return np.where(above_face, np.abs(heights), to_edges)


def _dot(first: Floats, second: Floats) -> Floats:
    products: Floats = np.einsum("...i,...i->...", first, second)
    return products
