"""Main content on WCXB, beside trafilatura: F1 and CPU time per page, with the parse.

python -m benchmarks.quality.content [WCXB.jsonl.xz]
"""

import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress, islice
from pathlib import Path
from statistics import fmean
from typing import Any

from acrawl.content.html.document import Document
from acrawl.content.html.text import block_text
from acrawl.content.main.byline import byline
from acrawl.content.main.prune import main_content
from benchmarks.harness.envs import python_env
from benchmarks.quality import wcxb

#: The two take turns, so that a change in the machine's load falls on both.
BATCH = 100
PEER = """
import json, sys, time, trafilatura
for html, url in json.load(sys.stdin):
    start = time.process_time()
    text = trafilatura.extract(html, url=url)
    print(json.dumps([text, time.process_time() - start]))
"""

Page = dict[str, Any]


@dataclass
class Result:
    kind: str
    held_out: bool
    f1: float
    seconds: float


def ours(pages: list[Page]) -> Iterator[tuple[str, float]]:
    for page in pages:
        start = time.process_time()
        text = block_text(main_content(Document(page["html"], page["url"] or "")))
        yield text, time.process_time() - start


def theirs(pages: list[Page]) -> Iterator[tuple[str, float]]:
    python = python_env("trafilatura", "trafilatura>=2.4,<3")
    jobs = json.dumps([(page["html"], page["url"]) for page in pages]).encode()
    answers = subprocess.check_output([python, "-W", "ignore", "-c", PEER], input=jobs)
    return map(json.loads, answers.splitlines())


def results(pages: list[Page], answers: Iterable[tuple[str, float]]) -> Iterator[Result]:
    for page, (text, seconds) in zip(pages, list(answers), strict=True):
        f1 = wcxb.f1(Counter(wcxb.words(text)), Counter(wcxb.words(page["content"])))
        yield Result(page["type"], wcxb.held_out(page), f1, seconds)


def byline_marks(page: Page) -> Iterator[tuple[str, bool]]:
    """Whether the author and the day are the reference's, where it has them."""
    author, published = byline(Document(page["html"], page["url"] or ""))
    if page["author"]:
        yield "Author", wcxb.words(author) == wcxb.words(page["author"])
    if page["published"]:
        yield "Date", (published or "")[:10] == page["published"][:10]


def print_table(runs: dict[str, list[Result]]) -> None:
    first = runs["acrawl"]
    groups = {"all pages": [True] * len(first), "held out": [r.held_out for r in first]}
    for kind in sorted({r.kind for r in first}):
        groups[f"held out, {kind}"] = [r.held_out and r.kind == kind for r in first]
    print(f"| | Pages | {' | '.join(runs)} |\n|---|--:|{'--:|' * len(runs)}")
    for name, members in groups.items():
        means = [fmean(r.f1 for r in compress(run, members)) for run in runs.values()]
        print(f"| F1, {name} | {sum(members):,} | {' | '.join(f'{m:.3f}' for m in means)} |")
    times = [f"{fmean(r.seconds for r in run) * 1000:.1f}" for run in runs.values()]
    print(f"| CPU per page, ms | {len(first):,} | {' | '.join(times)} |")


def main(path: Path) -> None:
    runs: dict[str, list[Result]] = {"acrawl": [], "trafilatura": []}
    marks: dict[str, list[bool]] = {"Author": [], "Date": []}
    pages = wcxb.pages(path)
    while batch := list(islice(pages, BATCH)):
        runs["acrawl"] += results(batch, ours(batch))
        runs["trafilatura"] += results(batch, theirs(batch))
        for page in filter(wcxb.held_out, batch):
            for name, right in byline_marks(page):
                marks[name].append(right)
    print_table(runs)
    print()
    for name, rights in marks.items():
        print(f"{name}: right on {sum(rights)} of the {len(rights)} held-out pages that have one.")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else wcxb.DATA)
