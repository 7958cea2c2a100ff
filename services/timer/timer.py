"""The timer: claims the rooms that are due and asks the rooms service to wake them."""

import asyncio
import contextlib
from itertools import count

from services.timer.gauges import RedisGauges
from shared.bus import ROOMS, Bus
from shared.catalogue import Catalogue
from shared.messages import RoomId, Wake, encode, pack
from shared.store import Script, Store, StoreError
from shared.ticks import tick, until_next
from shared.timing import RESEND_MS, RESEND_SECONDS, SILENT_MS, STALE_SECONDS

CLAIMS_PER_TAG = 64
WAKES_PER_BATCH = 500
LONGEST_SLEEP = 0.1
"""A deadline that is set for sooner than this may be noticed late by the difference."""
BATCH_SECONDS = LONGEST_SLEEP / 2
"""While rooms keep coming due, their wakes travel in one batch this often."""

_CLAIM = Script("claim", __package__)
_GATEWAYS = Script("gateways", __package__)
_WAKE_SLEEPING = Script("wake_sleeping", __package__)


class Timer:
    def __init__(self, catalogue: Catalogue, bus: Bus, store: Store, *, in_memory: bool = False) -> None:
        self._bus = bus
        self._store = store
        self._gauges = RedisGauges(catalogue, store, in_memory=in_memory)
        self._busy = asyncio.Lock()
        tags = store.tag_groups
        self._claims = [
            ([store.keys.due(tag) for tag in group], (RESEND_MS, CLAIMS_PER_TAG)) for group in tags
        ]

    async def run(self) -> None:
        await asyncio.gather(self._bus.run(), self._watch(), self._watch_gateways(), self._gauges.run())

    async def drain(self) -> None:
        await self._busy.acquire()

    async def not_ready_reason(self) -> str | None:
        return self._bus.not_ready_reason() or await self._store.not_ready_reason()

    async def _watch(self) -> None:
        while True:
            woken, delay = 0, LONGEST_SLEEP
            if self._bus.ready:
                async with self._busy:
                    with contextlib.suppress(StoreError):
                        woken, delay = await self._wake_due_rooms()
            await asyncio.sleep(until_next(BATCH_SECONDS) if woken else min(delay, until_next(LONGEST_SLEEP)))

    async def _watch_gateways(self) -> None:
        """Wake the sleeping rooms of a silent gateway, and now and then those of one that is forgotten."""
        store, keys = self._store, self._store.keys
        indexes = [
            [key for tag in group for key in (keys.sleeping(tag), keys.due(tag))]
            for group in store.tag_groups
        ]
        for seconds in count():
            with contextlib.suppress(StoreError):
                silent, alive = await store.run_one(_GATEWAYS, [keys.gateways], SILENT_MS)
                if silent or seconds % STALE_SECONDS == 0:
                    await store.run(_WAKE_SLEEPING, [(each, (WAKES_PER_BATCH, *alive)) for each in indexes])
            await tick(RESEND_SECONDS)

    async def _wake_due_rooms(self) -> tuple[int, float]:
        """Returns how many there were, and the seconds until the next is due."""
        replies = await self._store.run(_CLAIM, self._claims)
        wakes = [encode(Wake(*RoomId.parse(room.decode()))) for rooms, _ in replies for room in rooms]
        for start in range(0, len(wakes), WAKES_PER_BATCH):
            await self._bus.send(ROOMS, pack(wakes[start : start + WAKES_PER_BATCH]))
        wait_ms: int = min(wait for _, wait in replies)
        return len(wakes), wait_ms / 1000
