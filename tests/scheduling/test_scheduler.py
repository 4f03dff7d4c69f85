"""The scheduler without sockets: the test takes the workers' place."""

import asyncio
import time
from contextlib import asynccontextmanager

from multidict import CIMultiDict, CIMultiDictProxy

from acrawl.base.config import Config
from acrawl.base.stats import Stats
from acrawl.base.tasks import Tasks
from acrawl.frontier.admission import Admission
from acrawl.frontier.frontier import Frontier
from acrawl.frontier.known_urls import Outlinks
from acrawl.net.messages import Response
from acrawl.pipeline.draft import fetch_info
from acrawl.scheduling import back_pressure
from acrawl.scheduling.back_pressure import BackPressure
from acrawl.scheduling.discovery import Discovery
from acrawl.scheduling.failures import Failures
from acrawl.scheduling.host_queue import HostQueue
from acrawl.scheduling.hosts import Hosts
from acrawl.scheduling.internal import InternalRequests
from acrawl.scheduling.limiter import HostLimiter, HostLimiters
from acrawl.scheduling.outages import Outages
from acrawl.scheduling.robots import Robots, RobotsCache
from acrawl.scheduling.scheduler import Scheduler

A, B = "https://a.test", "https://b.test"


@asynccontextmanager
async def scheduling(*seeds, **options):
    config = Config(**{"rate": 0, "robots": False, "sitemap_xml": False} | options)
    stats, tasks, queue = Stats(), Tasks(), HostQueue()
    frontier = Frontier(config, Admission(config), queue.put, stats)
    internal = InternalRequests(queue, config.retries)
    robots = Robots(config, RobotsCache(), internal, queue, tasks)
    for seed in seeds:
        frontier.add_seed(seed)
    list(frontier.start())
    yield Scheduler(
        config=config,
        frontier=frontier,
        hosts=Hosts(config, queue, frontier, HostLimiters(lambda _: HostLimiter()), tasks),
        internal=internal,
        back_pressure=BackPressure(queue),
        robots=robots,
        failures=Failures(config, frontier, internal, Outages(config, internal), stats, tasks),
        discovery=Discovery(config, frontier, robots, internal, None, stats, tasks),
        cache=None,
        stand_in=None,
        stats=stats,
        tasks=tasks,
    )
    await tasks.close()


def answer(status=200, body=b"", **headers):
    headers = CIMultiDictProxy(CIMultiDict(headers))
    return Response(status, headers, body=body, sent_at=time.time())


async def available(scheduler):
    """All requests that may leave now."""
    requests = []
    while True:
        taking = asyncio.create_task(scheduler.take())
        for _ in range(20):
            await asyncio.sleep(0)
        if taking.cancel() or not taking.result():
            return requests
        requests.append(taking.result())


def finish(scheduler, request, *links):
    response = request.response or answer()
    assert scheduler.report(request, response)
    scheduler.frontier.finish(request, fetch_info(request, response, None), Outlinks(links), b"{}")


def targets(requests):
    return [request.target for request in requests]


async def test_hosts_take_turns_up_to_their_own_limit():
    seeds = [f"{origin}/{n}" for origin in (A, B) for n in range(3)]
    async with scheduling(*seeds, per_host=2) as scheduler:
        requests = await available(scheduler)
        assert targets(requests) == [f"{A}/0", f"{B}/0", f"{A}/1", f"{B}/1"]
        finish(scheduler, requests[1])
        assert targets(await available(scheduler)) == [f"{B}/2"]


async def test_robots_txt_goes_first_and_a_forbidden_url_is_not_sent():
    async with scheduling(f"{A}/no", f"{A}/yes", robots=True) as scheduler:
        (robots_txt,) = await available(scheduler)
        assert not scheduler.report(robots_txt, answer(body=b"User-agent: *\nDisallow: /no"))
        no, yes = await available(scheduler)
        assert (no.response.skipped, yes.response) == ("robots", None)


async def test_a_redirect_goes_round_again_and_ends_as_a_duplicate():
    async with scheduling(f"{A}/old", f"{A}/new") as scheduler:
        old, new = await available(scheduler)
        finish(scheduler, new)
        assert not scheduler.report(old, answer(301, Location="/new"))
        assert await available(scheduler) == [old]
        assert old.response.skipped == "duplicate"


async def test_a_host_that_waits_for_its_rate_takes_no_worker():
    async with scheduling(f"{A}/1", f"{A}/2", f"{B}/1", rate=0.01, workers=2) as scheduler:
        assert targets(await available(scheduler)) == [f"{A}/1", f"{B}/1"]


async def test_back_pressure_stops_only_the_host_that_filled_the_pipeline():
    async with scheduling(f"{A}/", f"{B}/") as scheduler:
        scheduler.back_pressure.add_page("a.test", back_pressure.MAX_BYTES)
        assert targets(await available(scheduler)) == [f"{B}/"]
        scheduler.back_pressure.remove_page("a.test", back_pressure.MAX_BYTES)
        assert targets(await available(scheduler)) == [f"{A}/"]


async def test_the_crawl_ends_with_its_last_line_and_takes_seeds_until_then():
    async with scheduling(f"{A}/") as scheduler:
        (first,) = await available(scheduler)
        scheduler.frontier.add_seed(f"{B}/")
        finish(scheduler, first, f"{A}/link")
        later = await available(scheduler)
        assert (set(targets(later)), scheduler.tasks.ended.done()) == (
            {f"{A}/link", f"{B}/"},
            False,
        )
        for request in later:
            finish(scheduler, request)
        assert (await scheduler.take(), scheduler.tasks.ended.result()) == (None, None)
