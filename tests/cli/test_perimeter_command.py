import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image


def slide(name, radius, n=2500):
    x, y = np.random.default_rng(len(name)).random((2, n))
    distance = np.hypot(x - 0.5, y - 0.5) - radius
    label = np.where(distance < 0, "Tumor", "Stroma")
    return pd.DataFrame({"slide": name, "x": x, "y": y, "label": label, "truth": distance})


def test_one_slide(run):
    slide("a", 0.25).to_csv("a.csv")
    result = run("perimeter a.csv --json --at-most 1 --output out.csv --plot a.png")
    assert result["value"] == pytest.approx(np.pi / 2, rel=0.02)
    assert (result["input"]["columns"], result["inside"]) == (["x", "y"], "Tumor")
    assert result["test"]["pvalue"] < 1e-6
    rows = pd.read_csv("out.csv")
    np.testing.assert_allclose(rows.signed_distance, rows.truth, atol=0.015)
    assert Image.open("a.png").width > 500
    assert "Length between Stroma and Tumor: 1.5" in run("perimeter a.csv --inside stroma")
    scales = run("perimeter a.csv --scale 0.03,0.06 --json")["results"]
    assert [each["scale"] for each in scales] == [0.03, 0.06]
    assert run("perimeter a.csv --method graph --radius 0.05 --json")["radius"] == 0.05


def test_a_cohort_with_a_bad_slide_an_empty_one_and_bystanders(run):
    slides = [slide("=a", 0.2), slide("../bb", 0.3), slide("none", 0), slide("bad", 0.2, 50)]
    slides[3].loc[7, "x"] = np.nan
    cohort = pd.concat(slides).sample(frac=1, random_state=0).reset_index(drop=True)
    cohort.loc[::10, "label"], cohort.loc[1::20, "label"] = "Immune", None
    cohort.to_csv("all.csv", index=False)
    report = run(
        "perimeter all.csv --by slide --inside Tumor --outside Stroma --output table.csv "
        "--distances cells.parquet --plot overlays/{}.png",
        status=1,
    )
    assert "bad failed: 1 of 50 rows lack a finite coordinate" in report
    table = pd.read_csv("table.csv", index_col="slide")
    lengths = table.value[["'=a", "../bb", "none"]].tolist()
    assert lengths == pytest.approx([0.4 * np.pi, 0.6 * np.pi, 0], rel=0.03)
    assert "--skip-incomplete" in table.error["bad"]
    assert {file.name for file in Path("overlays").iterdir()} == {"a.png", "bb.png", "none.png"}
    cells = pd.read_parquet("cells.parquet")
    assert cells.slide.tolist() == cohort.slide.tolist()
    expected = cohort.truth.mask(cohort.slide == "none", np.inf).mask(cohort.slide == "bad")
    np.testing.assert_allclose(cells.signed_distance, expected, atol=0.02)
    found = run("perimeter all.csv --skip-incomplete --inside Tumor --outside Stroma --json")
    assert (found["input"]["by"], len(found["results"])) == ("slide", 4)


def lengths(run, line):
    return {each["group"]: each["value"] for each in run(f"{line} --json")["results"]}


def test_slides_are_apart_unless_pooled_but_tiles_are_one(run):
    cells = slide("a", 0.25)
    cells = cells.assign(slide=np.where(cells.x < 0.5, 1, 2))
    cells.to_csv("a.csv")
    cells.rename(columns={"slide": "fov"}).to_csv("b.csv")
    assert lengths(run, "perimeter a.csv") == pytest.approx(
        dict.fromkeys("12", np.pi / 4), rel=0.04
    )
    for line in ("a.csv --pool", "b.csv"):
        assert run(f"perimeter {line} --json")["value"] == pytest.approx(np.pi / 2, rel=0.02)


def test_cores_that_repeat_between_patients(run):
    cores = {"A 1": 0.15, "A 2": 0.2, "B 1": 0.3}
    parts = [slide("a", r).assign(patient=name[0], fov=name[2]) for name, r in cores.items()]
    pd.concat(parts).to_csv("a.csv")
    expected = pytest.approx({name: 2 * np.pi * r for name, r in cores.items()}, rel=0.03)
    assert lengths(run, "perimeter a.csv") == expected
    assert lengths(run, "perimeter a.csv --by patient,fov") == expected


def test_sections_far_apart_have_a_length_each(run):
    pd.concat([slide("a", 0.2).assign(z=0), slide("a", 0.3).assign(z=0.05)]).to_csv("a.csv")
    expected = {0: 0.4 * np.pi, 0.05: 0.6 * np.pi}
    assert lengths(run, "perimeter a.csv") == pytest.approx(expected, rel=0.03)


def test_slides_in_a_folder_of_pieces_are_not_pooled(run):
    Path("cohort").mkdir()
    for name in "ab":
        slide(name, 0.25, 100).to_parquet(f"cohort/{name}.parquet")
    assert "'slide' has several values" in run("perimeter cohort", status=2)


