"""Reading graphs: Matrix Market, METIS, edge lists and SciPy's own files."""

import re
import unicodedata
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats
from cheeger.io.arrays import load_arrays
from cheeger.io.cells import Coded
from cheeger.io.delimited import TextTable
from cheeger.io.errors import FileError, parsing, quoted, require_room
from cheeger.io.formats import METIS_SUFFIXES, named_ends
from cheeger.io.source import InputFile, Location, as_source

# A vertex with no edge takes no room in a file, so this many are allowed beyond its size in bytes.
_MOST_BARE_VERTICES = 1_000_000
_WEIGHT = re.compile(r"weight|^(w|value|count|strength|similarity|affinity)$", re.IGNORECASE)
_WHOLE_ID = re.compile(r"(0|[1-9][0-9]{0,17})(\.0+)?")


class GraphFile(NamedTuple):
    """A sparse adjacency, the id of each vertex in its file, and METIS's weights of the vertices.

    Several weights of a vertex are averaged, each in units of its own mean.
    """

    adjacency: Any
    ids: NDArray[Any]
    vertex_weights: Floats | None = None


def read_graph(path: Location, *, format: str | None = None) -> Any:
    """Read a graph as a SciPy sparse adjacency matrix.

    Parameters
    ----------
    path : str or path-like
        A Matrix Market (.mtx), METIS (.graph) or SciPy (.npz) file, or an edge list: two columns of
        ids and perhaps one of weights. An edge that a list gives in both directions is one edge.
    format : {"mtx", "metis", "npz", "edges"}, optional
        The kind of file, where its extension misleads.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "friends.txt")
    ...     _ = path.write_text("# who knows whom\\nann bob\\nbob cy\\n")
    ...     print(read_graph(path).toarray())
    [[0. 1. 0.]
     [1. 0. 1.]
     [0. 1. 0.]]
    """
    return read_graph_file(path, format=format).adjacency


def read_named_graph(path: Location, *, format: str | None = None) -> tuple[Any, NDArray[Any]]:
    """Read a graph as `read_graph` does, and return with it the id of each vertex in the file."""
    return read_graph_file(path, format=format)[:2]


def read_graph_file(path: Location, *, format: str | None = None) -> GraphFile:
    """Read a graph as `read_graph` does, with the ids and any weights of its vertices."""
    source = as_source(path, format)
    if source.suffix in METIS_SUFFIXES:
        return _read_metis(source)
    if source.suffix in ("mtx", "mm"):
        return _read_matrix_market(source)
    return _read_scipy(source) if source.suffix == "npz" else _read_edge_list(source)


def _require_graph_shape(rows: int, columns: int, source: InputFile) -> None:
    if rows != columns:
        raise FileError(f"A graph needs a square matrix; this one is {rows:,} by {columns:,}.")
    require_room(rows, "vertices", 100 * source.size + _MOST_BARE_VERTICES)


def _read_matrix_market(source: InputFile) -> GraphFile:
    import scipy.io
    import scipy.sparse

    with parsing("Matrix Market"):
        rows, columns, entries = scipy.io.mminfo(source.path)[:3]
        require_room(entries, "entries", source.size)
        _require_graph_shape(rows, columns, source)
        return GraphFile(scipy.sparse.csr_array(scipy.io.mmread(source.path)), np.arange(rows) + 1)


def _read_scipy(source: InputFile) -> GraphFile:
    import scipy.sparse

    with parsing("a SciPy sparse matrix"):
        rows, columns = load_arrays(source, "shape")[0].tolist()
        _require_graph_shape(rows, columns, source)
        matrix = scipy.sparse.load_npz(source.path)
        if hasattr(matrix, "check_format"):
            matrix.check_format()
        return GraphFile(scipy.sparse.csr_array(matrix), np.arange(rows))


