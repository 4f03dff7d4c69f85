"""Which answers and faults are retried, and what their lines say."""

import errno
import time
from email.utils import formatdate

import aiodns
import aiohttp
import pytest
from sites import reply
from wire import crawled, fetched, in_turn, own_dns

from acrawl.scheduling.retries import back_off, parse_retry_after

URL = "http://site.test/"
PAGE = {"body": "<p>hi", "content_type": "text/html"}


@pytest.fixture
def waits(monkeypatch):
    """The back-offs that were asked for. None is waited out."""
    asked = []
    monkeypatch.setattr(
        "acrawl.scheduling.retries.back_off", lambda attempt: asked.append(attempt) or 0
    )
    return asked


async def ask(mocked, retries=2):
    """The page, and how many requests it took."""
    lines = await crawled(URL, robots=False, sitemap_xml=False, retries=retries)
    return lines["/"], sum(map(len, mocked.requests.values()))


@pytest.mark.parametrize("status", [200, 201, 203, 204, 300])
async def test_a_success_is_asked_for_once(mocked, status):
    mocked.get(URL, status=status, **PAGE)
    page, requests = await ask(mocked)
    assert (page.status, page.ok, requests) == (status, True, 1)


@pytest.mark.parametrize("status", [400, 401, 403, 404, 410, 418, 451, 999])
async def test_a_refusal_is_final_and_its_body_is_not_content(mocked, status):
    mocked.get(URL, status=status, repeat=True, **PAGE)
    page, requests = await ask(mocked)
    assert (page.status, page.error, page.text, requests) == (status, "http", None, 1)
    assert str(status) in page.detail


@pytest.mark.parametrize("status", [408, 429, 500, 502, 503, 504, 522])
@pytest.mark.parametrize("retries", [0, 2])
async def test_a_temporary_failure_is_retried_as_often_as_allowed(mocked, waits, status, retries):
    mocked.get(URL, status=status, repeat=True)
    page, requests = await ask(mocked, retries)
    assert (page.status, page.error, requests) == (status, "http", retries + 1)


async def test_a_retry_that_succeeds_leaves_no_trace_of_the_failures(mocked, waits):
    mocked.get(URL, status=500)
    mocked.get(URL, exception=TimeoutError())
    mocked.get(URL, **PAGE)
    page, requests = await ask(mocked)
    assert (page.text, page.error, page.detail, requests, waits) == ("hi", None, None, 3, [1, 2])


async def test_each_hop_of_a_redirect_has_its_own_retries(mocked, waits):
    for url, answer in ((URL, {"status": 302, "headers": {"Location": "/b"}}), (URL + "b", PAGE)):
        mocked.get(url, status=500)
        mocked.get(url, **answer)
    page, requests = await ask(mocked, retries=1)
    assert (page.text, len(page.redirects), requests) == ("hi", 1, 4)


@pytest.mark.parametrize(
    ("fault", "error", "expected"),
    [
        (TimeoutError(), "timeout", 3),
        (aiohttp.ServerDisconnectedError(), "connect", 3),
        (aiohttp.ClientOSError(errno.ENETUNREACH, "unreachable"), "connect", 3),
        (UnicodeError("label too long"), "dns", 1),
        (aiohttp.InvalidURL("http://user:secret@x"), "invalid_url", 1),
    ],
)
async def test_a_fault_is_a_line_with_a_sentence(mocked, waits, fault, error, expected):
    mocked.get(URL, exception=fault, repeat=True)
    page, requests = await ask(mocked)
    assert (page.status, page.error, requests) == (None, error, expected)
    assert (page.detail[-1], "secret" in page.detail) == (".", False)


async def test_a_304_that_was_not_asked_for_is_no_page(mocked):
    mocked.get(URL, status=304)
    assert (await ask(mocked))[0].error == "protocol"


@pytest.mark.parametrize(
    ("code", "retries", "words"),
    [
        (aiodns.error.ARES_ENOTFOUND, 0, "No host is named site.test"),
        (aiodns.error.ARES_ESERVFAIL, 2, "DNS gave no answer"),
    ],
)
async def test_only_a_temporary_dns_failure_is_retried(monkeypatch, waits, code, retries, words):
    own_dns(monkeypatch, {"site.test:80": aiodns.error.DNSError(code, "failed")})
    lines = await crawled(URL, retries=2)
    assert (lines["/"].error, lines.stats.retries) == ("dns", retries)
    assert words in lines["/"].detail


@pytest.mark.parametrize("is_date", [False, True])
async def test_retry_after_is_waited_for(serve, waits, is_date):
    until = int(time.time()) + 2 if is_date else time.time() + 1
    header = formatdate(until, usegmt=True) if is_date else "1"
    site = await serve({"/": in_turn(reply(status=429, Retry_After=header), "<p>hi")})
    assert (await fetched(site, retries=1)).text == "hi"
    assert time.time() > until - 0.01


async def test_a_retry_after_that_makes_no_sense_gets_the_usual_back_off(mocked, waits):
    mocked.get(URL, status=429, headers={"Retry-After": "soon"})
    mocked.get(URL, **PAGE)
    assert ((await ask(mocked))[0].text, set(waits)) == ("hi", {1})


@pytest.mark.parametrize("header", ["86400", "9" * 400, "Fri, 31 Dec 9999 23:59:59 GMT"], ids=len)
async def test_a_retry_after_too_long_to_wait_for_is_said(mocked, header):
    mocked.get(URL, status=429, headers={"Retry-After": header}, repeat=True)
    page, requests = await ask(mocked)
    assert (page.status, page.error, requests) == (429, "http", 1)
    assert "Retry-After" in page.detail


def test_waits_are_never_negative_or_endless():
    assert [back_off(n) for n in (1, 2, 3, 5000)] == [0.5, 1, 2, 30]
    assert parse_retry_after("Sun Nov  6 08:49:37 1994") == 0
    assert [parse_retry_after(text) for text in ("-1", "", "inf", "nan", "²")] == [None] * 5
