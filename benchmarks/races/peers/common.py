"""What the Python peers share: the job, and the record made from their parser's lxml tree."""

import json
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

from lxml.etree import XPath

JOB = json.loads(Path(sys.argv[1]).read_text())
OUTPUT = Path(JOB["output"]).open("w", buffering=1)  # noqa: SIM115
KNOWN = set(JOB["seeds"])

# Compiled XPath on the tree itself is several times faster than a Selector for each node.
HREFS = XPath("//a/@href | //area/@href", smart_strings=False)
NOFOLLOW = XPath("//a[contains(@rel, 'nofollow')]/@href", smart_strings=False)
TITLE = XPath("string(//title)", smart_strings=False)
TEXT = XPath("normalize-space(//body)", smart_strings=False)


def read(url: str, status: int, content_type: str, location: str, root: Any) -> list[str]:
    """Write a response's record, and give the new URLs on its host. `root` is None if not HTML."""
    record = {"url": url, "status": status, "content_type": content_type.partition(";")[0]}
    follow = _resolved(url, [location] if location else [])
    if root is not None:
        links, nofollow = _resolved(url, HREFS(root)), _resolved(url, NOFOLLOW(root))
        record |= _fields(root) | {"links": links, "nofollow": nofollow}
        follow += [link for link in links if link not in nofollow]
    OUTPUT.write(json.dumps(record) + "\n")
    return _unknown(url, follow)


def new_links(url: str, root: Any) -> list[str]:
    return _unknown(url, _resolved(url, HREFS(root)))


def _fields(root: Any) -> dict[str, Any]:
    for hidden in root.iter("script", "style"):
        hidden.text = None
    return {
        "title": TITLE(root),
        "meta": {
            tag.get("name") or tag.get("property"): tag.get("content") for tag in root.iter("meta")
        },
        "headings": [
            {"level": int(tag.tag[1]), "text": "".join(tag.itertext())}
            for tag in root.iter("h1", "h2", "h3", "h4", "h5", "h6")
        ],
        "text": TEXT(root),
    }


def _resolved(url: str, hrefs: list[str]) -> list[str]:
    distinct = dict.fromkeys(href.partition("#")[0].strip() for href in hrefs)
    return list(dict.fromkeys(urljoin(url, href) for href in distinct))


def _unknown(url: str, links: list[str]) -> list[str]:
    """Both frameworks drop known URLs, but only after building a costly request for each."""
    origin = "{}://{}/".format(*urlsplit(url))
    new = [link for link in links if link not in KNOWN and link.startswith(origin)]
    KNOWN.update(new)
    return new
