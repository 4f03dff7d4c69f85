"""Nothing that a site sends makes a crawl hang or run out of memory."""

import asyncio
import gzip
import json
import sys
import zlib
from unittest import mock

import brotli
import psutil
import pytest
from running import until
from sites import command, links, reply
from wire import OK, crawled, endless, fetched, raw

import acrawl
from acrawl.base.files import zstd
from acrawl.inputs import sitemap_xml
from acrawl.pipeline.parse_cost import is_light

MIB = 2**20


@pytest.fixture
def capped(tmp_path):
    """`acrawl run` where each process has 512 MiB and 30 s of CPU. Gives lines and summary."""
    if sys.platform != "linux":
        pytest.skip("the caps on memory are Linux's")
    import resource

    async def run(site, *args, files=1024):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (512 * MIB, 512 * MIB))
            resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
            resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))

        stats = tmp_path / "stats.json"
        quick = ("--rate", 0, "--retries", 0, "--stats", stats)
        result = await command("run", site.url(), *quick, *args, preexec_fn=cap)
        assert result.status == 0, result.err
        lines = {line["url"].removeprefix(site.origin): line for line in result.records}
        return lines, json.loads(stats.read_text())

    return run


def site_of(pages):
    return {"/": links(*pages), **pages}


def gzip_bomb(mebibytes, start=b""):
    packer = zlib.compressobj(wbits=31)
    head = packer.compress(start) + packer.flush(zlib.Z_FULL_FLUSH)
    return head + (packer.compress(b" " * MIB) + packer.flush(zlib.Z_FULL_FLUSH)) * mebibytes


def brotli_bomb(mebibytes):
    packer, spaces = brotli.Compressor(quality=2, lgwin=24), b" " * MIB
    return b"".join(packer.process(spaces) for _ in range(mebibytes)) + packer.finish()


async def test_bombs_and_endless_streams_are_cut_at_the_size_cap(serve, capped):
    pages = {
        "/gzip": reply(gzip_bomb(2000), Content_Encoding="gzip"),
        "/br": reply(brotli_bomb(520), Content_Encoding="br"),
        "/zstd": reply(zstd.compress(b" " * 10 * MIB) * 200, Content_Encoding="zstd"),
        "/twice": reply(gzip.compress(gzip_bomb(1000)), Content_Encoding="gzip, gzip"),
        "/endless": endless(b"words " * 10_000),
    }
    others = {
        "/layers": reply(gzip_bomb(2000), Content_Encoding="gzip, gzip"),
        "/video": endless(b"x" * 60_000, Content_Type="video/mp4"),
        "/headers": raw(OK + b"X: %s\r\n" % (b"x" * 70_000) + b"\r\n"),
        "/many": raw(OK + b"X: x\r\n" * 1000 + b"\r\n"),
    }
    lines, _ = await capped(await serve(site_of(pages | others)), "--max-size", "1MiB")
    assert {(lines[path]["size"], lines[path]["truncated"]) for path in pages} == {(MIB, True)}
    outcomes = [lines[path]["error"] or lines[path]["skipped"] for path in others]
    assert outcomes == ["body", "not_html", "protocol", "protocol"]


async def test_the_timeout_ends_every_kind_of_drip(serve):
    empty_block = b"\x00\x00\x00\xff\xff"
    pages = {
        "/silent": reply(delay=60),
        "/head": raw(OK, *[b"X"] * 6000),
        "/hints": raw(*[b"HTTP/1.1 103 Early Hints\r\n\r\n"] * 6000),
        "/body": endless(b"x", pause=0.01),
        "/nothing": endless(empty_block * 100, 0.001, empty_block, Content_Encoding="deflate"),
    }
    site = await serve({**pages, "/error": raw(b"HTTP/1.1 404 No\r\n\r\n", *[b"x"] * 6000)})
    lines = await crawled(*map(site.url, site.pages), timeout=0.5, robots=False, sitemap_xml=False)
    assert [lines[path].error for path in site.pages] == ["timeout"] * len(pages) + ["http"]


