"""A host or a network that goes away must not turn the queue into error lines."""

import asyncio
import ssl
from contextlib import ExitStack

import pytest
import trustme
from aiohttp import web
from running import by_path, crawled, dead_port, hanging, held, until, url_of
from sites import command, links, reply
from wire import raw

import acrawl

PATHS = [f"/{n}" for n in range(12)]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "crawl.jsonl"


def failing_site():
    """Pages whose crawl stops halfway, where the test takes the site down."""
    return {"/": links(*PATHS), **dict.fromkeys(PATHS[:4], links()), "*": hanging()} | {
        "/robots.txt": "",
        "/sitemap.xml": "",
    }


async def take_down(site):
    await until(lambda: set(site.paths) & set(PATHS[4:]))
    await site.stop()
    site.pages["*"] = links()


async def test_site_that_comes_back_loses_no_page(serve):
    site = await serve(failing_site())
    async with acrawl.crawl(site.url(), rate=0, per_host=1, retries=1) as crawl:
        await take_down(site)
        before = crawl.stats.requests
        await until(lambda: crawl.stats.requests > before + 3)  # more than its retries
        await site.start(port=site.port)
        assert [page.ok async for page in crawl] == [True] * 13


async def test_sign_in_page_with_another_certificate_is_an_outage_too(serve, tmp_path):
    contexts = [ssl.create_default_context(ssl.Purpose.CLIENT_AUTH) for _ in range(2)]
    for context in contexts:
        (authority := trustme.CA()).issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    site = await serve(failing_site(), ssl=contexts[1])
    async with acrawl.crawl(site.url(), rate=0, per_host=1, ca_file=tmp_path / "ca.pem") as crawl:
        await take_down(site)
        await site.start(port=site.port, ssl=contexts[0])
        before = crawl.stats.requests
        await until(lambda: crawl.stats.requests > before + 1)
        await site.stop()
        await site.start(port=site.port, ssl=contexts[1])
        assert [page.ok async for page in crawl] == [True] * 13


async def test_lasting_outage_stops_the_command_with_its_queue_unwritten(serve, out):
    site = await serve(failing_site())
    flags = ("--rate=0", "--per-host=1", "--retries=1", "--outage-wait=0.2", "-o", out)
    result, _ = await asyncio.gather(command("run", site.url(), *flags), take_down(site))
    assert result.status == 1
    assert "--resume" in result.err
    assert [page.ok for page in acrawl.load(out)] == [True] * 5
    await site.start(port=site.port)
    await crawled(site.url(), output=out, resume=True)
    assert [page.ok for page in by_path(acrawl.load(out)).values()] == [True] * 13


async def test_resuming_during_an_outage_changes_nothing(serve, out):
    site = await serve({"*": links(*PATHS)})
    await crawled(site.url(), output=out, max_pages=3)
    before = out.read_bytes()
    await site.stop()
    _, summary = await crawled(site.url(), output=out, resume=True, outage_wait=0.1, retries=0)
    assert "--resume" in summary["stopped"]
    assert out.read_bytes() == before


@pytest.mark.parametrize("to_file", [False, True])
async def test_without_a_file_or_without_patience_every_url_gets_a_line(serve, out, to_file):
    site = await serve(failing_site())
    options = {"output": out, "outage_wait": 0} if to_file else {"outage_wait": 0.1}
    (pages, summary), _ = await asyncio.gather(
        crawled(site.url(), per_host=1, retries=0, **options), take_down(site)
    )
    assert (len(by_path(pages)), summary["errors"], summary["stopped"]) == (
        13,
        {"connect": 8},
        None,
    )


async def test_host_that_dies_is_left_for_resume_while_others_finish(serve, out):
    site, healthy = await serve(failing_site()), await serve({"/": links()})
    seeds, options = [healthy.url(), site.url()], {"output": out, "per_host": 1, "retries": 0}
    (pages, summary), _ = await asyncio.gather(
        crawled(seeds, outage_wait=0.1, **options), take_down(site)
    )
    assert ([page.ok for page in pages], summary["left_out"]) == ([True] * 6, {"outage": 8})
    assert f"127.0.0.1:{site.port} stopped answering" in summary["stopped"]
    await site.start(port=site.port)
    await crawled(seeds, resume=True, **options)
    assert [page.ok for page in acrawl.load(out)] == [True] * 14


def hang_up(request):
    request.transport.close()
    return web.Response()


