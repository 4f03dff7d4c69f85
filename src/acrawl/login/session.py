"""Keeping the session of `--login` alive, so that no page is read logged out.

A response that looks logged out proves nothing: one page may be forbidden, or lack the site's menu.
So a *probe* decides: a page that is known to look one way to the user and another to a stranger.
If the session has lapsed, it is renewed and the page is requested again. That happens with nothing
else in flight, since a late response could replace the new session's cookie.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Literal

from msgspec.structs import replace

from acrawl.base import urls
from acrawl.base.config import login_values
from acrawl.base.errors import LoginError
from acrawl.content.html import login_signs
from acrawl.login.form import Login, Visit
from acrawl.login.requests import Requests, html_of
from acrawl.net.credentials import Credentials
from acrawl.net.messages import PageRequest, Request, Response, SiteSession
from acrawl.scheduling.outages import OutageError

#: After so many logins in a row that did not help, no more are tried.
MAX_USELESS_LOGINS = 3
#: After so many pages have proved useless as a probe, only a strong sign has another one tried.
MAX_CANDIDATES = 5
#: The most seconds that a probe waits for more pages to answer for.
MAX_PROBE_DELAY = 1.0

#: How much a response looks logged out. Without a probe, only a strong sign is worth a login.
Sign = Literal["weak", "strong"]


class Session:
    def __init__(self, url: str, credentials: Credentials, requests: Requests) -> None:
        self._url, self._credentials, self._requests = url, credentials, requests
        self._config = config = requests.config
        self._values = login_values(config.login_field)
        self._site = self._new_site()
        self._hosts: set[str] = set()
        self._form_url = url
        self._is_used = False
        self._logins = self._useless_logins = 0
        self._failure: Exception | None = None
        #: Whether the user's pages have a link to log out, and whether they have one to log in.
        self._shows_logout, self._shows_login = False, True
        self._probe: str | None = None
        #: The pages to try as the probe, and those that were tried in vain.
        self._landing: str | None = None
        self._last_page: str | None = None
        self._rejected: set[str] = set()
        #: When the last probe that found the session alive was sent.
        self._alive_at = 0.0
        self._deciding = asyncio.Lock()
        self._in_flight = 0
        self._is_open, self._is_idle = asyncio.Event(), asyncio.Event()
        self._is_open.set()

    # Logging in

    def _new_site(self) -> SiteSession:
        site = SiteSession(self._url, self._config.allow_private)
        site.plain = self._url.startswith("http:")
        return site

    async def log_in(self) -> None:
        """Raises LoginError."""
        login = Login(self._url, self._values, self._new_site(), self._requests)
        form_page, landing = await login.run()
        self._site, self._hosts = login.site, self._hosts | login.hosts
        self._logins += 1
        self._learn(form_page, landing)

    def _learn(self, form_page: Visit, landing: Visit) -> None:
        self._form_url = form_page.url.partition("?")[0]
        if landing.response.status == 200:
            is_new = not login_signs.offers_logout(form_page.body)
            self._shows_logout |= is_new and login_signs.offers_logout(landing.body)
            self._shows_login = login_signs.offers_login(landing.body)
            self._landing = landing.url if landing.was_redirected else None

    async def _renew(self) -> None:
        try:
            await self.log_in()
        except LoginError as error:
            raise self._stop(f"The session lapsed. {error}") from None

    def _stop(self, problem: str) -> Exception:
        advice = "The pages that are left have no line. Continue with --resume."
        is_resumable = self._config.output is not None
        self._failure = OutageError(f"{problem}\n{advice}") if is_resumable else LoginError(problem)
        return self._failure

    # Sending

    async def send(self, request: Request) -> Response:
        """The response that the user would get."""
        if not self._covers(request):
            return await self._requests.fetcher.send(request)
        response = await self._send_in_turn(request)
        if sign := self._sign(request, response):
            response = await self._settle(request, response, sign)
        elif isinstance(request, PageRequest) and html_of(response) and response.status == 200:
            self._last_page = request.target
        return response

    def _covers(self, request: Request) -> bool:
        """Whether a request belongs to the session. Its site then has the session's cookies."""
        if request.cookies and self._credentials.may_have_secrets(request):
            cookies = self._site.jar.for_origin(request.target)
            if request.host in self._hosts or not all(cookie.host_only for cookie in cookies):
                self._is_used = True
                return True
            if not self._is_used and isinstance(request, PageRequest):
                self._requests.stats.warn(f"The login gave no cookie for {request.host}.")
        return False

    async def _send_in_turn(self, request: Request) -> Response:
        send = self._requests.fetcher.send
        while not self._is_open.is_set():
            await self._is_open.wait()
            send = self._requests.send  # those that waited must not all leave at once
        request.site.jar = self._site.jar
        self._in_flight += 1
        try:
            return await send(request)
        finally:
            self._in_flight -= 1
            if not self._in_flight:
                self._is_idle.set()

    @asynccontextmanager
    async def _alone(self) -> AsyncIterator[None]:
        self._is_open.clear()
        try:
            while self._in_flight:
                self._is_idle.clear()
                await self._is_idle.wait()
            yield
        finally:
            self._is_open.set()

    # A response that looks logged out

    async def _settle(self, request: Request, response: Response, sign: Sign) -> Response:
        logins, arrived_at = self._logins, time.monotonic()
        async with self._deciding:
            if self._failure:
                raise self._failure
            if logins == self._logins and await self._is_own(sign, arrived_at):
                return response
            async with self._alone():
                if logins != self._logins:
                    response = await self._repeat(request)
                    again = self._sign(request, response)
                    if not again or await self._is_own(again, time.monotonic()):
                        return response
                return await self._renew_and_repeat(request)

    async def _is_own(self, sign: Sign, arrived_at: float) -> bool:
        """Whether a response that came at this time is taken for what the user gets."""
        if self._alive_at > arrived_at:
            return True
        if rate := self._config.rate:
            gap = min(self._config.per_host / rate, MAX_PROBE_DELAY)
            await asyncio.sleep(self._alive_at + gap - time.monotonic())
        if (is_alive := await self._is_alive(sign)) is None:
            return sign == "weak" or self._useless_logins >= MAX_USELESS_LOGINS
        return is_alive

    async def _renew_and_repeat(self, request: Request) -> Response:
        await self._renew()
        response = await self._repeat(request)
        sign = self._sign(request, response)
        is_alive = not sign or await self._is_alive(sign)
        self._useless_logins = 0 if is_alive else self._useless_logins + 1
        return await self._blame(response) if is_alive is False else response

    async def _blame(self, response: Response) -> Response:
        """The session was gone after one page. Either that page ends it, or the probe is wrong."""
        await self._renew()
        if await self._is_alive("strong") is False:
            self._rejected.add(self._probe or "")
            self._probe = None
            return response
        if self._useless_logins > MAX_USELESS_LOGINS:
            raise self._stop("The session lapses as soon as a page is requested.")
        detail = "The session ended each time that this URL was requested."
        return replace(response, body=None, error=None, skipped="stand_in", detail=detail)

    async def _repeat(self, request: Request) -> Response:
        """From the page's own URL, since the redirects so far may be the way to the form."""
        if isinstance(request, PageRequest) and request.redirects:
            first = request.redirects[0]["url"]
            if urls.host_of(first) == request.host:
                request.set_address(first)
                request.redirects, request.last_redirect = (), None
        request.site.jar = self._site.jar
        self._requests.stats.requests += 1
        return await self._requests.send(request)

    # Telling whether the session is alive

    async def _is_alive(self, sign: Sign) -> bool | None:
        """None if that cannot be told."""
        if not (self._probe or await self._find_probe(sign)):
            return None
        assert self._probe
        sent_at = time.monotonic()
        response = await self._requests.fetch(self._probe, self._site)
        if self._page_sign(self._probe, response):
            return False
        if response.error:
            return None
        self._alive_at = sent_at
        return True

    async def _find_probe(self, sign: Sign) -> bool:
        for url in (self._landing, self._last_page):
            is_worth_it = sign == "strong" or len(self._rejected) < MAX_CANDIDATES
            if url and url not in self._rejected and is_worth_it:
                if self._page_sign(url, await self._requests.fetch(url, self._site, cookies=False)):
                    self._probe = url
                    return True
                self._rejected.add(url)
        return False

    def _sign(self, request: Request, response: Response) -> Sign | None:
        sign = self._page_sign(request.target, response) if request.method == "GET" else None
        return sign if sign == "strong" or isinstance(request, PageRequest) else None

    def _page_sign(self, url: str, response: Response) -> Sign | None:
        if (target := response.location(url)) and target.startswith(urls.WEB_SCHEMES):
            if target.partition("?")[0] == self._form_url or login_signs.is_login_url(target):
                return "strong"
            return None if response.status in (301, 308) else "weak"
        body = html_of(response)
        if self._shows_logout and login_signs.offers_logout(body):
            return None
        if response.status in (401, 403) or login_signs.has_password_field(body):
            return "strong"
        if response.status == 404:  # which is how some sites hide what is private
            return "weak"
        is_changed = self._shows_logout or (
            not self._shows_login and login_signs.offers_login(body)
        )
        return "weak" if body and response.status == 200 and is_changed else None
