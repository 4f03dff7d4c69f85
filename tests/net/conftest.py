import pytest
from wire import ByteServer


@pytest.fixture
async def serve_bytes():
    """`await serve_bytes(script)` starts a `ByteServer` that lasts as long as the test."""
    started = []

    async def start(script, **how):
        started.append(await ByteServer(script).start(**how))
        return started[-1]

    yield start
    for server in started:
        await server.stop()
