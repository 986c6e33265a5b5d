"""Trajectories in extended XYZ and LAMMPS dump files, one frame at a time."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Floats
from cheeger.geometry.box import Box
from cheeger.io.errors import FileError, parsing, quoted, require_room
from cheeger.io.source import InputFile
from cheeger.io.table import ArrayTable

_XYZ_SETTING = re.compile(r'(\w+)\s*=\s*(?:"([^"]*)"|(\[[^=]*\])|(\S+))')
_XYZ_TYPES = {"S": "O", "L": "O", "R": "f8", "I": "i8"}
_LAMMPS_POSITIONS = ("", "u", "s", "su")  # plain, unwrapped, scaled, or both
_LAMMPS_TYPES = {"id": "i8", "mol": "i8", "type": "O", "element": "O", "typelabel": "O"}
# A tilt this small a part of the box, as rounding leaves, moves no image by a visible distance.
_NEGLIGIBLE_TILT = 1e-5


def starts_with_count(source: InputFile) -> bool:
    """Tell an XYZ file of atoms from the plain table of points that shares its extension."""
    with parsing("text"), source.text() as file:
        return file.readline().strip().isdigit()


def read_xyz(source: InputFile) -> Iterator[ArrayTable]:
    """Yield the frames of an XYZ file, numbered from 0."""
    with parsing("extended XYZ"), source.text() as file:
        for number, count in enumerate(line for line in file if line.strip()):
            settings = {
                key.lower(): "".join(value) for key, *value in _XYZ_SETTING.findall(file.readline())
            }
            fields = _xyz_fields(settings.get("properties", "species:S:1:pos:R:3"))
            columns = _read_atoms(file, int(count), fields, source)
            positions = np.column_stack([columns.pop(f"pos_{axis}") for axis in (1, 2, 3)])
            yield _frame(positions, columns, _xyz_box(settings, positions), number)


def _xyz_fields(properties: str) -> list[tuple[str, str]]:
    parts, fields = properties.split(":"), []
    for name, kind, count in zip(parts[::3], parts[1::3], map(int, parts[2::3]), strict=True):
        require_room(count, f"columns of {quoted(name)}", 10_000)
        names = [name] if count == 1 else [f"{name}_{at + 1}" for at in range(count)]
        fields += [(each, _XYZ_TYPES[kind]) for each in names]
    return fields


def _xyz_box(settings: dict[str, str], positions: Floats) -> Box | None:
    def entries(key: str, default: str) -> list[str]:
        return re.findall(r"[^\s,\[\]]+", settings.get(key, default))

    periodic = [flag[0] in "Tt1" for flag in entries("pbc", "T T T")]
    if "lattice" not in settings or not any(periodic):
        return None
    cell = np.array(entries("lattice", ""), float).reshape(3, 3)
    lengths = cell.diagonal()
    _require_upright((cell - np.diag(lengths))[periodic], lengths)
    low = np.array(entries("origin", "0 0 0"), float)
    high = low + lengths
    # Along an open axis ASE lets the cell be 0, and lets atoms leave it.
    low = np.where(periodic, low, np.fmin(low, positions.min(axis=0)))
    high = np.where(periodic, high, np.fmax(high, positions.max(axis=0)))
    return Box(low, np.where(high == low, low + 1, high), periodic)


def read_lammps(source: InputFile) -> Iterator[ArrayTable]:
    """Yield the frames of a LAMMPS dump, each known by its time step."""
    with parsing("a LAMMPS dump"), source.text() as file:
        step, count, box, whole = 0, -1, None, False
        for line in filter(str.strip, file):
            item, whole = line.split(), False
            if item[0] != "ITEM:":
                raise FileError(f"A LAMMPS dump has 'ITEM:' where this has {quoted(line.strip())}.")
            if item[1] == "TIMESTEP":
                step = int(file.readline())
            elif item[1] == "NUMBER":
                count = int(file.readline())
            elif item[1] == "BOX":
                box = _lammps_box(item[3:], [file.readline() for _ in range(3)])
            elif item[1] == "ATOMS" and box is not None:
                fields = [(name, _LAMMPS_TYPES.get(name, "f8")) for name in item[2:]]
                yield _lammps_frame(_read_atoms(file, count, fields, source), box, step)
                whole = True
            else:  # UNITS or TIME, with one line of value
                file.readline()
        if not whole:
            raise FileError("The file ends before the atoms of its last frame: it is cut short.")


def _lammps_box(flags: Sequence[str], lines: Sequence[str]) -> Box:
    bounds = np.array([line.split() for line in lines], float)
    if "abc" in flags:  # the three edges, each followed by a coordinate of the origin
        lengths = bounds.diagonal()
        low, high, tilts = bounds[:, 3], bounds[:, 3] + lengths, bounds[:, :3] - np.diag(lengths)
    else:
        low, high, tilts = bounds[:, 0], bounds[:, 1], bounds[:, 2:]
    _require_upright(tilts, high - low)
    if not all(re.fullmatch("pp|[fsm]{2}", flag) for flag in flags[-3:]):
        raise FileError(f"The box has the unknown boundary styles {quoted(' '.join(flags))}.")
    return Box(low, high, [flag == "pp" for flag in flags[-3:]] or True)


def _lammps_frame(columns: dict[str, NDArray[Any]], box: Box, step: int) -> ArrayTable:
    style = next((s for s in _LAMMPS_POSITIONS if {f"x{s}", f"y{s}"} <= set(columns)), None)
    if style is None:
        raise FileError("The dump has no positions: it needs x y z, xu yu zu or xs ys zs.")
    names = [axis + style for axis in "xyz" if axis + style in columns]
    positions = np.column_stack([columns.pop(name) for name in names])
    box = Box(box.low[: len(names)], box.high[: len(names)], box.periodic[: len(names)])
    if "s" in style:
        positions = box.low + positions * np.subtract(box.high, box.low)
    table = _frame(positions, columns, box, step)
    table.clock = "time step"
    return table


def _require_upright(tilts: Floats, lengths: Floats) -> None:
    if (tilt := np.abs(tilts).max(initial=0)) > _NEGLIGIBLE_TILT * np.abs(lengths).max():
        raise FileError(
            f"The box is triclinic, with a tilt of {tilt:g}, and only boxes with right angles can "
            "be measured. If the interface stays clear of the faces, save the atoms with no box, "
            "as plain XYZ or CSV."
        )


def _read_atoms(
    file: Iterator[str], count: int, fields: list[tuple[str, str]], source: InputFile
) -> dict[str, NDArray[Any]]:
    require_room(count, "atoms in a frame", source.size)
    lines = list(itertools.islice(file, count))
    if len(lines) < max(count, 1):
        raise FileError(
            f"A frame ends after {len(lines):,} of its {count:,} atoms: the file is cut short."
        )
    atoms = np.loadtxt(lines, fields, comments=None, usecols=range(len(fields)), ndmin=1)
    return {name: atoms[name] for name, _ in fields}


def _frame(
    positions: Floats, others: dict[str, NDArray[Any]], box: Box | None, frame: int
) -> ArrayTable:
    table = ArrayTable(positions, list("xyz"[: positions.shape[1]]), others)
    table.box, table.frame = box, frame
    kinds = [name for name in ("label", "species", "type", "element") if name in others]
    table.label = table.names.index(kinds[0]) if kinds else None
    return table
