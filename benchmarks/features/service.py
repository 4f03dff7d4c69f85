"""`acrawl serve` under load: single fetches and scrapes, many jobs at once, and many jobs in a row.

The sites are generated and on loopback. They, the service and this script share the machine.
"""

import argparse
import asyncio
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager
from statistics import median

import aiohttp
import psutil
import uvloop

import acrawl
from acrawl.base.tuning import raise_file_limit, tune_process
from benchmarks.harness.server import Web, serve
from benchmarks.harness.sites import free_port, listening

CALLERS = 32
ROUNDS = 5
#: What firecrawl-py sends with `formats=["markdown"]`.
CLIENT_DEFAULTS = {
    **dict.fromkeys(("onlyMainContent", "removeBase64Images", "blockAds", "storeInCache"), True),
    **dict.fromkeys(("mobile", "fastMode"), False),
    "formats": ["markdown"],
    "maxAge": 14_400_000,
    "origin": "python-sdk",
}
Row = tuple[str, str]


class Service:
    def __init__(self, session: aiohttp.ClientSession, pid: int) -> None:
        self.session = session
        self.process = psutil.Process(pid)

    async def call(self, path: str, body: object = None) -> dict:
        async with self.session.request("POST" if body else "GET", path, json=body) as response:
            return await response.json()

    async def finish(self, job: dict) -> None:
        """Read the job's pages to their end, as a client does."""
        async with self.session.get(f"/crawls/{job['id']}/pages") as response:
            async for _ in response.content.iter_any():
                pass

    @property
    def cpu(self) -> float:
        return sum(sum(p.cpu_times()[:2]) for p in (self.process, *self.process.children()))


@asynccontextmanager
async def service() -> AsyncIterator[Service]:
    port = free_port()
    with tempfile.TemporaryDirectory() as data:
        options = (f"--port={port}", f"--data={data}", "--allow-private", "--rate=0", "--quiet")
        with listening([sys.executable, "-m", "acrawl", "serve", *options], port) as process:
            async with aiohttp.ClientSession(
                f"http://127.0.0.1:{port}", raise_for_status=True
            ) as session:
                yield Service(session, process.pid)


async def repeat(action: Callable[[], Awaitable[object]], times: int, callers: int) -> float:
    """Calls a second."""

    async def call(calls: Iterator[int]) -> None:
        for _ in calls:
            await action()

    calls, started = iter(range(times)), time.perf_counter()
    await asyncio.gather(*(call(calls) for _ in range(callers)))
    return times / (time.perf_counter() - started)


