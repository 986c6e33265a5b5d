"""Which reader a file goes to."""

from collections.abc import Iterator

import numpy as np

from cheeger.io import arrays, scientific
from cheeger.io.anndata import holds_neighbours, read_anndata
from cheeger.io.delimited import SheetTable, TextTable
from cheeger.io.edge_lists import from_networkx, kind_of_table
from cheeger.io.errors import ChoiceError, FileError, refuse
from cheeger.io.parquet import PARQUET_SUFFIXES, read_parquet
from cheeger.io.source import InputFile
from cheeger.io.table import SAMPLE_ROWS, Table
from cheeger.io.values import is_whole

DEFAULT_SAMPLES = 100_000

METIS_SUFFIXES = ("graph", "mgraph", "metis")
GRAPH_SUFFIXES = ("mtx", "mm", "edges", "edgelist", "el", *METIS_SUFFIXES)
_SHEET_SUFFIXES = ("xlsx", "xlsm")
_UNREAD = {
    suffix: remedy
    for suffixes, remedy in {
        "json rds rdata mat h5 hdf5": "Save the points as CSV.",
        "geojson shp": "It holds outlines. Sample points from them, and save those as CSV.",
        "gml graphml gexf net dot": "Save the graph as an edge list.",
        "xls ods": "Save the sheet as .xlsx or CSV.",
        "zip bz2 xz zst": "Unpack it first.",
        "jpg jpeg": "JPEG blurs the labels of a mask. Save it as PNG or TIFF.",
        "dcm czi nd2 lif svs": "Convert it to OME-TIFF or NIfTI.",
        "pkl pickle": "Pickles are unsafe to load. Save the data as .npy, Parquet or CSV.",
        "traj": "Save the atoms as extended XYZ.",
        "e57 pcd vtk vtu": "Save it as PLY or LAZ.",
    }.items()
    for suffix in suffixes.split()
}
# An array of whole numbers with more columns than this is an image, not points with a label.
_MOST_COLUMNS_OF_POINTS = 9
# Text with more values than this holds features, such as counts.
_MOST_CLASSES_IN_TEXT = 8


def read_table(
    source: InputFile,
    key: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> Table:
    """Open a file of rows and columns: text, a workbook, Parquet, NumPy or AnnData."""
    suffix = source.suffix
    if suffix in _UNREAD:
        raise FileError(f"A .{suffix} file cannot be read. {_UNREAD[suffix]}")
    if suffix in ("npy", "npz"):
        return arrays.read_numpy(source, key)
    if suffix == "h5ad":
        return read_anndata(source, key)
    if suffix in PARQUET_SUFFIXES:
        return read_parquet(source)
    if suffix in _SHEET_SUFFIXES:
        return SheetTable(source, key, decimal, header)
    return from_networkx(source) or TextTable(source, decimal, header)


def read_fields(
    source: InputFile, samples: int, frame: int | None, topology: str | None, atoms: str | None
) -> Iterator[Table] | None:
    """Return the frames of a simulation, a mesh or a survey, or None for a plain table."""
    if scientific.is_image(source) or source.suffix in GRAPH_SUFFIXES:
        kind = "a graph" if source.suffix in GRAPH_SUFFIXES else "an image or a folder"
        raise FileError(f"This is {kind}, but points are needed here.")
    if source.suffix in _UNREAD or not scientific.reads(source):
        refuse("is for simulations, and this is a table", topology=topology, atoms=atoms)
        return None
    return scientific.read_tables(
        source, samples=samples, frame=frame, topology=topology, atoms=atoms
    )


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
    if source.suffix in ("csv", "tsv", "txt") and not scientific.reads(source):
        layout = TextTable(source).layout
        if layout.names or layout.width <= _MOST_COLUMNS_OF_POINTS:
            return False
        return len({cell for row in layout.sample for cell in row}) <= _MOST_CLASSES_IN_TEXT
    return scientific.is_image(source)


def holds_graph(source: InputFile, key: str | None = None, header: bool | None = None) -> bool:
    """Tell a graph from points, and refuse a table that could be either."""
    if source.holds:
        return source.holds == "edges"
    if source.suffix == "npz":
        return arrays.holds_sparse_matrix(source)
    if source.suffix == "h5ad":
        return holds_neighbours(source, key)
    if source.suffix in GRAPH_SUFFIXES:
        return True
    if source.suffix in ("npy", "xyz", *_UNREAD):
        return False
    if scientific.is_image(source) or scientific.reads(source):
        return False
    kind = kind_of_table(read_table(source, key, None, header))
    if kind == "either":
        raise ChoiceError(
            "The first two columns may be the ends of edges, or a part of a table of points. Give "
            "'edges' or 'points' as `format`."
        )
    return kind == "edges"
