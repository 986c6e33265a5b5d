"""Simulations read back with their boxes, names, times and units."""

import gzip
import sys
import warnings

import numpy as np
import pytest

import cheeger
from cheeger import Box
from cheeger.io import read_frames, read_points

POINTS = np.random.default_rng(0).uniform(0, 20, (4000, 3)).round(2)
TYPES = np.where(abs(POINTS[:, 1] - 10) < 5, 1, 2)
ATOMS = "".join(f"{k} {x} {y} {z}\n" for k, (x, y, z) in zip(TYPES, POINTS, strict=True))
SKEWED = np.array([[20.0, 0, 0], [-5, 20, 0], [3, 4, 20]])
NAMES = ["N", "CA", "CA", "OW", "HW1", "P", "P", "C"]
RESIDUES = ["MET", "MET", "GLY", "SOL", "SOL", "POPC", "POPE", "C"]


def dump(step=0, columns="type x y z", atoms=ATOMS, flags="pp pp ff", bounds="0 20\n" * 3):
    count = atoms.count("\n")
    return (
        f"ITEM: TIMESTEP\n{step}\nITEM: NUMBER OF ATOMS\n{count}\n"
        f"ITEM: BOX BOUNDS {flags}\n{bounds}ITEM: ATOMS {columns}\n{atoms}"
    )


def data(atoms, style=""):
    count, bounds = atoms.count("\n"), "".join(f"-1 19 {a}lo {a}hi\n" for a in "xyz")
    return (
        f"A run, units = real\n\n{count} atoms\n2 atom types\n{bounds}-5 3 4 xy xz yz\n\n"
        f"Masses\n\n1 16\n2 1\n\nAtoms {style}\n\n{atoms}\nVelocities\n\n"
    )


@pytest.fixture
def save(tmp_path):
    def written(name, text):
        content = text.encode()
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
        return tmp_path / name

    return written


@pytest.fixture(scope="module")
def molecules(tmp_path_factory):
    """A folder with one system in each format. Atoms move by 1 Å and 2.5 ps in each frame."""
    folder = tmp_path_factory.mktemp("molecules")
    with warnings.catch_warnings(action="ignore"):
        import MDAnalysis
        from MDAnalysis.lib.mdamath import triclinic_box

        warnings.simplefilter("ignore")
        system = MDAnalysis.Universe.empty(8, 8, atom_resindex=range(8), trajectory=True)
        # Numbers that come round again, as they do after 99,999 residues.
        numbers = [1, 1, 2] * 2 + [3, 4]
        for name, values in [("name", NAMES), ("resname", RESIDUES), ("resid", numbers)]:
            system.add_TopologyAttr(name, values)
        system.atoms.positions, system.dimensions = POINTS[:8], triclinic_box(*SKEWED)
        system.atoms.write(folder / "a.gro")
        for suffix in ("xtc", "trr", "dcd", "pdb"):
            several = {"multiframe": True} if suffix == "pdb" else {}
            with MDAnalysis.Writer(str(folder / f"a.{suffix}"), 8, **several) as writer:
                for step in range(3):
                    system.atoms.positions = POINTS[:8] + step
                    system.trajectory.ts.time = 2.5 * step
                    writer.write(system.atoms)
    return folder


@pytest.mark.parametrize(
    ("suffix", "names"),
    [("xtc", [0, 2.5, 5]), ("trr", [0, 2.5, 5]), ("dcd", [0, 1, 2]), ("pdb", [0, 1, 2])],
)
def test_a_trajectory_with_its_topology(molecules, suffix, names):
    before = set(molecules.iterdir())
    frames = list(read_frames(molecules / f"a.{suffix}", topology=molecules / "a.gro"))
    assert [frame.name for frame in frames] == names
    for step, frame in enumerate(frames):
        np.testing.assert_allclose(frame.points, POINTS[:8] + step, atol=0.006)
        np.testing.assert_allclose(frame.box.vectors, SKEWED, atol=0.01)
        assert frame.labels.tolist() == ["protein"] * 3 + RESIDUES[3:]
        assert frame.unit == "Å"
    assert read_points(molecules / f"a.{suffix}", frame=2).name == names[2]
    assert set(molecules.iterdir()) == before


@pytest.mark.parametrize(
    ("atoms", "rows"),
    [
        ("protein", [0, 1, 2]),
        ("name CA OW", [1, 2, 3]),
        ("name=ca,ow", [1, 2, 3]),
        ("water and not name H*", [3]),
        ("POPC or resid 3-4", [5, 6, 7]),
        ("not resname SOL POP?", [0, 1, 2, 7]),
    ],
)
def test_a_choice_of_atoms(molecules, atoms, rows):
    points = read_points(molecules / "a.gro", atoms=atoms).points
    np.testing.assert_allclose(points, POINTS[rows], atol=0.006)


