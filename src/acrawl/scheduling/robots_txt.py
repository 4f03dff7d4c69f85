"""What a robots.txt allows, as RFC 9309 has it."""

import re
import time

from acrawl.content.html.decoding import decode
from acrawl.net.messages import Response

MAX_SIZE = 512 * 1024

FORBIDDEN = Response(skipped="robots", detail="robots.txt forbids this URL.")
_AGENT = re.compile(r"\s*+user[\s-]*+agent\s*+:?\s*+(\*(?![^\s#])|\**+[\w-]*+)", re.IGNORECASE)


class Rules:
    """What one origin allows the crawler that is named `token`."""

    def __init__(self, response: Response, token: str = "*") -> None:
        #: Why nothing may be fetched, where robots.txt could not be read.
        self.failure = _failure(response)
        self.read_at = time.time()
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

    @classmethod
    def for_dead_origin(cls, failure: Response) -> "Rules":
        """Rules that give what is left of an origin its last failure, without a request."""
        if failure.unreachable:
            return cls(failure)
        detail = f"Not requested, since the host has stopped answering. {failure.detail}"
        return cls.refusing(Response(error=failure.error, detail=detail))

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