ATTRIBUTES = " ".join(f"a{n}" for n in range(9000))
COSTLY = {
    "/deep": "<div>" * 400_000,
    "/stray": "<div></b>" * 400_000,
    # A formatting element that is left open is copied into each paragraph after it.
    "/copied": "<p>" + "".join(f"<b id={n}>" for n in range(300)) + "<p>x" * 100_000,
    "/based": f'<base href="/{"x" * 100_000}/">' + links(*range(20_000)),
}


@pytest.mark.parametrize("processes", [1, 2])
async def test_a_costly_page_is_too_complex_and_no_other_is(serve, capped, processes):
    plain = {f"/{n}": links() for n in range(20)}
    site = await serve(site_of(COSTLY | plain))
    lines, _ = await capped(site, "--processes", processes, "--parse-timeout", 1)
    assert {path for path, line in lines.items() if line["error"]} == set(COSTLY)
    assert {lines[path]["error"] for path in COSTLY} == {"too_complex"}


@pytest.mark.parametrize("processes", [1, 2])
async def test_other_pages_flow_while_one_is_stuck(serve, capped, processes):
    plain = {f"/{n}": links() for n in range(20)}
    site = await serve(site_of({"/deep": COSTLY["/deep"]} | plain))
    lines, _ = await capped(site, "--processes", processes, "--parse-timeout", 4)
    assert (len(lines), list(lines)[-1], lines["/deep"]["error"]) == (22, "/deep", "too_complex")


async def test_a_small_page_with_a_huge_tree_is_not_parsed_in_the_main_process(serve):
    site = await serve({"/": f"<p><b {ATTRIBUTES}>" + "<p>x" * 1990})
    async with acrawl.Client(parse_timeout=0.1) as client:
        with mock.patch("acrawl.pipeline.pool.extract_page") as here:
            page = await client.fetch(site.url())
    assert (page.error, here.called) == ("too_complex", False)


async def test_deep_but_sane_nesting_and_a_long_select_are_read(serve):
    site = await serve({"/": "<div>" * 3000 + "<select>" + "<option>x" * 30_000 + "</select>end"})
    assert (await fetched(site, extract="markdown")).text.endswith("x\nend")


async def test_a_page_keeps_all_of_100_000_links(serve, capped):
    site = await serve({"/": links(*(f"/p/{n}" for n in range(100_000)))})
    lines, summary = await capped(site, "--max-pages", 5)
    assert (len(lines), len(lines["/"]["links"])) == (5, 100_000)
    assert summary["left_out"] == {"max_pages": 99_996}


@pytest.mark.parametrize(
    ("href", "options", "reason", "count"),
    [
        (lambda path: "x/", {}, "max_repeats", 6),
        (lambda path: "a/b/", {}, "max_repeats", 6),
        (lambda path: path + "x" * 500, {}, "max_url_length", 9),
        (lambda path: f"/?day={hash(path)}", {"max_variants": 20}, "max_variants", 21),
    ],
)
async def test_a_trap_ends_and_the_summary_says_why(serve, href, options, reason, count):
    site = await serve({"*": lambda request: links(href(request.raw_path))})
    lines = await crawled(site, **options)
    assert (len(lines), lines.stats.left_out) == (count, {reason: 1})


async def test_a_page_limit_stops_the_reading_of_a_huge_index(serve, capped):
    def sitemap(request):
        entries = (f"<url><loc>{request.url}/{n}</loc></url>" for n in range(50_000))
        return f"<urlset>{''.join(entries)}</urlset>"

    maps = {f"/map{n}": sitemap for n in range(20)}
    index = f"<sitemapindex>{''.join(f'<loc>{path}</loc>' for path in maps)}</sitemapindex>"
    site = await serve({"/": links(), "/sitemap.xml": index, **maps})
    lines, _ = await capped(site, "--max-pages", 10)
    assert (len(lines), [path for path in site.paths if path in maps]) == (10, ["/map0"])


async def test_hostile_sitemaps_and_robots_txt_cost_only_themselves(serve, capped):
    long = "/" + "x" * 4000 + "/s"
    maps = {
        "/bomb": reply(gzip_bomb(2000, b"<urlset><loc>/before</loc>")),
        "/frames": reply(gzip.compress(b"") * 200_000),
        "/comments": "<urlset>" + "<!--<loc><![CDATA[" * 200_000,
        long: "<urlset>" + "<loc>a</loc>" * 300_000,
    }
    rules = "".join(
        [
            *(f"Sitemap: {path}\n" for path in maps),
            *(f"User-agent: b{n}\n" for n in range(12_000)),
            *(f"Disallow: /{n}\n" for n in range(12_000)),
        ]
    )
    lines, summary = await capped(await serve({"/": links(), "/robots.txt": rules, **maps}))
    assert list(lines) == ["/", "/before", long[:-1] + "a"]
    assert [sitemap_xml.TOO_LONG in warning for warning in summary["warnings"]] == [True, True]


