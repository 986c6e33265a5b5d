import json
import shlex

import pytest
from click.testing import CliRunner

from cheeger.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in an empty folder, check its status, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def invoke(line, status=0):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in line else result.output

    return invoke
