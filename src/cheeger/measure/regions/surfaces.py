"""A closed surface round each piece in a volume, by Lorensen and Cline's "Marching cubes".

The table is worked out from one rule: on a face of a cube, corners of a piece that are diagonally
opposite are kept apart. Neighbouring cubes then agree, so every edge has exactly two triangles.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Floats
from cheeger.measure.masks.face_bits import Indices
from cheeger.measure.masks.runs import Codes
from cheeger.measure.regions.crossings import FRAME, Crossings

_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_WAYS = np.vstack([np.eye(3, dtype=np.int64), -np.eye(3, dtype=np.int64)])
_Edge = tuple[int, int]  # a corner within the piece, and one outside it


class Surfaces(NamedTuple):
    """Triangles of crossings, anticlockwise from outside. `sources` is as in `Rings`."""

    crossings: Crossings
    cells: Indices
    sources: Indices

    def places(self, offsets: Floats) -> Floats:
        """Return the vertices in pixels."""
        return self.crossings.places(offsets)


def march_cubes(image: Codes) -> Surfaces:
    """Enclose each piece."""
    padded = np.pad(image, 1, constant_values=FRAME)
    flat, strides = padded.ravel(), np.array([padded[0].size, padded.shape[2], 1])
    corner_steps, way_steps = _CORNERS @ strides, _WAYS @ strides
    count = len(flat) - corner_steps[-1]
    mixed = np.zeros(count, bool)
    for step in corner_steps[1:]:
        mixed |= flat[:count] != flat[step : step + count]
    cubes = np.flatnonzero(mixed)
    corners = flat[cubes[:, None] + corner_steps]

    sizes, table = _table()
    edge_keys, keys = corner_steps[table[..., 0]] * len(_WAYS) + table[..., 1], []
    for corner in range(len(_CORNERS)):  # each piece in a cube is met at its first corner
        cases = np.packbits((corners == corners[:, corner, None]).ravel(), bitorder="little")
        met = np.flatnonzero((cases % (1 << corner) == 0) & (corners[:, corner] >= 0))
        cube, triangle = np.nonzero(np.arange(table.shape[1]) < sizes[cases[met], None])
        keys.append(cubes[met[cube], None] * len(_WAYS) + edge_keys[cases[met[cube]], triangle])
    vertices, cells = np.unique(np.concatenate(keys), return_inverse=True)
    pixel, way = np.divmod(vertices, len(_WAYS))
    pixels = np.column_stack(np.unravel_index(pixel, padded.shape)) - 1
    crossings = Crossings(pixels, _WAYS[way], flat[pixel], flat[pixel + way_steps[way]])

    # A triangle at a junction counts for any one of its neighbours, in turn; but one that reaches
    # the frame lies in it.
    cells = cells.reshape(-1, 3)
    rows, on_frame = np.arange(len(cells)), crossings.others[cells] == FRAME
    chosen = np.where(on_frame.any(axis=1), on_frame.argmax(axis=1), rows % 3)
    return Surfaces(crossings, cells, cells[rows, chosen])


@functools.cache
def _table() -> tuple[Indices, Indices]:
    """Return each case's number of triangles, and their vertices, each a corner and a way out."""
    faces = []  # their corners, anticlockwise from outside
    for axis in range(3):
        normal, first, second = (4 >> (axis + turn) % 3 for turn in range(3))
        square = [0, first, first + second, second]
        faces += [square[::-1], [corner + normal for corner in square]]
    ways = {step: way for way, step in enumerate((_WAYS @ [4, 2, 1]).tolist())}
    sizes, table = np.zeros(256, np.int64), np.zeros((256, 5, 3, 2), np.int64)
    for case in range(256):
        for triangle in (each for loop in _loops(case, faces) for each in _fan(loop, faces)):
            table[case, sizes[case]] = [(inner, ways[outer - inner]) for inner, outer in triangle]
            sizes[case] += 1
    return sizes, table


def _loops(case: int, faces: list[list[int]]) -> list[list[_Edge]]:
    """On each face, cut off each run of corners that are within; then join the cuts up."""
    following = {}
    for face in faces:
        within = [case >> corner & 1 for corner in face]
        for start in range(4):
            if within[start] and not within[start - 1]:
                last = start
                while within[(last + 1) % 4]:
                    last = (last + 1) % 4
                following[face[start], face[start - 1]] = face[last], face[(last + 1) % 4]
    loops = []
    while following:
        loop = [next(iter(following))]
        while (edge := following.pop(loop[-1])) != loop[0]:
            loop.append(edge)
        loops.append(loop)
    return loops


def _fan(loop: list[_Edge], faces: list[list[int]]) -> list[tuple[_Edge, _Edge, _Edge]]:
    """Triangulate from a vertex with no diagonal in a face, where the next cube might have one."""
    while any({*loop[0], *edge} <= {*face} for edge in loop[2:-1] for face in faces):
        loop = [*loop[1:], loop[0]]
    return [(loop[0], *side) for side in itertools.pairwise(loop[1:])]
