"""Imports point one way, the public names are fixed, and light paths stay light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import acrawl
from acrawl.lines import Head

SOURCE = Path(acrawl.__file__).parent

#: Each may import only those before it.
ORDER = """
    version errors urls wording cells tuning files page config lines records stats
    dom content linkgraph sitemap_formats sitemap analysis extract export
    net inputs processes crawling llm recording render fetcher workers engine crawler
    tables remote cluster service mcp cli __main__
""".split()  # noqa: SIM905
#: `Page.dom` parses on first use.
EXCEPTIONS = {("page", "dom")}


def imports_of(node):
    """The parts of acrawl that are imported at run time under a syntax node."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.ImportFrom) and (path := node.module.split("."))[0] == "acrawl":
        yield from path[1:2] or [alias.name for alias in node.names]
    for child in ast.iter_child_nodes(node):
        yield from imports_of(child)


def test_imports_point_one_way():
    backwards = {
        (part, imported)
        for file in SOURCE.rglob("*.py")
        if (part := file.relative_to(SOURCE).parts[0].removesuffix(".py")) != "__init__"
        for imported in imports_of(ast.parse(file.read_text()))
        if ORDER.index(imported) > ORDER.index(part)
    }
    assert backwards == EXCEPTIONS


def test_the_public_names():
    classes = {"Client", "Config", "Crawl", "Page", "SiteMap", "Stats"}
    errors = {"InputError", "OptionError", "OutputError"}
    functions = {"crawl", "fetch", "load", "parse", "read"}
    assert set(acrawl.__all__) == classes | errors | functions | {"__version__"}
    assert all(callable(getattr(acrawl, name)) for name in classes | errors | functions)


def test_a_lines_head_is_the_start_of_the_record():
    assert acrawl.Page.__struct_fields__[: len(Head.__struct_fields__)] == Head.__struct_fields__


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        (
            "from acrawl.cli.main import _run; sys.argv[1:] = ['--help']; _run()",
            {"aiohttp", "rich"},
        ),
        ("import acrawl.processes.child", {"aiohttp", "asyncio", "click"}),
        ("import acrawl; acrawl.crawl", {"click", "uvloop", "playwright", "jinja2", "openpyxl"}),
    ],
)
def test_nothing_is_imported_before_it_is_needed(code, absent):
    script = f"import sys; {code}; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1]
    assert absent.isdisjoint(modules.split())
