"""Only evidence deletes: a recrawl and its change feed, through what sites do for a night."""

import itertools
import sys

import pytest
from running import by_path, crawled, disk_of
from sites import command, graph, pages_of, redirect, reply

import acrawl
from acrawl.export import changes, chunks

POSTS = [f"/post/{n}" for n in range(20)]
MAINTENANCE = "<title>Back soon</title><h1>Back soon</h1><p>We are painting the servers.</p>"
LOGIN = "<title>Log in</title><h1>Log in</h1><form><input name=u><input type='password'></form>"


def post(name, *hrefs, aside=""):
    text = f"All that there is to say of {name}, and a little more than that. " * 5
    menu = "".join(f'<li><a href="{href}">{href}</a>' for href in hrefs)
    main = f"<main><h1>{name}</h1><p>{text}</main>"
    return f"<title>{name}</title><nav><ul>{menu}</ul></nav>{main}{aside}"


class Nights:
    """A site, its crawl of each night, and an index that follows the change feed."""

    def __init__(self, site, folder):
        self.site, self.last, self.index = site, None, {}
        self.files = (folder / f"{n}.jsonl" for n in itertools.count())

    async def crawl(self, pages=None, **options):
        """What the night changed in the index, as (op, path)."""
        self.site.pages = self.site.pages if pages is None else dict(pages)
        self.old, self.last = self.last, next(self.files)
        options = {"extract": "sections", "retries": 0, "outage_wait": 0} | options
        _, self.summary = await crawled(
            self.site.url(), output=self.last, since=self.old, **options
        )
        self.lines = by_path(acrawl.load(self.last))
        old = acrawl.load(self.old) if self.old else []
        feed = list(changes(acrawl.load(self.last), old, allow_mass_delete=True))
        for change in feed:
            self.index.pop(change["id"], None)
            self.index |= {change["id"]: change} if change["op"] == "upsert" else {}
        assert self.index.keys() == {chunk["id"] for chunk in chunks(acrawl.load(self.last))}
        return {(change["op"], change["url"].removeprefix(self.site.origin)) for change in feed}


BLOG = {"/": post("Home", *POSTS), **{path: post(path, "/") for path in POSTS}}


@pytest.fixture
async def nights(serve, tmp_path):
    nights = Nights(await serve(), tmp_path)
    assert len(await nights.crawl(BLOG)) == 21
    return nights


def to_login(request):
    return LOGIN if request.path == "/login" else redirect(f"/login?next={request.path}")(request)


def all_to(target, status=302):
    return {"*": redirect("/wait", status), "/wait": target}


WALL = "<title>Just a moment...</title>"
BAD_NIGHTS = {
    "maintenance": all_to(MAINTENANCE),
    "307": all_to(MAINTENANCE, 307),
    "login": {"*": to_login},
    "503": all_to(reply(status=503, Retry_After="0")),
    "403 for good": all_to(reply(status=403), 301),
    "404 for now": all_to(reply(status=404)),
    "bot wall": all_to(WALL),
    "bot wall for good": all_to(WALL, 301),
    "202": {"*": reply(status=202)},
    "204": {"*": reply(status=204)},
    "empty 200": {"*": reply(" \n")},
    "shell": {"*": "<title>App</title><div id=app></div><script src=/a.js></script>"},
    "login in place": {"*": LOGIN},
    "maintenance in place": {"*": MAINTENANCE},
}


@pytest.mark.parametrize("name", BAD_NIGHTS)
async def test_bad_nights_delete_and_add_nothing(nights, name):
    for _ in range(2):
        assert await nights.crawl({"/robots.txt": ""} | BAD_NIGHTS[name]) == set()
        assert {nights.lines[path].change for path in BLOG} == {"unknown"}
        assert not any(page.ok for page in nights.lines.values())
    assert await nights.crawl(BLOG) == set()
    assert {page.change for page in nights.lines.values()} == {"unchanged"}


@pytest.mark.parametrize("status", [302, 301])
@pytest.mark.parametrize("target", [reply(status=503, Retry_After="0"), WALL])
async def test_redirects_to_a_url_that_has_already_failed_delete_nothing(nights, target, status):
    site = {"/": post("Home", "/wait"), "/robots.txt": ""} | all_to(target, status)
    assert await nights.crawl(site) == set()
    assert {nights.lines[path].change for path in POSTS} == {"unknown"}


