"""Each binary or special format reads back what its own library wrote, and refuses damage."""

import gzip
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
import tifffile
from PIL import Image

from cheeger.io import (
    read_graph,
    read_graph_file,
    read_image,
    read_named_graph,
    read_points,
)
from cheeger.io.formats import holds_image
from cheeger.io.source import InputFile

POINTS = np.random.default_rng(0).uniform(0, 9, (300, 3)).round(2)
LABELS = np.arange(300) % 2 + 1
TABLE = pd.DataFrame(POINTS, columns=list("xyz")).assign(label=LABELS)
VOLUME = np.random.default_rng(0).integers(0, 3, (5, 20, 30)).astype(np.uint8)
PATH = np.array([[0, 2, 0], [2, 0, 3], [0, 3, 0]])
ATOMS = "".join(f"{k} {x} {y} {z}\n" for k, (x, y, z) in zip(LABELS, POINTS, strict=True))


def write_anndata(path):
    import anndata

    cells = pd.DataFrame({"label": pd.Categorical(LABELS)}, index=map(str, range(300)))
    anndata.AnnData(obs=cells, obsm={"spatial": POINTS}).write_h5ad(path)


def write_las(path):
    import laspy

    survey = laspy.create(point_format=3)
    survey.x, survey.y, survey.z = POINTS.T
    survey.classification = LABELS
    survey.write(path)


def write_ply(path):
    properties = "".join(f"property double {name}\n" for name in TABLE)
    header = f"ply\nformat ascii 1.0\nelement vertex 300\n{properties}end_header\n"
    path.write_text(header + TABLE.to_csv(sep=" ", header=False, index=False))


def dump(step, side, columns="type x y z", atoms=ATOMS, bounds="pp pp ff"):
    count, box = atoms.count("\n"), f"-1 {side}\n" * 3
    return (
        f"ITEM: TIMESTEP\n{step}\nITEM: NUMBER OF ATOMS\n{count}\nITEM: BOX BOUNDS {bounds}\n{box}"
        f"ITEM: ATOMS {columns}\n{atoms}"
    )


def write_parquet(path):
    import duckdb

    duckdb.from_df(TABLE).write_parquet(str(path))


POINT_WRITERS = {
    "parquet": write_parquet,
    "xlsx": lambda path: TABLE.to_excel(path, startrow=2),
    "npy": lambda path: np.save(path, TABLE.to_numpy()),
    "npz": lambda path: np.savez(path, X=POINTS, y=LABELS),
    "csv.gz": lambda path: path.write_bytes(gzip.compress(TABLE.to_csv().encode())),
    "h5ad": write_anndata,
    "las": write_las,
    "laz": write_las,
    "ply": write_ply,
    "extxyz": lambda path: path.write_text("300\n\n" + ATOMS),
    "lammpstrj": lambda path: path.write_text(dump(0, 9)),
}
GRAPH_WRITERS = {
    "mtx": lambda path: scipy.io.mmwrite(path, scipy.sparse.coo_array(PATH)),
    "npz": lambda path: scipy.sparse.save_npz(path, scipy.sparse.csr_array(PATH)),
    "graph": lambda path: path.write_text("% c\n3 2 011 2\n7 7 2 2\n7 7 1 2 3 3\n7 7 2 3\n"),
}
IMAGE_WRITERS = {
    "tif": lambda path: tifffile.imwrite(path, VOLUME),
    "tiff": lambda path: tifffile.imwrite(path, VOLUME, compression="zlib", metadata=None),
    "npy": lambda path: np.save(path, VOLUME),
    "png": lambda path: Image.fromarray(VOLUME.reshape(100, 30)).save(path),
}
EVERY = [
    pytest.param(reader, suffix, write, id=f"{reader.__name__}-{suffix}")
    for reader, writers in [
        (read_points, POINT_WRITERS),
        (read_graph, GRAPH_WRITERS),
        (read_image, IMAGE_WRITERS),
    ]
    for suffix, write in writers.items()
]


def test_small_and_text_masks_are_not_taken_for_points(tmp_path):
    np.save(tmp_path / "a.npy", np.eye(5, dtype=bool))
    np.savetxt(tmp_path / "b.csv", np.eye(12), "%d", ",")
    np.savetxt(tmp_path / "c.csv", np.arange(144).reshape(12, 12), "%d", ",")
    found = [holds_image(InputFile(tmp_path / name)) for name in ("a.npy", "b.csv", "c.csv")]
    assert found == [True, True, False]
    np.testing.assert_array_equal(read_image(tmp_path / "b.csv"), np.eye(12))


def test_several_vertex_weights_count_alike(tmp_path):
    (tmp_path / "a.graph").write_text("2 1 110 2\n9 1 100 2\n9 3 100 1\n")
    assert read_graph_file(tmp_path / "a.graph").vertex_weights.tolist() == [0.75, 1.25]


