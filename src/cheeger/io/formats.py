"""Which reader a file goes to."""

import re
from collections.abc import Iterator
from typing import Literal

import numpy as np

from cheeger.io import arrays, particles
from cheeger.io.cells import folded, is_whole
from cheeger.io.delimited import SheetTable, TextTable
from cheeger.io.errors import ChoiceError, FileError
from cheeger.io.meshes import MESH_SUFFIXES, read_mesh
from cheeger.io.parquet import read_parquet
from cheeger.io.source import InputFile
from cheeger.io.table import SAMPLE_ROWS, Table

DEFAULT_SAMPLES = 100_000

IMAGE_SUFFIXES = ("png", "tif", "tiff", "bmp", "gif")
TEXT_SUFFIXES = ("csv", "tsv", "txt")
METIS_SUFFIXES = ("graph", "mgraph", "metis")
GRAPH_SUFFIXES = ("mtx", "mm", "edges", "edgelist", "el", *METIS_SUFFIXES)
_LAMMPS_SUFFIXES = ("lammpstrj", "dump", "lammps")
_BINARY_SUFFIXES = ("parquet", "pq", "xlsx", "xlsm", "npy", "npz", "h5ad", "las", "laz")
_NOT_TABLES = (*_BINARY_SUFFIXES, *MESH_SUFFIXES, *_LAMMPS_SUFFIXES, "xyz", "extxyz", "points")
_AS_ATOMS = "Save the atoms as extended XYZ or as a LAMMPS dump, as OVITO and ASE can."
_UNREAD = {
    suffix: remedy
    for suffixes, remedy in {
        "json rds rdata mat h5 hdf5": "Save the points as CSV.",
        "geojson shp": "It holds outlines. Sample points from them, and save those as CSV.",
        "xls ods": "Save the sheet as .xlsx or CSV.",
        "zip bz2 xz zst": "Unpack it first.",
        "jpg jpeg": "JPEG blurs the labels of a mask. Save it as PNG or TIFF.",
        "pkl pickle": "Pickles are unsafe to load. Save the data as .npy, Parquet or CSV.",
        "gro pdb cif gsd dcd xtc trr traj": _AS_ATOMS,
    }.items()
    for suffix in suffixes.split()
}
_EDGE_END = re.compile(r"(source|src|target|dst|from|to|node|vertex)[ _]?(node)?[ _]?(id|[12ab])?")
_SPEAKS_OF_GRAPHS = re.compile(r"\b(graph|edges?|nodes|network)\b|FromNode", re.IGNORECASE)
# An array of whole numbers with more columns than this is an image, not points with a label.
_MOST_COLUMNS_OF_POINTS = 9
# Text with more values than this holds features, such as counts.
_MOST_CLASSES_IN_TEXT = 8


def read_tables(
    source: InputFile,
    key: str | None = None,
    decimal: str | None = None,
    samples: int = DEFAULT_SAMPLES,
) -> Iterator[Table]:
    """Yield the table of points that a file holds, or one for each frame of a trajectory."""
    suffix = source.suffix
    if source.path.is_dir() or suffix in IMAGE_SUFFIXES + GRAPH_SUFFIXES:
        kind = "a graph" if suffix in GRAPH_SUFFIXES else "an image or a folder"
        raise FileError(f"This is {kind}, but points are needed here.")
    if suffix in _UNREAD:
        raise FileError(f"A .{suffix} file cannot be read. {_UNREAD[suffix]}")
    if suffix == "extxyz" or (suffix == "xyz" and particles.starts_with_count(source)):
        yield from particles.read_xyz(source)
    elif suffix in _LAMMPS_SUFFIXES or _starts_with(source, b"ITEM:"):
        yield from particles.read_lammps(source)
    elif suffix in MESH_SUFFIXES:
        yield read_mesh(source, samples)
    elif suffix in ("npy", "npz"):
        yield arrays.read_numpy(source, key)
    elif suffix == "h5ad":
        yield arrays.read_anndata(source, key)
    elif suffix in ("las", "laz"):
        yield arrays.read_las(source)
    elif suffix in ("parquet", "pq"):
        yield read_parquet(source)
    elif suffix in ("xlsx", "xlsm"):
        yield SheetTable(source, key, decimal)
    else:
        table = TextTable(source, decimal)
        if "xlo xhi" in table.layout.preamble:
            raise FileError(f"A LAMMPS data file cannot be read. {_AS_ATOMS}")
        yield table


def holds_image(source: InputFile, key: str | None = None) -> bool:
    """Tell a mask from labelled points."""
    if source.suffix in ("npy", "npz") and not holds_graph(source):
        array, others = arrays.load_arrays(source, key)
        if array.ndim != 2:
            return array.ndim > 2
        if others or array.dtype.kind not in "biuf":
            return False
        if array.shape[1] > _MOST_COLUMNS_OF_POINTS:
            return is_whole(array[:SAMPLE_ROWS].astype(np.float64))
        return array.shape[0] < SAMPLE_ROWS and len(np.unique(array)) <= 2 < array.shape[1]
    if source.suffix in TEXT_SUFFIXES:
        return _is_text_image(source)
    return source.path.is_dir() or source.suffix in IMAGE_SUFFIXES


def _is_text_image(source: InputFile) -> bool:
    if _starts_with(source, b"ITEM:"):
        return False
    layout = TextTable(source).layout
    if layout.names or layout.width <= _MOST_COLUMNS_OF_POINTS:
        return False
    return len({cell for row in layout.sample for cell in row}) <= _MOST_CLASSES_IN_TEXT


def holds_graph(source: InputFile) -> bool:
    """Tell a graph from points, and refuse a table of text that could be either."""
    if source.suffix == "npz":
        return arrays.holds_sparse_matrix(source)
    if source.suffix in (*_NOT_TABLES, *IMAGE_SUFFIXES, *_UNREAD) or source.path.is_dir():
        return False
    if source.suffix in GRAPH_SUFFIXES:
        return True
    kind = _kind_of_table(TextTable(source))
    if kind == "either":
        raise ChoiceError(
            "Columns of whole numbers with no header may be edges or coordinates. Give 'edges' or "
            "'points' as `format`."
        )
    return kind == "edges"


def named_ends(table: TextTable) -> list[int]:
    """Return the two columns headed as in an edge list, such as source and target, or none."""
    names = table.layout.names or table.layout.sample[0]  # a header over text looks like data
    ends = [at for at, name in enumerate(names) if _EDGE_END.fullmatch(folded(name))]
    return ends if len(ends) == 2 else []


def _kind_of_table(table: TextTable) -> Literal["edges", "points", "either"]:
    if named_ends(table):
        return "edges"
    if len(table.names) not in (2, 3):
        return "points"
    first, second = table.sample(0), table.sample(1)
    if first is None or second is None:
        return "edges" if first is second else "points"
    ends = np.concatenate([first, second])
    if not is_whole(ends) or np.any(ends < 0):
        return "points"
    if _SPEAKS_OF_GRAPHS.search(table.layout.preamble):
        return "edges"
    return "points" if table.named else "either"


def _starts_with(source: InputFile, start: bytes) -> bool:
    with source.path.open("rb") as file:
        return file.read(len(start)) == start
