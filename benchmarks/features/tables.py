"""Time and memory of reading seeds, and of `acrawl read`, each at two sizes.

python -m benchmarks.features.tables
"""

import csv
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import openpyxl

from benchmarks.harness.measure import measure
from benchmarks.harness.sites import DEBIAN, serve_folder

COUNT_SEEDS = """
import pathlib, sys
from acrawl.inputs.seeds import read_seeds
assert sum(1 for _ in read_seeds(pathlib.Path(sys.argv[1]))) == int(sys.argv[2])
"""

Job = tuple[str, int, list[str]]


def seed_jobs(folder: Path) -> Iterator[Job]:
    forms = {"list": ("", "{}\n"), "CSV": ("name,url,n\n", '"Acme, Inc",{},7\n')}
    for form, (heading, line) in forms.items():
        for size in (100_000, 1_000_000):
            with (path := folder / "seeds.txt").open("w") as file:
                file.write(heading)
                file.writelines(line.format(f"https://host{n}.test/page") for n in range(size))
            yield f"Seeds from a {form}", size, ["-c", COUNT_SEEDS, str(path), str(size)]


def read_jobs(folder: Path, site: str) -> Iterator[Job]:
    root = DEBIAN["jdk"]
    urls = [site + path.relative_to(root).as_posix() for path in sorted(root.rglob("*.html"))]
    for suffix in ("csv", "xlsx"):
        for step in (10, 1):
            rows = [(f"{n:06}", url) for n, url in enumerate(urls[::step])]
            save(table := folder / f"in.{suffix}", [("id", "url"), *rows])
            command = ["-m", "acrawl", "read", str(table), "-o", str(folder / f"out.{suffix}")]
            options = ["--rate", "0", "--overwrite", "--quiet"]
            yield f"`read` of JDK pages, {suffix.upper()}", len(rows), command + options


def save(path: Path, rows: list[tuple[str, str]]) -> None:
    if path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        return
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(path)


def report(jobs: Iterator[Job]) -> None:
    for name, rows, arguments in jobs:
        used = measure([sys.executable, *arguments])
        if used.status:
            raise SystemExit(f"{name} failed: {used.stderr}")
        figures = f"{used.wall:.1f} s | {used.cpu:.1f} s | {used.memory / 2**20:.0f} MiB"
        print(f"| {name} | {rows:,} | {figures} |", flush=True)


def main() -> None:
    print("| Job | Rows | Wall | CPU | Memory, all processes |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, serve_folder(DEBIAN["jdk"]) as site:
        report(seed_jobs(Path(folder)))
        report(read_jobs(Path(folder), site))


if __name__ == "__main__":
    main()
