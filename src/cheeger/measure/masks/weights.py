"""Weighing each face by the area of smooth border that it stands for.

The faces that a plane with unit normal n is cut into have ‖n‖₁ times its area. The two outlines
through a face have slopes s and t, so that n is along (1, s, t), and the face stands for
√(1 + s² + t²) / (1 + s + t) of its own area.
"""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats
from cheeger._core.jit import compiled
from cheeger.measure.masks.face_bits import Faces, Indices, strides_of
from cheeger.measure.masks.layout import Layout
from cheeger.measure.masks.outlines import TRAIL_PARTS, Slicing, measure_outlines
from cheeger.measure.masks.tangents import CORNER, SIDE, TIP, Gauge, Table, Trail, unpack

_SLICES = 2  # through a face; in an image with fewer axes, the others have slope 0
_SHARES = 6  # the sums that differ from face to face
# Along an edge that is oblique to the grid, the errors in its corners' places largely cancel.
_OBLIQUE_CORNER = np.float32(0.25)
# Where a window has folded, the gap between the two windows no longer shows a lost corner.
_GAP_IN_BENDS = np.float32(7)
_ZERO, _ONE = np.float32(0), np.float32(1)


class Sums(NamedTuple):
    """What is added up over the faces of a border, in the order of the columns of `weigh`.

    Attributes
    ----------
    narrow, wide : float
        The area of the border, with slopes taken under each window.
    tips : float
        The area of one more face beside each face that ends a spike one pixel wide.
    corners : float
        The area of the faces beside square corners and junctions.
    folds : float
        Area, times the share of the wide window in which the outline has ended or doubles back.
    bends : float
        Area, times the share that folds in both slices through a face, as on a small ball. It grows
        with the face's slant and the gap between the windows, so an upright box has none.
    stairs, squares : float
        The sum of the faces' own areas, and of the squares of those.
    """

    narrow: float
    wide: float
    tips: float
    corners: float
    folds: float
    bends: float
    stairs: float
    squares: float


class _Reading(NamedTuple):
    """How to read the entries of the faces across one axis, in the slices along one other axis.

    The outline runs along the slices' second axis if `swap` is set. The ratios are of lengths
    across the outline to lengths along it, and `straight` is the size of a straight wide tangent.
    """

    swap: bool
    tick_ratio: np.float32
    step_ratio: np.float32
    straight: np.float32


def weigh(faces: Faces, groups: Indices | None, shape: tuple[int, ...], layout: Layout) -> Floats:
    """Return the `Sums` over the chosen faces of a block of this shape, a row for each group.

    `groups` has an entry for each chosen face, or is None to put them all in one row.
    """
    table = _fill_table(faces, shape, layout)
    tangents = table.tangents.reshape(_SLICES, -1)[:, 1:]
    marks = table.marks.reshape(_SLICES, -1)[:, 1:]
    sums = np.zeros((1 if groups is None else groups.max() + 1, len(Sums._fields)))
    bounds = faces.before[:: faces.words_per_axis]
    for axis, rows in enumerate(map(slice, bounds, bounds[1:])):
        area, shares = (
            layout.face_area(axis),
            np.empty((_SHARES, rows.stop - rows.start), np.float32),
        )
        first, second = (Table(tangents[slot, rows], marks[slot, rows]) for slot in range(_SLICES))
        reading, other = _readings(layout, axis)
        _find_shares(first, second, reading, other, shares)
        if groups is None:
            totals = [*shares.sum(axis=1, dtype=np.float64), shares.shape[1]]
        else:
            totals = [np.bincount(groups[rows], share, len(sums)) for share in (*shares, None)]
        sums += area * np.column_stack([*totals, area * totals[-1]])
    return sums


def _fill_table(faces: Faces, shape: tuple[int, ...], layout: Layout) -> Table:
    rows, strides = int(faces.before[-1]) + 1, strides_of(shape)
    table = Table(np.zeros(_SLICES * rows, np.uint64), np.zeros(_SLICES * rows, np.uint8))
    for first, second in itertools.combinations(range(len(shape)), 2):
        up, right = strides[first], strides[second]
        across = 64 * faces.words_per_axis * np.array([second, second, first, first])
        moves = np.array([up, -up, right, -right])
        slicing = Slicing((first, second), moves, across + moves.clip(min=0))
        repeats, slots = np.array(layout.repeats(first, second)), np.array([first, second - 1])
        gauge = Gauge(layout.window(first, second), repeats, slots * rows)
        longest = 2 * shape[first] * shape[second] + SIDE
        trail = Trail(
            entries=np.empty(TRAIL_PARTS * longest, np.uint32),
            headings=np.empty(TRAIL_PARTS * longest, np.uint8),
            sums=np.empty(longest * repeats.max() + 4 * gauge.window, np.uint64),
        )
        measure_outlines(faces, faces.chosen.copy(), slicing, gauge, trail, table)
    return table


def _readings(layout: Layout, axis: int) -> list[_Reading]:
    readings = [_Reading(False, _ZERO, _ZERO, _ZERO)] * _SLICES
    for slot, along in enumerate(other for other in range(len(layout.shape)) if other != axis):
        ratio, repeats = layout.spacing[axis] / layout.spacing[along], layout.repeats(axis, along)
        numbers = ratio * repeats[1] / repeats[0], ratio, 2 * (2 * layout.window(axis, along)) ** 2
        readings[slot] = _Reading(along > axis, *np.array(numbers, np.float32))
    return readings


@compiled
def _find_shares(
    first: Table, second: Table, reading: _Reading, other: _Reading, shares: NDArray[np.float32]
) -> None:
    """Fill in the first of the `Sums` for each face, in units of its own area."""
    for row in range(shares.shape[1]):
        narrow, _ = _slope_and_fold(first.tangents[row], 0, reading)
        other_narrow, _ = _slope_and_fold(second.tangents[row], 0, other)
        wide, fold = _slope_and_fold(first.tangents[row], 1, reading)
        other_wide, other_fold = _slope_and_fold(second.tangents[row], 1, other)
        near, far = _share(narrow, other_narrow), _share(wide, other_wide)
        shares[0, row], shares[1, row] = near, far
        shares[3, row] = _ONE if min(wide, other_wide) == 0 else _OBLIQUE_CORNER
        shares[4, row] = fold + other_fold
        shares[5, row] = min(fold, other_fold) * (_ONE - near + _GAP_IN_BENDS * (near - far))
    for row in range(shares.shape[1]):
        mark, other_mark = first.marks[row], second.marks[row]
        tip, other_tip = np.float32(mark & TIP), np.float32(other_mark & TIP)
        shares[2, row] = tip * reading.step_ratio + other_tip * other.step_ratio
        shares[3, row] *= mark // CORNER + other_mark // CORNER


@compiled
def _slope_and_fold(
    tangents: np.uint64, wide: int, reading: _Reading
) -> tuple[np.float32, np.float32]:
    along, across = unpack(tangents, wide)
    if reading.swap:
        along, across = across, along
    fold = (reading.straight - along - across) / max(reading.straight, _ONE)
    return reading.tick_ratio * across / max(along, _ONE), fold


@compiled
def _share(slope: np.float32, other: np.float32) -> np.float32:
    return np.float32(np.sqrt(_ONE + slope * slope + other * other) / (_ONE + slope + other))
