"""Simulations and molecular structures, one frame at a time."""

import contextlib
import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from cheeger.io import dumps
from cheeger.io.atoms import KINDS, Columns, Frame, Frames, cell_box, components, select
from cheeger.io.errors import ChoiceError, FileError, optional, parsing
from cheeger.io.source import InputFile
from cheeger.io.table import ArrayTable

# Each suffix's format. Those without a reader in `_READERS` are named as chemfiles names them.
_FORMATS = {
    **{suffix: suffix.upper() for suffix in ("gro", "xtc", "trr", "tpr", "pdb", "psf", "dcd")},
    **dict.fromkeys(("lammpstrj", "dump", "lammps"), "a LAMMPS dump"),
    "ent": "PDB",
    "ncdf": "Amber NetCDF",
    "gsd": "GSD",
    "extxyz": "extended XYZ",
}
SUFFIXES = tuple(_FORMATS)
_NAMELESS = ("XTC", "TRR", "DCD", "Amber NetCDF")  # positions alone
_HEADER_BYTES = 1 << 13
_DATA_HEADER = re.compile(rb"^\s*\d+[ \t]+atom types\s", re.MULTILINE)


def format_of(source: InputFile) -> str | None:
    """Return the format of a file of particles. LAMMPS has no fixed suffixes, and .xyz two uses."""
    with source.path.open("rb") as file:
        start = file.read(_HEADER_BYTES)
    if start.removeprefix(b"\xef\xbb\xbf").startswith(b"ITEM:"):
        return "a LAMMPS dump"
    if _DATA_HEADER.search(start):
        return "LAMMPS data"
    if source.suffix == "xyz":
        with parsing("text"), source.text() as text:
            return "extended XYZ" if text.readline().strip().isdigit() else None
    return _FORMATS.get(source.suffix)


def read_particles(
    source: InputFile, frame: int | None, topology: str | None, atoms: str | None
) -> Iterator[ArrayTable]:
    """Yield each frame that has atoms, or the one at the position `frame`."""
    if format_of(source) == "PSF":
        raise FileError("A PSF file has no positions. Give it as the `topology` of a trajectory.")
    named = None if topology is None else _read_topology(topology)
    empty = found = 0
    chosen, chosen_from = None, None
    for position, current in _frames(source, frame):
        if len(current.positions) == 0:
            empty += 1
            continue
        positions, columns = current.positions, _joined(current, named)
        if atoms is not None:
            if columns is not chosen_from:
                chosen, chosen_from = select(columns, atoms, strict=not found), columns
            positions, columns = positions[chosen], {k: v[chosen] for k, v in columns.items()}
            if len(positions) == 0:
                empty += 1
                continue
        table = ArrayTable(positions, list("xyz"[: positions.shape[1]]), columns)
        table.box, table.unit, table.clock = current.box, current.unit, current.clock
        table.frame = position if current.time is None else current.time
        table.label = next((table.names.index(kind) for kind in KINDS if kind in columns), None)
        table.notes += [f"Frames with no atoms were passed over: {empty:,}."] * bool(empty)
        empty, found = 0, found + 1
        yield table
    if not found:
        if frame is not None and not empty:
            raise ChoiceError(f"`frame` is counted from 0, and the file has no frame {frame}.")
        where = "The file" if frame is None else f"Frame {frame}"
        raise FileError(f"{where} has no atoms{' that `atoms` chooses' if atoms else ''}.")


def _frames(source: InputFile, only: int | None) -> Iterator[tuple[int, Frame]]:
    if (kind := format_of(source)) is None:
        raise FileError("The file is of no kind that holds atoms.")
    with parsing(kind):
        for position, read in enumerate(_READERS.get(kind, partial(_read_with, kind))(source)):
            if only in (None, position):
                yield position, read()
            if only == position:
                return


def _read_topology(path: str) -> Columns:
    try:
        columns = next((frame.columns for _, frame in _frames(InputFile(path), 0)), {})
    except FileError as error:
        raise FileError(f"The topology {path}: {error}") from error
    if not columns:
        raise ChoiceError(f"{path} names no atoms, so it cannot be the `topology`.")
    # A trajectory without ids lists its atoms in their order, which a dump need not.
    order = np.argsort(columns["id"]) if "id" in columns else slice(None)
    return {name: column[order] for name, column in columns.items()}


