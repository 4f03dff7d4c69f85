"""Time and memory of each export format, and what the site template removes on Debian's sites.

python -m benchmarks.features.export [SITE...]      the last site is the one that is timed
"""

import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

from acrawl import load
from acrawl.apps.cli.export import TABLE_FORMATS, TEXT_FORMATS
from acrawl.export.corpus import Corpus
from benchmarks.harness.measure import measure
from benchmarks.harness.sites import DEBIAN, serve_folder

ACRAWL = [sys.executable, "-m", "acrawl"]
SITES = ["postgresql", "python", "git", "apache", "jdk"]
MODES = {"main content": [], "`--full-page`": ["--full-page"]}


def crawl(site: str, output: Path, flags: list[str]) -> None:
    with serve_folder(DEBIAN[site]) as url:
        options = ["--rate=0", "--extract=sections", "--quiet", "--overwrite", *flags]
        subprocess.run([*ACRAWL, "run", url + "index.html", "-o", output, *options], check=True)


def removed(file: Path) -> str:
    corpus = Corpus()
    for _ in corpus.articles(load(file)):
        pass
    counts = corpus.counts
    return (
        f"{counts['readable']:,} | {counts['same_content']:,} | {counts['text']:,} | "
        f"{counts['template']:,} ({counts['template'] / counts['text']:.1%})"
    )


def cost(file: Path, to: str, *flags: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        usage = measure([*ACRAWL, "export", file, "--to", to, "-o", Path(folder, "out"), *flags])
    if usage.status:
        raise SystemExit(usage.stderr)
    return f"{usage.wall:.1f} | {usage.cpu:.1f} | {usage.memory / 2**20:.0f}"


def print_costs(whole: Path, tenth: Path) -> None:
    with whole.open("rb") as lines, tenth.open("wb") as out:
        out.writelines(islice(lines, 0, None, 10))
    print("| Format | Crawl, MB | Wall, s | CPU, s | Memory, MiB |\n|---|---|---|---|---|")
    for file in (tenth, whole):
        size = f"{file.stat().st_size / 1e6:.0f}"
        for to in TEXT_FORMATS + TABLE_FORMATS:
            print(f"| {to} | {size} | {cost(file, to)} |", flush=True)
        print(f"| chunks `--since` | {size} | {cost(file, 'chunks', f'--since={file}')} |")


def main() -> None:
    sites = sys.argv[1:] or SITES
    with tempfile.TemporaryDirectory() as folder:
        files = {mode: Path(folder, f"{n}.jsonl") for n, mode in enumerate(MODES)}
        print("| Site | Markdown of | Pages | Same content | Characters | Template removed |")
        print("|---|---|---|---|---|---|")
        for site in sites:
            for mode, flags in MODES.items():
                crawl(site, files[mode], flags)
                print(f"| {site} | {mode} | {removed(files[mode])} |", flush=True)
        print(f"\nExports of {sites[-1]}, and of every tenth line of it:\n")
        print_costs(files["main content"], Path(folder, "tenth.jsonl"))


if __name__ == "__main__":
    main()
