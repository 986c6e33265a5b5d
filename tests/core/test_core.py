import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from cheeger import Box
from cheeger._core.labels import encode
from cheeger._core.workers import Workers


@pytest.mark.parametrize(
    "labels",
    [
        ["b", None, "a", "b"],
        ["b", np.nan, "a", "b"],
        np.array(["b", " ", "a", "b"]),
        np.array([2, np.nan, 1, 2]),
        np.ma.array([2, 1, 1, 2], mask=[0, 1, 0, 0]),
        pd.Series([True, pd.NA, False, True], dtype="boolean"),
        pd.Series(["b", None, "a", "b"], dtype="category"),
    ],
)
def test_a_missing_label_is_no_class(labels):
    codes, classes = encode(labels, 4)
    assert codes.tolist() == [1, -1, 0, 1]
    assert len(classes) == 2


@pytest.mark.parametrize("corners", [(1, 0), ([0, 0], [1, 1, 1]), (0, np.inf)])
def test_a_box_needs_ordered_finite_corners(corners):
    with pytest.raises(ValueError, match="Box"):
        Box(*corners)


def test_threads_keep_the_order_and_report_progress():
    reports = []
    workers = Workers(2, lambda stage, fraction: reports.append((stage, fraction)))
    assert workers.map(abs, range(-50, 0), "Working") == list(range(50, 0, -1))
    assert reports == [("Working", done / 50) for done in range(1, 51)]


def test_an_interruption_drops_the_chunks_that_have_not_begun():
    begun = []

    def interrupt(stage, fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Workers(2, interrupt).map(begun.append, range(1000), "Working")
    assert len(begun) < 20


def run_python(code, folder, **environment):
    command = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(command, cwd=folder, env=os.environ | environment, text=True)


KERNEL = "from cheeger._core.jit import compiled\n{}\n@compiled\ndef {}():\n    return {}\n"


def test_a_cached_kernel_follows_a_change_in_another_file(tmp_path):
    (tmp_path / "caller.py").write_text(KERNEL.format("from callee import one", "two", "2 * one()"))
    for value in (1, 5):
        (tmp_path / "callee.py").write_text(KERNEL.format("", "one", value))
        assert int(run_python("import caller; print(caller.two())", tmp_path)) == 2 * value


def test_kernels_run_with_nowhere_to_cache_them(tmp_path):
    (tmp_path / "lone.py").write_text(KERNEL.format("", "one", 1))
    (tmp_path / "__pycache__").write_text("a file where the folder would be")
    nowhere = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME"], str(tmp_path / "lone.py" / "x"))
    assert int(run_python("import lone; print(lone.one())", tmp_path, **nowhere)) == 1


def test_a_cached_kernel_survives_the_renaming_of_a_type(tmp_path):
    for name in ("Before", "After"):
        pair = f"from collections import namedtuple\n{name} = namedtuple('{name}', 'a b')"
        (tmp_path / "typed.py").write_text(KERNEL.format(pair, "one", "x.a").replace("()", "(x)"))
        assert int(run_python(f"from typed import *; print(one({name}(1, 2)))", tmp_path)) == 1


def test_a_brief_task_stays_on_one_thread():
    assert Workers(2).for_task(1e-4).threads == 1
    assert Workers(2).for_task(1.0).threads == 2
