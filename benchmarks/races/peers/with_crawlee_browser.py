"""Crawlee with Playwright. The argument is a job file."""

import json
import logging
import os
from urllib.parse import urljoin

import uvloop
from common import JOB, KNOWN, OUTPUT
from crawlee import ConcurrencySettings
from crawlee.crawlers import (
    AdaptivePlaywrightCrawler,
    PlaywrightCrawler,
    RenderingTypePrediction,
    RenderingTypePredictor,
)
from crawlee.storage_clients import MemoryStorageClient
from parsel import Selector

BROWSER = {
    "fingerprint_generator": None,
    "browser_launch_options": {
        "executable_path": JOB["browser"],
        "chromium_sandbox": os.geteuid() != 0,
        "args": [
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--no-proxy-server",
            "--disable-quic",
            *JOB["flags"],
        ],
    },
}


class HttpFirst(RenderingTypePredictor):
    """Its own predictor goes by the URL, and renders some static pages to learn."""

    def predict(self, request):
        return RenderingTypePrediction("static", 0)

    def store_result(self, request, rendering_type):
        pass


async def record(context, page: Selector) -> None:
    url = context.request.url
    text = " ".join(page.xpath("//body//text()[not(parent::script)]").getall())
    OUTPUT.write(json.dumps({"url": url, "text": text}) + "\n")
    new = {urljoin(url, href) for href in page.css("a::attr(href)").getall()} - KNOWN
    KNOWN.update(new)
    await context.add_requests(list(new), strategy="same-origin")


async def in_browser(context) -> None:
    # It is told what to wait for, which costs less than waiting for the page to settle.
    await context.page.wait_for_selector("h1", state="attached")
    await record(context, Selector(await context.page.content()))


async def either_way(context) -> None:
    if context.parsed_content.css("h1"):
        await record(context, context.parsed_content)
    else:
        # Without a browser `context.page` raises, and Crawlee comes back with one.
        await in_browser(context)


async def main() -> None:
    workers = JOB["workers"]
    settings = {
        "concurrency_settings": ConcurrencySettings(
            min_concurrency=workers, desired_concurrency=workers, max_concurrency=workers
        ),
        "storage_client": MemoryStorageClient(),
        "use_session_pool": False,
        "retry_on_blocked": False,
        "configure_logging": False,
    }
    if JOB["adaptive"]:
        crawler = AdaptivePlaywrightCrawler.with_parsel_static_parser(
            rendering_type_predictor=HttpFirst(),
            playwright_crawler_specific_kwargs=BROWSER,
            request_handler=either_way,
            **settings,
        )
    else:
        crawler = PlaywrightCrawler(request_handler=in_browser, **BROWSER, **settings)
    await crawler.run(JOB["seeds"])


logging.disable()  # it logs a traceback for each page that needs the browser
uvloop.run(main())
