"""SOCKS proxies."""

import asyncio
import socket
from contextlib import suppress

import pytest
from sites import links
from wire import PUBLIC, QUICK, closed_port, crawled, fetched, own_dns, play_public, tls_for

import acrawl


class Socks:
    """Joins each connection to `site`, wherever it was meant to go, and notes where that was."""

    def __init__(self):
        self.site, self.login, self.asked, self.tasks = None, None, [], []

    async def serve(self, reader, writer):
        self.tasks.append(asyncio.current_task())
        with suppress(OSError, EOFError):
            if await reader.readexactly(1) == b"\4":
                self.asked.append(socket.inet_ntoa((await reader.readexactly(8))[3:7]))
                writer.write(b"\0\x5a" + bytes(6))
                await self._pipe(reader, writer)
            elif await self._greet(reader, writer):
                await self._join(reader, writer)
        writer.close()

    async def _greet(self, reader, writer):
        await counted(reader)
        writer.write(b"\5\2" if self.login else b"\5\0")
        if not self.login:
            return True
        await reader.readexactly(1)
        is_right = (await counted(reader), await counted(reader)) == self.login
        writer.write(b"\1\0" if is_right else b"\1\1")
        return is_right

    async def _join(self, reader, writer):
        if (await reader.readexactly(4))[3] == 3:
            self.asked.append((await counted(reader)).decode())
        else:
            self.asked.append(socket.inet_ntoa(await reader.readexactly(4)))
        await reader.readexactly(2)
        writer.write((b"\5\0" if self.site else b"\5\4") + b"\0\1" + bytes(6))
        if self.site:
            await self._pipe(reader, writer)

    async def _pipe(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection(*self.site.runner.addresses[0])
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))


async def counted(reader):
    return await reader.readexactly((await reader.readexactly(1))[0])


async def pipe(reader, writer):
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
    writer.close()


@pytest.fixture(autouse=True)
def names(monkeypatch):
    play_public(monkeypatch)
    return own_dns(monkeypatch, {"site.test:80": (PUBLIC, 80), "site.test:443": (PUBLIC, 443)})


@pytest.fixture
async def socks(serve):
    proxy = Socks()
    proxy.site = await serve({"/": links("/a", title="far"), "/a": links()})
    async with await asyncio.start_server(proxy.serve, "127.0.0.1", 0) as server:
        proxy.address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield proxy
        await asyncio.gather(*proxy.tasks)


@pytest.mark.parametrize(("scheme", "asked"), [("socks5", PUBLIC), ("socks5h", "site.test")])
async def test_a_crawl_goes_through_one_tunnel(socks, scheme, asked):
    socks.login = (b"ann", b"p@ss")
    lines = await crawled("http://site.test/", proxy=f"{scheme}://ann:p%40ss@{socks.address}")
    assert ([page.ok for page in lines.values()], set(socks.asked)) == ([True] * 2, {asked})
    assert len(socks.asked) < len(socks.site.log)
    assert not any("Proxy-Authorization" in hit.headers for hit in socks.site.log)


async def test_https_is_verified_through_the_tunnel(socks, serve, tmp_path):
    context, ca_file = tls_for(tmp_path, "site.test")
    socks.site = await serve({"/": links(title="far")}, ssl=context)
    proxy = f"socks5://{socks.address}"
    assert (await fetched("https://site.test/", proxy=proxy, ca_file=ca_file)).title == "far"
    assert (await fetched("https://site.test/", proxy=proxy)).error == "tls"


async def test_only_socks5h_reaches_a_name_that_the_proxy_alone_knows(socks):
    assert (await fetched("http://far.test/", proxy=f"socks5h://{socks.address}")).title == "far"
    page = await fetched("http://far.test/", proxy=f"socks5://{socks.address}")
    assert (page.error, page.detail) == ("dns", "No host is named far.test.")


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
async def test_the_proxy_is_not_asked_for_a_private_address(socks, serve, names, scheme):
    names["inside.test:80"] = private = await serve()
    targets = [private.url("/x"), "http://inside.test/x"]
    socks.site.pages["/"] = links(*targets)
    proxy = f"{scheme}://{socks.address}"
    lines = await crawled("http://site.test/", proxy=proxy, check_links=True)
    assert [lines[url].error for url in targets] == ["blocked_address"] * 2
    assert set(socks.asked) <= {PUBLIC, "site.test"}


async def test_a_tunnel_and_a_direct_connection_never_stand_in_for_each_other(socks, serve):
    near = await serve({"/": links(title="near")})
    async with acrawl.Client(**QUICK, robots=False) as client:
        proxies = [None, f"socks5://{socks.address}"] * 2
        titles = [(await client.fetch(near.url(), proxy=proxy)).title for proxy in proxies]
    assert titles == ["near", "far"] * 2


@pytest.mark.parametrize("scheme", ["socks5h", "socks4", "socks"])
async def test_all_proxy_may_name_one(socks, monkeypatch, scheme):
    monkeypatch.setattr("os.environ", {"ALL_PROXY": f"{scheme}://{socks.address}/"})
    assert (await fetched("http://site.test/", upgrade_https=False)).title == "far"


async def test_a_failure_names_the_proxy_and_not_its_password(socks):
    socks.login, socks.site = (b"ann", b"secret"), None
    with closed_port() as port:
        for proxy, words in [
            (f"secret@127.0.0.1:{port}", "Could not connect to the proxy"),
            ("secret@proxy.test", "No host is named the proxy"),
            (f"other-secret@{socks.address}", "authentication failure"),
            (f"secret@{socks.address}", "host unreachable"),
        ]:
            page = await fetched("http://site.test:81/", proxy=f"socks5h://ann:{proxy}")
            assert (words in page.detail, b"secret" in page.to_json()) == (True, False), page.detail
