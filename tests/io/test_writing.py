import csv

import duckdb
import numpy as np
import pytest

from cheeger.io import read_points, write_partition, write_table
from cheeger.io.writing import replacing


def rows_of(path):
    with path.open(encoding="utf_8", newline="") as file:
        return list(csv.reader(file))


def test_text_cannot_become_a_formula(tmp_path):
    cells = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", "-1.5", "CD8+", 'a"b,\nc']
    write_table(tmp_path / "a.csv", {'=x"; --': cells})
    safe = ["'=1+1", "'@SUM(A1)", "'-2+3", "'+cmd", *cells[4:]]
    assert rows_of(tmp_path / "a.csv") == [["'=x\"; --"], *([cell] for cell in safe)]
    write_table(tmp_path / "a.parquet", {"=x": cells})
    assert [row[0] for row in duckdb.read_parquet(str(tmp_path / "a.parquet")).fetchall()] == cells


def test_rows_keep_their_order_their_ids_and_their_old_columns(tmp_path):
    lines = [f"{i:05};{i},5;-1;NA;old\n" for i in range(5000)]
    (tmp_path / "in.csv").write_text("Title\nid;x;y;note;side\n" + "".join(lines))
    table = read_points(tmp_path / "in.csv").table
    write_table(tmp_path / "out.csv", {"side": np.arange(5000)}, beside=table)
    header, *rows = rows_of(tmp_path / "out.csv")
    assert header == ["id", "x", "y", "note", "side", "side_2"]
    assert rows == [[f"{i:05}", f"{i}.5", "-1", "NA", "old", str(i)] for i in range(5000)]
    with pytest.raises(ValueError, match="one length"):
        write_table(tmp_path / "out.csv", {"side": [1, 2]}, beside=table)


@pytest.mark.parametrize("odd", [1.5, "text"])
def test_a_late_odd_value_is_kept(tmp_path, odd):
    write_table(tmp_path / "a.csv", {"value": [1] * 4003 + [odd] + [1] * 999})
    assert rows_of(tmp_path / "a.csv")[4004] == [str(odd)]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_partition(tmp_path / "a.part", [True, False])

    def fail():
        with replacing(tmp_path / "a.part") as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.part", "1\n0\n")]
