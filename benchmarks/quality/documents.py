"""PDF manuals against their HTML editions, beside markitdown, pypdf and liteparse.

python -m benchmarks.quality.documents [TOOL...]

It needs the Debian packages that `MANUALS` names. Headings and rows are those of each tool's output
read as Markdown. Words are counted in the output as it is, less the URLs of links.
"""

import gzip
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import pypdfium2
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from acrawl.base.parser import parse_html
from acrawl.content.html.text import block_text
from benchmarks.harness.envs import python_env
from benchmarks.quality import wcxb


@dataclass
class Manual:
    pdf: str
    html: str
    #: Matches the running header once on each page that has one, and nothing else.
    header: str


_SPHINX = r", Release \d[\d.]+"
_DBLATEX = r"(?:Reference|Guide|FAQ) (?:\d+ / \d+|[ivx]+\b)"
#: By Debian package. The paths are under /usr/share.
MANUALS = {
    "debian-reference-en": Manual(
        "debian-reference/debian-reference.en.pdf", "debian-reference/*.en.html", _DBLATEX
    ),
    "developers-reference": Manual(
        "developers-reference/developers-reference.pdf",
        "developers-reference/developers-reference.html",
        _SPHINX,
    ),
    "maint-guide": Manual(
        "doc/maint-guide/maint-guide.en.pdf", "doc/maint-guide/html/*.en.html", _DBLATEX
    ),
    "debian-policy": Manual(
        "doc/debian-policy/policy.pdf.gz", "doc/debian-policy/policy.html/[!gs]*.html", _SPHINX
    ),
    "debian-faq": Manual(
        "doc/debian/FAQ/debian-faq.en.pdf.gz", "doc/debian/FAQ/*.en.html", r"CHAPTER \d+\. [A-Z]"
    ),
}

#: Each tool's requirements, and its `read`, from a path to Markdown.
TOOLS = {
    "acrawl": (
        (),
        """
import acrawl.content.documents.pdf.reader
from acrawl.content.documents.record import read_document
def read(path):
    return read_document(open(path, "rb").read(), "http://a/", {"markdown"})[0]["markdown"]
""",
    ),
    "markitdown": (
        ("markitdown[pdf]>=0.1,<0.2",),
        """
from markitdown import MarkItDown
converter = MarkItDown(enable_plugins=False)
def read(path): return converter.convert_local(path).markdown
""",
    ),
    "pypdf": (
        ("pypdf>=6,<7",),
        """
from pypdf import PdfReader
def read(path): return "\\n\\n".join(page.extract_text() for page in PdfReader(path).pages)
""",
    ),
    "liteparse": (
        ("liteparse>=2.21,<3",),
        """
from liteparse import LiteParse
parser = LiteParse(ocr_enabled=False, output_format="markdown", quiet=True)
def read(path): return parser.parse(path).text
""",
    ),
}
RUN = """
import json, logging, re, sys, time
logging.disable()
for path in sys.argv[1:]:
    start = time.process_time()
    markdown = read(path)
    seconds = time.process_time() - start
    peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())
    print(json.dumps([markdown, seconds, int(peak[1])]))
"""

_NAVIGATION = ".navheader, .navfooter, .sphinxsidebar, .related, .footer, .headerlink"
_MARKUP = re.compile(r"\]\((?:[^\s()]|\([^\s()]*\))*\)|</?(?:su[bp]|br)>|^```\w*$|\|", re.MULTILINE)
_RENDERER = MarkdownIt("commonmark", {"html": False}).enable("table")
_NUMBERING = re.compile(r"(?:(?:Chapter|Appendix) \w+\.?|(?:\d+|[A-Z](?=\.))(?:\.\d+)*\.?)\s")


@dataclass
class Content:
    words: Counter[str] = field(default_factory=Counter)
    headings: Counter[str] = field(default_factory=Counter)
    #: Each row of two or more cells, as the letters and digits of each cell.
    rows: Counter[tuple[str, ...]] = field(default_factory=Counter)
    headers: int = 0

    def add_html(self, html: str) -> None:
        tree = parse_html(html)
        for node in tree.css(f":is({_NAVIGATION})")[::-1]:
            node.decompose()
        self.words.update(wcxb.words(block_text([tree.body])))
        self._add_structure(tree)

    def add_markdown(self, markdown: str, header: str) -> None:
        text = " ".join(_MARKUP.sub(" ", markdown).replace("\\_", "_").split())
        self.words.update(wcxb.words(text))
        self.headers += len(re.findall(header, text))
        self._add_structure(parse_html(_RENDERER.render(markdown)))

    def _add_structure(self, tree: LexborHTMLParser) -> None:
        for node in tree.css("h1, h2, h3, h4, h5, h6"):
            title = " ".join(node.text().split())
            number = _NUMBERING.match(title)
            self.headings[letters(title[number.end() :] if number else title)] += 1
        for row in tree.css("tr"):
            cells = tuple(filter(None, (letters(cell.text()) for cell in row.iter())))
            self.rows[cells] += len(cells) > 1


