"""Spreading the work on a large crawl over the machine's cores, with its results in order."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from acrawl.base.errors import OutputError
from acrawl.base.tuning import tune_process

#: More processes than this wait for the one that feeds them.
MAX_PROCESSES = 8

T = TypeVar("T")
R = TypeVar("R")


def in_processes(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, with only a few items ahead of the reader."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if (count := min(cores or 1, MAX_PROCESSES)) == 1:
        yield from map(function, items)
        return
    pending: deque[Future[R]] = deque()
    try:
        with ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _prepare) as pool:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    except BrokenProcessPool:
        raise OutputError(
            "A process of the export was killed, perhaps for lack of memory."
        ) from None


def _prepare() -> None:
    tune_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
