"""The output is the checkpoint: whatever stops a crawl, each URL ends on one whole line."""

import asyncio
import json
import random
import signal
import sys
from collections import Counter

import psutil
import pytest
from running import (
    by_path,
    crawled,
    disk_of,
    hanging,
    held,
    line_count,
    sitemap,
    started,
    until,
    within,
)
from sites import command, graph, links, pages_of, redirect, reply

import acrawl

unix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs Unix signals and limits")

KILLS = 10
SIZE = 700
#: With so many tags a page is extracted in another process.
HEAVY = "<i>x</i>" * 1100


@pytest.fixture
def out(tmp_path):
    return tmp_path / "crawl.jsonl"


def saved(path):
    """Each path's line, from a file that holds whole lines only."""
    lines = path.read_bytes().splitlines(keepends=True)
    assert all(line.endswith(b"}\n") for line in lines)
    return by_path(map(acrawl.Page.from_json, lines))


class Ambush:
    """A site with redirects and a sitemap, which kills its crawler at a chosen request."""

    def __init__(self, site):
        self.site, self.victim, self.left = site, None, 0
        self.edges = edges = graph(SIZE, fanout=2)
        self.unlinked = {f"/unlinked/{n}": [f"/p/{n + 1}"] for n in range(300)}
        handlers = {}
        for n in range(10, SIZE, 10):
            # Two ways to content that only redirects lead to, and one to a linked page.
            for hop, target in (("a", f"/hidden/{n}"), ("b", f"/hidden/{n}"), ("c", "/")):
                edges[f"/p/{n}"].append(f"/{hop}/{n}")
                handlers[f"/{hop}/{n}"] = redirect(target)
            handlers[f"/hidden/{n}"] = reply(links(title=f"Hidden {n}"))
        for n, (path, html) in enumerate(pages_of(edges | self.unlinked).items()):
            # Long pages fill the write buffer, so that the file grows between kills.
            filler = HEAVY if n % 25 == 0 else "word " * (1500 if n < SIZE else 10_000)
            handlers[path] = reply(html + filler, delay=0.01)
        handlers["/sitemap.xml"] = reply(sitemap(*map(site.url, [*self.unlinked, "/p/1"])))
        self.handlers = handlers
        site.pages["*"] = self.answer

    def answer(self, request):
        self.left -= 1
        if self.left == 0:
            self.victim.kill()
        handler = self.handlers.get(request.path)
        return handler and handler(request)

    async def kill(self, out, flags, requests):
        async with started(self.site.url(), "-o", out, "--resume", *flags) as self.victim:
            self.left = requests
            status = await self.victim.wait()
        self.left = 0
        assert status == -signal.SIGKILL


async def crawl_through_kills(site, out, seed, head_start=None, **options):
    ambush, rng = Ambush(site), random.Random(seed)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    if head_start:
        await crawled(site.url(), output=out, max_pages=head_start)
    for _ in range(KILLS):
        before = out.read_bytes().rpartition(b"\n")[0] if out.exists() else b""
        done = {page.url for page in acrawl.load(out) if not page.redirects} if before else set()
        site.log.clear()
        await ambush.kill(out, flags, rng.randint(1, 28 if head_start else 90))
        assert out.read_bytes().startswith(before)
        assert not done & set(map(site.url, site.paths))
    await crawled(site.url(), output=out, resume=True, **options)
    found = saved(out)
    titles = Counter(page.title for page in found.values() if page.ok)
    assert set(titles.values()) == {1}
    assert {page.error or page.skipped for page in found.values()} <= {None, "duplicate"}
    assert len(titles) == len({page.final_url for page in found.values()})
    if depth := options.get("max_depth"):
        depths = {path: page.depth for path, page in found.items()}
        assert depths == within(ambush.edges, depth, "/")
    elif limit := options.get("max_pages") or options.get("max_pages_per_host"):
        assert len(found) == limit
    else:
        assert found.keys() == set(ambush.unlinked).union(*ambush.edges.values(), ["/"])


