"""A job's `stats`. They are of its whole file, however often it was stopped."""

from contextlib import suppress
from typing import Any

import msgspec

from acrawl.base.page import FetchInfo
from acrawl.base.stats import Stats

_decode_info = msgspec.json.Decoder(FetchInfo).decode


def summary(stats: Stats, queued: int = 0) -> dict[str, Any]:
    """Memory belongs to the whole service, and a stop is the job's `error`."""
    figures = stats.summary() | {"queued": queued}
    return {key: figures[key] for key in figures if key not in ("peak_memory", "stopped", "model")}


def no_stats() -> Stats:
    return Stats(peak_memory=0, started=1, ended=1)


def count_line(stats: Stats, line: bytes) -> FetchInfo | None:
    """Count a line of a crawl file. A damaged one is for the crawl to report."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        stats.count(info := _decode_info(line), b'"needs_js":true' in line)
        return info
    return None