def letters(text: str) -> str:
    return "".join(wcxb.words(text))


@dataclass
class Sample:
    path: Path
    pages: int
    truth: Content


def sample(name: str, folder: Path) -> Sample:
    manual, share, truth = MANUALS[name], Path("/usr/share"), Content()
    if not (source := share / manual.pdf).exists():
        sys.exit(f"Install the manuals first: apt-get install {' '.join(MANUALS)}")
    body, path = source.read_bytes(), folder / f"{name}.pdf"
    path.write_bytes(gzip.decompress(body) if source.suffix == ".gz" else body)
    for page in share.glob(manual.html):
        truth.add_html(page.read_text())
    texts = [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)]
    truth.headers = sum(bool(re.search(manual.header, text)) for text in texts)
    return Sample(path, len(texts), truth)


def convert(tool: str, paths: list[Path]) -> list[tuple[str, float, int]]:
    """For each file: its Markdown, the CPU seconds, and the process's peak memory in KiB."""
    requirements, code = TOOLS[tool]
    python = python_env(f"documents-{tool}", *requirements) if requirements else sys.executable
    answers = subprocess.check_output([python, "-W", "ignore", "-c", code + RUN, *paths])
    return [json.loads(line) for line in answers.splitlines()]


def run(tool: str, samples: dict[str, Sample]) -> dict[str, tuple[Content, float]]:
    results, answers = {}, convert(tool, [each.path for each in samples.values()])
    for name, (markdown, seconds, _) in zip(samples, answers, strict=True):
        results[name] = (found := Content()), seconds
        found.add_markdown(markdown, MANUALS[name].header)
    return results


def long_document(samples: dict[str, Sample], path: Path) -> str:
    """What the manuals cost as one file, three times over."""
    with pypdfium2.PdfDocument.new() as book:
        for each in [*samples.values()] * 3:
            book.import_pages(pypdfium2.PdfDocument(each.path))
        book.save(path)
        pages = len(book)
    [(_, seconds, memory)] = convert("acrawl", [path])
    return (
        f"{pages:,} pages in one file: {seconds:.1f} s of CPU, {memory / 1024:.0f} MiB at the peak"
    )


def scores(pairs: Iterable[tuple[Sample, tuple[Content, float]]]) -> str:
    """F1 is the mean over the manuals. The counts are sums."""
    both = [(each.truth, found, each.pages, seconds) for each, (found, seconds) in pairs]
    words = sum(wcxb.f1(found.words, truth.words) for truth, found, *_ in both) / len(both)
    titles = sum(wcxb.f1(found.headings, truth.headings) for truth, found, *_ in both) / len(both)
    rows = sum((found.rows & truth.rows).total() for truth, found, *_ in both)
    all_rows = sum(truth.rows.total() for truth, *_ in both)
    left, headers = (sum(each[side].headers for each in both) for side in (1, 0))
    cost = sum(each[3] for each in both) / sum(each[2] for each in both) * 1000
    return (
        f"{words:.3f} | {titles:.3f} | {rows:,} of {all_rows:,} | {left} of {headers} | {cost:.1f}"
    )


def main(tools: Iterable[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        samples = {name: sample(name, Path(folder)) for name in MANUALS}
        runs = {tool: run(tool, samples) for tool in tools}
        cost = long_document(samples, Path(folder, "long.pdf"))
    groups = {tool: (tool, MANUALS) for tool in runs}
    groups |= {f"acrawl, {name}": ("acrawl", [name]) for name in MANUALS if "acrawl" in runs}
    print(f"{sum(each.pages for each in samples.values())} pages\n")
    print("| | Word F1 | Heading F1 | Table rows | Running headers left | CPU per page, ms |")
    print("|---|--:|--:|--:|--:|--:|")
    for label, (tool, names) in groups.items():
        print(f"| {label} | {scores((samples[name], runs[tool][name]) for name in names)} |")
    print(f"\n{cost}")


if __name__ == "__main__":
    main(sys.argv[1:] or TOOLS)
