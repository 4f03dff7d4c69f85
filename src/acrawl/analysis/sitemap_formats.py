"""The site tree as text: for a terminal, as JSON, and as sitemaps.org XML."""

import html
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC
from email.utils import parsedate_to_datetime
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

import msgspec

from acrawl.analysis.linkgraph import LinkGraph, Node
from acrawl.analysis.resources import Resource, walk
from acrawl.base import urls
from acrawl.base.errors import InputError
from acrawl.base.wording import clipped, counted, sized

#: The root of a tree with several seeds, or none.
COLLECTION = {"kind": "WebResourceCollection", "url": None, "title": None}
#: Unless told a depth, `tree` shows as many levels as fit in this many lines.
TREE_LINES = 200
#: The limits of the sitemaps.org protocol: URLs and bytes in a file, characters in a URL.
XML_URLS, XML_BYTES, XML_URL_LENGTH = 50_000, 50 * 2**20, 2047

# Indentation stops growing here, or a chain of pages would take quadratic space.
_MAX_INDENT = 40
_LONE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
_encode = msgspec.json.encode


def entry(resource: Resource) -> dict[str, Any]:
    """A resource as the `json` format has it, less its children."""
    node, content = resource.node, resource.content
    found: dict[str, Any] = {"kind": resource.kind, "url": node.url, "title": content.title}
    if content.outcome == "file":
        found.update(type=content.content_type, size=content.size)
    elif content.outcome in ("broken", "unverified"):
        found.update(status=content.status, error=content.error)
    occasional = {
        "final_url": node.final_url != node.url and node.final_url,
        "redirect_to": node.redirect_to,
        "duplicate_of": resource.duplicate_of,
        "skipped": content.outcome == "skipped" and content.skipped,
        "checked": node.source == "check",
        "unlinked": not resource.linked,
    }
    if content.data:
        found["data"] = resource.data
    return found | {key: value for key, value in occasional.items() if value}


def json_chunks(roots: list[Resource]) -> Iterator[bytes]:
    """The nested tree, a resource a line. Encoders recurse, so the nesting is written here."""
    several = len(roots) != 1
    if several:
        yield _encode(COLLECTION)[:-1] + b',"children":['
    depth = -1
    for resource in walk(roots):
        closed = depth + 1 - resource.depth
        depth = resource.depth
        start = b"\n" + b" " * min(depth + several, _MAX_INDENT) if depth or several else b""
        yield b"]}" * closed + b"," * bool(closed) + start
        yield _encode(entry(resource))[:-1] + b',"children":['
    yield b"]}" * (depth + 1 + several) + b"\n"


def flat_chunks(site: LinkGraph) -> Iterator[bytes]:
    """A JSON array with each page on a line."""
    yield b"["
    for number, page in enumerate(site.pages):
        headings = page.headings
        row = {
            "url": page.final_url,
            "title": page.title,
            **{f"h{n}": [text for level, text in headings if level == n] for n in (1, 2, 3)},
            "paragraphs": page.paragraphs,
            "links": [site.urls[link] for link in page.links],
        }
        yield (b",\n" if number else b"\n") + _encode(row)
    yield b"\n]\n"


def tree_lines(roots: list[Resource], depth: int | None) -> Iterator[str]:
    """The tree drawn with box characters, folded to counts below `depth`."""
    depth = _depth_that_fits(roots) if depth is None else depth
    rails: list[str] = []
    origin = ""
    for resource in walk(roots, depth):
        if parent := resource.parent:
            last = parent.children[-1] is resource
            del rails[resource.depth - 1 :]
            branch = "".join(rails[-_MAX_INDENT:]) + ("└── " if last else "├── ")
            rails.append("    " if last else "│   ")
            name = _relative(resource.url, origin)
        else:
            home = urls.normalize(resource.node.final_url)
            branch, name, origin = "", resource.url, urls.origin_of(home) if home else ""
        folded = f"(+{resource.below:,} below)" * (resource.depth == depth and resource.below > 0)
        words = [clipped(name, 2000), *_remarks(resource, origin), folded]
        yield branch + "  ".join(filter(None, words))