@unix_only
async def test_fifty_kills_leave_every_url_on_one_whole_line(serve, tmp_path):
    crawls = [
        {"processes": 1, "head_start": 900},  # these kills fall among the sitemap's pages
        {"processes": 2},
        {"processes": 1, "max_pages": 800},
        {"processes": 2, "max_pages_per_host": 750},
        {"processes": 1, "max_depth": 5},
    ]
    async with asyncio.TaskGroup() as group:
        for seed, options in enumerate(crawls):
            out = tmp_path / f"{seed}.jsonl"
            group.create_task(crawl_through_kills(await serve(), out, seed, **options))


async def test_file_cut_after_any_line_or_inside_it_resumes_to_the_same_crawl(serve, out):
    other = await serve({"/new": links("/n"), "/n": links(), "/checked": links()})
    moved = await serve({"/moved": redirect(other.url("/new"))})
    site = await serve(
        {
            "/robots.txt": "User-agent: *\nDisallow: /no",
            "/": links("/no", "/r", "/gone", other.url("/checked"), title="Café"),
            "/r": redirect("/target"),
            "/target": "<a rel=nofollow href=/never></a>",
            "/listed": links("/last"),
            "/last": links(),
        }
    )
    site.pages["/sitemap.xml"] = sitemap(site.url("/listed"))
    seeds = [site.url(), moved.url("/moved"), "http://[bad"]
    options = {"output": out, "resume": True, "reseed": True, "check_links": True}

    async def outcomes():
        await crawled(seeds, **options)
        return sorted((p.url, p.source, p.seed, p.error, p.skipped) for p in acrawl.load(out))

    expected, whole = await outcomes(), out.read_bytes()
    assert len(expected) == 12
    ends = [at + 1 for at, byte in enumerate(whole) if byte == 10]
    for cut in (0, 3, *ends, *(end - 1 for end in ends[:2]), *(end - 90 for end in ends[:2])):
        out.write_bytes(whole[:cut])
        assert await outcomes() == expected


async def test_finished_crawl_resumes_without_a_page_request(serve, out):
    site = await serve(pages_of(graph(20)))
    await crawled(site.url(), output=out)
    before = out.read_bytes()
    site.log.clear()
    result = await command("run", site.url(), "-o", out, "--resume")
    assert (result.status, site.paths, out.read_bytes()) == (0, [], before)
    assert "20 lines already in the file" in result.err


async def test_bare_seed_resumes_with_its_headers(serve, out):
    site = await serve(pages_of(graph(6)))
    options = {"output": out, "resume": True, "headers": {"X-Key": "k"}}
    await crawled(f"127.0.0.1:{site.port}", max_pages=2, **options)
    await crawled(f"127.0.0.1:{site.port}", **options)
    assert len(saved(out)) == len(site.paths) == 6
    assert {hit.headers.get("X-Key") for hit in site.log} == {"k"}


async def test_raising_the_page_limit_continues_a_finished_crawl(serve, out):
    site = await serve(pages_of(graph(40)))
    for limit, lines in ((5, 5), (3, 5), (22, 22), (None, 40)):
        await crawled(site.url(), output=out, resume=True, max_pages=limit)
        assert len(saved(out)) == len(site.paths) == lines


async def test_raising_the_depth_limit_continues_a_finished_crawl(serve, out):
    edges = graph(80, fanout=1)
    site = await serve(pages_of(edges))
    for depth in (0, 1, 3):
        await crawled(site.url(), output=out, resume=True, max_depth=depth)
        assert {path: page.depth for path, page in saved(out).items()} == within(edges, depth, "/")
    await crawled(site.url(), output=out, resume=True, max_depth=None)
    assert sorted(site.paths) == sorted(edges)


