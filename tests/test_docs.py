"""Every Python and shell example in the top folder and in docs/ runs, page by page."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest
from click.testing import CliRunner
from matplotlib import pyplot

from cheeger.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NOT_RUN = re.compile(r"^(pip|pytest|git|cd|\.ci/run)\b|\bbenchmarks\b")


def run_shell(script):
    for line in script.replace("\\\n", " ").splitlines():
        for command in map(str.strip, line.split("&&")):
            words = shlex.split(command, comments=True)
            if not words or NOT_RUN.search(command):
                continue
            if words[0] == "cheeger" and not re.search(r"[|<>*$]", command):
                result = CliRunner().invoke(main, words[1:], catch_exceptions=False)
                assert result.exit_code == 0, f"{command}\n{result.output}"
            else:
                subprocess.run(command, shell=True, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    matplotlib.use("agg")
    names = {"__name__": "__main__"}
    for language, code in EXAMPLE.findall(page.read_text(encoding="utf_8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            run_shell(code)
    pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text(encoding="utf_8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_option_is_documented():
    page = (ROOT / "docs" / "command.md").read_text(encoding="utf_8")
    options = {
        max(each.opts, key=len) for command in main.commands.values() for each in command.params
    }
    assert {option for option in options if option.startswith("--") and option not in page} == set()
