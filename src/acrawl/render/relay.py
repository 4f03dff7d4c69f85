"""Answering the requests of one page in a tab."""

import asyncio
from base64 import b64decode, b64encode
from collections import defaultdict
from contextlib import suppress

from playwright.async_api import Error

from acrawl.base import urls
from acrawl.net.messages import REDIRECTS, Response, header_text
from acrawl.pipeline.draft import text_of
from acrawl.render.network import ASSETS, BrowserRequest, Traffic, may_be_kept
from acrawl.render.tab import Event, Tab

#: A request that is made more often than this is polling, and is not waited for.
MAX_REPEATS = 3
#: Bodies arrive decoded, cookies go by way of the jar, and a page is shown rather than saved.
_WITHHELD = frozenset(
    ("content-encoding", "content-length", "transfer-encoding", "set-cookie", "content-disposition")
)


class Relay:
    def __init__(
        self, tab: Tab, url: str, document: Response, traffic: Traffic, keeps_cookies: bool
    ) -> None:
        #: Where the page has tried to go.
        self.left_for: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        #: Set once the page is clicked or scrolled. Where that leads is no redirect.
        self.is_touched = False
        #: Rises whenever a request that is worth waiting for starts or ends.
        self.steps = 0
        self._tab = tab
        self._url = url
        self._document: Response | None = document
        self._traffic = traffic
        self._keeps_cookies = keeps_cookies
        self._awaited: set[str] = set()
        self._asked: defaultdict[int, set[str]] = defaultdict(set)
        self._tasks: set[asyncio.Task[None]] = set()
        tab.listeners = {
            "Fetch.requestPaused": self._paused,
            "Network.requestWillBeSent": self._started,
            "Network.loadingFinished": lambda event: self._ended(event["requestId"]),
            "Network.loadingFailed": lambda event: self._ended(event["requestId"]),
        }

    @property
    def is_loading(self) -> bool:
        return bool(self._awaited)

    def stop_waiting(self) -> None:
        """What is open now, such as a long poll, may stay open."""
        self._awaited.clear()

    def _started(self, event: Event) -> None:
        # This comes from the page's process, so never later than a look at the page that follows.
        # A worker's script has no loader, and its end is not reported here.
        if event["loaderId"]:
            self._await(event["requestId"], event["request"])

    def _await(self, request_id: str, request: Event) -> None:
        alike = self._asked[hash((request["url"], request.get("postData")))]
        if request_id in alike or len(alike) >= MAX_REPEATS:
            return
        alike.add(request_id)
        if request["url"].startswith(urls.WEB_SCHEMES):
            self._awaited.add(request_id)
            self.steps += 1

    def _ended(self, request_id: str) -> None:
        if request_id in self._awaited:
            self._awaited.remove(request_id)
            self.steps += 1

    def _paused(self, event: Event) -> None:
        if event["resourceType"] in ("XHR", "Fetch") and "networkId" in event:
            self._await(event["networkId"], event["request"])  # a worker's shows only here
        self._tasks.add(task := asyncio.create_task(self._answer(event)))
        task.add_done_callback(self._tasks.discard)

    async def _answer(self, event: Event) -> None:
        reply, paused = await self._reply(event), event["requestId"]
        with suppress(Error):  # the page may have dropped the request, or be gone
            if reply:
                await self._tab.send("Fetch.fulfillRequest", requestId=paused, **reply)
            else:
                # Unlike other failures, this one leaves the page in place.
                await self._tab.send("Fetch.failRequest", requestId=paused, errorReason="Aborted")
        # Data that a script never reads has no reported end.
        goes_on = reply and (event["resourceType"] in ASSETS or reply["responseCode"] in REDIRECTS)
        if not goes_on and event["request"]["method"] != "OPTIONS":
            self._ended(event.get("networkId", ""))

    async def _reply(self, event: Event) -> Event | None:
        if (request := _request_of(event)) is None:
            return None
        if request.kind == "Document" and self._document:
            document, self._document = self._document, None
            return _document_reply(document)
        self.keep_cookies(request.url, request.headers.get("Cookie", ""))
        if request.kind == "Document":
            # A frame is a link in the record, and so a page of its own.
            if event["frameId"] == self._tab.frame:
                self._note_leaving(request)
            return None
        if self._document or (response := await self._traffic.get(request)) is None:
            return None
        if "Set-Cookie" in response.headers:
            await self.give_cookies()
        if request.kind in ASSETS and response.status == 200 and may_be_kept(response):
            # The tab then keeps it too, compiled.
            return _reply(response, response.body or b"", {"cache-control": "max-age=86400"})
        return _reply(response, response.body or b"", {})

    def _note_leaving(self, request: BrowserRequest) -> None:
        is_redirect = request.method == "GET" and (not self.is_touched or request.url == self._url)
        if is_redirect and not self.left_for.done():
            self.left_for.set_result(request.url)

    async def give_cookies(self) -> None:
        for cookie in self._tab.cookies.for_tab(self._url):
            with suppress(Error):  # Chromium is stricter than the jar
                await self._tab.send("Network.setCookie", **cookie)

    def keep_cookies(self, url: str, header: str) -> None:
        if self._keeps_cookies:
            self._tab.cookies.from_tab(url, header)

    async def close(self) -> None:
        self._tab.listeners = {}
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


def _request_of(event: Event) -> BrowserRequest | None:
    request = event["request"]
    if (url := urls.normalize(request["url"])) is None:
        return None
    data = b"".join(b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ()))
    headers = {name.title(): value for name, value in request["headers"].items()}
    kind, method = event["resourceType"], request["method"]
    return BrowserRequest(urls.without_login(url), kind, method, headers, data or None)


def _document_reply(document: Response) -> Event:
    # Decoded here, so that a page reads the same with and without the browser.
    kind = f"{document.content_type or 'text/html'}; charset=utf-8"
    body = text_of(document).encode("utf-8", "replace")
    return _reply(document, body, {"content-type": kind}) | {"responseCode": 200}


def _reply(response: Response, body: bytes, replaced: dict[str, str]) -> Event:
    headers = [
        (header_text(name), header_text(value))
        for name, value in response.headers.items()
        if name.lower() not in _WITHHELD and name.lower() not in replaced
    ]
    return {
        "responseCode": response.status,
        # Without a phrase, Chromium refuses a status that it does not know.
        "responsePhrase": "-",
        "responseHeaders": [{"name": n, "value": v} for n, v in (*headers, *replaced.items())],
        "body": b64encode(body).decode(),
    }
