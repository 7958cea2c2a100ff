"""What a matchmaker with no address does: it lets workers stop queueing, and drops what nobody will send."""

import asyncio
import contextlib

import structlog

from services.webhooks import endpoint
from services.webhooks.sender import DROPPED, GIVE_UP_MS
from shared.store import Store, StoreError
from shared.store.outbox import Outbox

STEP_SECONDS = 5
STEPS_BETWEEN_SWEEPS = 720

log = structlog.get_logger()


class Sweeper:
    last_failure = ""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._steps_without_sender = 0

    async def run(self) -> None:
        while True:
            with contextlib.suppress(StoreError):
                await self.step()
            await asyncio.sleep(STEP_SECONDS)

    async def step(self) -> None:
        if await endpoint.count_down(self._store):
            self._steps_without_sender = 0
            return
        if self._steps_without_sender % STEPS_BETWEEN_SWEEPS == 0:
            # They are kept as long as any other, since the address may have been removed by mistake.
            dropped, waiting = await Outbox(self._store, self._store.keys.webhooks).drop_overdue(GIVE_UP_MS)
            DROPPED.inc(dropped)
            if dropped or waiting:
                message = "webhooks are not sent, since no matchmaker has SALAS_WEBHOOK_URL"
                log.warning(message, cause="webhook", waiting=waiting, dropped=dropped)
        self._steps_without_sender += 1
