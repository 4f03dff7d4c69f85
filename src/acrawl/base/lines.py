"""A line is its head, which says how the URL was fetched, and the content that was extracted."""

import time
from collections.abc import Sequence
from functools import lru_cache

import msgspec

from acrawl.base.page import Error, Record, Redirect, Skip, Source

encode = msgspec.json.Encoder().encode
#: These end a request before its answer is whole.
_CUT_SHORT = frozenset(("body", "timeout", "protocol", "redirect_loop"))


class FetchInfo(msgspec.Struct, gc=False):
    url: str
    final_url: str
    redirects: Sequence[Redirect] = ()
    redirect_to: str | None = None
    status: int | None = None
    content_type: str | None = None
    size: int | None = None
    truncated: bool = False
    error: Error | None = None
    skipped: Skip | None = None
    detail: str | None = None
    seed: str | None = None
    depth: int = 0
    parent: str | None = None
    source: Source = "seed"
    max_depth: int | None = None
    fetched_at: str | None = None
    elapsed_ms: float | None = None
    etag: str | None = None
    last_modified: str | None = None

    @property
    def is_answer(self) -> bool:
        """Whether this line holds the final answer of `final_url`."""
        return (
            self.status is not None
            and self.redirect_to is None
            and self.skipped != "duplicate"
            and self.error not in _CUT_SHORT
        )


def content_keys(keys: Sequence[str]) -> tuple[str, ...]:
    """The keys of a line that are not in its head."""
    return tuple(keys[len(FetchInfo.__struct_fields__) :])


def join(info: FetchInfo, content: bytes) -> bytes:
    """One line from a head and a JSON object."""
    return b"".join((encode(info)[:-1], b",", memoryview(content)[1:], b"\n"))


def as_record(info: FetchInfo, content: Record) -> Record:
    return msgspec.structs.asdict(info) | content


def timestamp(seconds: float) -> str:
    """RFC 3339 in UTC, always with milliseconds."""
    return f"{_second(int(seconds))}.{int(seconds % 1 * 1000):03d}Z"


@lru_cache(maxsize=64)
def _second(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))