async def test_more_hosts_than_file_descriptors(serve, capped):
    sites = await asyncio.gather(*(serve({"/": links("/a"), "/a": links()}) for _ in range(200)))
    lines, _ = await capped(*sites[:1], *(site.url() for site in sites[1:]), files=64)
    assert (len(lines), {line["detail"] for line in lines.values()}) == (400, {None})


async def test_a_calendar_ends_and_the_summary_says_why(serve):
    def month(request):
        return f'<a href="/{int(request.path.strip("/")) + 1}/">Next month</a>'

    site = await serve({"/robots.txt": None, "*": month})
    async with acrawl.crawl(site.url("/0/"), rate=0, max_chain=40, sitemap_xml=False) as pages:
        depths = [page.depth async for page in pages]
    assert depths == list(range(41))
    assert pages.stats.summary()["left_out"] == {"max_chain": 1}


@pytest.mark.parametrize(
    ("opening", "light"),
    [
        ("<b>bold</b>", True),
        ("<b {}>", False),
        ('<b x=">" {}>', False),
        ('<b ="x=" >" {}>', False),
        ('<!--<i x="--><B\ty=">"\n{}>', False),
        ("<a {}>", False),
    ],
)
def test_a_page_is_parsed_on_the_loop_only_if_little_of_it_can_be_copied(opening, light):
    attributes = " ".join(f"a{number}" for number in range(3000))
    html = "<p>" + opening.format(attributes) + "<p>A paragraph of some length." * 1500
    assert is_light(html.encode()) is light


async def test_children_start_again_after_a_moment_in_which_none_could(serve, monkeypatch):
    site = await serve({"/": links() + " " * 100_000})
    async with acrawl.Client(rate=0) as client:
        with monkeypatch.context() as patch:
            patch.setattr(sys, "executable", "/no/such/python")
            assert ((await client.fetch(site.url())).ok, client._shared.pool.pids) == (True, [])
        assert (await client.fetch(site.url())).ok
        assert client._shared.pool.pids


async def test_a_page_that_hides_its_nesting_ends_at_the_deadline_in_one_process(serve):
    site = await serve({"/": "<div><!--</div>-->" * 100_000})
    async with acrawl.Client(processes=1, parse_timeout=0.5) as client:
        assert (await client.fetch(site.url())).error == "too_complex"


@pytest.mark.parametrize("padding", [0, 100_000], ids=["light", "heavy"])
async def test_a_host_of_costly_pages_does_not_hold_up_another(serve, padding):
    def next_page(request):
        return links(f"/{int(request.path[1:]) + 1}") + " " * padding

    costly = await serve({"/": links(*range(12)), "/robots.txt": "", "*": "<div>" * 600_000})
    healthy = await serve({"/robots.txt": "", "*": next_page})
    async with acrawl.crawl(
        [costly.url(), healthy.url("/0")], rate=0, parse_timeout=60, exhaustive=True
    ) as crawl:
        await until(lambda: len(costly.paths) > 6)
        before = len(healthy.paths)
        async for _ in crawl:
            if len(healthy.paths) > before + 200:
                break
    assert not crawl.stats.errors


@pytest.mark.skipif(sys.platform == "win32", reason="it suspends a process by a signal")
async def test_time_spent_suspended_does_not_count_against_a_page(serve):
    site = await serve({"/": links("/a") + " " * 100_000, "/a": links() + " " * 100_000})
    async with acrawl.Client(rate=0, parse_timeout=0.5, processes=1) as client:
        await client.fetch(site.url())
        (child,) = map(psutil.Process, client._shared.pool.pids)
        child.suspend()
        asyncio.get_running_loop().call_later(1.5, child.resume)
        assert (await client.fetch(site.url("/a"))).ok
