"""Figures of regions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import PathCollection
from matplotlib.path import Path
from numpy.typing import ArrayLike

from cheeger.plot.clouds import add_points
from cheeger.plot.marks import add_border, finish
from cheeger.plot.style import add_legend, axes_for, looks_for, paled

_MOST_SURFACES = 200
_UNDER_POINTS = 0.7  # the share of white in a fill that points are drawn over


def regions(
    result: Any,
    points: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    *,
    inside: Any = None,
    names: Sequence[str] | None = None,
    y_down: bool | None = None,
    ax: Any = None,
) -> Any:
    """Draw `Regions`, filled by class and with all their borders, under the points if given.

    In space the largest pieces are drawn: those `inside`, or else of every class but the one that
    surrounds the rest. Regions of a mask point down by default. The rest is as in `classes`.
    """
    table, classes = result.table, result.classes
    ax = axes_for(ax, 3 if "centre_z" in table else 2)
    # Regions of `labels == inside` have the classes False and True.
    chosen = True if all(isinstance(label, bool) for label in classes) else inside
    looks = dict(zip(classes, looks_for(classes, chosen), strict=True))
    owners = table["label"].tolist()
    if ax.name == "3d":
        rows = _surfaces_to_show(result, chosen)
        looks = {label: looks[label] for label in classes if label in {owners[row] for row in rows}}
        _add_surfaces(ax, [result.mesh(row) for row in rows], [looks[owners[row]] for row in rows])
    else:
        white = 0 if points is None else _UNDER_POINTS
        colours = {label: paled(style, white)["color"] for label, style in looks.items()}
        _add_polygons(ax, result.polygons(), [colours[label] for label in owners])
    add_legend(ax, [(label, style | {"marker": "s"}) for label, style in looks.items()])
    add_points(ax, points, labels, chosen if inside is None else inside)
    of_mask = result.volume(classes[0]).method == "mask"
    return finish(ax, names, of_mask if y_down is None else y_down)


def _add_polygons(ax: Any, polygons: list[Any], colours: list[str]) -> None:
    import shapely

    paths = []
    for polygon in polygons:
        rings = shapely.get_rings(shapely.get_parts(polygon))
        paths.append(Path.make_compound_path(*(Path(ring.coords, closed=True) for ring in rings)))
    width = np.clip(8 / np.sqrt(len(paths) + 1), 0.1, 0.8)
    ax.add_collection(PathCollection(paths, facecolors=colours, edgecolors="black", lw=width))
    ax.autoscale_view()


def _surfaces_to_show(result: Any, inside: Any) -> list[int]:
    table, classes = result.table, result.classes
    wanted = inside if isinstance(inside, list | tuple | set) else [inside]
    shown = np.array([label in wanted for label in table["label"].tolist()], bool)
    if not shown.any() and len(shown):
        outermost = (
            table["closed_perimeter"] - table["perimeter"] + 1e-9 * table["volume"]
        ).argmax()
        shown = (table["label"] != table["label"][outermost]) | (len(classes) == 1)
    rows = np.flatnonzero(shown)
    return list(rows[np.argsort(-table["volume"][rows])][:_MOST_SURFACES])


def _add_surfaces(ax: Any, meshes: list[Any], looks: list[dict[str, Any]]) -> None:
    if meshes:
        counts = [len(mesh.vertices) for mesh in meshes]
        starts = np.cumsum(counts) - counts
        cells = [mesh.cells + start for mesh, start in zip(meshes, starts, strict=True)]
        colours = np.repeat([style["color"] for style in looks], [*map(len, cells)])
        add_border(ax, np.vstack([mesh.vertices for mesh in meshes]), np.vstack(cells), colours)
