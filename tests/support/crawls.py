"""Crawls written by hand, for what reads records."""

import msgspec

from acrawl.base.page import Page

SITE = "https://site.test"


def url(path):
    return SITE + path if path.startswith("/") else path


def line(path, *hrefs, via=(), **keys):
    """A sound page at `path`. `via` are the URLs that redirected to it, the queued one first."""
    final, first = url(path), url(via[0] if via else path)
    sound = {
        "url": first,
        "final_url": final,
        "redirects": [{"url": url(hop), "status": 301} for hop in via],
        "status": 200,
        "content_type": "text/html",
        "size": 1000,
        "seed": url("/"),
        "source": "seed" if first == url("/") else "link",
        "fetched_at": "2026-03-04T05:06:07Z",
        "elapsed_ms": 20.0,
        "title": f"Page {path}"[:60],
        "description": f"About {path}"[:160],
        "headings": [{"level": 1, "text": path}],
        "text": f"The text of {path}",
        "links": [url(href) for href in hrefs],
    }
    return Page(**sound | keys)


def bare(path, **keys):
    """A line without content."""
    return line(path, title=None, description=None, headings=[], text=None, **keys)


def broken(path, status=404, **keys):
    return bare(path, **{"status": status, "error": "http"} | keys)


def lines_of(edges):
    return [line(path, *targets) for path, targets in edges.items()]


def saved(path, pages):
    path.write_bytes(b"".join(msgspec.json.encode(page) + b"\n" for page in pages))
    return path
