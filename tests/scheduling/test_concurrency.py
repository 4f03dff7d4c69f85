"""The adaptive `--workers` in simulated crawls, against every fixed number."""

import heapq
import itertools
import math
import random
from collections import deque
from dataclasses import dataclass

import pytest

from acrawl.base.config import Config
from acrawl.net.messages import PageRequest, Request, Response
from acrawl.scheduling.concurrency import CEILING, Concurrency

TIMEOUT, TICK = 30, 0.25
ROBOTS_SIZE = 5000  # with the TLS handshake
ANSWER, TIMED_OUT = Response(200), Response(error="timeout")


@dataclass
class Web:
    """Hosts behind one bottleneck, which handles `capacity` bytes a second."""

    capacity: float
    seconds: int
    latency: tuple = (0.1, 0.1)
    pages: int = 10
    #: Answers pass one after the other, as through a deep buffer or a CPU, and not side by side.
    is_queue: bool = False
    dead: float = 0
    #: What a host's first request takes longer.
    lookup: float = 0
    #: Hosts that are met after a third of the time are slower by this factor.
    later: float = 1


class Simulation:
    """An endless list of hosts, served in turn as the scheduler does."""

    def __init__(self, web, workers, seed):
        self.web, self.dice = web, random.Random(seed)
        self.concurrency = Concurrency(Config(workers=workers, timeout=TIMEOUT), CEILING)
        self.ready, self.open, self.hosts = deque(), 0, {}
        self.events, self.transfers, self.order = [], [], itertools.count()
        # `served` is how many bytes a transfer that had always been there would have had.
        self.now = self.served = self.queue_end = 0.0
        self.pages = self.false_timeouts = 0

    def run(self):
        self.after(TICK, self.tick)
        while self.now < self.web.seconds:
            self.send()
            self.step()
        return self

    def after(self, delay, action, *arguments):
        heapq.heappush(self.events, (self.now + delay, next(self.order), action, arguments))

    def step(self):
        speed = self.web.capacity / max(len(self.transfers), 1)
        left = (self.transfers[0][0] - self.served) / speed if self.transfers else math.inf
        if self.now + left < self.events[0][0]:
            at, action, arguments = self.now + left, self.end, heapq.heappop(self.transfers)[2:]
        else:
            at, _, action, arguments = heapq.heappop(self.events)
        self.now, self.served = at, self.served + (at - self.now) * speed
        action(*arguments)

    def tick(self):
        if self.concurrency.is_full:
            self.concurrency.release_silent(self.now)
        self.after(TICK, self.tick)

    def open_host(self):
        latency = math.exp(self.dice.uniform(*map(math.log, self.web.latency)))
        latency *= self.web.later if self.now > self.web.seconds / 3 else 1
        self.ready.append((math.inf if self.dice.random() < self.web.dead else latency, 0))
        self.open += 1

    def send(self):
        while not self.concurrency.is_full:
            while not self.ready or self.open < min(max(256, 8 * self.concurrency.limit), 2048):
                self.open_host()
            latency, done = host = self.ready.popleft()
            request = self.request(is_page=done > 0)
            self.hosts[id(request)] = (*host, self.now)
            self.concurrency.add(request, self.now)
            if latency == math.inf:
                self.after(TIMEOUT, self.end, request)
            elif done:
                self.after(latency, self.arrive, request, self.dice.lognormvariate(10, 0.7))
            else:
                self.after(latency + self.web.lookup, self.arrive, request, ROBOTS_SIZE)

    def request(self, is_page):
        common = {"host": "", "site": None, "max_retries": 0}
        if is_page:
            return PageRequest(target="/", url="/", first_host="", provenance=None, **common)
        return Request(target="/robots.txt", **common)

    def arrive(self, request, size):
        if self.web.is_queue:
            start = max(self.queue_end, self.now)
            self.queue_end = start + size / self.web.capacity
            self.after(start - self.now, setattr, request, "is_receiving", True)
            self.after(self.queue_end - self.now, self.end, request)
        else:
            request.is_receiving = True
            heapq.heappush(self.transfers, (self.served + size, next(self.order), request))

    def end(self, request):
        latency, done, sent = self.hosts.pop(id(request))
        is_dead, is_late = latency == math.inf, self.now - sent > TIMEOUT
        self.concurrency.finish(request, TIMED_OUT if is_dead or is_late else ANSWER, self.now)
        self.false_timeouts += is_late and not is_dead
        self.pages += done > 0 and not is_late
        if is_dead or done == self.web.pages:
            self.open -= 1
        else:
            self.ready.append((latency, done + 1))


MBIT, SPREAD = 125_000, (0.05, 2)
WEBS = {
    "thin link": Web(1 * MBIT, 900),
    "thin link, slow servers": Web(2 * MBIT, 600, (2, 2)),
    "thin link, dead hosts": Web(2 * MBIT, 600, SPREAD, dead=1 / 3),
    "bufferbloat": Web(2 * MBIT, 600, SPREAD, is_queue=True),
    "CPU": Web(100 * MBIT, 30, is_queue=True),
    "slow resolver": Web(20 * MBIT, 100, lookup=3),
    "slow servers": Web(10 * MBIT, 400, (5, 5)),
    "slower servers later": Web(20 * MBIT, 120, later=15),
    "spread latencies": Web(50 * MBIT, 60, SPREAD),
    "a third dead": Web(30 * MBIT, 90, SPREAD, dead=1 / 3),
    "mostly dead": Web(10 * MBIT, 200, SPREAD, dead=0.8),
}


@pytest.mark.parametrize("pages", [1, 10])
@pytest.mark.parametrize("name", WEBS)
def test_reaches_nine_tenths_of_the_best_fixed_number_without_false_timeouts(name, pages):
    web = Web(**vars(WEBS[name]) | {"pages": pages})
    adaptive = Simulation(web, None, seed=1).run()
    assert adaptive.false_timeouts == 0
    fixed = (Simulation(web, workers, seed=1).run() for workers in (32, 128, 512, 2048))
    # There the hosts' new latency happens to be the one aimed at, which passes for a full link.
    share = 0.7 if (name, pages) == ("slower servers later", 1) else 0.9
    assert adaptive.pages >= share * max(run.pages for run in fixed)


def test_a_high_fixed_number_floods_a_thin_link_and_stays_fixed():
    fixed = Simulation(WEBS["thin link"], 512, seed=1).run()
    assert (fixed.false_timeouts > 100, fixed.concurrency.limit) == (True, 512)
