"""Every example in a docstring of the installed package runs, and prints what it shows."""

import doctest
import importlib
import inspect
import pkgutil

import pytest

import cheeger

MODULES = [
    importlib.import_module(found.name)
    for found in pkgutil.walk_packages(cheeger.__path__, "cheeger.")
]


@pytest.mark.parametrize(
    "module",
    [module for module in MODULES if ">>>" in inspect.getsource(module)],
    ids=lambda module: module.__name__,
)
def test_examples(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(module)
    assert attempted > 0
    assert failed == 0
