"""The service on a loopback port, and a client for it."""

import asyncio
import json
import re
import sys
from contextlib import asynccontextmanager

import aiohttp
from aiohttp import web
from sites import links

from acrawl.apps.remote import Policy
from acrawl.apps.service.server import running
from acrawl.apps.service.settings import Settings
from acrawl.base.config import Config


class Service:
    def __init__(self, url, session):
        self.url = url.rstrip("/")
        self.session = session

    async def call(self, method, path, body=None, **how):
        """The status, and the answer as JSON or as text."""
        async with self.session.request(method, self.url + path, json=body, **how) as response:
            is_json = response.content_type == "application/json"
            return response.status, await (response.json() if is_json else response.text())

    async def get(self, path):
        status, answer = await self.call("GET", path)
        assert status == 200, answer
        return answer

    async def start(self, *seeds, **options):
        """The path of a new job."""
        status, job = await self.call("POST", "/crawls", {"seeds": seeds, **options})
        assert status == 201, job
        return f"/crawls/{job['id']}"

    async def pages(self, job, query=""):
        return [json.loads(line) for line in (await self.get(f"{job}/pages{query}")).splitlines()]

    async def finished(self, job):
        await self.pages(job)
        return await self.get(job)


def held_until(event):
    """A page that is not answered before the event."""

    async def handler(request):
        await event.wait()
        return web.Response(text=links(), content_type="text/html")

    return handler


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


@asynccontextmanager
async def _client(url, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout(60)) as session:
        yield Service(url, session)


@asynccontextmanager
async def service(data, token=None, max_jobs=8, max_fetches=64, **options):
    """On the test's own loop. `options` are the operator's."""
    settings = Settings("127.0.0.1", 0, data, token, max_jobs, max_fetches)
    policy = Policy(Config(**{"rate": 0, "processes": 1, **options}), options)
    async with running(settings, policy) as url, _client(url, token) as client:
        yield client


@asynccontextmanager
async def service_process(data, *arguments):
    """As a user starts it. It never prints a traceback."""
    command = (sys.executable, "-m", "acrawl", "serve", "--port=0", f"--data={data}", *arguments)
    process = await asyncio.create_subprocess_exec(*command, stderr=asyncio.subprocess.PIPE)
    try:
        line = (await asyncio.wait_for(process.stderr.readline(), 60)).decode()
        async with _client(re.search(r"http://\S+", line)[0]) as client:
            client.process = process
            yield client
    finally:
        if process.returncode is None:
            process.kill()
        log = (await process.communicate())[1].decode()
    assert "Traceback" not in log, log
