"""The site: `sphinx-build -W -c docs . build/site`, from the root of the repository.

Its source is the whole repository, so that the pages link to each other as they do in a checkout.
"""

import inspect
import re
import shutil
from pathlib import Path

import cheeger

project, release = "cheeger", cheeger.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["*.md", "docs/*.md", "docs/*.rst", "benchmarks/**.md"]
html_theme, html_title, html_show_copyright = "furo", project, False

myst_heading_anchors = 4
default_role = "literal"
autodoc_typehints = "none"  # the docstrings give the types, in words
autodoc_member_order = "groupwise"
suppress_warnings = ["ref.python"]  # a word in a type, as in "shape (n, dim)", is no link
napoleon_google_docstring, napoleon_use_ivar, napoleon_use_rtype = False, True, False


def _contents(app, readme):
    """Return the site's menu: the pages in the order of the README's tables, then the others."""
    listed = re.findall(r"^\| \[.*?\]\(([^)#]+)\.md\)", readme, re.MULTILINE)
    pages = dict.fromkeys([*listed, *sorted(app.env.found_docs - {root_doc})])
    return "\n```{toctree}\n:hidden:\n\n" + "\n".join(pages) + "\n```\n"


def _reference():
    """Return a section for each public module, with every name that it exports."""
    exported = [getattr(cheeger, name) for name in cheeger.__all__]
    names = [module.__name__ for module in filter(inspect.ismodule, [cheeger, *exported])]
    return "".join(
        f"\n{name}\n{'-' * len(name)}\n\n.. automodule:: {name}\n   :members:\n" for name in names
    )


def _complete_page(app, page, source):
    if page == root_doc:
        source[0] += _contents(app, source[0])
    elif page == "docs/reference":
        source[0] += _reference()


def _escape_formulas(app, kind, name, member, options, lines):
    """Keep the bars and stars of formulas such as |A| from being read as markup."""
    verbatim = False  # within the indented block that follows "::"
    for number, line in enumerate(lines):
        if line == "Examples":
            break
        if verbatim and line[:1] in ("", " "):
            continue
        verbatim = line.endswith("::")
        lines[number] = re.sub(r"(`+[^`]*`+)|[|*]", lambda found: found[1] or "\\" + found[0], line)


def _skip_foreign(app, kind, name, member, skip, options):
    """Leave out the methods that scikit-learn adds to an estimator."""
    return True if re.fullmatch(r"set_\w+_request", name) else None


def _add_front_page(app, error):
    if error is None:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app):
    app.connect("source-read", _complete_page)
    app.connect("autodoc-process-docstring", _escape_formulas, priority=400)  # before Napoleon
    app.connect("autodoc-skip-member", _skip_foreign)
    app.connect("build-finished", _add_front_page)
