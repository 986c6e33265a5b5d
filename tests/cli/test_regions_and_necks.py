import json
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import shapely
import trimesh

NESTS = {"a": [(250, 300, 150), (700, 650, 200)], "b": [(500, 500, 250)]}


def cohort(n=3000):
    slides = []
    for seed, (name, nests) in enumerate(NESTS.items()):
        x, y, kind = np.random.default_rng(seed).uniform(0, 1000, (3, n))
        depth = np.min([np.hypot(x - a, y - b) - radius for a, b, radius in nests], axis=0)
        label, kind = np.where(depth < 0, "Tumor", "Stroma"), np.where(kind < 250, "T", "other")
        slides.append(
            pd.DataFrame(
                {"slide": name, "x": x, "y": y, "label": label, "kind": kind, "depth": depth}
            )
        )
    return pd.concat(slides, ignore_index=True)


def test_one_command_gives_nests_bands_and_overlays(run):
    cohort().to_csv("a.csv", index=False)
    run(
        "regions a.csv --inside tumor -o nests.csv -o nests.geojson --bands -50:50:50 --types kind "
        "--bands-output bands.csv --distances cells.csv --plot figures/{}.png --plot all.png"
    )
    nests = pd.read_csv("nests.csv")
    assert nests[["slide", "label"]].to_numpy().tolist() == [[name, "Tumor"] for name in "aab"]
    np.testing.assert_allclose(nests.volume, np.pi * np.square([200, 150, 250]), rtol=0.04)
    features = json.loads(Path("nests.geojson").read_text())["features"]
    areas = [shapely.geometry.shape(each["geometry"]).area for each in features]
    np.testing.assert_allclose(areas, nests.volume, rtol=0.02)
    bands = pd.read_csv("bands.csv").query("slide == 'b' and type == 'other'")
    np.testing.assert_allclose(bands.volume, np.pi * 50 * np.array([450, 550]), rtol=0.05)
    np.testing.assert_allclose(bands.density, 0.75 * 3000 / 1e6, rtol=0.25)
    cells = pd.read_csv("cells.csv")
    np.testing.assert_allclose(cells.signed_distance, cells.depth, atol=15)
    assert set(cells.query("slide == 'b' and depth < -20").piece) == {nests.piece[2]}
    assert sorted(file.name for file in Path("figures").iterdir()) == ["a.png", "b.png"]


def test_anndata_keeps_all_else(run):
    cells = cohort().rename(index=str)
    data = anndata.AnnData(
        scipy.sparse.eye_array(len(cells), 3, format="csr"),
        cells[["slide", "label"]],
        uns={"note": "kept"},
    )
    data.obsm["spatial"] = cells[["x", "y"]].to_numpy()
    data.write("a.h5ad")
    run("perimeter a.h5ad -o b.h5ad")
    run("regions b.h5ad -o c.h5ad")
    found = anndata.read_h5ad("c.h5ad")
    assert list(found.obs) == ["slide", "label", "signed_distance", "piece"]
    pd.testing.assert_frame_equal(found.obs[["slide", "label"]], data.obs)
    np.testing.assert_allclose(found.obs.signed_distance, cells.depth, atol=15)
    assert (found.uns["note"], found.X.nnz) == ("kept", 3)


def test_the_objects_of_a_mask(run):
    image = np.zeros((20, 30, 40), np.uint8)
    image[2:12, 2:12, 2:12], image[5:15, 15:25, 20:38], image[18, 1, 1] = 1, 2, 1
    np.save("a.npy", image)
    run("regions a.npy --spacing 2 --min-volume 9 -o a.csv -o a.ply")
    assert pd.read_csv("a.csv").query("label > 0").volume.tolist() == [8000, 14_400]
    mesh = trimesh.load("a.ply", process=False)
    assert (mesh.is_watertight, mesh.volume) == (True, pytest.approx(22_400, rel=0.1))
    (piece,) = run("regions a.npy --inside 1,2 --min-volume 1500 --json")["pieces"]
    assert (piece["label"], piece["volume"]) == ("1, 2", 1800)


