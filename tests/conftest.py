import os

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
