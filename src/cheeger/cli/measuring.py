"""Calling the measurement that the options of `cheeger perimeter` ask for."""

from collections import Counter
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

import cheeger
from cheeger._core.labels import MISSING
from cheeger._core.workers import Progress
from cheeger.cli.specimens import Mask, Sides, choose_sides, side_of
from cheeger.io import PointSet
from cheeger.io.cells import is_whole
from cheeger.io.errors import ChoiceError, FileError, listed
from cheeger.measure.estimate import Estimate

_SLICES_FOR_CLASSES = 16
# Among many values, those whose runs of pixels are this short are shades and not objects.
_MOST_THIN_CLASSES, _WIDEST_GREY_LEVEL = 16, 1.25
_ASK_FOR_THRESHOLD = "Give the value between the two sides as `threshold`."


@dataclass
class Findings:
    """What was found in one specimen.

    `borders` holds the two classes and the estimate of each border, at each scale. `sides` is None
    where every pair was measured.
    """

    classes: tuple[Any, ...]
    sides: Sides | None
    named_outside: bool
    borders: list[tuple[Any, Any, Estimate]] = field(default_factory=list)
    left_out: int = 0
    interfaces: Any = None
    boundary: Any = None

    def add(self, estimate: Estimate) -> None:
        """Record the border between the two sides."""
        assert self.sides is not None
        inside, outside = (
            side[0] if len(side) == 1 else ", ".join(map(str, side)) or None for side in self.sides
        )
        if len(self.sides.outside) > 1 and not self.named_outside:
            outside = "the rest"
        self.borders.append((inside, outside, replace(estimate, left_out=self.left_out)))

    def add_pairs(self, interfaces: Any) -> None:
        """Record every pair that touches, or a zero if none does."""
        self.interfaces = interfaces
        pairs = interfaces.pairs or {(None, None): interfaces.apart}
        self.borders += [(a, b, estimate) for (a, b), estimate in pairs.items()]


def measure_cloud(
    cloud: PointSet, chosen: SimpleNamespace, progress: Progress, *, strict: bool, drawn: bool
) -> Findings:
    """Measure labelled points. With `drawn`, also find the border itself where there is one."""
    assert cloud.coded is not None
    codes, classes = cloud.coded
    found = Findings(classes, choose_sides(classes, chosen, strict=strict), bool(chosen.outside))
    settings = {"dim": chosen.dim, "domain": cloud.box, "n_jobs": chosen.jobs}
    if found.sides is None:
        inside = known = codes != MISSING
    else:
        numbers = [tuple(classes.index(c) for c in side if c in classes) for side in found.sides]
        inside, known = side_of(codes, Sides(*numbers))
    if not known.any():
        raise FileError(f"None of the {len(codes):,} rows has a label of either side.")
    found.left_out = int(np.sum(~known)) + cloud.skipped
    if found.sides is None:
        if chosen.method == "graph":
            raise ChoiceError(f"Give one of the classes {listed(classes)} as `inside`.")
        for scale in chosen.scale or [None]:
            found.add_pairs(
                cheeger.interfaces(
                    cloud.points, cloud.coded.decoded(), scale=scale, progress=progress, **settings
                )
            )
        return found
    points = cloud.points if known.all() else cloud.points[known]
    sample = points, inside[known]
    drawn = drawn and len(cloud.columns) in (2, 3) and len(chosen.scale or ()) < 2
    if drawn and inside.any():
        found.boundary = _boundary(sample, chosen, settings | {"progress": progress})
    if chosen.method == "graph":
        found.add(
            cheeger.graph_perimeter(*sample, radius=chosen.radius, volume=chosen.volume, **settings)
        )
    elif found.boundary is not None:
        found.add(found.boundary.estimate)
    elif chosen.scale:
        for estimate in cheeger.length_curve(
            points, sample[1], chosen.scale, progress=progress, **settings
        ):
            found.add(estimate)
    else:
        found.add(cheeger.perimeter(*sample, progress=progress, **settings))
    return found


def _boundary(sample: tuple[Any, Any], chosen: SimpleNamespace, settings: dict[str, Any]) -> Any:
    try:
        return cheeger.boundary(*sample, scale=(chosen.scale or [None])[0], **settings)
    except ValueError:  # mixed classes, or points on a surface: `perimeter` reports on both
        return None


def measure_mask(
    mask: Mask, chosen: SimpleNamespace, progress: Progress, *, strict: bool
) -> Findings:
    """Measure an image."""
    if chosen.method == "graph":
        raise ChoiceError("`method` graph is for points, and this is a mask.")
    pixels, spacing = mask
    if spacing is not None and len(spacing) not in (1, pixels.ndim):
        raise ChoiceError(
            f"`spacing` has {len(spacing)} sizes, for an image of {pixels.ndim} axes."
        )
    classes = _classes_in(pixels)
    found = Findings(classes, choose_sides(classes, chosen, strict=strict), bool(chosen.outside))
    if found.sides is not None and (chosen.inside or chosen.outside):
        inside, known = side_of(pixels, found.sides)
        pixels = inside if known.all() else np.ma.masked_array(inside, ~known)
        found.left_out = int(known.size - np.count_nonzero(known))
    settings = {"periodic": chosen.periodic, "n_jobs": chosen.jobs, "progress": progress}
    settings["spacing"] = spacing and np.broadcast_to(spacing, pixels.ndim)
    for scale in chosen.scale or [None]:
        if found.sides is None:
            found.add_pairs(cheeger.mask_interfaces(pixels, scale=scale, **settings))
        else:
            found.add(cheeger.mask_perimeter(pixels, scale=scale, **settings))
    return found


def _classes_in(pixels: Any) -> tuple[Any, ...]:
    """Return the values in an image, from the first pixel of each run, a slab at a time."""
    areas: Counter[Any] = Counter()
    runs: Counter[Any] = Counter()
    for slab in np.array_split(pixels, min(len(pixels), _SLICES_FOR_CLASSES)):
        flat = slab.ravel()
        starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)
        values, which = np.unique(flat[starts], return_inverse=True)
        if pixels.dtype.kind == "f" and not is_whole(values):
            raise ChoiceError(f"The image holds fractions, not labels. {_ASK_FOR_THRESHOLD}")
        for tally, weights in ((areas, np.diff(starts, append=len(flat))), (runs, None)):
            tally.update(dict(zip(values.tolist(), np.bincount(which, weights), strict=True)))
    classes = sorted(value for value in areas if value == value)
    widths = [areas[value] / runs[value] for value in classes]
    if len(classes) > _MOST_THIN_CLASSES and np.median(widths) < _WIDEST_GREY_LEVEL:
        raise ChoiceError(
            f"The image's {len(classes):,} values lie in specks, as grey levels or blurred edges "
            f"do, and not as labels. {_ASK_FOR_THRESHOLD}"
        )
    return tuple(classes)
