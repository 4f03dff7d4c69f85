"""Intercepting and answering one page's requests, and tracking which are still open."""

import asyncio
from base64 import b64decode, b64encode
from collections import defaultdict
from contextlib import suppress

from playwright.async_api import Error

from acrawl.base import urls
from acrawl.content.html.decoding import encoding_of
from acrawl.net.messages import REDIRECTS, Response, header_text
from acrawl.render.network import ASSETS, BrowserRequest, PageNetwork, is_storable
from acrawl.render.tab import Event, Tab

#: A request that is made more often than this is polling, and is not waited for.
MAX_REPEATS = 3
#: Response headers that the browser does not get: bodies are already decoded, cookies go through
#: the jar, and a page must not turn into a download.
_DROPPED_HEADERS = frozenset(
    ("content-encoding", "content-length", "transfer-encoding", "set-cookie", "content-disposition")
)
#: The charset of each codec whose Python name is not a label of the Encoding Standard.
_CHARSETS = {
    "cp932": "shift_jis",
    "euc_jp": "euc-jp",
    "iso2022_jp": "iso-2022-jp",
    "cp949": "euc-kr",
    "big5hkscs": "big5",
    "cp874": "windows-874",
    "iso8859-16": "iso-8859-16",
    "mac-roman": "macintosh",
    "mac-cyrillic": "x-mac-cyrillic",
    "utf-16-le": "utf-16le",
    "utf-16-be": "utf-16be",
}


class Interceptor:
    def __init__(
        self, tab: Tab, url: str, document: Response, network: PageNetwork, keeps_cookies: bool
    ) -> None:
        #: The URL that the page has tried to navigate to.
        self.navigated_to: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        #: Set once the crawler clicks or scrolls. A navigation that follows is then no redirect.
        self.has_interacted = False
        #: Rises whenever a request that is worth waiting for starts or ends.
        self.activity = 0
        self._tab = tab
        self._url = url
        self._document: Response | None = document
        self._network = network
        self._keeps_cookies = keeps_cookies
        #: The ids of the open requests that keep the page from settling.
        self._pending: set[str] = set()
        #: The ids of the requests with the same URL and body, by a hash of those.
        self._ids_by_request: defaultdict[int, set[str]] = defaultdict(set)
        self._tasks: set[asyncio.Task[None]] = set()
        tab.listeners = {
            "Fetch.requestPaused": self._on_paused,
            "Network.requestWillBeSent": self._on_started,
            "Network.loadingFinished": lambda event: self._on_ended(event["requestId"]),
            "Network.loadingFailed": lambda event: self._on_ended(event["requestId"]),
        }

    @property
    def is_loading(self) -> bool:
        return bool(self._pending)

    def stop_waiting(self) -> None:
        """Stop counting the requests that are open now, such as a long poll, as loading."""
        self._pending.clear()

    def _on_started(self, event: Event) -> None:
        # The page's process sends this, so it arrives before the result of a later `Tab.call`.
        # A worker's script has no loader, and its end is not reported here.
        if event["loaderId"]:
            self._track(event["requestId"], event["request"])

    def _track(self, request_id: str, request: Event) -> None:
        repeats = self._ids_by_request[hash((request["url"], request.get("postData")))]
        if request_id in repeats or len(repeats) >= MAX_REPEATS:
            return
        repeats.add(request_id)
        if request["url"].startswith(urls.WEB_SCHEMES):
            self._pending.add(request_id)
            self.activity += 1

    def _on_ended(self, request_id: str) -> None:
        if request_id in self._pending:
            self._pending.remove(request_id)
            self.activity += 1

    def _on_paused(self, event: Event) -> None:
        if event["resourceType"] in ("XHR", "Fetch") and "networkId" in event:
            self._track(event["networkId"], event["request"])  # a worker's requests show only here
        self._tasks.add(task := asyncio.create_task(self._answer(event)))
        task.add_done_callback(self._tasks.discard)

    async def _answer(self, event: Event) -> None:
        reply, paused_id = await self._reply(event), event["requestId"]
        with suppress(Error):  # the page may have dropped the request, or be gone
            if reply:
                await self._tab.send("Fetch.fulfillRequest", requestId=paused_id, **reply)
            else:
                # Any other reason would replace the page with an error page.
                await self._tab.send(
                    "Fetch.failRequest", requestId=paused_id, errorReason="Aborted"
                )
        # Chromium reports no end for a response that a script never reads.
        is_asset = event["resourceType"] in ASSETS
        has_more_events = reply and (is_asset or reply["responseCode"] in REDIRECTS)
        if not has_more_events and event["request"]["method"] != "OPTIONS":
            self._on_ended(event.get("networkId", ""))

    async def _reply(self, event: Event) -> Event | None:
        if (request := _request_of(event)) is None:
            return None
        if request.resource_type == "Document" and self._document:
            document, self._document = self._document, None
            return _document_reply(document)
        self.copy_cookies_to_jar(request.url, request.headers.get("Cookie", ""))
        if request.resource_type == "Document":
            # A frame is a link in the record, and so a page of its own.
            if event["frameId"] == self._tab.main_frame_id:
                self._on_navigation(request, event["request"].get("urlFragment", ""))
            return None
        if self._document or (response := await self._network.get(request)) is None:
            return None
        if "Set-Cookie" in response.headers:
            await self.copy_cookies_to_tab()
        if request.resource_type in ASSETS and response.status == 200 and is_storable(response):
            # The tab then caches it too, with its compiled code.
            return _reply(response, response.body or b"", {"cache-control": "max-age=86400"})
        return _reply(response, response.body or b"", {})

    def _on_navigation(self, request: BrowserRequest, fragment: str) -> None:
        is_redirect = request.method == "GET" and (
            not self.has_interacted or request.url == self._url
        )
        if is_redirect and not self.navigated_to.done():
            self.navigated_to.set_result(request.url + fragment)

    async def copy_cookies_to_tab(self) -> None:
        for cookie in self._tab.cookies.for_tab(self._url):
            with suppress(Error):  # Chromium is stricter than the jar
                await self._tab.send("Network.setCookie", **cookie)

    def copy_cookies_to_jar(self, url: str, header: str) -> None:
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
    # The charset is named, so that a page reads the same with and without the browser.
    body = document.body or b""
    codec = encoding_of(body, document.header("Content-Type"))
    content_type = f"{document.content_type or 'text/html'}; charset={_CHARSETS.get(codec, codec)}"
    return _reply(document, body, {"content-type": content_type}) | {"responseCode": 200}


def _reply(response: Response, body: bytes, replaced: dict[str, str]) -> Event:
    headers = [
        (header_text(name), header_text(value))
        for name, value in response.headers.items()
        if name.lower() not in _DROPPED_HEADERS and name.lower() not in replaced
    ]
    return {
        "responseCode": response.status,
        # Without a phrase, Chromium refuses a status that it does not know.
        "responsePhrase": "-",
        "responseHeaders": [{"name": n, "value": v} for n, v in (*headers, *replaced.items())],
        "body": b64encode(body).decode(),
    }
