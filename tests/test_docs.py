"""The manual says what the code does: its tables match, its links lead on, its examples run."""

import asyncio
import os
import re
import runpy
import sys
from pathlib import Path
from typing import get_args

import options_table
import pytest

from acrawl import Page, Stats
from acrawl.base.page import PARTS, Error, Skip

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
DEMO = runpy.run_path(str(ROOT / "examples" / "demo.py"))

#: These need a program of their own, or never end. The tests of each feature run them.
NOT_RUN = re.compile(
    r"pip |make |sudo |git |docker|systemctl|curl |python -m benchmarks|examples/|dask|acrawl serve"
    r"|acrawl mcp|claude |--prompt|prompt=|--model|--render|render=|--check-links|--proxy"
    r"|acrawl check public|jq |duckdb |report crawl -o|--login|tail -f"
)
RUN_PYTHON = """
import ast, asyncio, sys
code = compile(sys.argv[1], "example", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
if result := eval(code, {"__name__": "__main__"}):
    asyncio.run(result)
"""


def named(page):
    return set(re.findall(r"`([a-z_0-9]+)`", (ROOT / "docs" / page).read_text()))


def test_the_options_page_is_up_to_date():
    assert options_table.PAGE.read_text() == options_table.page(), "run `make docs`"


def test_the_keyword_types_are_up_to_date():
    assert options_table.TYPES.read_text() == options_table.types(), "run `make docs`"


def test_the_record_page_names_every_key_and_value():
    assert named("record.md") >= {*Page.__struct_fields__, *get_args(Error), *get_args(Skip)}


def test_the_record_page_has_each_key_under_its_part():
    rows = dict(re.findall(r"^\| ([a-z_]+) \| (.*)", (ROOT / "docs/record.md").read_text(), re.M))
    assert {part: tuple(re.findall(r"`([a-z_]+)`", rows[part]))[:1] for part in rows} == {
        part: keys[:1] for part, keys in PARTS.items()
    }


def test_the_crawling_page_names_every_key_of_the_summary():
    assert named("crawling.md") >= Stats().summary().keys()


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", PAGES[0].read_text()))
    assert listed == {page.name for page in PAGES[1:]}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def examples_of(page):
    if page.name == "scraping.md":  # tests/login/test_django_shop.py runs it, against a real shop
        return
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.S | re.M):
        steps = [code] if language == "python" else code.replace("\\\n", "").splitlines()
        for step in steps:
            if "acrawl" in step and not NOT_RUN.search(step):
                yield language, step


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples_of(p))], ids=lambda p: p.name)
async def test_examples_run(page, tmp_path):
    # An example that names any other host meets a closed proxy port.
    proxy = {"all_proxy": "127.0.0.1:1", "http_proxy": "127.0.0.1:1", "https_proxy": "127.0.0.1:1"}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | proxy | {"no_proxy": "127.0.0.1", "PATH": path}
    with DEMO["serving"](DEMO["SITE"]) as url:
        await prepare(tmp_path, url, page.read_text())
        for language, step in examples_of(page):
            step = re.sub(r"(https?://|(?<=[ \"']))([a-z]+\.)?example\.(com|org)/?", url, step)
            program = ["bash", "-c"] if language == "sh" else [sys.executable, "-c", RUN_PYTHON]
            for output in re.findall(r"-o (\S+)", step):
                if "--resume" not in step:
                    await remove(tmp_path / output)
            process = await asyncio.create_subprocess_exec(
                *program, step, cwd=tmp_path, env=env, stdin=-3, stdout=-3, stderr=-1
            )
            errors = (await process.communicate())[1].decode()
            is_check = "--fail-on" in step or "acrawl check" in step  # the site has a broken link
            assert process.returncode == (3 if is_check else 0), f"{step}\n{errors}"


async def remove(path):
    if path.is_file():
        path.unlink()


async def prepare(folder, url, text):
    """The files that the examples speak of."""
    import openpyxl

    import acrawl

    (folder / "seeds.txt").write_text(url + "\n")
    for name in set(re.findall(r"(?<!-o )\b[\w-]+\.csv", text)):
        (folder / name).write_text(f"name,website\nShop,{url}\n")
    for toml, name in re.findall(r"^```toml\n(# (\S+)\n.*?)^```", text, re.S | re.M):
        (folder / name).write_text(toml.replace("https://example.com", url))
    book = openpyxl.Workbook()
    book.active.append(["name", "website"])
    book.active.append(["Shop", url])
    book.save(folder / "leads.xlsx")
    parts = ["markdown", "sections", "content"]
    async with acrawl.crawl(url, rate=0, extract=parts, output=folder / "crawl.jsonl") as crawl:
        await crawl.wait()
