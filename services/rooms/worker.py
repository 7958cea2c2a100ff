"""The rooms worker: takes batches from the bus, and hands each room's commands to its game's scheduler.

A studio's game has a scheduler and a child process to itself, so that its trouble reaches no other game.
The built-in games share one scheduler, and run in this process.
"""

import asyncio
import time
from random import Random

import structlog

from services.rooms import metrics
from services.rooms.decide import Decider
from services.rooms.executors import Executor, InlineExecutor, ProcessExecutor
from services.rooms.health import HealthMonitor
from services.rooms.pipeline import Pipeline
from services.rooms.scheduler import MAIN_SECONDS, Scheduler
from services.rooms.transaction import Policy
from services.rooms.work_queue import Work
from shared.bus import ROOMS, Bus, Inbox, ReplyBatch
from shared.catalogue import Catalogue
from shared.messages import COMMANDS, Envelope, RoomId, items
from shared.settings import Settings
from shared.store import Store, StoreError

STALE_SECONDS = 60
"""An older batch is dropped, so that a worker that was frozen cannot outlive a room's memory of commands."""
ACK_SECONDS = 0.05
"""How long the next batches wait for a child process. If we die after that, gateways resend its commands."""
CLEANUP_SECONDS = 5

log = structlog.get_logger()


class RoomsWorker:
    def __init__(
        self, settings: Settings, catalogue: Catalogue, bus: Bus, store: Store, random: Random
    ) -> None:
        self._bus = bus
        self._store = store
        self._inbox = Inbox(bus, ROOMS)
        self._health = HealthMonitor(store)
        self._replies = ReplyBatch(bus)
        self._now = asyncio.get_running_loop().time

        pipeline = Pipeline(store, self._health, self._replies, random)
        decider = Decider(catalogue, Policy.of(settings, catalogue, random), store.keys)
        seconds, memory = min(MAIN_SECONDS, settings.rule_seconds), settings.rule_memory_bytes

        def scheduler(main: Executor) -> Scheduler:
            slow = ProcessExecutor(decider, settings.rule_seconds, memory)
            return Scheduler(pipeline, self._replies, self._health, main, slow)

        self._inline = scheduler(InlineExecutor(decider, seconds))
        self._isolated = {
            game: scheduler(ProcessExecutor(decider, seconds, memory))
            for game in catalogue.games
            if catalogue.is_isolated(game, settings)
        }
        self._schedulers = [self._inline, *self._isolated.values()]

        if settings.retention_seconds < 2 * STALE_SECONDS:
            log.warning("with SALAS_RETENTION_SECONDS this low, a delayed command could run twice")
        for game in catalogue.games:
            metrics.start_at_zero(game)

    async def run(self) -> None:
        try:
            await asyncio.gather(
                self._bus.run(),
                self._inbox.serve(self._handle, self._store.wait_until_usable),
                self._clean_up(),
            )
        finally:
            for scheduler in self._schedulers:
                scheduler.close()

    async def drain(self) -> None:
        await self._inbox.stop()
        while tasks := [queue.task for s in self._schedulers for queue in (s.main, s.slow) if queue.task]:
            await asyncio.wait(tasks)

    async def not_ready_reason(self) -> str | None:
        return self._bus.not_ready_reason() or await self._store.not_ready_reason()

    async def _handle(self, envelopes: list[Envelope]) -> None:
        envelopes = [envelope for envelope in envelopes if _is_fresh(envelope)]
        try:
            await self._health.hear(envelopes, self._replies)
        except StoreError:
            return  # The store has logged why, and the gateways will resend.
        for envelope in envelopes:
            self._replies.answered(envelope)
        for room, work in _by_room(envelopes, self._now()).items():
            self._isolated.get(room.game, self._inline).submit(room, work)

        # Until this returns, the broker keeps the batches for another worker, and sends us few more.
        if task := self._inline.main.task:
            await task
        if tasks := [s.main.task for s in self._isolated.values() if s.main.task and not s.is_overloaded]:
            await asyncio.wait(tasks, timeout=ACK_SECONDS)
        await self._replies.send()

    async def _clean_up(self) -> None:
        while True:
            await asyncio.sleep(CLEANUP_SECONDS)
            for scheduler in self._schedulers:
                scheduler.budget.forget_old(self._now())


def _is_fresh(envelope: Envelope) -> bool:
    waited = time.time() - envelope.sent
    if waited > STALE_SECONDS:
        log.warning("dropped a stale batch; if this goes on, check the clocks", seconds=round(waited))
        metrics.SKIPPED.labels("stale").inc(len(envelope.items))
        return False
    metrics.QUEUE_WAIT.observe(max(0, waited))
    return True


def _by_room(envelopes: list[Envelope], now: float) -> dict[RoomId, Work]:
    rooms: dict[RoomId, Work] = {}
    for envelope in envelopes:
        for command in items(envelope, COMMANDS):
            room = RoomId(command.game, command.code)
            if work := rooms.get(room):
                work.commands.append((envelope.gateway, command))
            else:
                rooms[room] = Work([(envelope.gateway, command)], now)
    if rooms:
        metrics.BATCH_SIZE.observe(sum(len(envelope.items) for envelope in envelopes))
    return rooms
