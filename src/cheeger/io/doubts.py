"""What would make the border in a table mean something other than it seems to."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cheeger._core.labels import MISSING
from cheeger.io.cells import Coded
from cheeger.io.errors import ChoiceError, quoted

_MOST_SECTIONS = 12
_ROWS_FOR_SECTIONS = 997  # a prime, so that the stride seldom matches a lattice's
# The fields of one slide overlap a little. Specimens that share an origin cover each other.
_MOST_LAYERS = 1.5


def require_one_specimen(points: NDArray[Any], slides: Coded, column: str) -> None:
    """Refuse to pool slides or frames that lie on top of each other, unlike tiles or sections."""
    if len(slides.values) < 2:
        return
    named = slides.codes != MISSING
    low, high = (np.full((len(slides.values), points.shape[1]), np.nan) for _ in range(2))
    np.fmin.at(low, slides.codes[named], points[named])
    np.fmax.at(high, slides.codes[named], points[named])
    whole = np.fmax.reduce(high) - np.fmin.reduce(low)
    layers = np.nansum(np.prod((high - low)[:, whole > 0] / whole[whole > 0], axis=1))
    if layers > _MOST_LAYERS:
        raise ChoiceError(
            f"The {len(slides.values):,} values of {quoted(column)} lie on top of each other. Give "
            "that column as `by` to measure each on its own, or remove it to pool them."
        )
    warnings.warn(
        f"The {len(slides.values):,} values of {quoted(column)} were pooled, as parts of one "
        "specimen. If they are separate, give that column as `by`.",
        stacklevel=2,
    )


def warn_of_doubtful_axes(points: NDArray[Any], columns: Sequence[str]) -> None:
    """Warn of a volume that is only a few sections, and of degrees."""
    if sections := _count_sections(points):
        warnings.warn(
            f"{quoted(columns[2])} takes only {sections} values, so areas reach from one section "
            "to the next. For lengths within each, give that column as `by`.",
            stacklevel=2,
        )
    if any(name.casefold() in ("lat", "latitude") for name in columns):
        warnings.warn("Degrees are not lengths. Project the coordinates first.", stacklevel=2)


def _count_sections(points: NDArray[Any]) -> int:
    """Return the number of planes in which points lie, if they are a few slices of a volume."""
    if points.shape[1] != 3:
        return 0
    some = points[:: len(points) // _ROWS_FOR_SECTIONS + 1]
    across, _, planes = (len(np.unique(axis)) for axis in some.T)
    return planes if 1 < planes <= _MOST_SECTIONS and across > 20 * planes else 0
