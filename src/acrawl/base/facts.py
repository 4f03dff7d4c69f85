"""What a crawl knows of its own reach and its lines do not show. The audit needs it to pass."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class CrawlFacts:
    #: How many URLs got no line, by reason, whether or not a page links to them.
    left_out: Mapping[str, int]
    #: Why a URL was not read as a page; None where that is not known.
    why_left_out: Callable[[str], str | None]
    sitemaps_off: bool
    #: Sentences on what else kept it from seeing the site, such as a sitemap that failed.
    problems: Sequence[str]
    #: Whether the user chose to leave other hosts alone.
    offline: bool = False
