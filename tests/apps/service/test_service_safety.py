"""What strangers, other web pages and sites cannot make the service do."""

import asyncio
import random

import aiohttp
import pytest
from services import held_until, service, service_process
from sites import command, links

from acrawl.apps.remote import Policy
from acrawl.apps.service.settings import Settings
from acrawl.base.config import OPTIONS, Config
from acrawl.base.errors import InputError, OptionError


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_any_address_but_loopback_needs_a_token(host):
    with pytest.raises(InputError, match="ACRAWL_TOKEN"):
        Settings(host)
    assert Settings(host, token="secret").host == host


async def test_a_port_in_use_is_one_line(serve, tmp_path):
    result = await command("serve", f"--port={(await serve()).port}", f"--data={tmp_path}")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "Cannot listen on 127.0.0.1" in result.err


async def test_by_default_no_private_address_is_reached(serve, tmp_path):
    site = await serve({"/": links()})
    seeds = [site.url(), f"http://localhost:{site.port}/", f"http://2130706433:{site.port}/a"]
    async with service_process(tmp_path) as api:
        pages = await api.pages(await api.start(*seeds))
        pages.append((await api.call("POST", "/fetch", {"url": site.url()}))[1])
        # What is not HTTP at all leaves no traceback in the log.
        reader, writer = await asyncio.open_connection(*api.url[7:].split(":"))
        writer.write(b"\x16\x03 not HTTP\r\n\r\n")
        assert b" 400 " in await reader.read()
        writer.close()
    assert [page["error"] for page in pages] == ["blocked_address"] * 4
    assert site.log == []


async def test_other_web_pages_are_refused(tmp_path):
    async with service(tmp_path) as api:
        for headers, expected in [
            ({"Host": "rebound.example"}, 403),
            ({"Host": "127.0.0.1.example:80"}, 403),
            ({"Origin": "https://other.example"}, 403),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": "null"}, 403),
            ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
            ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
            ({"Origin": api.url}, 200),
            ({"Host": "localhost:9000"}, 200),
            ({"Host": "[::1]:9000"}, 200),
        ]:
            assert (await api.call("GET", "/crawls", headers=headers))[0] == expected, headers


async def test_a_token_guards_the_api_and_a_key_reads_one_job(serve, tmp_path):
    site = await serve({"/": links()})
    async with service(tmp_path, token="secret") as api, aiohttp.ClientSession() as stranger:
        job, other = await api.start(site.url()), await api.start(site.url())
        key = (await api.finished(job))["key"]
        for method, path, headers, expected in [
            ("GET", "/healthz", {"Host": "crawler.example"}, 200),
            ("GET", "/crawls", {}, 401),
            ("GET", "/metrics", {"Authorization": "Bearer sécret"}, 401),
            ("GET", f"{job}/pages?key={key}", {}, 200),
            ("GET", f"{other}/pages?key={key}", {}, 401),
            ("GET", f"/crawls?key={key}", {}, 401),
            ("DELETE", f"{job}?key={key}", {}, 401),
        ]:
            async with stranger.request(method, api.url + path, headers=headers) as response:
                assert response.status == expected, path


async def test_a_request_sets_no_option_that_is_the_operators(serve, tmp_path):
    site = await serve()
    local = {name for name in OPTIONS if not OPTIONS[name].remote}
    assert {"output", "handlers", "proxy", "llm_url", "allow_private", "exclude_from"} <= local
    async with service(tmp_path) as api:
        for name in local:
            for path, body in {
                "/crawls": {"seeds": [site.url()]},
                "/fetch": {"url": site.url()},
            }.items():
                status, problem = await api.call("POST", path, body | {name: "x"})
                assert (status, problem["field"]) == (400, name)


