"""Recrawls: what is asked, what is carried forward, and what `change` says."""

import gzip
import itertools

import pytest
from aiohttp import web
from running import by_path, crawled, sitemap
from sites import command, links, redirect, reply

import acrawl

DOWN = reply(status=500)


def tagged(body, tag='"1"', kind="text/html", validator=("ETag", "If-None-Match")):
    def handler(request):
        if request.headers.get(validator[1]) == tag:
            return web.Response(status=304)
        return web.Response(body=body.encode(), headers={validator[0]: tag, "Content-Type": kind})

    return handler


class History:
    """Crawls of one site, each since the one before."""

    def __init__(self, site, folder):
        self.site, self.last = site, None
        self.files = (folder / f"{n}.jsonl" for n in itertools.count())

    async def crawl(self, changes=(), **options):
        self.site.pages.update(changes)
        self.site.log.clear()
        since, self.last = self.last, next(self.files)
        options = {"output": self.last, "since": since, "retries": 0} | options
        pages, self.summary = await crawled(self.site.url(), **options)
        return by_path(pages)


@pytest.fixture
async def history(serve, tmp_path):
    return History(await serve(), tmp_path)


def changes(found):
    return {path: page.change for path, page in found.items()}


def conditional(site):
    conditions = {"If-None-Match", "If-Modified-Since"}
    return {hit.path for hit in site.log if conditions & hit.headers.keys()}


async def test_each_line_says_what_became_of_its_page(history):
    old = ("/same", "/edited", "/404", "/410", "/moved", "/failing")
    await history.crawl({"/": links(*old), **{path: links(title=path) for path in old}})
    found = await history.crawl(
        {
            "/": links("/new"),
            "/new": links(),
            "/edited": links(title="Edited"),
            "/404": None,
            "/410": reply(status=410),
            "/moved": redirect("/same", 301),
            "/failing": DOWN,
        }
    )
    assert changes(found) == {
        "/": "changed",
        "/new": "new",
        "/same": "unchanged",
        "/edited": "changed",
        "/404": "removed",
        "/410": "removed",
        "/moved": "removed",
        "/failing": "unknown",
    }
    assert history.summary["changes"]["removed"] == 3


async def test_304_carries_the_record_and_its_links_forward(history):
    date, by_date = "Mon, 01 Jan 2024 00:00:00 GMT", ("Last-Modified", "If-Modified-Since")
    pages = {
        "/": tagged(links("/dated", "/file")),
        "/dated": tagged(links(title="Dated"), date, validator=by_date),
        "/file": tagged("GIF8", kind="image/gif"),
    }
    first = await history.crawl(pages, extract=["markdown"])
    for _ in range(2):
        found = await history.crawl(extract=["markdown"])
        assert conditional(history.site) == pages.keys()
        fresh = dict.fromkeys(("fetched_at", "elapsed_ms"))
        for path, page in found.items():
            assert page.to_dict() | fresh == first[path].to_dict() | fresh | {"change": "unchanged"}


async def test_markup_that_varies_is_no_change(history):
    await history.crawl({"/": tagged("<p>Same</p><script>1</script>", '"1"')})
    found = await history.crawl({"/": tagged("<p class=b>Same</p><script>22</script>", '"2"')})
    assert changes(found) == {"/": "unchanged"}


async def test_record_that_lacks_a_wanted_part_is_fetched_in_full(history):
    await history.crawl({"/": tagged("<h1>Title</h1>")})
    page = (await history.crawl(extract=["markdown"]))["/"]
    assert (page.change, page.markdown, conditional(history.site)) == (
        "unchanged",
        "# Title",
        set(),
    )


async def test_unknown_page_keeps_its_content_for_later_runs(history):
    await history.crawl({"/": links("/a"), "/a": (page := links("/b", title="A")), "/b": links()})
    for _ in range(2):
        found = await history.crawl({"/a": DOWN})
        assert (found["/a"].change, found["/a"].error, found["/a"].title) == (
            "unknown",
            "http",
            "A",
        )
        assert found["/b"].change == "unchanged"
    assert (await history.crawl({"/a": page}))["/a"].change == "unchanged"


async def test_pages_come_back_whole_after_an_outage(history):
    pages = {"/a": tagged("<h1>A</h1>"), "/file": tagged("GIF8", kind="image/gif")}
    await history.crawl({"/": links(*pages), **pages})
    await history.crawl(dict.fromkeys(pages, DOWN), extract=["markdown"])
    found = await history.crawl(pages, extract=["markdown"])
    assert (found["/a"].markdown, found["/file"].skipped) == ("# A", "not_html")
    assert set(changes(found).values()) == {"unchanged"}


@pytest.mark.parametrize(
    "outage",
    [
        {"/r": DOWN},
        {"/target": DOWN},
        {"/robots.txt": "User-agent: *\nDisallow: /r"},
        {"/robots.txt": "User-agent: *\nDisallow: /target"},
    ],
    ids=["first hop", "last hop", "first forbidden", "last forbidden"],
)
async def test_content_behind_a_redirect_survives_an_outage(history, outage):
    pages = {"/r": redirect("/target"), "/target": links(title="Target"), "/robots.txt": ""}
    await history.crawl({"/": links("/r"), **pages})
    for _ in range(2):
        page = (await history.crawl(outage))["/r"]
        assert (page.change, page.title) == ("unknown", "Target")
        assert (page.redirect_to or page.final_url) == history.site.url("/target")
    assert changes(await history.crawl(pages)) == {"/": "unchanged", "/r": "unchanged"}


