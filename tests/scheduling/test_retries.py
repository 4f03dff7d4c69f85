"""The decision on a failed request, without a socket."""

import pytest
from multidict import CIMultiDict, CIMultiDictProxy

from acrawl.net.messages import PageRequest, Response
from acrawl.scheduling.retries import MAX_OUTAGES, Decision, decide

URL = "https://site.test/"
REFUSED = Response(error="connect", temporary=True, unreachable=True)
BAD_CERTIFICATE = Response(error="tls", unreachable=True, untrusted=True)
CLOSED_IDLE = Response(error="connect", temporary=True, stale=True)
SERVER_ERROR = Response(500, error="http", temporary=True)
NOT_FOUND = Response(404, error="http")
GARBAGE = Response(error="protocol")


def busy(seconds):
    headers = CIMultiDictProxy(CIMultiDict({"Retry-After": str(seconds)}))
    return Response(429, headers, error="http", temporary=True)


@pytest.mark.parametrize(
    ("state", "response", "health", "decision"),
    [
        ({}, NOT_FOUND, "up", ("give_up",)),
        ({}, NOT_FOUND, "down", ("give_up",)),
        ({}, SERVER_ERROR, "up", ("retry", 0.5)),
        ({"retries": 1}, SERVER_ERROR, "up", ("retry", 1, True)),
        ({"retries": 2}, SERVER_ERROR, "up", ("give_up",)),
        ({"retries": 2}, SERVER_ERROR, "down", ("give_up", 0, True)),
        ({"retries": 1}, SERVER_ERROR, "unknown", ("retry", 1)),
        ({"max_retries": 0}, SERVER_ERROR, "up", ("give_up", 0, True)),
        ({"retries": 2, "outages": MAX_OUTAGES}, SERVER_ERROR, "down", ("give_up",)),
        ({}, GARBAGE, "up", ("give_up", 0, True)),
        ({}, busy(7), "up", ("retry", 7)),
        ({}, busy(121), "up", ("give_up",)),
        ({}, REFUSED, "up", ("retry", 0.5, True)),
        ({}, REFUSED, "unknown", ("retry", 0.5)),
        ({"retries": 2}, REFUSED, "unknown", ("give_up", 0, True)),
        ({"fail_fast": True}, REFUSED, "up", ("give_up",)),
        ({"fallbacks": ("http://site.test/",)}, REFUSED, "unknown", ("fall_back",)),
        ({"fallbacks": ("http://site.test/",)}, BAD_CERTIFICATE, "unknown", ("give_up", 0, True)),
        ({"max_retries": 0}, CLOSED_IDLE, "up", ("reconnect",)),
        ({"needs_new_connection": True}, CLOSED_IDLE, "up", ("retry", 0.5)),
    ],
)
def test_what_follows_a_failure(state, response, health, decision):
    place = {"target": URL, "url": URL, "host": "site.test", "first_host": "site.test"}
    request = PageRequest(**place, site=None, provenance=None, **{"max_retries": 2} | state)
    assert decide(request, response, health, max_wait=120) == Decision(*decision)
