"""HTML to Markdown against html-to-markdown: CPU per page, and what survives the round trip.

Both convert whole pages from Debian's documentation, parse included. Each one's Markdown is then
rendered by cmark-gfm, GitHub's parser, and the result is compared with the source.

    python -m benchmarks.quality.markdown [PAGES_PER_SITE]
"""

import json
import random
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from selectolax.lexbor import LexborNode
from w3lib.encoding import html_to_unicode

from acrawl.base import urls
from acrawl.content.html.document import Document
from acrawl.content.html.text import block_text, squeeze
from acrawl.content.markdown import to_blocks, to_markdown
from benchmarks.harness.envs import python_env
from benchmarks.harness.sites import DEBIAN

URL = "https://site.test/docs/page.html"
ROUNDS = 5
KINDS = ("words", "headings", "code blocks", "links", "list items", "table cells")

# The peer is timed on its defaults less metadata, which is the least work that it can do. For
# fidelity it gets the options that it needs: escaping and a base URL.
PEER = """
import json, sys, time
import cmarkgfm, html_to_markdown as peer
from cmarkgfm.cmark import Options

job, pages, url = json.load(sys.stdin)
if job == "time":
    options = peer.ConversionOptions(extract_metadata=False)
    peer.convert(pages[0], options)
    start = time.process_time()
    for page in pages:
        peer.convert(page, options)
    answer = time.process_time() - start
elif job == "convert":
    options = peer.ConversionOptions(
        extract_metadata=False, base_url=url, br_in_tables=True,
        escape_asterisks=True, escape_underscores=True, escape_misc=True,
    )
    answer = [peer.convert(page, options).content or "" for page in pages]
else:
    flags, extensions = Options.CMARK_OPT_UNSAFE, ["table", "strikethrough", "tasklist"]
    answer = [cmarkgfm.markdown_to_html_with_extensions(page, flags, extensions) for page in pages]
json.dump(answer, sys.stdout)
"""


def ask_peer(job: str, pages: list[str]) -> Any:
    python = python_env("markdown", "html-to-markdown==4.3.1", "cmarkgfm==2025.10.22")
    request = json.dumps([job, pages, URL]).encode()
    done = subprocess.run([python, "-c", PEER], input=request, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def sample(folder: Path, count: int) -> list[str]:
    paths = sorted(path for path in folder.rglob("*.html") if path.is_file())
    chosen = random.Random(0).sample(paths, min(count, len(paths)))
    return [html_to_unicode(None, path.read_bytes())[1] for path in chosen]


def convert(html: str) -> str:
    doc = Document(html, URL)
    return to_markdown(to_blocks(filter(None, [doc.tree.body]), doc))


def cpu_seconds(pages: list[str]) -> float:
    start = time.process_time()
    for page in pages:
        convert(page)
    return time.process_time() - start


def inventory(html: str) -> dict[str, Counter[object]]:
    """What a reader finds on a page, by kind. Permalink signs do not count."""
    doc = Document(html, URL)
    for link in doc.tree.css("a[href*='#']"):
        if link.text() == "¶":
            link.decompose()
    css = doc.tree.css
    found = {
        "words": doc.text.split(),
        "headings": [
            (node.tag, text(node)) for node in css("h1, h2, h3, h4, h5, h6") if text(node)
        ],
        "code blocks": [code(node) for node in css("pre") if text(node)],
        "links": {target(doc, node) for node in css("a[href]") if text(node)},
        "list items": [text(node) for node in css("li") if text(node)],
        "table cells": [text(node) for node in css("td, th") if text(node)],
    }
    return {kind: Counter(things) for kind, things in found.items()}


def text(node: LexborNode) -> str:
    return squeeze(block_text([node]))


def code(pre: LexborNode) -> str:
    return pre.text().strip("\n")


def target(doc: Document, link: LexborNode) -> str:
    return unquote(urls.join(doc.base, link.attrs.get("href") or "") or "")


def fidelity(sources: list[str], markdowns: list[str]) -> list[str]:
    """For each kind, the share that comes back; then the words that were added."""
    total, kept, added = Counter[str](), Counter[str](), 0
    for source, rendered in zip(sources, ask_peer("render", markdowns), strict=True):
        before, after = inventory(source), inventory(rendered)
        total.update({kind: before[kind].total() for kind in KINDS})
        kept.update({kind: (before[kind] & after[kind]).total() for kind in KINDS})
        added += (after["words"] - before["words"]).total()
    shares = [f"{kept[kind] / total[kind]:.2%}" if total[kind] else "-" for kind in KINDS]
    return [*shares, f"{added / total['words']:.2%}"]


def speed(pages: list[str]) -> list[str]:
    # Taking turns, and keeping each one's best round, evens out other load on the machine.
    rounds = [(cpu_seconds(pages), ask_peer("time", pages)) for _ in range(ROUNDS)]
    ours, theirs = (1000 * min(times) / len(pages) for times in zip(*rounds, strict=True))
    size = sum(map(len, pages)) / len(pages) / 1000
    return [str(len(pages)), f"{size:.0f}", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}"]


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def header(*names: str) -> None:
    row(*names)
    row(*["---"] * len(names))


def main(count: int = 200) -> None:
    sites = {name: sample(folder, count) for name, folder in DEBIAN.items() if folder.is_dir()}
    header("Site", "Pages", "KB a page", "acrawl, ms", "html-to-markdown, ms", "Times as fast")
    for name, pages in sites.items():
        row(name, *speed(pages))
    print()
    header("Site", "Converter", *(kind.capitalize() for kind in KINDS), "Words added")
    for name, pages in sites.items():
        row(name, "acrawl", *fidelity(pages, list(map(convert, pages))))
        row(name, "html-to-markdown", *fidelity(pages, ask_peer("convert", pages)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
