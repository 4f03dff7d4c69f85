"""Wiring and lifetime: the data folder, one `Client`, the jobs and the listening socket."""

import asyncio
import logging
import os
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from acrawl.apps.remote import Policy
from acrawl.apps.service import openapi
from acrawl.apps.service.access import Access
from acrawl.apps.service.api import Api
from acrawl.apps.service.assets import ASSETS
from acrawl.apps.service.fetches import Fetches
from acrawl.apps.service.firecrawl.api import FirecrawlApi
from acrawl.apps.service.firecrawl.status import FirecrawlStatusApi
from acrawl.apps.service.jobs import Jobs
from acrawl.apps.service.metrics import Metrics
from acrawl.apps.service.replies import MAX_BODY, errors_as_json
from acrawl.apps.service.results import ResultsApi
from acrawl.apps.service.settings import Settings
from acrawl.apps.service.store import Store
from acrawl.apps.service.throttle import ThrottledClient
from acrawl.base.errors import InputError
from acrawl.client import Client
from acrawl.net.aiohttp_private import HttpProcessingError

#: Seconds that calls in progress get to finish when the service stops.
GRACE = 1.0

_PAGE_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"
_SAFETY = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}

log = logging.getLogger("acrawl.service")


def _constant(body: bytes, kind: str) -> Handler:
    async def handler(request: web.Request) -> web.Response:
        headers = {"Content-Security-Policy": _PAGE_POLICY}
        return web.Response(body=body, content_type=kind, charset="utf-8", headers=headers)

    return handler


async def _add_safety(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_SAFETY)


def _application(settings: Settings, policy: Policy, client: Client, jobs: Jobs) -> web.Application:
    access = Access(settings.token)
    metrics = Metrics(jobs)
    fetches = Fetches(client, settings.max_fetches, metrics)
    api = Api(policy, jobs, fetches, access, metrics)
    apis = (api, ResultsApi(jobs), FirecrawlApi(policy, jobs, fetches), FirecrawlStatusApi(jobs))
    routes = [route for one in apis for route in one.routes()]
    middlewares = (metrics.measure, errors_as_json, access.check)
    app = web.Application(middlewares=middlewares, client_max_size=MAX_BODY)
    app.on_response_prepare.append(_add_safety)
    for route in routes:
        app.router.add_route(route.method, route.path, route.handler)
    app.router.add_head("/healthz", api.get_health)
    described = msgspec.json.encode(openapi.document(routes, bool(settings.token)))
    app.router.add_get("/openapi.json", _constant(described, "application/json"))
    for path, (body, kind) in ASSETS.items():
        app.router.add_get(path, _constant(body, kind))
    return app


async def _listen(runner: web.AppRunner, settings: Settings) -> str:
    try:
        await web.TCPSite(runner, settings.host, settings.port, backlog=1024).start()
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "there is no such address"
        raise InputError(f"Cannot listen on {settings.host}:{settings.port}: {cause}.") from None
    host, port = runner.addresses[0][:2]
    return str(URL.build(scheme="http", host=host, port=port, path="/"))


@asynccontextmanager
async def running(settings: Settings, policy: Policy) -> AsyncIterator[str]:
    """The service, for the length of the block. It gives its URL."""
    async with AsyncExitStack() as stack:
        store = stack.enter_context(closing(Store(settings.data)))
        client = await stack.enter_async_context(ThrottledClient(policy.config))
        jobs = Jobs(store, client, policy, settings.max_jobs)
        app = _application(settings, policy, client, jobs)
        runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=GRACE / 2
        )
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        url = await _listen(runner, settings)
        task = asyncio.create_task(jobs.run())
        stack.push_async_callback(asyncio.wait, [task])
        stack.callback(task.cancel)
        yield url


async def serve(settings: Settings, policy: Policy) -> None:
    """Until SIGTERM, or until it is cancelled."""
    stop = asyncio.Event()
    with suppress(NotImplementedError):  # on Windows
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    async with running(settings, policy) as url:
        log.info("Serving on %s with jobs in %s", url, settings.data)
        await stop.wait()


def log_to(say: Callable[[str], None], quiet: bool) -> None:
    """Send the process's log to `say`, less what aiohttp has to say of bad or vanished clients."""

    class Saying(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            error = record.exc_info[1] if record.exc_info else None
            if not isinstance(
                error, HttpProcessingError | ConnectionError | web.RequestPayloadError
            ):
                say(self.format(record).rstrip())

    logging.getLogger().addHandler(Saying())
    log.setLevel(logging.WARNING if quiet else logging.INFO)
