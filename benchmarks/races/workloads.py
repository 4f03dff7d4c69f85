"""The workloads. Each takes the command's options and gives a result with its targets."""

import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from benchmarks.harness.measure import measure
from benchmarks.harness.server import QUICKEST, SLOWER, SLOWEST, Log, Served, Web, serve
from benchmarks.harness.sites import DEBIAN, serve_folder
from benchmarks.quality import wcxb
from benchmarks.races.bounds import least_seconds, worst_excess
from benchmarks.races.crawlers import (
    ACRAWL,
    CRAWLEE,
    DEFAULT,
    LINKS_ONLY,
    PEERS,
    PYTHON_PEERS,
    SCRAPY,
    SPIDER_RS,
    SPIDER_RS_CONCURRENCY,
    Crawler,
    Job,
)
from benchmarks.races.race import Schedule, memory_target, race, speed_target
from benchmarks.races.results import Entry, Result, Run, Target

Goals = Mapping[tuple[Crawler, Crawler], float]
USUAL: Goals = {
    (LINKS_ONLY, SPIDER_RS): 1,
    (DEFAULT, SPIDER_RS): 1,
    (DEFAULT, CRAWLEE): 2,
    (DEFAULT, SCRAPY): 2,
}
DEBIAN_GOALS: Goals = {**USUAL, (LINKS_ONLY, SPIDER_RS): 2, (DEFAULT, SPIDER_RS): 1.4}
JDK_GOALS: Goals = {**DEBIAN_GOALS, (DEFAULT, CRAWLEE): 7, (DEFAULT, SCRAPY): 10}

# acrawl's defaults, which every crawler gets on the broad crawl.
POLITE_RATE, POLITE_PER_HOST = 10, 8
BROAD_LATENCY, BROAD_TIMEOUT = 0.1, 5
RATES = (10, 100, 1000)
STARTUP_RUNS = 15


def debian(name: str, title: str, goals: Goals, options: Namespace) -> Result:
    with serve_folder(DEBIAN[name]) as url:
        job = _flat_out(url + "index.html", options)
        entries = race(_limits(options), job, _schedule(options))
    return _result(title, entries, job, goals)


def own_site(options: Namespace) -> Result:
    limits = dict.fromkeys(options.crawlers, options.cap or 60)
    job = _flat_out(options.url, options)
    return _result(options.url, race(limits, job, _schedule(options)), job, USUAL)


def generated(options: Namespace) -> Result:
    limits = _limits(options, PYTHON_PEERS, options.cap or 20)
    with serve(Web(options.pages)) as served:
        job = _flat_out(served.seeds[0], options)
        entries, logs = _race_served(served, limits, job, _schedule(options))
    title = f"Generated site, {options.pages:,} pages"
    return _result(title, entries, job, USUAL, _load(entries, logs))


def broad(options: Namespace) -> Result:
    web = Web(options.host_pages, options.hosts, BROAD_LATENCY, log_requests=True)
    with serve(web) as served:
        job = Job(served.seeds, None, POLITE_PER_HOST, POLITE_RATE, BROAD_TIMEOUT)
        entries, logs, best = _race_many_hosts(served, job, options)
    targets = _against_best(entries, best, {DEFAULT: 0.9, SPIDER_RS: 1.3, CRAWLEE: 2, SCRAPY: 2})
    if DEFAULT in entries and entries[DEFAULT].comparable:
        targets += [_bound(web, job, entries[DEFAULT], logs[DEFAULT][0])]
        targets += [_promise(logs[DEFAULT], job.rate)]
    note = (
        f"{job.rate} requests a second to a host, {web.pages} pages a host, "
        f"{web.latency * 1000:.0f} ms latency, {job.timeout} s timeout. Of 40 hosts, two are "
        f"{SLOWER} times slower, one never answers and one refuses connections."
    )
    return _best_result(f"Broad crawl, {web.hosts:,} hosts", entries, best, targets, note)


def real_web(options: Namespace) -> Result:
    title = f"A web like the real one, {options.web_hosts:,} hosts"
    if not wcxb.DATA.exists():
        return Result(title, [], [], [f"Skipped: {wcxb.DATA} is missing."], is_race=False)
    web = Web(options.web_pages, options.web_hosts, log_requests=True, real=True)
    with serve(web) as served:
        job = Job(served.seeds, None, POLITE_PER_HOST, POLITE_RATE, ca_file=served.ca_file)
        entries, logs, best = _race_many_hosts(served, job, options)
    targets = _against_best(entries, best, {DEFAULT: 0.9, **dict.fromkeys(PEERS, 2)})
    if DEFAULT in entries:
        memory = entries[DEFAULT].median("memory") / 1e9
        targets += [Target("Memory of acrawl", "under 1 GB", f"{memory:.2f} GB", memory < 1)]
        targets += [_promise(logs[DEFAULT], job.rate)]
    note = (
        f"{web.pages} of WCXB's pages a host, with TLS and gzip, at latencies of "
        f"{QUICKEST * 1000:.0f} ms to {SLOWEST:g} s and {job.rate} requests a second to a host."
    )
    return _best_result(title, entries, best, targets, note, _load(entries, logs))