def test_arrays_are_axes_in_any_letter_case(tmp_path):
    np.savez(tmp_path / "a.npz", X=POINTS[:, 0], Y=POINTS[:, 1], Label=LABELS)
    found = read_points(tmp_path / "a.npz")
    np.testing.assert_array_equal(found.points, POINTS[:, :2])
    assert found.label == "Label"


@pytest.mark.parametrize(("reader", "suffix", "write"), EVERY)
def test_reads_back_what_was_written(tmp_path, reader, suffix, write):
    write(tmp_path / f"a.{suffix}")
    found = reader(tmp_path / f"a.{suffix}")
    if reader is read_points:
        np.testing.assert_allclose(found.points, POINTS)
        assert found.labels.tolist() == LABELS.tolist()
    elif reader is read_graph:
        np.testing.assert_array_equal(found.toarray(), PATH)
    else:
        np.testing.assert_array_equal(found.reshape(VOLUME.shape), VOLUME)


@pytest.mark.parametrize(("reader", "suffix", "write"), EVERY)
def test_damage_gives_one_line(tmp_path, reader, suffix, write):
    path = tmp_path / f"a.{suffix}"
    write(path)
    whole = path.read_bytes()
    for content in (b"", whole[: len(whole) * 3 // 5], bytes(range(256)) * 9, b"<html>no</html>"):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"\A[^\n]+\Z"):
            reader(path)


HUGE = 10**12
ABSURD = {
    "a.mtx": f"%%MatrixMarket matrix coordinate real general\n{HUGE} {HUGE} 1\n1 2 1\n",
    "b.mtx": f"%%MatrixMarket matrix coordinate real general\n9 9 {HUGE}\n1 2 1\n",
    "a.graph": f"{HUGE} 1\n2\n1\n",
    "a.extxyz": f"{HUGE}\n\nO 1 2 3\n",
    "a.ply": f"ply\nformat ascii 1.0\nelement vertex {HUGE}\nproperty float x\nend_header\n1\n",
    "a.off": f"OFF\n{HUGE} 1 0\n0 0 0\n",
}


@pytest.mark.parametrize("name", ABSURD)
def test_an_absurd_size_is_refused(tmp_path, name):
    (tmp_path / name).write_text(ABSURD[name])
    with pytest.raises(ValueError, match="declares 1,000,000,000,00"):
        (read_graph if name.endswith(("mtx", "graph")) else read_points)(tmp_path / name)


def test_nothing_is_unpickled(tmp_path, monkeypatch):
    objects = np.array([[1, None]])
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "a.npz", objects)
    (tmp_path / "b.npy").write_bytes(pickle.dumps(POINTS))
    monkeypatch.setattr(pickle, "load", pytest.fail)
    for name, cause in [("a.npy", "objects"), ("a.npz", "objects"), ("b.npy", "another kind")]:
        with pytest.raises(ValueError, match=cause):
            read_points(tmp_path / name)


def test_a_missing_extra_gives_the_command(tmp_path, monkeypatch):
    (tmp_path / "a.las").write_bytes(b"LASF")
    monkeypatch.setitem(sys.modules, "laspy", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[lidar\]"'):
        read_points(tmp_path / "a.las")


def test_a_parquet_column_of_vectors(tmp_path):
    pd.DataFrame({"label": LABELS, "vector": list(POINTS)}).to_parquet(tmp_path / "a.parquet")
    cloud = read_points(tmp_path / "a.parquet")
    assert (cloud.points.tolist(), cloud.labels.tolist()) == (POINTS.tolist(), LABELS.tolist())


def test_a_large_array_is_not_copied(tmp_path):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).random((50, 40), np.float32))
    points = read_points(tmp_path / "a.npy").points
    assert (type(points), points.dtype, points.shape) == (np.memmap, np.float32, (50, 40))


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        (
            "http://example.org\r\n# A graph\r\n900\t7\t2\r\n7\t900\t2\r\n900\t1000\t3\r\n",
            [7, 900, 1000],
        ),
        ("source,target,weight\na,b b,2\nb b,c,3\n", ["a", "b b", "c"]),
        ("Weight;To;From\n2;1.0;2\n3;2;10\n", [1, 2, 10]),
        ("% ids\n01 1 2\n\n1 NA 3\n", ["01", "1", "NA"]),
    ],
)
def test_edge_lists(tmp_path, content, ids):
    (tmp_path / "a.txt").write_bytes(content.encode())
    graph, names = read_named_graph(tmp_path / "a.txt")
    assert (graph.toarray().tolist(), names.tolist()) == (PATH.tolist(), ids)


def test_a_negative_weight_survives_for_the_cut_to_refuse(tmp_path):
    (tmp_path / "a.edges").write_text("a b -2\nb c 3\nc b 3\n")
    assert read_graph(tmp_path / "a.edges").toarray()[1].tolist() == [-2, 0, 3]
