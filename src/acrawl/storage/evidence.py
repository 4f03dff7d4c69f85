"""What a line proves. A page is gone only when the site says so for good."""

from acrawl.base.page import Change, FetchInfo

GONE = (404, 410)
_PERMANENT = (301, 308)


def place_of(info: FetchInfo) -> str:
    """Where a line leads, which is the URL that its content belongs to."""
    return info.redirect_to or info.final_url


def owner_of(info: FetchInfo) -> str:
    """The URL that a line's content stands or falls with.

    What a temporary redirect leads to is only on loan to the URL that was asked for.
    """
    is_on_loan = info.redirect_to or is_temporary(info, info.url)
    return info.url if is_on_loan else info.final_url


def is_carried(info: FetchInfo, change: Change | None) -> bool:
    """Whether a line holds what an earlier crawl read, for want of anything newer."""
    return change == "unknown" and info.size is not None


def has_failed(info: FetchInfo) -> bool:
    """Whether the request ended in a fault that may pass."""
    return info.status not in GONE and bool(info.error or (info.status or 0) >= 400)


def is_temporary(info: FetchInfo, start: str) -> bool:
    """Whether a temporary redirect lies on the way, from `start` on if the way passes it."""
    hops = [hop["url"] for hop in info.redirects]
    first = hops.index(start) if start in hops else 0
    return any(hop["status"] not in _PERMANENT for hop in info.redirects[first:])


def gone_urls(info: FetchInfo) -> list[str]:
    """The URLs that answered 404 or 410, or that redirect for good to one that did not fail."""
    if has_failed(info) or info.skipped == "stand_in":
        return []
    gone = [info.final_url] if info.status in GONE else []
    for hop in reversed(info.redirects):
        if hop["status"] not in _PERMANENT:
            break
        if hop["url"] != place_of(info):
            gone.append(hop["url"])
    return gone
