"""What `/metrics` tells Prometheus."""

import collections
import time
from collections.abc import Iterator
from typing import get_args

import prometheus_client as prometheus
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from acrawl.apps.service.jobs import Jobs
from acrawl.apps.service.store import State

_SECONDS = (0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)


class Metrics:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._registry = registry = prometheus.CollectorRegistry()
        registry.register(self)
        prometheus.ProcessCollector(registry=registry)
        self.fetches = prometheus.Counter(
            "acrawl_fetches", "Records that /fetch has answered.", ["outcome"], registry=registry
        )
        self._calls = prometheus.Histogram(
            "acrawl_http_request_duration_seconds",
            "Time to answer the service's own clients.",
            ["route", "status"],
            registry=registry,
            buckets=_SECONDS,
        )

    def collect(self) -> Iterator[Metric]:
        counts = collections.Counter(self._jobs.states.values())
        jobs = GaugeMetricFamily("acrawl_jobs", "Jobs in each state.", labels=["state"])
        for state in get_args(State):
            jobs.add_metric([state], counts[state])
        yield jobs
        work = self._jobs.work
        yield CounterMetricFamily("acrawl_pages", "Lines that jobs have written.", work["pages"])
        yield CounterMetricFamily(
            "acrawl_requests", "Requests that jobs have sent.", work["requests"]
        )

    @web.middleware
    async def measure(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        started = time.perf_counter()
        response = await handler(request)
        # Labels come from the routes, never from the request: their number must have an end.
        resource = request.match_info.route.resource
        route = f"{request.method} {resource.canonical}" if resource else "other"
        self._calls.labels(route, response.status).observe(time.perf_counter() - started)
        return response

    def response(self) -> web.Response:
        kind = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        return web.Response(body=prometheus.generate_latest(self._registry), headers=kind)
