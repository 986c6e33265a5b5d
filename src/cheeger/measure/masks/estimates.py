"""Turning an image's tally into estimates."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from cheeger._core.arrays import Floats
from cheeger.measure.estimate import Estimate
from cheeger.measure.interface_table import Interfaces
from cheeger.measure.masks.layout import Layout
from cheeger.measure.masks.tally import FaceTally
from cheeger.measure.masks.weights import Sums

# By the number of slices through a face. They were set so that intervals cover on round, flat-sided
# and thin shapes.
_NOISE_PER_FOLD = (0.0, 0.45, 0.33)  # the grid may catch or miss the outermost part of a bend
_DOUBT_PER_CORNER = (0.0, 0.1, 0.28)  # an upright side may lie anywhere within its pixel
_DOUBT_ON_PLANES = (0.0, 0.004, 0.006)  # some slopes read long, and others short
# A border with more spikes than this, for its area, has detail finer than the pixels too.
_MOST_TIPS = 0.075
# What may be missing beyond each tip, where the border is resolved and where it is not.
_HIDDEN_PER_TIP, _HIDDEN_PER_UNRESOLVED_TIP = 0.6, 3.0


def perimeter_from(tally: FaceTally, layout: Layout) -> Estimate:
    """Return the size of all the borders in a tally together."""
    return _estimate(tally.sums.sum(axis=0), tally.missing, layout)


def interfaces_from(tally: FaceTally, layout: Layout) -> Interfaces:
    """Return the border of each pair of classes in a tally, and of each class."""
    classes = tally.classes.tolist()
    totals = np.zeros((len(classes), len(Sums._fields)))
    for side in tally.pairs.T:
        np.add.at(totals, np.searchsorted(tally.classes, side), tally.sums)
    pairs = zip(*tally.pairs.T.tolist(), strict=True)
    return Interfaces(
        classes=tuple(classes),
        pairs=_Estimates(pairs, tally.sums, tally.missing, layout),
        totals=_Estimates(classes, totals, tally.missing, layout),
        apart=_estimate(np.zeros(len(Sums._fields)), tally.missing, layout),
    )


class _Estimates(Mapping[Any, Estimate]):
    """An estimate for each key, made when it is read. To make all would outlast the measuring."""

    def __init__(self, keys: Iterable[Any], sums: Floats, missing: int, layout: Layout) -> None:
        self._rows = {key: row for row, key in enumerate(keys)}
        self._sums, self._missing, self._layout = sums, missing, layout

    def __getitem__(self, key: Any) -> Estimate:
        return _estimate(self._sums[self._rows[key]], self._missing, self._layout)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


def _estimate(row: Floats, missing: int, layout: Layout) -> Estimate:
    sums, pixels, slices = Sums(*row.tolist()), math.prod(layout.shape), layout.slices
    if missing == pixels:
        raise ValueError(f"The image is NaN or masked in all {pixels:,} pixels.")
    value, tips = min(sums.area, sums.stairs), sums.tips / max(slices, 1)
    sides = [side for side, length in zip(layout.spacing, layout.shape, strict=True) if length > 1]
    thickness = max(sides) / min(sides) if sides else 1.0  # thick slices can miss a whole cap
    bias = _DOUBT_ON_PLANES[slices] * value + _DOUBT_PER_CORNER[slices] * sums.corners
    resolved = tips <= _MOST_TIPS * value
    return Estimate(
        value=value,
        standard_error=_NOISE_PER_FOLD[slices] * math.sqrt(thickness * sums.folds),
        method="mask",
        dim=len(layout.shape),
        n=pixels - missing,
        scale=layout.scale,
        resolved=resolved,
        shortfall=bias + tips * (_HIDDEN_PER_TIP if resolved else _HIDDEN_PER_UNRESOLVED_TIP),
        excess=bias,
        left_out=missing,
    )
