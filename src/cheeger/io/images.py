"""Reading masks and label images, in two or three dimensions."""

import logging
import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cheeger.io.arrays import load_arrays
from cheeger.io.cells import is_finite, is_whole
from cheeger.io.delimited import TextTable
from cheeger.io.errors import FileError, optional, parsing, require_room
from cheeger.io.formats import IMAGE_SUFFIXES, TEXT_SUFFIXES
from cheeger.io.source import InputFile, Location, as_source

# Deflate packs an empty image a thousandfold at most, and Zstandard some thirty-thousandfold.
_MOST_PIXELS_A_BYTE = 40_000


def read_image(
    path: Location, *, key: str | None = None, format: str | None = None
) -> NDArray[Any]:
    """Read a mask or an image of labels, as rows by columns or slices by rows by columns.

    Parameters
    ----------
    path : str or path-like
        A PNG, TIFF, .npy or .npz file, a grid of numbers in text, or a folder with one image for
        each slice. Uncompressed stacks are memory-mapped. In a colour image each colour is a label,
        numbered as 0xRRGGBB.
    key : str, optional
        Which array of a .npz file.
    format : str, optional
        The extension to read the file by, where its own misleads.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "mask.npz")
    ...     np.savez(path, mask=np.eye(2, dtype=int))
    ...     print(read_image(path))
    [[1 0]
     [0 1]]
    """
    source = as_source(path, format)
    if source.path.is_dir():
        image = _read_slices(source)
    elif source.suffix in ("npy", "npz"):
        image = load_arrays(source, key)[0]
    elif source.suffix in TEXT_SUFFIXES:
        image = _read_grid(source)
    else:
        image = _read_tiff(source) if source.suffix in ("tif", "tiff") else _read_picture(source)
    if image.ndim not in (2, 3):
        raise FileError(f"A mask has two or three axes; this image has shape {image.shape}.")
    return image


def read_spacing(path: Location) -> tuple[float, ...] | None:
    """Return the size of a voxel along each axis, from an OME-TIFF or an ImageJ TIFF."""
    source = as_source(path)
    if source.suffix not in ("tif", "tiff"):
        return None
    with parsing("TIFF"), optional("tifffile", "tiff").TiffFile(source.path) as file:
        if file.is_ome:
            return _ome_spacing(file)
        settings = file.imagej_metadata or {}
        if "unit" not in settings and "spacing" not in settings:
            return None
        across, down = file.pages.first.resolution
        depth = [float(settings.get("spacing", 1))] if settings.get("images", 1) > 1 else []
        return (*depth, 1 / down, 1 / across)


def _ome_spacing(file: Any) -> tuple[float, ...] | None:
    sizes = dict(re.findall(r"""PhysicalSize([XYZ](?:Unit)?)=["']([^"']+)""", file.ome_metadata))
    axes = file.series[0].axes.removesuffix("S")
    units = {sizes.get(f"{axis}Unit", "µm") for axis in axes}
    if not set(axes) <= set(sizes) or len(units) > 1:
        return None
    return tuple(float(sizes[axis]) for axis in axes)


def _read_slices(folder: InputFile) -> NDArray[Any]:
    files = [file for file in folder.path.iterdir() if file.suffix[1:].lower() in IMAGE_SUFFIXES]
    if not files:
        raise FileError("The folder holds no PNG or TIFF slices.")
    files.sort(key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(20), file.name))
    slices = [read_image(file) for file in files]
    for file, image in zip(files, slices, strict=True):
        if image.shape != slices[0].shape:
            raise FileError(f"The slices {files[0].name!r} and {file.name!r} differ in size.")
    return np.stack(slices)


def _read_grid(source: InputFile) -> NDArray[Any]:
    table = TextTable(source)
    grid = table.fetch(range(len(table.names)), [])[0]
    return grid.astype(np.int64) if is_finite(grid) and is_whole(grid) else grid


def _read_picture(source: InputFile) -> NDArray[Any]:
    from PIL import Image, ImageSequence

    with parsing("an image"), Image.open(source.path, formats=["PNG", "BMP", "GIF"]) as picture:
        require_room(math.prod(picture.size), "pixels", source.size * _MOST_PIXELS_A_BYTE)
        frames = [np.array(frame) for frame in ImageSequence.Iterator(picture)]
        labels = [_colour_numbers(frame) if frame.ndim == 3 else frame for frame in frames]
        image = labels[0] if len(labels) == 1 else np.stack(labels)
    return image.astype(np.uint8) if image.dtype == bool else image


def _read_tiff(source: InputFile) -> NDArray[Any]:
    tifffile = optional("tifffile", "tiff")
    faults: list[logging.LogRecord] = []
    # tifffile logs a broken chain of pages and carries on, which would drop slices unseen.
    keep = faults.append
    tifffile.logger().addFilter(keep)
    try:
        with parsing("TIFF"), tifffile.TiffFile(source.path) as file:
            series = file.series[0]
            require_room(series.size, "pixels", source.size * _MOST_PIXELS_A_BYTE)
            if series.keyframe.compression not in tifffile.TIFF.DECOMPRESSORS:
                raise ImportError("This TIFF's compression needs: pip install imagecodecs")
            if {"C", "T"} & set(series.axes) and series.ndim > 3:
                raise FileError(f"The image has the axes {series.axes}. Save one channel and time.")
            image = _stack_of(file, source)
            if any(fault.levelno >= logging.ERROR for fault in faults):
                raise ValueError("a page is missing")
    finally:
        tifffile.logger().removeFilter(keep)
    if series.axes.endswith("S"):
        return _colour_numbers(image)
    return image


def _stack_of(file: Any, source: InputFile) -> NDArray[Any]:
    series = file.series[0]
    if len(file.series) > 1 and all(other.shape == series.shape for other in file.series):
        return np.stack([other.asarray() for other in file.series])  # written slice by slice
    if series.dataoffset is None:
        return np.asarray(series.asarray())
    dtype = np.dtype(file.byteorder + series.dtype.char)
    return np.memmap(source.path, dtype, "c", series.dataoffset, series.shape)


def _colour_numbers(image: NDArray[Any]) -> NDArray[Any]:
    """Give each colour one number: its grey level if all are grey, or else 0xRRGGBB."""
    colours = image[..., :3] if image.shape[-1] >= 3 else image[..., :1]
    if image.shape[-1] in (2, 4) and np.all(colours == colours.reshape(-1, colours.shape[-1])[0]):
        return image[..., -1]  # one colour, painted on a transparent ground
    if np.all(colours == colours[..., :1]):
        return colours[..., 0]
    bits = 8 * image.dtype.itemsize
    numbers: NDArray[Any] = colours @ np.array([1 << 2 * bits, 1 << bits, 1])
    return numbers
