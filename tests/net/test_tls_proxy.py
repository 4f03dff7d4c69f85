"""TLS, proxies, and which spelling of a seed is tried."""

import asyncio
import os

import aiohttp
import pytest
from aiohttp import web
from sites import links, redirect
from wire import QUICK, closed_port, crawled, fetched, own_dns, tls_for

import acrawl
from acrawl.net.proxies import Proxies


@pytest.fixture(autouse=True)
def names(monkeypatch):
    for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(variable)
    return own_dns(monkeypatch, {})


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    return tls_for(tmp_path_factory.mktemp("tls"), "127.0.0.1", "site.test", "www.site.test")


@pytest.fixture
async def secure(serve, tls):
    return await serve({"/": links("/a", title="secure"), "/a": links()}, ssl=tls[0])


@pytest.fixture
async def plain(serve):
    return await serve({"/": links("/a", title="plain"), "/a": links()})


@pytest.fixture
def refusing():
    with closed_port() as port:
        yield ("127.0.0.1", port)


async def test_an_unknown_authority_is_refused_until_it_is_trusted(secure, tls):
    async with acrawl.Client(**QUICK) as client:
        page = await client.fetch(secure.url(), retries=2)
        assert (page.error, "not trusted" in page.detail, secure.log) == ("tls", True, [])
        assert (await client.fetch(secure.url(), ca_file=tls[1])).ok
        assert (await client.fetch(secure.url(), insecure=True)).ok
        # Their open connections must not serve a call that verifies.
        assert (await client.fetch(secure.url(), robots=False)).error == "tls"


async def test_a_certificate_for_another_name_is_refused(secure, tls, names):
    names["other.test:443"] = secure
    page = await fetched("https://other.test/", ca_file=tls[1])
    assert (page.error, "mismatch" in page.detail) == ("tls", True)


async def test_https_to_a_plain_port_is_a_tls_error(plain):
    assert (await fetched(plain.url().replace("http", "https"))).error == "tls"


@pytest.mark.parametrize(("text", "words"), [(None, "No such file"), ("x", "no PEM certificate")])
async def test_a_bad_ca_file_is_refused_before_any_request(plain, tmp_path, text, words):
    if text:
        (tmp_path / "ca").write_text(text)
    with pytest.raises(acrawl.OptionError, match=words):
        await fetched(plain, ca_file=tmp_path / "ca")
    assert plain.log == []


@pytest.mark.parametrize("robots", [True, False])
@pytest.mark.parametrize("first", range(3))
async def test_a_bare_host_tries_https_then_www_then_http(
    secure, plain, refusing, tls, names, first, robots
):
    places = ["site.test:443", "www.site.test:443", "site.test:80"]
    names.update(zip(places, [*[refusing] * first, *[secure, secure, plain][first:]], strict=True))
    lines = await crawled("site.test", ca_file=tls[1], robots=robots)
    origin = ["https://site.test", "https://www.site.test", "http://site.test"][first]
    assert {p.final_url for p in lines.values() if p.ok} == {origin + "/", origin + "/a"}
    assert len(lines) == 2


async def test_a_bare_address_with_a_port_finds_a_plain_server(plain):
    assert (await fetched(f"127.0.0.1:{plain.port}")).final_url == plain.url()


@pytest.mark.parametrize("seed", ["site.test", "http://site.test/"])
async def test_a_bad_certificate_never_leads_to_plain_http(secure, plain, names, seed):
    names.update({"site.test:443": secure, "site.test:80": plain})
    assert ((await fetched(seed)).error, plain.log) == ("tls", [])


async def test_a_bare_host_that_is_down_is_not_blamed_on_its_twin(refusing, names):
    names.update({"site.test:443": refusing, "site.test:80": refusing})
    assert (await fetched("site.test")).error == "connect"


async def test_fetch_upgrades_a_named_host_without_a_port(secure, plain, refusing, tls, names):
    names.update({"site.test:443": secure, "site.test:80": plain, "site.test:81": plain})
    page = await fetched("http://site.test/", ca_file=tls[1])
    assert (page.url, page.final_url) == ("http://site.test/", "https://site.test/")
    assert (await fetched("http://site.test:81/")).title == "plain"
    assert (await fetched("http://site.test/", upgrade_https=False)).title == "plain"
    assert (await crawled("http://site.test/"))["/"].title == "plain"
    names["site.test:443"] = refusing
    assert (await fetched("http://site.test/")).title == "plain"


async def test_an_upgrade_that_is_redirected_back_to_http_arrives(secure, plain, tls, names):
    names.update({"site.test:443": secure, "site.test:80": plain})
    secure.pages["*"] = secure.pages["/"] = lambda r: redirect("http://site.test" + r.path)(r)
    assert (await fetched("http://site.test/", ca_file=tls[1])).title == "plain"


async def test_a_password_survives_the_upgrade(secure, tls, names):
    names["site.test:443"] = secure
    await fetched("http://ann:pw@site.test/", ca_file=tls[1])
    assert secure.log[-1].headers["Authorization"] == aiohttp.encode_basic_auth("ann", "pw")


def proxied(request):
    return links("/a?", title="proxied")


async def test_plain_requests_go_to_the_proxy_with_its_password(serve):
    proxy = await serve({"*": proxied})
    lines = await crawled("http://site.test/", proxy=f"ann:p%40ss@127.0.0.1:{proxy.port}")
    assert [page.title for page in lines.values()] == ["proxied"] * 2
    assert proxy.paths[:3] == [f"http://site.test/{path}" for path in ("robots.txt", "", "a?")]
    logins = {hit.headers["Proxy-Authorization"] for hit in proxy.log}
    assert logins == {aiohttp.encode_basic_auth("ann", "p@ss")}


