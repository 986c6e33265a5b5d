"""What the figures share: axes, colours, and text that stays text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import to_hex, to_rgb
from matplotlib.lines import Line2D

# Okabe and Ito's palette, without the black that borders are drawn in, and three of Paul Tol's.
COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442"),
    *("#332288", "#882255", "#999933"),
)
UNLABELLED = "#BBBBBB"
_INSIDE = "#B2182B"  # a dark red, beside which the other classes are paled
_PALED = 0.45
_SHADES = (0, -0.5, 0.55)  # the share of white, or of black if negative
_MARKERS = "o^sDv"
_LONGEST_TEXT = 60
_MOST_IN_LEGEND = 21


def axes_for(ax: Any, dimensions: int = 2) -> Any:
    """Return `ax`, or the axes of a new figure."""
    if ax is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(7.5, 5.5), layout="constrained")
        ax = figure.add_subplot(projection="3d" if dimensions == 3 else None)
    if (ax.name == "3d") != (dimensions == 3):
        needed = "have projection='3d'" if dimensions == 3 else "be flat"
        raise ValueError(f"ax must {needed} for a figure in {dimensions} dimensions.")
    if dimensions == 3:
        ax.computed_zorder = False
    else:
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def two_axes(dimensions: int) -> tuple[Any, Any]:
    """Return the axes of a new figure: for points in so many dimensions, and for a chart."""
    from matplotlib import pyplot

    figure = pyplot.figure(figsize=(14, 5.5), layout="constrained")
    projection = "3d" if dimensions == 3 else None
    return figure.add_subplot(121, projection=projection), figure.add_subplot(122)


def plain(text: object) -> str:
    """Return text that Matplotlib shows as it is, and never reads as a formula."""
    shown = "".join(letter if letter.isprintable() else " " for letter in str(text))
    shown = shown if len(shown) <= _LONGEST_TEXT else shown[: _LONGEST_TEXT - 1] + "…"
    return shown.replace("$", r"\$")


def look(index: int) -> dict[str, Any]:
    """Return the colour and the marker of a class. When colours run out, tint and marker change."""
    turn, colour = divmod(index, len(COLOURS))
    shade = _SHADES[turn % len(_SHADES)]
    mixed = np.multiply(to_rgb(COLOURS[colour]), 1 - abs(shade)) + max(shade, 0)
    return {"color": to_hex(tuple(mixed)), "marker": _MARKERS[turn % len(_MARKERS)]}


def looks_for(
    labels: Sequence[Any], inside: Any = None, white: float = _PALED
) -> list[dict[str, Any]]:
    """Return the look of each class. The one `inside`, or each of a list of them, stands out."""
    chosen = list(inside) if isinstance(inside, list | tuple | set) else [inside]
    looks = [look(index) for index in range(len(labels))]
    if not any(label in chosen for label in labels):
        return looks
    others = iter(looks)
    return [
        {"color": _INSIDE, "marker": _MARKERS[chosen.index(label) % len(_MARKERS)]}
        if label in chosen
        else paled(next(others), white)
        for label in labels
    ]


def paled(style: dict[str, Any], white: float) -> dict[str, Any]:
    """Return a look with a share of white mixed into its colour."""
    return style | {"color": to_hex(tuple(np.multiply(to_rgb(style["color"]), 1 - white) + white))}


def add_legend(
    ax: Any, entries: Sequence[tuple[object, dict[str, Any]]], extend: bool = False
) -> None:
    """Put a legend of names and looks beside the axes, unless it would be too long to read."""
    if not 0 < len(entries) <= _MOST_IN_LEGEND:
        return
    handles = [Line2D([], [], linestyle="", **style) for _, style in entries]
    # The leading space keeps a name that starts with an underscore from being hidden.
    names = [" " + plain(name) for name, _ in entries]
    if extend and (legend := ax.get_legend()):
        handles = [*legend.legend_handles, *handles]
        names = [*(text.get_text() for text in legend.get_texts()), *names]
    offset = 1.1 if ax.name == "3d" else 1
    ax.legend(
        handles, names, loc="upper left", bbox_to_anchor=(offset, 1), frameon=False, handletextpad=0
    )
