"""Schemathesis against the service's own `/openapi.json`. Further arguments go to `st run`.

It makes up URLs, so the service is cut off from every host: all that it sends goes to a stand-in
proxy on loopback, names are not looked up, and any other connection is refused.
"""

import asyncio
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

import aiohttp
from aiohttp import web

import acrawl.net.connector
from acrawl.apps.remote import Policy
from acrawl.apps.service.server import log_to, running
from acrawl.apps.service.settings import Settings
from acrawl.base.config import Config
from benchmarks.harness.envs import python_env
from benchmarks.harness.sites import free_port

TOKEN = "fuzz"
#: JSON Schema cannot say what a URL, a host, a size or a regular expression is.
CONFIG = """
[[operations]]
include-method = "POST"
checks.positive_data_acceptance.expected-statuses = ["2xx", "400", "404", "409", "429"]

# Firecrawl's API answers 500 for a site that cannot be read.
[[operations]]
include-path-regex = "^/v2/"
enabled = false
"""


class NoResolver(aiohttp.ThreadedResolver):
    async def resolve(self, *arguments: object, **how: object) -> NoReturn:
        raise OSError("names are not looked up here")


def cut_off(proxy_port: int) -> None:
    def refuse_others(event: str, arguments: tuple) -> None:
        if event == "socket.connect" and arguments[1] != ("127.0.0.1", proxy_port):
            raise PermissionError("only the stand-in proxy may be reached")

    acrawl.net.connector.Resolver = NoResolver
    sys.addaudithook(refuse_others)  # asyncio's own loop reports each connection; uvloop does not


async def any_page(request: web.BaseRequest) -> web.Response:
    if request.method == "CONNECT":
        return web.Response(status=403)
    return web.Response(text='<title>A page</title><a href="/b">b</a>', content_type="text/html")


async def main(folder: Path) -> int:
    st = python_env("schemathesis", "schemathesis").with_name("st")
    (folder / "schemathesis.toml").write_text(CONFIG)
    proxy, port = web.ServerRunner(web.Server(any_page)), free_port()
    await proxy.setup()
    await web.TCPSite(proxy, "127.0.0.1", port).start()
    cut_off(port)
    config = Config(proxy=f"127.0.0.1:{port}", allow_private=False, rate=0, retries=0, timeout=2)
    async with running(Settings(port=0, data=folder / "data", token=TOKEN), Policy(config)) as url:
        run = await asyncio.create_subprocess_exec(
            *(st, "run", f"{url}openapi.json", "--checks=all", "--max-redirects=0"),
            *("--header", f"Authorization: Bearer {TOKEN}", *sys.argv[1:]),
            cwd=folder,
            env={"NO_PROXY": "*", "PYTHONUTF8": "1"},
        )
        status = await run.wait()
    await proxy.cleanup()
    return status


if __name__ == "__main__":
    log_to(print, quiet=True)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(asyncio.run(main(Path(scratch))))
