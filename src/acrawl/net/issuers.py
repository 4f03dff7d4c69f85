"""Fetching the intermediate certificates that a server left out, as browsers do."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, MutableMapping

from acrawl.base import urls
from acrawl.net import tls
from acrawl.net.messages import InternalRequest, Request, Response

#: How many files are fetched for one origin, redirects included, and how large each may be.
MAX_REQUESTS = 4
MAX_SIZE = 64 * 1024


class Issuers:
    """Tries once for each origin in a crawl, and fetches each certificate once."""

    def __init__(
        self,
        found: MutableMapping[str, bytes],
        certificate_of: Callable[[Request], Awaitable[bytes | None]],
        fetch: Callable[[Request], Awaitable[Response]],
    ) -> None:
        """`found` gets each origin's intermediates, in DER."""
        self._found = found
        self._certificate_of = certificate_of
        self._fetch = fetch
        self._chains: dict[str, list[bytes]] = {}
        self._files: dict[str, Response] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def find(self, request: Request) -> bool:
        """Whether the request's origin now has intermediates to try with."""
        origin = urls.origin_of(request.target)
        async with self._locks[origin]:
            if origin not in self._chains:
                certificate = await self._certificate_of(request)
                self._chains[origin] = await self._chain_above(certificate or b"", request)
        if chain := self._chains[origin]:
            self._found[origin] = b"".join(chain)
        return bool(chain)

    async def _chain_above(self, certificate: bytes, request: Request) -> list[bytes]:
        chain: list[bytes] = []
        url = tls.issuer_url(certificate)
        for _ in range(MAX_REQUESTS):
            if not (url := url and urls.normalize(url)):
                break
            response = await self._file(urls.without_login(url), request)
            issuers = tls.intermediates_in(response.body or b"")
            chain += issuers
            url = tls.issuer_url(issuers[0]) if issuers else response.location(url)
        return chain

    async def _file(self, url: str, asker: Request) -> Response:
        async with self._locks[url]:
            if (response := self._files.get(url)) is None:
                response = await self._fetch(_request_for(url, asker))
                if not response.error:
                    self._files[url] = response
            return response


def _request_for(url: str, asker: Request) -> InternalRequest:
    """It may reach only the addresses that the asker's site may, and carries no secret."""
    return InternalRequest(
        target=url,
        host=urls.host_of(url),
        site=asker.site,
        max_retries=0,
        cookies=False,
        anonymous=True,
        done=asyncio.Future(),
        max_size=MAX_SIZE,
    )
