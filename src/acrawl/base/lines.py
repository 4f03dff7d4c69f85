"""Encoding a line: its `FetchInfo`, followed by the content that was extracted."""

import time
from collections.abc import Sequence
from functools import lru_cache

import msgspec

from acrawl.base.page import FetchInfo, Record

encode = msgspec.json.Encoder().encode


def content_keys(keys: Sequence[str]) -> tuple[str, ...]:
    """The keys of a line that are not in its `FetchInfo`."""
    return tuple(keys[len(FetchInfo.__struct_fields__) :])


def join(info: FetchInfo, content: bytes) -> bytes:
    """One line from a `FetchInfo` and a JSON object."""
    return b"".join((encode(info)[:-1], b",", memoryview(content)[1:], b"\n"))


def as_record(info: FetchInfo, content: Record) -> Record:
    return msgspec.structs.asdict(info) | content


def timestamp(seconds: float) -> str:
    """RFC 3339 in UTC, always with milliseconds."""
    return f"{_second(int(seconds))}.{int(seconds % 1 * 1000):03d}Z"


@lru_cache(maxsize=64)
def _second(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))