def test_degrees_become_metres_and_the_border_goes_back(run):
    cells = slide("a", 0.25)
    # The metres in a degree of longitude and of latitude, at 60 degrees north.
    east, north = (cells.x - 0.5) * 1000 / 55_800, (cells.y - 0.5) * 1000 / 111_412
    pd.DataFrame({"Latitude": 60 + north, "Longitude": 10 + east, "label": cells.label}).to_csv(
        "a.csv"
    )
    found = run("perimeter a.csv --json --output a.geojson")
    assert found["value"] == pytest.approx(500 * np.pi, rel=0.01)
    line = json.loads(Path("a.geojson").read_text())["features"][0]["geometry"]["coordinates"]
    radii = np.hypot(*((np.array(line) - [10, 60]) * [55_800, 111_412]).T)
    np.testing.assert_allclose(radii, 250, atol=10)


def test_the_input_is_safe_from_a_path_through_a_new_folder(run):
    slide("a", 0.25).to_csv("a.csv")
    assert "would replace the input" in run("perimeter a.csv --output new/../a.csv", status=2)


def test_several_files_survive_a_bad_one(run):
    slide("a", 0.25).to_csv("a.csv")
    Path("b.csv").write_text("")
    first, second = run("perimeter b.csv a.csv --json --output a.geojson", status=1)["results"]
    assert (first["error"], round(second["value"], 1)) == ("The file is empty.", 1.6)
    features = json.loads(Path("a.geojson").read_text())["features"]
    assert [feature["properties"]["file"] for feature in features] == ["a.csv"]


def test_frames_are_measured_in_their_own_boxes(run):
    with open("run.dump", "w") as file:
        for step, side in [(0, 10), (500, 12)]:
            atoms = np.random.default_rng(step).random((3000, 3)) * side
            file.write(f"ITEM: TIMESTEP\n{step}\nITEM: NUMBER OF ATOMS\n3000\n")
            file.write(
                "ITEM: BOX BOUNDS pp pp pp\n" + f"0 {side}\n" * 3 + "ITEM: ATOMS type x y z\n"
            )
            np.savetxt(file, np.column_stack([1 + (atoms[:, 2] < side / 2), atoms]), "%g")
    results = run("perimeter run.dump --json --plot area.svg --distances atoms.csv")["results"]
    areas = {each["frame"]: each["value"] for each in results}
    assert areas == pytest.approx({0: 200, 500: 288}, rel=0.03)
    assert pd.read_csv("atoms.csv").frame.tolist() == [0] * 3000 + [500] * 3000


def test_masks(run):
    Image.fromarray(np.repeat([[0] * 10 + [1] * 10 + [2] * 10], 30, 0).astype("u1")).save("m.png")
    pairs = run("perimeter m.png --spacing 2,1 --json --plot m.pdf")["results"]
    lengths = {(each["a"], each["b"]): each["value"] for each in pairs}
    assert lengths == pytest.approx({(0, 1): 60, (1, 2): 60}, rel=0.01)
    assert run("perimeter m.png --inside 1 --json")["value"] == pytest.approx(60, rel=0.01)


def test_a_blurred_edge_needs_a_threshold(run):
    radii = np.hypot(*np.ogrid[-60.3:60, -60.1:60])
    Image.fromarray((255 * np.clip(40.5 - radii, 0, 1)).astype("u1")).save("m.png")
    assert "--threshold" in run("perimeter m.png", status=2)
    found = run("perimeter m.png --threshold 127 --json")
    assert found["value"] == pytest.approx(80 * np.pi, rel=0.01)


def test_a_class_that_is_in_none_of_the_files_is_a_wrong_call(run):
    slide("a", 0.25).to_csv("a.csv")
    slide("b", 0.3).to_csv("b.csv")
    assert "Did you mean 'Tumor'?" in run("perimeter a.csv b.csv --inside Tumour", status=2)


def test_mixed_classes_get_no_length(run):
    table = slide("a", 0.25)
    table.assign(label=np.arange(len(table)) % 2).to_csv("a.csv")
    assert "mixed and have no interface" in run("perimeter a.csv --output out.csv")


def test_labels_cannot_steer_the_terminal(run):
    slide("a", 0.25).replace("Tumor", "\x1b[2J[bold]").to_csv("a.csv")
    assert r"\x1b[2J[bold]" in run("perimeter a.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--label lable", "Did you mean 'label'?"),
        ("--inside Tumour", "Did you mean 'Tumor'?"),
        ("--output ./a.csv", "would replace the input"),
        ("--output link.csv", "would replace the input"),
        ("--output b.csv --distances b.csv", "written twice"),
        ("--output b.docx", "must end in"),
        ("--scale nan", "not a positive number"),
        ("--spacing 2", "is for masks"),
    ],
)
def test_a_wrong_call_says_why_and_touches_nothing(run, options, message):
    slide("a", 0.25, 20).to_csv("a.csv")
    Path("link.csv").hardlink_to("a.csv")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    assert message in run(f"perimeter a.csv {options}", status=2)
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_a_pattern_that_no_shell_expanded_names_separate_files(run):
    slide("a", 0.25).to_csv("a.csv")
    slide("b", 0.3).to_csv("b.csv")
    assert [each["file"] for each in run("perimeter *.csv --json")["results"]] == ["a.csv", "b.csv"]
