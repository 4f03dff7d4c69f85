"""The user's own functions, in a real crawl."""

import asyncio
import os
import sys

import pytest
from running import by_path, crawled, pages_by_path
from sites import command, links, redirect

import acrawl
from acrawl.pipeline.handlers import load_handlers

#: With so many tags a page is extracted in another process.
HEAVY = "<i>x</i>" * 1100
SCHOOL = {
    "/": links("/course/1", "/course/2", "/about"),
    "/about": links(),
    "/course/1": "<p class=teacher>Zoë</p>" + links("/lesson/1"),
    "/course/2": "<p class=teacher>Bo</p>" + links("/lesson/2") + HEAVY,
    "/lesson/1": links(),
    "/lesson/2": links(),
}


def on_course(url, page, context):
    return {"kind": "course", "data": {"teacher": page.dom.css_first(".teacher").text()}}


async def on_lesson(url, page, context):
    await asyncio.sleep(0)
    return {"kind": f"lesson of a {context.kind}", "data": context["data"] | {"pid": os.getpid()}}


HANDLERS = {"/course/*": on_course, r"re:/lesson/\d": on_lesson}


def assert_school(found):
    lesson = "lesson of a course"
    assert {path: (page.kind, page.data) for path, page in found.items()} == {
        "/": (None, None),
        "/about": (None, None),
        "/course/1": ("course", {"teacher": "Zoë"}),
        "/course/2": ("course", {"teacher": "Bo"}),
        "/lesson/1": (lesson, {"teacher": "Zoë", "pid": os.getpid()}),
        "/lesson/2": (lesson, {"teacher": "Bo", "pid": os.getpid()}),
    }


@pytest.mark.parametrize("processes", [1, 2])
async def test_handlers_run_here_with_the_page_and_its_parents_context(serve, processes):
    site = await serve(SCHOOL)
    assert_school(await pages_by_path(site.url(), handlers=HANDLERS, processes=processes))


async def test_context_and_choice_of_links_survive_a_resume(serve, tmp_path):
    site = await serve(SCHOOL | {"/about": links("/unwanted")})
    handlers = HANDLERS | {"/about": lambda *_: {"follow": []}}
    out = tmp_path / "crawl.jsonl"
    for limit in (4, None):
        await crawled(site.url(), handlers=handlers, output=out, resume=True, max_pages=limit)
    assert_school(by_path(acrawl.load(out)))


async def test_follow_replaces_the_links_within_the_crawls_rules(serve):
    other = await serve()
    site = await serve({"/": links("/a", "/b"), "*": links()})
    chosen = ["/a#top", "made/up", "/excluded", other.url(), "mailto:a@site.test"]
    handlers = {"/": lambda *_: {"follow": iter(chosen)}}
    pages, summary = await crawled(site.url(), handlers=handlers, exclude="/excluded")
    assert (by_path(pages).keys(), other.log) == ({"/", "/a", "/made/up"}, [])
    assert summary["left_out"] == {"handler": 1, "excluded": 1, "offsite": 1}
    assert pages[0].links == [site.url("/a"), site.url("/b")]


async def test_first_match_is_called_once_for_each_page_that_was_read(serve):
    site = await serve({"/": links("/r", "/again", "/gone"), "/target": links()})
    site.pages |= {"/r": redirect("/target"), "/again": redirect("/")}
    calls = []
    handlers = {
        "/target": lambda url, *_: calls.append(("first", url)),
        "*": lambda url, *_: calls.append(("second", url)),
    }
    await crawled(site.url(), handlers=handlers)
    assert calls == [("second", site.url()), ("first", site.url("/target"))]


async def test_changing_the_context_does_not_reach_a_sibling(serve):
    def on_child(url, page, context):
        context.data["trail"].append(page.title)
        return {"data": context.data}

    site = await serve({"/": links("/a", "/b"), "/a": links(title="A"), "/b": links(title="B")})
    handlers = {"/": lambda *_: {"data": {"trail": []}}, "*": on_child}
    found = await pages_by_path(site.url(), handlers=handlers)
    assert [found[path].data["trail"] for path in ("/a", "/b")] == [["A"], ["B"]]


async def awaits_something_cancelled(*_):
    (future := asyncio.Future()).cancel()
    await future


@pytest.mark.parametrize(
    ("handler", "problem"),
    [
        (on_course, "AttributeError"),
        (lambda: None, "TypeError"),
        (lambda *_: sys.exit(3), "SystemExit"),
        (awaits_something_cancelled, "CancelledError"),
        (lambda *_: ["a"], "returns None or a dict"),
        (lambda *_: {"teacher": "Bo"}, "unknown field `teacher`"),
        (lambda *_: {"data": object()}, "unsupported"),
        (lambda *_: {"follow": "/a"}, "$.follow"),
    ],
)
async def test_failing_handler_is_reported_on_its_line_and_the_crawl_goes_on(
    serve, handler, problem
):
    site = await serve({"/": links("/a"), "/a": links()})
    (home, child), summary = await crawled(site.url(), handlers={"/": handler})
    assert problem in home.handler_error
    assert (home.ok, child.handler_error) == (True, None)
    assert [problem in warning for warning in summary["warnings"]] == [True]


async def test_waiting_handler_holds_no_slot_and_ends_with_the_crawl(serve):
    ended = []

    async def wait(*_):
        try:
            await asyncio.Event().wait()
        finally:
            ended.append(True)

    site = await serve({"/": links("/waits", "/a"), "*": links()})
    async with acrawl.crawl(site.url(), rate=0, workers=1, handlers={"/waits": wait}) as pages:
        assert [(await anext(pages)).url for _ in range(2)] == [site.url(), site.url("/a")]
    assert (ended, pages.stats.pages) == ([True], 2)


FILE = """
from selectors_of_school import TEACHER

print("loading")

def on_course(url, page, context):
    print("looking at", url)
    return {"kind": "course", "data": page.dom.css_first(TEACHER).text()}

HANDLERS = {"/course/*": on_course}

if __name__ == "__main__":
    raise SystemExit("not for acrawl")
"""


async def test_command_loads_a_file_that_imports_its_neighbour_and_prints(serve, tmp_path):
    site = await serve(SCHOOL)
    (tmp_path / "school.py").write_text(FILE)
    (tmp_path / "selectors_of_school.py").write_text("TEACHER = '.teacher'")
    flags = ("--rate=0", "--processes=2", "--handlers", tmp_path / "school.py")
    result = await command("run", site.url(), *flags)
    assert result.status == 0, result.err
    assert {record["data"] for record in result.records} == {None, "Zoë", "Bo"}
    assert result.err.count("looking at") == 2


@pytest.mark.parametrize(
    ("source", "problem"),
    [(None, "no file"), ("def f(:", "SyntaxError"), ("1 / 0", "ZeroDivision"), ("", "HANDLERS")],
)
def test_bad_file_is_refused_with_its_cause(tmp_path, monkeypatch, source, problem):
    monkeypatch.setattr(sys, "path", list(sys.path))
    if source is not None:
        (tmp_path / "mine.py").write_text(source)
    with pytest.raises(acrawl.OptionError, match=problem):
        load_handlers(str(tmp_path / "mine.py"))
