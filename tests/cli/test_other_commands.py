import itertools
import subprocess
import sys
from pathlib import Path

import anndata
import numba
import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import kneighbors_graph

from cheeger import tl
from cheeger.cli.terminal import Terminal
from cheeger.shapes import Sphere

CLIQUES = [*itertools.combinations("abcd", 2), *itertools.combinations("vwxyz", 2), ("d", "v")]


def blobs(n, seed):
    rng = np.random.default_rng(seed)
    kind = rng.integers(0, 3, n)
    return pd.DataFrame(rng.normal(size=(n, 4)) + 12 * np.eye(4)[kind], columns=list("abcd")), kind


def test_help_loads_no_numerical_library():
    code = "import sys, cheeger.cli; print({'numpy', 'numba', 'duckdb'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_compiling_is_announced_once(capsys):
    with Terminal(as_json=False):
        assert numba.njit(lambda: 1)() + numba.njit(lambda: 2)() == 3
    assert capsys.readouterr().err.count("Compiling") == 1


def test_demo_is_right(run):
    for job in run("demo --json")["results"]:
        assert job["value"] == pytest.approx(job["true"], rel=0.05)


def test_cut_of_an_edge_list(run):
    Path("g.txt").write_text("".join(f"{a} {b}\n" for a, b in CLIQUES))
    assert run("cut g.txt --json --output g.part.2 --plot g.png")["value"] == 1 / 4
    assert Path("g.part.2").read_text().split() == list("111100000")
    run("cut g.txt --output sides.csv")
    assert pd.read_csv("sides.csv").query("side == 1").vertex.tolist() == list("abcd")


def test_the_vertex_weights_of_a_metis_graph_move_its_cut(run):
    Path("g.graph").write_text("4 3 010\n6 2\n2 1 3\n2 2 4\n2 3\n")
    assert run("cut g.graph --json")["value"] == pytest.approx(1 / 6)
    assert run("cut g.graph --json --unweighted")["value"] == 1 / 2
    assert "--unweighted" in run("cluster g.graph -k 2", status=2)


def test_whole_numbers_with_no_header_need_a_format(run):
    Path("g.txt").write_text("5 9\n9 2\n2 7\n")
    assert "--format" in run("cut g.txt", status=2)
    assert run("cut g.txt --format edges --json")["value"] == 1 / 2


def test_cut_of_points_keeps_the_rows_that_it_skipped(run):
    points = np.random.default_rng(0).random((2000, 2)) * [4, 1]
    points[5, 1] = np.nan
    pd.DataFrame(points, columns=["x", "y"]).to_csv("p.csv")
    assert run("cut p.csv", status=1).count("\n") == 1
    assert "1 row left out" in run("cut p.csv --skip-incomplete --output out.csv")
    rows = pd.read_csv("out.csv")
    assert rows.index[rows.side.isna()].tolist() == [5]
    assert abs(rows.side.corr(rows.x)) > 0.7


def test_cluster_labels_new_rows_by_their_column_names(run):
    (old, kind), (new, new_kind) = blobs(300, 0), blobs(50, 1)
    old.assign(label=kind).to_csv("old.csv")
    new[list("dcba")].to_csv("new.csv")
    result = run("cluster old.csv -k 3 --json --output old.npy --predict new.csv labelled.csv")
    assert result["adjusted_rand_index"] == 1
    cluster_of = dict(zip(kind, np.load("old.npy"), strict=True))
    assert pd.read_csv("labelled.csv").cluster.tolist() == [cluster_of[each] for each in new_kind]
    later = "--metric euclidean --predict new.csv later.csv"
    for saved in ("old.npy -o again.part", "again.part -o again.csv", "again.csv"):
        run(f"cluster old.csv --saved {saved} {later}")
        assert Path("later.csv").read_text() == Path("labelled.csv").read_text()
    assert "50 rows, not 300" in run("cluster old.csv --saved later.csv", status=1)


def test_constant(run):
    np.save("sphere.npy", Sphere(radius=2).sample(5000)[0])
    assert run("constant sphere.npy --json")["value"] == pytest.approx(0.5, rel=0.15)


def test_study(run):
    result = run("study bias --shape ellipsoid --jobs 1 --json --output bias.csv")
    assert {"claim", "predicted", "measured", "holds"} <= set(result["results"][0])
    assert len(pd.read_csv("bias.csv")) == len(result["table"])


@pytest.mark.parametrize("command", ["cut", "constant", "cluster -k 2"])
def test_slides_on_top_of_each_other_are_not_pooled_unasked(run, command):
    table = pd.DataFrame(np.random.default_rng(0).random((900, 2)), columns=["x", "y"])
    table["Slide"] = np.repeat(["A", "B"], [500, 400])
    table.to_csv("a.csv", index=False)
    assert "by 'Slide'" in (refusal := run(f"{command} a.csv", status=2))
    assert "--pool" in refusal
    assert "900 points" in run(f"{command} a.csv --pool")
    assert "400 points" in (report := run(f"{command} a.csv --frame 1"))
    assert "Only Slide B" in report


def test_features_and_slides_side_by_side_are_pooled(run):
    features, kind = blobs(600, 0)
    features.assign(Sample=["A", "B"] * 300).to_csv("a.csv", index=False)
    assert run("cluster a.csv -k 3 --json")["n"] == 600
    places = pd.DataFrame({"x": features["d"] + 9 * kind, "y": features["d"][::-1].to_numpy()})
    places.assign(Core=kind).to_csv("b.csv", index=False)
    assert run("cluster b.csv -k 3 --json")["n"] == 600


