"""The rooms worker: takes batches from the bus, and hands each room's commands to its game's scheduler.

A studio's game has a scheduler and a child process to itself, so that its trouble reaches no other game.
The built-in games share one scheduler, and run in this process.
"""

import asyncio
import contextlib
import math
import time
from random import Random

import structlog

from services.rooms import metrics, set_aside
from services.rooms.health import HealthMonitor
from services.rooms.scheduling.executors import Executor, InlineExecutor, ProcessExecutor
from services.rooms.scheduling.pipeline import Pipeline
from services.rooms.scheduling.scheduler import MAIN_SECONDS, Scheduler
from services.rooms.scheduling.work_queue import Work
from services.rooms.stream_server import StreamServer
from services.rooms.transaction.decide import Decider
from services.rooms.transaction.room import Policy
from shared.bus import ROOMS, Bus, Inbox, ReplyBatch
from shared.catalogue import Catalogue
from shared.messages import COMMANDS, Envelope, RoomId, items
from shared.settings import Settings
from shared.status import RELEASE, Reporter, Status
from shared.store import Store, StoreError
from shared.timing import STALE_SECONDS

ACK_SECONDS = 0.05
"""How long the next batches wait for a child process. If we die after that, gateways resend its commands."""
ANSWER_SECONDS = 0.05
"""Word that a batch from the worker's own queue is done waits this long for a notice to travel with."""
CLEANUP_SECONDS = 10

log = structlog.get_logger()


class RoomsWorker:
    def __init__(
        self, settings: Settings, catalogue: Catalogue, bus: Bus, store: Store, random: Random
    ) -> None:
        self._bus = bus
        self._store = store
        self._health = health = HealthMonitor(store)
        self._has_streams = settings.stream
        self._streams = StreamServer(
            settings, bus, random, lambda: health.current.live_gateways, lambda: not store.is_failing
        )
        self._replies = ReplyBatch(self._streams)
        self._now = asyncio.get_running_loop().time

        self._shared_inbox, self._own_inbox = Inbox(), Inbox()
        self._unanswered: list[Envelope] = []
        bus.work_on(ROOMS, self._shared_inbox.receive)
        if settings.stream:
            bus.work_on_own_queue(self._own_inbox.receive)

        self._pipeline = pipeline = Pipeline(store, self._health, self._replies, random)
        decider = Decider(catalogue, Policy.of(settings, catalogue, random), store.keys)
        seconds, memory = min(MAIN_SECONDS, settings.rule_seconds), settings.rule_memory_bytes

        def scheduler(main: Executor) -> Scheduler:
            slow = ProcessExecutor(decider, settings.rule_seconds, memory)
            return Scheduler(pipeline, self._replies, main, slow)

        self._inline = scheduler(InlineExecutor(decider, seconds))
        self._isolated = {
            game: scheduler(ProcessExecutor(decider, seconds, memory))
            for game in catalogue.games
            if catalogue.is_isolated(game, settings)
        }
        self._schedulers = [self._inline, *self._isolated.values()]

        for game in catalogue.games:
            metrics.start_at_zero(game)

    async def run(self) -> None:
        try:
            await asyncio.gather(
                self._bus.run(),
                self._shared_inbox.serve(self._handle_shared, self._store.wait_until_usable),
                self._clean_up(),
                *([self._serve_own_queue()] if self._has_streams else []),
            )
        finally:
            for scheduler in self._schedulers:
                scheduler.close()

    async def drain(self) -> None:
        await self._streams.stop()
        await self._own_inbox.stop()
        await self._shared_inbox.stop()
        for scheduler in self._schedulers:
            await scheduler.main.finish(math.inf)
            await scheduler.slow.finish(math.inf)

    async def not_ready_reason(self) -> str | None:
        return self._bus.not_ready_reason() or await self._store.not_ready_reason()

    def report_to(self, reporter: Reporter) -> None:
        def list_rooms(status: Status) -> None:
            status.set_aside = set_aside.listed()

        def release(name: bytes) -> None:
            room = RoomId.parse(name.decode())
            self._isolated.get(room.game, self._inline).release(room)

        reporter.listeners.append(list_rooms)
        reporter.topics.subscribe(RELEASE, release)

    async def _handle_shared(self, envelopes: list[Envelope]) -> None:
        """Until this returns, the broker keeps the batches for another worker, and sends us few more."""
        await self._answer(await self._submit(envelopes))
        await self._replies.send()

    async def _serve_own_queue(self) -> None:
        async def handle(envelopes: list[Envelope]) -> None:
            submitted = await self._submit(envelopes)
            self._unanswered += submitted

        async def answer() -> None:
            while True:
                await asyncio.sleep(ANSWER_SECONDS)
                await self._replies.send()
                envelopes, self._unanswered = self._unanswered, []
                await self._answer(envelopes)

        await asyncio.gather(self._streams.run(), self._own_inbox.serve(handle), answer())

    async def _submit(self, envelopes: list[Envelope]) -> list[Envelope]:
        """Queue their commands. Returns the batches that were taken."""
        envelopes = [envelope for envelope in envelopes if _is_fresh(envelope)]
        try:
            await self._health.hear(envelopes, self._replies)
        except StoreError:
            return []  # The store has logged why, and the gateways will resend.
        for room, work in _by_room(envelopes, self._now()).items():
            self._isolated.get(room.game, self._inline).submit(room, work)
        return envelopes

    async def _answer(self, envelopes: list[Envelope]) -> None:
        """Wait for these batches' commits, and then free their places in their gateways' windows."""
        # Wakes are no batch of a gateway's. If they are lost, their rooms come due again.
        if any(envelope.items and envelope.batches for envelope in envelopes):
            now = self._now()
            await self._inline.main.finish(now)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(ACK_SECONDS):
                    for scheduler in self._isolated.values():
                        if not scheduler.is_overloaded:
                            await scheduler.main.finish(now)
        # While Redis fails the windows stay full, so that gateways stop opening rooms.
        if not self._store.is_failing:
            for envelope in envelopes:
                self._replies.answered(envelope)

    async def _clean_up(self) -> None:
        while True:
            await asyncio.sleep(CLEANUP_SECONDS)
            for scheduler in self._schedulers:
                scheduler.budget.forget_old(self._now())
            self._pipeline.cache.age()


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
