"""The hosts that a crawl has open, and how they share the requests that may be in flight."""

import asyncio
import time
from dataclasses import dataclass, field
from functools import partial

from acrawl.base.config import Config
from acrawl.base.tasks import Tasks
from acrawl.frontier.frontier import Frontier
from acrawl.net.connector import MAX_IDLE_SOCKETS, descriptor_limit, idle_limit
from acrawl.net.messages import PageRequest, Request, Response, Server
from acrawl.scheduling.concurrency import Concurrency
from acrawl.scheduling.host_queue import HostQueue
from acrawl.scheduling.limiter import HostLimiter, HostLimiters
from acrawl.scheduling.robots_txt import Rules
from acrawl.scheduling.servers import Servers

#: How many hosts are open for each worker, and at least. With fewer, a dead host is found out late
#: and the crawl waits for it; with more, a host's connection closes between its requests.
HOSTS_PER_WORKER = 8
MIN_OPEN_HOSTS = 256
#: More are opened, up to this, while workers would be idle.
MAX_OPEN_HOSTS = 10_000
#: Seconds between looks at whether hosts are being held up.
WATCH_INTERVAL = 0.25


#: A request that waits for a place at its server, and what lets it go on.
_Paused = tuple[Request, asyncio.Future[None]]


@dataclass(slots=True)
class HostState:
    """One open host in one crawl."""

    name: str
    limiter: HostLimiter
    #: Taken from the frontier, but not yet handed to a worker.
    next_page: PageRequest | None = None
    in_flight: int = 0
    #: Whether it waits for a slot of its limiter, or has got one that it has not yet used.
    is_waiting: bool = False
    has_slot: bool = False
    #: What each of its origins allows; None while robots.txt is being read.
    rules: dict[str, Rules | None] = field(default_factory=dict)
    #: Where its last request went.
    server: Server | None = None
    #: Requests that have got a place at their server, and go on in the host's next turns.
    resumable: list[_Paused] = field(default_factory=list)