def test_free_surfaces_need_no_labels(run):
    cells = cohort().query("slide == 'b'")
    cells.query("depth < 0")[["x", "y"]].to_csv("a.csv", index=False)
    cells.to_csv("b.csv", index=False)
    cells.query("depth < 0").to_csv("c.csv", index=False)
    assert "--free" in run("perimeter a.csv", status=1)
    assert "--free" in run("perimeter c.csv")
    for line in ("a.csv --plot a.png", "b.csv --inside Tumor"):
        found = run(f"perimeter {line} --free --json")
        assert found["value"] == pytest.approx(500 * np.pi, rel=0.06)


def test_points_with_no_labels_are_one_region(run):
    cohort().query("slide == 'b' and depth < 0")[["x", "y"]].to_csv("a.csv", index=False)
    (piece,) = run("regions a.csv --json")["pieces"]
    assert piece["volume"] == pytest.approx(np.pi * 250**2, rel=0.06)


def test_each_slide_takes_its_own_outline(run):
    cells = cohort().query("slide == 'a' or x < 500")
    cells.to_csv("a.csv", index=False)
    features = [
        {
            "geometry": shapely.box(0, 0, width, 2000).__geo_interface__,
            "properties": {"slide": name},
        }
        for name, width in (("a", 2000), ("b", 1000))
    ]
    Path("a.geojson").write_text(json.dumps(features))
    found = run("perimeter a.csv --free --outline a.geojson --pixel-size 0.5 --json")
    assert [each["value"] for each in found["results"]] == pytest.approx([4000, 3000], rel=0.001)
    assert "replace the input" in run("perimeter a.csv --outline a.geojson -o a.geojson", status=2)


def test_distances_start_from_the_finest_border(run):
    cohort().query("slide == 'a'").to_csv("a.csv", index=False)
    run("perimeter a.csv --scale 60 --distances fine.csv")
    run("perimeter a.csv --distance-scale 60 --distances smooth.csv")
    fine, smooth = (
        pd.read_csv(name).eval("signed_distance - depth").mean()
        for name in ("fine.csv", "smooth.csv")
    )
    assert abs(fine) < 3 < smooth


def test_a_class_that_is_nowhere_the_majority(run):
    x, y, draw = np.random.default_rng(0).random((3, 20_000))
    rich = draw < np.where(np.hypot(x - 0.5, y - 0.5) < 0.3, 0.4, 0.02)
    pd.DataFrame({"x": x, "y": y, "label": np.where(rich, "CD8", "other")}).to_csv("a.csv")
    options = "a.csv --inside CD8 --level 0.21 --scale 0.03 --json"
    assert run(f"perimeter {options}")["value"] == pytest.approx(0.6 * np.pi, rel=0.1)
    assert run(f"regions {options}")["pieces"][0]["volume"] == pytest.approx(0.09 * np.pi, rel=0.1)


def test_necks_of_masks_points_and_meshes(run):
    y, x = np.mgrid[-40:40, -60:60] + 0.5
    body = np.abs(y) < 10 + x**2 / 100
    np.save("a.npy", body.astype(np.uint8) * 7)
    found = run(
        "neck a.npy --inside 7 --spacing 2 --source x- --sink 230,80 -o b.npy -o a.ply --json"
    )
    assert found["value"] == pytest.approx(40, rel=0.06)
    assert np.load("b.npy")[40, [5, 115]].tolist() == [True, False]
    x, y = np.random.default_rng(0).uniform([-60, -40], [60, 40], (12_000, 2)).T
    ends = np.select([x < -50, x > 50], ["Soma", "Tip"], "")
    pd.DataFrame({"x": x, "y": y, "label": ends})[np.abs(y) < 10 + x**2 / 100].to_csv("a.csv")
    found = run("neck a.csv --source soma --sink TIP -o sides.csv --plot a.png --json")
    assert found["value"] == pytest.approx(20, rel=0.12)
    assert pd.read_csv("sides.csv").eval("side == (x < 0)").mean() > 0.85
    height = np.linspace(-2, 2, 41)
    trimesh.creation.revolve(np.column_stack([1 + height**2, height]), sections=64).export("a.obj")
    assert run("neck a.obj --source z- --sink z+ --json")["diameter"] == pytest.approx(2, rel=0.02)
