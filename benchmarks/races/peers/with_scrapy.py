"""Scrapy. The argument is a job file (see crawlers.py)."""

from collections.abc import AsyncIterator, Iterator

from common import JOB, read
from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import HtmlResponse, Response

SETTINGS = {
    "CONCURRENT_REQUESTS": JOB["workers"],
    "CONCURRENT_REQUESTS_PER_DOMAIN": JOB["per_host"],
    "DOWNLOAD_DELAY": 1 / JOB["rate"] if JOB["rate"] else 0,
    "DOWNLOAD_DELAY_JITTER": 0,
    "DOWNLOAD_TIMEOUT": JOB["timeout"],
    "ROBOTSTXT_OBEY": True,
    "HTTPERROR_ALLOW_ALL": True,
    "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
    "LOG_LEVEL": "ERROR",
    "REFERER_ENABLED": False,
    # A redirect is followed as a link is, so only on the host.
    "REDIRECT_ENABLED": False,
    "METAREFRESH_ENABLED": False,
    # The cookie jar downloads the public suffix list; the two consoles open ports.
    "COOKIES_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "HTTPPROXY_ENABLED": False,
}


class Site(Spider):
    name = "site"

    async def start(self) -> AsyncIterator[Request]:
        for seed in JOB["seeds"]:
            yield Request(seed, dont_filter=True)

    def parse(self, response: Response) -> Iterator[Request]:
        kind, location = (
            response.headers.get(name, b"").decode() for name in ("Content-Type", "Location")
        )
        is_page = response.status == 200 and isinstance(response, HtmlResponse)
        root = response.selector.root if is_page else None
        for url in read(response.url, response.status, kind, location, root):
            yield Request(url, dont_filter=True)


def run(spider: type[Spider]) -> None:
    process = AsyncCrawlerProcess(SETTINGS)
    process.crawl(spider)
    process.start()


if __name__ == "__main__":
    run(Site)
