"""Imports point one way, the public names are fixed, and light paths stay light."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

import acrawl

SOURCE = Path(acrawl.__file__).parent

#: A part of the package may import from its own layer and those before it.
LAYERS = [
    {"base"},
    {"content", "extract", "net", "inputs"},
    {"frontier", "storage", "fetcher"},
    {"sitemap", "analysis", "export"},
    {"scheduling"},
    {"pipeline", "render", "llm", "login"},
    {"seed_feed", "workers", "engine", "client"},
    {"apps", "__main__"},
]
LAYER_OF = {part: number for number, layer in enumerate(LAYERS) for part in layer}
MODULES = {
    ".".join(file.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): file
    for file in SOURCE.rglob("*.py")
    if file != SOURCE / "__init__.py"
}


def imports_of(file):
    """The modules of acrawl that a file imports, under TYPE_CHECKING and in functions too."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "acrawl":
            module = node.module.removeprefix("acrawl").lstrip(".")
            for alias in node.names:
                inner = f"{module}.{alias.name}".lstrip(".")
                yield inner if inner in MODULES else module


@pytest.fixture(scope="module")
def imports():
    return {module: set(imports_of(file)) for module, file in MODULES.items()}


def layer(module):
    return LAYER_OF[module.partition(".")[0]]


def test_no_layer_imports_a_later_one(imports):
    pairs = [(module, other) for module, others in imports.items() for other in others]
    assert [(module, other) for module, other in pairs if layer(other) > layer(module)] == []


def test_no_modules_import_each_other(imports):
    assert set(graphlib.TopologicalSorter(imports).static_order()) == MODULES.keys()


def test_the_public_names():
    classes = {"Client", "Config", "Crawl", "Page", "SiteMap", "Stats"}
    errors = {"InputError", "LoginError", "OptionError", "OutputError"}
    functions = {"crawl", "fetch", "load", "parse", "read"}
    assert set(acrawl.__all__) == classes | errors | functions | {"__version__"}
    assert all(callable(getattr(acrawl, name)) for name in classes | errors | functions)


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        (
            "from acrawl.apps.cli.main import _run; sys.argv[1:] = ['--help']; _run()",
            {"aiohttp", "rich"},
        ),
        ("import acrawl.pipeline.child", {"aiohttp", "asyncio", "click"}),
        ("import acrawl; acrawl.crawl", {"click", "uvloop", "playwright", "jinja2", "openpyxl"}),
    ],
)
def test_nothing_is_imported_before_it_is_needed(code, absent):
    script = f"import sys; {code}; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1]
    assert absent.isdisjoint(modules.split())
