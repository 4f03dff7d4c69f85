"""How long `--resume` takes to read a large crawl back, and in how much memory.

python -m benchmarks.features.resume [LINES...]
"""

import json
import random
import socket
import sys
import tempfile
from functools import partial
from pathlib import Path

import msgspec

from acrawl import Config
from acrawl.base.page import blank_record
from benchmarks.harness.measure import measure

MENU_LINKS, OWN_LINKS = 20, 10
TEXT = "Some words of the page. " * 40


def url_on(site: str, number: int) -> str:
    return f"{site}/articles/{number}" if number else site + "/"


def write_crawl(path: Path, site: str, count: int) -> None:
    """A crawl that stopped with about a fifth as many URLs pending as it has lines."""
    rng, blank, url_of = random.Random(0), blank_record(Config().keys), partial(url_on, site)
    menu = [url_of(number) for number in range(MENU_LINKS)]
    with path.open("wb") as file:
        for number in range(count):
            own = [url_of(rng.randrange(count * 6 // 5)) for _ in range(OWN_LINKS)]
            record = blank | {"url": url_of(number), "final_url": url_of(number), "status": 200}
            record |= {"seed": url_of(0), "source": "link" if number else "seed"}
            record |= {"depth": number.bit_length(), "links": menu + own, "text": TEXT}
            file.write(msgspec.json.encode(record) + b"\n")


def row(site: str, count: int) -> str:
    """The file already meets the page limit, so the run reads it back and requests nothing."""
    with tempfile.TemporaryDirectory() as folder:
        crawl, stats = Path(folder, "crawl.jsonl"), Path(folder, "stats.json")
        write_crawl(crawl, site, count)
        flags = ["-o", crawl, "--resume", f"--max-pages={count}", "--stats", stats, "--quiet"]
        usage = measure([sys.executable, "-m", "acrawl", "run", url_on(site, 0), *flags])
        assert usage.status == 0, usage.stderr
        summary = json.loads(stats.read_bytes())
        assert (summary["resumed"], summary["requests"]) == (count, 0)
        return (
            f"| {count:,} | {crawl.stat().st_size / 2**20:,.0f} MiB | {usage.wall:.1f} s "
            f"| {usage.cpu:.1f} s | {usage.memory / 2**20:,.0f} MiB |"
        )


def main() -> None:
    print(f"Each line has {MENU_LINKS + OWN_LINKS} links and {len(TEXT)} characters of text.\n")
    print("| Lines | File | Wall | CPU | Memory |\n|---|---|---|---|---|")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for count in map(int, sys.argv[1:] or (100_000, 1_000_000)):
            print(row(f"http://127.0.0.1:{closed.getsockname()[1]}", count), flush=True)


if __name__ == "__main__":
    main()