def _depth_that_fits(roots: list[Resource]) -> int:
    levels = Counter(resource.depth for resource in walk(roots))
    totals = itertools.accumulate(levels[depth] for depth in range(len(levels)))
    return max(1, sum(total <= TREE_LINES for total in totals) - 1)


def _relative(url: str, origin: str) -> str:
    return url.removeprefix(origin) if url.startswith(origin + "/") else url


def _remarks(resource: Resource, origin: str) -> Iterator[str]:
    node, content = resource.node, resource.content
    if (target := node.redirect_to or node.final_url) != node.url:
        yield "→ " + clipped(_relative(target, origin), 2000)
    if resource.duplicate_of:
        yield "[duplicate]"
        return
    yield clipped(content.title or "", 70)
    if content.outcome == "file":
        size = "" if content.size is None else f", {sized(content.size)}"
        yield f"[{clipped(content.content_type or 'file', 80)}{size}]"
    elif content.outcome != "page":
        yield f"[{': '.join(filter(None, (content.outcome, content.problem)))}]"
    if content.kind or content.data:
        handled = f"{content.kind or ''} {(content.data or b'').decode()}"
        yield f"[{clipped(handled, 100)}]"
    if not resource.linked:
        yield "[not linked]"


def why_unlisted(page: Node) -> str | None:
    """Why a page does not belong in a sitemap, if it does not."""
    if page.noindex:
        return "noindex"
    if page.status not in (None, 200, 203):
        return f"with status {page.status}"
    if page.other_canonical:
        return "with another canonical URL"
    if not page.host or len(_location(page.final_url)) > XML_URL_LENGTH:
        return "with a URL that the protocol does not allow"
    return None


def xml_files(pages: Iterable[Node], name: str, base_url: str | None) -> dict[str, bytes]:
    """The indexable pages as one file, or as numbered files and, last, their index."""
    listed = [page for page in pages if not why_unlisted(page)]
    files = [_xml("urlset", batch) for batch in _batches(map(_url_element, listed))]
    if len(files) == 1:
        return {name: files[0]}
    path = PurePath(name)
    parts = {f"{path.stem}-{n}{path.suffix}": file for n, file in enumerate(files, 1)}
    folder = (base_url or urls.origin_of(listed[0].final_url)).rstrip("/")
    index = [f"<sitemap>{_loc(f'{folder}/{quote(part)}')}</sitemap>\n" for part in parts]
    return {**parts, name: _xml("sitemapindex", index)}


def only_file(files: dict[str, bytes]) -> bytes:
    if len(files) > 1:
        raise InputError(
            f"This sitemap takes {counted(len(files), 'file')}, as one holds at most "
            f"{XML_URLS:,} URLs. Write it to a file; its parts go beside that."
        )
    return next(iter(files.values()))


def _batches(elements: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    room = whole = XML_BYTES - len(_xml("urlset", []))
    for element in elements:
        if len(batch) == XML_URLS or len(element) > room:
            yield batch
            batch, room = [], whole
        batch.append(element)
        room -= len(element)
    yield batch


def _xml(root: str, elements: list[str]) -> bytes:
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'
        f"{''.join(elements)}</{root}>\n"
    ).encode()


def _url_element(page: Node) -> str:
    return f"<url>{_loc(page.final_url)}{_lastmod(page.last_modified)}</url>\n"


def _location(url: str) -> str:
    # Browsers leave `|`, `[` and a lone `%` in a URL. RFC 3986, which sitemaps follow, does not.
    scheme, _, rest = url.partition("//")
    host, slash, path = rest.partition("/")
    path = quote(_LONE_PERCENT.sub("%25", path), safe="%/?:@!$&'()*+,;=")
    return f"{scheme}//{host}{slash}{path}"


def _loc(url: str) -> str:
    return f"<loc>{html.escape(_location(url))}</loc>"


def _lastmod(header: str | None) -> str:
    try:
        moment = parsedate_to_datetime(header or "")
    except (ValueError, OverflowError):
        return ""
    return f"<lastmod>{moment.replace(tzinfo=moment.tzinfo or UTC).isoformat()}</lastmod>"
