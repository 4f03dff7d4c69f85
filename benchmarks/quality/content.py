"""Main content, dates and authors on sites that no training or tuning saw, and on manuals.

python -m benchmarks.quality.content [FOLDER]

The peer is trafilatura without comments, and for dates its htmldate. CPU time includes the parse.
"""

import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from acrawl.content.html.document import Document
from acrawl.content.html.text import block_text
from acrawl.content.main.byline import byline
from acrawl.content.main.prune import main_content, read_layout
from benchmarks.harness.envs import python_env
from benchmarks.quality import manuals, segments, wcxb

#: The two take turns, so that a change in the machine's load falls on both.
BATCH = 100
PEER = """
import json, sys, time, trafilatura
for html, url in json.load(sys.stdin):
    start = time.process_time()
    text = trafilatura.extract(html, url=url, include_comments=False)
    seconds = time.process_time() - start
    found = trafilatura.extract_metadata(html, default_url=url)
    print(json.dumps([text, seconds, found.author, found.date]))
"""

Page = dict[str, Any]


@dataclass
class Answer:
    page: Page
    text: str | None
    seconds: float
    author: str | None
    published: str | None


def ours(pages: list[Page]) -> Iterator[Answer]:
    for page in pages:
        html, url = page["html"], page["url"] or ""
        start = time.process_time()
        doc = Document(html, url)
        text = block_text(main_content(doc, read_layout(doc)))
        seconds = time.process_time() - start
        doc = Document(html, url)
        yield Answer(page, text, seconds, *byline(doc, read_layout(doc)))


def theirs(pages: list[Page]) -> Iterator[Answer]:
    python = python_env("trafilatura", "trafilatura>=2.4,<3")
    jobs = json.dumps([(page["html"], page["url"]) for page in pages]).encode()
    lines = subprocess.check_output([python, "-W", "ignore", "-c", PEER], input=jobs).splitlines()
    return (Answer(page, *json.loads(line)) for page, line in zip(pages, lines, strict=True))


def both(pages: list[Page]) -> tuple[list[Answer], list[Answer]]:
    runs: tuple[list[Answer], list[Answer]] = [], []
    for start in range(0, len(pages), BATCH):
        for run, extract in zip(runs, (ours, theirs), strict=True):
            run += extract(pages[start : start + BATCH])
    return runs


def word_f1(run: list[Answer]) -> str:
    return f"{fmean(wcxb.score(answer.page, answer.text) for answer in run):.3f}"


def wcxb_rows(run: list[Answer]) -> dict[str, str]:
    rows = {"F1": word_f1(run)}
    for kind, count in Counter(answer.page["type"] for answer in run).most_common():
        rows[f"F1, {kind} ({count})"] = word_f1([a for a in run if a.page["type"] == kind])
    return rows | byline_rows(run) | cpu_row(run)


def segments_rows(run: list[Answer]) -> dict[str, str]:
    marks = sum((segments.marks(answer.page, answer.text) for answer in run), Counter[str]())
    rows = {name: f"{score:.3f}" for name, score in segments.scores(marks).items()}
    return rows | byline_rows(run) | cpu_row(run)


def byline_rows(run: list[Answer]) -> dict[str, str]:
    """Of the pages whose reference has one, how many are right, and how many given but wrong."""
    days = [((a.published or "")[:10], (a.page["published"] or "")[:10]) for a in run]
    names = [(name_words(a.author), name_words(a.page["author"])) for a in run]
    return {"Dates": tally(days), "Authors": tally(names)}


def name_words(names: str | list[str] | None) -> list[str]:
    return wcxb.words(" ".join(names) if isinstance(names, list) else names)


def tally(pairs: list[tuple[Any, Any]]) -> str:
    marks = [found == wanted if found else None for found, wanted in pairs if wanted]
    return f"{marks.count(True)} right and {marks.count(False)} wrong of {len(marks)}"


def cpu_row(run: list[Answer]) -> dict[str, str]:
    return {"CPU per page, ms": f"{fmean(answer.seconds for answer in run) * 1000:.1f}"}


def print_table(title: str, *columns: dict[str, str]) -> None:
    names = ("acrawl", "trafilatura")[: len(columns)]
    print(f"\n| {title} | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    for row in columns[0]:
        print(f"| {row} | {' | '.join(column[row] for column in columns)} |")


def main(folder: Path) -> None:
    for corpus, rows in ((segments, segments_rows), (wcxb, wcxb_rows)):
        pages = [*filter(corpus.held_out, wcxb.pages(folder / corpus.DATA.name))]
        print_table(f"{corpus.DATA.name}, {len(pages)} pages held out", *map(rows, both(pages)))
    runs = {name: run for name in manuals.MANUALS if (run := [*ours([*manuals.pages(name)])])}
    print_table("F1 on manuals", {f"{name} ({len(r)})": word_f1(r) for name, r in runs.items()})


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else wcxb.DATA.parent)
