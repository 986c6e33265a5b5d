"""Points in NumPy, AnnData and LAS files."""

import math
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cheeger.io.errors import (
    ChoiceError,
    FileError,
    listed,
    not_found,
    optional,
    parsing,
    require_room,
)
from cheeger.io.source import Source
from cheeger.io.table import ArrayTable

_USUAL_KEYS = ("points", "x", "data", "embeddings", "features", "mask")
_LAS_CHUNK = 1_000_000
_LAS_FIELDS = ("classification", "intensity", "return_number", "point_source_id", "user_data")
# Deflate packs a thousandfold at most, and LAZ needs some 0.01 byte a point of a perfect lattice.
_MOST_ENTRIES_A_BYTE = 1000


def load_arrays(source: Source, key: str | None) -> tuple[NDArray[Any], dict[str, NDArray[Any]]]:
    """Return the main array of a .npy or .npz file, and the others with one entry a row."""
    with parsing("a NumPy array of numbers or text"):
        if source.suffix == "npy":
            return np.lib.format.open_memmap(source.path, mode="c"), {}
        with source.path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            shapes = {name: _declared_shape(archive.zip, name) for name in archive.files}
            key = _main_key(shapes) if key is None else key
            if key not in shapes:
                raise not_found("array", key, list(shapes))
            others = [name for name in shapes if name != key and shapes[name] == shapes[key][:1]]
            return archive[key], {name: archive[name] for name in others}


def _declared_shape(archive: Any, name: str) -> tuple[int, ...]:
    with archive.open(f"{name}.npy") as member:
        first_version = np.lib.format.read_magic(member) == (1, 0)
        formats = np.lib.format
        read = formats.read_array_header_1_0 if first_version else formats.read_array_header_2_0
        shape, _, dtype = read(member)
    if dtype.hasobject:
        raise FileError(
            f"The array {name!r} holds Python objects, which are unsafe to load. Save it as "
            "numbers or, with .astype(str), as text."
        )
    size = math.prod(shape) * dtype.itemsize
    require_room(size, "bytes", archive.getinfo(f"{name}.npy").file_size)
    return tuple(shape)


def _main_key(shapes: dict[str, tuple[int, ...]]) -> str:
    tables = [name for name, shape in shapes.items() if len(shape) > 1]
    usual = [name for name in tables if name.casefold() in _USUAL_KEYS]
    choices = usual or tables or list(shapes)
    if not tables and {"x", "y"} <= set(shapes):
        return "x"
    if len(choices) != 1:
        raise ChoiceError(f"The file holds the arrays {listed(choices)}. Give one as `key`.")
    return choices[0]


def holds_sparse_matrix(source: Source) -> bool:
    """Tell whether a .npz file is one that `scipy.sparse.save_npz` wrote."""
    with parsing("a NumPy archive"), zipfile.ZipFile(source.path) as archive:
        return {"format.npy", "shape.npy", "data.npy"} <= set(archive.namelist())


def read_numpy(source: Source, key: str | None) -> ArrayTable:
    """Read a matrix with its companions, a structured array, or the arrays x, y and z."""
    matrix, others = load_arrays(source, key)
    if matrix.dtype.names:
        return _of_columns({name: matrix[name] for name in matrix.dtype.names})
    if matrix.ndim == 1 and others:
        return _of_columns({key or "x": matrix} | others)
    table = ArrayTable(matrix[:, None] if matrix.ndim == 1 else matrix, None, others)
    if "y" in others:  # scikit-learn's name for the classes
        table.label = table.names.index("y")
    return table


def _of_columns(columns: dict[str, NDArray[Any]]) -> ArrayTable:
    numeric = [name for name, column in columns.items() if column.dtype.kind in "iuf"]
    if not numeric or any(column.ndim != 1 for column in columns.values()):
        raise FileError("The file has no plain columns of numbers.")
    table = ArrayTable(columns.pop(numeric[0])[:, None], numeric[:1], columns)
    table.axes = None
    return table


def read_anndata(source: Source, key: str | None) -> ArrayTable:
    """Read one entry of `obsm` and the columns of `obs`, and leave the expression matrix alone."""
    read_element = optional("anndata.io", "anndata").read_elem
    key = key or "spatial"
    with parsing("AnnData"), optional("h5py", "anndata").File(source.path, "r") as file:
        entries = list(file.get("obsm", ()))
        if key not in entries:
            raise ChoiceError(f"{not_found('obsm entry', key, entries)} Give one as `key`.")
        _require_stored(file["obs"], source)
        observations = read_element(file["obs"])
        entry = file["obsm"][key]
        _require_stored(entry, source)
        matrix = np.asarray(read_element(entry))
    others = {"obs_names": observations.index.to_numpy(object)} | {
        str(name): column.to_numpy()
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
        else column.to_numpy(object, na_value=None)
        for name, column in observations.items()
    }
    return ArrayTable(matrix, [f"{key}_{axis + 1}" for axis in range(matrix.shape[-1])], others)


def _require_stored(node: Any, source: Source) -> None:
    """Refuse an HDF5 array, or one in a group, that has a shape but not the data to fill it."""
    if hasattr(node, "shape"):
        require_room(math.prod(node.shape), "entries", source.size * _MOST_ENTRIES_A_BYTE)
    else:
        for child in node.values():
            _require_stored(child, source)


def read_las(source: Source) -> ArrayTable:
    """Read a LAS or LAZ survey, with its classification as the label."""
    laspy = optional("laspy", "lidar")
    with parsing("LAS"), laspy.open(source.path, read_evlrs=False) as reader:
        header = reader.header
        if header.are_points_compressed:
            optional("lazrs", "lidar")
            room = source.size * _MOST_ENTRIES_A_BYTE
        else:
            room = (source.size - header.offset_to_point_data) // header.point_format.size
        require_room(header.point_count, "points", room)
        extra = header.point_format.extra_dimension_names
        fields = ["x", "y", "z", *_LAS_FIELDS, *extra]
        parts = [
            [np.array(chunk[field]) for field in fields]
            for chunk in reader.chunk_iterator(_LAS_CHUNK)
        ]
    if not parts:
        raise FileError("The file has no points.")
    columns = [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]
    others = {name: part for name, part in zip(fields, columns, strict=True) if part.ndim == 1}
    table = ArrayTable(np.column_stack([others.pop(axis) for axis in "xyz"]), fields[:3], others)
    table.label = 3
    return table
