"""The fetcher of a crawl with credentials: a login page never passes for another URL's content."""

import re
from typing import Self
from urllib.parse import parse_qsl

from msgspec.structs import replace

from acrawl.base.wording import clipped
from acrawl.content.html import login_signs
from acrawl.login.requests import Requests, html_of
from acrawl.login.session import Session
from acrawl.net.credentials import Credentials
from acrawl.net.messages import PageRequest, Request, Response

#: The parameters that tell a login page where to go afterwards.
_WAY_BACK = re.compile(r"next|redir|return|back|continu|dest|goto|from|url|reauth|force", re.I)


class UserFetcher:
    def __init__(
        self, credentials: Credentials, requests: Requests, session: Session | None
    ) -> None:
        self._credentials, self._requests, self._session = credentials, requests, session
        #: The login pages that were met, without their way back.
        self._login_pages: set[str] = set()
        #: Each host's latest page that was no login page.
        self._last_pages: dict[str, str] = {}

    @classmethod
    async def log_in(cls, credentials: Credentials, requests: Requests) -> Self:
        """First sends the form of `--login`, if there is one. Raises LoginError."""
        session = None
        if url := requests.config.login:
            session = Session(url, credentials, requests)
            await session.log_in()
        return cls(credentials, requests, session)

    async def fetch(self, request: Request) -> Response:
        fetcher = self._requests.fetcher
        response = await (self._session or fetcher).send(request)
        if isinstance(request, PageRequest) and self._credentials.may_have_secrets(request):
            response = await self._checked(request, response)
        fetcher.keep(request, response)
        return response

    async def _checked(self, request: PageRequest, response: Response) -> Response:
        if response.error or response.skipped:
            return response
        if (page := self._login_page(request, response)) is None:
            if response.body and not self._session:
                self._last_pages[request.host] = request.target
            return response
        if self._is_for_login(request.url):
            return response
        if page != request.target:
            request.redirects += ({"url": request.address, "status": response.status or 0},)
        await self._tell(request)
        detail = "A login page came in place of the page."
        return replace(response, body=None, skipped="stand_in", detail=detail)

    def _login_page(self, request: PageRequest, response: Response) -> str | None:
        """The login page that this response is, or that it is known to lead to."""
        url = request.target
        if target := response.location(url):
            return target if _page_of(target) in self._login_pages else None
        if not _is_login_page(url, response, bool(request.redirects)):
            return None
        if request.redirects or login_signs.is_login_url(_page_of(url)):
            self._login_pages.add(_page_of(url))
        return url

    def _is_for_login(self, url: str) -> bool:
        """Whether a login form is what this URL stands for."""
        is_named = url == self._requests.config.login
        return is_named or login_signs.is_login_url(_page_of(url))

    async def _tell(self, request: PageRequest) -> None:
        """The crawl has failed if a page that was read before now gives a login page too."""
        stats, url = self._requests.stats, clipped(request.url, 200)
        if stats.stopped:
            return
        advice = "Renew the cookies or the header, and continue with --resume --retry-failed."
        if last := self._last_pages.get(request.host):
            hops = await self._requests.follow(last, request.site)
            if _is_login_page(*hops[-1], len(hops) > 1):
                stats.stopped = f"The session lapsed before {url} was read. {advice}"
                return
        cause = "The user may lack the right to see them." if self._session else advice
        stats.warn(f"A login page came in place of some pages (stand_in). {cause}")


def _is_login_page(url: str, response: Response, was_redirected: bool) -> bool:
    body = html_of(response)
    if was_redirected and login_signs.is_login_url(_page_of(url)):
        return login_signs.has_password_field(body)
    return login_signs.is_login_page(body)


def _page_of(url: str) -> str:
    path, _, query = url.partition("?")
    kept = (f"{name}={value}" for name, value in parse_qsl(query) if not _WAY_BACK.search(name))
    return f"{path}?{'&'.join(kept)}"
