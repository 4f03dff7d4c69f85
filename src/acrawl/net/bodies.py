"""Decompressing a body within a size limit."""

import zlib
from collections.abc import Sequence
from typing import Any

from acrawl.content.sniffing import GZIP_MAGIC

_SLICE = 32 * 1024
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
#: Packed data hardly shrinks when it is packed again, so only a bomb gives this from one piece.
_MAX_BETWEEN_LAYERS = 2**21


class BrokenBodyError(ValueError):
    """A compressed body is damaged or ends early."""


class Unpacker:
    """Undoes one content coding, piece by piece.

    aiohttp's own decoding takes a stream that ends early for a whole one.
    """

    CODINGS = frozenset(("gzip", "x-gzip", "deflate", "br", "zstd"))

    def __init__(self, coding: str) -> None:
        self._coding = coding
        self._stream: Any = None

    def feed(self, data: bytes, limit: int) -> bytes:
        """What `data` unpacks to. Once `limit` bytes have come out, the caller must stop."""
        try:
            if self._coding == "br":
                return self._brotli(data, limit)
            # The rest of the data is copied after each frame, so many tiny frames need slices.
            pieces = []
            for start in range(0, len(data), _SLICE):
                pieces.append(self._frames(data[start : start + _SLICE], limit))
                limit -= len(pieces[-1])
            return b"".join(pieces)
        except Exception as error:  # each library has an error class of its own
            raise BrokenBodyError(f"its {self._coding} data is damaged") from error

    def finish(self) -> None:
        stream = self._stream
        if stream and not (stream.is_finished() if self._coding == "br" else stream.eof):
            raise BrokenBodyError(f"its {self._coding} data ends early")

    def _brotli(self, data: bytes, limit: int) -> bytes:
        import brotli

        self._stream = self._stream or brotli.Decompressor()
        return bytes(self._stream.process(data, output_buffer_limit=limit))

    def _frames(self, data: bytes, limit: int) -> bytes:
        pieces = []
        while data and limit > 0:
            if self._stream is None:
                self._stream = self._start(data)
            elif self._stream.eof:
                magic = _ZSTD_MAGIC if self._coding == "zstd" else GZIP_MAGIC
                if not magic.startswith(data[: len(magic)]):
                    break  # padding after the last frame
                self._stream = self._start(data)
            pieces.append(self._stream.decompress(data, limit))
            limit -= len(pieces[-1])
            data = self._stream.unused_data
        return b"".join(pieces)

    def _start(self, data: bytes) -> Any:
        if self._coding == "zstd":
            from acrawl.base.files import zstd

            return zstd.ZstdDecompressor()
        is_raw = self._coding == "deflate" and data[0] & 0x0F != zlib.DEFLATED
        return zlib.decompressobj(-zlib.MAX_WBITS if is_raw else zlib.MAX_WBITS | 32)


def unpack(data: bytes, layers: Sequence[Unpacker], limit: int) -> bytes:
    """What a piece gives through all its codings. The caller stops once `limit` bytes are out."""
    for outer in layers[:-1]:
        data = outer.feed(data, _MAX_BETWEEN_LAYERS)
        if len(data) >= _MAX_BETWEEN_LAYERS:
            raise BrokenBodyError("its codings are packed into each other too tightly")
    return layers[-1].feed(data, limit)


def unpackers(content_encoding: str) -> list[Unpacker]:
    """One for each coding, outermost first. A name that is no coding, such as UTF-8, is ignored."""
    codings = content_encoding.lower().replace(",", " ").split()
    return [Unpacker(coding) for coding in reversed(codings[-4:]) if coding in Unpacker.CODINGS]
