"""Keeps many busy crawls from making one turn of the loop, or the line for extraction, long.

Each crawl bounds only its own work. Fifty of them would bring hundreds of answers at once, and
every call to the service, and every small job, would wait behind those.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from acrawl.pipeline.pool import Pool

#: Workers that may go on to their next request in one turn of the loop.
WIDTH = 32
#: Workers of one crawl that may be in the line. Few, or a small crawl would wait behind thousands.
SHARE = 4
#: None goes on while so many pages wait for extraction. One crawl alone does not get there.
MAX_WAITING_PAGES = 320


class Throttle:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._places = asyncio.Semaphore(WIDTH)

    def entrance(self) -> Callable[[], Awaitable[None]]:
        """What the workers of one crawl await."""
        return partial(self._wait, asyncio.Semaphore(SHARE))

    async def _wait(self, share: asyncio.Semaphore) -> None:
        """First come, first served. On an idle loop this takes microseconds."""
        async with share, self._places:
            await asyncio.sleep(0)
            while self._pool.waiting >= MAX_WAITING_PAGES:
                await asyncio.sleep(0.005)
