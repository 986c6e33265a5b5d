"""Meshes are sampled evenly over their faces, whatever the faces' shapes."""

import struct

import numpy as np
import pytest
import trimesh

from cheeger.io import read_points
from cheeger.io.meshes import read_surface
from cheeger.io.source import InputFile

# An L of area 5, which a fan from its first corner overshoots, and a triangle of area 1 above it.
CORNERS = [(3, 0, 0), (3, 1, 0), (1, 1, 0), (1, 3, 0), (0, 3, 0), (0, 0, 0)]
CORNERS += [(0, 0, 1), (2, 0, 1), (0, 1, 1)]
FACES = [(0, 1, 2, 3, 4, 5), (6, 7, 8)]
VERTICES = "".join(f"{x} {y} {z}\n" for x, y, z in CORNERS)
LISTS = "".join(f"{len(face)} {' '.join(map(str, face))} {at}\n" for at, face in enumerate(FACES))
PLY = (
    "ply\nformat {} 1.0\nelement vertex 9\nproperty float x\nproperty float y\nproperty float z\n"
    "element face {}\nproperty list uchar int vertex_indices\nproperty int label\nend_header\n"
)
FILES = {
    "a.obj": "".join(f"v {line}\n" for line in VERTICES.splitlines())
    + "vt 0 0\ng 0\nf 1/1 2/1 3/1 \\\n 4/1 5/1 6/1\ng 1\nf -3 -2 -1 # counted from the end\n",
    "a.off": f"# a comment\nCOFF\n9 2 0\n{VERTICES}{LISTS}",
    "joined.off": f"OFF9 2 0\n{VERTICES}{LISTS}",
    "a.ply": PLY.format("ascii", 2) + VERTICES + LISTS,
}


def save(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("name", FILES)
def test_a_concave_face_is_not_filled_in(tmp_path, name):
    label = {"obj": "group", "ply": "label"}.get(name[-3:])
    cloud = read_points(save(tmp_path / name, FILES[name]), samples=6000, label=label)
    x, y, z = cloud.points.T
    assert np.all((np.minimum(x, y) <= 1) & (np.maximum(x, y) <= 3))
    assert z.mean() == pytest.approx(1 / 6, abs=0.02)
    assert "area 6." in cloud.table.notes[0]
    assert label is None or cloud.labels.tolist() == z.round().tolist()


def test_binary_ply_takes_faces_of_one_size(tmp_path):
    def packed(faces):
        header = PLY.format("binary_big_endian", len(faces)).encode()
        lists = b"".join(struct.pack(f">B{len(face) + 1}i", len(face), *face, 0) for face in faces)
        return save(tmp_path / "a.ply", header + np.array(CORNERS, ">f4").tobytes() + lists)

    assert "area 5." in read_points(packed(FACES[:1]), samples=10).table.notes[0]
    with pytest.raises(ValueError, match="numbers of corners"):
        read_points(packed(FACES))


def test_a_ply_file_of_one_face(tmp_path):
    path = save(tmp_path / "a.ply", PLY.format("ascii", 1) + VERTICES + LISTS.splitlines()[0])
    assert "area 5." in read_points(path, samples=10).table.notes[0]


def test_labels_survive_the_seams_of_a_texture(tmp_path):
    header = PLY.format("ascii", 2).replace("vertex 9", "vertex 4")
    header = header.replace("int label", "list uchar float texcoord")
    header = header.replace("float z", "float z\nproperty int label")
    body = "0 0 0 1\n1 0 0 2\n1 1 0 2\n0 1 0 1\n3 0 1 2 6 0 0 1 0 1 1\n3 0 2 3 6 .5 .5 .6 .6 0 1\n"
    cloud = read_points(save(tmp_path / "a.ply", header + body), label="label", samples=500)
    assert cloud.labels.tolist() == (1 + cloud.points[:, 0].round()).tolist()


@pytest.mark.parametrize("suffix", ["ply", "obj", "off", "stl"])
def test_a_mesh_is_sampled_by_area(tmp_path, suffix):
    trimesh.creation.box([1, 1, 4]).export(tmp_path / f"box.{suffix}")
    points = read_points(tmp_path / f"box.{suffix}", samples=20_000).points
    np.testing.assert_allclose(np.abs(points / [0.5, 0.5, 2]).max(axis=1), 1)
    assert np.isclose(np.abs(points[:, 2]), 2).mean() == pytest.approx(2 / 18, abs=0.01)


@pytest.mark.parametrize("suffix", ["ply", "obj", "off", "stl"])
def test_a_surface_keeps_its_faces_joined(tmp_path, suffix):
    trimesh.creation.box().export(tmp_path / f"box.{suffix}")
    table, triangles = read_surface(InputFile(tmp_path / f"box.{suffix}"))
    mesh = trimesh.Trimesh(table.fetch([0, 1, 2], [])[0], triangles, process=False)
    assert (len(mesh.vertices), mesh.is_watertight, mesh.area) == (8, True, pytest.approx(6))


@pytest.mark.parametrize("suffix", ["ply", "obj"])
def test_a_file_with_no_faces_gives_its_vertices(tmp_path, suffix):
    text = PLY.format("ascii", 0) + VERTICES if suffix == "ply" else FILES["a.obj"].split("vt")[0]
    np.testing.assert_array_equal(read_points(save(tmp_path / f"a.{suffix}", text)).points, CORNERS)


@pytest.mark.parametrize("name", FILES)
def test_damage_gives_one_line(tmp_path, name):
    cut = FILES[name][: -27 if name == "a.obj" else -6]
    for content in (cut, bytes(range(256)) * 9, "<html>no</html>"):
        with pytest.raises(ValueError, match=r"\A[^\n]+\Z"):
            read_points(save(tmp_path / name, content))


@pytest.mark.parametrize("name", ["a.ply", "a.off"])
def test_an_absurd_size_is_refused(tmp_path, name):
    with pytest.raises(ValueError, match="declares 1,000,000,000,00"):
        read_points(save(tmp_path / name, FILES[name].replace("9", str(10**12), 1)))
