"""Requests that it takes to read all of an application, and the share of good chunks.

python -m benchmarks.learning [SITE...] [--pages 200] [--peers]

A request count does not depend on the machine's load. Each content page holds a marker word, and
`truth.json` says which URLs no index should hold. `--peers` adds wget and Scrapy.
"""

import argparse
import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import acrawl
from acrawl.export import chunks
from benchmarks.harness.envs import WORK
from benchmarks.harness.sites import DEBIAN, free_port, serve_folder
from benchmarks.races.crawlers import SCRAPY, Job

SHARED_SITES = Path(__file__).parents[3] / "shared" / "sites"
APPLICATIONS = (
    "wordpress",
    "mediawiki",
    "listing",
    "dokuwiki",
    "datasette",
    "cgit",
    "gitweb",
    "klaus",
)
#: A crawler is stopped after so many requests for each content page.
MOST_REQUESTS = 15
MARKER = re.compile(r"MARK\d+X")


@contextmanager
def serving(name: str, pages: int) -> Iterator[tuple[str, dict]]:
    """The application's seed and its ground truth."""
    folder, port = WORK / "applications" / name, free_port()
    command = [
        sys.executable,
        Path(__file__).with_name("build.py"),
        name,
        str(pages),
        folder,
        str(port),
    ]
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(SHARED_SITES)}) as server:
        try:
            while not is_listening(port):
                if server.poll() is not None:
                    raise SystemExit(f"{name} did not start. See {folder / 'site.log'}.")
                time.sleep(0.5)
            truth = json.loads((folder / "truth.json").read_text())
            yield f"http://127.0.0.1:{port}{truth['seed']}", truth
        finally:
            server.terminate()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def crawl(seeds: str | list[str], **options) -> tuple[list[acrawl.Page], acrawl.Stats]:
    async with acrawl.crawl(seeds, rate=0, **options) as running:
        return [page async for page in running], running.stats


def measure_acrawl(seed: str, truth: dict) -> list[str]:
    is_junk = re.compile("|".join(truth["junk"])).search
    limit = MOST_REQUESTS * truth["markers"]
    pages, stats = asyncio.run(crawl(seed, extract="markdown,sections", max_pages=limit))
    found, requests, all_read_by = set(), 1, "never"  # the first is for robots.txt
    for page in pages:
        requests += len(page.redirects) + (page.status is not None)
        markers = set() if is_junk(page.final_url) else set(MARKER.findall(page.text or ""))
        if markers - found and len(found := found | markers) == truth["markers"]:
            all_read_by = f"{requests:,}"
    made = list(chunks(pages))
    good = [chunk for chunk in made if not is_junk(chunk["url"])]
    indexed = {marker for chunk in good for marker in MARKER.findall(chunk["text"])}
    counts = f"{len(found):,}, {len(indexed):,}"
    return [counts, f"{stats.requests:,}", all_read_by, f"{len(good) / len(made):.0%}"]


def count_requests(command: list, env: dict, log: Path, mark: bytes, most: int) -> str:
    """Run a peer until it ends or its log has so many marks."""

    def count() -> int:
        return log.read_bytes().count(mark) if log.exists() else 0

    env = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")} | env
    with subprocess.Popen(command, env=env, cwd=log.parent) as peer:
        while peer.poll() is None and count() <= most:
            time.sleep(0.5)
        peer.kill()
    return f"over {most:,}" if count() > most else f"{count():,}"


def measure_peers(seed: str, most: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        log, lines = Path(folder, "wget.log"), Path(folder, "scrapy.jsonl")
        # wget stays on the seed's host unless a redirect leads off it, which none here does.
        wget = ["wget", "--no-config", "-r", "-l", "inf", "-S", "--delete-after", "-o", log, seed]
        scrapy = SCRAPY.launch(Job([seed], 8, 8), lines)
        return [
            count_requests(wget, {}, log, b"\n  HTTP/1.", most),
            count_requests(scrapy.command, scrapy.env, lines, b"\n", most),
        ]


def check_manuals() -> None:
    """A static site loses no page: the crawl with learning has the URLs of the one without."""
    for name, folder in DEBIAN.items():
        with serve_folder(folder) as url:
            homes = [folder / "index.html", *sorted(folder.glob("*/index.html"))]
            seeds = [url + home.relative_to(folder).as_posix() for home in homes if home.exists()]
            seeds = seeds[:1] if homes[0].exists() else seeds
            both = [asyncio.run(crawl(seeds, exhaustive=flag))[0] for flag in (False, True)]
        learned, every = ({page.url for page in pages} for pages in both)
        print(f"{name}: {len(every - learned)} of {len(every):,} URLs left out", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("sites", nargs="*", help=f"{', '.join(APPLICATIONS)} or manuals")
    parser.add_argument("--pages", type=int, default=200)
    parser.add_argument("--peers", action="store_true")
    options = parser.parse_args()
    if not SHARED_SITES.is_dir():
        raise SystemExit("The scripts that build the sites are not beside the checkout.")
    names = options.sites or [*APPLICATIONS, "manuals"]
    columns = ["Site", "Pages read, indexed", "Requests", "All read by", "Good chunks"]
    columns += ["wget", "Scrapy"] * options.peers
    print(f"| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}", flush=True)
    for name in filter(APPLICATIONS.__contains__, names):
        with serving(name, options.pages) as (seed, truth):
            cells = measure_acrawl(seed, truth)
            cells += measure_peers(seed, MOST_REQUESTS * options.pages) if options.peers else []
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    if "manuals" in names:
        check_manuals()


main()
