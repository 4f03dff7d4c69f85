"""on_request=."""

import asyncio

import pytest
from sites import links, redirect, reply
from wire import crawled, fetched, in_turn

import acrawl


@pytest.mark.parametrize("is_async", [False, True])
async def test_it_is_called_before_each_send(serve, is_async):
    site = await serve(
        {"/": redirect("/a"), "/a": in_turn(reply(status=503, Retry_After="0"), "a")}
    )
    seen = []

    def sign(request):
        assert "X-Signed" not in request.headers
        seen.append(f"{request.method} {request.url}")
        request.headers["X-Signed"] = seen[-1]
        del request.headers["accept-language"]

    async def sign_slowly(request):
        await asyncio.sleep(0.01)
        sign(request)

    assert (await fetched(site, retries=2, on_request=sign_slowly if is_async else sign)).ok
    assert seen == [f"GET {site.url(path)}" for path in ("/robots.txt", "/", "/a", "/a")]
    assert [hit.headers["X-Signed"] for hit in site.log] == seen
    assert not any("Accept-Language" in hit.headers for hit in site.log)


def add_token(request):
    request.headers = {**request.headers, "Authorization": "secret"}


async def test_its_changes_are_secrets(serve):
    allowed, other = await serve({"*": links()}), await serve({"*": links()})
    site = await serve({"/": links(allowed.url(), other.url(), "/logout")})
    await crawled(site, on_request=add_token, allow_host=allowed.origin, check_links=True)
    sent = [{hit.headers.get("Authorization") for hit in s.log} for s in (site, allowed, other)]
    assert (sent, site.paths) == ([{"secret"}, {"secret"}, {None}], ["/"])


async def test_a_cache_keeps_its_pages_apart_from_a_guests(serve, tmp_path):
    site = await serve({"/": lambda request: "<p>" + request.headers.get("Authorization", "guest")})
    assert (await fetched(site, cache=tmp_path, on_request=add_token)).text == "secret"
    assert (await fetched(site, cache=tmp_path)).text == "guest"


def fail(request):
    raise OSError("no token")


@pytest.mark.parametrize(
    ("hook", "error", "words"),
    [
        (fail, OSError, "no token"),
        (lambda request: request.headers.update(X="a\r\nb"), acrawl.OptionError, "one line"),
        (lambda request: request.headers.update(X=1), acrawl.OptionError, "one line"),
        ("sign", acrawl.OptionError, "function"),
    ],
)
async def test_a_fault_in_it_ends_the_crawl_and_is_not_the_sites(serve, hook, error, words):
    site = await serve({"/": links()})
    with pytest.raises(error, match=words):
        await crawled(site, on_request=hook)
    assert site.log == []
