"""What a crawl reaches. A generated site's link graph is the oracle."""

import asyncio
import random
import re
from collections import Counter

import pytest
from running import by_path, crawled, distances, pages_by_path, sitemap, within
from sites import graph, links, pages_of, redirect, reply


def slowed(pages, seed):
    """Some pages answer late, so that long paths get ahead of short ones."""
    rng = random.Random(seed)
    return {path: reply(html, delay=rng.choice((0, 0, 0, 0.04))) for path, html in pages.items()}


async def test_every_page_is_requested_once_and_has_its_links(serve):
    edges = graph(300)
    site = await serve(pages_of(edges))
    pages, summary = await crawled(site.url())
    found = by_path(pages)
    assert sorted(site.paths) == sorted(found) == sorted(edges)
    for path, page in found.items():
        assert page.links == [site.url(target) for target in dict.fromkeys(edges[path])]
        assert page.title == f"Page {path}"
    assert (summary["pages"], summary["statuses"]) == (300, {"200": 300})


async def test_a_line_comes_after_its_parents_and_one_level_below_it(serve):
    site = await serve(slowed(pages_of(graph(60)), 0))
    (first, *rest), _ = await crawled(site.url())
    assert (first.source, first.depth, first.parent) == ("seed", 0, None)
    earlier = {first.url: first}
    for page in rest:
        parent = earlier[page.parent]
        assert page.url in parent.links
        assert (page.source, page.depth, page.seed) == ("link", parent.depth + 1, site.url())
        earlier[page.url] = page


async def test_one_process_and_several_give_the_same_records(serve):
    pages = pages_of(graph(120))
    # So many tags go to another process even while the crawl is small.
    heavy = {path: html + "<i>é</i>" * 1100 for path, html in list(pages.items())[::4]}
    site = await serve(pages | heavy)

    async def records(processes):
        found = await pages_by_path(site.url(), processes=processes, extract=["anchors", "html"])
        varying = dict.fromkeys(("fetched_at", "elapsed_ms", "depth", "parent"))
        return {path: page.to_dict() | varying for path, page in found.items()}

    alone = await records(1)
    assert alone.keys() == pages.keys()
    assert await records(2) == alone


async def test_every_line_has_the_same_keys_whatever_became_of_it(serve):
    site = await serve(
        {
            "/robots.txt": "User-agent: *\nDisallow: /no",
            "/": links("/no", "/gone", "/file", "/again"),
            "/file": reply(b"%PDF", Content_Type="application/pdf"),
            "/again": redirect("/"),
        }
    )
    pages, _ = await crawled([site.url(), "http://[bad"])
    outcomes = Counter(page.error or page.skipped for page in pages)
    assert outcomes == Counter([None, "robots", "http", "not_html", "duplicate", "invalid_url"])
    assert len({tuple(page.to_dict()) for page in pages}) == 1


async def test_content_is_written_once_however_many_urls_lead_to_it(serve):
    hops = {f"/r{n}": redirect("/c") for n in range(6)}
    site = await serve({"/": links(*hops, "/c"), "/c": reply(links(title="C"), delay=0.02), **hops})
    pages, _ = await crawled(site.url())
    assert Counter((page.title, page.skipped) for page in pages[1:]) == {
        ("C", None): 1,
        (None, "duplicate"): 6,
    }


@pytest.mark.parametrize("limit", [1, 2, 37, 80, 500])
async def test_page_limit_is_exact_and_wastes_no_request(serve, limit):
    site = await serve(pages_of(graph(80)))
    pages, summary = await crawled(site.url(), max_pages=limit)
    assert len(by_path(pages)) == len(site.paths) == min(limit, 80)
    assert ("max_pages" in summary["left_out"]) == (limit < 80)


async def test_page_limit_spans_hosts_and_serves_seeds_first(serve):
    fast = await serve(pages_of(graph(50)))
    slow = await serve({"/": reply(links(), delay=0.1)})
    pages, _ = await crawled([fast.url(), slow.url(), "http://[bad"], max_pages=10)
    assert Counter(page.seed for page in pages) == {fast.url(): 8, slow.url(): 1, "http://[bad": 1}


async def test_host_limit_is_exact_for_each_host(serve):
    sites = [await serve(pages_of(graph(size))) for size in (40, 40, 3)]
    pages, _ = await crawled([site.url() for site in sites], max_pages_per_host=11)
    counts = Counter(page.seed for page in pages)
    assert [counts[site.url()] for site in sites] == [11, 11, 3]