@pytest.fixture
async def tunnel(secure):
    """A proxy that joins every CONNECT to the secure site, and the requests that it saw."""
    heads, tasks = [], []

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def join(reader, writer):
        tasks.append(asyncio.current_task())
        heads.append((await reader.readuntil(b"\r\n\r\n")).decode())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", secure.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    async with await asyncio.start_server(join, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()[1], heads
        await asyncio.gather(*tasks)


async def test_https_is_tunnelled_and_each_side_sees_only_its_own_secret(secure, tunnel, tls):
    port, heads = tunnel
    options = {"proxy": f"ann:pw@127.0.0.1:{port}", "ca_file": tls[1], "headers": {"X-Key": "k"}}
    assert (await fetched("https://site.test/", **options)).title == "secure"
    assert heads[0].startswith("CONNECT site.test:443 ")
    assert ("Proxy-Authorization" in heads[0], "X-Key" in heads[0]) == (True, False)
    assert {"X-Key", "Proxy-Authorization"} & set(secure.log[-1].headers) == {"X-Key"}


async def test_a_proxy_may_itself_speak_tls(serve, tls):
    proxy = await serve({"*": proxied}, ssl=tls[0])
    page = await fetched("http://site.test:81/", proxy=proxy.origin, ca_file=tls[1])
    assert page.title == "proxied"


@pytest.mark.parametrize(
    ("variables", "title"),
    [
        ({"http_proxy": "{}"}, "proxied"),
        ({"HTTP_PROXY": "{}"}, "proxied"),
        ({"ALL_PROXY": "{}"}, "proxied"),
        ({"HTTPS_PROXY": "{}"}, "plain"),
        ({"http_proxy": "{}", "NO_PROXY": "a.test, .site.test"}, "plain"),
        ({"http_proxy": "{}", "no_proxy": "*"}, "plain"),
        ({"http_proxy": "{}", "no_proxy": "ite.test"}, "proxied"),
    ],
)
async def test_the_usual_variables_decide(serve, plain, names, monkeypatch, variables, title):
    proxy, names["site.test:81"] = await serve({"*": proxied}), plain
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(proxy.origin))
    assert (await fetched("http://site.test:81/")).title == title


async def test_netrc_is_never_read(plain, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login ann password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    await fetched(plain)
    assert "Authorization" not in plain.log[-1].headers


@pytest.mark.parametrize(
    ("exceptions", "url", "is_direct"),
    [
        ("127.0.0.0/8", "http://127.0.0.1:81/", True),
        ("127.0.0.1/31", "http://127.0.0.2/", False),
        ("a.test 127.0.0.2", "http://127.0.0.2/", True),
        ("0.0.1", "http://127.0.0.1/", False),
        ("::1", "http://[::1]:81/", True),
        ("[::1]", "http://[::1]/", True),
        ("fd00::/8", "http://[fd00::1]/", True),
        ("SITE.test.", "http://www.site.test/", True),
        ("*.site.test", "http://www.site.test./", True),
        ("site.test:81", "http://site.test:81/", True),
        ("site.test:81", "http://site.test/", False),
        ("10.0.0.0/99, ,", "http://site.test/", False),
    ],
)
def test_no_proxy_is_read_as_curl_reads_it(monkeypatch, exceptions, url, is_direct):
    monkeypatch.setenv("ALL_PROXY", "http://proxy.test")
    monkeypatch.setenv("NO_PROXY", exceptions)
    assert (Proxies().for_url(url) is None) == is_direct


@pytest.mark.parametrize("scheme", ["socks5", "ftp"])
async def test_a_proxy_that_is_never_used_is_no_error(plain, monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://proxy.test")
    monkeypatch.setenv("NO_PROXY", "*")
    assert (await fetched(plain)).title == "plain"


async def test_an_unknown_kind_of_proxy_is_refused_without_showing_its_password(plain, monkeypatch):
    with pytest.raises(acrawl.OptionError, match="socks5h") as option:
        await fetched(plain, proxy="ftp://ann:secret@proxy.test")
    monkeypatch.setenv("ALL_PROXY", "ftp://ann:secret@proxy.test")
    with pytest.raises(acrawl.InputError, match="ALL_PROXY") as variable:
        await fetched(plain)
    assert ("secret" in f"{option.value}{variable.value}", plain.log) == (False, [])


async def test_a_name_that_only_the_system_knows_is_found_and_guarded(plain, monkeypatch):
    own_dns(monkeypatch, {}, system={"printer.test": "127.0.0.1"})
    url = f"http://printer.test:{plain.port}/"
    assert (await fetched(url)).title == "plain"
    assert (await fetched(url, allow_private=False)).error == "blocked_address"
    assert (await fetched("http://nobody.test:81/")).detail == "No host is named nobody.test."


async def test_a_failing_proxy_is_named_as_the_cause(serve, refusing):
    strict = await serve({"*": lambda request: web.Response(status=407)})
    for proxy, words in [
        (f"127.0.0.1:{refusing[1]}", "Could not connect to the proxy"),
        (f"127.0.0.1:{strict.port}", "The proxy answered 407"),
        ("proxy.test:1", "proxy"),
    ]:
        page = await fetched("https://site.test/", proxy=f"ann:secret@{proxy}")
        assert words in page.detail
        assert b"secret" not in page.to_json()
