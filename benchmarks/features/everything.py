"""Every part, command, library call, service route and MCP tool, at one size and at ten times it.

The pages are Debian's documentation, which nothing was tuned to, or a generated site. Growth is the
CPU time of the large run over that of the small one: above 10, it grows faster than its input.
"""

import argparse
import asyncio
import random
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import mcp
import psutil

import acrawl
from acrawl.base.page import PARTS
from benchmarks.features.service import repeat, service
from benchmarks.harness.measure import Sampler, Usage, measure
from benchmarks.harness.server import Web, serve
from benchmarks.harness.sites import DEBIAN, serve_folder

SITES = ("git", "apache", "handbook")
SAMPLED_PAGES = 50
CALLERS = 8

# Each runs in a folder that has the seeds, and the files of those before it.
RUN = "run seeds.txt --rate=0 --max-pages={pages}"
COMMANDS = {
    "--help": "--help",
    "fetch": "fetch {url}",
    "run": f"{RUN} -o plain.jsonl",
    "run, every part": f"{RUN} -o crawl.jsonl --extract={','.join(PARTS)}",
    "run --resume": f"{RUN} -o crawl.jsonl --resume",
    "run --since": f"{RUN} --since=plain.jsonl",
    "read, CSV": "read urls.csv --rate=0 -o read.csv",
    "read, XLSX": "read urls.csv --rate=0 -o read.xlsx",
    **{
        f"sitemap, {name}": f"sitemap crawl.jsonl --format={name}"
        for name in ("tree", "json", "flat", "xml")
    },
    **{f"report, {name}": f"report crawl.jsonl -o report.{name}" for name in ("html", "json")},
    **{
        f"export, {name}": f"export crawl.jsonl --to={name} -o export-{name}"
        for name in ("chunks", "markdown", "llms-txt", "llms-full", "csv", "parquet")
    },
}
PROGRAM = """
import asyncio, pathlib, acrawl
seeds = pathlib.Path("seeds.txt")
urls = pathlib.Path("urls.csv").read_text().split()[1:]
async def main():
    {}
asyncio.run(main())
"""
CALLS = {
    "crawl": """async with acrawl.crawl(seeds, rate=0, max_pages=len(urls)) as pages:
        async for page in pages: pass""",
    "Client.fetch, in turn": """async with acrawl.Client(rate=0) as client:
        for url in urls: await client.fetch(url)""",
    "fetch, a tenth of the pages": "for url in urls[::10]: await acrawl.fetch(url, rate=0)",
    "read": "await acrawl.read(urls, rate=0)",
    "load": 'for page in acrawl.load("crawl.jsonl"): pass',
    "parse": 'for page in acrawl.load("crawl.jsonl"): acrawl.parse(page.html or "", page.url)',
    "SiteMap": 'acrawl.SiteMap.from_pages(acrawl.load("crawl.jsonl"))',
}
VIEWS = (
    *("pages", "pages?offset=50&limit=1"),
    *(f"sitemap?format={name}" for name in ("tree", "json", "flat", "xml")),
    *(f"report?format={name}" for name in ("html", "json")),
)

Results = dict[str, Usage]


class Workload:
    """A crawl of so many pages, and a folder for its files."""

    def __init__(self, seeds: list[str], pages: int, folder: Path) -> None:
        self.seeds, self.pages, self.folder = seeds, pages, folder
        self.urls: list[str] = []

    async def prepare(self) -> None:
        async with acrawl.crawl(self.seeds, rate=0, max_pages=self.pages) as pages:
            self.urls = [page.url async for page in pages]
        if len(self.urls) < self.pages:
            raise SystemExit(f"The site has only {len(self.urls):,} pages.")
        self.folder.mkdir()
        (self.folder / "seeds.txt").write_text("\n".join(self.seeds))
        (self.folder / "urls.csv").write_text("\n".join(["url", *self.urls]))

    def python(self, *arguments: str) -> Usage:
        usage = measure([sys.executable, *arguments], cwd=self.folder)
        assert usage.status == 0, (arguments, usage.stderr)
        return usage


def part_cost(part: str | None, pages: list[bytes]) -> float:
    """Milliseconds of CPU a page to parse it, find its links, and extract this part alone."""
    wanted = [part] if part else []
    parse = partial(acrawl.parse, extract=wanted, omit=PARTS.keys() - wanted)
    parse(pages[0])
    started = time.process_time()
    for page in pages:
        parse(page)
    return (time.process_time() - started) * 1000 / len(pages)


def sample(site: str) -> list[bytes]:
    paths = random.Random(0).sample(sorted(DEBIAN[site].rglob("*.html")), SAMPLED_PAGES)
    return [path.read_bytes() for path in paths]


def print_parts() -> None:
    samples = [sample(site) for site in SITES]
    large = sorted(samples[-1], key=len)[-5:]
    samples += [large, [page * 10 for page in large]]
    names = (*SITES, "large pages", "each repeated 10 times")
    print_row("Part, CPU ms a page", *names, heading=True)
    print_row("(KiB a page)", *(f"{sum(map(len, s)) / len(s) / 1024:.0f}" for s in samples))
    for part in (None, *PARTS):
        print_row(part or "(links alone)", *(f"{part_cost(part, s):.2f}" for s in samples))


async def commands(work: Workload) -> Results:
    fill = {"pages": work.pages, "url": work.seeds[0]}
    return {
        name: work.python("-m", "acrawl", *command.format(**fill).split())
        for name, command in COMMANDS.items()
    }