async def test_forbidden_links_do_not_use_up_a_page_limit(serve):
    hrefs = [f"/{folder}/{n}" for folder in ("no", "yes") for n in range(5)]
    site = await serve({"/robots.txt": "User-agent: *\nDisallow: /no", "*": links(*hrefs)})
    pages, summary = await crawled(site.url(), max_pages=4)
    assert [page.ok for page in pages] == [True] * 4
    assert summary["left_out"]["robots"] == 5


@pytest.mark.parametrize("depth", [0, 1, 2, 4])
async def test_depth_limit_goes_by_the_shortest_path(serve, depth):
    edges = graph(150, seed=depth, fanout=2)
    site = await serve(slowed(pages_of(edges), depth))
    found = await pages_by_path([site.url(), site.url("/p/90")], max_depth=depth)
    assert {path: page.depth for path, page in found.items()} == within(edges, depth, "/", "/p/90")


async def test_shortest_path_may_cross_hosts(serve):
    sites, rng = [await serve() for _ in range(3)], random.Random(1)
    paths = graph(120, fanout=2)
    home = {path: rng.choice(sites) for path in paths}
    edges = {home[p].url(p): [home[t].url(t) for t in targets] for p, targets in paths.items()}
    for path, site in home.items():
        delay = 0.05 if site is sites[0] else 0
        site.pages[path] = reply(links(*edges[site.url(path)]), delay=delay)
    seed = home["/"].url()
    pages, _ = await crawled(seed, max_depth=3, allow_host=[site.origin for site in sites])
    assert {page.url: page.depth for page in pages} == within(edges, 3, seed)
    assert within(edges, 3, seed) != distances(edges, seed)


async def test_slow_seed_that_redirects_to_a_linked_page_keeps_that_pages_links(serve):
    site = await serve(
        {
            "/": links("/docs/"),
            "/docs": reply(status=301, delay=0.2, Location="/docs/"),
            "/docs/": links("/docs/a"),
            "/docs/a": links(),
        }
    )
    found = await pages_by_path([site.url(), site.url("/docs")], max_depth=1)
    assert found["/docs/a"].depth == 1


async def test_sitemap_adds_unlinked_pages_except_under_a_depth_limit(serve):
    site = await serve({"/": links("/a"), "/a": links(), "/orphan": links("/b"), "/b": links()})
    site.pages["/sitemap.xml"] = sitemap(site.url("/a"), site.url("/orphan"))
    found = await pages_by_path(site.url())
    sources = {path: page.source for path, page in found.items()}
    assert sources == {"/": "seed", "/a": "link", "/orphan": "sitemap", "/b": "link"}
    assert (await pages_by_path(site.url(), max_depth=5)).keys() == {"/", "/a"}


async def test_other_hosts_are_only_counted_unless_allowed(serve):
    other = await serve({"/x": links("/y"), "/y": links()})
    site = await serve({"/": links(other.url("/x"))})
    pages, summary = await crawled(site.url())
    assert (len(pages), summary["left_out"], other.log) == (1, {"offsite": 1}, [])
    assert (await pages_by_path(site.url(), allow_host=other.origin)).keys() == {"/", "/x", "/y"}


async def test_each_seed_has_its_own_scope(serve):
    other = await serve({"/": links(), "/linked": links()})
    site = await serve({"/": links(other.url("/linked"))})
    await crawled([site.url(), other.url()])
    assert other.paths == ["/"]


async def test_path_scope_stays_under_the_seeds_folder(serve):
    site = await serve({"/docs/out": redirect("/blog"), "*": links("/docs/out", "/docs2", "/")})
    pages, summary = await crawled(site.url("/docs"), scope="path")
    assert [page.skipped for page in pages] == [None, "excluded"]
    assert (site.paths, summary["left_out"]) == (["/docs", "/docs/out"], {"outside_path": 2})