def _joined(frame: Frame, named: Columns | None) -> Columns:
    """Add the topology's columns to a frame's own: by id if it has ids, or else row by row."""
    if named is None:
        return frame.columns
    count = len(next(iter(named.values())))
    if "id" in frame.columns:
        ids = named.get("id", np.arange(1, count + 1))
        rows = np.searchsorted(ids, frame.columns["id"]).clip(max=count - 1)
        if np.array_equal(ids[rows], frame.columns["id"]):
            return {name: column[rows] for name, column in named.items()} | frame.columns
    elif count == len(frame.positions):
        return frame.columns | named if frame.columns else named
    raise ChoiceError(
        f"The {count:,} atoms of the `topology` are not the {len(frame.positions):,} of this file."
    )


def _read_with(kind: str, source: InputFile) -> Frames:
    """Read a format of chemfiles, which gives all lengths in ångströms."""
    chemfiles = optional("chemfiles", "particles")
    periodic, named = kind != "PDB" or _fills_its_cell(source), dict[int, Columns]()

    def read(step: int) -> Frame:
        with _translated(chemfiles):
            frame = trajectory.read_step(step)
            facts = {name: frame[name] for name in frame.list_properties()}
            if not len(frame.atoms) or not facts.get("has_positions", True):  # as TRR may not
                return Frame(np.empty((0, 3)), {}, None)
            positions, edges = np.array(frame.positions), np.array(frame.cell.matrix).T
            if kind not in _NAMELESS and len(positions) not in named:
                named[len(positions)] = _names(frame)
        # Structures that were not simulated in a box have a cell of 0 or 1 Å.
        boxed = periodic and edges.max() > 1
        box = cell_box(edges, np.zeros(3), True, positions) if boxed else None
        found = Frame(positions, named.get(len(positions), {}), box, "Å")
        if kind in ("XTC", "TRR"):
            return found._replace(time=float(str(np.float32(facts["time"]))), clock="time (ps)")
        return found

    with _translated(chemfiles):
        trajectory = chemfiles.Trajectory(str(source.path), "r", kind)
    with trajectory:
        yield from (partial(read, step) for step in range(trajectory.nsteps))


@contextlib.contextmanager
def _translated(chemfiles: Any) -> Iterator[None]:
    """Hide warnings about records that are not used here, and raise errors as an `Exception`."""
    try:
        with warnings.catch_warnings(action="ignore", category=chemfiles.misc.ChemfilesWarning):
            yield
    except chemfiles.ChemfilesError as error:
        raise ValueError(str(error)) from None


def _fills_its_cell(source: InputFile) -> bool:
    """Tell a simulation's PDB file from a crystal's, whose atoms are one of several copies."""
    with source.path.open("rb") as file:
        record = next((line for line in file if line.startswith(b"CRYST1")), b"")
    return b"".join(record[55:66].split()) in (b"", b"P1")


def _names(frame: Any) -> Columns:
    names, types = map(np.array, zip(*((a.name, a.type) for a in frame.atoms), strict=True))
    columns = {"name": names} | ({} if np.array_equal(names, types) else {"type": types})
    topology = frame.topology
    residues, numbers = np.full(len(names), "", object), np.zeros(len(names), np.int64)
    chains = residues.copy()
    for residue in topology.residues:
        members = list(residue.atoms)
        residues[members], numbers[members] = residue.name, residue.id
        if "chainid" in residue.list_properties():
            chains[members] = residue["chainid"].strip()
    if any(residues):
        columns |= {"resname": residues.astype(str), "resid": numbers}
        columns["component"] = components(columns["resname"], names)
    return columns | ({"chain": chains.astype(str)} if any(chains) else {})


def _read_gsd(source: InputFile) -> Frames:
    def read(step: int) -> Frame:
        frame = trajectory[step]
        state, atoms, dim = frame.configuration, frame.particles, frame.configuration.dimensions
        *lengths, xy, xz, yz = map(float, state.box)
        edges = (np.diag(lengths) @ [[1, 0, 0], [xy, 1, 0], [xz, yz, 1]])[:dim, :dim]
        positions = atoms.position[:, :dim].astype(np.float64)
        box = cell_box(edges, -edges.sum(axis=0) / 2, True, positions)
        columns = {"type": np.array(atoms.types)[atoms.typeid], "body": atoms.body}
        return Frame(positions, columns, box, None, int(state.step), "time step")

    with optional("gsd.hoomd", "particles").open(str(source.path), "r") as trajectory:
        yield from (partial(read, step) for step in range(len(trajectory)))


_READERS: dict[str, Callable[[InputFile], Frames]] = {
    "extended XYZ": dumps.read_xyz,
    "a LAMMPS dump": dumps.read_dump,
    "LAMMPS data": dumps.read_data,
    "GSD": _read_gsd,
}


def starts_with_count(source: InputFile) -> bool:
    """Tell an XYZ file of atoms from a table."""
    return format_of(source) is not None


read_xyz = read_lammps = partial(read_particles, frame=None, topology=None, atoms=None)
