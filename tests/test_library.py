"""What the library promises the program around it."""

import asyncio
import re
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil
import pytest
from running import PATIENCE, by_path, crawled, hanging, until
from sites import graph, links, pages_of, reply

import acrawl

#: With so many tags a page is extracted in another process.
HEAVY = "<i>x</i>" * 1100


def endless(request):
    return links(*(f"{request.path.rstrip('/')}{n}" for n in range(1, 10)))


def sockets_to(site):
    return [c for c in psutil.Process().net_connections() if c.raddr and c.raddr.port == site.port]


@asynccontextmanager
async def leaving_nothing(site):
    tasks, children = asyncio.all_tasks(), set(psutil.Process().children())
    yield
    ours = [task for task in asyncio.all_tasks() - tasks if "RequestHandler" not in repr(task)]
    assert (ours, sockets_to(site)) == ([], [])
    assert set(psutil.Process().children()) <= children


@pytest.fixture
async def busy_site(serve):
    """Once `/heavy` has come, a request is in flight, a retry is due and a child is running."""
    return await serve(
        {
            "/": links("/stuck", "/failing", "/heavy"),
            "/stuck": hanging(),
            "/failing": reply(status=500, Retry_After="100"),
            "/heavy": HEAVY,
        }
    )


@pytest.mark.parametrize("way_out", ["break", "exception", "cancel"])
async def test_leaving_early_leaves_no_task_socket_or_process(busy_site, way_out):
    async def use():
        async with acrawl.crawl(busy_site.url(), rate=0, processes=2) as pages:
            async for page in pages:
                if page.url.endswith("/heavy"):
                    assert psutil.Process().children()
                    assert sockets_to(busy_site)
                    if way_out == "break":
                        break
                    if way_out == "exception":
                        raise KeyError
                    asyncio.current_task().cancel()

    async with leaving_nothing(busy_site):
        (outcome,) = await asyncio.gather(use(), return_exceptions=True)
    expected = {"break": type(None), "exception": KeyError, "cancel": asyncio.CancelledError}
    assert type(outcome) is expected[way_out]


async def test_cancelling_at_any_step_leaves_nothing(serve):
    site = await serve(pages_of(graph(20)))
    for steps in range(0, 40, 2):
        async with leaving_nothing(site):
            task = asyncio.create_task(crawled(site.url()))
            for _ in range(steps):
                await asyncio.sleep(0)
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task


async def test_closing_a_client_ends_its_calls(busy_site):
    async with leaving_nothing(busy_site):
        async with acrawl.Client(rate=0) as client:
            call = asyncio.create_task(client.fetch(busy_site.url("/stuck")))
            await until(lambda: busy_site.paths)
        with pytest.raises(RuntimeError, match="closed"):
            await call


async def test_slow_consumer_stops_the_crawl_and_loses_nothing(serve):
    site = await serve({"*": endless})
    async with acrawl.crawl(site.url(), rate=0, max_pages=600, sitemap_xml=False) as pages:
        await until(lambda: pages.limited_by == "the reader")
        await asyncio.sleep(0.3)
        assert len(site.paths) < 400
        assert len(by_path([page async for page in pages])) == 600


async def test_slow_consumer_does_not_make_the_crawl_open_every_host(serve, monkeypatch):
    monkeypatch.setattr("acrawl.scheduling.hosts.MIN_OPEN_HOSTS", 2)
    monkeypatch.setattr("acrawl.scheduling.hosts.HOSTS_PER_WORKER", 2)
    sites = [await serve({"*": endless}) for _ in range(20)]
    seeds = [site.url() for site in sites]
    async with acrawl.crawl(seeds, rate=0, robots=False, workers=1) as pages:
        await until(lambda: pages.limited_by == "the reader")
        await asyncio.sleep(0.05)
        assert len(pages._engine.hosts) < 10


async def test_deadline_covers_waiting_and_gives_a_page(busy_site):
    async with leaving_nothing(busy_site):
        for path in ("/stuck", "/failing"):
            page = await acrawl.fetch(busy_site.url(path), deadline=0.2, extract=["markdown"])
            assert (page.url, page.error, page.ok) == (busy_site.url(path), "timeout", False)
    fetched = await acrawl.fetch(busy_site.url(), extract=["markdown"])
    assert list(page.to_dict()) == list(fetched.to_dict())


async def test_failed_page_or_invalid_url_is_a_page(serve):
    site = await serve()
    assert (await acrawl.fetch(site.url())).status == 404
    for url in ("", "http://[bad", "mailto:a@site.test", "\ud800://"):
        assert (await acrawl.fetch(url)).error == "invalid_url"