def _race_many_hosts(
    served: Served, job: Job, options: Namespace
) -> tuple[dict[Crawler, Entry], dict[Crawler, list[Log]], dict[Crawler, Entry]]:
    """acrawl left to itself, and each crawler at each `--workers`. Last, the best of each."""
    chosen = [crawler for crawler in options.crawlers if crawler is not LINKS_ONLY]
    variants = {
        crawler: [crawler.with_workers(n) for n in _worker_counts(crawler, options)]
        for crawler in chosen
    }
    limits = {DEFAULT: options.limit} if DEFAULT in chosen else {}
    limits |= {variant: options.cap or 60 for group in variants.values() for variant in group}
    entries, logs = _race_served(served, limits, job, _schedule(options))
    for crawler, entry in entries.items():
        if entry.comparable and not _promise(logs[crawler], job.rate).met:
            entry.note("went over the rate limit")
    best = {
        crawler: max(map(entries.__getitem__, group), key=_merit)
        for crawler, group in variants.items()
    }
    return entries, logs, best


def _best_result(
    title: str,
    entries: Mapping[Crawler, Entry],
    best: Mapping[Crawler, Entry],
    targets: list[Target],
    *notes: str,
) -> Result:
    """Each crawler has a row for its best `--workers`, and the other numbers share a note."""
    rows = [entry for who, entry in entries.items() if who is DEFAULT or entry in best.values()]
    others = [f"{e.name}: {e.median('speed'):,.0f}" for e in entries.values() if e not in rows]
    also = [f"Pages/s with other numbers: {'; '.join(others)}."] if others else []
    return Result(title, rows, targets, [*notes, *also])


def _worker_counts(crawler: Crawler, options: Namespace) -> list[int]:
    """The Python peers are held back by their CPU at any of these, so one will do."""
    return [min(options.workers)] if crawler in PYTHON_PEERS else list(options.workers)


def _merit(entry: Entry) -> tuple[bool, float]:
    return entry.comparable, entry.median("speed")


def _against_best(
    entries: Mapping[Crawler, Entry], best: Mapping[Crawler, Entry], goals: Mapping[Crawler, float]
) -> list[Target]:
    if DEFAULT not in entries:
        return []
    return [speed_target(entries[DEFAULT], best[crawler], goals[crawler]) for crawler in best]


def rate(options: Namespace) -> Result:
    note = "A share is taken from the first request to the last; pages/s includes start-up."
    result = Result("Rate accuracy", [], [], [note], is_race=False)
    for limit in RATES:
        with serve(Web(limit * options.rate_seconds, small=True, log_requests=True)) as served:
            job = Job(served.seeds, None, POLITE_PER_HOST, limit)
            entry, log = _alone(served, job, f"--rate {limit}", options)
        times = [request.time for request in log.requests]
        share = (len(times) - 1) / (times[-1] - times[0]) / limit
        reached = Target(f"Share of {limit} a second", "95%", f"{share:.1%}", share >= 0.95)
        result.entries += [entry]
        result.targets += [reached, _promise([log], limit)]
    return result


