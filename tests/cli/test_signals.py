"""A command that is stopped says so in one line, and leaves nothing behind."""

import gzip
import os
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from cheeger.cli import main

# The signal arrives while DuckDB runs a long query, with an unpacked input and a draft on disk.
PROGRAM = """
import os, sys, threading
from cheeger.cli import main
from cheeger.io import writing

def slow(self, connection):
    threading.Timer(0.2, os.kill, [os.getpid(), int(sys.argv[1])]).start()
    connection.sql("SELECT sum(hash(range)) FROM range(1000000000000)").fetchall()

writing.TableWriter._joined = slow
main(["cut", "a.edges.gz", "--output", "sides.csv"])
"""


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send a process these signals")
@pytest.mark.parametrize(
    ("number", "line"), [(signal.SIGINT, "Interrupted."), (signal.SIGTERM, "Terminated.")]
)
def test_a_signal_leaves_one_line_and_the_old_file(tmp_path, number, line):
    (tmp_path / "a.edges.gz").write_bytes(gzip.compress(b"1 2\n2 3\n"))
    (tmp_path / "sides.csv").write_text("old")
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, str(int(number))],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a CI job may ignore it
        capture_output=True,
        text=True,
        timeout=300,
    )
    said = [each for each in done.stderr.splitlines() if not each.startswith("Compiling")]
    assert (done.returncode, said, done.stdout) == (-number, [line], "")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.edges.gz", "sides.csv"]
    assert (tmp_path / "sides.csv").read_text() == "old"


def test_click_expands_no_pattern_on_windows(monkeypatch):
    import click

    received = {}
    monkeypatch.setattr(click.Group, "main", lambda self, **settings: received.update(settings))
    CliRunner().invoke(main, ["cut", "*.laz"])
    assert received["windows_expand_args"] is False
