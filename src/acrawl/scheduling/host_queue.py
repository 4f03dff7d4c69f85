"""The queue that all workers share. It holds hosts, not URLs, and serves them in turn."""

import asyncio
from collections import OrderedDict


class HostQueue:
    """The hosts that may have a request to send now, and the workers that wait for one."""

    def __init__(self) -> None:
        self._hosts: OrderedDict[str, None] = OrderedDict()
        self._idle_workers: list[asyncio.Future[None]] = []
        self._is_waking = False
        #: Who may yet add a seed. Until none is left, the crawl does not end.
        self.holders: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._hosts)

    def put(self, host: str, wake_worker: bool = True) -> None:
        """Have the scheduler look at this host. One that is queued keeps its place."""
        if host not in self._hosts:
            self._hosts[host] = None
            if wake_worker:
                self.wake_worker()

    def hold(self, holder: str) -> None:
        self.holders.add(holder)

    def release(self, holder: str) -> None:
        self.holders.discard(holder)
        self.wake_worker()

    def pop(self) -> str:
        return self._hosts.popitem(last=False)[0]

    async def wait(self) -> None:
        self._idle_workers.append(woken := asyncio.get_running_loop().create_future())
        await woken
        self._is_waking = False

    def wake_worker(self) -> None:
        """Wake one idle worker. If it finds work it wakes the next, so few wake for nothing."""
        while self._idle_workers and not self._is_waking:
            if not (woken := self._idle_workers.pop()).cancelled():
                woken.set_result(None)
                self._is_waking = True