async def test_resume_keeps_the_files_parts_and_takes_new_excludes(serve, out):
    site = await serve({"*": links("/a", "/b")})
    await crawled(site.url(), output=out, max_pages=1, extract=["anchors"], omit=["text"])
    await crawled(site.url(), output=out, resume=True, exclude="/b")
    first, second = acrawl.load(out)
    assert (second.url, list(second.to_dict())) == (site.url("/a"), list(first.to_dict()))


@pytest.mark.parametrize(
    ("path", "options", "cause"),
    [
        ("/", {"resume": False}, r"exists \(2 pages\)"),
        ("/other", {}, "not among the seeds"),
        ("/", {"max_depth": 3}, "without a depth limit"),
        ("/", {"extract": ["markdown"]}, "lacks the part markdown"),
        ("/", {"handlers": {"*": print}}, "started without it"),
    ],
)
async def test_resume_that_would_mix_two_crawls_is_refused(serve, out, path, options, cause):
    site = await serve(pages_of(graph(9)))
    await crawled(site.url(), output=out, max_pages=2)
    out.write_bytes(before := out.read_bytes() + b'{"url":"ht')
    site.log.clear()
    with pytest.raises(acrawl.InputError, match=cause):
        await crawled(site.url(path), **{"output": out, "resume": True} | options)
    assert (out.read_bytes(), site.log) == (before, [])


@pytest.mark.parametrize(
    "content",
    [
        b"notes without a line end",
        b"url,title\nhttps://site.test/,Home\n",
        b'{"url": "https://site.test/", "price": 3}\n',
        b'{"url":"https://site.test/","price":3}',
        b'{"url": "https://site.test/"} {"url": "https://site.test/a"}',
        b"\x00" * 8 + b"\x01\xff",
    ],
)
async def test_file_that_is_not_a_crawl_is_left_alone(serve, out, content):
    site = await serve()
    out.write_bytes(content)
    with pytest.raises(acrawl.InputError, match="not an acrawl crawl"):
        await crawled(site.url(), output=out, resume=True)
    assert (out.read_bytes(), site.log) == (content, [])


async def test_zeros_that_a_power_cut_left_at_the_end_are_cut(serve, out):
    site = await serve(pages_of(graph(9)))
    await crawled(site.url(), output=out, max_pages=3)
    out.write_bytes(out.read_bytes() + b"\0" * 4096)
    await crawled(site.url(), output=out, resume=True)
    assert len(saved(out)) == 9


@pytest.mark.parametrize("number", [2, 9])
async def test_damaged_line_is_named_and_deleting_it_loses_nothing(serve, out, number):
    site = await serve(pages_of(graph(20)))
    await crawled(site.url(), output=out, max_pages=10)
    lines = out.read_bytes().splitlines(keepends=True)
    lines[number - 1] = lines[number - 1][:70] + b"\xff\n"
    out.write_bytes(b"".join(lines))
    with pytest.raises(acrawl.InputError, match=f"damaged at line {number} "):
        await crawled(site.url(), output=out, resume=True)
    assert out.read_bytes() == b"".join(lines)
    del lines[number - 1]
    out.write_bytes(b"".join(lines))
    await crawled(site.url(), output=out, resume=True, max_pages=20)
    assert (len(saved(out)), len(site.paths)) == (20, 21)


@pytest.mark.parametrize("option", ["resume", "overwrite"])
async def test_second_run_on_a_file_is_refused(serve, out, option):
    site = await serve({"/": links("/stuck"), "/stuck": hanging()})
    async with acrawl.crawl(site.url(), output=out):
        await until(lambda: line_count(out))
        with pytest.raises(acrawl.InputError, match="Another crawl is writing"):
            await crawled(site.url(), output=out, **{option: True})
    assert saved(out).keys() == {"/"}