class Hosts:
    def __init__(
        self,
        config: Config,
        queue: HostQueue,
        frontier: Frontier,
        limiters: HostLimiters,
        tasks: Tasks,
    ) -> None:
        self._config = config
        self._queue = queue
        self._frontier = frontier
        self._limiters = limiters
        self._tasks = tasks
        self._open: dict[str, HostState] = {}
        #: The identity of each request in flight, with its server once that is known.
        self._in_flight: dict[int, Server | None] = {}
        self._servers: Servers[_Paused] = Servers(config.per_host)
        # A worker's last socket may still be closing, and idle ones take another quarter.
        self._concurrency = Concurrency(config, descriptor_limit() // 4 - 8)
        self._idle_limit = MAX_IDLE_SOCKETS
        #: How many were last seen with no host to serve. So many more hosts are opened.
        self._spare_workers = 0
        self._is_watching = False

    def __len__(self) -> int:
        return len(self._open)

    def get(self, name: str) -> HostState | None:
        return self._open.get(name)

    @property
    def is_empty(self) -> bool:
        queue = self._queue
        return not (self._open or queue or queue.holders or self._frontier.next_dormant_host())

    @property
    def are_workers_busy(self) -> bool:
        return self._concurrency.is_full

    @property
    def is_any_rate_limited(self) -> bool:
        return any(host.is_waiting for host in self._open.values())

    async def wait(self) -> None:
        """Sleep until a host may be ready."""
        await self._queue.wait()

    def next_ready(self, may_open: bool, is_pipeline_full: bool) -> HostState | None:
        """The next host in turn that may have one more request in flight."""
        if is_pipeline_full:
            self._spare_workers = 0  # more hosts would not keep them busy
        if may_open and self._frontier.next_dormant_host():
            self._open_more()
        while self._queue and not self.are_workers_busy:
            name = self._queue.pop()
            host = self._open.get(name) or self._open_host(name)
            if host.resumable:
                self._resume(host)
            elif self._is_within_share(host):
                if not host.is_waiting:
                    return host
            else:  # it is queued again when one of its requests ends
                self.return_slot(host)
            if may_open and not self._queue:
                self._open_more()
        return None

    def _is_within_share(self, host: HostState) -> bool:
        if host.in_flight >= self._config.per_host:
            return False
        if host.in_flight and host.server and self._servers.is_crowded(host.server):
            return False
        limit = self._concurrency.limit
        if host.in_flight < (limit // len(self._open) or 1):
            return True
        # Half of the workers are kept for hosts that are below their equal share. And a handshake
        # is better spent on a host that waits to be opened than on a second connection.
        return self._concurrency.load * 2 < limit and not self._frontier.next_dormant_host()

    def _open_more(self) -> None:
        wanted = max(MIN_OPEN_HOSTS, HOSTS_PER_WORKER * self._concurrency.limit)
        wanted = min(wanted, self._idle_limit)  # each can then keep its connection
        wanted = max(wanted, min(len(self._open) + self._spare_workers, MAX_OPEN_HOSTS))
        self._spare_workers = 0
        while len(self._open) < wanted and (name := self._frontier.next_dormant_host()):
            self._open_host(name)
            self._queue.put(name, wake_worker=False)

    def _open_host(self, name: str) -> HostState:
        self._frontier.open(name)
        host = self._open[name] = HostState(name, self._limiters.join(name, self._config.rate))
        return host

    async def take_slot(self, host: HostState, request: Request) -> bool:
        """Count a request as in flight if the host's limiter allows one now. This never waits.

        Otherwise the host gets a slot in the background, and is then queued again.
        """
        if host.limiter.is_paused:
            self.return_slot(host)
        if not (host.has_slot or await host.limiter.try_acquire(self._config.per_host)):
            host.is_waiting = True
            self._tasks.start(self._wait_for_slot(host))
            return False
        host.has_slot = False
        host.in_flight += 1
        self._in_flight[id(request)] = None
        request.wait_to_send, request.is_receiving = host.limiter.wait_to_send, False
        request.enter_server = partial(self._enter_server, host, request)
        self._idle_limit = idle_limit(request.target)
        self._occupy_worker(request)
        return True

    def _occupy_worker(self, request: Request) -> None:
        self._concurrency.add(request, time.monotonic())
        if not self._is_watching and self._may_hold_up_hosts:
            self._is_watching = True
            self._tasks.start(self._watch())

    def _enter_server(
        self, host: HostState, request: Request, server: Server
    ) -> asyncio.Future[None] | None:
        """A request that has to wait for its server does not count as a worker's meanwhile."""
        if self._in_flight.get(id(request), server):
            return None  # it has its place from an earlier connection
        self._in_flight[id(request)] = host.server = server
        if self._servers.try_enter(server):
            return None
        self._servers.wait(server, (request, turn := asyncio.get_running_loop().create_future()))
        self._concurrency.remove(request)
        self._queue.wake_worker()
        return turn

    def _leave_server(self, server: Server) -> None:
        if paused := self._servers.leave(server):
            host = self._open[paused[0].host]
            host.resumable.append(paused)
            self._queue.put(host.name, wake_worker=False)

    def _resume(self, host: HostState) -> None:
        request, turn = host.resumable.pop(0)
        self._occupy_worker(request)
        self._queue.put(host.name, wake_worker=False)
        if not turn.cancelled():
            turn.set_result(None)

    @property
    def _may_hold_up_hosts(self) -> bool:
        frontier = self._frontier
        is_any_dormant = frontier.next_dormant_host() is not None
        return self.are_workers_busy or is_any_dormant or frontier.has_shared_levels

    async def _watch(self) -> None:
        """Keep slow and silent hosts from holding up the others."""
        while self._may_hold_up_hosts:
            await asyncio.sleep(WATCH_INTERVAL)
            self._frontier.release_waiting_hosts()
            if self.are_workers_busy:
                self._concurrency.release_silent(time.monotonic())
            elif not self._queue:
                self._spare_workers = int(self._concurrency.limit - self._concurrency.load)
            self._queue.wake_worker()
        self._is_watching = False

    async def _wait_for_slot(self, host: HostState) -> None:
        await host.limiter.acquire(self._config.per_host)
        host.is_waiting, host.has_slot = False, True
        self._queue.put(host.name)

    def return_slot(self, host: HostState) -> None:
        """Give back a slot that the host got and has no request for."""
        if host.has_slot:
            host.has_slot = False
            host.limiter.release()

    def requeue(self, host: HostState) -> None:
        """Send a host that has been served to the back of the queue."""
        if host.in_flight < self._config.per_host:
            self._queue.put(host.name, wake_worker=False)
        if not self.are_workers_busy and (self._queue or self._frontier.next_dormant_host()):
            self._queue.wake_worker()

    def finish_request(self, request: Request, response: Response) -> HostState:
        """Free a request's slot. Its worker takes the next request itself, so none is woken."""
        host = self._open[request.host]
        if response.status == 200 and isinstance(request, PageRequest):
            host.limiter.note_latency(response.sent_at or 0, (response.elapsed_ms or 0) / 1000)
        host.limiter.release()
        host.in_flight -= 1
        request.enter_server = None
        if server := self._in_flight.pop(id(request)):
            self._leave_server(server)
        self._concurrency.finish(request, response, time.monotonic())
        self._queue.put(host.name, wake_worker=False)
        return host

    def close(self, host: HostState) -> None:
        del self._open[host.name]
        self._frontier.close(host.name)
        self._limiters.leave(host.name, self._config.rate)

    def close_all(self) -> None:
        """Give back the slots that a crawl which ended early still holds."""
        for host in self._open.values():
            for _ in range(host.in_flight + host.has_slot):
                host.limiter.release()
            self._limiters.leave(host.name, self._config.rate)
        self._open.clear()
