"""A fast, polite asyncio web crawler."""

import importlib
from typing import TYPE_CHECKING, Any

from acrawl.version import __version__

if TYPE_CHECKING:
    from acrawl.config import Config
    from acrawl.crawler import Client, Crawl, crawl, fetch
    from acrawl.errors import InputError, OptionError, OutputError
    from acrawl.extract import parse
    from acrawl.page import Page
    from acrawl.records import load
    from acrawl.sitemap import SiteMap
    from acrawl.stats import Stats
    from acrawl.tables import read

__all__ = [
    "Client",
    "Config",
    "Crawl",
    "InputError",
    "OptionError",
    "OutputError",
    "Page",
    "SiteMap",
    "Stats",
    "__version__",
    "crawl",
    "fetch",
    "load",
    "parse",
    "read",
]

# Names are imported on first use, so that `acrawl --help` and the extraction processes do not wait
# for aiohttp.
_HOMES = {
    "config": ("Config",),
    "crawler": ("Client", "Crawl", "crawl", "fetch"),
    "errors": ("InputError", "OptionError", "OutputError"),
    "extract": ("parse",),
    "page": ("Page",),
    "records": ("load",),
    "sitemap": ("SiteMap",),
    "stats": ("Stats",),
    "tables": ("read",),
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"acrawl.{module}"), name)
        raise AttributeError(f"module 'acrawl' has no attribute {name!r}")
