"""What a server's log says about a crawl: how polite it was, and how short it could have been."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence

from benchmarks.harness.server import Log, Web
from benchmarks.races.crawlers import Job

ATTEMPTS = 3  # a request and its two retries


def excess(times: Sequence[float], rate: float) -> float:
    """The most by which any T seconds held more than the promised `rate * (T + 0.02) + 2`."""
    # Requests i to j exceed rate * T by ahead[j] - ahead[i] + 1.
    lowest, worst = float("inf"), 0.0
    for count, time in enumerate(times):
        ahead = count - rate * time
        lowest = min(lowest, ahead)
        worst = max(worst, ahead - lowest)
    return worst + 1 - (rate * 0.02 + 2)


def worst_excess(log: Log, rate: float) -> float:
    """The `excess` of the host that was treated worst."""
    times = defaultdict(list)
    for request in log.requests:
        times[request.host].append(request.time)
    return max(excess(host, rate) for host in times.values())


def least_seconds(web: Web, job: Job, log: Log, cpu: float) -> dict[str, float]:
    """How long a crawl must take, by each of its limits. `cpu` is the crawler's own."""
    asked = Counter(request.host for request in log.requests)
    return {
        "politeness": max(_alone(web, job, host, asked[host]) for host in range(web.hosts)),
        "CPU": (cpu + log.cpu) / len(os.sched_getaffinity(0)),
    }


def _alone(web: Web, job: Job, host: int, asked: int) -> float:
    """The seconds that a host takes on its own."""
    if web.health(host) == "refusing":
        return 0
    if web.health(host) == "silent":
        # Giving up early shortens the bound; asking too often does not lengthen it.
        return min(asked, ATTEMPTS) * job.timeout
    in_flight = (web.pages + 1) * web.delay(host)  # with robots.txt
    return max(web.pages / job.rate + web.delay(host), in_flight / job.per_host)
