"""How a crawl treats a host, read from the server's log.

Times are only ever held to a least value: a loaded machine makes a crawl slower, never ruder.
"""

import asyncio
import itertools

import pytest
from running import by_path, crawled, dead_port, hanging, held, until, url_of
from sites import graph, links, pages_of, redirect, reply

import acrawl

#: The server shares the crawl's loop, so a stall can make it log so many requests late.
LOGGED_LATE = 2


def assert_within_rate(log, rate):
    for (first, start), (last, end) in itertools.combinations(enumerate(log), 2):
        assert last - first + 1 <= rate * (end.at - start.at + 0.02) + 2 + LOGGED_LATE


def fan(count, page=None):
    """A home page that links to so many others."""
    paths = [f"/{n}" for n in range(count)]
    return {"/": links(*paths)} | dict.fromkeys(paths, page or links())


def first_then(first, then):
    answers = itertools.chain([first], itertools.repeat(then))
    return lambda request: next(answers)(request)


class Busy:
    """A handler that counts how many requests it holds at once."""

    def __init__(self):
        self.now = self.most = 0
        self.go = asyncio.Event()

    async def __call__(self, request):
        self.now += 1
        self.most = max(self.most, self.now)
        await self.go.wait()
        await asyncio.sleep(0.005)
        self.now -= 1
        return links()


async def test_rate_covers_redirects_retries_robots_and_sitemaps(serve):
    pages = fan(20)
    for n in range(10):
        pages[f"/{n}"] = redirect(f"/to/{n}")
        pages[f"/to/{n}"] = first_then(reply(status=500, Retry_After="0"), reply(links()))
    site = await serve(pages)
    found, summary = await crawled(site.url(), rate=50)
    assert all(page.ok for page in found)
    assert len(site.log) == summary["requests"] == 44
    assert_within_rate(site.log, 50)


async def test_default_rate_is_ten_a_second(serve):
    site = await serve(fan(7))
    async with acrawl.crawl(site.url()) as crawl:
        await crawl.wait()
    assert_within_rate(site.log, 10)


async def test_requests_do_not_bunch_up_after_waiting_for_a_worker(serve):
    busy = await serve(fan(2, reply(links(), delay=0.25)))
    site = await serve(fan(12))
    await crawled([busy.url(), site.url()], rate=40, workers=1)
    assert_within_rate(site.log, 40)


@pytest.mark.parametrize(
    ("delay", "rate", "slower"), [(0.05, 0, 20), (0.05, 99, 20), (0.01, 20, 20)]
)
async def test_slower_of_rate_and_crawl_delay_wins(serve, delay, rate, slower):
    site = await serve(fan(8) | {"/robots.txt": f"User-agent: *\nCrawl-delay: {delay}"})
    await crawled(site.url(), rate=rate)
    assert len(site.paths) == 9
    assert_within_rate(site.log, slower)


async def test_time_in_the_queue_does_not_count_against_the_timeout(serve):
    site = await serve({"/": first_then(reply(status=429, Retry_After="1.2"), reply(links()))})
    (page,), summary = await crawled(site.url(), timeout=1, retries=5)
    assert page.ok
    assert summary["seconds"] > 1


@pytest.mark.parametrize("status", [429, 503])
async def test_plea_pauses_the_whole_host_and_then_slows_it(serve, status):
    plea = first_then(reply(status=status, Retry_After="0.3"), reply(links()))
    site = await serve(fan(10) | {"/0": plea})
    pages, _ = await crawled(site.url(), per_host=1)
    assert [page.status for page in pages] == [200] * 11
    at = next(number for number, hit in enumerate(site.log) if hit.path == "/0")
    assert site.log[at + 1].at - site.log[at].at >= 0.29
    assert_within_rate(site.log[at + 1 :], 32)


async def test_host_that_asks_for_a_day_is_left_alone_and_the_lines_say_so(serve):
    site = await serve(fan(5, reply(status=429, Retry_After="86400")))
    pages, _ = await crawled(site.url(), per_host=1)
    assert site.paths == ["/", "/0"]
    assert ["Retry-After" in page.detail for page in pages[1:]] == [True] * 5


async def most_at_once(crawling, busy, expected):
    """Each handler's peak while none of them answers."""
    task = asyncio.ensure_future(crawling)
    await until(lambda: sum(handler.now for handler in busy) >= expected)
    await asyncio.sleep(0.05)
    peaks = [handler.most for handler in busy]
    for handler in busy:
        handler.go.set()
    await task
    return peaks


async def test_host_gets_its_slots_and_no_more(serve):
    site = await serve(fan(20, busy := Busy()))
    assert await most_at_once(crawled(site.url(), per_host=3), [busy], 3) == [3]
    assert busy.most == 3


