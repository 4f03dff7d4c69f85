"""An extraction process. It answers each batch on stdin with one on stdout, until stdin closes."""

import math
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

#: A recipe, the seconds allowed, and the jobs.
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
    """The parent kills a stuck child, unless the parent itself was killed. 0 cancels."""
    if sys.platform != "win32":
        import signal

        signal.alarm(math.ceil(seconds))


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
            options, seconds, jobs = decode(source.read(*FRAME.unpack(source.read(FRAME.size))))
            _die_in(seconds + 5)
            results = [extract_page(job, options) for job in jobs]
            _die_in(0)
    except (OSError, struct.error, msgspec.DecodeError):
        os._exit(0)


if __name__ == "__main__":
    main()
