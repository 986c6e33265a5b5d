"""Drawing a study's curves."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from cheeger.plot.style import COLOURS, axes_for
from cheeger.studies.curves import Curve, Panel

_PANEL_INCHES = 3.7, 3.7
_LEGEND_LETTERS = 62  # that fit across a panel


def draw(title: str, curves: Sequence[Curve]) -> Figure:
    """Return a figure with a plot for each panel: in one row, or in two if there are over three."""
    panels = list(dict.fromkeys(curve.panel for curve in curves))
    rows = 1 if len(panels) <= 3 else 2
    columns = -(-len(panels) // rows)
    size = _PANEL_INCHES[0] * max(columns, 1.6), _PANEL_INCHES[1] * rows
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(title)
    for number, panel in enumerate(panels, start=1):
        ax = axes_for(figure.add_subplot(rows, columns, number))
        ax.set_prop_cycle(color=COLOURS)
        for curve in curves:
            if curve.panel == panel:
                _draw_curve(ax, curve)
        _label(ax, panel)
    return figure


def _draw_curve(ax: Axes, curve: Curve) -> None:
    shown = curve.y.value > (0 if curve.panel.logarithmic else -np.inf)
    x, y, error = curve.x[shown], curve.y.value[shown], curve.y.error[shown]
    style = "o" if curve.relation == "≈" else "o-"
    bars = ax.errorbar(x, y, error, fmt=style, markersize=3.5, linewidth=1, label=curve.label)
    if len(x) and curve.relation:
        # A sharp rate is drawn through the points, and a bound from the first of them.
        heights = y / x**curve.slope
        height = np.exp(np.log(heights).mean()) if curve.relation == "≈" else heights[0]
        ax.plot(x, height * x**curve.slope, "--", linewidth=1, color=bars.lines[0].get_color())


def _label(ax: Axes, panel: Panel) -> None:
    ax.set(xlabel=panel.x, ylabel=panel.y, xscale="log")
    ax.set_title(panel.title, fontsize="medium")
    if panel.logarithmic:
        ax.set_yscale("log")
    for axis in (ax.xaxis, ax.yaxis) if panel.logarithmic else (ax.xaxis,):
        low, high = axis.get_view_interval()
        axis.set_minor_formatter(NullFormatter())
        few_powers_of_ten = high < (25 if axis is ax.xaxis else 100) * low
        if few_powers_of_ten:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    if panel.level is not None:
        ax.axhline(panel.level, color="0.4", linestyle="--", linewidth=1)
    labels = ax.get_legend_handles_labels()[1]
    columns = min(max(_LEGEND_LETTERS // (max(map(len, labels)) + 6), 1), 3)
    ax.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, -0.24),
        ncols=columns,
        fontsize="x-small",
        frameon=False,
    )
