"""Weighing each face by the area of smooth border that it stands for.

The faces that a plane with unit normal n is cut into have ‖n‖₁ times its area. The two outlines
through a face have slopes s and t, so that n is along (1, s, t), and the face stands for
√(1 + s² + t²) / (1 + s + t) of its own area. The slopes are taken under a narrow window. A second
window, twice as wide, shows where the first is misled: by a corner, a tight bend or a lone step.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats
from cheeger._core.jit import compiled
from cheeger.measure.masks.face_bits import Faces, strides_of
from cheeger.measure.masks.layout import Layout
from cheeger.measure.masks.outlines import TRAIL_PARTS, Slicing, measure_outlines
from cheeger.measure.masks.tangents import (
    CORNER,
    END,
    NEAR_JUNCTION,
    SIDE,
    SLAB_END,
    TIP,
    Gauge,
    Table,
    Trail,
    unpack,
)

#: So many of the `Sums` differ from face to face. A further row flags the faces by a junction.
SHARES = BY_JUNCTION = 6

_SLICES = 2  # through a face; in an image with fewer axes, the others have slope 0
# A lone step tilts the narrow tangent by up to 1/4 and the wide one by up to 1/8. An angle of half
# their difference is therefore common on a straight staircase, and no sign of a corner.
_STEP_ANGLE = np.float32(1 / 16)
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)


class Sums(NamedTuple):
    """What is added up over the faces of a border, in the order of the columns of `weigh`.

    Attributes
    ----------
    area : float
        The area of the border.
    tips : float
        The area of one more face beside each face that ends a spike one pixel wide.
    corners : float
        The area of the faces beside square corners and junctions.
    folds : float
        The square of each face's area, times the share of the wide window in which the outline has
        ended or doubles back. It is in proportion to the variance as a shape shifts on the grid.
    slab_ends : float
        The area of the faces that form the rim of a slab one or two pixels thick.
    flat, faces : float
        The number of faces in flat, upright parts of the border, and the number of all faces.
    stairs : float
        The sum of the faces' own areas.
    slide : float
        What the border gains or loses if the flat, upright side of a wedge lies half a pixel off.
    """

    area: float
    tips: float
    corners: float
    folds: float
    slab_ends: float
    flat: float
    faces: float
    stairs: float
    slide: float


class Factors(NamedTuple):
    """What a face gains for each sign that its slopes are off. An upright box shows none of them.

    Attributes
    ----------
    kink : float
        For the angle between its two tangents, beyond `_STEP_ANGLE`: a corner has been rounded off.
    jitter, oblong_jitter : float
        For that angle itself: the narrow tangent sways with the steps, which reads long. The second
        is added as far as the pixels are oblong.
    bend : float
        For its slant, times its folds away from junctions: a small disc reads long too.
    tip : float
        For its slant, if it ends a spike: the spike went on, too thin to hold a pixel's centre.
    """

    kink: float
    jitter: float
    oblong_jitter: float
    bend: float
    tip: float


#: By the number of slices through a face. `tests/calibration/masks.py` fits and prints them.
FACTORS = [
    Factors(0, 0, 0, 0, 0),
    Factors(0.479, -0.101, -0.0297, -0.276, 1.7),
    Factors(0.364, -0.0261, -0.0675, -0.115, 0.205),
]


class _Reading(NamedTuple):
    """How to read the entries of the faces across one axis, in the slices along one other axis.

    The outline runs along the slices' second axis if `swap` is set. The ratios are of lengths
    across the outline to lengths along it, and `aspect` is a pixel's shorter side over its longer.
    `straight` is the size of a straight wide tangent.
    """

    swap: bool
    tick_ratio: np.float32
    step_ratio: np.float32
    aspect: np.float32
    straight: np.float32


class _View(NamedTuple):
    """A face as one slice shows it. The angle is that between the narrow and the wide tangent."""

    slope: np.float32
    wide_slope: np.float32
    angle: np.float32
    fold: np.float32
    bend: np.float32
    tips: np.float32
    ends: np.float32
    corners: np.float32


def weigh(faces: Faces, shape: tuple[int, ...], layout: Layout) -> Floats:
    """Return the `Sums` over all the chosen faces of a block of this shape."""
    sums = np.zeros(len(Sums._fields))
    for axis, shares in enumerate(shares_by_axis(faces, shape, layout)):
        count = shares.shape[1]
        totals = np.append(shares[:SHARES].sum(axis=1, dtype=np.float64), [count, count, 0])
        sums += totals * units_of(layout, axis)
    return sums


def units_of(layout: Layout, axis: int) -> Floats:
    """Return what turns the shares of a face across an axis into `Sums`."""
    area = layout.face_area(axis)
    return np.array(Sums(area, area, area, area**2, area, flat=1, faces=1, stairs=area, slide=area))


def shares_by_axis(
    faces: Faces, shape: tuple[int, ...], layout: Layout
) -> Iterator[NDArray[np.float32]]:
    """Yield the shares of the chosen faces across each axis, a column for each face."""
    table = _fill_table(faces, shape, layout)
    tangents = table.tangents.reshape(_SLICES, -1)[:, 1:]
    marks = table.marks.reshape(_SLICES, -1)[:, 1:]
    factors = Factors(*np.array(FACTORS[layout.slices], np.float32))
    bounds = faces.before[:: faces.words_per_axis]
    for axis, rows in enumerate(map(slice, bounds, bounds[1:])):
        shares = np.empty((SHARES + 1, rows.stop - rows.start), np.float32)
        first, second = (Table(tangents[slot, rows], marks[slot, rows]) for slot in range(_SLICES))
        reading, other = _readings(layout, axis)
        _find_shares(first, second, reading, other, factors, shares)
        yield shares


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


@functools.lru_cache(maxsize=48)
def _readings(layout: Layout, axis: int) -> list[_Reading]:
    readings = [_Reading(False, _ZERO, _ZERO, _ZERO, _ZERO)] * _SLICES
    for slot, along in enumerate(other for other in range(len(layout.shape)) if other != axis):
        if layout.shape[along] > 1:
            ratio = layout.spacing[axis] / layout.spacing[along]
            repeats, straight = layout.repeats(axis, along), 8 * layout.window(axis, along) ** 2
            numbers = ratio * repeats[1] / repeats[0], ratio, min(ratio, 1 / ratio), straight
            readings[slot] = _Reading(along > axis, *np.array(numbers, np.float32))
    return readings


@compiled
def _find_shares(
    first: Table,
    second: Table,
    reading: _Reading,
    other: _Reading,
    factors: Factors,
    shares: NDArray[np.float32],
) -> None:
    """Fill in the first of the `Sums` for each face, in units of its own area."""
    for row in range(shares.shape[1]):
        a = _view(first.tangents[row], first.marks[row], reading)
        b = _view(second.tangents[row], second.marks[row], other)
        share = np.sqrt(_ONE + a.slope * a.slope + b.slope * b.slope) / (_ONE + a.slope + b.slope)
        # An outline that leaves the image at a slant misses the steps of the last half pixel.
        beyond = a.ends * a.wide_slope / (_ONE + b.wide_slope)
        beyond += b.ends * b.wide_slope / (_ONE + a.wide_slope)
        shares[0, row] = share * (_ONE + _HALF * beyond) + (
            _gain(a, _ONE - share, reading, factors) + _gain(b, _ONE - share, other, factors)
        )
        # Along an edge that is oblique to the grid, the errors in its corners' places cancel.
        upright = min(a.wide_slope, b.wide_slope) == 0
        shares[1, row] = a.tips + b.tips
        shares[2, row] = (a.corners + b.corners) * (_ONE if upright else _ZERO)
        shares[3, row] = a.fold + b.fold
    for row in range(shares.shape[1]):  # with more rows written in one loop, it does not vectorise
        marks = first.marks[row] | second.marks[row]
        across = unpack(first.tangents[row], 1, reading.swap)[1]
        other_across = unpack(second.tangents[row], 1, other.swap)[1]
        shares[4, row] = (marks & SLAB_END) != 0
        shares[5, row] = (across == 0) & (other_across == 0)
        shares[BY_JUNCTION, row] = (marks & NEAR_JUNCTION) != 0


@compiled(inline=True)
def _gain(view: _View, slant: np.float32, reading: _Reading, by: Factors) -> np.float32:
    gain = by.kink * max(view.angle - _STEP_ANGLE, _ZERO)
    gain += (by.jitter + by.oblong_jitter * (_ONE - reading.aspect)) * view.angle
    return np.float32(gain + slant * (by.bend * view.bend * reading.aspect + by.tip * view.tips))


@compiled(inline=True)
def _view(tangents: np.uint64, mark: np.uint8, reading: _Reading) -> _View:
    along, across = unpack(tangents, 0, reading.swap)
    wide_along, wide_across = unpack(tangents, 1, reading.swap)
    size, wide_size = abs(along) + abs(across), abs(wide_along) + abs(wide_across)
    fold = max(reading.straight - wide_size, _ZERO) / max(reading.straight, _ONE)
    return _View(
        reading.tick_ratio * abs(across) / max(abs(along), _ONE),
        reading.tick_ratio * abs(wide_across) / max(abs(wide_along), _ONE),
        abs(along * wide_across - across * wide_along) / max(size * wide_size, _ONE),
        fold,
        _ZERO if mark & NEAR_JUNCTION else fold,
        np.float32(mark & TIP) * reading.step_ratio,
        np.float32(mark % CORNER // END),
        np.float32(mark % NEAR_JUNCTION // CORNER),
    )
