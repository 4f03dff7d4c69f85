"""What compressing a crawl costs, and how small it makes the file.

python -m benchmarks.features.compression [SITE [RUNS]]
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.harness.measure import Usage, measure
from benchmarks.harness.sites import DEBIAN, serve_folder

NAMES = ["crawl.jsonl", "crawl.jsonl.zst", "crawl.jsonl.gz"]


def crawl(url: str, output: Path) -> Usage:
    flags = ["--rate=0", "--quiet", "--overwrite"]
    usage = measure([sys.executable, "-m", "acrawl", "run", url, "-o", output, *flags])
    if usage.status:
        raise SystemExit(usage.stderr)
    return usage


def main(site: str = "jdk", runs: str = "3") -> None:
    with tempfile.TemporaryDirectory() as folder, serve_folder(DEBIAN[site]) as url:
        files = [Path(folder, name) for name in NAMES]
        rounds = [[crawl(url + "index.html", file) for file in files] for _ in range(int(runs))]
        print(f"The {site} site with the default record; medians of {runs} interleaved runs.\n")
        print("| Output | MB | Wall, s | CPU, s | Speed against plain |\n|---|---|---|---|---|")
        for at, file in enumerate(files):
            wall = median(usages[at].wall for usages in rounds)
            cpu = median(usages[at].cpu for usages in rounds)
            speed = median(usages[0].wall / usages[at].wall for usages in rounds)
            size = file.stat().st_size / 1e6
            print(f"| {file.name} | {size:.1f} | {wall:.1f} | {cpu:.1f} | {speed:.0%} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
