"""Carries messages to one queue in batches, and again each second until they are answered."""

import asyncio
import time
from collections.abc import Hashable, Iterator
from itertools import islice, takewhile

from msgspec import Raw

from services.gateway.metrics import RESENDS
from services.gateway.throttle import Throttle, Waiting
from shared.bus import RESEND_SECONDS, Bus
from shared.messages import FORMAT, ArrayStruct, Envelope, HandleEvents, Join, encode

WINDOW = 4
"""Unanswered batches, resends included."""
BATCH_ITEMS = 1000
BATCH_BYTES = 1 << 20
LINGER_SECONDS = 0.008
"""Under load, the pause in which the next batch fills. An idle gateway sends at once."""
OVERLOAD_SECONDS = 0.5
RESEND_CHECK_SECONDS = 0.05


class _Once(bytes):
    """The key of a message that is not resent: the message itself, so that equal ones travel as one."""


class BatchSender:
    def __init__(self, bus: Bus, queue: str, gateway: str, batch_ids: Iterator[int]) -> None:
        self._bus = bus
        self._queue = queue
        self._gateway = gateway
        self._batch_ids = batch_ids
        self._unsent: dict[Hashable, ArrayStruct] = {}
        self._unanswered: dict[Hashable, tuple[ArrayStruct, float]] = {}
        """Oldest first."""
        self._throttles: dict[str, Throttle] = {}
        """For the games that are overloaded, which is usually none."""
        self._window: dict[int, float] = {}
        self._has_work = asyncio.Event()
        self._backlog_since: float | None = None
        self._now = asyncio.get_running_loop().time

    def post(self, key: Hashable, message: ArrayStruct, since: float = 0) -> None:
        """Send a message until `cancel(key)`. It replaces any other under that key.

        `since` is when the client sent what it carries.
        """
        was_sent = self._unanswered.pop(key, None) is not None
        if (
            self._throttles
            and isinstance(message, HandleEvents | Join)
            and (throttle := self._throttles.get(message.game))
        ):
            throttle.add(key, Waiting(message, since, was_sent), self._now())
            self._release(throttle)
        else:
            self._unsent[key] = message
            self._has_work.set()

    def post_once(self, message: ArrayStruct) -> None:
        """Send a message that needs no answer."""
        self.post(_Once(encode(message)), message)

    def cancel(self, key: Hashable) -> None:
        if self._unanswered.pop(key, None) is None:
            self._unsent.pop(key, None)
        for throttle in self._throttles.values():
            throttle.remove(key, self._now())
            self._release(throttle)

    def withdraw(self, key: Hashable, *, even_if_sent: bool) -> bool:
        """Cancel a message if a throttle is holding it back, and say whether one was."""
        return any(throttle.withdraw(key, even_if_sent=even_if_sent) for throttle in self._throttles.values())

    def throttle(self, game: str) -> None:
        """Send this game's events and joins only as fast as they are answered."""
        self._throttles.setdefault(game, Throttle()).renewed_at = self._now()

    def answered(self, batch: int) -> None:
        if self._window.pop(batch, None) is not None and self._unsent:
            self._has_work.set()

    def resend_all(self) -> None:
        """The broker is back, and has lost whatever it held."""
        self._window.clear()
        self._resend_older_than(self._now())

    def is_overloaded(self, game: str) -> bool:
        """Whether messages have been waiting a while: for room in the window, or in this game's throttle."""
        now, throttle = self._now(), self._throttles.get(game)
        if self._backlog_since is not None and now - self._backlog_since > OVERLOAD_SECONDS:
            return True
        return throttle is not None and throttle.is_falling_behind(now)

    async def run(self) -> None:
        await asyncio.gather(self._send_batches(), self._resend_overdue())

    async def _send_batches(self) -> None:
        while True:
            await self._has_work.wait()
            self._has_work.clear()
            while self._unsent and len(self._window) < WINDOW and self._bus.ready:
                busy = len(self._unsent) > 1 or bool(self._window)
                await self._bus.send(self._queue, self._next_batch())
                if busy:
                    await asyncio.sleep(LINGER_SECONDS)
            if not self._unsent:
                self._backlog_since = None
            elif self._backlog_since is None:
                self._backlog_since = self._now()

    def _next_batch(self) -> bytes:
        now, items, size = self._now(), [], 0
        for key, message in list(islice(self._unsent.items(), BATCH_ITEMS)):
            item = encode(message)
            items.append(Raw(item))
            del self._unsent[key]
            if type(key) is not _Once:
                self._unanswered[key] = (message, now)
            size += len(item)
            if size > BATCH_BYTES:
                break
        if not self._unsent:
            self._backlog_since = None
        batch = next(self._batch_ids)
        self._window[batch] = now
        return encode(Envelope(FORMAT, self._gateway, time.time(), [batch], items))

    async def _resend_overdue(self) -> None:
        while True:
            await asyncio.sleep(RESEND_CHECK_SECONDS)
            cutoff = self._now() - RESEND_SECONDS
            self._window = {batch: sent for batch, sent in self._window.items() if sent > cutoff}
            self._resend_older_than(cutoff)
            for game, throttle in list(self._throttles.items()):
                self._release(throttle)
                if throttle.has_expired(self._now()):
                    del self._throttles[game]

    def _release(self, throttle: Throttle) -> None:
        for key, message in throttle.release(self._now()):
            self._unsent[key] = message
            self._has_work.set()

    def _resend_older_than(self, cutoff: float) -> None:
        overdue = list(takewhile(lambda item: item[1][1] <= cutoff, self._unanswered.items()))
        for key, (message, _) in overdue:
            self.post(key, message)
        if overdue:
            RESENDS.inc(len(overdue))
        if self._unsent:
            self._has_work.set()