@pytest.mark.parametrize(
    ("options", "reached"),
    [
        ({"exclude": "/blog/*"}, {"/shop?id=1", "/about"}),
        ({"exclude": [r"re:id=\d", re.compile("/2$")]}, {"/blog/1", "/about"}),
        ({"exclude": lambda url: "blog" not in url}, {"/blog/1", "/blog/2"}),
        ({"include": ["/blog/*", "/shop?*"], "exclude": "*2"}, {"/blog/1", "/shop?id=1"}),
    ],
)
async def test_patterns_choose_links_and_never_the_seed(serve, options, reached):
    site = await serve({"*": links("/blog/1", "/blog/2", "/shop?id=1", "/about")})
    pages, summary = await crawled(site.url(), **options)
    assert by_path(pages).keys() == set(site.paths) == reached | {"/"}
    assert sum(summary["left_out"].values()) == 2


async def test_patterns_come_from_a_file(serve, tmp_path):
    site = await serve({"*": links("/a", "/b/1", "/c")})
    (tmp_path / "skip.txt").write_text(f"# menus\n{site.url('/a')}\n\n/b/*\n")
    found = await pages_by_path(site.url(), exclude_from=tmp_path / "skip.txt")
    assert found.keys() == {"/", "/c"}


async def test_nofollow_holds_for_that_link_alone_and_can_be_lifted(serve):
    site = await serve(
        {
            "/": '<a rel=nofollow href="/x"></a><a rel=nofollow href="/y"></a>' + links("/a", "/m"),
            "/a": links("/y"),
            "/m": '<meta name=robots content="nofollow">' + links("/z"),
        }
    )
    pages, summary = await crawled(site.url())
    assert by_path(pages).keys() == {"/", "/a", "/m", "/y"}
    assert summary["left_out"] == {"nofollow": 2}
    for lifted in ({"follow_nofollow": True}, {"robots": False}):
        assert {"/x", "/z"} < (await pages_by_path(site.url(), **lifted)).keys()


async def test_reseed_follows_a_seed_to_another_host_once(serve):
    third = await serve({"/": links()})
    moved = await serve({"/new": links("/a", "/out"), "/a": links(), "/out": redirect(third.url())})
    old = await serve({"/": redirect(moved.url("/new"))})
    assert (await pages_by_path(old.url()))["/"].skipped == "offsite_redirect"
    assert moved.log == []
    found = await pages_by_path(old.url(), reseed=True, max_depth=1)
    depths = {path: page.depth for path, page in found.items()}
    assert (depths, third.log) == ({"/": 0, "/new": 0, "/a": 1, "/out": 1}, [])


async def test_check_links_asks_once_for_each_outside_link_and_image(serve):
    other = await serve({"/fine": links("/deeper"), "/shy": reply(status=403)})
    outside = [other.url(path) for path in ("/fine", "/shy", "/gone")]
    html = links("/a", *outside) + '<img src="/i.png"><img src="/a">'
    site = await serve({"/": html, "/a": html, "/i.png": reply(b"x", Content_Type="image/png")})
    found = await pages_by_path(site.url(), check_links=True, headers={"X-Key": "k"})
    checked = {path: page.status for path, page in found.items() if page.source == "check"}
    assert checked == {"/fine": 200, "/shy": 403, "/gone": 404, "/i.png": 200}
    assert sorted(other.paths) == ["/fine", "/gone", "/shy"]
    assert not any("X-Key" in hit.headers for hit in other.log)
    assert (found["/a"].ok, found["/fine"].title) == (True, None)
    assert "Unverified" in found["/shy"].detail


async def test_more_hosts_than_are_open_at_once_are_all_crawled(serve, monkeypatch):
    monkeypatch.setattr("acrawl.scheduling.hosts.MIN_OPEN_HOSTS", 2)
    monkeypatch.setattr("acrawl.scheduling.hosts.HOSTS_PER_WORKER", 2)
    monkeypatch.setattr("acrawl.scheduling.hosts.MAX_OPEN_HOSTS", 4)
    sites = await asyncio.gather(*(serve(pages_of(graph(4))) for _ in range(20)))
    pages, _ = await crawled([site.url() for site in sites], workers=1)
    assert len({page.url for page in pages}) == len(pages) == 80


async def test_link_checks_have_an_allowance_beside_the_page_limit(serve, monkeypatch):
    monkeypatch.setattr("acrawl.frontier.limits.MIN_CHECKS", 0)
    site = await serve({"/": "".join(f"<img src=/{n}.png>" for n in range(130))})
    found = await pages_by_path(site.url(), max_pages=1, check_assets=True)
    assert [page.source for page in found.values()] == ["seed", *["check"] * 100]
