"""Carries messages to workers in batches, and again each second until they are answered.

All workers take from one shared queue. A worker with a direct stream to this gateway also has its own. Each
room prefers one of those, its shard, where it is likely to be cached. But any worker can run any room.
"""

import asyncio
from collections import defaultdict
from collections.abc import Hashable
from zlib import crc32

from services.gateway import metrics
from services.gateway.bus.credit import LITTLE, SIZE_CREDITS, SMALL_BYTES, Lane, Pending, Stall, size_class
from shared.bus import Bus
from shared.messages import ArrayStruct, FetchLog, HandleEvents, Join, Leave, RoomCommand, encode, pack_all
from shared.ticks import TICK_SECONDS, tick
from shared.timing import HEARTBEAT_SECONDS, RESEND_SECONDS

ITEMS_PER_SHARD = 16
"""With fewer, a message to each worker would cost more than the loads that their caches save."""
OVERLAP_TICKS, BURST_TICKS = 4, 16
"""A gateway sends at once while its commands seldom overlap, so a lone client never waits. Each overlap makes
it busy for so many ticks more, and with more than a burst of those ahead it sends on the tick."""


class BatchSender:
    def __init__(self, bus: Bus, shared_queue: str, gateway: str, ticks: int = 1) -> None:
        self.shards: list[str] = []
        """Workers' own queues. They are sorted, so that gateways agree on where a room goes."""
        self._bus = bus
        self._shared_queue = shared_queue
        self._gateway = gateway
        self._period = ticks * TICK_SECONDS
        self._lanes: dict[tuple[str, type, int], Lane] = {}
        self._lane_of: dict[Hashable, Lane] = {}
        self._stall = Stall()
        self._has_work = asyncio.Event()
        self._now = asyncio.get_running_loop().time

    def post(self, key: Hashable, message: ArrayStruct, since: float | None = None, size: int = 0) -> None:
        """Send a message until `cancel(key)`. `since` is when the client sent what it carries."""
        if key in self._lane_of:
            self.cancel(key)
        name = getattr(message, "game", ""), type(message), size > SMALL_BYTES and size_class(size)
        lane = self._lane_of[key] = self._lanes.get(name) or self._lane(*name)
        lane.waiting[key] = Pending(message, self._now() if since is None else since)
        self._has_work.set()

    def post_once(self, command: RoomCommand) -> None:
        """Send a command that needs no answer. Equal ones travel as one."""
        lane = self._lane(command.game, type(command))
        lane.waiting[encode(command)] = Pending(command, self._now(), needs_answer=False)
        self._has_work.set()

    def cancel(self, key: Hashable) -> None:
        if lane := self._lane_of.pop(key, None):
            now = self._now()
            lane.remove(key, now)
            self._stall.note_answer(now)
            if lane.waiting:
                self._has_work.set()

    def is_held_back(self, key: Hashable, *, even_if_sent: bool) -> bool:
        """Whether this message waits because its game is overloaded."""
        lane = self._lane_of.get(key)
        pending = lane.waiting.get(key) if lane and lane.is_limited else None
        return pending is not None and (even_if_sent or not pending.sends)

    def note_input(self, key: Hashable) -> None:
        """The sender of this message has more, which must wait for its answer."""
        if lane := self._lane_of.get(key):
            lane.note_input(key, self._now())

    def limit(self, game: str) -> None:
        for lane in self._moves(game):
            lane.limit(self._now())

    def is_overloaded(self, game: str) -> bool:
        """Large commands may wait for want of their own little credit, which is no sign of it."""
        now, (small, *large) = self._now(), self._moves(game)
        is_behind = small.is_behind(now) or any(lane.is_limited and lane.is_behind(now) for lane in large)
        return is_behind or self._stall.is_on(now)

    def resend(self, older_than: float = 0) -> None:
        now = self._now()
        for lane in self._lanes.values():
            for message in lane.resend(now - older_than, now):
                metrics.RESENDS.inc()
                if older_than:
                    self._stall.note_overdue(message, now)
            if lane.waiting:
                self._has_work.set()

    async def run(self) -> None:
        await asyncio.gather(self._send_batches(), self._resend_overdue())

    def _lane(self, game: str, kind: type, size: int = 0) -> Lane:
        name = game, HandleEvents if kind is Join else kind, size
        if (lane := self._lanes.get(name)) is None:
            lane = self._lanes[name] = Lane(LITTLE if kind in (Leave, FetchLog) else SIZE_CREDITS[size])
        return lane

    def _moves(self, game: str) -> list[Lane]:
        larger = (self._lanes.get((game, HandleEvents, size)) for size in range(1, len(SIZE_CREDITS)))
        return [self._lane(game, HandleEvents), *filter(None, larger)]

    async def _send_batches(self) -> None:
        busy_until, burst = 0.0, BURST_TICKS * self._period
        while await self._has_work.wait():
            if busy_until > self._now() + burst:
                await tick(self._period)
            self._has_work.clear()
            lanes, now = self._lanes.values() if self._bus.ready else (), self._now()
            if batch := [pending for lane in lanes if lane.waiting for pending in lane.take(now)]:
                ticks = OVERLAP_TICKS * (max(len(batch), len(self._lane_of)) - 1)
                busy_until = min(max(busy_until, now) + ticks * self._period, now + 2 * burst)
                for queue, items in self._by_queue(batch).items():
                    for body in pack_all(items, self._gateway):
                        metrics.BATCHES.inc()
                        await self._bus.send(queue, body)

    def _by_queue(self, batch: list[Pending]) -> dict[str, list[bytes]]:
        """A resend takes the shared queue, because its shard's worker may be stuck, or lack its rules.

        So does an overloaded game, whose little credit must be spread evenly to keep every worker busy.
        """
        shards, shard, queues = self.shards, "", defaultdict(list)
        limited = {game for (game, _, _), lane in self._lanes.items() if lane.is_limited}
        is_large = len(batch) >= ITEMS_PER_SHARD * len(shards)
        for pending in batch:
            message, queue = pending.message, self._shared_queue
            is_new = shards and pending.sends == 1
            if is_new and isinstance(message, RoomCommand) and message.game not in limited:
                if is_large or not shard:
                    shard = shards[crc32(message.code.encode()) % len(shards)]
                queue = shard
            queues[queue].append(encode(message))
        return queues

    async def _resend_overdue(self) -> None:
        while True:
            await tick(HEARTBEAT_SECONDS / 5 if self._lane_of else HEARTBEAT_SECONDS)
            for lane in self._lanes.values():
                lane.review(self._now())
            self.resend(older_than=RESEND_SECONDS)
