"""Who may use the service.

With a token, whoever sends it. Without one, programs on this machine, but not the pages that its
browser has open: those give themselves away by Origin, or, when their own name has been pointed at
loopback, by Host.
"""

import hmac
import re

from aiohttp import web
from aiohttp.typedefs import Handler

from acrawl.apps.service.assets import ASSETS
from acrawl.apps.service.replies import RefusalError
from acrawl.apps.service.settings import is_loopback

#: These hold nothing of any job, and a browser must load the page before it can send a token.
PUBLIC_PATHS = frozenset((*ASSETS, "/healthz"))

_PORT = re.compile(r":\d*$")


class Access:
    def __init__(self, token: str | None) -> None:
        self._token = token

    def key(self, id: str) -> str | None:
        """What lets a link read one job, since a link cannot carry a header."""
        if self._token is None:
            return None
        return hmac.digest(self._token.encode(), _bytes(id), "sha256")[:16].hex()

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "")
        if self._token is None and not is_loopback(_PORT.sub("", host)):
            raise RefusalError(403, "Without a token, the Host must be localhost or its address.")
        if _is_from_another_page(request, host):
            raise RefusalError(403, "Pages of another Origin cannot use this service.")
        if self._token and request.path not in PUBLIC_PATHS and not self._admits(request):
            challenge = {"WWW-Authenticate": "Bearer"}
            raise RefusalError(401, "Send the token as Authorization: Bearer TOKEN.", challenge)
        return await handler(request)

    def _admits(self, request: web.Request) -> bool:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return _is_same(token.strip(), self._token)
        id = request.match_info.get("id")
        is_reading = id is not None and request.method == "GET"
        return is_reading and _is_same(request.query.get("key", ""), self.key(id or ""))


def _is_from_another_page(request: web.Request, host: str) -> bool:
    headers = request.headers
    if "Origin" in headers:
        return headers["Origin"].partition("://")[2].lower() != host.lower()
    # An image or a script is asked for with no Origin. A link that a person follows is welcome.
    is_foreign = headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    return is_foreign and (request.method != "GET" or headers.get("Sec-Fetch-Dest") != "document")


def _bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _is_same(given: str, secret: str | None) -> bool:
    return secret is not None and hmac.compare_digest(_bytes(given), _bytes(secret))
