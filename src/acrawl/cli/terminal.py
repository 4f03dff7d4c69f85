"""What every subcommand needs of its process: stderr, and an event loop."""

import re
import signal
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text less whatever a terminal would obey."""
    return _CONTROL.sub("\ufffd", text)


def say(message: str) -> None:
    """Tell the person at the terminal."""
    print(printable(message), file=sys.stderr, flush=True)


def run_async(job: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine, on uvloop where that exists. Ctrl-C cancels it."""
    from acrawl.tuning import raise_file_limit, tune_process

    # `kill` and a service manager get the same clean stop as Ctrl-C.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    tune_process()
    raise_file_limit()
    if sys.platform == "win32":
        import asyncio

        return asyncio.run(job)
    import uvloop

    return uvloop.run(job)
