"""A table as people save it reads as the clean one does, or the message names the cause."""

import gzip
import io
import sys

import numpy as np
import pytest

from cheeger.io import PointFile, read_frames, read_points

# Short files are tidied before they are read, and long ones are read where they lie.
SIZES = [12, 900]


def sample(n):
    rng = np.random.default_rng(n)
    points = rng.uniform(-50, 900, (n, 2)).round(2)
    return points, np.where(rng.random(n) < 0.4, "Tumör", "Stroma").tolist()


def text(n, separator=",", header="x,y,label", row="{x},{y},{label}"):
    rows = [
        row.format(i=i, x=x, y=y, label=label)
        for i, ((x, y), label) in enumerate(zip(*sample(n), strict=True))
    ]
    return "\n".join([header] * bool(header) + rows).replace(",", separator) + "\n"


def near_the_end(content, line):
    lines = content.splitlines()
    return "\n".join([*lines[:-3], line, *lines[-3:]]) + "\n"


def read(tmp_path, content, name="cells.csv", **choices):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return PointFile(**choices, labelled=True).one_cloud(path)


SAVED = {
    "clean": text,
    "tabs": lambda n: text(n, "\t"),
    "bars": lambda n: text(n, "|"),
    "runs of spaces": lambda n: text(n, row="  {x} \t{y},{label}").replace(",", "   "),
    "space after commas": lambda n: text(n, ", "),
    "decimal commas": lambda n: text(n, ";").replace(".", ","),
    "decimal commas, no header": lambda n: text(n, ";", header="").replace(".", ","),
    "quoted decimal commas": lambda n: text(n, row='"{x}","{y}","{label}"').replace(".", ","),
    "byte-order mark": lambda n: text(n).encode("utf_8_sig"),
    "UTF-16": lambda n: text(n, "\t").encode("utf_16"),
    "Windows-1252": lambda n: text(n).encode("cp1252"),
    "CRLF": lambda n: text(n).replace("\n", "\r\n"),
    "CR": lambda n: text(n).replace("\n", "\r"),
    "mixed line ends": lambda n: text(n).replace("\n", "\r\n", n // 2),
    "title": lambda n: "Cells of slide 4\n\n" + text(n),
    "title with CRLF": lambda n: ("Cells of slide 4\n\n" + text(n)).replace("\n", "\r\n"),
    "padded title": lambda n: "Cells,,\nExported,2024,\n,,\n" + text(n),
    "title of two lines in quotes": lambda n: '"Cells of\nslide 4",,\n' + text(n),
    "comments": lambda n: near_the_end("# one, two, three\n" + text(n), "# a remark"),
    "header in a comment": lambda n: text(n, " ", header="# x,y,label"),
    "empty rows": lambda n: near_the_end(text(n), "\n,,\n   ") + ",,\n\n",
    "no header": lambda n: text(n, header=""),
    "units": lambda n: text(n, header="x,y,label\nµm,µm,"),
    "totals": lambda n: text(n, header="id,x,y,label", row="{i},{x},{y},{label}") + "Total,9,9,\n",
    "capitals": lambda n: text(n, header="X ,Y ,LABEL "),
    "long names": lambda n: text(n, header="Centroid X µm,Centroid Y µm,Tissue"),
    "row and column": lambda n: text(n, header="row,column,label", row="{y},{x},{label}"),
    "a map": lambda n: text(n, header="Northing,Easting,label", row="{y},{x},{label}"),
    "other order": lambda n: text(n, header="label,y,x", row="{label},{y},{x}"),
    "unnamed index": lambda n: text(n, header=",a,b,kind", row="{i},{x},{y},{label}"),
    "index, no header": lambda n: text(n, header="", row="{i},{x},{y},{label}"),
    "R's row names": lambda n: text(n, " ", row='"{i}",{x},{y},{label}'),
    "pandas' numbered header": lambda n: text(n, header=",0,1,2", row="{i},{x},{y},{label}"),
    "trailing separator": lambda n: text(n, row="{x},{y},{label},"),
    "spellings": lambda n: text(n).replace("Stroma", " STROMA ", 1).replace("ö", "o\u0308", 1),
    "a constant Label beside Class": lambda n: text(
        n, header="Label,X,Y,Class", row="a,{x},{y},{label}"
    ),
    "Fiji's name of the image": lambda n: text(
        n, header="Label,X,Y,Kind", row="a.tif,{x},{y},{label}"
    ),
    "HALO's boxes": lambda n: text(
        n, header="XMin,XMax,YMin,YMax,Classifier Label", row="{x},{x},{y},{y},{label}"
    ),
    "CosMx": lambda n: text(
        n,
        header="CenterX_local_px,CenterY_local_px,CenterX_global_px,CenterY_global_px,type",
        row="1,2,{x},{y},{label}",
    ),
    "CellProfiler": lambda n: text(
        n,
        header="AreaShape_Center_X,AreaShape_Center_Y,Location_Center_X,Location_Center_Y,Class",
        row="1,2,{x},{y},{label}",
    ),
    "scikit-image": lambda n: text(
        n, header="centroid-0,centroid-1,area,class", row="{y},{x},{x},{label}"
    ),
    "typographic minus": lambda n: text(n).replace("-", "−"),
}


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("form", SAVED)
def test_reads_as_the_clean_file(tmp_path, form, n):
    cloud = read(tmp_path, SAVED[form](n))
    points, labels = sample(n)
    np.testing.assert_array_equal(cloud.points, points)
    assert cloud.labels.tolist() == labels
    assert cloud.coded.values == ("Stroma", "Tumör")


def test_gzip_standard_input_and_odd_names(tmp_path, monkeypatch):
    content, expected = text(900), sample(900)[0].tolist()
    (tmp_path / "a1.csv").write_text(text(12))
    assert read(tmp_path, content, "a[1].csv").points.tolist() == expected
    assert read(tmp_path, content, "it's *.CSV").points.tolist() == expected
    assert read(tmp_path, gzip.compress(content.encode()), "a.csv.gz").points.tolist() == expected
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert read_points("-").points.tolist() == expected


def test_missing_labels_are_no_class_but_sodium_is(tmp_path):
    labels = ["NA", "#N/A", "", "Na", "1", "1.0"]
    content = "label,x,y\n" + "".join(f"{label},{i}.5,0\n" for i, label in enumerate(labels))
    assert read(tmp_path, content).labels.tolist() == [None, None, None, "Na", 1, 1]


def test_a_few_letters_of_utf8_are_not_taken_for_another_encoding(tmp_path):
    assert read(tmp_path, "x,y,label\n1,2,幌故尽裤\n−3,4,b\n").labels.tolist() == ["幌故尽裤", "b"]


@pytest.mark.parametrize("labels", [["007", "08"], ["#1", "#2"], ["%", "ok"]])
def test_odd_labels_in_the_first_column_stay_as_they_are(tmp_path, labels):
    content = "label,x,y\n" + "".join(f"{label},{i}.5,2\n" for i, label in enumerate(labels * 3))
    assert read(tmp_path, content).labels.tolist() == labels * 3


@pytest.mark.parametrize("n", [12, 20_000])
@pytest.mark.parametrize("place", [0, 2, 3])
def test_shuffled_ids_among_whole_coordinates_are_no_axis(tmp_path, n, place):
    rng = np.random.default_rng(0)
    rows = rng.integers(0, [10**6, 10**6, 2], (n, 3))
    np.savetxt(tmp_path / "a.csv", np.insert(rows, place, rng.permutation(n), axis=1), "%d", ",")
    cloud = PointFile(labelled=True).one_cloud(tmp_path / "a.csv")
    np.testing.assert_array_equal(np.column_stack([cloud.points, cloud.labels]), rows)


def test_two_columns_of_classes_need_a_choice(tmp_path):
    with pytest.raises(ValueError, match="`label`: one of 'Label', 'Class'"):
        read(tmp_path, "Label,x,y,Class\n" + "a,1,2,u\nb,3,4,v\n" * 2)


def test_labels_that_name_objects_are_no_classes_but_tell_their_images_apart(tmp_path):
    content = text(90, header="LABEL,x,y,type", row="ID{i},{x},{y},{label}")
    assert read(tmp_path, content).label == "type"
    (tmp_path / "a.csv").write_text(content.replace("ID", "a.tif:", 40).replace("ID", "b.tif:"))
    parts = {cloud.name: len(cloud.points) for cloud in read_frames(tmp_path / "a.csv")}
    assert parts == {"a.tif": 40, "b.tif": 50}


def test_boxes_give_their_centres(tmp_path):
    cloud = read(tmp_path, "XMin,XMax,YMin,YMax,Class\n0,2,10,14,a\n5,6,7,9,b\n")
    assert cloud.points.tolist() == [[1, 12], [5.5, 8]]


def test_far_places_lie_on_a_globe_and_the_date_line_is_no_gap(tmp_path):
    near = read(tmp_path, "lon,lat,label\n179.5,0,a\n-179.5,0,b\n").in_metres().points
    far = read(tmp_path, "lon,lat,label\n0,90,a\n0,-90,b\n9,0,b\n").in_metres().points
    assert np.linalg.norm(near[0] - near[1]) == pytest.approx(111_319, rel=1e-4)
    assert np.linalg.norm(far[0] - far[1]) == pytest.approx(12_713_505)


def test_close_planes_are_one_volume(tmp_path):
    np.savetxt(tmp_path / "a.txt", np.argwhere(np.ones((30, 30, 3))), "%d", header="x y z")
    assert [len(cloud.points) for cloud in read_frames(tmp_path / "a.txt")] == [2700]


def test_words_that_mean_no_class_are_named(tmp_path):
    cloud = read(tmp_path, "x,y,label\n1,2,None\n3,4,a\n5,7,\n")
    assert cloud.table.notes == ["Rows labelled 'None' have no class."]


def test_a_label_that_numbers_the_objects_is_no_class(tmp_path):
    cloud = read(tmp_path, text(900, header="label,x,y,type", row="{i},{x},{y},{label}"))
    assert (cloud.label, cloud.columns) == ("type", ("x", "y"))


@pytest.mark.parametrize("n", SIZES)
def test_a_footer_is_left_out_but_a_short_row_is_not(tmp_path, n):
    cloud = read(tmp_path, text(n) + "\nExported by Counter 1.2\n")
    assert len(cloud.points) == n
    assert f"line {n + 3}" in cloud.table.notes[0]
    with pytest.raises(ValueError, match="has 1 cell"):
        read(tmp_path, near_the_end(text(n), "\nStroma"))


def test_a_slide_may_be_called_na_and_merged_names_are_reported(tmp_path):
    path = tmp_path / "cohort.csv"
    path.write_text("slide,x,y\nNA,0,0\nS1,1,1\ns1,2,2\nS1,3,5\n")
    first, second = read_frames(path, by="slide")
    assert (first.name, second.name, len(second.points)) == ("NA", "S1", 3)
    assert first.table.notes == ["'S1', 's1' were taken for one name."]


def test_a_column_t_holds_frames(tmp_path):
    path, places = tmp_path / "a.csv", np.random.default_rng(0).random((90, 2))
    path.write_text("t,x,y\n" + "".join(f"{at % 3},{x},{y}\n" for at, (x, y) in enumerate(places)))
    assert [frame.name for frame in read_frames(path)] == ["0", "1", "2"]


@pytest.mark.parametrize(("name", "strips"), [("time", 5), ("Section", 2)])
def test_the_strips_of_a_survey_and_the_classes_are_one_specimen(tmp_path, name, strips):
    path, places = tmp_path / "a.csv", np.random.default_rng(0).random((200, 2))
    rows = (f"{int(strips * x)},{x},{y},{x < 0.5}\n" for x, y in places)
    path.write_text(f"{name},x,y,label\n" + "".join(rows))
    assert [len(cloud.points) for cloud in read_frames(path)] == [200]


def test_rows_with_no_slide_are_reported_with_the_first_slide(tmp_path):
    (path := tmp_path / "a.csv").write_text("slide,x,y\nA,0,0\nB,1,1\n,2,2\n,3,5\n")
    first = next(read_frames(path, by="slide"))
    assert first.table.notes == ["2 rows with no 'slide' were left out."]


def test_boreholes_are_one_specimen(tmp_path):
    path, wells = tmp_path / "a.csv", np.random.default_rng(0).random((9, 2)) * 20
    rows = (f"W{at},{x},{y},{z}\n" for at, (x, y) in enumerate(wells) for z in range(30))
    path.write_text("Well,x,y,z\n" + "".join(rows))
    assert [len(cloud.points) for cloud in read_frames(path)] == [270]


def test_a_fraction_after_many_whole_numbers_is_kept(tmp_path):
    content = "x,y,label\n" + "1,2,a\n" * 40_000 + "0.6,2,b\n"
    assert read(tmp_path, content).points[-1, 0] == 0.6


def test_a_comma_that_may_group_thousands_needs_the_option(tmp_path):
    content = "x\ty\tlabel\n1,234\t5\ta\n2,500\t7\tb\n"
    with pytest.raises(ValueError, match=r"'1,234'.*`decimal`"):
        read(tmp_path, content)
    assert read(tmp_path, content, decimal=".").points[:, 0].tolist() == [1234, 2500]
    assert read(tmp_path, content, decimal=",").points[:, 0].tolist() == [1.234, 2.5]


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("cell", ["NA", "", "inf", "about 3"])
def test_a_missing_coordinate_is_named_or_skipped(tmp_path, cell, n):
    content = near_the_end(text(n), f"{cell},1,Stroma")
    with pytest.raises(ValueError, match=rf"1 of {n + 1} rows.*row {n - 2} .*`skip_incomplete`"):
        read(tmp_path, content)
    cloud = read(tmp_path, content, skip_incomplete=True)
    assert (cloud.points.tolist(), cloud.skipped) == (sample(n)[0].tolist(), 1)


@pytest.mark.parametrize("header", ["x,y,label\n", ""])
@pytest.mark.parametrize("row", ["3,NA,a", "NA,NA,a", "3,oops,Stroma"])
def test_a_faulty_first_row_is_not_taken_for_a_title(tmp_path, header, row):
    with pytest.raises(ValueError, match="row 1 of the data"):
        read(tmp_path, f"{header}{row}\n" + text(12, header=""))


@pytest.mark.parametrize("n", SIZES)
def test_an_uneven_line_is_named(tmp_path, n):
    with pytest.raises(ValueError, match=f"Line {n + 2} has 2 cells"):
        read(tmp_path, text(n) + "3.5,1")
    with pytest.raises(ValueError, match=f"Line {n - 1} has 4 cells"):
        read(tmp_path, near_the_end(text(n), "3,5,1,Stroma"))


def test_columns_by_name_number_and_range(tmp_path):
    content = 'Cell ID,"a""; DROP TABLE x",b,c,kind\n7,1.5,2,3,u\n9,4.5,5,6,v\n'
    assert read(tmp_path, content, columns="B, c", label=5).points.tolist() == [[2, 3], [5, 6]]
    assert read(tmp_path, content, columns="2-3", label="KIND").points[0].tolist() == [1.5, 2]
    with pytest.raises(ValueError, match="Did you mean 'kind'"):
        read(tmp_path, content, columns="b,c", label="knid")


def test_two_sets_of_coordinates_need_a_choice(tmp_path):
    with pytest.raises(ValueError, match=r"`columns`.*'x_px,y_px' or 'x_um,y_um'"):
        read(tmp_path, "x_px,y_px,x_um,y_um,label\n1,2,3,4,a\n5,6,7,8,b\n")


def test_a_depth_in_another_unit_needs_a_choice(tmp_path):
    with pytest.raises(ValueError, match="'z' may be in another unit"):
        read(tmp_path, "x_um,y_um,z,label\n1,2,3,a\n5,6,7,b\n")


def test_an_unnamed_column_of_classes_is_no_feature(tmp_path):
    rng = np.random.default_rng(0)
    table = np.column_stack([rng.integers(0, 100, (200, 5)), rng.integers(0, 3, 200)])
    np.savetxt(tmp_path / "digits.txt", table, fmt="%d")
    cloud = read_points(tmp_path / "digits.txt")
    np.testing.assert_array_equal(np.column_stack([cloud.points, cloud.labels]), table)


def test_the_fast_axis_of_a_lattice_is_no_index(tmp_path):
    np.savetxt(tmp_path / "grid.txt", np.argwhere(np.ones((2, 500))), fmt="%d")
    assert read_points(tmp_path / "grid.txt").points.shape == (1000, 2)


@pytest.mark.parametrize("n", SIZES)
def test_an_open_quote_cannot_swallow_rows(tmp_path, n):
    with pytest.raises(ValueError, match="never closed"):
        read(tmp_path, near_the_end(text(n), '1,2,"Stroma'))


def test_a_class_that_shows_only_in_the_middle_is_found(tmp_path):
    content = "x,y,label\n" + "1,2,a\n" * 5000 + "1,2,rare\n" + "1,2,b\n" * 5000
    assert read(tmp_path, content).labels[4999:5002].tolist() == ["a", "rare", "b"]


def test_groups_keep_their_rows_and_their_names(tmp_path):
    path = tmp_path / "cohort.csv"
    path.write_text("slide,x,y\n1.10,0,0\n1.1,1,1\n,2,2\n1.10,3,3\n")
    first, second = read_frames(path, by="Slide")
    assert (first.name, first.rows.tolist(), second.name) == ("1.10", [0, 3], "1.1")
    assert "no 'slide'" in first.table.notes[0]