async def library(work: Workload) -> Results:
    return {name: work.python("-c", PROGRAM.format(code)) for name, code in CALLS.items()}


def cpu_of(server: psutil.Process) -> float:
    """With that of its children, running or ended."""
    own = sum(server.cpu_times()[:4])
    return own + sum(sum(child.cpu_times()[:2]) for child in server.children())


async def watch(server: psutil.Process, action: Awaitable[object]) -> Usage:
    """What a running server spends on an action."""
    sampler = Sampler(server.pid, None)
    sampler.find_children()
    sampler.start()
    cpu, started = cpu_of(server), time.perf_counter()
    try:
        await action
        wall, cpu = time.perf_counter() - started, cpu_of(server) - cpu
    finally:
        sampler.done.set()
    sampler.join()
    at_the_end = sum(map(sampler.sample, sampler.cpu))  # a quick action ends before any sample
    return Usage(wall, cpu, max(sampler.memory, at_the_end), 0, False, "")


async def for_each(urls: list[str], action: Callable[[str], Awaitable[object]]) -> None:
    left = iter(urls)
    await repeat(lambda: action(next(left)), len(urls), CALLERS)


async def routes(work: Workload) -> Results:
    async def get(path: str) -> None:
        async with api.session.get(path) as response:
            async for _ in response.content.iter_any():
                pass

    async def crawl() -> None:
        job.update(await api.call("/crawls", {"seeds": work.seeds, "max_pages": work.pages}))
        await api.finish(job)

    async def act(method: str, path: str) -> None:
        (await api.session.request(method, f"/crawls/{job['id']}{path}")).release()

    job: dict[str, str] = {}
    async with service() as api:
        cost = partial(watch, api.process)
        results = {"POST /crawls, to its end": await cost(crawl())}
        fetches = for_each(work.urls, lambda url: api.call("/fetch", {"url": url}))
        results["POST /fetch, each page"] = await cost(fetches)
        for view in VIEWS:
            results[f"GET /crawls/ID/{view}"] = await cost(get(f"/crawls/{job['id']}/{view}"))
        for path in ("/", "/crawls", "/crawls/ID", "/healthz", "/metrics", "/openapi.json"):
            again = partial(get, path.replace("ID", job["id"]))
            results[f"GET {path}, 100 times"] = await cost(repeat(again, 100, 1))
        for method, path in (("POST", "/cancel"), ("POST", "/resume"), ("DELETE", "")):
            results[f"{method} /crawls/ID{path}"] = await cost(act(method, path))
    return results


async def tools(work: Workload) -> Results:
    async def call(tool: str, **arguments: object) -> None:
        result = await client.call_tool(tool, arguments)
        assert tool == "fetch" or not result.is_error, result.content

    arguments = ["-m", "acrawl", "mcp", "--rate=0", "--allow-private"]
    async with mcp.Client(
        mcp.StdioServerParameters(command=sys.executable, args=arguments)
    ) as client:
        [server] = [child for child in psutil.Process().children() if "mcp" in child.cmdline()]
        cost, pages = partial(watch, server), work.pages
        return {
            "fetch, each page": await cost(for_each(work.urls, lambda u: call("fetch", url=u))),
            "crawl": await cost(call("crawl", seeds=work.seeds, max_pages=pages)),
            "sitemap": await cost(call("sitemap", url=work.seeds[0], max_pages=pages)),
        }


def print_row(*cells: str, heading: bool = False) -> None:
    line = f"| {' | '.join(cells)} |"
    print(f"\n{line}\n{'|---' * len(cells)}|" if heading else line, flush=True)


def figures(usage: Usage) -> list[str]:
    # A process may end before its first sample.
    memory = f"{usage.memory / 2**20:.0f}" if usage.memory else "-"
    return [f"{usage.cpu:.2f}", f"{usage.wall:.2f}", memory]


def print_table(title: str, sizes: list[int], small: Results, large: Results) -> None:
    columns = [name for n in sizes for name in (f"{n:,} pages: CPU s", "Wall s", "MiB")]
    print_row(title, *columns, "Growth", heading=True)
    for name, usage in small.items():
        growth = f"{large[name].cpu / usage.cpu:.1f}" if usage.cpu >= 0.02 else "-"
        print_row(name, *figures(usage), *figures(large[name]), growth)


@contextmanager
def serve_site(site: str, pages: int) -> Iterator[list[str]]:
    """Give the site's seeds."""
    if site == "generated":
        with serve(Web(pages)) as served:
            yield served.seeds
    else:
        with serve_folder(DEBIAN[site]) as url:
            homes = sorted(DEBIAN[site].glob("*/index.html"))  # one for each language
            yield [f"{url}{home.parent.name}/index.html" for home in homes]


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--site", choices=("apache", "handbook", "generated"), default="apache")
    parser.add_argument("--pages", type=int, default=100, help="in the small crawl")
    parser.add_argument("--no-parts", action="store_true", help="leave out the table of parts")
    asked = parser.parse_args()
    if not asked.no_parts:
        print_parts()
    sizes = [asked.pages, asked.pages * 10]
    with serve_site(asked.site, sizes[1]) as seeds, tempfile.TemporaryDirectory() as folder:
        workloads = [Workload(seeds, pages, Path(folder, str(pages))) for pages in sizes]
        for work in workloads:
            await work.prepare()
        groups = {"Command": commands, "Library": library, "Route": routes, "MCP tool": tools}
        for title, group in groups.items():
            print_table(title, sizes, *[await group(work) for work in workloads])


if __name__ == "__main__":
    asyncio.run(main())
