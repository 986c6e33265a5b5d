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
from cheeger.io.source import InputFile
from cheeger.io.table import ArrayTable

_USUAL_KEYS = ("points", "x", "data", "embeddings", "features", "mask")
_LAS_CHUNK = 1_000_000
_LAS_FIELDS = ("classification", "intensity", "return_number", "point_source_id", "user_data")
# Deflate packs a thousandfold at most, and LAZ needs some 0.01 byte a point of a perfect lattice.
_MOST_ENTRIES_A_BYTE = 1000


def load_arrays(source: InputFile, key: str | None) -> tuple[NDArray[Any], dict[str, NDArray[Any]]]:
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
    spelling = {name.casefold(): name for name in shapes}
    if not tables and {"x", "y"} <= set(spelling):
        return spelling["x"]
    if len(choices) != 1:
        raise ChoiceError(f"The file holds the arrays {listed(choices)}. Give one as `key`.")
    return choices[0]


def holds_sparse_matrix(source: InputFile) -> bool:
    """Tell whether a .npz file is one that `scipy.sparse.save_npz` wrote."""
    with parsing("a NumPy archive"), zipfile.ZipFile(source.path) as archive:
        return {"format.npy", "shape.npy", "data.npy"} <= set(archive.namelist())


def read_numpy(source: InputFile, key: str | None) -> ArrayTable:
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


def read_anndata(source: InputFile, key: str | None) -> ArrayTable:
    """Read one entry of `obsm` and the columns of `obs`, and leave the expression matrix alone."""
    read_element = optional("anndata.io", "anndata").read_elem
    with parsing("AnnData"), optional("h5py", "anndata").File(source.path, "r") as file:
        entries = list(file.get("obsm", ()))
        _require_stored(file["obs"], source)
        others = _columns_of(read_element(file["obs"]))
        if key is None and "spatial" not in entries and {"x", "y"} <= set(map(str.lower, others)):
            return _of_columns(others)
        key = key or "spatial"
        if key not in entries:
            remedy = "Give one as `key`." if entries else "Store the coordinates there."
            raise ChoiceError(f"{not_found('obsm entry', key, entries)} {remedy}")
        entry = file["obsm"][key]
        _require_stored(entry, source)
        matrix = np.asarray(read_element(entry))
    return ArrayTable(matrix, [f"{key}_{axis + 1}" for axis in range(matrix.shape[-1])], others)


def _columns_of(observations: Any) -> dict[str, NDArray[Any]]:
    return {"obs_names": observations.index.to_numpy(object)} | {
        str(name): column.to_numpy()
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
        else column.to_numpy(object, na_value=None)
        for name, column in observations.items()
    }


def _require_stored(node: Any, source: InputFile) -> None:
    """Refuse an HDF5 array, or one in a group, that has a shape but not the data to fill it."""
    if hasattr(node, "shape"):
        require_room(math.prod(node.shape), "entries", source.size * _MOST_ENTRIES_A_BYTE)
    else:
        for child in node.values():
            _require_stored(child, source)


def read_las(source: InputFile, rows: range | None = None) -> ArrayTable:
    """Read a LAS or LAZ survey, or some rows of it, with its classification as the label."""
    others = las_columns(source, rows or range(las_length(source)))
    table = ArrayTable(np.column_stack([others.pop(axis) for axis in "xyz"]), list("xyz"), others)
    table.label = 3
    return table


def las_length(source: InputFile) -> int:
    """Return the number of points that a LAS or LAZ file declares, if it has room for them."""
    with parsing("LAS"), optional("laspy", "lidar").open(source.path, read_evlrs=False) as reader:
        header = reader.header
        if header.are_points_compressed:
            optional("lazrs", "lidar")
            room = source.size * _MOST_ENTRIES_A_BYTE
        else:
            room = (source.size - header.offset_to_point_data) // header.point_format.size
        require_room(header.point_count, "points", room)
        return int(header.point_count)


def las_columns(source: InputFile, rows: range) -> dict[str, NDArray[Any]]:
    """Read the coordinates and the other fields that have one number for each point."""
    if not rows:
        raise FileError("The file has no points.")
    with parsing("LAS"), optional("laspy", "lidar").open(source.path, read_evlrs=False) as reader:
        fields = ["x", "y", "z", *_LAS_FIELDS, *reader.header.point_format.extra_dimension_names]
        if rows.start:
            reader.seek(rows.start)
        chunks = (reader.read_points(min(_LAS_CHUNK, rows.stop - at)) for at in rows[::_LAS_CHUNK])
        parts = [[np.array(chunk[field]) for field in fields] for chunk in chunks]
    columns = [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]
    return {name: part for name, part in zip(fields, columns, strict=True) if part.ndim == 1}
