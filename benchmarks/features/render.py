"""Rendering: against Crawlee where one page in ten needs scripts, and its cost where none does.

python -m benchmarks.features.render [--pages 300] [--runs 3]
"""

import argparse
import json
import random
import shutil
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from acrawl.render.browser import LEAN_FLAGS, find_program
from benchmarks.harness.envs import python_env
from benchmarks.harness.measure import Usage, measure
from benchmarks.harness.sites import DEBIAN, serve_folder
from benchmarks.races.crawlers import ACRAWL, PYTHON_PINS, SCRIPTS, VERSIONS

VUE = Path("/usr/share/javascript/vue/vue.min.js")
PLAYWRIGHT = "playwright==1.66.1"
#: As many tabs as acrawl gives one host.
TABS = 4
LIMIT = 600

HEAD = (
    "<!doctype html><meta charset=utf-8><title>A</title><link rel=stylesheet href=/site.css><body>"
)
SHELL = HEAD + '<div id="app"></div><script src="/vue.js"></script><script src="/app.js"></script>'
APP = """
fetch(location.pathname.replace(".html", ".json")).then((r) => r.json()).then((data) => new Vue({
  el: "#app", data,
  template: `<main><h1>{{ title }}</h1><p v-for="text in paragraphs">{{ text }}</p>
    <ul><li v-for="link in links"><a :href="link">{{ link }}</a></li></ul></main>`,
}));
"""

Command = Callable[[str, Path], list[str | Path]]  # given the seed and the output file


def build_site(folder: Path, size: int) -> dict[str, list[str]]:
    """Write a site of which every tenth page is a Vue application. Gives each path's words."""
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices("abcdefghilmnoprstu", k=6)) for _ in range(2000)]
    shutil.copy(VUE, folder / "vue.js")
    (folder / "app.js").write_text(APP)
    (folder / "site.css").write_text("main { max-width: 50em; margin: auto }")
    words = {}
    for n in range(size):
        title, paragraphs = (
            f"Page {n}",
            [" ".join(rng.choices(vocabulary, k=60)) for _ in range(12)],
        )
        # A tree, so that some pages can be found only through a link that a script adds.
        links = [f"/{m}.html" for m in (0, *range(5 * n + 1, min(5 * n + 6, size)))]
        data = {"title": title, "paragraphs": paragraphs, "links": links}
        (folder / f"{n}.json").write_text(json.dumps(data))
        (folder / f"{n}.html").write_text(SHELL if n % 10 == 9 else _static(**data))
        words[f"{n}.html"] = " ".join([title, *paragraphs, *links]).split()
    return words


def _static(title: str, paragraphs: list[str], links: list[str]) -> str:
    body = "".join(f"<p>{text}</p>" for text in paragraphs)
    items = "".join(f'<li><a href="{link}">{link}</a></li>' for link in links)
    return f"{HEAD}<main><h1>{title}</h1>{body}<ul>{items}</ul></main>"


def acrawl(render: str, seed: str, output: Path) -> list[str | Path]:
    flags = f"--render {render} --rate 0 --no-sitemap-xml -q".split()
    return [ACRAWL, "run", *flags, "-o", output, seed]


def crawlee(adaptive: bool, seed: str, output: Path) -> list[str | Path]:
    package = f"crawlee[playwright,adaptive-crawler,parsel]=={VERSIONS['Crawlee']}"
    python = python_env("crawlee-playwright", package, PLAYWRIGHT, *PYTHON_PINS)
    job = {"seeds": [seed], "output": str(output), "workers": TABS, "adaptive": adaptive}
    # The same program, with the same savings.
    job |= {"browser": find_program(None), "flags": LEAN_FLAGS}
    (file := output.with_name("job.json")).write_text(json.dumps(job))
    return [python, SCRIPTS / "with_crawlee_browser.py", file]


CONTESTANTS: dict[str, Command] = {
    "acrawl --render auto": partial(acrawl, "auto"),
    "acrawl --render always": partial(acrawl, "always"),
    "Crawlee, PlaywrightCrawler": partial(crawlee, False),
    "Crawlee, adaptive, HTTP first": partial(crawlee, True),
}


def run(command: Command, seed: str) -> tuple[Usage, dict[str, str]]:
    """What it used, and each URL's text."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "pages.jsonl")
        usage = measure(command(seed, output), limit=LIMIT, cwd=Path(folder))
        if usage.status:
            raise SystemExit(f"A crawl failed:\n{usage.stderr}")
        records = map(json.loads, output.read_bytes().splitlines())
        return usage, {record["url"]: record["text"] or "" for record in records}


def race(size: int) -> None:
    print(f"{size} pages, of which every tenth is a Vue application; one run each")
    print(f"Browser: {find_program(None)}\n")
    print("| Crawler | Pages with the right text | Seconds | Pages/s | CPU s | Memory, MiB |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, serve_folder(Path(folder)) as url:
        wanted = build_site(Path(folder), size)
        for name, command in CONTESTANTS.items():
            usage, texts = run(command, url + "0.html")
            right = sum(texts.get(url + path, "").split() == wanted[path] for path in wanted)
            speed = f"{usage.wall:.1f} | {right / usage.wall:.1f} | {usage.cpu:.1f}"
            print(f"| {name} | {right} | {speed} | {usage.memory / 2**20:,.0f} |", flush=True)


def cost_on_a_static_site(runs: int) -> None:
    print(f"\nThe JDK's documentation, which has no shell; medians of {runs} runs in turn\n")
    print("| --render | Pages | Seconds | CPU s |\n|---|--:|--:|--:|")
    usages: dict[str, list[Usage]] = {"never": [], "auto": []}
    counts = {}
    with serve_folder(DEBIAN["jdk"]) as url:
        for _ in range(runs):
            for render, taken in usages.items():
                usage, texts = run(partial(acrawl, render), url + "index.html")
                taken.append(usage)
                counts[render] = len(texts)
    for render, taken in usages.items():
        wall, cpu = map(statistics.median, zip(*((u.wall, u.cpu) for u in taken), strict=True))
        print(f"| {render} | {counts[render]:,} | {wall:.2f} | {cpu:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=300, help="of the site with scripts")
    parser.add_argument("--runs", type=int, default=3, help="on the static site")
    arguments = parser.parse_args()
    if not (VUE.exists() and find_program(None)):
        raise SystemExit("Chromium or Vue is missing: apt install chromium libjs-vue")
    if arguments.pages:
        race(arguments.pages)
    if arguments.runs:
        cost_on_a_static_site(arguments.runs)


if __name__ == "__main__":
    main()