async def test_retry_failed_replaces_failed_lines_and_keeps_the_others(serve, out):
    down = reply(status=500)
    site = await serve(
        {"/": links("/a", "/r", "/ok", "/gone"), "/ok": links(), "/r": redirect("/a")}
    )
    site.pages |= {"/a": down, "/listed": down, "/sitemap.xml": sitemap(site.url("/listed"))}
    await crawled(site.url(), output=out, retries=0)
    kept = b"".join(saved(out)[path].to_json() + b"\n" for path in ("/", "/ok"))
    site.pages |= {"/a": links("/b"), "/b": links(), "/listed": links()}
    site.log.clear()
    await crawled(site.url(), output=out, resume=True, retry_failed=True)
    statuses = {path: page.status for path, page in saved(out).items()}
    assert statuses == dict.fromkeys(("/", "/a", "/b", "/r", "/ok", "/listed"), 200) | {
        "/gone": 404
    }
    assert out.read_bytes().startswith(kept)
    assert not {"/", "/ok"} & set(site.paths)
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize(
    "changed", [{"check_links": False}, {"exclude": "*gone"}, {"max_pages": 1}]
)
async def test_retry_failed_keeps_a_line_that_it_will_not_retry(serve, out, changed):
    other = await serve()
    site = await serve({"/": links("/gone", other.url("/also-gone"))})
    await crawled(site.url(), output=out, check_links=True)
    options = {"check_links": True, "resume": True, "retry_failed": True} | changed
    await crawled(site.url(), output=out, **options)
    assert saved(out).keys() == {"/", "/gone", "/also-gone"}


async def test_retry_failed_under_a_page_limit_retries_the_same_urls(serve, out):
    site = await serve({"/": links("/a", "/b", "/c"), "/b": links(), "/c": links()})
    await crawled(site.url(), output=out, max_pages=3)
    site.pages["/a"] = links()
    await crawled(site.url(), output=out, max_pages=3, resume=True, retry_failed=True)
    assert {path for path, page in saved(out).items() if page.ok} == {"/", "/a", "/b"}


@unix_only
async def test_full_disk_leaves_whole_lines_and_resume_finishes(serve, out):
    site = await serve(pages_of(graph(60)))
    result = await command("run", site.url(), "--rate=0", "-o", out, **disk_of(20_000))
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert "--resume" in result.err
    assert 0 < len(saved(out)) < 60
    await crawled(site.url(), output=out, resume=True)
    assert len(saved(out)) == 60


@unix_only
async def test_full_disk_during_retry_failed_leaves_the_file_as_it_was(serve, out):
    site = await serve({"/": links("/gone")})
    await crawled(site.url(), output=out)
    before = out.read_bytes()
    flags = ("-o", out, "--resume", "--retry-failed")
    result = await command("run", site.url(), *flags, **disk_of(100))
    assert (result.status, out.read_bytes(), list(out.parent.iterdir())) == (1, before, [out])


@unix_only
async def test_killed_child_costs_no_page(serve):
    go = asyncio.Event()
    heavy = {f"/{n}": held(go, HEAVY) for n in range(20)}
    site = await serve({"/": links(*heavy) + HEAVY, **heavy})
    others = set(psutil.Process().children())
    async with acrawl.crawl(site.url(), rate=0, processes=2) as pages:
        await anext(pages)
        children = set(psutil.Process().children()) - others
        for child in children:
            child.suspend()  # so that it dies with pages in hand
        go.set()
        await until(lambda: len(site.paths) == 21)
        for child in filter(psutil.Process.is_running, children):
            child.kill()
        assert [page.text async for page in pages] == ["x" * 1100] * 20
    assert children


@unix_only
async def test_children_end_with_a_killed_crawl(serve, out):
    site = await serve({"/": links("/stuck") + HEAVY, "/stuck": hanging()})
    async with started(site.url(), "-o", out, "--processes=2") as process:
        await until(lambda: line_count(out))
        children = psutil.Process(process.pid).children()
        process.kill()
        await until(lambda: not any(map(is_alive, children)))
    assert children
    assert json.loads(out.read_bytes())["url"] == site.url()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