async def test_bad_option_raises_before_any_request(serve):
    site = await serve()
    with pytest.raises(acrawl.OptionError, match="did you mean max_pages"):
        acrawl.crawl(site.url(), max_page=3)
    with pytest.raises(acrawl.OptionError, match="deadline"):
        await acrawl.fetch(site.url(), deadline=0)
    assert site.log == []


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("reads_on", [True, False])
async def test_failing_output_raises_however_late_the_reader_is(serve, reads_on):
    site = await serve({"/": links()})

    async def read_slowly():
        async with acrawl.crawl(site.url(), rate=0, output="/dev/full") as pages:
            async for _ in pages:
                await asyncio.sleep(0.2)
                if not reads_on:
                    break

    with pytest.raises(acrawl.OutputError, match="No space left"):
        await read_slowly()


async def test_output_holds_every_page_that_was_seen_before_a_break(serve, tmp_path):
    site = await serve(pages_of(graph(50)))
    async with acrawl.crawl(site.url(), rate=0, output=tmp_path / "c.jsonl") as pages:
        seen = [await anext(pages) for _ in range(5)]
    assert list(acrawl.load(tmp_path / "c.jsonl"))[:5] == seen


async def test_fetched_page_has_a_dom_and_a_crawled_one_says_how_to_get_it(serve):
    site = await serve({"/": reply(b"<p class=a>\xe9", Content_Type="text/html; charset=latin1")})
    assert (await acrawl.fetch(site.url())).dom.css_first(".a").text() == "é"
    (page,), _ = await crawled(site.url())
    with pytest.raises(AttributeError, match="extract="):
        page.dom  # noqa: B018


async def test_calls_of_a_client_share_connections_and_never_cookies(serve):
    peers = set()

    def note(request):
        peers.add(request.transport.get_extra_info("peername"))
        return reply(links(), Set_Cookie="a=1")(request)

    site = await serve({"/": note})
    async with acrawl.Client(rate=0) as client:
        for _ in range(3):
            await client.fetch(site.url())
    assert len(peers) == 1
    assert not any("Cookie" in hit.headers for hit in site.log)


SCRIPT = """
import asyncio, logging, signal, sys
import acrawl

def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    return handlers, list(logging.root.handlers), logging.root.level

async def main():
    before = state()
    async with acrawl.crawl(sys.argv[1], rate=0, processes=2) as pages:
        count = len([page async for page in pages])
        assert state() == before
    print(count, type(asyncio.get_running_loop()).__module__, "uvloop" in sys.modules)

asyncio.run(main())
"""


async def test_script_without_a_main_guard_runs_once_on_its_own_loop_in_silence(serve, tmp_path):
    site = await serve({"/": links("/heavy", "/gone"), "/heavy": HEAVY})
    (script := tmp_path / "script.py").write_text(SCRIPT)
    arguments = [sys.executable, "-W", "error", script, site.url()]
    done = await asyncio.to_thread(
        subprocess.run, arguments, capture_output=True, text=True, timeout=PATIENCE
    )
    count, loop, has_uvloop = done.stdout.split() or pytest.fail(done.stderr)
    assert (count, loop.partition(".")[0]) == ("3", "asyncio")
    assert has_uvloop == "False"
    assert done.stderr == ""


async def test_a_client_says_that_it_cannot_be_used_on_another_loop(serve):
    site = await serve({"/": links()})
    async with acrawl.Client() as client:
        with pytest.raises(RuntimeError, match="the loop that opened it"):
            await asyncio.to_thread(asyncio.run, client.fetch(site.url()))
        assert (await client.fetch(site.url())).ok


def test_a_crawl_whose_whole_numbers_became_floats_loads(tmp_path):
    path = tmp_path / "filtered.jsonl"
    path.write_text('{"url":"http://a.test/","final_url":"http://a.test/","status":200.0}\n')
    assert [repr(page.status) for page in acrawl.load(path)] == ["200"]


def test_a_changed_page_gives_its_new_values():
    page = acrawl.parse("<title>old</title><a href=/a>a</a>")
    keys = list(page.to_dict())
    page.title = "x"
    page.links.clear()
    assert (page.to_dict()["title"], page.to_dict()["links"]) == ("x", [])
    assert (list(page.to_dict()), b'"title":"x"' in page.to_json()) == (keys, True)


async def test_a_bug_in_extraction_is_named_as_one(serve, monkeypatch):
    monkeypatch.setattr("acrawl.content.html.parts.meta_part", None)
    site = await serve({"/": links()})
    async with acrawl.crawl(site.url(), rate=0) as crawl:
        page = await anext(crawl)
    assert (page.error, crawl.stats.warnings) == ("internal", [page.detail])
    assert re.match(r"A bug in acrawl, at acrawl/extract\.py:\d+ in \w+: TypeError", page.detail)
