"""Writing each exchange to a WARC 1.1 file, without secrets.

An exchange goes out in one write, before its line does. So after a kill every line has its
exchange, and only the last record can be torn; a resumed crawl cuts that off.
"""

import base64
import gzip
import hashlib
import re
import time
import uuid
import zlib
from collections.abc import Container, Iterable, Iterator
from datetime import UTC, datetime
from http.client import responses
from pathlib import Path
from typing import BinaryIO

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.errors import InputError, OptionError
from acrawl.base.files import check_free
from acrawl.base.version import __version__
from acrawl.fetcher import ERROR_PAGE_SIZE
from acrawl.net.credentials import Credentials
from acrawl.net.messages import Request, Response
from acrawl.storage.append_file import AppendFile

Fields = Iterable[tuple[str, object]]

_START, _END = b"WARC/1.1\r\n", b"\r\n\r\n"
_SECRET = re.compile(r"cookie|authoriz|authentication|token|secret|session|api-?key|[cx]srf", re.I)
#: A body is stored decoded, so these no longer hold. They are renamed as Common Crawl does it.
_OUTDATED = ("content-encoding", "content-length", "transfer-encoding")
_BLOCK_SIZE = 16 * 1024


class Warc:
    def __init__(self, path: Path, config: Config, credentials: Credentials) -> None:
        """Check and lock the file. Nothing in it changes until `start` is called."""
        if not path.name.lower().endswith((".warc", ".warc.gz")):
            raise OptionError("warc", f"name it .warc.gz or .warc, and not {path.name}")
        check_free(path, config.resume or config.overwrite)
        self._config, self._credentials = config, credentials
        self._is_packed = path.suffix.lower() == ".gz"
        self._file = AppendFile(path)
        self._whole_size = 0

    def find_end(self) -> Iterator[None]:
        """Find the end of the last whole record, for a crawl to resume from. Yields often."""
        with self._file.path.open("rb") as file:
            try:
                for end in _member_ends(file) if self._is_packed else _record_ends(file):
                    self._whole_size = end
                    yield
            except (ValueError, zlib.error):
                if not _ends_in_zeros(file):  # as a power cut leaves it
                    raise InputError(
                        f"{file.name} is not a WARC from byte {self._whole_size:,} on. "
                        "Give --warc a new file."
                    ) from None

    def start(self) -> None:
        self._file.keep(self._whole_size)
        about = [
            ("software", f"acrawl/{__version__}"),
            ("format", "WARC File Format 1.1"),
            ("robots", "obey" if self._config.robots else "ignore"),
        ]
        fields = [("WARC-Date", _date(time.time())), ("Content-Type", "application/warc-fields")]
        self._write(_record("warcinfo", _new_id(), fields, _lines(about)))

    def put(self, request: Request, response: Response) -> None:
        """Only a GET is kept: another request may hold a password, and could not be replayed."""
        is_broken = response.error in ("body", "timeout", "protocol")
        if request.method != "GET" or not (response.status and response.sent_at) or is_broken:
            return
        shared = [("WARC-Target-URI", request.target), ("WARC-Date", _date(response.sent_at))]
        response_id = _new_id()
        sent = self._credentials.public_headers(request).items()
        self._write(
            _response_record(response_id, shared, response, self._config.headers or ()),
            _request_record([*shared, ("WARC-Concurrent-To", response_id)], request.target, sent),
        )

    def _write(self, *records: bytes) -> None:
        if self._is_packed:  # each on its own, so that a reader can seek to it
            records = tuple(gzip.compress(record, 3, mtime=0) for record in records)
        self._file.append(b"".join(records))

    def close(self) -> None:
        self._file.close()


def _request_record(fields: Fields, url: str, headers: Fields) -> bytes:
    host = ("Host", url.split("/", 3)[2])
    block = _lines([host, *headers], f"GET {urls.path_of(url)} HTTP/1.1") + b"\r\n"
    kind = ("Content-Type", "application/http;msgtype=request")
    return _record("request", _new_id(), [*fields, kind], block)


def _response_record(
    record_id: str, fields: Fields, response: Response, secret_names: Container[str]
) -> bytes:
    status, body = response.status or 0, response.body or b""
    headers: list[tuple[str, object]] = [
        (f"X-Crawler-{name}" if name.lower() in _OUTDATED else name, value)
        for name, value in response.headers.items()
        if not (_SECRET.search(name) or name.title() in secret_names)
    ]
    headers.append(("Content-Length", len(body)))
    head = _lines(headers, f"HTTP/1.1 {status} {responses.get(status, 'Unknown')}")
    fields = [
        *fields,
        ("Content-Type", "application/http;msgtype=response"),
        ("WARC-Payload-Digest", _digest(body)),
        *([("WARC-Truncated", why)] if (why := _why_truncated(response)) else []),
    ]
    return _record("response", record_id, fields, head + b"\r\n" + body)


def _why_truncated(response: Response) -> str | None:
    if response.body is None:
        return None if response.stated_size == 0 else "unspecified"
    is_cut_error_page = (response.status or 0) >= 400 and response.size == ERROR_PAGE_SIZE
    return "length" if response.truncated or is_cut_error_page else None


def _record(kind: str, record_id: str, fields: Fields, block: bytes) -> bytes:
    first = [("WARC-Type", kind), ("WARC-Record-ID", record_id)]
    last = [("WARC-Block-Digest", _digest(block)), ("Content-Length", len(block))]
    return b"".join([_START, _lines([*first, *fields, *last]), b"\r\n", block, _END])


def _lines(fields: Fields, *first: str) -> bytes:
    lines = [*first, *(f"{name}: {value}" for name, value in fields), ""]
    return "\r\n".join(lines).encode("utf-8", "surrogateescape")


def _new_id() -> str:
    return f"<{uuid.uuid4().urn}>"


def _date(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S.%fZ}"


def _digest(data: bytes) -> str:
    return "sha1:" + base64.b32encode(hashlib.sha1(data, usedforsecurity=False).digest()).decode()


def _member_ends(file: BinaryIO) -> Iterator[int]:
    """Where each whole gzip member ends."""
    data = b""
    while True:
        member, start = zlib.decompressobj(wbits=31), b""
        while not member.eof:
            if not (data := data or file.read(_BLOCK_SIZE)):
                return
            start, data = (start + member.decompress(data)[:5])[:5], member.unused_data
            if not _START.startswith(start):
                raise ValueError
        yield file.tell() - len(data)


def _record_ends(file: BinaryIO) -> Iterator[int]:
    """Where each whole record of an uncompressed file ends."""
    while first := file.readline(len(_START)):
        if not (_START.startswith(first) or first == b"WARC/1.0\r\n"):
            raise ValueError
        length = 0
        while (line := file.readline()).endswith(b"\n") and line != b"\r\n":
            length = abs(int(line[15:])) if line.startswith(b"Content-Length:") else length
        file.seek(length, 1)
        if len(end := file.read(len(_END))) < len(_END):
            return
        if end != _END:
            raise ValueError
        yield file.tell()


def _ends_in_zeros(file: BinaryIO) -> bool:
    file.seek(max(0, file.seek(0, 2) - 32))
    return not any(file.read())
