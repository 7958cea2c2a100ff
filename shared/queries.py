"""Answers gateways' queries, a few at a time and apart from the players who wait for a seat."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping

import msgspec
import structlog

from shared.api import ApiError
from shared.bus import Bus, ReplyBatch
from shared.messages import Document, Query
from shared.store import StoreError
from shared.store.records import UnknownFormat
from shared.ticks import TICK_SECONDS
from shared.timing import RESEND_SECONDS

CONCURRENCY = 4
MAX_WAITING = 1000

Parameters = Mapping[str, str]
"""The gateway has validated all of them except a cursor."""
Handler = Callable[[Parameters], Awaitable[object]]
"""Returns a document, or raises `ApiError`. It may be run again for the same request."""

log = structlog.get_logger()


class QueryServer:
    """A query that cannot be answered now is dropped: its gateway repeats it, and in the end says 503."""

    def __init__(self, bus: Bus, handlers: Mapping[str, Handler]) -> None:
        self._bus = bus
        self._handlers = handlers
        self._waiting: asyncio.Queue[tuple[float, str, Query]] = asyncio.Queue(MAX_WAITING)
        self._running: set[tuple[str, int]] = set()
        self._replies = ReplyBatch(bus)
        self._has_replies = asyncio.Event()
        self._now = asyncio.get_running_loop().time

    def accept(self, gateway: str, query: Query) -> None:
        if query.name in self._handlers and (gateway, query.id) not in self._running:
            with contextlib.suppress(asyncio.QueueFull):
                self._waiting.put_nowait((self._now() + RESEND_SECONDS, gateway, query))

    async def run(self) -> None:
        await asyncio.gather(self._send_replies(), *(self._serve() for _ in range(CONCURRENCY)))

    async def _send_replies(self) -> None:
        """A message costs as much as a query, so a reply waits a moment for those that are under way."""
        while await self._has_replies.wait():
            if self._running:
                await asyncio.sleep(TICK_SECONDS)
            self._has_replies.clear()
            await self._replies.send()

    async def _serve(self) -> None:
        while True:
            expires, gateway, query = await self._waiting.get()
            if self._now() > expires:
                continue
            self._running.add((gateway, query.id))
            try:
                self._replies.add(gateway, await self._answer(query))
                self._has_replies.set()
            except (StoreError, UnknownFormat):
                pass
            except Exception:
                log.exception("a query failed", query=query.name)
            self._running.discard((gateway, query.id))

    async def _answer(self, query: Query) -> Document:
        try:
            body = await self._handlers[query.name](query.parameters)
        except ApiError as error:
            return Document(query.id, error.status, error.body)
        return Document(query.id, 200, msgspec.json.encode(body))
