"""Time and memory of each export format and of the change feed, on one of Debian's sites.

python -m benchmarks.features.export [SITE]
"""

import json
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

from acrawl.apps.cli.export import TABLE_FORMATS, TEXT_FORMATS
from benchmarks.harness.measure import measure
from benchmarks.harness.sites import DEBIAN, serve_folder

ACRAWL = [sys.executable, "-m", "acrawl"]
#: How many pages have changed in each night of the change feed.
CHANGED = (0, 10, 100, 1000)


def crawl(site: str, output: Path) -> None:
    with serve_folder(DEBIAN[site]) as url:
        options = ["--rate=0", "--extract=sections", "--quiet"]
        subprocess.run([*ACRAWL, "run", url + "index.html", "-o", output, *options], check=True)


def cost(file: Path, to: str, *flags: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        usage = measure([*ACRAWL, "export", file, "--to", to, "-o", Path(folder, "out"), *flags])
    if usage.status:
        raise SystemExit(usage.stderr)
    size = file.stat().st_size / 1e6
    return f"{size:.0f} | {usage.wall:.1f} | {usage.cpu:.1f} | {usage.memory / 2**20:.0f}"


def write_tenth(whole: Path, tenth: Path) -> None:
    with whole.open("rb") as lines, tenth.open("wb") as out:
        out.writelines(islice(lines, 0, None, 10))


def write_next_night(old: Path, new: Path, count: int) -> int:
    """The crawl with a sentence added to about `count` pages from all over it. Gives how many."""
    with old.open("rb") as lines:
        total = sum(1 for _ in lines)
    chosen, edited = {total * number // count for number in range(count)}, 0
    with old.open("rb") as lines, new.open("wb") as out:
        for number, line in enumerate(lines):
            record = json.loads(line) if number in chosen else {}
            if record.get("sections"):
                record["sections"][-1]["markdown"] += f"\n\nThis is edit {(edited := edited + 1)}."
            out.write(json.dumps(record).encode() + b"\n" if record else line)
    return edited


def main(site: str = "jdk") -> None:
    with tempfile.TemporaryDirectory() as folder:
        whole, other = Path(folder, "crawl.jsonl"), Path(folder, "other.jsonl")
        crawl(site, whole)
        print(f"Exports of the {site} site.\n")
        print("| Export | Crawl, MB | Wall, s | CPU, s | Memory, MiB |\n|---|---|---|---|---|")
        write_tenth(whole, other)
        print(f"| chunks of every tenth line | {cost(other, 'chunks')} |")
        for to in TEXT_FORMATS + TABLE_FORMATS:
            print(f"| {to} | {cost(whole, to)} |", flush=True)
        for count in CHANGED:
            edited = write_next_night(whole, other, count)
            row = cost(other, "chunks", f"--since={whole}")
            print(f"| chunks `--since`, {edited:,} pages changed | {row} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
