"""One broad crawl on 1, 2 and 4 Dask workers, and what a billion pages need at that pace."""

import json
import math
import tempfile
from dataclasses import dataclass
from pathlib import Path

import acrawl
from benchmarks.harness.measure import Usage, measure
from benchmarks.harness.server import Served, Web, serve
from benchmarks.races.bounds import worst_excess
from benchmarks.races.crawlers import ACRAWL

# Slow enough that four workers are still waiting, not computing, on two cores.
WEB = Web(pages=20, hosts=400, latency=0.4, log_requests=True)
WORKERS = (1, 2, 4)
TARGET = 0.85
BILLION = 10**9
DAY = 86_400
DEFAULTS = acrawl.Config()


@dataclass
class Run:
    workers: int
    pages: int
    #: From the moment that the cluster is up, to the last line.
    seconds: float
    usage: Usage
    written: int
    downloaded: int
    excess: float

    @property
    def speed(self) -> float:
        return self.pages / self.seconds


def crawl(served: Served, workers: int) -> Run:
    # A dead host's timeouts take as long on any number of workers, and would be all that is seen.
    seeds = [seed for host, seed in enumerate(served.seeds) if WEB.health(host) == "healthy"]
    with tempfile.TemporaryDirectory() as name:
        parts, stats = Path(name, "parts"), Path(name, "stats.json")
        cluster = ["--dask", "local", "--processes", str(workers)]
        cluster += ["--workers", "64"]  # so that waiting, not CPU, sets the pace
        usage = measure([ACRAWL, "run", "-q", *cluster, "-o", parts, "--stats", stats, *seeds])
        if usage.status:
            raise SystemExit(usage.stderr)
        urls = [page.url for page in acrawl.load(parts) if page.ok]
        if not len(urls) == len(set(urls)) == len(seeds) * WEB.pages:
            raise SystemExit(f"{workers} workers did not read every page once.")
        summary = json.loads(stats.read_text())
        written = sum(part.stat().st_size for part in parts.glob("part-*"))
    excess = worst_excess(served.take_log(), DEFAULTS.rate)
    return Run(workers, len(urls), summary["seconds"], usage, written, summary["bytes"], excess)


def share_of_linear(run: Run, first: Run) -> float:
    return run.speed / (first.speed * run.workers)


def print_runs(runs: list[Run]) -> None:
    print("| Workers | Crawl | With start-up | Pages/s | Of linear | CPU | Memory | Rate kept |")
    print("|---|---|---|---|---|---|---|---|")
    for run in runs:
        print(
            f"| {run.workers} | {run.seconds:.1f} s | {run.usage.wall:.1f} s | {run.speed:,.0f} "
            f"| {share_of_linear(run, runs[0]):.0%} | {run.usage.cpu:.1f} s "
            f"| {run.usage.memory / 2**20:,.0f} MiB | {'yes' if run.excess <= 0 else 'NO'} |"
        )
    worst = min(share_of_linear(run, runs[0]) for run in runs)
    verdict = "met" if worst >= TARGET else "MISSED"
    print(f"\n{runs[0].pages:,} pages. The target of {TARGET:.0%} of linear is {verdict}.")


def print_billion(runs: list[Run]) -> None:
    first, last = runs[0], runs[-1]
    speed, cpu = last.speed / last.workers, first.usage.cpu / first.pages
    line, page = first.written / first.pages, first.downloaded / first.pages
    print(
        f"\nA worker reads {speed:,.0f} pages/s. A page takes {cpu * 1000:.1f} ms of CPU, is "
        f"{page / 1000:.0f} kB, and gives a line of {line / 1000:.0f} kB: a billion are "
        f"{page * BILLION / 1e12:.0f} TB to download and {line * BILLION / 1e12:.0f} TB to store.\n"
    )
    print("| A billion pages in | Pages/s | Workers | Busy cores | Download | Hosts at once |")
    print("|---|---|---|---|---|---|")
    for name, days in (("a day", 1), ("a week", 7), ("30 days", 30)):
        rate = BILLION / (days * DAY)
        print(
            f"| {name} | {rate:,.0f} | {math.ceil(rate / speed)} | {math.ceil(rate * cpu)} "
            f"| {rate * page * 8 / 1e6:,.0f} Mbit/s | {math.ceil(rate / DEFAULTS.rate):,} |"
        )


def main() -> None:
    with serve(WEB) as served:
        runs = [crawl(served, workers) for workers in WORKERS]
    print_runs(runs)
    print_billion(runs)


if __name__ == "__main__":
    main()
