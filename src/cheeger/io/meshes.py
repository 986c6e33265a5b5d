"""Points from PLY, OBJ, OFF and STL files. A mesh is sampled by area."""

import logging
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats, Integers
from cheeger.io.errors import FileError, optional, parsing, require_room
from cheeger.io.source import InputFile
from cheeger.io.table import ArrayTable

MESH_SUFFIXES = ("ply", "obj", "off", "stl")
_HEADER_BYTES = 1 << 16
_PLY_COUNT = re.compile(rb"^element (?:vertex|face) (-?\d+)", re.MULTILINE)
_OFF_COUNTS = re.compile(rb"OFF\s+(?:#.*\s+)*(-?\d+)\s+(-?\d+)")


def read_mesh(source: InputFile, samples: int) -> ArrayTable:
    """Read the vertices of a file with no faces, or `samples` points spread evenly over them.

    Vertices crowd where a surface bends, so they are no fair sample of it. Each sample takes the
    other properties of its nearest corner.
    """
    trimesh = optional("trimesh", "mesh")
    logging.getLogger("trimesh").setLevel(logging.ERROR)
    declared = _declared_counts(source)
    require_room(sum(declared), "vertices and faces", source.size)
    if source.suffix == "obj":
        _require_whole_last_line(source)
    with parsing(source.suffix.upper()), source.path.open("rb") as file:
        scene = trimesh.load_scene(file, source.suffix, process=False, skip_materials=True)
        parts = list(scene.geometry.values())
        if not parts:
            raise FileError(
                f"The file has no vertices: it is empty, or no {source.suffix.upper()}."
            )
        shape = parts[0] if len(parts) == 1 else scene.to_mesh()
        vertices = np.asarray(shape.vertices, np.float64)
        faces = np.asarray(getattr(shape, "faces", []), np.intp)
        for count, things, found in zip(
            declared, ("vertices", "faces"), (vertices, faces), strict=False
        ):
            require_room(count, things, len(found))
        others = _vertex_properties(shape, len(vertices))
        if len(faces) == 0:
            table = ArrayTable(vertices, list("xyz"), others)
            table.notes.append("The file has no faces, so its vertices are the points.")
            return table
        points, corners, area = _sample(vertices, faces, samples)
    table = ArrayTable(points, list("xyz"), {name: row[corners] for name, row in others.items()})
    table.notes.append(f"The points were sampled from {len(faces):,} triangles of area {area:.6g}.")
    return table


def _declared_counts(source: InputFile) -> list[int]:
    with source.path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if source.suffix == "ply":
        return [int(count) for count in _PLY_COUNT.findall(header.partition(b"end_header")[0])]
    counts = _OFF_COUNTS.search(header) if source.suffix == "off" else None
    return [int(count) for count in counts.groups()] if counts else []


def _require_whole_last_line(source: InputFile) -> None:
    """OBJ declares no counts, so the end of the file is the only sign of its being cut short."""
    with source.path.open("rb") as file:
        file.seek(max(source.size - _HEADER_BYTES, 0))
        last = file.read().rpartition(b"\n")[2].split()
    if last and last[0] in (b"v", b"vn", b"f") and len(last) < 4:
        raise FileError("The file ends in the middle of a line: it is cut short.")


def _vertex_properties(shape: Any, count: int) -> dict[str, NDArray[Any]]:
    vertex = shape.metadata.get("_ply_raw", {}).get("vertex", {"properties": ()})
    columns = {name: np.ravel(vertex["data"][name]) for name in vertex["properties"]}
    return {
        name: column
        for name, column in columns.items()
        if name not in ("x", "y", "z") and len(column) == count
    }


def _sample(vertices: Floats, faces: Integers, count: int) -> tuple[Floats, Integers, float]:
    """Return independent uniform points on triangles, the corner nearest each, and the area."""
    first, second, third = (vertices[corner] for corner in faces.T)
    areas = np.linalg.norm(np.cross(second - first, third - first), axis=1) / 2
    total = float(areas.sum())
    if not 0 < total < np.inf:
        raise FileError(f"The faces of the mesh have a total area of {total}.")
    rng = np.random.default_rng(0)
    chosen = faces[rng.choice(len(faces), count, p=areas / total)]
    weights = rng.dirichlet(np.ones(3), count)
    points = np.einsum("nc,ncd->nd", weights, vertices[chosen])
    return points, chosen[np.arange(count), weights.argmax(axis=1)], total
