"""The gateway's HTTP server: aiohttp's, with a bound on its sockets and Node.js's limit on a header's size.

An idle connection is kept for aiohttp's hour, which outlasts every balancer's own timeout, so no balancer
sends a request down a connection that is just closing. When files run short, the longest idle gives way.
"""

import asyncio
import math
import time
from collections import OrderedDict

import structlog
from aiohttp import web

from shared.metrics import count_refusal

HEADER_BYTES = 16 << 10
LOG_EVERY_SECONDS = 60
ANY_ORIGIN = {"Access-Control-Allow-Origin": "*"}

log = structlog.get_logger()


class HttpServer(web.Server):
    def __init__(self, routes: web.Server, max_sockets: int) -> None:
        super().__init__(
            self._handle,
            request_factory=routes.request_factory,
            handler_cancellation=True,  # This is how a poll learns that its client has gone.
            access_log=None,
            max_line_size=HEADER_BYTES,
            max_field_size=HEADER_BYTES,
        )
        self._route = routes.request_handler
        self._max_sockets = max_sockets
        self._busy = 0
        self._idle: OrderedDict[web.RequestHandler, asyncio.Transport] = OrderedDict()
        self._logged_at = -math.inf

    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        super().connection_made(handler, transport)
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

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        self._idle.pop(request.protocol, None)
        self._busy += 1
        try:
            if self._busy > self._max_sockets:
                raise self.out_of_files()
            return await self._route(request)
        finally:
            self._busy -= 1
            if request.transport and not request.transport.is_closing():
                self._idle[request.protocol] = request.transport


def unavailable(reason: str) -> web.HTTPServiceUnavailable:
    """It also closes the connection, so that the client's next try can reach another gateway."""
    refusal = web.HTTPServiceUnavailable(text=reason, headers={**ANY_ORIGIN, "Cache-Control": "no-store"})
    refusal.force_close()
    return refusal
