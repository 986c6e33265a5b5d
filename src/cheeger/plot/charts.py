"""Charts of measured lengths and areas."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from cheeger._core.estimate import Estimate
from cheeger.plot.style import COLOURS, add_legend, axes_for, look, looks_for, plain
from cheeger.plot.words import quantity

_MOST_CLASSES = 30
_MOST_WITH_NUMBERS = 10
_MOST_NAMES = 400  # more would make a figure taller than any page


def length_curve(result: Iterable[Estimate], *, ax: Any = None) -> Any:
    """Draw a `LengthCurve`: length against scale, with its 95% intervals."""
    estimates = sorted(result, key=lambda estimate: estimate.scale or 0)
    ax = series([estimate.scale for estimate in estimates], estimates, ax=ax)
    ax.set(xscale="log", xlabel="Scale")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    return ax


def series(
    positions: Sequence[Any],
    estimates: Sequence[Estimate],
    *,
    name: str = "",
    label: str = "",
    ax: Any = None,
) -> Any:
    """Draw estimates with their 95% intervals: a line over numbers, or a row for each name.

    Parameters
    ----------
    positions : sequence of numbers or of text
        The time, frame or slide of each estimate.
    estimates : sequence of Estimate
    name : str, optional
        What the positions are.
    label : str, optional
        What a legend calls this line. Each line on the same axes takes the next colour.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> areas = [Estimate(area, 0.1, "surface", dim=3, n=1000) for area in (2.0, 2.5, 2.7)]
    >>> series([0, 100, 200], areas, name="time step").get_ylabel()
    'Area'
    """
    if len(positions) != len(estimates) or len(estimates) == 0:
        raise ValueError(f"Got {len(positions)} positions for {len(estimates)} estimates.")
    own_figure, ax = ax is None, axes_for(ax)
    values = np.array([estimate.value for estimate in estimates])
    low, high = np.transpose([estimate.confidence_interval() for estimate in estimates])
    measured = quantity(estimates[0].dim)
    if all(isinstance(position, Real) for position in positions):
        order = np.argsort(positions, kind="stable")
        times = np.array(positions)[order]
        style = look(len(ax.lines))
        ax.fill_between(times, low[order], high[order], color=style["color"], alpha=0.2, lw=0)
        ax.plot(times, values[order], markersize=3, label=label, **style)
        if label:
            add_legend(ax, [(line.get_label(), look(at)) for at, line in enumerate(ax.lines)])
        ax.set(xlabel=plain(name), ylabel=measured)
        return ax
    rows = np.arange(len(values))
    ax.hlines(rows, low, high, color=COLOURS[0])
    ax.plot(values, rows, "o", color=COLOURS[0], markersize=4)
    for row in rows[np.isnan(values)]:
        ax.text(0.5, row, "mixed", transform=ax.get_yaxis_transform(), va="center", size="small")
    named = rows if len(rows) <= _MOST_NAMES else rows[:0]
    ax.set_yticks(named, [plain(positions[row]) for row in named], fontsize="small")
    ax.set(xlabel=measured, ylabel=plain(name), ylim=(len(rows) - 0.5, -0.5))
    if own_figure:
        ax.figure.set_figheight(max(2.5, 1 + 0.16 * min(len(rows), _MOST_NAMES)))
    return ax


def interfaces(result: Any, *, ax: Any = None) -> Any:
    """Draw `Interfaces` as a matrix, of the classes with the longest borders if there are many."""
    ax = axes_for(ax)
    ranked = sorted(result.classes, key=lambda label: -np.nan_to_num(result.of(label).value))
    longest = set(ranked[:_MOST_CLASSES])
    labels = [label for label in result.classes if label in longest]
    values = np.array([[np.nan if a == b else result[a, b].value for b in labels] for a in labels])
    top = np.nan_to_num(values).max() or 1
    picture = ax.imshow(values, cmap="cividis", vmin=0, vmax=top)
    ax.figure.colorbar(picture, ax=ax, label=quantity(result.apart.dim))
    names = [plain(label) for label in labels]
    ax.set_xticks(range(len(labels)), names, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(labels)), names)
    if len(labels) > _MOST_WITH_NUMBERS and np.isnan(values).sum() > len(labels):
        ax.set_xlabel("Blank pairs are mixed, and have no interface.")
    for (row, column), value in np.ndenumerate(values):
        if row != column and len(labels) <= _MOST_WITH_NUMBERS:
            text = "mixed" if np.isnan(value) else f"{value:,.0f}" if value > 99 else f"{value:.3g}"
            colour = "white" if value < top / 2 else "black"
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize="small")
    return ax


def bands(result: Any, *, types: Sequence[Any] | None = None, ax: Any = None) -> Any:
    """Draw `Bands`: the density of each type against the signed distance from the border.

    By default the most common types are shown. The shading is the 95% interval of a Poisson count,
    which is too narrow for points that clump. Bands with no end are left out.
    """
    from scipy.special import gammaincinv

    if not result.counts:
        raise ValueError("These bands have no points. Pass `points` to `Boundary.bands`.")
    if types is None:
        types = sorted(result.counts, key=lambda kind: -result.counts[kind].sum())[: len(COLOURS)]
    if unknown := [kind for kind in types if kind not in result.counts]:
        raise ValueError(f"{unknown[0]!r} is not one of the types {list(result.counts)}.")
    ax, edges = axes_for(ax), result.edges
    shown = np.isfinite(edges[:-1]) & np.isfinite(edges[1:]) & (result.volumes > 0)
    middles, volumes = (edges[:-1][shown] + edges[1:][shown]) / 2, result.volumes[shown]
    # Each type has the hue that it has on an overlay.
    looks = dict(zip(result.counts, looks_for([*result.counts], result.inside, 0), strict=True))
    for kind in types:
        counts, style = result.counts[kind][shown], looks[kind]
        low, high = np.nan_to_num(gammaincinv(counts, 0.025)), gammaincinv(counts + 1, 0.975)
        ax.fill_between(
            middles, low / volumes, high / volumes, color=style["color"], alpha=0.15, lw=0
        )
        ax.plot(middles, counts / volumes, markersize=4, **style)
    ax.axvline(0, color="black", linewidth=0.8)
    add_legend(ax, [(kind, looks[kind]) for kind in types])
    # A band with next to no tissue has a huge interval, which would flatten all the rest.
    top = max((result.counts[kind][shown] / volumes).max(initial=0) for kind in types)
    ax.set(xlabel="Distance from the border (negative inside)", ylabel="Density")
    ax.set_ylim(0, 1.2 * top or None)
    return ax


def profile(result: Any, *, ax: Any = None) -> Any:
    """Draw a `Profile`: the least perimeter against the fraction of the volume."""
    ax = series(list(result.fractions), result.estimates, ax=ax)
    ax.set(xlabel="Share of the volume", ylabel="Least perimeter", xlim=(0, None), ylim=(0, None))
    return ax
