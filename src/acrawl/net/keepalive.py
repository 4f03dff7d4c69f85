"""A GET on a connection that is already open, without aiohttp's session.

The session's way to the socket costs as much CPU as all the rest of a request. It is needed to
dial, to speak to a proxy and to send a body; most requests of a crawl do none of that.
"""

from collections.abc import Callable
from typing import NamedTuple

from aiohttp import ServerDisconnectedError, StreamReader
from multidict import CIMultiDict, CIMultiDictProxy

from acrawl.net.aiohttp_private import Connection, serialize_headers


class Answer(NamedTuple):
    """A response whose body is still to be read."""

    status: int
    headers: CIMultiDictProxy[str]
    content: StreamReader
    #: Gives the connection back, or closes it if any of the body is still to come.
    release: Callable[[], object]


async def get(connection: Connection, url: str, headers: CIMultiDict[str]) -> Answer:
    _, _, host, path = url.split("/", 3)
    all_headers = CIMultiDict(Host=host)
    all_headers.update(headers)
    try:
        protocol = connection.protocol
        if protocol is None or protocol.transport is None or protocol.transport.is_closing():
            raise ServerDisconnectedError
        protocol.set_response_params()
        protocol.transport.write(serialize_headers(f"GET /{path} HTTP/1.1", all_headers))
        message, content = await protocol.read()
    except BaseException:
        connection.close()
        raise
    return Answer(message.code, message.headers, content, connection.release)
