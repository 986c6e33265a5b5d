"""The files of molecular dynamics that MDAnalysis reads, with all lengths in ångströms."""

import io
import itertools
import warnings
from functools import partial
from typing import Any

import numpy as np

from cheeger.io.atoms import Columns, Frame, Frames, cell_box
from cheeger.io.errors import FileError, optional, require_room
from cheeger.io.source import InputFile

_NANOMETRE = 10  # ångströms
_ATTRIBUTES = ("name", "resname", "resid", "chainID", "segid", "element")
# A polymer needs a backbone as well as its residues' names: graphite may be C, and methanol MET.
_BACKBONES = {"protein": "CA BB", "nucleic": "C4' P BB1"}


def read_gro(source: InputFile) -> Frames:
    """Read a GRO file. MDAnalysis takes one frame, so it is handed them one by one."""

    def read(text: str) -> Frame:
        with warnings.catch_warnings(action="ignore"):
            universe = _library().Universe(io.StringIO(text), format="GRO", to_guess=())
            return _frame(universe.trajectory.ts, _columns(universe))

    with source.text() as file:
        for title in file:
            if count := file.readline().strip():
                require_room(int(count), "atoms in a frame", source.size)
                lines = list(itertools.islice(file, int(count) + 1))
                require_room(int(count) + 1, "lines in a frame", len(lines))
                yield partial(read, f"{title}{count}\n{''.join(lines)}")


def read_pdb(source: InputFile) -> Frames:
    """Read the models of a PDB file."""
    with source.text() as file:
        cell = next((line for line in file if line.startswith("CRYST1")), "")
    # In any space group but P 1 the atoms are one of several copies, and do not fill their cell.
    periodic = "".join(cell[55:66].split()) in ("", "P1")
    with warnings.catch_warnings(action="ignore"):
        universe = _universe(source, "PDB")
        columns = _columns(universe)
    yield from _steps(universe.trajectory, columns, periodic)


def read_topology(kind: str, source: InputFile) -> Columns:
    """Read the names in a file that describes molecules."""
    with warnings.catch_warnings(action="ignore"):
        return _columns(_universe(source, kind))


def read_dcd(source: InputFile) -> Frames:
    """Read a trajectory of CHARMM, NAMD or LAMMPS, up to its last whole frame."""
    # The file class checks the header first, since a reader that fails to open prints a traceback.
    _library("lib.formats.libdcd").DCDFile(str(source.path)).close()
    with warnings.catch_warnings(action="ignore"):
        reader = _library("coordinates.DCD").DCDReader(str(source.path))
    yield from _steps(reader, {}, True)


def read_gromacs(kind: str, source: InputFile) -> Frames:
    """Read XTC or TRR by the plain file classes, which leave no index beside the user's file."""

    def read(step: int) -> Frame:
        file.seek(step)
        frame = file.read()
        if kind == "TRR" and not frame.hasx:  # only velocities or forces were saved at this step
            return Frame(np.empty((0, 3)), {}, None)
        positions, edges = _NANOMETRE * frame.x.astype(float), _NANOMETRE * frame.box.astype(float)
        box = cell_box(edges, np.zeros(3), True, positions) if edges.any() else None
        time = float(str(np.float32(frame.time)))  # with the digits that were stored
        return Frame(positions, {}, box, "Å", time, "time (ps)")

    with getattr(_library("lib.formats.libmdaxdr"), f"{kind}File")(str(source.path)) as file:
        yield from (partial(read, step) for step in range(len(file)))


def _library(module: str = "") -> Any:
    with warnings.catch_warnings(action="ignore"):  # it changes the filters as it is imported
        return optional(f"MDAnalysis.{module}".rstrip("."), "particles")


def _universe(source: InputFile, kind: str) -> Any:
    form = {"format" if kind == "PDB" else "topology_format": kind}
    return _library().Universe(str(source.path), to_guess=(), **form)


def _steps(reader: Any, columns: Columns, periodic: bool) -> Frames:
    def read(step: int) -> Frame:
        with warnings.catch_warnings(action="ignore"):
            frame = _frame(reader[step], columns)
        return frame if periodic else frame._replace(box=None)

    with reader:
        yield from (partial(read, step) for step in range(len(reader)))


def _frame(step: Any, columns: Columns) -> Frame:
    positions, edges = step.positions.astype(float), step.triclinic_dimensions
    # A structure with no cell may be given one of 0 or 1 Å.
    boxed = edges is not None and edges.max() > 1
    box = cell_box(edges, np.zeros(3), True, positions) if boxed else None
    return Frame(positions, columns, box, "Å")


def _columns(universe: Any) -> Columns:
    """Return the atoms' names, and as `component` the residue's or "protein" or "nucleic"."""
    atoms = universe.atoms
    if len(atoms) == 0:
        raise FileError("The file has no atoms.")
    found = {name.lower(): getattr(atoms, name + "s", np.array([""])) for name in _ATTRIBUTES}
    found["chain"], found["component"] = found.pop("chainid"), found["resname"].copy()
    for polymer, backbone in _BACKBONES.items():
        if (members := atoms.select_atoms(polymer)).select_atoms(f"name {backbone}"):
            found["component"][members.ix] = polymer
    return {
        name: column.astype(str) if column.dtype == object else column
        for name, column in found.items()
        if name == "resid" or np.any(column != "")
    }