def scale(options: Namespace) -> Result:
    """Small pages, so that the cost of knowing many URLs is not hidden behind that of parsing."""
    entries = []
    for pages in (options.scale_pages // 10, options.scale_pages):
        with serve(Web(pages, small=True)) as served:
            job = _flat_out(served.seeds[0], options)
            entries.append(_alone(served, job, f"{pages:,} pages", options)[0])
    small, large = (entry.runs[0] for entry in entries)
    per_url = (large.memory - small.memory) / (large.pages - small.pages)
    targets = [
        Target("Bytes for each further URL", "at most 300", f"{per_url:.0f}", per_url <= 300),
        speed_target(entries[1], entries[0], 0.9),
    ]
    return Result("Scale", entries, targets, is_race=False)


def startup(_: Namespace) -> Result:
    with serve(Web(pages=1)) as served, tempfile.TemporaryDirectory() as folder:
        output = ["-q", "--overwrite", "-o", f"{folder}/page.jsonl"]
        entries = _time_commands(
            ("`import aiohttp`", 0, [sys.executable, "-c", "import aiohttp"]),
            ("`acrawl --help`", 0, [ACRAWL, "--help"]),
            ("`acrawl run`, one page", 1, [ACRAWL, "run", *output, *served.seeds]),
        )
    base, helping, crawling = (entry.median("wall") for entry in entries)
    helping, crawling = helping - base, crawling - base
    targets = [
        Target("`--help` after the import", "under 0 s", f"{helping:+.3f} s", helping < 0),
        Target(
            "One page after the import", "at most 0.15 s", f"{crawling:+.3f} s", crawling <= 0.15
        ),
    ]
    return Result("Start-up", entries, targets, is_race=False)


def _time_commands(*commands: tuple[str, int, list[str | Path]]) -> list[Entry]:
    """Time commands in turn. Each comes with its name and the pages that it reads."""
    entries = [Entry(name) for name, _, _ in commands]
    for _ in range(STARTUP_RUNS):
        for entry, (name, pages, command) in zip(entries, commands, strict=True):
            usage = measure(command, limit=60)
            if usage.status:
                raise SystemExit(f"{name} failed:\n{usage.stderr}")
            entry.runs.append(Run(usage.wall, usage.cpu, usage.memory, pages))
    return entries


def _flat_out(url: str, options: Namespace) -> Job:
    return Job([url], options.concurrency, options.concurrency)


def _schedule(options: Namespace) -> Schedule:
    return Schedule(options.runs, options.budget)


def _limits(
    options: Namespace, capped: tuple[Crawler, ...] = (), cap: float = 0
) -> dict[Crawler, float]:
    return {crawler: cap if crawler in capped else options.limit for crawler in options.crawlers}


def _race_served(
    served: Served, limits: Mapping[Crawler, float], job: Job, schedule: Schedule
) -> tuple[dict[Crawler, Entry], dict[Crawler, list[Log]]]:
    """A race on the generated server, and the server's log of each run."""
    logs: dict[Crawler, list[Log]] = {crawler: [] for crawler in limits}

    def keep_log(crawler: Crawler) -> None:
        logs[crawler].append(served.take_log())

    return race(limits, job, schedule, expected=served.web.readable, after_run=keep_log), logs


def _alone(served: Served, job: Job, name: str, options: Namespace) -> tuple[Entry, Log]:
    """One run of acrawl with its default record."""
    entries, logs = _race_served(served, {DEFAULT: options.limit}, job, Schedule(1, 0))
    entry = entries[DEFAULT]
    if not entry.comparable:
        raise SystemExit(f"acrawl, {name}: {'; '.join(entry.notes)}")
    entry.name = name
    return entry, logs[DEFAULT][0]


def _result(
    title: str, entries: Mapping[Crawler, Entry], job: Job, goals: Goals, *notes: str
) -> Result:
    """The result of a race on one site."""
    if SPIDER_RS in entries and job.workers != SPIDER_RS_CONCURRENCY:
        entries[SPIDER_RS].note(f"keeps to its own {SPIDER_RS_CONCURRENCY} requests in flight")
    pace = f"{job.workers} requests in flight, no delay."
    return Result(title, list(entries.values()), _targets(entries, goals), [pace, *notes])


def _targets(entries: Mapping[Crawler, Entry], goals: Goals) -> list[Target]:
    pairs = [pair for pair in goals if entries.keys() >= set(pair)]
    speed = [speed_target(entries[us], entries[them], goals[us, them]) for us, them in pairs]
    memory = [memory_target(entries[us], entries[them]) for us, them in pairs if them is SPIDER_RS]
    return speed + memory


def _promise(logs: list[Log], rate: float) -> Target:
    worst = max(worst_excess(log, rate) for log in logs)
    return Target(
        f"Requests over the promise at {rate} a second", "at most 0", f"{worst:+.1f}", worst <= 0
    )


def _bound(web: Web, job: Job, entry: Entry, log: Log) -> Target:
    bounds = least_seconds(web, job, log, entry.median("cpu"))
    least = max(bounds.values())
    share = entry.median("speed") / (web.readable / least)
    detail = ", ".join(f"{name} {seconds:.1f} s" for name, seconds in bounds.items())
    return Target(f"Share of the best possible ({detail})", "90%", f"{share:.1%}", share >= 0.9)


def _load(entries: Mapping[Crawler, Entry], logs: Mapping[Crawler, list[Log]]) -> str:
    """How far the server was from being the limit."""
    runs = [
        (log, run)
        for crawler, entry in entries.items()
        for log, run in zip(logs[crawler], entry.runs, strict=True)
    ]
    log, run = max(runs, key=lambda pair: pair[0].answers / pair[1].wall)
    return (
        f"Pages average {log.sent / log.answers / 1000:.0f} KB as sent. "
        "In the fastest run the server used "
        f"{log.cpu / run.wall:.0%} of one core; at that cost a core serves "
        f"{log.answers / log.cpu:,.0f} pages/s."
    )


WORKLOADS: dict[str, Callable[[Namespace], Result]] = {
    "jdk": partial(debian, "jdk", "JDK 17 API", JDK_GOALS),
    "python": partial(debian, "python", "Python 3.11 manual", DEBIAN_GOALS),
    "postgresql": partial(debian, "postgresql", "PostgreSQL 15 manual", DEBIAN_GOALS),
    "startup": startup,
    "rate": rate,
    "broad": broad,
    "web": real_web,
    "generated": generated,
    "scale": scale,
}
