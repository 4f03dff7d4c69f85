"""One crawl's use of the extraction processes that a client's crawls share."""

import asyncio
from collections.abc import Callable

from acrawl.base import lines
from acrawl.base.config import Config
from acrawl.base.page import blank_record
from acrawl.base.tasks import Tasks
from acrawl.content.media_types import reader_of
from acrawl.extract import Extracted, ExtractInput, extract_options
from acrawl.net.messages import Response
from acrawl.pipeline.pool import Pool


class Extractor:
    def __init__(self, config: Config, pool: Pool, tasks: Tasks) -> None:
        self.options = extract_options(config)
        self.parse_timeout = config.parse_timeout
        #: The content of a line that holds no page.
        self.blank = Extracted(lines.encode(blank_record(self.options.keys)))
        self._pool = pool
        self._tasks = tasks

    @property
    def is_closed(self) -> bool:
        return self._tasks.ended.done()

    def submit(
        self,
        url: str,
        response: Response,
        done: Callable[[Extracted], None],
        sent_in: str | None = None,
    ) -> None:
        """Call `done`, now or later, with what the response's body holds."""

        def deliver(extracted: Extracted) -> None:
            extracted.content = extracted.content or self.blank.content
            try:
                if not self.is_closed:
                    done(extracted)
            except Exception as error:  # the pool that calls this serves other crawls too
                self._tasks.end(error)

        self._pool.submit(_input_of(url, response, sent_in), self, deliver)

    async def extract(self, url: str, response: Response, sent_in: str | None = None) -> Extracted:
        extracted: asyncio.Future[Extracted] = asyncio.get_running_loop().create_future()
        self.submit(url, response, extracted.set_result, sent_in)
        return await extracted


def _input_of(url: str, response: Response, sent_in: str | None) -> ExtractInput:
    reader = reader_of(response.content_type)
    assert response.body is not None
    assert reader is not None
    robots_header = None
    if "X-Robots-Tag" in response.headers:
        robots_header = "\n".join(filter(str.isascii, response.headers.getall("X-Robots-Tag")))
    content_type, refresh = response.header("Content-Type"), response.header("Refresh")
    return ExtractInput(response.body, url, content_type, reader, robots_header, refresh, sent_in)