async def test_redirect_off_the_host_is_not_removed_after_an_outage(history, serve):
    away = redirect((await serve()).url())
    await history.crawl({"/": links("/out"), "/out": away})
    assert (await history.crawl({"/out": DOWN}))["/out"].change == "unknown"
    assert (await history.crawl({"/out": away}))["/out"].change == "unchanged"


async def test_url_that_never_gave_a_page_is_new_when_it_does(history):
    pages = {"/": links("/404", "/500", "/r"), "/500": DOWN, "/r": DOWN}
    await history.crawl(pages)
    await history.crawl()
    found = await history.crawl({"/404": links(), "/500": links(), "/r": redirect("/")})
    assert changes(found) == {"/": "unchanged", "/404": "new", "/500": "new", "/r": "new"}


async def test_second_way_to_a_failing_page_is_unknown_too(history):
    await history.crawl({"/": links("/a", "/r"), "/a": links(), "/r": redirect("/a")})
    found = await history.crawl({"/a": DOWN})
    assert changes(found) == {"/": "unchanged", "/a": "unknown", "/r": "unknown"}


async def test_dead_site_is_unknown_and_never_removed(history):
    await history.crawl({"/": links("/a"), "/a": links(title="A")})
    await history.site.stop()
    found = await history.crawl()
    assert (changes(found), found["/a"].title) == ({"/": "unknown", "/a": "unknown"}, "A")


async def test_page_that_is_now_excluded_gets_no_line(history):
    await history.crawl({"/": links("/a"), "/a": links()})
    assert changes(await history.crawl(exclude="/a")) == {"/": "unchanged"}


async def test_old_urls_that_nothing_leads_to_are_revisited_on_every_host_in_scope(history, serve):
    other, site = await serve({"/x": links()}), history.site
    pages = {"/": links(other.url("/x")), "/listed": links()}
    pages["/sitemap.xml"] = sitemap(site.url("/listed"))
    await history.crawl(pages, allow_host=other.origin)
    found = await history.crawl({"/": links(), "/sitemap.xml": None}, allow_host=other.origin)
    assert changes(found) == {"/": "changed", "/listed": "unchanged", "/x": "unchanged"}
    assert (await history.crawl()).keys() == {"/", "/listed"}


async def test_link_that_was_only_checked_is_read_in_full_once_in_scope(history, serve):
    other = await serve({"/x": tagged(links(title="X"))})
    await history.crawl({"/": links(other.url("/x"))}, check_links=True)
    page = (await history.crawl(allow_host=other.origin))["/x"]
    assert (page.title, page.change) == ("X", "new")


async def test_recrawl_resumes(history):
    await history.crawl({"/": links("/a", "/b"), "/a": links(), "/b": links()})
    old = history.last
    await history.crawl({"/": links()}, max_pages=2)
    await crawled(history.site.url(), output=history.last, since=old, resume=True)
    found = by_path(acrawl.load(history.last))
    assert changes(found) == {"/": "changed", "/a": "unchanged", "/b": "unchanged"}


async def test_command_takes_a_compressed_crawl_and_marks_every_line(history, tmp_path):
    await history.crawl({"/": tagged(links())})
    (old := tmp_path / "old.jsonl.gz").write_bytes(gzip.compress(history.last.read_bytes()))
    result = await command("run", history.site.url(), "http://[bad", "--since", old, "--rate=0")
    assert [record["change"] for record in result.records] == ["unknown", "unchanged"]
    assert "1 unchanged" in result.err


async def test_earlier_crawl_is_never_the_output_and_must_exist(history, tmp_path):
    await history.crawl({"/": links()})
    url, before = history.site.url(), history.last.read_bytes()
    for since in (history.last, tmp_path / "missing.jsonl"):
        with pytest.raises(acrawl.InputError, match=r"also be the output|Cannot read"):
            await crawled(url, since=since, output=history.last, overwrite=True)
    assert history.last.read_bytes() == before


async def test_export_sees_no_change_in_a_page_that_an_outage_hid(history):
    pages = {"/": links("/r"), "/r": redirect("/target"), "/target": "<h1>Tea</h1><p>Green.</p>"}
    await history.crawl(pages, extract=["sections"])
    old = history.last
    await history.crawl({"/r": DOWN}, extract=["sections"])
    whole = await command("export", history.last, "--to=chunks")
    assert history.site.url("/target") in {chunk["url"] for chunk in whole.records}
    changed = await command("export", history.last, "--to=chunks", "--since", old)
    assert (changed.status, changed.records) == (0, [])


async def test_redirect_that_has_become_a_page_is_changed(history):
    await history.crawl({"/": links("/a"), "/a": redirect("/")})
    assert changes(await history.crawl({"/a": links()})) == {"/": "unchanged", "/a": "changed"}
