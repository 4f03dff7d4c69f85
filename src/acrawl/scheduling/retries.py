"""What to do about a request that failed. These are decisions only: no I/O, and nothing changes."""

import time
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Literal, NamedTuple

from acrawl.net.messages import PageRequest, Request, Response

#: A URL that fails in so many outages is taken for their cause, and gets its error.
MAX_OUTAGES = 5

#: Whether an origin has answered in this crawl, and whether it still does.
Health = Literal["unknown", "up", "down"]


class Decision(NamedTuple):
    #: `fall_back` tries the seed's next spelling, and `reconnect` the same URL on a new
    #: connection. Neither counts as a retry.
    action: Literal["fall_back", "reconnect", "retry", "give_up"]
    #: Seconds to wait first.
    delay: float = 0
    #: Whether to find out, before acting, if the whole origin has stopped answering.
    check_origin: bool = False


def decide(request: Request, response: Response, health: Health, max_wait: float) -> Decision:
    if may_fall_back(request, response):
        return Decision("fall_back")
    if response.stale and not request.needs_new_connection:
        return Decision("reconnect")
    asked = retry_after(response)
    if (request.fail_fast and response.unreachable) or waits_too_long(response, max_wait):
        return Decision("give_up")
    retries_left = request.max_retries - request.retries if response.temporary else 0
    check_origin = _suspects_outage(request, response, health, retries_left)
    if not retries_left:
        return Decision("give_up", check_origin=check_origin)
    delay = back_off(request.retries + 1) if asked is None else min(asked, max_wait)
    return Decision("retry", delay, check_origin)


def _suspects_outage(
    request: Request, response: Response, health: Health, retries_left: int
) -> bool:
    if request.fail_fast or request.outages >= MAX_OUTAGES or not could_be_outage(response):
        return False
    if health == "unknown":
        return response.unreachable and not retries_left
    # The origin is checked before the last retry, so that a failure of that one is the URL's own.
    # A failure that gets no retry at all is checked before it becomes final.
    is_last_chance = retries_left == 1 or (not retries_left and not request.retries)
    return health == "down" or response.unreachable or is_last_chance


def may_fall_back(request: Request, response: Response) -> bool:
    has_fallback = isinstance(request, PageRequest) and bool(request.fallbacks)
    return has_fallback and response.unreachable and not response.untrusted


def could_be_outage(response: Response) -> bool:
    """Whether a site that is down could give this response for every URL."""
    return response.temporary or response.error in ("dns", "connect", "tls", "protocol", "bot_wall")


def waits_too_long(response: Response, max_wait: float) -> bool:
    """Whether the host asks to be left alone for longer than the crawl will wait."""
    return response.status in (429, 503) and (retry_after(response) or 0) > max_wait


def back_off(failures: int) -> float:
    """Seconds to wait after so many failures in a row."""
    return min(0.5 * 2.0 ** min(failures - 1, 10), 30)


def retry_after(response: Response) -> float | None:
    return parse_retry_after(response.header("Retry-After"))


def parse_retry_after(header: str | None) -> float | None:
    """The seconds that a Retry-After header asks for, if it makes sense."""
    text = (header or "").strip()
    if text.isascii() and text.replace(".", "", 1).isdigit():
        return float(text)
    try:
        date = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())