@pytest.mark.parametrize(
    "asked",
    [
        {"max_pages": 3},
        {"rate": 501},
        {"rate": 0},
        {"rate": 1e-300},
        {"max_size": "2MiB"},
        {"workers": 10**6},
        {"render": "always"},
        {"robots": False},
        {"user_agent": "Other"},
        {"headers": {"user-agent": "Other"}},
        {"headers": {"content-length": "0"}},
        {"exclude": ["re:(?=a)"]},
        {"exclude": ["re:a{900}", "re:b{900}"]},
    ],
)
async def test_a_request_cannot_pass_the_operators_limits(serve, tmp_path, asked):
    limits = {"max_pages": 2, "rate": 500, "max_size": "1MiB", "robots": True, "user_agent": "Ours"}
    async with service(tmp_path, **limits) as api:
        status, problem = await api.call(
            "POST", "/crawls", {"seeds": [(await serve()).url()], **asked}
        )
    assert (status, problem["field"]) == (400, *asked)


async def test_null_or_an_empty_list_lifts_nothing(serve, tmp_path):
    site = await serve({"/": links("/no", "/mine", "/a", "/b", "/c"), "*": links()})
    async with service(tmp_path, max_pages=3, exclude="/no", per_host=1) as api:
        own = await api.pages(await api.start(site.url(), max_pages=None, exclude=["re:mine$"]))
        empty = await api.pages(await api.start(site.url(), exclude=[]))
    assert {page["url"] for page in own} == set(map(site.url, ["/", "/a", "/b"]))
    assert {page["url"] for page in empty} == set(map(site.url, ["/", "/mine", "/a"]))


async def test_a_pattern_that_would_backtrack_for_ever_just_works(serve, tmp_path):
    near_miss = "/" + "a" * 100 + "!"
    site = await serve({"/": links(near_miss, "/aaa"), "*": links()})
    async with service_process(tmp_path, "--allow-private", "--rate=0") as api:
        await api.finished(await api.start(site.url(), exclude=["re:/(a+)+$"]))
    assert site.paths == ["/", near_miss]


async def test_a_pattern_that_is_slow_on_a_site_fails_its_own_job(serve, tmp_path):
    dice = random.Random(0)
    hrefs = ["/" + "".join(dice.choices("ab", k=4000)) for _ in range(100)]
    site = await serve({"/": links(*hrefs)})
    async with service(tmp_path) as api:
        job = await api.finished(await api.start(site.url(), include=["re:a[ab]{900}c"]))
    assert job["state"] == "failed"
    assert job["error"].startswith("include: the patterns take too long")


async def test_secrets_are_sent_but_never_shown_and_not_kept_past_the_job(serve, tmp_path):
    release = asyncio.Event()
    site = await serve({"/": held_until(release)})
    async with service(tmp_path) as api:
        job = await api.start(site.url().replace("//", "//me:s3cret@"), headers={"X-Key": "s3cret"})
        assert "s3cret" not in str(await api.get("/crawls"))
        release.set()
        await api.finished(job)
    assert site.log[-1].headers["X-Key"] == "s3cret"
    assert not any(b"s3cret" in path.read_bytes() for path in tmp_path.glob("*/*"))


async def test_a_login_is_not_spread_over_several_hosts(serve, tmp_path):
    body = {"seeds": [(await serve()).url() for _ in range(2)], "headers": {"Cookie": "a=b"}}
    async with service(tmp_path) as api:
        assert (await api.call("POST", "/crawls", body))[1]["field"] == "header_host"


async def test_the_operators_header_cannot_be_collected(serve, tmp_path):
    with pytest.raises(OptionError, match="header-host"):
        Policy(Config(headers={"X-Key": "s3cret"}))
    ours, theirs = await serve(), await serve()
    async with service(tmp_path, headers={"X-Key": "s3cret"}, header_host=ours.url()) as api:
        asked = {"url": theirs.url(), "header_host": theirs.url()}
        assert (await api.call("POST", "/fetch", asked))[0] == 400
        for site in (ours, theirs):
            await api.call("POST", "/fetch", {"url": site.url()})
        assert "s3cret" not in str(await api.get("/openapi.json"))
    assert ["X-Key" in site.log[-1].headers for site in (ours, theirs)] == [True, False]
