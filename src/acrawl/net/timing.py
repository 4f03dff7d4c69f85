"""How long a server took, without the time that its answer waited for the crawler.

A busy event loop reads a socket milliseconds after the bytes came. Linux stamps each packet as it
arrives, so `Arrivals` peeks at that stamp just before the loop reads. On other systems bytes count
from when they are read.
"""

from __future__ import annotations

import asyncio
import mmap
import select
import socket
import ssl
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from time import perf_counter

from acrawl.base.page import Timing

#: The socket module has no name for it.
_SO_TIMESTAMPNS = 35
_PEEK = int(socket.MSG_PEEK | getattr(socket, "MSG_TRUNC", 0))
_TIMESPEC = struct.Struct("ll")
#: Of Linux's `tcp_info`: last_data_recv in ms, rtt in µs, and total_retrans.
_TCP_INFO = struct.Struct("52xI12xI28xI")
#: Less unread data than this has filled no receive window.
_SMALL_WINDOW = 32 * 1024
_TLS_RECORD = 17 * 1024
_LARGEST_WINDOW = 64 * 2**20


class Stopwatch:
    """Times one exchange. Every moment is a `perf_counter` value."""

    # Most exchanges make no connection, and never set these.
    _dns: float | None = None
    _connect: float | None = None
    _tls: float | None = None
    _handshake_step = 0.0
    _is_direct = True
    _sockets: tuple[socket.socket, ...] = ()

    _sent = _first_byte = _last_byte = 0.0
    _bytes = 0
    #: Bytes that were peeked at and are not read yet, and when the last of them arrived.
    _unread, _arrival = 0, 0.0
    #: How long the server has waited for room in our receive buffer.
    _stalled = 0.0
    #: While that buffer is full: the time that the server needs to go on once it has room.
    _restart = 0.0
    #: How long it was last full, and by when a server that waited for it will have sent more.
    _full_for = _more_by = 0.0

    def __init__(self) -> None:
        self._started = perf_counter()

    def start_connecting(self) -> None:
        self._started = perf_counter()
        _connecting.set(self)

    def leave_out(self, seconds: float) -> None:
        """The exchange has waited for its turn before it connected."""
        self._started += seconds

    def dialling(self, sock: socket.socket, *, has_name: bool, is_direct: bool) -> None:
        """Through a proxy, all that comes before the TLS handshake counts as connecting."""
        if has_name and is_direct and not self._sockets:
            self._dns = perf_counter() - self._started
        self._is_direct = is_direct
        self._sockets += (sock,)

    @property
    def sock(self) -> socket.socket | None:
        """Of the addresses that this exchange dialled, the one that answered."""
        return next((sock for sock in self._sockets if sock.fileno() >= 0), None)

    def connected(self) -> None:
        if self._connect is None:
            _, round_trip, retransmitted = _tcp_info(self.sock)
            # The kernel's first round trip is the TCP handshake, unless that took several tries.
            is_one_trip = self._is_direct and len(self._sockets) == 1 and not retransmitted
            waited = perf_counter() - self._started - (self._dns or 0)
            self._connect = round_trip if is_one_trip and round_trip else waited

    @contextmanager
    def handshake_step(self) -> Iterator[None]:
        """Our part of a TLS handshake. What counts is the wait for the server between two parts."""
        self.connected()
        quiet, round_trip, _ = _tcp_info(self.sock)
        waited = max(perf_counter() - self._handshake_step - quiet, round_trip)
        self._tls = 0.0 if self._tls is None else self._tls + waited
        try:
            yield
        finally:
            self._handshake_step = perf_counter()

    def sending(self) -> None:
        self._sent = perf_counter()

    def peeked(self, size: int, arrival: float, sock: socket.socket) -> None:
        # What is left from before is part of a TLS record, or else is in `size` again.
        self._unread = min(self._unread, _TLS_RECORD) + size
        self._arrived(max(arrival, self._sent))
        if size > _SMALL_WINDOW and _fills_window(size, sock):
            self._restart = 0.002 + 2 * _tcp_info(sock)[1]

    def _arrived(self, arrival: float) -> None:
        if arrival < self._more_by:
            self._stalled += self._full_for
        self._arrival, self._more_by = arrival, 0.0

    def received(self, size: int) -> bool:
        """Count bytes that the loop has read. False if none of them had been peeked at."""
        was_peeked = self._unread > 0
        if self._restart:
            now = perf_counter()
            self._full_for, self._more_by = now - self._arrival, now + self._restart
            self._restart = 0.0
        self._first_byte = self._first_byte or (self._arrival if was_peeked else perf_counter())
        self._unread -= size
        if self._unread < 0:
            self._unread = 0
            self._arrived(perf_counter())
        self._last_byte = self._arrival - self._stalled
        self._bytes += size
        return was_peeked

    def elapsed_ms(self, is_answered: bool) -> float:
        """The phases together. An exchange that failed counts until now."""
        if not self._sent:
            return _ms(perf_counter() - self._started)
        end = self._last_byte if is_answered and self._bytes else perf_counter()
        return _ms(end - self._sent + (self._dns or 0) + (self._connect or 0) + (self._tls or 0))

    def timing(self) -> Timing:
        return Timing(
            dns_ms=None if self._dns is None else _ms(self._dns),
            connect_ms=None if self._connect is None else _ms(self._connect),
            tls_ms=None if self._tls is None else _ms(self._tls),
            first_byte_ms=_ms(self._first_byte - self._sent) if self._bytes else None,
            download_ms=_ms(self._last_byte - self._first_byte) if self._bytes else None,
            wire_bytes=self._bytes,
        )