async def test_waiting_room_on_another_host_fails_the_run_which_says_so(nights, serve, tmp_path):
    room = await serve({"*": MAINTENANCE})
    nights.site.pages = {"*": redirect(room.url("/queue")), "/robots.txt": ""}
    new = tmp_path / "new.jsonl"
    flags = ("--extract=sections", "--rate=0", "--since", nights.last, "-o", new)
    result = await command("run", nights.site.url(), *flags)
    assert result.status == 1
    assert "21 pages" in result.err
    assert room.url("/queue") in result.err
    assert list(changes(acrawl.load(new), acrawl.load(nights.last))) == []
    nights.site.pages = BLOG
    assert (
        await command("run", nights.site.url(), *flags, "--resume", "--retry-failed")
    ).status == 0
    assert {page.change for page in by_path(acrawl.load(new)).values()} == {"unchanged"}


async def test_maintenance_page_comes_in_by_no_other_url(nights):
    site = BLOG | {"/": redirect("/home"), "/home": post("Home", *POSTS, "/dead")}
    for _ in range(2):
        await nights.crawl(site)
    assert await nights.crawl(all_to(MAINTENANCE)) == set()
    assert nights.summary["stopped"]
    assert await nights.crawl(site) == set()


async def test_site_that_has_moved_behind_a_temporary_redirect_is_followed(nights):
    moved = {"/": redirect("/en/"), "/en/": post("Welcome", "/en/a"), "/en/a": post("A")}
    feed = await nights.crawl(moved)
    assert feed == {("upsert", "/en/"), ("upsert", "/en/a"), *(("delete", p) for p in POSTS)}
    assert nights.summary["stopped"] is None


async def test_page_behind_a_link_that_has_moved_on_stays_until_it_is_gone(nights):
    site = BLOG | {"/": post("Home", "/latest"), "/v1": post("One"), "/v2": post("Two")}
    assert ("upsert", "/v1") in await nights.crawl(site | {"/latest": redirect("/v1")})
    site["/latest"] = redirect("/v2")
    assert await nights.crawl(site) == {("upsert", "/v2")}
    assert await nights.crawl(site | {"/v1": None}) == {("delete", "/v1")}
    assert await nights.crawl() == set()


async def test_login_page_that_a_new_link_led_to_goes_when_the_link_gives_its_page(nights):
    site = BLOG | {"/": post("Home", "/draft"), "/draft": redirect("/login"), "/login": LOGIN}
    assert await nights.crawl(site) == {("upsert", "/login")}
    assert await nights.crawl(max_pages=1) == set()
    feed = await nights.crawl(site | {"/draft": post("Draft")})
    assert feed == {("upsert", "/draft"), ("delete", "/login")}


async def test_notice_in_place_of_a_part_of_the_site_replaces_no_page(nights):
    assert (
        await nights.crawl(BLOG | dict.fromkeys(POSTS, MAINTENANCE + '<a href="/"></a>')) == set()
    )


async def test_permanent_redirect_and_410_delete(nights):
    site = BLOG | {
        POSTS[0]: redirect("/new", 308),
        "/new": post("New"),
        POSTS[1]: reply(status=410),
    }
    assert await nights.crawl(site) == {("upsert", "/new"), *(("delete", p) for p in POSTS[:2])}


async def test_posts_that_move_out_of_a_limits_reach_are_kept(nights):
    site = BLOG | {"/": post("Home", *POSTS[:15], "/page/2"), "/page/2": post("Older", *POSTS[15:])}
    assert await nights.crawl(site, max_pages=16) == set()
    assert (nights.summary["pages"], nights.summary["changes"]["unknown"]) == (16, 5)
    assert {nights.lines[path].skipped for path in POSTS[15:]} == {"not_reached"}


@pytest.mark.parametrize("limit", [{"max_pages": 1}, {"max_pages_per_host": 1}, {"max_depth": 0}])
async def test_page_that_was_not_reached_is_deleted_once_it_answers_404(nights, limit):
    for _ in range(2):
        assert await nights.crawl(**limit) == set()
    site = BLOG | {"/": post("Home", *POSTS[1:]), POSTS[0]: None}
    assert await nights.crawl(site) == {("delete", POSTS[0])}


