"""The rooms worker: takes batches from the bus, and hands each room's commands to its game's scheduler.

A studio's game has a scheduler and a child process to itself, so that its trouble reaches no other game.
The built-in games share one scheduler, and run in this process.
"""

import asyncio
import time
from random import Random

import structlog

from services.rooms import metrics, set_aside
from services.rooms.health import HealthMonitor
from services.rooms.scheduling import spans
from services.rooms.scheduling.executors import Executor, InlineExecutor, ProcessExecutor
from services.rooms.scheduling.pipeline import Pipeline
from services.rooms.scheduling.scheduler import MAIN_SECONDS, Scheduler
from services.rooms.scheduling.work_queue import Work
from services.rooms.stream_server import StreamServer
from services.rooms.transaction.decide import Decider
from services.rooms.transaction.room import Policy
from shared import tracing
from shared.bus import ROOMS, Bus, Inbox, ReplyBatch
from shared.catalogue import Catalogue
from shared.messages import COMMANDS, CatchUp, Envelope, RoomId, WrongClock, items
from shared.settings import Settings
from shared.status import RELEASE, Reporter, Status
from shared.store import Store, StoreError
from shared.timing import GRACE_SECONDS, SILENT_MS, STALE_SECONDS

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

        def report_gap() -> None:
            for gateway in sorted(health.current.live_gateways):
                self._replies.add(gateway, CatchUp(random.getrandbits(48)))

        bus.on_connected = report_gap
        self._shared_inbox, self._own_inbox = Inbox(), Inbox()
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
                self._shared_inbox.serve(self._handle, self._store.wait_until_usable),
                self._clean_up(),
                *([self._streams.run(), self._own_inbox.serve(self._handle)] if self._has_streams else []),
            )
        finally:
            for scheduler in self._schedulers:
                scheduler.close()

    async def drain(self) -> None:
        await self._streams.stop()
        await self._own_inbox.stop()
        await self._shared_inbox.stop()
        for scheduler in self._schedulers:
            await scheduler.main.finish()
            await scheduler.slow.finish()

    async def not_ready_reason(self) -> str | None:
        return self._bus.not_ready_reason() or await self._store.not_ready_reason()

    def report_to(self, reporter: Reporter) -> None:
        def list_rooms(status: Status) -> None:
            status.set_aside = set_aside.listed()

        def release(name: bytes) -> None:
            room = RoomId.parse(name.decode())
            self._isolated.get(room.game, self._inline).release(room)

        reporter.listeners.append(list_rooms)
        reporter.bus.subscribe(RELEASE, release)

    async def _handle(self, envelopes: list[Envelope]) -> None:
        """Queue their commands. If this worker dies with them, their senders send them again."""
        now = time.time()
        odd = [envelope for envelope in envelopes if abs(now - envelope.sent) > STALE_SECONDS]
        envelopes = [envelope for envelope in envelopes if _is_fresh(envelope, now)]
        try:
            if odd:
                await self._report_clocks(odd)
            await self._health.hear(envelopes, self._replies)
        except StoreError:
            return  # The store has logged why.
        rooms = _by_room(envelopes, self._now())
        if tracing.tracer:
            spans.of_bus(rooms, envelopes)
        for room, work in rooms.items():
            self._isolated.get(room.game, self._inline).submit(room, work)
        await self._replies.send()

    async def _report_clocks(self, envelopes: list[Envelope]) -> None:
        """Only if Redis agrees, or one worker with a wrong clock would take every gateway out of service."""
        await self._health.refresh_if_old(SILENT_MS)
        for envelope in envelopes:
            if envelope.gateway and abs(self._health.current.now / 1000 - envelope.sent) > STALE_SECONDS / 2:
                self._replies.add(envelope.gateway, WrongClock(envelope.sent, time.time() - envelope.sent))

    async def _clean_up(self) -> None:
        while True:
            await asyncio.sleep(GRACE_SECONDS)
            for scheduler in self._schedulers:
                scheduler.clean_up()
            self._pipeline.cache.age()


def _is_fresh(envelope: Envelope, now: float) -> bool:
    waited = now - envelope.sent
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
            room = tuple.__new__(RoomId, (command.game, command.code))  # Its own constructor is Python.
            if work := rooms.get(room):
                work.commands.append((envelope.gateway, command))
            else:
                rooms[room] = Work([(envelope.gateway, command)], now)
    if rooms:
        metrics.BATCH_SIZE.observe(sum(len(envelope.items) for envelope in envelopes))
    return rooms