async def fetches(url: str, kind: str, times: int) -> list[Row]:
    async def in_library() -> None:
        assert (await client.fetch(url)).ok

    async def in_service() -> None:
        assert (await api.call("/fetch", {"url": url}))["status"] == 200

    async with acrawl.Client(rate=0) as client:
        await repeat(in_library, times // 10, CALLERS)
        library = await repeat(in_library, times, CALLERS)
    async with service() as api:
        await repeat(in_service, times // 10, CALLERS)
        before = api.cpu
        served = await repeat(in_service, times, CALLERS)
        cpu = (api.cpu - before) / times
    return [
        (f"`Client.fetch`, {kind}", f"{library:,.0f} a second"),
        (f"`POST /fetch`, {kind}", f"{served:,.0f} a second, {cpu * 1000:.2f} ms of CPU each"),
    ]


async def scrapes(url: str, kind: str, times: int) -> list[Row]:
    """Both give the page's Markdown. They alternate, so that a drift of the machine hits both."""

    async def fetch() -> None:
        asked = {"url": url, "extract": ["markdown"], "omit": ["text"]}
        assert (await api.call("/fetch", asked))["markdown"]

    async def scrape() -> None:
        assert (await api.call("/v2/scrape", {"url": url, **CLIENT_DEFAULTS}))["data"]["markdown"]

    rounds: dict[Callable, list[tuple[float, float]]] = {fetch: [], scrape: []}
    async with service() as api:
        await repeat(scrape, times // ROUNDS, CALLERS)
        for action in [fetch, scrape] * ROUNDS:
            before = api.cpu
            speed = await repeat(action, times // ROUNDS, CALLERS)
            rounds[action].append((speed, (api.cpu - before) * 1000 / (times // ROUNDS)))
    (own, own_cpu), (other, other_cpu) = (
        map(median, zip(*r, strict=True)) for r in rounds.values()
    )
    return [
        (f"`POST /fetch` with Markdown, {kind}", f"{own:,.0f} a second, {own_cpu:.2f} ms of CPU"),
        (
            f"`POST /v2/scrape`, {kind}",
            f"{other:,.0f} a second ({other / own - 1:+.0%}), {other_cpu:.2f} ms of CPU",
        ),
    ]


async def small_job(api: Service, url: str) -> float:
    await asyncio.sleep(2)
    started = time.perf_counter()
    await api.finish(await api.call("/crawls", {"seeds": [url], "max_pages": 10}))
    return time.perf_counter() - started


async def at_once(seeds: list[str], pages: int, rate: float) -> list[Row]:
    async with service() as api:
        asked = {"max_pages": pages, "rate": rate}
        started, waits = time.perf_counter(), []
        jobs = await asyncio.gather(*(api.call("/crawls", {"seeds": [s], **asked}) for s in seeds))
        ending = asyncio.gather(*map(api.finish, jobs))
        small = asyncio.create_task(small_job(api, seeds[0]))
        while not ending.done():
            sent = time.perf_counter()
            await api.call("/healthz")
            waits.append((time.perf_counter() - sent) * 1000)
            await asyncio.sleep(0.01)
        speed = len(seeds) * pages / (time.perf_counter() - started)
        await small
        listed = (await api.call("/crawls"))["crawls"][1:]
    assert [(job["state"], job["stats"]["read"]) for job in listed] == [("done", pages)] * len(
        seeds
    )
    waits.sort()
    p50, p99 = waits[len(waits) // 2], waits[len(waits) * 99 // 100]
    return [
        (
            f"`/healthz` beside {len(seeds)} jobs on as many hosts, at rate {rate:g}, all read",
            f"p50 {p50:.0f} ms, p99 {p99:.0f} ms, most {waits[-1]:.0f} ms; {speed:,.0f} pages/s",
        ),
        ("A job of 10 pages, started among them", f"done in {await small:.1f} s"),
    ]


async def in_a_row(url: str, jobs: int) -> list[Row]:
    async def run_job() -> None:
        await api.finish(await api.call("/crawls", {"seeds": [url], "max_pages": 10}))

    sizes = []
    async with service() as api:
        for _ in range(5):
            await repeat(run_job, jobs // 5, 8)
            sizes.append(f"{api.process.memory_info().rss / 2**20:.0f}")
    return [(f"Memory after each {jobs // 5:,} of {jobs:,} jobs", ", ".join(sizes) + " MiB")]


async def measure(workloads: list[str], jobs: int) -> AsyncIterator[list[Row]]:
    with serve(Web(2000, 70)) as usual, serve(Web(2000, small=True)) as small:
        if "fetch" in workloads:
            yield await fetches(small.seeds[0], "a page of 1 KB", 10_000)
            yield await fetches(usual.seeds[0], "a usual page", 5_000)
        if "scrape" in workloads:
            yield await scrapes(small.seeds[0], "a page of 1 KB", 5_000)
            yield await scrapes(usual.seeds[0], "a usual page", 2_500)
        if "busy" in workloads:
            healthy = [s for n, s in enumerate(usual.seeds) if usual.web.health(n) == "healthy"]
            yield await at_once(healthy[:50], 100, 10)
            yield await at_once(healthy[:50], 400, 0)
        if "memory" in workloads:
            yield await in_a_row(small.seeds[0], jobs)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["fetch", "scrape", "busy", "memory"])
    parser.add_argument("--jobs", type=int, default=1000, help="for the memory workload")
    print("| Measure | Result |\n|---|---|")
    async for rows in measure(**vars(parser.parse_args())):
        for row in rows:
            print("| {} | {} |".format(*row), flush=True)


if __name__ == "__main__":
    tune_process()  # the library's side gets what the service gives itself
    raise_file_limit()
    uvloop.run(main())
