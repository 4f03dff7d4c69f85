"""A job's `stats`. They are of its whole file, however often it was stopped."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from acrawl.base.page import FetchInfo, Record
from acrawl.base.stats import Stats


class _Line(FetchInfo):
    needs_js: bool = False
    change: str | None = None
    items: tuple[Record, ...] = ()


_decode = msgspec.json.Decoder(_Line).decode


def summary(stats: Stats, queued: int = 0, unreachable: Sequence[str] = ()) -> dict[str, Any]:
    """Memory belongs to the whole service, and a stop is the job's `error`."""
    figures = stats.summary() | {"queued": queued, "unreachable": list(unreachable[:10])}
    return {key: figures[key] for key in figures if key not in ("peak_memory", "stopped", "model")}


def no_stats() -> Stats:
    return Stats(peak_memory=0, started=1, ended=1)


def count_line(stats: Stats, line: bytes) -> FetchInfo | None:
    """Count a line of a crawl file. A damaged one is for the crawl to report."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        info = _decode(line)
        if info.skipped != "not_reached":  # such a line only carries an old page forward
            stats.count(info, info.needs_js)
        stats.count_items(info.items)
        if info.change:
            stats.changes[info.change] += 1
        return info
    return None
