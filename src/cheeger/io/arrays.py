"""Points in NumPy's files."""

import math
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cheeger.io.errors import ChoiceError, FileError, listed, not_found, parsing, require_room
from cheeger.io.source import InputFile
from cheeger.io.table import ArrayTable

_USUAL_KEYS = ("points", "x", "data", "embeddings", "features", "mask")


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
        return ArrayTable.of_columns({name: matrix[name] for name in matrix.dtype.names})
    if matrix.ndim == 1 and others:
        return ArrayTable.of_columns({key or "x": matrix} | others)
    table = ArrayTable(matrix[:, None] if matrix.ndim == 1 else matrix, None, others)
    if "y" in others:  # scikit-learn's name for the classes
        table.label = table.names.index("y")
    return table