def test_saved_clusters_that_were_sorted_are_refused(run):
    blobs(300, 0)[0].to_csv("a.csv", index=False)
    run("cluster a.csv -k 3 --output saved.csv")
    assert run("cluster a.csv --saved saved.csv --json")["n_clusters"] == 3
    pd.read_csv("saved.csv").sort_values("cluster").to_csv("sorted.csv", index=False)
    assert "were sorted" in run("cluster a.csv --saved sorted.csv", status=1)


def test_a_cluster_may_straddle_the_date_line(run):
    places = np.random.default_rng(0).normal(size=(600, 2)) + np.repeat(
        [[180, 0], [165, 0]], 300, 0
    )
    places[:, 0] = (places[:, 0] + 180) % 360 - 180
    pd.DataFrame(places, columns=["lon", "lat"]).to_csv("a.csv", index=False)
    np.save("new.npy", places)
    run("cluster a.csv -k 2 --output old.npy --predict new.npy later.npy")
    assert np.flatnonzero(np.diff(np.load("old.npy"))).tolist() == [299]
    assert np.array_equal(np.load("old.npy"), np.load("later.npy"))


def test_seeds_are_ids_rows_or_classes(run):
    Path("g.txt").write_text("".join(f"{a} {b}\n" for a, b in CLIQUES))
    assert "5 inside from 4" in run("cut g.txt --inside w,x --outside a --output sides.csv")
    assert pd.read_csv("sides.csv").query("side == 1").vertex.tolist() == list("vwxyz")
    assert "no vertex 'q'" in run("cut g.txt --inside q", status=2)
    table, kind = blobs(300, 0)
    table.assign(known=np.where(np.arange(300) < 30, kind, None)).to_csv("a.csv", index=False)
    for seeds in (
        "--label known --inside 2 --outside 0,1",
        f"--inside {np.argmax(kind == 2)} --max-size 0.45",
    ):
        run(f"cut a.csv --columns a,b,c,d {seeds} --output sides.npy")
        np.testing.assert_array_equal(np.load("sides.npy"), kind == 2)


def test_a_few_labels_classify_old_and_new_rows(run):
    (old, kind), (new, new_kind) = blobs(300, 0), blobs(50, 1)
    names = np.array(["cat", "dog", "emu"], object)
    old.assign(pet=np.where(np.arange(300) < 12, names[kind], None)).to_csv("old.csv", index=False)
    new.to_csv("new.csv", index=False)
    report = run(
        "cluster old.csv --label pet --classify -o a.csv --predict new.csv b.csv --plot a.png"
    )
    assert "Classes from 12 labels" in report
    assert pd.read_csv("a.csv").predicted.tolist() == names[kind].tolist()
    assert (
        pd.read_csv("b.csv").query("confidence > 0.5").predicted.tolist()
        == names[new_kind].tolist()
    )
    np.savez("c.npz", X=old, y=np.where(np.arange(300) < 12, 10 * kind, -1))
    run("cluster c.npz --classify -o c.npy")
    np.testing.assert_array_equal(np.load("c.npy"), 10 * kind)


def test_the_number_of_clusters_from_a_cap_or_a_resolution(run):
    blobs(300, 0)[0].to_csv("a.csv", index=False)
    counts = [
        run(f"cluster a.csv {options} --json")["n_clusters"]
        for options in (
            "--max-clusters 9",
            "--max-clusters 2",
            "--resolution 0.1",
            "--resolution 5",
        )
    ]
    assert counts[:3] == [3, 2, 3]
    assert counts[3] > 6
    assert "Give -k" in run("cluster a.csv", status=2)


def test_scanpys_graph_is_clustered_and_the_file_is_kept(run):
    features, kind = blobs(300, 0)
    graph = kneighbors_graph(features, 10, mode="distance")
    data = anndata.AnnData(
        features.to_numpy(),
        pd.DataFrame({"type": kind, "cluster": "old"}).rename(index="cell{}".format),
        uns={"neighbors": {"params": {"n_pcs": 3}}},
        obsm={"X_pca": features.to_numpy()},
        obsp={"distances": graph, "connectivities": ((graph + graph.T) > 0).astype(float)},
    )
    data.write("a.h5ad")
    found = run("cluster a.h5ad -k 3 --label type --output b.h5ad --json")
    assert (found["input"]["vertices"], found["adjusted_rand_index"]) == (300, 1)
    saved = anndata.read_h5ad("b.h5ad")
    assert list(saved.obs) == ["type", "cluster", "cluster_2"]
    assert saved.obs.groupby("type").cluster_2.nunique().tolist() == [1, 1, 1]
    assert list(saved.obs.cluster_2.cat.categories) == ["0", "1", "2"]
    assert (saved.obsp["distances"] != graph).nnz == 0
    np.testing.assert_array_equal(saved.X, data.X)
    tl.cluster(data, 7)
    run("cluster a.h5ad -k 7 --output seven.npy")
    np.testing.assert_array_equal(np.load("seven.npy"), data.obs.cheeger.cat.codes)
    assert run("cluster a.h5ad -k 3 --key X_pca --json")["input"]["columns"][0] == "X_pca_1"
    assert "similarities" in run("cluster a.h5ad -k 3 --key distances", status=2)
    assert f"{np.sum(kind == kind[7])} inside" in run("cut a.h5ad --inside cell7 --max-size 0.45")
