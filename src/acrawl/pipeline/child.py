"""An extraction process. It answers each batch on stdin with one on stdout, until stdin closes."""

import os
import struct
import sys

import msgspec

from acrawl.base.tuning import tune_process
from acrawl.extract import Extracted, ExtractInput, ExtractOptions, extract_page

#: What comes before each message: its length.
FRAME = struct.Struct("<Q")
#: Bytes of address space. A page that needs more is `too_complex`.
MAX_MEMORY = 2 * 2**30

#: What to extract, the seconds allowed, and the pages.
Batch = tuple[ExtractOptions, float, list[ExtractInput]]


def frame(message: Batch | list[Extracted]) -> bytearray:
    data = bytearray(FRAME.size)
    _encoder.encode_into(message, data, FRAME.size)
    FRAME.pack_into(data, 0, len(data) - FRAME.size)
    return data


_encoder = msgspec.msgpack.Encoder()


def _limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if not 0 < soft < MAX_MEMORY:
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, hard))


def _die_in(seconds: float) -> None:
    """End after so much CPU time, in case the parent that would do it was killed. 0 cancels."""
    if sys.platform != "win32":
        import signal

        signal.setitimer(signal.ITIMER_PROF, seconds)


def main() -> None:
    _limit_memory()
    tune_process()
    decode = msgspec.msgpack.Decoder(Batch).decode
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    results: list[Extracted] = []  # the first, empty answer says that it is ready
    try:
        while True:
            sink.write(frame(results))
            sink.flush()
            options, seconds, pages = decode(source.read(*FRAME.unpack(source.read(FRAME.size))))
            _die_in(seconds + 5)
            results = [extract_page(page, options) for page in pages]
            _die_in(0)
    except (OSError, struct.error, msgspec.DecodeError):
        os._exit(0)


if __name__ == "__main__":
    main()