def _read_metis(source: InputFile) -> GraphFile:
    import scipy.sparse

    with parsing("a METIS graph"), source.text() as file:
        lines = [line for line in file if not line.lstrip().startswith("%")]
        start = next(at for at, line in enumerate(lines) if line.strip())
        header, lines = [int(word) for word in lines[start].split()], lines[start + 1 :]
        vertices, edges, code, constraints = (header + [0, 1][len(header) - 2 :])[:4]
        require_room(vertices, "vertices", len(lines) + 1)
        # The code's three digits: whether a line has a size, vertex weights, and edge weights.
        sized, stride = code // 100, 1 + code % 10
        leading = sized + code // 10 % 10 * constraints
        rows = [np.array(line.split(), float) for line in [*lines, ""][:vertices]]
        lists = [row[leading:] for row in rows]
        entries = np.concatenate(lists)
        require_room(edges, "edges", len(entries) // (2 * stride))
        starts = np.cumsum([0, *map(len, lists)]) // stride
        weights = entries[1::2] if stride == 2 else np.ones(len(entries))
        neighbours = entries[::stride].astype(np.int64) - 1
        matrix = scipy.sparse.csr_array((weights, neighbours, starts), (vertices, vertices))
        matrix.check_format()
        loads = np.array([row[sized:leading] for row in rows])
    return GraphFile(matrix, np.arange(vertices) + 1, _one_weight(loads))


def _one_weight(loads: Floats) -> Floats | None:
    """Return a weight for each vertex from its columns, unless all the vertices weigh 1."""
    loads = loads[:, loads.any(axis=0)]
    if np.all(loads == 1):
        return None
    return np.asarray((loads if loads.shape[1] == 1 else loads / loads.mean(axis=0)).mean(axis=1))


def _read_edge_list(source: InputFile) -> GraphFile:
    import scipy.sparse

    table = TextTable(source)
    if len(table.names) < 2:
        raise FileError("An edge list needs two ids on each line; this file has one column.")
    columns = named_ends(table)
    skip = int(bool(columns) and not table.named)
    weight = _weight_column(table, columns or [0, 1])
    weights, ends = table.fetch([] if weight is None else [weight], columns or [0, 1])
    ids, vertices = _number_vertices([Coded(end.codes[skip:], end.values) for end in ends])
    values = np.ones(len(vertices) // 2) if weight is None else weights[skip:, 0]
    if weight is not None and not np.isfinite(values).all():
        row = skip + int(np.flatnonzero(~np.isfinite(values))[0])
        cell = quoted(table.cells(row, [weight])[0])
        raise FileError(f"The weight in row {row + 1:,} of the data is {cell}, not a number.")
    matrix = scipy.sparse.csr_array((values, tuple(vertices.reshape(2, -1))), (len(ids),) * 2)
    if weight is None:
        matrix.data[:] = 1
    # Subtraction keeps a negative weight, for `cut` to refuse; `maximum` alone would drop it.
    return GraphFile(matrix.maximum(matrix.T) - (-matrix).maximum(-matrix.T).maximum(0), ids)


def _weight_column(table: TextTable, ends: list[int]) -> int | None:
    """Return the column called weight or, with no header, a third column of numbers."""
    others = [at for at in range(len(table.names)) if at not in ends]
    if table.named:
        return next((at for at in others if _WEIGHT.search(table.names[at])), None)
    return others[0] if len(others) == 1 and table.is_numeric(others[0]) else None


def _number_vertices(ends: list[Coded]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the ids in order, as numbers if they all are, and the vertex at each edge's ends."""
    used = [np.unique(end.codes, return_inverse=True) for end in ends]
    names: list[Any] = [
        unicodedata.normalize("NFC", end.values[code].strip())
        for end, (codes, _) in zip(ends, used, strict=True)
        for code in codes.tolist()
    ]
    if "" in names or not names:
        raise FileError("An edge lacks one of its two ids: the file is cut short or damaged.")
    if all(map(_WHOLE_ID.fullmatch, names)):
        names = [int(name.partition(".")[0]) for name in names]
    vertex, ids = Coded.of(np.array(names, object))
    first, second = np.split(vertex.astype(np.intp), [len(used[0][0])])
    return Coded(np.arange(len(ids)), ids).decoded(), np.append(
        first[used[0][1]], second[used[1][1]]
    )