WAYS_OF_NOT_ANSWERING = {
    "closes": hang_up,
    "garbage": raw(b"SSH-2.0-OpenSSH\r\n\r\n"),
    "hangs": hanging,
    "cut": raw(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n<p>"),
    "500": reply(status=500),
    "502": reply(status=502),
    "429": reply(status=429, Retry_After="0"),
    "challenge": reply(status=403, cf_mitigated="challenge"),
}


class Flaky:
    """A site that fails in one way from its fifth page on, until `is_back`."""

    def __init__(self, way):
        self.failure = hanging() if way is hanging else way
        self.served, self.failed, self.is_back = 0, 0, False

    def __call__(self, request):
        if self.served >= 5 and not self.is_back:
            self.failed += 1
            return self.failure(request)
        self.served += request.path not in ("/robots.txt", "/sitemap.xml")
        return links(*PATHS)


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("acrawl.scheduling.retries.back_off", lambda failures: 0.01)
    monkeypatch.setattr("acrawl.scheduling.limiter.SLOWEST_RATE", 32)


@pytest.mark.parametrize("way", WAYS_OF_NOT_ANSWERING)
async def test_any_way_of_not_answering_is_waited_out(serve, quick_retries, way):
    site = await serve({"*": (flaky := Flaky(WAYS_OF_NOT_ANSWERING[way]))})
    async with acrawl.crawl(site.url(), rate=0, timeout=1, retries=1) as crawl:
        await until(lambda: flaky.failed > 9)
        await asyncio.sleep(0.5)
        flaky.is_back = True
        assert [page.ok async for page in crawl] == [True] * 13


@pytest.mark.parametrize(
    "way", [*WAYS_OF_NOT_ANSWERING.values(), reply(status=503, Retry_After="3600")]
)
async def test_any_lasting_outage_leaves_the_queue_unwritten(serve, quick_retries, out, way):
    site = await serve({"*": (flaky := Flaky(way))})
    pages, summary = await crawled(site.url(), output=out, timeout=1, retries=1, outage_wait=0.1)
    assert ([page.ok for page in pages], bool(summary["stopped"])) == ([True] * 5, True)
    flaky.is_back = True
    await crawled(site.url(), output=out, resume=True)
    assert [page.ok for page in by_path(acrawl.load(out)).values()] == [True] * 13


@pytest.mark.parametrize("way", ["closes", "500", "garbage"])
async def test_pages_that_fail_on_a_working_site_get_their_lines(serve, quick_retries, out, way):
    site = await serve({"/": links(*PATHS), "/robots.txt": "", "*": WAYS_OF_NOT_ANSWERING[way]})
    pages, summary = await crawled(site.url(), output=out, sitemap_xml=False)
    assert (sum(bool(page.error) for page in pages), summary["stopped"]) == (12, None)


@pytest.mark.parametrize("way", ["closes", "502"])
async def test_a_static_robots_txt_does_not_vouch_for_a_dead_site(serve, quick_retries, out, way):
    site = await serve({"*": Flaky(WAYS_OF_NOT_ANSWERING[way]), "/robots.txt": ""})
    pages, summary = await crawled(site.url(), output=out, outage_wait=0.1)
    assert ([page.ok for page in pages], bool(summary["stopped"])) == ([True] * 5, True)


async def test_a_robots_txt_that_is_not_obeyed_may_fail(serve, quick_retries, out):
    pages = {"/robots.txt": reply(status=500), "/sitemap.xml": "<urlset><loc>/a</loc></urlset>"}
    site = await serve(pages | {"*": links()})
    found, summary = await crawled(site.url(), output=out, robots=False, outage_wait=0.1)
    assert (list(by_path(found)), summary["stopped"]) == (["/", "/a"], None)


async def test_robots_txt_that_fails_on_resume_is_an_outage(serve, quick_retries, out):
    site = await serve({"*": links(*PATHS)})
    await crawled(site.url(), output=out, max_pages=3)
    before, site.pages["/robots.txt"] = out.read_bytes(), reply(status=502)
    site.log.clear()
    _, summary = await crawled(site.url(), output=out, resume=True, outage_wait=0.1)
    assert (out.read_bytes(), site.paths) == (before, [])
    assert "502" in summary["stopped"]


class Network:
    """One site that answers, and hosts that are only tried once it has."""

    async def build(self, serve, stack, count):
        self.go = asyncio.Event()
        self.holders = [stack.enter_context(dead_port()) for _ in range(count)]
        self.urls = [url_of(holder) for holder in self.holders]
        self.first = await serve({"/": links(*self.urls)})
        return self

    def crawl(self, **options):
        async def wait(url, page, context):
            await self.go.wait()

        options |= {"allow_host": self.urls, "handlers": {self.first.url(): wait}}
        return acrawl.crawl(self.first.url(), rate=0, retries=0, max_depth=1, **options)


async def test_hosts_that_were_never_reached_wait_for_the_network_too(serve, out):
    with ExitStack() as stack:
        network = await Network().build(serve, stack, 12)
        async with network.crawl(output=out, outage_wait=0.1) as crawl:
            await until(lambda: crawl.stats.requests == 2)
            await network.first.stop()
            network.go.set()
            stats = await crawl.wait()
    assert stats.stopped
    assert stats.errors.total() <= 2


async def test_dead_hosts_on_a_working_network_get_their_lines(serve, out):
    with ExitStack() as stack:
        network = await Network().build(serve, stack, 12)
        network.go.set()
        async with network.crawl(output=out) as crawl:
            stats = await crawl.wait()
    assert (stats.errors, stats.stopped) == ({"connect": 12}, None)
    assert len(network.first.log) < 6


async def test_dead_hosts_do_not_wait_for_a_slow_one_to_vouch_for_the_network(serve):
    slow = await serve({"/robots.txt": "User-agent: *\nCrawl-delay: 110", "*": links("/next")})
    go = asyncio.Event()
    with ExitStack() as stack:
        dead = [url_of(stack.enter_context(dead_port())) for _ in range(8)]
        fast = await serve({"/": held(go, links(*dead))})
        seeds = [slow.url(), fast.url()]
        async with acrawl.crawl(seeds, rate=0, retries=0, allow_host=dead) as crawl:
            await anext(crawl)
            go.set()
            await until(lambda: crawl.stats.errors["connect"] == 8)
            assert slow.paths == ["/"]
