"""What the caller's process adds to a line after extraction. None of it holds a host's slot."""

from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary, ref

import msgspec

from acrawl.base import lines, urls
from acrawl.base.config import Config
from acrawl.base.lines import FetchInfo
from acrawl.base.page import Page, Record, blank_record
from acrawl.base.stats import Stats
from acrawl.base.wording import clipped
from acrawl.extract import decode
from acrawl.frontier.frontier import Outlinks
from acrawl.net.messages import PageRequest, Response, Seed, SiteSession, header_text
from acrawl.pipeline.handlers import Handlers
from acrawl.scheduling.errands import Errands
from acrawl.scheduling.gate import Gate

if TYPE_CHECKING:
    from acrawl.content.design.profile import Stylesheets
    from acrawl.llm import Model
    from acrawl.storage.previous import PreviousCrawl

_UNRECORDED_HEADERS = ("set-cookie", "set-cookie2", "cookie", "authorization")


def is_needed(config: Config) -> bool:
    return bool(
        config.handlers or config.prompt or config.since or config.parts & {"design", "headers"}
    )


def source_of(response: Response) -> str:
    return decode(response.body or b"", response.header("Content-Type"))


class Enricher:
    def __init__(
        self,
        config: Config,
        gate: Gate,
        errands: Errands,
        earlier: "PreviousCrawl | None",
        stats: Stats,
    ) -> None:
        self._config = config
        self._gate = gate
        self._errands = errands
        self._earlier = earlier
        self._stats = stats
        self._handlers = Handlers(config.handlers) if config.handlers else None
        self._model: Model | None = None
        self._stylesheets: WeakKeyDictionary[SiteSession, Stylesheets] = WeakKeyDictionary()

    async def open(self, stack: AsyncExitStack) -> None:
        """Raises InputError if something that it needs is missing."""
        if self._config.prompt:
            from acrawl.llm import Model

            self._model = await stack.enter_async_context(Model(self._config))
            self._stats.model = self._model.usage

    async def enrich(
        self, visit: PageRequest, response: Response, info: FetchInfo, content: bytes
    ) -> Record:
        """The line's content. This may change the head."""
        record = msgspec.json.decode(content, type=Record)
        if "headers" in record:
            record["headers"] = _headers(response)
        is_read = response.body is not None and not (info.error or info.skipped)
        if is_read and record.get("design"):
            record["design"] = await self._sheets(visit.referrer.seed).complete(record["design"])
        if self._earlier:
            self._earlier.compare(info, record)
        if is_read and self._handlers:
            page = Page.from_json(
                lines.join(info, lines.encode(record)), partial(source_of, response)
            )
            record |= await self._handlers.call(page, visit.referrer.context)
            if problem := record["handler_error"]:
                self._stats.warn(f"A handler failed (see handler_error): {clipped(problem, 200)}")
        if self._model and not (info.error or info.skipped) and record["answer"] is None:
            asked = lines.as_record(info, record)
            await self._model.annotate(asked)
            record["answer"], record["answer_error"] = asked["answer"], asked["answer_error"]
        return record

    def emptied(self, record: Record) -> Record:
        """What is left of a line that proved to be a duplicate."""
        kept = {key: record[key] for key in ("change", "headers") if key in record}
        return blank_record(tuple(record)) | kept

    def leads(self, record: Record) -> Outlinks:
        images = [image["url"] for image in record["images"]] if self._config.check_links else []
        context = (record.get("kind"), record.get("data"))
        return Outlinks(record["links"], record["nofollow"], images, record.get("follow"), context)

    def _sheets(self, seed: Seed) -> "Stylesheets":
        from acrawl.content.design.profile import Stylesheets

        if seed.site not in self._stylesheets:
            fetch_text = partial(self._stylesheet, seed.scope, ref(seed.site))
            self._stylesheets[seed.site] = Stylesheets(fetch_text)
        return self._stylesheets[seed.site]

    async def _stylesheet(
        self, scope: urls.Scope, owner: "ref[SiteSession]", url: str
    ) -> str | None:
        site = owner()
        assert site is not None

        async def is_allowed(url: str) -> bool:
            return scope.admits_host(urls.host_of(url)) and await self._gate.allows(url, site)

        if not await is_allowed(url):
            return None
        config = self._config
        response = await self._errands.get(
            url, site, config.max_size, config.max_redirects, is_allowed
        )
        return source_of(response) if response.body and not response.error else None


def _headers(response: Response) -> dict[str, str]:
    names = dict.fromkeys(name.lower() for name in response.headers)
    return {
        header_text(name): header_text(", ".join(response.headers.getall(name)))
        for name in names
        if name not in _UNRECORDED_HEADERS
    }
