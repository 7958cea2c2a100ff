"""The gateway's HTTP server: aiohttp's, with a bound on its sockets and Node.js's limit on a header's size.

An idle connection is kept for aiohttp's hour, which outlasts every balancer's own timeout, so no balancer
sends a request down a connection that is just closing. When files run short, the longest idle gives way.
"""

import asyncio
import math
import socket
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Any, cast

import structlog
from aiohttp import web

from services.gateway.budget import Buffers, Holding
from services.gateway.limits import Rate
from shared.metrics import count_refusal

HEADER_BYTES = 16 << 10
HANDLER_OPTIONS: dict[str, Any] = {
    "access_log": None,
    "max_line_size": HEADER_BYTES,
    "max_field_size": HEADER_BYTES,
}
KERNEL_BUFFERS = {socket.SO_RCVBUF: 32 << 10, socket.SO_SNDBUF: 128 << 10}
"""Left alone, each grows to megabytes, which count against a container's memory and which no budget sees."""
LARGE_READ_BYTES = 16 << 10
BULK_RATE = Rate(80 << 10, burst_seconds=1)
"""Of bytes in large reads. It allows the largest event once a second. Past it, a socket sends in bulk."""
LOG_EVERY_SECONDS = 60
ANY_ORIGIN = {"Access-Control-Allow-Origin": "*"}

log = structlog.get_logger()


class RoundRobin:
    """Lets one bulk sender be read in each iteration of the event loop.

    Otherwise the loop reads megabytes from every one of them before it comes back to anybody's move.
    """

    def __init__(self) -> None:
        self.waiting: OrderedDict[Handler, None] = OrderedDict()

    def add(self, handler: "Handler") -> None:
        if not self.waiting:
            asyncio.get_running_loop().call_soon(self._resume_next)
        self.waiting[handler] = None
        handler._pause_transport_reading()

    def _resume_next(self) -> None:
        handler, _ = self.waiting.popitem(last=False)
        if self.waiting:
            asyncio.get_running_loop().call_soon(self._resume_next)
        handler._resume_transport_reading()


class Handler(web.RequestHandler):
    """One socket."""

    __slots__ = ("address", "bucket", "buffers", "bulk", "unread")

    address: str | None
    buffers: Buffers
    bulk: RoundRobin
    bucket: float
    unread: int
    """The bytes of a request or a frame that aiohttp still holds."""

    def data_received(self, data: bytes) -> None:
        self.unread += (size := len(data))
        web.RequestHandler.data_received(self, data)  # Quicker than `super()`.
        self.buffers.note(size)
        if size >= LARGE_READ_BYTES:
            now = time.monotonic()
            if BULK_RATE.allows(bucket := BULK_RATE.charge(self.bucket, now, size), now):
                self.bucket = bucket
            else:
                self.bulk.add(self)

    def _resume_transport_reading(self) -> None:
        """Only when neither aiohttp's flow control nor the round robin holds it."""
        if not (self._reading_paused or self._buffer_paused or self in self.bulk.waiting):
            super()._resume_transport_reading()


class HttpServer(web.Server):
    def __init__(
        self, routes: web.Server, max_sockets: int, buffers: Buffers, address_of: Callable[[web.Request], str]
    ) -> None:
        # Cancellation is how a poll learns that its client has gone.
        super().__init__(self._handle, request_factory=routes.request_factory, handler_cancellation=True)
        self._buffers = buffers
        self._bulk = RoundRobin()
        self._address_of = address_of
        buffers.sources.append(self._holdings)
        self._route = routes.request_handler
        self._max_sockets = max_sockets
        self._busy = 0
        self._idle: OrderedDict[web.RequestHandler, asyncio.Transport] = OrderedDict()
        self._logged_at = -math.inf

    def __call__(self) -> Handler:
        handler = Handler(self, loop=asyncio.get_running_loop(), **HANDLER_OPTIONS)
        handler.address, handler.buffers, handler.unread = None, self._buffers, 0
        handler.bulk, handler.bucket = self._bulk, 0
        return handler

    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        super().connection_made(handler, transport)
        for option, size in KERNEL_BUFFERS.items():
            transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, option, size)
        while self._idle and self._busy + len(self._idle) >= self._max_sockets:
            _, longest_idle = self._idle.popitem(last=False)
            longest_idle.abort()
        self._idle[handler] = transport

    def connection_lost(self, handler: web.RequestHandler, exc: BaseException | None = None) -> None:
        super().connection_lost(handler, exc)
        self._idle.pop(handler, None)

    def out_of_files(self) -> web.HTTPServiceUnavailable:
        count_refusal("open_files")
        if time.monotonic() - self._logged_at > LOG_EVERY_SECONDS:
            self._logged_at = time.monotonic()
            log.warning("refusing clients at the limit on open files: raise it (ulimit -n), or add gateways")
        return unavailable("This gateway is at its limit on open files")

    def _holdings(self) -> Iterator[Holding]:
        for handler in cast(list[Handler], self.connections):
            transport = handler.transport
            is_open = transport and not transport.is_closing()
            if transport and is_open and (size := handler.unread + transport.get_write_buffer_size()):
                yield Holding(size, handler.address, "", transport.abort)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        handler = cast(Handler, request.protocol)
        handler.address = self._address_of(cast(web.Request, request))
        if not request.body_exists:
            handler.unread = 0
        elif "Content-Encoding" in request.headers:
            # A few bytes may inflate to the largest body, and aiohttp buffers as much again.
            handler.unread += 2 * request.client_max_size
            self._buffers.note(2 * request.client_max_size)
        self._idle.pop(handler, None)
        self._busy += 1
        try:
            if self._busy > self._max_sockets:
                raise self.out_of_files()
            return await self._route(request)
        finally:
            self._busy -= 1
            handler.unread = 0
            if request.transport and not request.transport.is_closing():
                self._idle[handler] = request.transport


def unavailable(reason: str) -> web.HTTPServiceUnavailable:
    """It also closes the connection, so that the client's next try can reach another gateway."""
    refusal = web.HTTPServiceUnavailable(text=reason, headers={**ANY_ORIGIN, "Cache-Control": "no-store"})
    refusal.force_close()
    return refusal
