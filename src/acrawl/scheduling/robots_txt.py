"""What a robots.txt allows, as RFC 9309 has it."""

import re
import time
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from acrawl.base import urls
from acrawl.net.messages import Response

MAX_SIZE = 512 * 1024

FORBIDDEN = Response(skipped="robots", detail="robots.txt forbids this URL.")
#: A line that means something here, with the slips that big crawlers also forgive.
_LINE = re.compile(
    rb"\s*+(?:(?P<agent>user[\s-]*+agent)|(?P<allow>allow)|(?P<delay>crawl[\s-]delay)"
    rb"|(?P<disallow>diss?all?ow|diasllow|disallaw)|(?P<sitemap>site-?maps?))(?:\s*+:|\s)",
    re.IGNORECASE,
)
_PRODUCT = re.compile(rb"(\*)(?!\S)|\**+([\w-]*+)")
_ESCAPE = re.compile(rb"%([0-9a-fA-F]{2})")


class _Rule(NamedTuple):
    """Rules sort by their right of way: the longer one, and then the one that allows."""

    length: int
    allows: bool
    #: The pattern, split at each `*`.
    pieces: list[bytes]
    is_anchored: bool

    def matches(self, path: bytes) -> bool:
        # Leftmost matching needs no backtracking, so no pattern is slow.
        first, *others = self.pieces
        if not path.startswith(first):
            return False
        at = len(first)
        for piece in others:
            if (at := path.find(piece, at)) < 0:
                return False
            at += len(piece)
        return not self.is_anchored or (path.endswith(others[-1]) if others else at == len(path))


class Rules:
    """What one origin allows the crawler that is named `token`."""

    def __init__(self, response: Response, token: str = "*") -> None:
        #: Why nothing may be fetched, where robots.txt could not be read.
        self.failure = _failure(response)
        self.read_at = time.time()
        self.size = 0
        self.sitemaps: list[str] = []
        self._rules: list[_Rule] = []
        self._delay = 0.0
        status = response.status or 0
        if 200 <= status < 300 and response.body and not self.failure:
            self.size = len(response.body)
            self._read(list(_records(response.body, response.truncated)), token.encode())
        #: A path that starts with none of these is allowed.
        self._starts = tuple({rule.pieces[0] for rule in self._rules if not rule.allows})

    def _read(self, records: list[tuple[str, bytes]], token: bytes) -> None:
        is_named = any(kind == "agent" and _product(value) == token for kind, value in records)
        agent = token if is_named else b"*"
        self._rules, self._delay = _rules_for(agent, records), _delay_for(agent, records)
        listed = (value for kind, value in records if kind == "sitemap" and value)
        self.sitemaps = [value.decode("utf-8", "replace") for value in listed]

    @classmethod
    def refusing(cls, why: Response) -> "Rules":
        rules = cls(Response())
        rules.failure = why
        return rules

    def refusal(self, url: str) -> Response | None:
        if not self._starts:
            return self.failure
        path = _unescaped(urls.path_of(url).encode())
        if not path.startswith(self._starts) or path == b"/robots.txt":
            return None
        winner = next((rule for rule in self._rules if rule.matches(path)), None)
        return None if winner is None or winner.allows else FORBIDDEN

    def delay(self) -> float:
        return self._delay


def _records(body: bytes, is_cut: bool) -> Iterator[tuple[str, bytes]]:
    """Each line's kind and value. A path stays bytes, whatever the file's encoding."""
    if body.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        body = body.decode("utf-16", "replace").encode()
    # Half a rule could allow or forbid what the whole one does not.
    for line in body.removeprefix(BOM_UTF8).splitlines()[: -1 if is_cut else None]:
        if found := _LINE.match(line):
            yield found.lastgroup or "", line[found.end() :].partition(b"#")[0].strip()


def _rules_for(agent: bytes, records: list[tuple[str, bytes]]) -> list[_Rule]:
    """In the order of their right of way."""
    patterns = set(_said_to(agent, records, ("allow", "disallow")))
    for kind, pattern in list(patterns):
        if kind == "allow" and pattern.endswith(b"/index.html"):
            patterns.add((kind, pattern.removesuffix(b"index.html") + b"$"))
    return sorted((_rule(pattern, kind) for kind, pattern in patterns if pattern), reverse=True)


def _delay_for(agent: bytes, records: list[tuple[str, bytes]]) -> float:
    delay = 0.0
    for kind, value in _said_to(agent, records, ("allow", "disallow", "delay")):
        with suppress(ValueError):
            delay = float(value) if kind == "delay" and float(value) >= 0 else delay
    return delay


def _said_to(
    agent: bytes, records: list[tuple[str, bytes]], kinds: tuple[str, ...]
) -> Iterator[tuple[str, bytes]]:
    """The agent's records of these kinds. No other kind ends a list of agents."""
    is_named = is_listing = False
    for kind, value in records:
        if kind == "agent":
            is_named, is_listing = (is_listing and is_named) or _product(value) == agent, True
        elif kind in kinds:
            is_listing = False
            if is_named:
                yield kind, value


def _product(value: bytes) -> bytes:
    """`bot` for `Bot/1.0`."""
    found = _PRODUCT.match(value)
    return (found[1] or found[2]).lower() if found else b""


def _rule(pattern: bytes, kind: str) -> _Rule:
    pieces = [_unescaped(piece) for piece in pattern.removesuffix(b"$").split(b"*")]
    # A byte that must be escaped is as long as its escape.
    length = len(pattern) + 2 * sum(byte > 127 for byte in pattern)
    return _Rule(length, kind == "allow", pieces, pattern.endswith(b"$"))


def _unescaped(text: bytes) -> bytes:
    """One spelling for all that mean the same path."""
    return _ESCAPE.sub(_byte_of, text) if b"%" in text else text


def _byte_of(escape: re.Match[bytes]) -> bytes:
    byte = bytes([int(escape[1], 16)])
    # These mean something else when they are bare.
    return escape[0].upper() if byte in b"#%/?" else byte


def _failure(response: Response) -> Response | None:
    status = response.status
    if response.error is None or (status and 400 <= status < 500 and status not in (408, 429)):
        return None
    if response.error == "http":
        detail = f"robots.txt answered {status}, so nothing on this host may be fetched."
        return Response(skipped="robots", detail=detail)
    return Response(
        error=response.error,
        detail=response.detail if response.unreachable else f"robots.txt: {response.detail}",
        unreachable=response.unreachable,
        untrusted=response.untrusted,
    )
