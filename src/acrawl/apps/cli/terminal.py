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
    import asyncio

    from acrawl.base.tuning import raise_file_limit, tune_process

    async def stoppable() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task is not None
        # `kill` gets the same clean stop, also in a background job, which ignores Ctrl-C.
        signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(task.cancel))
        try:
            return await job
        finally:
            signal.signal(signal.SIGTERM, signal.default_int_handler)

    tune_process()
    raise_file_limit()
    if sys.platform == "win32":
        from asyncio import run
    else:
        from uvloop import run
    try:
        return run(stoppable())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
