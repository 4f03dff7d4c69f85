"""Race acrawl against spider-rs, Crawlee and Scrapy, and check its speed and memory targets."""

import argparse
import datetime
import resource
import sys
from pathlib import Path

from acrawl.base.urls import normalize
from acrawl.base.version import __version__
from benchmarks.harness.envs import WORK
from benchmarks.races import results
from benchmarks.races.chart import chart
from benchmarks.races.containment import check_containment
from benchmarks.races.crawlers import CRAWLERS, SPIDER_RS_CONCURRENCY, VERSIONS, Crawler
from benchmarks.races.workloads import WORKLOADS, own_site


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def numbers(text: str) -> list[int]:
    return [positive(number) for number in text.split(",")]


def crawlers(text: str) -> list[Crawler]:
    if unknown := set(text.split(",")) - CRAWLERS.keys():
        raise argparse.ArgumentTypeError(f"there is no crawler {unknown.pop()!r}")
    return [crawler for name, crawler in CRAWLERS.items() if name in text.split(",")]


def workload(text: str) -> str:
    if text not in WORKLOADS:
        raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(WORKLOADS)}")
    return text


def url(text: str) -> str:
    if not (normal := normalize(text)):
        raise ValueError(text)
    return normal


NUMBERS = (
    ("--runs", 5, "runs of each crawler on a workload"),
    ("--budget", 20, "a crawler that has used N seconds on a workload gets no further run"),
    ("--limit", 600, "stop any run after N seconds"),
    (
        "--concurrency",
        SPIDER_RS_CONCURRENCY,
        "requests in flight on one site; spider-rs ignores it",
    ),
    ("--pages", 200_000, "pages of the generated site"),
    ("--hosts", 2000, "hosts of the broad crawl"),
    ("--host-pages", 10, "pages on each of those hosts"),
    ("--web-hosts", 10_000, "hosts of the web workload"),
    ("--web-pages", 3, "pages on each of those hosts"),
    ("--scale-pages", 1_000_000, "pages of the larger site in scale; the other has a tenth"),
    ("--rate-seconds", 8, "length of the crawl at each rate"),
)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", type=workload, help=f"{', '.join(WORKLOADS)} (default: all)")
    add("--url", type=url, help="crawl this site of your own instead, at full speed")
    add("--crawlers", type=crawlers, default=",".join(CRAWLERS), help="default: %(default)s")
    for flag, default, text in NUMBERS:
        add(flag, type=positive, default=default, metavar="N", help=f"{text} (default: {default})")
    fixed = "the fixed numbers of requests in flight to try on broad and web (default: %(default)s)"
    add("--workers", type=numbers, default="256,512,1024,2048", metavar="N,N", help=fixed)
    cap = "stop Python peers on generated (20), fixed --workers (60) and all on --url (60)"
    add("--cap", type=positive, metavar="N", help=f"{cap} after N seconds")
    kept = "results; a workload replaces its own, and the tables go beside it as .md"
    add("--json", type=Path, default=WORK / "results.json", metavar="FILE", help=kept)
    add("--chart", type=Path, default=WORK / "results.svg", metavar="FILE", help="the SVG chart")
    return parser.parse_args()


def setup(entries: list[results.Entry]) -> str:
    names = dict.fromkeys(entry.name.partition(",")[0] for entry in entries)
    peers = [f"{name} {VERSIONS[name]}" for name in names if name in VERSIONS]
    versions = ", ".join([f"acrawl {__version__}", *peers])
    return f"{versions}; {results.machine()}; {datetime.date.today()}."


def main() -> None:
    options = parse_options()
    chosen = {name: WORKLOADS[name] for name in options.workloads}
    if options.url:
        chosen["url"] = own_site
    # The broad crawl needs a socket for each host, and more.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    for crawler in options.crawlers:
        check_containment(crawler)
    found = results.load(options.json)
    for name, run in (chosen or WORKLOADS).items():
        print(f"Running {name}", file=sys.stderr)
        result = found[name] = run(options)
        result.setup = setup(result.entries)
        print(results.markdown(result), flush=True)
        results.save(found, options.json)
        options.chart.parent.mkdir(parents=True, exist_ok=True)
        options.chart.write_text(chart(list(found.values())))
    print(f"Wrote {options.json} and {options.chart}", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