async def test_pages_that_were_not_reached_are_fetched_on_resume(nights):
    await nights.crawl(max_pages=3)
    await crawled(nights.site.url(), output=nights.last, since=nights.old, resume=True)
    found = by_path(acrawl.load(nights.last))
    assert (found.keys(), {page.change for page in found.values()}) == (BLOG.keys(), {"unchanged"})


async def test_deploy_that_loses_most_pages_stops_the_export_until_it_is_meant(nights, tmp_path):
    await nights.crawl({"/": BLOG["/"]})
    out = tmp_path / "changes.jsonl"
    words = ("export", nights.last, "--to=chunks", "--since", nights.old)
    for result in (await command(*words, "-o", out), await command(*words)):
        assert (result.status, result.out, out.exists()) == (1, "", False)
        assert "20 of the 21 pages" in result.err
    assert len((await command(*words, "--allow-mass-delete")).records) == 20


@pytest.mark.parametrize("extract", [[], ["markdown"]])
async def test_new_post_in_every_pages_sidebar_changes_none_of_them(serve, tmp_path, extract):
    def blog(paths):
        recent = "".join(f'<li><a href="{path}">Read {path}</a>' for path in paths[-3:])
        aside = f"<aside><h2>Recent posts</h2><ul>{recent}</ul></aside>"
        return {"/": post("Home", *paths[:6], aside=aside)} | {
            p: post(p, aside=aside) for p in paths
        }

    site, old = await serve(blog(POSTS[:6])), tmp_path / "old.jsonl"
    await crawled(site.url(), output=old, extract=extract)
    site.pages = blog(POSTS[:7])
    site.pages[POSTS[0]] = site.pages[POSTS[0]].replace("</main>", "<p>One more thing.</main>")
    site.pages[POSTS[1]] = site.pages[POSTS[1]].replace("a little", "much")
    pages, _ = await crawled(site.url(), since=old, extract=extract)
    found = {
        path: page.change for path, page in by_path(pages).items() if page.change != "unchanged"
    }
    assert found == {POSTS[0]: "changed", POSTS[1]: "changed", POSTS[6]: "new"}


async def test_recrawl_under_a_depth_limit_resumes_to_the_same_urls(serve, tmp_path):
    edges = {"/": ["/a", "/b", "/c"], "/a": [], "/b": [], "/c": []}
    site, old, new = await serve(pages_of(edges)), tmp_path / "old.jsonl", tmp_path / "new.jsonl"
    await crawled(site.url(), output=old, max_depth=2)
    site.pages = pages_of(edges | {"/": [], "/a": ["/b"], "/b": ["/new"], "/new": []})
    options = {"output": new, "since": old, "max_depth": 2, "resume": True, "per_host": 1}
    await crawled(site.url(), **options)
    lines = new.read_bytes().splitlines(keepends=True)
    for count in range(len(lines)):
        new.write_bytes(b"".join(lines[:count]))
        await crawled(site.url(), **options)
        depths = {path: page.depth for path, page in by_path(acrawl.load(new)).items()}
        assert depths == {"/": 0, "/a": 1, "/b": 1, "/c": 1, "/new": 2}


@pytest.mark.skipif(sys.platform == "win32", reason="needs Unix limits")
async def test_full_disk_gets_one_line(serve, tmp_path):
    site, old = await serve(pages_of(graph(40))), tmp_path / "old.jsonl"
    await crawled(site.url(), output=old, extract="markdown")
    (tmp_path / "urls.csv").write_text("url\n" + f"{site.url()}\n" * 400)
    commands = [
        ("run", site.url(), "--since", old, "-o", "new.jsonl"),
        ("run", site.url(), "--rate=0", "-o", "new.jsonl.gz"),
        ("read", "urls.csv", "-o", "urls.xlsx", "-q"),
        ("export", old, "--to=chunks", "-o", "chunks.jsonl"),
    ]
    for words in commands:
        result = await command(*words, cwd=tmp_path, **disk_of(1000))
        assert (result.status, result.err.count("\n")) == (1, 1), result.err
