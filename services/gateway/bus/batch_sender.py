"""Carries messages to workers in batches, and again each second until they are answered."""

import asyncio
from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import islice, takewhile

from services.gateway import metrics
from services.gateway.bus.linger import Linger
from services.gateway.bus.routes import Routes
from services.gateway.bus.throttle import Throttle, Waiting
from shared.bus import RESEND_SECONDS, Bus
from shared.messages import ArrayStruct, HandleEvents, Join, RoomCommand, encode

BATCH_ITEMS = 1000
BATCH_BYTES = 1 << 20
ITEMS_PER_SHARD = 16
"""With fewer, a message to each worker would cost more than the loads that their caches save."""
OVERLOAD_SECONDS = 0.5
RESEND_CHECK_SECONDS = 0.05


class _Once(bytes):
    """The key of a message that is not resent: the message itself, so that equal ones travel as one."""


class BatchSender:
    def __init__(
        self, bus: Bus, queue: str, gateway: str, batch_ids: Iterator[int], least_linger: float = 0
    ) -> None:
        self.routes = Routes(bus, queue, gateway, batch_ids)
        self._bus = bus
        self._linger = Linger(least_linger)
        self._unsent: dict[Hashable, ArrayStruct] = {}
        self._unanswered: dict[Hashable, tuple[ArrayStruct, float]] = {}
        """Oldest first."""
        self._throttles: dict[str, Throttle] = {}
        """For the games that are overloaded, which is usually none."""
        self._has_resends = False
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
        self._unsent[_Once(encode(message))] = message
        self._has_work.set()

    def cancel(self, key: Hashable) -> None:
        if sent := self._unanswered.pop(key, None):
            self._linger.latency = self._now() - sent[1]
        else:
            self._unsent.pop(key, None)
        for throttle in self._throttles.values():
            throttle.remove(key, self._now())
            self._release(throttle)

    def withdraw(self, key: Hashable, *, even_if_sent: bool) -> bool:
        """Cancel a message if a throttle is holding it back, and say whether one was."""
        return any(each.withdraw(key, even_if_sent=even_if_sent) for each in self._throttles.values())

    def throttle(self, game: str) -> None:
        """Send this game's events and joins only as fast as they are answered."""
        self._throttles.setdefault(game, Throttle()).renewed_at = self._now()

    def note_input(self, key: Hashable) -> None:
        """The sender of this message has more, which must wait for its answer."""
        for throttle in self._throttles.values():
            throttle.note_input(key, self._now())

    def answered(self, batch: int) -> None:
        self.routes.answered(batch)
        if self._unsent:
            self._has_work.set()

    def resend_all(self) -> None:
        """The broker is back, and has lost whatever it held."""
        self._expire(self._now())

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
            while self._unsent and self._bus.ready and await self._send_next():
                if self._linger.seconds:
                    await asyncio.sleep(self._linger.seconds)
            if not self._unsent:
                self._backlog_since = None
            elif self._backlog_since is None:
                self._backlog_since = self._now()

    async def _send_next(self) -> bool:
        """Returns False if every window is full."""
        batches = [
            (route, self._take(keys))
            for shard, keys in self._by_shard().items()
            if (route := self.routes.choose(shard))
        ]
        if not self._unsent:
            self._backlog_since, self._has_resends = None, False
        for route, items in batches:
            await self.routes.send(route, items)
        return bool(batches)

    def _by_shard(self) -> dict[int | None, list[Hashable]]:
        """The keys of the next messages. The shard None is the shared queue.

        A resend prefers that, because its worker may be of a release that cannot run it. So does everything
        while a game is overloaded, because only that queue gives work to whichever worker is free.
        """
        keys, routes = list(islice(self._unsent, BATCH_ITEMS)), self.routes
        if self._has_resends or self._throttles or not routes.shards:
            return {None: keys}
        if len(routes.shards) == 1 or len(keys) < ITEMS_PER_SHARD * len(routes.shards):
            return {self._shard_of(keys[0]): keys}
        shards = defaultdict(list)
        for key in keys:
            shards[self._shard_of(key)].append(key)
        return shards

    def _shard_of(self, key: Hashable) -> int | None:
        message = self._unsent[key]
        return self.routes.shard_of(message.code) if isinstance(message, RoomCommand) else None

    def _take(self, keys: list[Hashable]) -> list[bytes]:
        now, items, size = self._now(), [], 0
        for key in keys:
            message = self._unsent.pop(key)
            items.append(item := encode(message))
            if type(key) is not _Once:
                self._unanswered[key] = (message, now)
            size += len(item)
            if size > BATCH_BYTES:
                break
        self._linger.commands += len(items)
        return items

    async def _resend_overdue(self) -> None:
        while True:
            before = self._now()
            await asyncio.sleep(RESEND_CHECK_SECONDS)
            self._linger.update(max(RESEND_CHECK_SECONDS, self._now() - before))
            self._expire(self._now() - RESEND_SECONDS)
            for game, throttle in list(self._throttles.items()):
                self._release(throttle)
                if throttle.has_expired(self._now()):
                    del self._throttles[game]

    def _release(self, throttle: Throttle) -> None:
        for key, message in throttle.release(self._now()):
            self._unsent[key] = message
            self._has_work.set()

    def _expire(self, cutoff: float) -> None:
        """Give up on the batches, and resend the messages, that were sent no later than this."""
        self.routes.expire(cutoff)
        overdue = list(takewhile(lambda item: item[1][1] <= cutoff, self._unanswered.items()))
        for key, (message, _) in overdue:
            self.post(key, message)
        if overdue:
            self._has_resends = True
            metrics.RESENDS.inc(len(overdue))
        if self._unsent:
            self._has_work.set()