async def test_waiting_hosts_share_the_workers_equally(serve):
    busy = [Busy(), Busy()]
    sites = [await serve(fan(20, handler)) for handler in busy]
    crawling = crawled([site.url() for site in sites], workers=6)
    assert await most_at_once(crawling, busy, 6) == [3, 3]


@pytest.mark.parametrize(
    "pages",
    [
        lambda: fan(40, hanging()),
        lambda: {"/robots.txt": hanging()},
        lambda: fan(40) | {"/robots.txt": "User-agent: *\nCrawl-delay: 110"},
        lambda: fan(40, reply(status=429, Retry_After="110")),
    ],
    ids=["slow pages", "slow robots.txt", "Crawl-delay", "Retry-After"],
)
@pytest.mark.parametrize("limit", [{}, {"max_depth": 9}], ids=["", "by level"])
async def test_stuck_host_does_not_hold_up_another(serve, pages, limit):
    stuck, fast = await serve(pages()), await serve(pages_of(graph(30)))
    seeds = [stuck.url(), fast.url()]
    async with acrawl.crawl(seeds, rate=0, workers=4, timeout=110, **limit) as crawl:
        await until(lambda: len(fast.paths) == 30)
        assert crawl.stats.ended is None


async def test_dead_host_gets_the_real_cause_on_every_line_and_holds_up_nobody(serve):
    site = await serve(pages_of(graph(10)))
    with dead_port() as dead:
        seeds = [url_of(dead, f"/dead/{n}") for n in range(200)]
        pages, summary = await crawled([*seeds, site.url()], workers=1, retries=0)
    assert summary["errors"] == {"connect": 200}
    assert "refused" in by_path(pages)["/dead/199"].detail
    assert summary["requests"] == len(site.log) + 1


async def test_crawls_and_fetches_of_a_client_share_one_rate_and_one_robots_txt(serve):
    site = await serve(fan(7))

    async def crawl(client):
        async with client.crawl(site.url()) as pages:
            return await pages.wait()

    async with acrawl.Client(rate=50) as client:
        fetches = (client.fetch(site.url(f"/{n}")) for n in range(7))
        await asyncio.gather(crawl(client), crawl(client), *fetches)
        for n in range(7):
            await client.fetch(site.url(f"/{n}"))
    assert len(site.paths) == 30
    assert [hit.path for hit in site.log].count("/robots.txt") == 1
    assert_within_rate(site.log, 50)


async def test_calls_with_different_rates_do_not_reset_the_limit(serve):
    site = await serve({"/": links()})
    async with acrawl.Client() as client:
        for rate in (20, 25) * 6:
            await client.fetch(site.url(), rate=rate)
    assert_within_rate(site.log, 25)


async def test_fetches_of_a_client_share_the_hosts_slots(serve):
    site = await serve(fan(12, busy := Busy()))
    async with acrawl.Client(rate=0, per_host=2) as client:
        fetches = asyncio.gather(*(client.fetch(site.url(f"/{n}")) for n in range(12)))
        await most_at_once(fetches, [busy], 2)
    assert busy.most == 2


async def test_abandoned_calls_give_their_slots_back(serve):
    site = await serve({"/stuck": held(asyncio.Event(), None), "/": links()})
    async with acrawl.Client(rate=0, per_host=1) as client:
        stuck = [asyncio.create_task(client.fetch(site.url("/stuck"))) for _ in range(3)]
        await until(lambda: site.paths)
        for task in stuck:
            task.cancel()
        await asyncio.wait(stuck)
        assert (await client.fetch(site.url(), deadline=25)).ok


async def test_a_slow_host_holds_up_no_other_under_a_depth_limit(serve):
    answer = asyncio.Event()
    fast = await serve({f"/{n}": links(f"/{n + 1}") for n in range(9)})
    slow = await serve({"/": held(answer, links(fast.url("/3")))})
    fast.pages["/"] = links(slow.url(), "/0")
    options = {"rate": 0, "max_depth": 5, "allow_host": slow.url(), "timeout": 200}
    async with acrawl.crawl(fast.url(), **options) as crawl:
        await until(lambda: "/4" in fast.paths)
        answer.set()
        await crawl.wait()
    assert fast.paths == ["/", *(f"/{n}" for n in range(7))]


@pytest.mark.parametrize("robots_txt", [hanging, str], ids=["silent", "silent pages"])
async def test_many_silent_hosts_do_not_stop_a_healthy_one(serve, robots_txt):
    silent = [await serve({"/robots.txt": robots_txt(), "*": hanging()}) for _ in range(70)]
    healthy = await serve(pages_of(graph(30)))
    async with acrawl.crawl([s.url() for s in (*silent, healthy)], rate=0, timeout=200) as crawl:
        await until(lambda: crawl.stats.read == 30)
    assert not crawl.stats.errors
