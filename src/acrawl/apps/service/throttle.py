"""Keeps many busy crawls from making one pass of the event loop, or the extraction queue, long.

Each crawl bounds only its own work. Fifty of them would bring hundreds of answers at once, and
every call to the service, and every small job, would wait behind those.
"""

import asyncio
from functools import partial

from acrawl.base.config import Config
from acrawl.client import Client
from acrawl.pipeline.pool import Pool
from acrawl.scheduling.back_pressure import Throttle

#: Workers that may go on to their next request in one pass of the event loop.
WIDTH = 32
#: Workers of one crawl that may wait for that. Few, or a small crawl would wait behind thousands.
SHARE = 4
#: None goes on while so many pages wait for extraction. One crawl alone seldom gets there.
MAX_WAITING_PAGES = 320


class ThrottledClient(Client):
    """A client whose crawls share the CPU, first come first served."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._places = asyncio.Semaphore(WIDTH)

    def _new_throttle(self, pool: Pool) -> Throttle:
        return partial(self._wait, pool, asyncio.Semaphore(SHARE))

    async def _wait(self, pool: Pool, share: asyncio.Semaphore) -> None:
        """On an idle loop this takes microseconds."""
        async with share, self._places:
            await asyncio.sleep(0)
            while pool.waiting >= MAX_WAITING_PAGES:
                await asyncio.sleep(0.005)
