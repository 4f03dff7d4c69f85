"""Crawls of many hosts: a thin link, a shared server, the resolver, and a host under strain."""

import asyncio
import time
from collections import Counter

import aiodns
import pytest
from aiohttp import web
from running import PATIENCE, crawled, until
from sites import links
from wire import own_dns

import acrawl
from acrawl.net import resolver
from acrawl.scheduling import limiter, servers
from acrawl.scheduling.limiter import HostLimiter

BARE = {"robots": False, "sitemap_xml": False, "retries": 0}


class Gauge:
    """Counts how many are inside `with`."""

    now = most = 0

    def __enter__(self):
        self.now += 1
        self.most = max(self.most, self.now)

    def __exit__(self, *_):
        self.now -= 1


def named(monkeypatch, sites):
    """A seed with a name of its own for each entry of `sites`."""
    names = own_dns(monkeypatch, {f"host{n}.test:80": site for n, site in enumerate(sites)})
    return [f"http://{name.removesuffix(':80')}/" for name in names]


async def test_a_thin_link_is_not_flooded_into_timeouts(serve, monkeypatch):
    free_at = 0

    async def throttled(request):
        """All answers share 500 KB a second, so 300 at once take six seconds each."""
        nonlocal free_at
        response = web.StreamResponse(headers={"Content-Type": "text/html"})
        await response.prepare(request)
        for _ in range(5):
            free_at = max(free_at, time.monotonic()) + 0.004
            await asyncio.sleep(free_at - time.monotonic())
            await response.write(b" " * 2000)
        return response

    sites = [await serve({"/": throttled}) for _ in range(10)]
    seeds = named(monkeypatch, sites * 30)
    _, summary = await crawled(seeds, timeout=4, outage_wait=0, **BARE)
    assert (summary["read"], summary["errors"]) == (300, {})


@pytest.mark.parametrize("workers", [None, 40])
async def test_hosts_share_a_servers_places_and_wait_without_a_worker(serve, monkeypatch, workers):
    gauge, go = Gauge(), asyncio.Event()

    async def page(request):
        with gauge:
            await go.wait()
            await asyncio.sleep(0.005)
        return links("/a", "/b")

    shared, other = await serve({"*": page}), await serve({"/": links()})
    seeds = named(monkeypatch, [*[shared] * 100, other])
    crawling = asyncio.create_task(crawled(seeds, workers=workers, timeout=200, **BARE))
    await until(lambda: other.paths and gauge.now >= servers.PER_SERVER)
    go.set()
    _, summary = await crawling
    assert (summary["read"], gauge.most) == (301, servers.PER_SERVER)


async def test_per_host_may_ask_for_more_than_a_servers_places(serve):
    gauge, go = Gauge(), asyncio.Event()

    async def page(request):
        with gauge:
            await go.wait()

    site = await serve({"*": page})
    async with acrawl.crawl([site.url(f"/{n}") for n in range(60)], rate=0, per_host=50, **BARE):
        await until(lambda: gauge.now == 50)


async def test_waiting_for_a_server_counts_neither_as_timeout_nor_as_latency(serve, monkeypatch):
    async def page(request):
        await asyncio.sleep(0.1)
        return links()

    monkeypatch.setattr(servers, "PER_SERVER", 2)
    seeds = named(monkeypatch, [await serve({"/": page})] * 50)
    pages, summary = await crawled(seeds, per_host=1, workers=50, timeout=2, **BARE)
    assert (summary["read"], summary["seconds"] > 2.4) == (50, True)
    assert max(page.elapsed_ms for page in pages) < 2000


def slow_dns(monkeypatch, delay_of):
    gauge, answer = Gauge(), aiodns.DNSResolver.getaddrinfo

    async def getaddrinfo(self, host, *arguments, **how):
        with gauge:
            await asyncio.sleep(delay_of(host))
        return await answer(self, host, *arguments, **how)

    monkeypatch.setattr(aiodns.DNSResolver, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr(resolver, "MAX_LOOKUPS", 2)
    return gauge


async def test_lookups_are_bounded_and_waiting_for_one_is_no_timeout(serve, monkeypatch):
    seeds = named(monkeypatch, [await serve({"/": links()})] * 50)
    gauge = slow_dns(monkeypatch, lambda _: 0.1)
    _, summary = await crawled(seeds, workers=50, timeout=2, **BARE)
    assert (summary["read"], gauge.most, summary["seconds"] > 2.4) == (50, 2, True)


async def test_names_that_get_no_answer_hold_up_no_other(serve, monkeypatch):
    site = await serve({"/": links()})
    seeds = named(monkeypatch, [site] * 3)
    slow_dns(monkeypatch, lambda name: 0 if name == "host2.test" else 200)
    async with acrawl.crawl(seeds, timeout=200, **BARE):
        await until(lambda: site.paths)


async def in_flight_at(latency_of, waves=200):
    """How often a host was sent each number of requests at once, with `--per-host 32`."""
    host, sizes = HostLimiter(), Counter()
    for wave in range(waves):
        while (wave or not host.in_flight) and await host.try_acquire(32):
            pass
        size, sent_at = host.in_flight, time.time()
        sizes[size] += 1
        for _ in range(size):
            host.note_latency(sent_at, latency_of(size, wave))
            host.release()
    return sizes


async def test_a_host_that_slows_under_load_gets_less_at_once():
    sizes = await in_flight_at(lambda size, _: 0.1 * max(1, size / 2))
    assert sum(count for size, count in sizes.items() if 2 <= size <= 16) > 180


@pytest.mark.parametrize(
    "latency_of",
    [lambda size, _: 0.002 * size, lambda *_: 3, lambda _, wave: 3 if wave else 0.01],
    ids=["quick under any load", "always slow", "only its home page is quick"],
)
async def test_a_host_that_our_load_does_not_slow_keeps_its_places(latency_of):
    assert (await in_flight_at(latency_of))[32] > 180


async def test_a_crawl_eases_off_a_server_that_answers_one_at_a_time(serve, monkeypatch):
    gauge, seen, cpu = Gauge(), [], asyncio.Lock()

    async def page(request):
        with gauge:
            seen.append(gauge.now)
            async with cpu:
                await asyncio.sleep(0.02)
        return links(*(f"/{n}" for n in range(150))) if request.path == "/" else links()

    monkeypatch.setattr(limiter, "LATENCY_SLACK", 0.03)
    await crawled((await serve({"*": page})).url(), per_host=30, exhaustive=True, **BARE)
    assert sorted(seen[-60:])[30] < 20


async def test_a_long_list_gives_pages_before_it_has_read_every_robots_txt(serve, monkeypatch):
    site = await serve({"/": links()})
    async with acrawl.crawl(named(monkeypatch, [site] * 600), workers=8, sitemap_xml=False):
        await until(lambda: site.paths)
    assert [hit.path for hit in site.log].index("/") < 400


async def test_hosts_that_wait_make_room_for_the_rest_of_a_list(serve, monkeypatch):
    waiting = await serve({"/robots.txt": "User-agent: *\nCrawl-delay: 110"})
    last = await serve({"/": links()})
    async with acrawl.crawl(named(monkeypatch, [*[waiting] * 270, last]), workers=8) as pages:
        async with asyncio.timeout(PATIENCE):
            while not last.paths:
                await anext(pages)
