"""Figures of points and masks, with a border, a cut or clusters over them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from numpy.typing import ArrayLike, NDArray

from cheeger._core.arrays import Floats, Integers
from cheeger._core.labels import MISSING, encode
from cheeger._core.validation import as_points, as_positive
from cheeger._core.workers import Workers, chunks
from cheeger.plot.style import UNLABELLED, add_legend, axes_for, look, plain
from cheeger.plot.views import MOST_POINTS, as_table, lay_out, on_page, some_rows

_POINTS_BESIDE_A_SURFACE = 4_000
_MOST_TRIANGLES = 60_000
_MOST_EDGES = 30_000
_SEGMENTS_A_LINE = 2_000  # Matplotlib refuses a single path that covers too many pixels
_LONGEST_IMAGE_SIDE = 1500
# Classes take turns to be drawn, so that none of them hides the others.
_LAYERS = 6


def classes(
    points: ArrayLike, labels: ArrayLike, *, names: Sequence[str] | None = None, ax: Any = None
) -> Any:
    """Draw points in the colours of their labels, and those with no label in grey.

    Parameters
    ----------
    points : array-like of shape (n, D)
    labels : array-like of shape (n,)
    names : sequence of str, optional
        The names of the coordinates.
    ax : matplotlib.axes.Axes, optional
        For three coordinates it must have projection="3d".

    Examples
    --------
    >>> points = np.random.default_rng(0).random((100, 2))
    >>> classes(points, points[:, 0] < 0.5, names=["x", "y"]).get_xlabel()
    'x'
    """
    table = as_table(points)
    return _scatter(table, *encode(labels, len(table)), names, ax)


def boundary(
    result: Any,
    points: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    *,
    names: Sequence[str] | None = None,
    ax: Any = None,
) -> Any:
    """Draw a `Boundary`, over the points if they are given. The rest is as in `classes`."""
    vertices, cells = result.vertices, result.cells
    ax = axes_for(ax, vertices.shape[1])
    if points is not None:
        table = as_table(points)
        codes, values = encode(
            np.full(len(table), np.nan) if labels is None else labels, len(table)
        )
        most = MOST_POINTS if vertices.shape[1] == 2 else _POINTS_BESIDE_A_SURFACE
        _scatter(table, codes, values, names, ax, most)
    if len(cells) and vertices.shape[1] == 2:
        _add_segments(ax, vertices[cells], color="black", linewidth=1.2, solid_capstyle="round")
    elif len(cells):
        vertices, cells = _coarsened(vertices, cells)
        ax.plot_trisurf(
            *vertices.T, triangles=cells, color="0.85", linewidth=0, antialiased=False, zorder=0
        ).set_rasterized(True)
    _equalise(ax)
    return ax


def cut(
    result: Any, data: Any = None, *, names: Sequence[str] | None = None, ax: Any = None
) -> Any:
    """Draw the two sides of a `Cut`.

    For a cut of a graph, `data` is its sparse adjacency, which is laid out and drawn with the cut
    edges in black, or else a position for each vertex. The rest is as in `classes`.
    """
    data = result.points if data is None else data
    if data is None:
        raise ValueError("To draw a cut of a graph, pass its adjacency or positions as `data`.")
    sides = [f"larger side ({result.sizes[1]:,})", f"smaller side ({result.sizes[0]:,})"]
    return _parts(data, result.labels.astype(np.int32), sides, names, ax)


def clusters(result: Any, data: Any, *, names: Sequence[str] | None = None, ax: Any = None) -> Any:
    """Draw a fitted `CheegerClustering`, or cluster numbers, on the points or the graph."""
    labels = getattr(result, "labels_", result)
    codes, numbers = encode(labels, len(labels))
    sizes = np.bincount(codes[codes != MISSING])
    titles = [f"{number} ({size:,})" for number, size in zip(numbers, sizes, strict=True)]
    return _parts(data, codes, titles, names, ax)


def cut_edges(points: ArrayLike, labels: ArrayLike, radius: float, *, ax: Any = None) -> Any:
    """Draw the points and the edges that `cut_size` counts: unlike pairs within `radius`.

    Where there are too many to see, a few edges of each of a random part of the points are drawn.
    """
    from cheeger.geometry.queries import nearest, within  # these load Numba
    from cheeger.geometry.tree import build_tree

    table, radius = as_points(points), as_positive(radius, "radius")
    codes, values = encode(labels, len(table))
    ax = _scatter(table, codes, values, None, ax)
    last = codes == len(values) - 1
    ends, starts = np.flatnonzero(last), np.flatnonzero(~last & (codes != MISSING))
    if len(ends) == 0 or len(starts) == 0:
        return ax
    tree = build_tree(table[ends], np.full(table.shape[1], np.inf), Workers())
    starts = starts[nearest(tree, table[starts], 1, Workers()).distances[:, 0] <= radius]
    if len(starts) == 0:
        return ax
    starts = starts[some_rows(len(starts), _MOST_EDGES // 10)]
    found = [within(tree, table[at], radius)[0][: _MOST_EDGES // len(starts)] for at in starts]
    starts = np.repeat(starts, [len(each) for each in found])
    pairs = [on_page(table, starts), on_page(table, ends[np.concatenate(found)])]
    _add_segments(ax, np.stack(pairs, axis=1), color="black", linewidth=0.4)
    return ax


def mask(image: NDArray[Any], *, spacing: Sequence[float] | None = None, ax: Any = None) -> Any:
    """Draw a mask or an image of labels with its borders; of a volume, the middle slice."""
    ax = axes_for(ax)
    plane = image[len(image) // 2] if image.ndim == 3 else image
    step = -(-max(plane.shape) // _LONGEST_IMAGE_SIDE)
    shown = np.asarray(plane[::step, ::step])
    codes, values = encode(shown.ravel(), shown.size)
    codes = codes.reshape(shown.shape)
    height, width = (
        plane.shape * np.broadcast_to(1 if spacing is None else spacing, image.ndim)[-2:]
    )
    looks = [look(index) | {"marker": "s"} for index in range(len(values))]
    border = np.diff(codes, axis=0, append=codes[-1:]) | np.diff(codes, append=codes[:, -1:])
    colours = ListedColormap([UNLABELLED, *(each["color"] for each in looks), "black"])
    painted = np.where((border != 0) & (min(shown.shape) > 300), len(values), codes) + 1
    ax.imshow(colours(painted), extent=(0, width, height, 0))
    ax.set_xlabel(f"slice {len(image) // 2 + 1} of {len(image)}" if image.ndim == 3 else "")
    add_legend(ax, list(zip(values, looks, strict=True)))
    return ax


def _parts(
    data: Any, codes: Integers, titles: Sequence[str], names: Sequence[str] | None, ax: Any
) -> Any:
    if not hasattr(data, "tocoo"):
        return _scatter(as_table(data), codes, titles, names, ax)
    places, edges = lay_out(data, codes), data.tocoo()
    ax = _scatter(places, codes, titles, None, ax)
    pairs = np.column_stack([edges.row, edges.col])
    crossing = codes[edges.row] != codes[edges.col]
    for chosen, colour, order in ((~crossing, "0.8", 0), (crossing, "black", 3)):
        drawn = pairs[chosen][some_rows(int(chosen.sum()), _MOST_EDGES)]
        _add_segments(ax, places[drawn], color=colour, linewidth=0.5, zorder=order)
    ax.set_axis_off()
    return ax


def _scatter(
    points: NDArray[Any],
    codes: Integers,
    titles: Sequence[Any],
    names: Sequence[str] | None,
    ax: Any,
    most: int = MOST_POINTS,
) -> Any:
    if len(codes) != len(points):
        raise ValueError(f"The result has {len(codes):,} labels, but {len(points):,} points came.")
    rows = some_rows(len(points), most)
    places, shown = on_page(points, rows), codes[rows]
    ax = axes_for(ax, places.shape[1])
    size = np.clip(220 / np.sqrt(len(rows)), 1.5, 7) * (1 if most == MOST_POINTS else 0.5)
    looks = {code: look(code) for code in range(len(titles))}
    looks[MISSING] = {"color": UNLABELLED, "marker": "o"}
    if places.shape[1] == 3:  # one collection, which Matplotlib sorts by depth
        colours = np.array([style["color"] for style in looks.values()])[shown]
        ax.scatter(*places.T, c=colours, s=size**2, lw=0, depthshade=False, rasterized=True)
    else:
        for layer in range(_LAYERS):
            for code in np.unique(shown):
                part = places[shown == code][layer::_LAYERS]
                ax.plot(*part.T, ls="", ms=size, mew=0, rasterized=True, **looks[code])
    entries = [(title, looks[code]) for code, title in enumerate(titles)]
    unlabelled = len(titles) > 0 and np.any(shown == MISSING)
    add_legend(ax, entries + [("no label", looks[MISSING])] * bool(unlabelled))
    names = ["principal component 1", "principal component 2"] if points.shape[1] > 3 else names
    ax.set(**{f"{axis}label": plain(name) for axis, name in zip("xyz", names or (), strict=False)})
    _equalise(ax)
    return ax


def _equalise(ax: Any) -> None:
    ax.set_aspect("equal")
    ax.locator_params(nbins=4 if ax.name == "3d" else 6)


def _add_segments(ax: Any, segments: Floats, zorder: int = 3, **style: Any) -> None:
    """Draw segments as a few lines broken by NaN, which is far quicker than a path for each."""
    broken = np.pad(segments, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
    for part in chunks(len(broken), _SEGMENTS_A_LINE):
        ax.plot(*np.concatenate(broken[part]).T, zorder=zorder, **style)


def _coarsened(vertices: Floats, triangles: Integers) -> tuple[Floats, Integers]:
    """Merge the vertices in each cell of a grid, until the triangles are few enough to draw."""
    step = np.median(np.linalg.norm(np.diff(vertices[triangles[:, :2]], axis=1), axis=2))
    while len(triangles) > _MOST_TRIANGLES:
        step = max(step * np.sqrt(len(triangles) / _MOST_TRIANGLES), 1.2 * step)
        cells = ((vertices - vertices.min(axis=0)) // step).astype(np.int64)
        keys = np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1)
        _, merged, counts = np.unique(keys, return_inverse=True, return_counts=True)
        vertices = np.column_stack([np.bincount(merged, axis) / counts for axis in vertices.T])
        triangles = merged[triangles]
        triangles = triangles[np.all(triangles != np.roll(triangles, 1, axis=1), axis=1)]
    return vertices, triangles