def test_choices_that_do_not_fit_are_explained(molecules, save):
    for choices, message in [
        ({"atoms": "OW"}, "does not name its atoms"),
        ({"atoms": "not resname SOLL", "topology": molecules / "a.gro"}, "Did you mean 'SOL'"),
        ({"topology": save("b.xyz", "1\n\nO 1 2 3\n")}, "are not the 8"),
        ({"topology": molecules / "a.trr"}, "names no atoms"),
        ({"frame": 3}, "no frame 3"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_points(molecules / "a.xtc", **{"frame": 0} | choices)


def test_charmm_keeps_its_cell_as_a_symmetric_matrix(tmp_path):
    from MDAnalysis.lib.formats.libdcd import DCDFile

    with DCDFile(str(tmp_path / "a.dcd"), "w") as file:
        file.write_header("", 8, 0, 1, 1.0, is_periodic=True)
        file.write(POINTS[:8], [30.0, 14, 31, 9, 2, 32])
    edges = [[30, 14, 9], [14, 31, 2], [9, 2, 32]]
    assert read_points(tmp_path / "a.dcd").box == Box.from_vectors(edges)


def test_every_frame_of_a_gro_file(molecules, save):
    text = (molecules / "a.gro").read_text()
    assert [frame.name for frame in read_frames(save("b.gro.gz", text * 2 + "\n\n"))] == [0, 1]


@pytest.mark.parametrize(
    ("cell", "boxed"), [("20 P 1", True), ("20 P 21 21 2", False), ("1 P 1", False)]
)
def test_only_a_cell_that_the_atoms_fill_is_periodic(save, cell, boxed):
    side, group = cell.split(" ", 1)
    record = f"CRYST1{f'{float(side):9.3f}' * 3}{'  90.00' * 3} {group:11}   1\n"
    atom = "ATOM      1  OH2 TIP3    1       1.000   2.000   3.000  1.00  0.00\n"
    cloud = read_points(save("a.pdb", record + atom))
    assert (cloud.box is not None, cloud.labels.tolist()) == (boxed, ["TIP3"])


@pytest.mark.parametrize("suffix", ["gro", "xtc", "trr", "dcd", "pdb"])
def test_damage_gives_one_line(molecules, tmp_path, suffix):
    for content in ((molecules / f"a.{suffix}").read_bytes()[:70], bytes(range(256)) * 9):
        (tmp_path / f"a.{suffix}").write_bytes(content)
        with pytest.raises(ValueError, match=r"\A[^\n]+\Z"):
            read_points(tmp_path / f"a.{suffix}")


def test_a_missing_extra_is_named(molecules, monkeypatch):
    monkeypatch.setitem(sys.modules, "MDAnalysis", None)
    with pytest.raises(ImportError, match=r"\[particles\]"):
        read_points(molecules / "a.gro")


@pytest.mark.parametrize("dim", [2, 3])
def test_gsd(tmp_path, dim):
    import gsd.hoomd

    frame = gsd.hoomd.Frame()
    frame.configuration.step = 70
    frame.configuration.box = (
        [20, 20, 20, -0.25, 0.15, 0.2] if dim == 3 else [20, 20, 0, -0.25, 0, 0]
    )
    frame.particles.N, frame.particles.types, frame.particles.typeid = 2, ["A", "B"], [1, 0]
    frame.particles.position = POINTS[:2] - 10
    with gsd.hoomd.open(tmp_path / "a.gsd", "w") as file:
        file.append(frame)
    cloud, edges = read_points(tmp_path / "a.gsd"), SKEWED[:dim, :dim]
    assert (cloud.name, cloud.labels.tolist()) == (70, ["B", "A"])
    np.testing.assert_allclose(cloud.points, POINTS[:2, :dim] - 10, atol=1e-5)
    np.testing.assert_allclose(cloud.box.vectors, edges, atol=1e-5)
    np.testing.assert_allclose(cloud.box.origin, -edges.sum(axis=0) / 2, atol=1e-5)
    frame.particles.position = POINTS[:2] - 9
    with gsd.hoomd.open(tmp_path / "a.gsd", "a") as file:
        file.append(frame)
    assert [each.name for each in read_frames(tmp_path / "a.gsd")] == [0, 1]


SLABS = {
    "xu_yu_z.lammpstrj.gz": dump(columns="type xu yu z"),
    "empty_frame.lammpstrj": dump(atoms="") + dump(100),
    "pbc_braces.extxyz": '4000\nLattice="20 0 0 0 20 0 0 0 20" pbc={T T T}\n' + ATOMS,
    "lat_braces.extxyz": "4000\nLattice={20 0 0 0 20 0 0 0 20}\n" + ATOMS,
    "quoted_key.extxyz": '4000\n"Lattice"="20 0 0 0 20 0 0 0 20" note="a \\" pbc=F"\n' + ATOMS,
}


@pytest.mark.parametrize("name", SLABS)
def test_a_periodic_slab_has_two_faces(save, name):
    (frame,) = read_frames(save(name, SLABS[name]))
    assert (frame.points.tolist(), frame.labels.tolist()) == (POINTS.tolist(), TYPES.tolist())
    assert frame.box == Box(0, [20] * 3, [True, True, "xyz" in name])
    area = cheeger.perimeter(frame.points, frame.labels == 1, domain=frame.box, n_jobs=1)
    assert area.value == pytest.approx(800, rel=0.02)


def test_a_shrink_wrapped_face_is_no_wall(save):
    cloud = read_points(save("a.dump", dump(flags="pp pp fs")))
    area = cheeger.perimeter(cloud.points, domain=cloud.box, n_jobs=1)
    assert area.value == pytest.approx(400, rel=0.1)


def test_each_frame_of_a_dump_has_its_own_box(save):
    later = dump(50, "type xs ys zs", "1 0.5 0.25 1\n", bounds="-1 3\n" * 3)
    path = save("a.dump", "ITEM: UNITS\nmetal\nITEM: TIME\n0.5\n" + dump() + later + dump()[:-99])
    frames = read_frames(path)
    assert next(frames).box == Box(0, [20] * 3, [True, True, False])
    second = next(frames)
    assert (second.name, second.unit, second.points.tolist()) == (50, "Å", [[1, 0, 3]])
    with pytest.raises(ValueError, match="cut short"):
        next(frames)
    with pytest.raises(ValueError, match="several frames"):
        read_points(path)


@pytest.mark.parametrize(
    ("flags", "bounds", "columns", "atom"),
    [
        ("xy xz yz pp pp pp", "-4 24 -5\n1 25 3\n1 21 4\n", "xs ys zs", "0.5 0.5 0.5"),
        ("xy xz yz pp pp pp", "-4 24 -5\n1 25 3\n1 21 4\n", "xs y zu", "0.5 13 11"),
        ("abc origin pp pp pp", "20 0 0 1\n-5 20 0 1\n3 4 20 1\n", "x y z", "10 13 11"),
    ],
)
def test_a_tilted_dump(save, flags, bounds, columns, atom):
    cloud = read_points(save("a.txt", dump(0, columns, atom + "\n", flags, bounds)))
    assert cloud.box == Box.from_vectors(SKEWED, 1)
    np.testing.assert_allclose(cloud.points, [1 + SKEWED.sum(axis=0) / 2])


@pytest.mark.parametrize(
    ("style", "columns"),
    [("# full", "7 {} 0.4"), ("", "7 {} 0.4"), ("", "{}"), ("", "{} -0.8"), ("# bond", "1 {}")],
)
def test_lammps_data(save, style, columns):
    atoms = f"90 {columns.format(2)} 4 5 6 0 0 1 # H\n3 {columns.format(1)} 1 2 3 0 0 0\n"
    cloud = read_points(save("data.run", data(atoms, style)))
    assert (cloud.points.tolist(), cloud.labels.tolist()) == ([[1, 2, 3], [4, 5, 6]], [1, 2])
    assert (cloud.box, cloud.unit) == (Box.from_vectors(SKEWED, -1), "Å")


def test_an_atom_style_is_not_guessed(save):
    with pytest.raises(ValueError, match="Atoms # full"):
        read_points(save("a.data", data("1 2 1 4 5 6\n")))


def test_a_dump_takes_its_topology_by_id(save):
    topology = save("a.data", data("9 2 0 0 0\n5 2 0 0 0\n3 1 0 0 0\n"))
    path = save("a.dump", dump(0, "id x y z", "9 1 1 1\n3 2 2 2\n"))
    assert read_points(path, topology=topology).labels.tolist() == [2, 1]


def test_extended_xyz(save):
    frame = "2\n{} Properties=pos:R:3:species:S:1\n1 2 -3 O\n1 2 5 C\n\n"
    cells = {
        'Lattice="20 0 0 -5 20 0 3 4 20" Origin="1 1 1"': Box.from_vectors(SKEWED, 1),
        "Lattice=[[9, 0, 0], [0, 9, 0], [0, 0, 0]] pbc=[T, T, F]": Box(
            [0, 0, -12], [9, 9, 14], [True, True, False]
        ),
        'lattice = "2 3 4"': Box(0, [2, 3, 4], True),
        'Lattice="2 3 4" pbc="F F F"': None,
        "It's a plain comment": None,
    }
    frames = read_frames(save("a.xyz", "".join(map(frame.format, cells))))
    assert [each.box for each in frames] == list(cells.values())


def test_an_absurd_count_is_refused(save):
    with pytest.raises(ValueError, match="declares 1,000,000,000,000"):
        read_points(save("a.extxyz", f"{10**12}\n\nO 1 2 3\n"))
