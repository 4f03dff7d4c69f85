"""Reading one HTTP/1 response from bytes, without I/O.

aiohttp's parser refuses much that browsers read, and does not tell where a response ended. This one
reads what they read, and says whether the connection can be trusted with another request.
"""

import re
from typing import NamedTuple

from multidict import CIMultiDict, CIMultiDictProxy

MAX_HEAD_SIZE = 512 * 1024
MAX_LINE_SIZE = 64 * 1024
MAX_HEADERS = 256

_HEAD_END = re.compile(rb"\n\r?\n")
_STATUS_LINE = re.compile(r"HTTP/(\d(?:\.\d)?) +([1-9]\d\d)(?!\d) *([^\r\n]*)", re.I | re.A)
_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]++")
_TIDY_HEADER = re.compile(rf"\n({_NAME.pattern}): ?+([^\r\n\0 \t][^\r\n\0]*+)(?<![ \t])\r(?=\n)")
_FOLD = re.compile(r"\r?\n[ \t]++")
_CHUNK_SIZE = re.compile(rb"[ \t]*+([0-9A-Fa-f]{1,16})[ \t]*+(?:;.*)?\r?")


class ProtocolError(ValueError):
    """The bytes are not HTTP, or leave in doubt where the response ends."""


class Head(NamedTuple):
    version: str
    status: int
    reason: str
    headers: CIMultiDictProxy[str]


class ResponseParser:
    """Feed it until `is_done`."""

    __slots__ = (
        "_chunks",
        "_is_bodiless",
        "_left",
        "_start",
        "head",
        "is_done",
        "keeps_alive",
        "rest",
    )

    def __init__(self, is_bodiless: bool = False) -> None:
        """The answer to a HEAD request is bodiless, whatever its headers say."""
        self.head: Head | None = None
        self.is_done = False
        self.keeps_alive = True
        #: What came after the response's end.
        self.rest = b""
        self._is_bodiless = is_bodiless
        self._start = b""
        #: How much of the body is still to come. None where it ends with the connection.
        self._left: int | None = None
        self._chunks: _Chunks | None = None

    def feed(self, data: bytes) -> bytes:
        """The part of the body that `data` holds."""
        if self.head is None:
            data = self._read_head(data)
        if self._chunks:
            body, rest = self._chunks.feed(data)
            self.is_done, self.rest = rest is not None, rest or b""
            return body
        if self._left is None:
            return data
        body, self.rest = data[: self._left], data[self._left :]
        self._left -= len(body)
        self.is_done = not self._left
        return body

    @property
    def may_end_here(self) -> bool:
        """Whether the response is whole if the server now closes the connection."""
        if self._chunks:
            return self._chunks.is_past_last
        return self.head is not None and self._left is None

    def _read_head(self, data: bytes) -> bytes:
        """What follows the head, once that is whole. Interim responses are passed over."""
        searched = max(len(self._start) - 2, 0)
        data = self._start + data
        while end := _HEAD_END.search(data := data.lstrip(), searched, MAX_HEAD_SIZE):
            head = self._parse_head(data[: end.start() + 1].decode("utf-8", "surrogateescape"))
            data, searched = data[end.end() :], 0
            if head.status >= 200 or head.status == 101:
                self.head = head
                self._find_framing(head)
                return data
        if len(data) > MAX_HEAD_SIZE or not b"HTTP/".startswith(data[:5].upper()):
            raise ProtocolError
        self._start = data
        return b""

    def _parse_head(self, text: str) -> Head:
        first, count = _STATUS_LINE.match(text), text.count("\n") - 1
        is_too_long = len(text) > MAX_LINE_SIZE and max(map(len, text.split("\n"))) > MAX_LINE_SIZE
        if first is None or count > MAX_HEADERS or is_too_long:
            raise ProtocolError
        pairs = _TIDY_HEADER.findall(text)
        headers = CIMultiDict(pairs if len(pairs) == count else self._untidy_headers(text))
        return Head(first[1], int(first[2]), first[3], CIMultiDictProxy(headers))

    def _untidy_headers(self, text: str) -> list[tuple[str, str]]:
        pairs = []
        for line in _FOLD.sub(" ", text).split("\n")[1:-1]:
            name, colon, value = line.replace("\0", " ").replace("\r", " ").partition(":")
            if not (colon and _NAME.fullmatch(name)):
                self.keeps_alive = False
            if colon and _NAME.fullmatch(name := name.rstrip(" \t")):
                pairs.append((name, value.strip(" \t")))
        return pairs

    def _find_framing(self, head: Head) -> None:
        headers = head.headers
        lengths = headers.getall("Content-Length", ())
        is_chunked = "chunked" in headers.get("Transfer-Encoding", "").lower()
        if self._is_bodiless:
            self._left, is_sound = 0, True
        elif head.status in (101, 204, 304):
            # A server that announces a body here may well send it.
            self._left = 0
            is_sound = head.status != 101 and not is_chunked and set(lengths) <= {"0"}
        elif is_chunked:
            self._chunks, is_sound = _Chunks(), not lengths
        elif lengths:
            self._left, is_sound = _length(lengths), len(lengths) == 1 and "," not in lengths[0]
        else:
            is_sound = False
        if not (is_sound and _offers_keep_alive(head)):
            self.keeps_alive = False


def _length(values: list[str]) -> int:
    text = values[0]
    if len(values) > 1 or "," in text:
        text = ",".join({number.strip() for number in ",".join(values).split(",")})
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise ProtocolError
    return int(text)


def _offers_keep_alive(head: Head) -> bool:
    wish = ",".join(head.headers.getall("Connection", ())).lower()
    return "close" not in wish and (head.version == "1.1" or "keep-alive" in wish)


class _Chunks:
    """Undoes the chunked transfer coding."""

    def __init__(self) -> None:
        #: Whether only trailers are still to come.
        self.is_past_last = False
        self._line = b""
        #: How much of the current chunk is still to come. None once its line end has come too.
        self._left: int | None = None

    def feed(self, data: bytes) -> tuple[bytes, bytes | None]:
        """The part of the body in `data`, and once the body has ended, what follows it."""
        data, pieces, at = self._line + data, [], 0
        while True:
            if self._left:
                pieces.append(piece := data[at : at + self._left])
                at += len(piece)
                self._left -= len(piece)
            if (end := data.find(b"\n", at)) < 0:
                break
            line, at = data[at:end], end + 1
            if not self.is_past_last:
                self._read_line(line)
            elif line in (b"", b"\r"):
                return b"".join(pieces), data[at:]
        self._line = data[at:]
        if len(self._line) > MAX_LINE_SIZE:
            raise ProtocolError
        return b"".join(pieces), None

    def _read_line(self, line: bytes) -> None:
        if self._left is None and (size := _CHUNK_SIZE.fullmatch(line)):
            self._left = int(size[1], 16)
            self.is_past_last = not self._left
        elif self._left == 0 and line in (b"", b"\r"):
            self._left = None
        else:
            raise ProtocolError
