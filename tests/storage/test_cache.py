"""A second run from the cache."""

import asyncio

import pytest
from running import by_path, crawled, pages_by_path, sitemap
from sites import graph, links, pages_of, redirect, reply

import acrawl
from acrawl.apps.cli.summary import summary_text


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


async def test_second_run_gives_the_same_records_with_no_request_and_no_rate_limit(serve, cache):
    site = await serve(pages_of(graph(20)))
    site.pages |= {
        "/robots.txt": "User-agent: *\nDisallow: /no\n",
        "/sitemap.xml": sitemap(*map(site.url, ("/r", "/file"))),
        "/r": redirect("/target"),
        "/target": reply(b"<p>\xe9", Content_Type="text/html; charset=latin1"),
        "/file": reply(b"%PDF", Content_Type="application/pdf"),
    }
    in_order = {"cache": cache, "per_host": 1, "processes": 1}
    first = await pages_by_path(site.url(), **in_order)
    site.log.clear()
    pages, summary = await crawled(site.url(), rate=0.001, **in_order)
    pages[0].settings = first["/"].settings  # they name the rate
    assert (by_path(pages), site.log) == (first, [])
    assert "22 pages came from the cache" in summary_text(summary)


async def test_other_rules_parts_and_handlers_need_no_site(serve, cache):
    site = await serve({"/": links("/a", "/b"), "/a": "<h1>A</h1>", "/b": links()})
    await crawled(site.url(), cache=cache)
    await site.stop()
    handlers = {"/a": lambda url, page, context: {"data": page.dom.css_first("h1").text()}}
    options = {"exclude": "/b", "extract": ["markdown"], "handlers": handlers}
    (_, page), summary = await crawled(site.url(), cache=cache, **options)
    assert (page.markdown, page.data, summary["requests"]) == ("# A", "A", 0)


async def test_failures_are_not_kept(serve, cache):
    site = await serve({"/": links("/404", "/500"), "/500": reply(status=500)})
    await crawled(site.url(), cache=cache, retries=0)
    site.pages |= {"/404": links(), "/500": links()}
    site.log.clear()
    pages, _ = await crawled(site.url(), cache=cache)
    assert (sorted(site.paths), [page.ok for page in pages]) == (["/404", "/500"], [True] * 3)


@pytest.mark.parametrize(
    ("error", "pages"),
    [
        ("redirect_loop", {"/": redirect("/back"), "/back": redirect("/")}),
        ("bot_wall", {"/": "<title>Just a moment...</title>"}),
        ("protocol", {"/": reply(status=302)}),
    ],
)
async def test_failure_that_shows_after_the_response_is_not_kept(serve, cache, error, pages):
    site = await serve(dict(pages))
    assert (await acrawl.fetch(site.url(), cache=cache, rate=0)).error == error
    site.pages["/"] = links(title="Mended")
    assert (await acrawl.fetch(site.url(), cache=cache, rate=0)).title == "Mended"


async def test_page_that_a_recrawl_finds_removed_is_not_served_again(serve, cache, tmp_path):
    site = await serve({"/": links("/a"), "/a": links()})
    await crawled(site.url(), cache=cache, output=tmp_path / "old.jsonl")
    del site.pages["/a"]
    await crawled(site.url(), cache=cache, since=tmp_path / "old.jsonl")
    assert (await pages_by_path(site.url(), cache=cache))["/a"].status == 404


@pytest.mark.parametrize(
    "other",
    [
        {"cache_ttl": 1e-6},
        {"user_agent": "other/1"},
        {"cookies": False},
        {"headers": {"Authorization": "x"}},
    ],
)
async def test_old_answer_or_one_for_somebody_else_is_not_used(serve, cache, other):
    site = await serve({"/": links(title="Old")})
    await crawled(site.url(), cache=cache)
    site.pages["/"] = links(title="New")
    assert (await acrawl.fetch(site.url(), cache=cache, rate=0, **other)).title == "New"


async def test_since_always_asks_the_site(serve, cache, tmp_path):
    site = await serve({"/": links(title="Old")})
    await crawled(site.url(), cache=cache, output=tmp_path / "old.jsonl")
    site.pages["/"] = links(title="New")
    (page,), _ = await crawled(site.url(), cache=cache, since=tmp_path / "old.jsonl")
    assert page.change == "changed"
    assert (await acrawl.fetch(site.url(), cache=cache)).title == "New"


async def test_size_cap_of_the_run_holds(serve, cache):
    site = await serve({"/": "x" * 1000})
    for cap, requests in ((100, 1), (5000, 2), (200, 2)):
        page = await acrawl.fetch(site.url(), cache=cache, max_size=cap, rate=0)
        assert (page.size, page.truncated, len(site.paths)) == (
            min(cap, 1000),
            cap < 1000,
            requests,
        )


async def test_cookie_bounce_replays_and_no_secret_is_stored(serve, cache):
    bounce = reply(status=302, Location="/", Set_Cookie="id=cookie-secret")
    site = await serve({"/": lambda request: links() if request.cookies else bounce(request)})
    for _ in range(2):
        (page,), _ = await crawled(site.url(), cache=cache, headers={"X-Key": "header-secret"})
        assert (page.ok, site.paths) == (True, ["/", "/"])
    assert not any(b"-secret" in file.read_bytes() for file in cache.iterdir())


async def test_crawls_at_once_share_a_cache(serve, cache):
    site = await serve(pages_of(graph(20)))
    for pages, summary in await asyncio.gather(*(crawled(site.url(), cache=cache) for _ in "ab")):
        assert (len(by_path(pages)), summary["warnings"]) == (20, [])


@pytest.mark.parametrize("name", ["cache", "cache/responses.sqlite"])
async def test_file_in_the_way_is_refused_and_left_alone(serve, cache, name):
    site, file = await serve(), cache.parent / name
    file.parent.mkdir(exist_ok=True)
    file.write_text("My own notes, and not a database.")
    with pytest.raises(acrawl.OptionError, match="cannot use"):
        await crawled(site.url(), cache=cache)
    assert (file.read_text(), site.log) == ("My own notes, and not a database.", [])


@pytest.mark.parametrize("path", ["/", "/robots.txt"])
async def test_redirect_into_an_outage_is_not_replayed(serve, cache, path):
    down = {path: redirect("/hop"), "/hop": redirect("/down"), "/down": reply(status=502)}
    site = await serve({"/": links(title="Back")} | down)
    assert not (await acrawl.fetch(site.url(), cache=cache, rate=0, retries=0)).ok
    site.pages |= {"/robots.txt": "", "/": links(title="Back")}
    assert (await acrawl.fetch(site.url(), cache=cache, rate=0, retries=0)).title == "Back"


@pytest.mark.parametrize("per_host", [1, 8])
async def test_pages_after_those_from_the_cache_get_their_session_cookie(serve, cache, per_host):
    def members_only(request):
        return links(title="Welcome" if request.cookies else "No session")

    home = reply(links("/a", "/b", "/c"), Set_Cookie="id=cookie-secret")
    site = await serve({"/": home, **dict.fromkeys(("/a", "/b", "/c"), members_only)})
    await crawled(site.url(), cache=cache, max_pages=2)
    site.log.clear()
    found = await pages_by_path(site.url(), cache=cache, per_host=per_host)
    assert [found[path].title for path in ("/a", "/b", "/c")] == ["Welcome"] * 3
    assert sorted(site.paths) == ["/", "/b", "/c"]
