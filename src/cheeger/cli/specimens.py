"""The slides, frames and masks that `cheeger perimeter` was given, one at a time."""

import itertools
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger.cli.inputs import point_file, refuse
from cheeger.cli.terminal import FAULTS
from cheeger.io import PointSet, read_image, read_spacing
from cheeger.io.cells import BLANKS, label_key
from cheeger.io.errors import ChoiceError, FileError, not_found, quoted
from cheeger.io.formats import GRAPH_SUFFIXES, holds_image
from cheeger.io.source import InputFile


class Mask(NamedTuple):
    """An image, and the size of its voxels if that is known."""

    pixels: NDArray[Any]
    spacing: tuple[float, ...] | None


class Specimen(NamedTuple):
    """One thing to measure, or the fault that kept it from being read.

    `place` holds those of the file, the group and the frame that tell it from the others.
    """

    file: str
    place: dict[str, Any]
    content: PointSet | Mask | Exception

    @property
    def name(self) -> str:
        """What the report and the names of files call it."""
        return " ".join(map(str, self.place.values())) or self.file


class Sides(NamedTuple):
    """The classes on either side of a border. Any others take no part in it."""

    inside: tuple[Any, ...]
    outside: tuple[Any, ...]


def specimens(chosen: SimpleNamespace) -> Iterator[Specimen]:
    """Yield everything in the files. After a fault the next file is read."""
    for file in chosen.files:
        place = {"file": file} if len(chosen.files) > 1 else {}
        try:
            source = InputFile(file, chosen.format)
            for content in _contents(source, chosen):
                yield Specimen(source.name, place | _place(content), content)
        except FAULTS as error:
            yield Specimen(file, place, error)


def _contents(source: InputFile, chosen: SimpleNamespace) -> Iterator[PointSet | Mask]:
    if source.suffix in GRAPH_SUFFIXES:
        raise FileError("A graph has no coordinates, and so no perimeter. `cheeger cut` takes it.")
    if _is_mask(source, chosen):
        reason = "is for points, and this is a mask"
        refuse(chosen, reason, "by", "pool", "radius", "volume", "box", "dim", "distances", "frame")
        pixels = read_image(source, key=chosen.key)
        pixels = pixels if chosen.threshold is None else _above(pixels, chosen.threshold)
        yield Mask(pixels, chosen.spacing or read_spacing(source))
        return
    refuse_mask_options(chosen)
    reading = point_file(chosen, labelled=True)
    if chosen.frame is not None:
        refuse(chosen, "and --frame cannot go together", "by", "pool")
        yield reading.one_cloud(source, chosen.frame)
    else:
        yield from reading.clouds(source, () if chosen.pool else chosen.by)


def _is_mask(source: InputFile, chosen: SimpleNamespace) -> bool:
    if chosen.columns is not None or chosen.label is not None:
        return False
    shades = chosen.threshold is not None and source.suffix in ("npy", "npz")
    return shades or holds_image(source, chosen.key)


def refuse_mask_options(chosen: SimpleNamespace) -> None:
    """Stop if points came with an option that only a mask takes."""
    refuse(chosen, "is for masks, and these are points", "spacing", "periodic", "threshold")


def _above(pixels: NDArray[Any], threshold: float) -> NDArray[Any]:
    above: NDArray[Any] = pixels > threshold
    if pixels.dtype.kind == "f" and np.isnan(pixels).any():
        return np.where(np.isnan(pixels), np.float32(np.nan), above)
    return above


def _place(content: PointSet | Mask) -> dict[str, Any]:
    if isinstance(content, Mask) or content.name is None:
        return {}
    return {"group" if content.table.frame is None else "frame": content.name}


def first_two(stream: Iterator[Specimen]) -> tuple[list[Specimen], Iterator[Specimen]]:
    """Look at the start of a stream without using it up."""
    start = list(itertools.islice(stream, 2))
    return start, itertools.chain(start, stream)


def choose_sides(classes: Sequence[Any], chosen: SimpleNamespace, *, strict: bool) -> Sides | None:
    """Read --inside and --outside, or return None if every pair of classes is to be measured.

    Unless `strict`, a class may be absent, as it may be from one file of many.
    """
    inside, outside = (_named(names, classes, strict) for names in (chosen.inside, chosen.outside))
    if both := set(inside) & set(outside):
        raise ChoiceError(f"{quoted(both.pop())} cannot be both `inside` and `outside`.")
    rest = tuple(label for label in classes if label not in inside + outside)
    if inside or outside:
        return Sides(inside or rest, outside or rest)
    return Sides(rest[-1:], rest[:-1]) if len(classes) <= 2 else None


def _named(names: Sequence[str], classes: Sequence[Any], strict: bool) -> tuple[Any, ...]:
    known = {str(label_key(str(label))): label for label in classes}
    found = []
    for name in names:
        for part in [name] if str(label_key(name)) in known else name.split(","):
            if strict and str(label_key(part)) not in known:
                if part in BLANKS:
                    raise ChoiceError(f"{quoted(part)} marks rows with no class. Rename it.")
                raise not_found("class", part, list(map(str, classes)))
            found.append(known.get(str(label_key(part)), part))
    return tuple(dict.fromkeys(found))


def side_of(labels: NDArray[Any], sides: Sides) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return which labels are inside, and which are on either side."""
    inside, outside = (
        np.isin(labels, [label for label in side if not isinstance(label, str)]) for side in sides
    )
    return inside, inside | outside
