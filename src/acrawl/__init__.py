"""A fast, polite asyncio web crawler."""

import importlib
from typing import TYPE_CHECKING, Any

from acrawl.base.version import __version__

if TYPE_CHECKING:
    from acrawl.apps.tables import read
    from acrawl.base.config import Config
    from acrawl.base.errors import InputError, LoginError, OptionError, OutputError
    from acrawl.base.page import Page
    from acrawl.base.stats import Stats
    from acrawl.client import Client, Crawl, crawl, fetch
    from acrawl.extract import parse
    from acrawl.sitemap import SiteMap
    from acrawl.storage.records import load

__all__ = [
    "Client",
    "Config",
    "Crawl",
    "InputError",
    "LoginError",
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
    "base.config": ("Config",),
    "client": ("Client", "Crawl", "crawl", "fetch"),
    "base.errors": ("InputError", "LoginError", "OptionError", "OutputError"),
    "extract": ("parse",),
    "base.page": ("Page",),
    "storage.records": ("load",),
    "sitemap": ("SiteMap",),
    "base.stats": ("Stats",),
    "apps.tables": ("read",),
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"acrawl.{module}"), name)
        raise AttributeError(f"module 'acrawl' has no attribute {name!r}")
