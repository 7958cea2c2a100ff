"""The queues that a batch can be sent to, and the batches that each has yet to answer.

All workers take from one shared queue. A worker with a direct stream to this gateway also has its own. Each
room prefers one of those, its shard, where it is likely to be cached. But any worker can run any room.
"""

import asyncio
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from zlib import crc32

from services.gateway import metrics
from shared.bus import Bus
from shared.messages import pack

WINDOW = 4
"""With this many batches unanswered, a queue is sent no more."""
WINDOW_SECONDS = 0.25
"""A worker's own queue may pass the window while its oldest batch is younger than this."""
MAX_PATH_SECONDS = 0.5
"""A distant worker is given longer, by twice its quickest answer, up to this."""


class SentBatch(NamedTuple):
    at: float
    body: bytes


@dataclass(eq=False)
class Route:
    queue: str
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    unanswered: dict[int, SentBatch] = field(default_factory=dict)
    """By id, oldest first."""
    has_answered: bool = False
    timed_out: bool = False
    is_shared: bool = False
    quickest: float = math.inf

    def is_open(self, now: float) -> bool:
        if len(self.unanswered) < WINDOW:
            return True
        age = now - next(iter(self.unanswered.values())).at
        return not self.is_shared and age < WINDOW_SECONDS + min(2 * self.quickest, MAX_PATH_SECONDS)


class Routes:
    def __init__(self, bus: Bus, shared_queue: str, gateway: str, batch_ids: Iterator[int]) -> None:
        self.shards: list[Route] = []
        """Workers' own queues. They are sorted, so that gateways agree on where a room goes."""
        self._shared = Route(shared_queue, is_shared=True)
        self._direct: list[Route] = []
        """The shards, and those that have yet to answer their first batch."""
        self._route_of: dict[int, Route] = {}
        self._bus = bus
        self._gateway = gateway
        self._batch_ids = batch_ids
        self._now = asyncio.get_running_loop().time

    async def use(self, route: Route) -> None:
        """Send commands to a worker's own queue until the route has ended. An empty batch tests it first."""
        self._direct.append(route)
        try:
            await self.send(route, [])
            await route.ended.wait()
        finally:
            self._direct.remove(route)
            self._update_shards()
        if not route.timed_out:
            # Even if their commands were answered: the worker may have told only some gateways of a commit.
            for batch in list(route.unanswered.values()):
                await self._bus.send(self._shared.queue, batch.body)

    def shard_of(self, code: str) -> int:
        return crc32(code.encode()) % len(self.shards)

    def choose(self, shard: int | None) -> Route | None:
        """The shard's route, or for None the shared one. If its window is full, any other."""
        shards, now = self.shards, self._now()
        if shard is not None and shard < len(shards) and shards[shard].is_open(now):
            return shards[shard]
        if shard is None:
            # Every gateway would otherwise turn to the same worker.
            others = [self._shared, *sorted(shards, key=lambda route: len(route.unanswered))]
        else:
            others = [*shards[shard:], *shards[:shard], self._shared]
        return next((route for route in others if route.is_open(now)), None)

    async def send(self, route: Route, items: list[bytes]) -> None:
        batch = next(self._batch_ids)
        body = pack(items, gateway=self._gateway, batches=[batch])
        route.unanswered[batch], self._route_of[batch] = SentBatch(self._now(), body), route
        metrics.BATCHES.inc()
        await self._bus.send(route.queue, body)

    def answered(self, batch: int) -> None:
        if route := self._route_of.pop(batch, None):
            route.quickest = min(route.quickest, self._now() - route.unanswered.pop(batch).at)
            if not route.has_answered:
                route.has_answered = True
                self._update_shards()

    def expire(self, cutoff: float) -> None:
        """Give up on the batches that were sent no later than this, and on the workers that had them."""
        for batch, route in list(self._route_of.items()):
            if route.unanswered[batch].at > cutoff:
                break
            del route.unanswered[batch], self._route_of[batch]
            route.timed_out = True
            route.ended.set()

    def _update_shards(self) -> None:
        before = len(self.shards)
        self.shards = sorted(
            (each for each in self._direct if each.has_answered), key=lambda each: each.queue
        )
        metrics.STREAMS.inc(len(self.shards) - before)
