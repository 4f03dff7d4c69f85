import pytest
from sites import links, redirect, reply
from wire import crawled, fetched, own_dns, raw


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
async def test_links_resolve_against_where_a_redirect_ended(serve, status):
    site = await serve({"/go": redirect("guide/#top", status), "/guide/": links("one")})
    lines = await crawled(site.url("/go"))
    page = lines["/go"]
    assert set(lines) == {"/go", "/guide/one"}
    assert (page.status, page.final_url, page.redirect_to) == (200, site.url("/guide/"), None)
    assert page.redirects == [{"url": site.url("/go"), "status": status}]


@pytest.mark.parametrize(
    ("location", "path"),
    [
        ("/é".encode(), "/%C3%A9"),
        (b"/\xe9", "/%E9"),
        (b"/a b ", "/a%20b"),
        (b"/r%26d?t=a%2Fb", "/r%26d?t=a%2Fb"),
        (b"?page=2", "/?page=2"),
    ],
)
async def test_a_location_is_requested_as_a_browser_would(serve, location, path):
    moved = raw(b"HTTP/1.1 302 Found\r\nLocation: " + location + b"\r\n\r\n")
    assert (await fetched(await serve({"/": moved, path: "<p>here"}))).text == "here"


async def test_a_www_twin_is_the_same_host_under_its_own_robots_txt(serve, monkeypatch):
    bare = await serve({"/": redirect("http://www.site.test/")})
    rules = "User-agent: *\nDisallow: /b"
    twin = await serve({"/": links("/a", "/b"), "/a": links(), "/robots.txt": rules})
    own_dns(monkeypatch, {"site.test:80": bare, "www.site.test:80": twin})
    lines = await crawled("http://site.test/")
    assert (lines["/"].ok, twin.paths) == (True, ["/", "/a"])
    assert lines["http://www.site.test/b"].skipped == "robots"


async def test_a_target_that_may_not_be_requested_is_named_on_the_line(serve):
    other = await serve()
    targets = {"/out": other.url(), "/r": "/private", "/x": "/cut", "/mail": "mailto:a@b.test"}
    site = await serve({path: redirect(to) for path, to in targets.items()})
    site.pages |= {"/": links(*targets), "/robots.txt": "User-agent: *\nDisallow: /private"}
    lines = await crawled(site, exclude="/cut")
    assert (other.log, sorted(site.paths)) == ([], sorted(["/", *targets]))
    reasons = ["offsite_redirect", "robots", "excluded", "offsite_redirect"]
    for (path, target), reason in zip(targets.items(), reasons, strict=True):
        page = lines[path]
        assert (page.status, page.skipped, page.final_url) == (302, reason, site.url(path))
        assert page.redirect_to.removeprefix(site.origin) == target
        assert page.detail


async def test_another_host_is_followed_when_it_is_allowed_or_reseeded(serve):
    other = await serve({"/": links("/a")})
    site = await serve({"/": redirect(other.url())})
    allowed = await crawled(site, allow_host=other.origin)
    assert (allowed["/"].final_url, set(allowed)) == (other.url(), {"/", other.url("/a")})
    assert set(await crawled(site, reseed=True)) == {"/", other.url(), other.url("/a")}


@pytest.mark.parametrize("order", [("/a", "/b", "/c"), ("/c", "/b", "/a"), ("/a", "/b")])
async def test_content_appears_once_however_many_urls_lead_to_it(serve, order):
    pages = {"/": links(*order), "/a": redirect("/c"), "/b": redirect("/c"), "/c": "<p>content"}
    lines = await crawled(await serve(pages))
    outcomes = sorted(lines[path].skipped or lines[path].text for path in order)
    assert outcomes == ["content", *["duplicate"] * (len(order) - 1)]


async def test_loops_and_long_chains_end_at_the_limit(serve):
    chain = {f"/{n}": redirect(f"/{n - 1}") for n in range(1, 12)}
    site = await serve({"/0": "<p>end", "/self": redirect("/self"), **chain})
    assert (await fetched(site.url("/10"))).text == "end"
    assert (await fetched(site.url("/11"))).error == "redirect_loop"
    assert (await fetched(site.url("/self"), max_redirects=3)).error == "redirect_loop"
    assert site.paths.count("/self") == 4


async def test_no_redirect_is_followed_at_zero(serve):
    site = await serve({"/": redirect("/a", 301)})
    page = await fetched(site, max_redirects=0)
    assert (page.status, page.skipped, page.redirect_to) == (301, "redirect", site.url("/a"))
    assert site.paths == ["/"]


@pytest.mark.parametrize("handler", [reply(status=302), redirect("http://[x]/")])
async def test_a_redirect_to_nowhere_is_a_protocol_error(serve, handler):
    page = await fetched(await serve({"/": handler}))
    assert (page.status, page.error, page.redirect_to) == (302, "protocol", None)


async def test_a_failure_after_a_redirect_keeps_the_chain(serve):
    site = await serve({"/": redirect("/gone")})
    page = await fetched(site)
    assert (page.status, page.error, page.final_url) == (404, "http", site.url("/gone"))
    assert [hop["url"] for hop in page.redirects] == [site.url()]
