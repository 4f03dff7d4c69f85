"""Debian's manuals, whose markup tells exactly where the body of a page is."""

from collections.abc import Iterator
from pathlib import Path

from acrawl.content.html.document import Document
from acrawl.content.html.text import block_text

ROOT = Path("/usr/share/doc")
SAMPLE = 60
_DOCBOOK = "body > div:not(.navheader, .navfooter)"
#: The folder of each, and its body. The last two name no generator and have no `main`.
MANUALS = {
    "JDK": ("openjdk-17-jre-headless/api", "main"),
    "Python": ("python3.11/html", "[role=main]"),
    "PostgreSQL": ("postgresql-doc-15/html", _DOCBOOK),
    "Git": ("git-doc", "#header, #content"),
    "Apache": (
        "apache2-doc/manual/en",
        "#preamble, #page-content > :is(.section, .directive-section)",
    ),
    "Node.js": ("nodejs/api", "#apicontent"),
}


def pages(name: str) -> Iterator[dict[str, str]]:
    """An even sample of a manual's pages, in the form of WCXB's. None if it is not installed."""
    folder, body = MANUALS[name]
    files = sorted(file for file in (ROOT / folder).rglob("*.html") if file.stat().st_size < 2**20)
    for file in files[:: len(files) // SAMPLE + 1]:
        html, url = file.read_text(errors="replace"), f"https://docs.test/{file.name}"
        if content := block_text(Document(html, url).tree.css(body)):
            yield {"url": url, "html": html, "content": content}
