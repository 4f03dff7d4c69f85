"""WCXB's pages as the sites of many hosts, and the certificates that those hosts show."""

import gzip
import re
import ssl
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

import trustme

from benchmarks.quality import wcxb

#: How many of WCXB's pages are served, in turn.
PAGES = 300
#: Such a tag would turn the page's links to the web, forbid them, or lead a crawler away.
STEERING = re.compile(r"<base\b[^>]*>|<meta\b[^>]*(?:robots|refresh|charset)[^>]*>", re.I)
HREF = re.compile(r"""(\bhref\s*=\s*["']?)(?!#)""", re.I)
BODY = re.compile(r"<body\b[^>]*>", re.I)


@dataclass(frozen=True)
class RealSites:
    pages: int
    bodies: list[bytes]  # gzipped

    def page(self, host: int, path: bytes) -> bytes | None:
        digits = path.rpartition(b"-")[2].removesuffix(b".html")
        if not digits.isdigit() or int(digits) >= self.pages:
            return None
        return self.bodies[(host * self.pages + int(digits)) % len(self.bodies)]


def real_sites(pages: int, elsewhere: str) -> RealSites:
    """Each page links to all of its host's. Its own links are put under the URL `elsewhere`."""
    links = "".join(f'<a href="notes-on-topic-{n}.html">Notes</a>' for n in range(pages))
    usable = (page["html"] for page in wcxb.pages(wcxb.DATA) if _is_usable(page["html"]))
    return RealSites(pages, [_body(html, links, elsewhere) for html in islice(usable, PAGES)])


def _is_usable(html: str) -> bool:
    """spider-rs finds no links in a page that starts with `<?xml`."""
    return bool(BODY.search(html)) and not html.lstrip().startswith("<?xml")


def _body(html: str, links: str, elsewhere: str) -> bytes:
    html = HREF.sub(rf"\1{elsewhere}", STEERING.sub("", html))
    html = BODY.sub(lambda body: body[0] + links, html)
    # Raw UTF-8 would set off spider-rs's encoding detector, and time that instead of its crawl.
    return gzip.compress(html.encode("ascii", "xmlcharrefreplace"), 6)


def write_certificates(folder: Path, blocks: Iterable[list[str]]) -> None:
    """An authority as `ca.pem`, and a key with its chain for each block of addresses."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    issuer = authority.create_child_ca()
    for number, addresses in enumerate(blocks):
        chain = issuer.issue_cert(*addresses).private_key_and_cert_chain_pem
        chain.write_to_path(folder / f"{number}.pem")


@cache
def tls_context(folder: Path, block: int) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / f"{block}.pem")
    return context
