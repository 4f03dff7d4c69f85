"""Crawlee with Parsel, the faster of its two parsers. The argument is a job file."""

from datetime import timedelta

import uvloop
from common import JOB, read
from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.http_clients import ImpitHttpClient
from crawlee.storage_clients import MemoryStorageClient


async def handle(context: ParselCrawlingContext) -> None:
    response = context.http_response
    kind, location = (response.headers.get(name, "") for name in ("content-type", "location"))
    root = context.selector.root if response.status_code == 200 and "html" in kind else None
    if urls := read(context.request.url, response.status_code, kind, location, root):
        await context.add_requests(urls, strategy="same-origin")


async def main() -> None:
    workers = JOB["workers"]
    crawler = ParselCrawler(
        request_handler=handle,
        concurrency_settings=ConcurrencySettings(
            min_concurrency=workers, desired_concurrency=workers, max_concurrency=workers
        ),
        storage_client=MemoryStorageClient(),
        # A redirect is followed as a link is, so only on the host.
        http_client=ImpitHttpClient(follow_redirects=False, browser=None),
        navigation_timeout=timedelta(seconds=JOB["timeout"]),
        max_request_retries=2,
        ignore_http_error_status_codes=[404],
        # It reads one robots.txt at a time, which would be its limit on many hosts.
        respect_robots_txt_file=len(JOB["seeds"]) == 1,
        use_session_pool=False,
        retry_on_blocked=False,
        configure_logging=False,
    )
    await crawler.run(JOB["seeds"])


uvloop.run(main())
