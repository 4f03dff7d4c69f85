"""A library's private names are used in one file, and the installed version still has them."""

import ast
import io
import re
import typing
import zipfile
from pathlib import Path

import aiohttp
import dask.config
import openpyxl
import pytest
from distributed import worker_state_machine

import acrawl
from acrawl.apps.cluster import dask_private
from acrawl.inputs import openpyxl_private
from acrawl.net import aiohttp_private, connector, protocol

SOURCE = Path(acrawl.__file__).parent
TREES = {
    str(file.relative_to(SOURCE)): ast.parse(file.read_text())
    for file in SOURCE.rglob("*.py")
    if not file.name.endswith("_private.py")
}
DOCUMENTED = re.compile(
    r"aiohttp(\.abc|\.web|\.typedefs)?|openpyxl(\.cell|\.utils|\.styles)?|distributed|dask\.config"
)


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def attributes(tree):
    """The private attributes that a module uses."""
    nodes = (node for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    return {node.attr for node in nodes if is_private(node.attr)}


def own_names(tree):
    for node in ast.walk(tree):
        match node:
            case (
                ast.Attribute(ast.Name("self"), name, ast.Store())
                | ast.Name(name, ast.Store())
                | ast.FunctionDef(name)
                | ast.AsyncFunctionDef(name)
            ):
                yield name


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.module, alias.name) for alias in node.names)


def test_no_other_file_uses_a_private_attribute_of_a_library():
    known = {name for tree in TREES.values() for name in own_names(tree)}
    known |= {"_replace", "_asdict", "_fields", "_exit"}  # documented, in the standard library
    assert {
        (file, name) for file, tree in TREES.items() for name in attributes(tree) - known
    } == set()


def test_no_other_file_imports_an_undocumented_module():
    found = {
        (file, module, name)
        for file, tree in TREES.items()
        for module, name in imported(tree)
        if module.partition(".")[0] in ("aiohttp", "openpyxl", "distributed", "dask")
        and (is_private(name) or not DOCUMENTED.fullmatch(module))
    }
    assert found == set()


@pytest.fixture
async def plain_objects():
    """The names of a session, a connector and a protocol, as aiohttp makes them."""
    async with aiohttp.ClientSession() as session:
        return {*dir(session), *dir(session.connector), *dir(session.connector._factory())}


async def test_aiohttp_has_each_private_name(plain_objects):
    tree = ast.parse(Path(aiohttp_private.__file__).read_text())
    used = attributes(tree) | set(filter(is_private, own_names(tree))) - {"_"}
    assert ({"_retry_connection", "_factory"} <= used, used - plain_objects) == (True, set())


@pytest.mark.parametrize("module", [connector, protocol])
async def test_our_subclasses_touch_none_of_its_private_names_by_chance(plain_objects, module):
    tree = ast.parse(Path(module.__file__).read_text())
    assert attributes(tree) & plain_objects == set()


def test_openpyxl_still_tells_a_sheets_part_and_links():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.create_sheet("second")["A1"].hyperlink = "http://site.test/"
    book.save(file)
    part = openpyxl_private.part_of(openpyxl.load_workbook(file, read_only=True)["second"])
    targets = openpyxl_private.link_targets(zipfile.ZipFile(file), part)
    assert (part, list(targets.values())) == ("xl/worksheets/sheet2.xml", ["http://site.test/"])


def test_dask_still_has_each_setting_and_state():
    missing = [key for key in dask_private.LOCAL_SETTINGS if dask.config.get(key, None) is None]
    states = typing.get_args(worker_state_machine.TaskStateState)
    assert (missing, set(dask_private.RUNNING_STATES) - set(states)) == ([], set())
