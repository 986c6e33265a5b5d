"""PNG, BMP and GIF images, and the stacking of separate slices into a volume."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cheeger.io.errors import FileError, parsing
from cheeger.io.source import InputFile
from cheeger.io.stacks import Stack, on_disk, require_pixels

SUFFIXES = ("png", "bmp", "gif")


def read_picture(source: InputFile) -> list[Stack]:
    """Read a picture. The frames of an animation are slices."""
    from PIL import Image, ImageSequence

    def load() -> NDArray[Any]:
        with Image.open(source.path) as picture:
            return _pixels(picture)

    with parsing("an image"), Image.open(source.path, formats=["PNG", "BMP", "GIF"]) as picture:
        require_pixels(picture.size, source)
        if getattr(picture, "n_frames", 1) > 1:
            frames = [_in_memory(frame) for frame in ImageSequence.Iterator(picture)]
            return [stacked(frames, list(map(str, range(len(frames)))))]
        shape = (picture.height, picture.width, bands := len(picture.getbands()))[: 2 + (bands > 1)]
        return [Stack(load, shape, "YXS"[: len(shape)], palette=_palette(picture))]


def _in_memory(picture: Any) -> Stack:
    pixels = _pixels(picture)
    return Stack(lambda: pixels, pixels.shape, "YXS"[: pixels.ndim], palette=_palette(picture))


def _pixels(picture: Any) -> NDArray[Any]:
    pixels = np.array(picture)
    return pixels.astype(np.uint8) if pixels.dtype == bool else pixels


def _palette(picture: Any) -> NDArray[np.uint8] | None:
    if picture.mode != "P":
        return None
    swatches = picture.crop((0, 0, 256, 1))
    swatches.frombytes(bytes(range(256)))
    return np.array(swatches.convert("RGBA")).reshape(256, 4)


def stacked(slices: Sequence[Stack], names: Sequence[str]) -> Stack:
    """Join planes along Z. Unless they all number their colours alike, each gives its colours."""
    first = slices[0]

    def extent(plane: Stack) -> dict[str, int]:
        return {a: n for a, n in zip(plane.axes, plane.shape, strict=True) if n > 1 and a != "S"}

    for plane, name in zip(slices, names, strict=True):
        if extent(plane).keys() - set("CYX"):
            raise FileError(f"{name!r} holds several slices or times, so it is not one slice.")
        if extent(plane) != extent(first) or plane.sizes != first.sizes:
            what = "size" if plane.sizes == first.sizes else "the size of their pixels"
            raise FileError(f"The slices {names[0]!r} and {name!r} differ in {what}.")
    alike = all(
        plane.shape == first.shape and np.array_equal(plane.palette, first.palette)  # type: ignore[arg-type]
        for plane in slices
    )
    axes = first.axes if alike else "YXS"
    shape = (len(slices), *(first.shape if alike else (*extent(first).values(), 4)))

    def load() -> NDArray[Any]:
        volume = None
        for at, plane in enumerate(slices):
            pixels = np.asarray(plane.load()) if alike else _in_colour(plane)
            volume = on_disk(shape, pixels.dtype) if volume is None else volume
            if not np.can_cast(pixels.dtype, volume.dtype):
                narrow, volume = volume, on_disk(shape, np.result_type(pixels, volume))
                volume[:at] = narrow[:at]
            volume[at] = pixels
        assert volume is not None
        return volume

    return first._replace(load=load, shape=shape, axes="Z" + axes.replace("Z", "Q"), scene="")


def _in_colour(plane: Stack) -> NDArray[Any]:
    from PIL import Image

    pixels = np.asarray(plane.load())
    if plane.palette is not None:
        return np.asarray(plane.palette[pixels])
    if "S" in plane.axes:
        pixels = np.moveaxis(pixels, plane.axes.index("S"), -1)
    if pixels.dtype != np.uint8:
        raise FileError("Some slices hold colours and others numbers. Save them all alike.")
    return np.asarray(Image.fromarray(pixels).convert("RGBA"))
