"""robots.txt, as RFC 9309 has it."""

import asyncio
import re
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from weakref import WeakValueDictionary

from acrawl.extract import decode
from acrawl.net.messages import Response

MAX_SIZE = 512 * 1024
#: Seconds for which rules are kept, and a failure: that only spares those who were waiting.
LIFETIME = 24 * 3600
FAILURE_LIFETIME = 0.2
REMEMBERED_ORIGINS = 4096
REMEMBERED_BYTES = 8 * 2**20

FORBIDDEN = Response(skipped="robots", detail="robots.txt forbids this URL.")
_AGENT = re.compile(r"\s*+user[\s-]*+agent\s*+:?\s*+(\*(?![^\s#])|\**+[\w-]*+)", re.IGNORECASE)


class Rules:
    """What one origin allows the crawler that is named `token`."""

    def __init__(self, response: Response, token: str = "*") -> None:
        #: Why nothing may be fetched, where robots.txt could not be read.
        self.failure = _failure(response)
        self.size = 0
        self._parsed = None
        status = response.status or 0
        if 200 <= status < 300 and response.body and not self.failure:
            from protego import Protego

            self.size = len(response.body)
            lines = decode(response.body, "text/plain; charset=utf-8").splitlines()
            # Half a rule could allow or forbid what the whole one does not.
            lines = lines[:-1] if response.truncated else lines
            self._parsed = Protego.parse("\n".join(_regrouped(line, token) for line in lines))

    @classmethod
    def refusing(cls, why: Response) -> "Rules":
        rules = cls(Response())
        rules.failure = why
        return rules

    def refusal(self, url: str) -> Response | None:
        if self._parsed is None:
            return self.failure
        return None if self._parsed.can_fetch(url, "us") else FORBIDDEN

    def delay(self) -> float:
        delay = self._parsed and self._parsed.crawl_delay("us")
        return delay if delay and delay > 0 else 0.0

    @property
    def sitemaps(self) -> list[str]:
        return list(self._parsed.sitemaps) if self._parsed else []


def _regrouped(line: str, token: str) -> str:
    """The line, with any crawler that it names put as `us`, `*` or `others`.

    Protego takes a prefix for a name, misses `name/1.0`, and copies each rule for each name.
    """
    if not (found := _AGENT.match(line)):
        return line
    if found[1] == "*":
        return "User-agent: *"
    return "User-agent: us" if found[1].lstrip("*").lower() == token else "User-agent: others"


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
    """The rules that a client has read. One request serves all that wait for the same key."""

    def __init__(self) -> None:
        self._rules: OrderedDict[Hashable, tuple[float, Rules]] = OrderedDict()
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        self._size = 0

    def known(self, key: Hashable) -> Rules | None:
        expires, rules = self._rules.get(key, (0.0, None))
        return rules if expires > time.monotonic() else None

    async def read(
        self, key: Hashable, token: str, get: Callable[[], Awaitable[Response]]
    ) -> Rules:
        async with self._locks.setdefault(key, asyncio.Lock()):
            if rules := self.known(key):
                return rules
            response = await get()
            if (response.size or 0) > 16 * 1024:
                rules = await asyncio.to_thread(Rules, response, token)
            else:
                rules = Rules(response, token)
            self._keep(key, rules)
            return rules

    def _keep(self, key: Hashable, rules: Rules) -> None:
        if expired := self._rules.pop(key, None):
            self._size -= expired[1].size
        lifetime = FAILURE_LIFETIME if rules.failure else LIFETIME
        self._rules[key] = (time.monotonic() + lifetime, rules)
        self._size += rules.size
        while len(self._rules) > REMEMBERED_ORIGINS or self._size > REMEMBERED_BYTES:
            _, (_, oldest) = self._rules.popitem(last=False)
            self._size -= oldest.size
