"""One connection: it hands each request its own response, or an error.

HTTP/1 ties a response to its request by order alone. So a connection that has carried one byte
that nobody asked for is never used again, and an origin that has sent a whole response unasked gets
a new connection for each request.
"""

import asyncio
import errno
import math
import select
import socket
import sys
import time
from collections.abc import MutableMapping
from typing import Any

import aiohttp

from acrawl.net.aiohttp_private import HttpProcessingError, ResponseHandler, message_of
from acrawl.net.http1 import ProtocolError, ResponseParser
from acrawl.net.timing import Meter

#: Reading pauses while twice this much of a body waits to be taken.
_BUFFER_SIZE = 256 * 1024


class OutOfStepError(aiohttp.ClientConnectionError):
    """What came on a reused connection may belong to an earlier request."""


class Protocol(ResponseHandler):
    def __init__(self, unruly_origins: MutableMapping[str, bool]) -> None:
        self._event_loop = asyncio.get_running_loop()
        super().__init__(self._event_loop)
        self._unruly_origins = unruly_origins
        self._origin = ""
        self._responses = 0
        #: When the last response ended, by the monotonic clock.
        self.idle_since = -math.inf
        #: None while no response is due.
        self._response: ResponseParser | None = None
        self._body: aiohttp.StreamReader | None = None
        #: What a server said before the first request, as one that is overloaded may.
        self._early = b""
        self._was_reset = self._is_paused = False
        self.meter: Meter | None = None

    def claim(self, origin: str) -> None:
        """Take the connection for a request that leaves now. Raises if it is unfit for one."""
        self._origin = origin
        if self._responses and (
            not self.is_connected() or origin in self._unruly_origins or self._has_unread_bytes()
        ):
            raise aiohttp.ServerDisconnectedError

    def _has_unread_bytes(self) -> bool:
        """Whether bytes have come that a busy event loop has not handed over yet."""
        if sys.platform == "win32":
            return False  # its event loop takes them from the socket as they come
        assert self.transport
        poll = select.poll()
        poll.register(self.transport.get_extra_info("socket").fileno(), select.POLLIN)
        return bool(poll.poll(0))

    def set_response_params(self, *, skip_payload: bool = False, **unused: Any) -> None:
        """Expect a response. aiohttp's session calls this for each request."""
        self._response = ResponseParser(is_bodiless=skip_payload)
        if self._early:
            self.force_close()
            self.data_received(self._early)

    @property
    def should_close(self) -> bool:
        return self._response is not None or super().should_close

    def data_received(self, data: bytes) -> None:
        if self._response is None:
            self._note_unasked(bytes(data))
            return
        if self.meter:
            self.meter.received(len(data))
        try:
            self._read(self._response, bytes(data))
        except ProtocolError:
            is_suspect = self._responses and self._response.head is None
            self._fail(OutOfStepError() if is_suspect else HttpProcessingError())

    def _read(self, response: ResponseParser, data: bytes) -> None:
        piece = response.feed(data)
        if response.head is None:
            return
        if response.rest and self._note_response_in(response.rest) and self._responses:
            self._fail(OutOfStepError())  # which of the two is the answer?
            return
        if self._body is None:
            self._body = aiohttp.StreamReader(self, _BUFFER_SIZE, loop=self._event_loop)
            self.feed_data((message_of(response.head), self._body))
        self._body.feed_data(piece)
        if response.is_done:
            self._finish(is_reusable=response.keeps_alive and not response.rest)

    def _finish(self, is_reusable: bool) -> None:
        assert self._body
        body, self._body, self._response = self._body, None, None
        self._responses += 1
        self.idle_since = time.monotonic()
        if not is_reusable or self._origin in self._unruly_origins:
            self.force_close()
        body.feed_eof()  # last, since the session gives the connection back from here

    def _fail(self, error: Exception) -> None:
        body, self._body, self._response = self._body, None, None
        self.abort()
        (body or self).set_exception(error)

    def _note_unasked(self, data: bytes) -> None:
        if not self._responses and len(self._early) < _BUFFER_SIZE:
            self._early += data
        else:
            self._note_response_in(data)
            self.abort()

    def _note_response_in(self, unasked: bytes) -> bool:
        """Whether these bytes hold a response. A 408 is only a server's way to hang up."""
        start = unasked.find(b"HTTP/1.")
        if is_found := start >= 0 and unasked[start + 9 : start + 12] != b"408":
            self._unruly_origins[self._origin] = True
        return is_found

    def eof_received(self) -> None:
        # When a reset comes right behind the data, uvloop reports a plain end.
        if self._body and self.transport and (sock := self.transport.get_extra_info("socket")):
            fault = sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
            self._was_reset = fault == errno.ECONNRESET

    def connection_lost(self, exc: BaseException | None) -> None:
        if self._response and self._body:
            is_clean = exc is None and self.transport is not None and not self._was_reset
            if is_clean and self._response.may_end_here:
                self._finish(is_reusable=False)
            else:
                self._body.set_exception(aiohttp.ClientPayloadError())
        super().connection_lost(exc)

    def pause_reading(self) -> None:
        if self.transport and not self._is_paused:
            self._is_paused = True
            self.transport.pause_reading()

    def resume_reading(self, resume_parser: bool = True) -> None:
        if self._is_paused and self.transport:
            self._is_paused = False
            self.transport.resume_reading()
