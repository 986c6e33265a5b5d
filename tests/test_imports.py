"""No source files import each other in a circle, even inside a function or only for types."""

import ast
from pathlib import Path

import networkx as nx
import pytest

import cheeger


def imported_names(source, package):
    """Yield what each import may name, the calls of `import_module` with a fixed name included."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                parents = package[: len(package) + 1 - level] if level else ()
                yield from (".".join(filter(None, [*parents, module, each.name])) for each in names)
            case ast.Call(function, [ast.Constant(str(name))]):
                if ast.unparse(function).endswith("import_module"):
                    yield name


def circles(root):
    files = {path.relative_to(root.parent).with_suffix(""): path for path in root.rglob("*.py")}
    modules = {".".join(each.parts).removesuffix(".__init__"): each for each in files}
    graph = nx.DiGraph()
    for module, file in modules.items():
        for name in imported_names(files[file].read_text(encoding="utf_8"), file.parent.parts):
            graph.add_edge(module, name if name in modules else name.rpartition(".")[0])
    return [sorted(group) for group in nx.strongly_connected_components(graph) if len(group) > 1]


def test_no_files_import_each_other_in_a_circle():
    assert circles(Path(cheeger.__file__).parent) == []


@pytest.mark.parametrize(
    "closing",
    [
        "import own.a",
        "from own import a",
        "from .a import name",
        "def later():\n    from own.a import name",
        "importlib.import_module('own.a')",
    ],
)
def test_a_circle_is_found(tmp_path, closing):
    (root := tmp_path / "own").mkdir()
    (root / "a.py").write_text("from own.b import name")
    (root / "b.py").write_text(closing)
    assert circles(root) == [["own.a", "own.b"]]
