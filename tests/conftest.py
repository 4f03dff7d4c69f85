import os
import signal
from functools import partial
from unittest.mock import Mock

import pytest
from hypothesis import HealthCheck, settings
from sites import Site

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
async def serve():
    """`await serve({"/": html})` starts a site that lasts as long as the test."""
    started = []

    async def start(pages=(), **where):
        started.append(await Site(pages).start(**where))
        return started[-1]

    yield start
    for site in started:
        await site.stop()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("ACRAWL_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure here: {report.longrepr}"
    return report


@pytest.fixture
def mocked(monkeypatch):
    """aioresponses, with stand-ins for two things that aiohttp 3.14 asks of it."""
    import aiohttp
    from aioresponses import aioresponses, core

    def reader(loop=None):
        return aiohttp.StreamReader(Mock(), limit=2**16, loop=loop)

    response = partial(aiohttp.ClientResponse, stream_writer=Mock(output_size=0))
    monkeypatch.setattr(core, "ClientResponse", response)
    monkeypatch.setattr(core, "stream_reader_factory", reader)
    with aioresponses() as answers:
        yield answers