#: The stopwatch of the exchange that is making a connection.
_connecting: ContextVar[Stopwatch] = ContextVar("stopwatch")


class TimedSSLObject(ssl.SSLObject):
    def do_handshake(self) -> None:
        with (_connecting.get(None) or Stopwatch()).handshake_step():
            super().do_handshake()


class Meter:
    """One connection, and the stopwatch of the exchange that is using it."""

    __slots__ = ("_arrivals", "sock", "stopwatch")

    def __init__(self, arrivals: Arrivals, stopwatch: Stopwatch) -> None:
        self._arrivals = arrivals
        self.sock = stopwatch.sock
        self.stopwatch = stopwatch
        arrivals.watch(self)

    def received(self, size: int) -> None:
        if not self.stopwatch.received(size):
            # A transport that paused and resumed its reading has moved ahead of the watch.
            self._arrivals.watch(self)
        elif size > _SMALL_WINDOW:
            self._arrivals.peek_soon()


class Arrivals:
    """Tells each watched socket's stopwatch when its bytes arrived, before the loop reads them.

    The sockets are in an epoll set of their own, which the loop reads like one more socket. The
    kernel tells the watcher that came last first, so a socket is watched only after its transport
    has begun to read. Should that order fail, bytes count from when they are read.
    """

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._meters: dict[int, Meter] = {}
        if sys.platform == "linux":
            self._epoll = select.epoll()
            # A peek reports the last packet that fits. It copies nothing, so no page is touched.
            self._buffers = [mmap.mmap(-1, _LARGEST_WINDOW)]
            self._loop.add_reader(self._epoll.fileno(), self._peek_at_all)

    def close(self) -> None:
        if sys.platform == "linux" and not self._epoll.closed:
            self._loop.remove_reader(self._epoll.fileno())
            self._epoll.close()
            self._meters.clear()

    def watch(self, meter: Meter) -> None:
        if sys.platform == "linux" and meter.sock and not self._epoll.closed:
            with suppress(OSError, ValueError):  # the socket may be closed by now
                number = meter.sock.fileno()
                if self._meters.get(number) is meter:
                    self._epoll.unregister(number)
                self._meters[number] = meter
                meter.sock.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
                self._epoll.register(number, select.EPOLLIN | select.EPOLLET)
                self.peek_soon()

    def peek_soon(self) -> None:
        """For a socket that is ready again at once: it may stay ahead in the loop's next poll."""
        self._loop.call_soon(self._peek_at_all)

    def _peek_at_all(self) -> None:
        # The stamps are of the wall clock, which may be set at any time.
        offset = perf_counter() - time.time()
        for number, events in () if self._epoll.closed else self._epoll.poll(0):
            if events & select.EPOLLERR:
                continue  # a peek would take the error, and a reset would pass for the body's end
            meter = self._meters[number]
            assert meter.sock is not None
            try:
                size, stamps, _, _ = meter.sock.recvmsg_into(self._buffers, 32, _PEEK)
            except OSError:
                continue
            if stamps:
                seconds, nanoseconds = _TIMESPEC.unpack(stamps[0][2])
                arrival = min(seconds + nanoseconds / 1e9 + offset, perf_counter())
                meter.stopwatch.peeked(size, arrival, meter.sock)


def _fills_window(size: int, sock: socket.socket) -> bool:
    """Linux keeps about half of a receive buffer for its own accounts."""
    return size > 0.4 * sock.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)


def _ms(seconds: float) -> float:
    return int(seconds * 10_000 + 0.5) / 10


def _tcp_info(sock: socket.socket | None) -> tuple[float, float, int]:
    """Seconds since data last came (in kernel ticks), the round trip, and segments sent again."""
    if sys.platform == "linux" and sock is not None:
        with suppress(OSError, struct.error):
            info = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
            quiet, round_trip, retransmitted = _TCP_INFO.unpack(info)
            return quiet / 1e3, round_trip / 1e6, retransmitted
    return 0, 0, 0
