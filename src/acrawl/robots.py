"""robots.txt, as RFC 9309 has it."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from weakref import WeakValueDictionary

from acrawl.visits import Response

MAX_SIZE = 512 * 1024
#: Seconds for which rules are kept, and a failure: that only spares those who were waiting.
LIFETIME = 24 * 3600
FAILURE_LIFETIME = 0.2
REMEMBERED_ORIGINS = 4096

FORBIDDEN = Response(skipped="robots", detail="robots.txt forbids this URL.")


class Rules:
    """What one origin allows."""

    def __init__(self, response: Response) -> None:
        #: Why nothing may be fetched, where robots.txt could not be read.
        self.failure = _failure(response)
        self._parsed = None
        status = response.status or 0
        if 200 <= status < 300 and response.body and not self.failure:
            from protego import Protego

            # Half a rule could allow or forbid what the whole one does not.
            body = response.body.rpartition(b"\n")[0] if response.truncated else response.body
            self._parsed = Protego.parse(body.decode("utf-8-sig", "replace"))

    @classmethod
    def refusing(cls, why: Response) -> "Rules":
        rules = cls(Response())
        rules.failure = why
        return rules

    def refusal(self, url: str, token: str) -> Response | None:
        if self._parsed is None:
            return self.failure
        return None if self._parsed.can_fetch(url, token) else FORBIDDEN

    def delay(self, token: str) -> float:
        delay = self._parsed and self._parsed.crawl_delay(token)
        return delay if delay and delay > 0 else 0.0

    @property
    def sitemaps(self) -> list[str]:
        return list(self._parsed.sitemaps) if self._parsed else []


def _failure(response: Response) -> Response | None:
    status = response.status
    if response.error is None or (status and 400 <= status < 500 and status not in (408, 429)):
        return None
    if response.error == "http":
        detail = f"robots.txt answered {status}, so nothing on this host may be fetched."
        return Response(skipped="robots", detail=detail)
    return Response(
        error=response.error,
        detail=response.detail if response.unreachable else f"robots.txt: {response.detail}",
        unreachable=response.unreachable,
        untrusted=response.untrusted,
    )


class RobotsCache:
    """The rules that a client has read. One request serves all that wait for an origin."""

    def __init__(self) -> None:
        self._rules: OrderedDict[str, tuple[float, Rules]] = OrderedDict()
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def known(self, origin: str) -> Rules | None:
        expires, rules = self._rules.get(origin, (0.0, None))
        return rules if expires > time.monotonic() else None

    async def read(self, origin: str, get: Callable[[str], Awaitable[Response]]) -> Rules:
        async with self._locks.setdefault(origin, asyncio.Lock()):
            if rules := self.known(origin):
                return rules
            response = await get(origin + "/robots.txt")
            is_long = (response.size or 0) > 16 * 1024
            rules = await asyncio.to_thread(Rules, response) if is_long else Rules(response)
            lifetime = FAILURE_LIFETIME if rules.failure else LIFETIME
            self._rules[origin] = (time.monotonic() + lifetime, rules)
            self._rules.move_to_end(origin)
            if len(self._rules) > REMEMBERED_ORIGINS:
                self._rules.popitem(last=False)
            return rules
