"""Takes tasks from their outboxes, and sends each outcome to its room until that has committed it.

Any number of these may run, and any may die. A task stays in its outbox, under a claim that is renewed, until
the commit that takes its outcome, or stops it, removes it.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from random import Random
from weakref import WeakValueDictionary

import structlog
from prometheus_client import Counter, Gauge

from salas.engine import tasks
from salas.engine.definition import GameDefinition
from services.tasks.pool import Executor, Failure, Outcome, Pool
from shared import tracing
from shared.bus import ROOMS, Bus
from shared.catalogue import Catalogue
from shared.messages import TaskDone, encode, pack_all
from shared.settings import Settings
from shared.store import Store, StoreError
from shared.store.outbox import Claimed, Outbox
from shared.store.records import QueuedTask, decode_work
from shared.ticks import tick
from shared.timing import GRACE_SECONDS, OUTBOX_SECONDS, RESEND_MS, RESEND_SECONDS, SILENT_MS, UNKNOWN_MS

MAX_HELD = 2000
"""For each game: the tasks that run, and those whose outcomes have yet to be committed."""

ATTEMPTS = Counter("salas_task_attempts_total", "Attempts to run a task.", ["game", "outcome"])
SECONDS = Counter("salas_task_seconds_total", "Time that tasks have run.", ["game"])
RUNNING = Gauge("salas_tasks_running", "Tasks that this process is running.", ["game"])

log = structlog.get_logger()


class TaskService:
    """It uses a bus that someone else runs. Each game has its own slots, so none can hold up another."""

    def __init__(
        self,
        settings: Settings,
        catalogue: Catalogue,
        bus: Bus,
        store: Store,
        random: Random,
        new_executor: Callable[[GameDefinition], Executor] | None = None,
    ) -> None:
        config = catalogue.config(settings, random)
        new_executor = new_executor or partial(Pool, config=config, memory_bytes=settings.task_memory_bytes)
        self._games = [
            _GameTasks(game, bus, store, new_executor(game), settings.task_slots)
            for game in catalogue.games.values()
        ]

    async def run(self) -> None:
        await asyncio.gather(*(game.run() for game in self._games))

    async def drain(self) -> None:
        await asyncio.gather(*(game.drain() for game in self._games))


@dataclass
class _Held:
    claimed: Claimed
    running: asyncio.Task[None]
    outcome: bytes = b""
    """The command for its room, once there is one."""


class _GameTasks:
    def __init__(self, game: GameDefinition, bus: Bus, store: Store, executor: Executor, slots: int) -> None:
        self._game, self._bus, self._executor = game, bus, executor
        self._outbox = Outbox(store, partial(store.keys.tasks, game=game.name))
        self._held: dict[bytes, _Held] = {}
        self._slots, self._free = asyncio.Semaphore(slots), slots
        """The second is below 0 while retries wait for a slot."""
        self._for_one_room = (slots + 1) // 2
        self._rooms_slots: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._freed = asyncio.Event()
        self._has_any = asyncio.Event()
        self._is_draining = False
        for outcome in ("done", "exception", "timeout", "crash"):
            ATTEMPTS.labels(game.name, outcome)
        RUNNING.labels(game.name)
        SECONDS.labels(game.name)

    async def run(self) -> None:
        try:
            await asyncio.gather(self._take_tasks(), self._renew_claims())
        finally:
            for held in self._held.values():
                held.running.cancel()
            self._executor.close()

    async def drain(self) -> None:
        """What has not ended by then is run again elsewhere."""
        self._is_draining = True
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(GRACE_SECONDS):
                while self._held:
                    await tick(OUTBOX_SECONDS)

    async def _take_tasks(self) -> None:
        while not self._is_draining:
            wanted, found = min(self._free, MAX_HELD - len(self._held)), 0
            if wanted > 0 and self._bus.ready:
                with contextlib.suppress(StoreError):
                    found = await self._start(await self._outbox.claim(wanted, SILENT_MS))
            self._freed.clear()
            if self._free <= 0:
                await self._freed.wait()
            elif not found:
                # A game with no tasks may have had some, whose rooms still wait for an outcome.
                await tick(OUTBOX_SECONDS if self._game.has_tasks else UNKNOWN_MS / 1000)

    async def _start(self, claims: list[Claimed]) -> int:
        """Returns how many it has started."""
        claims = [each for each in claims if each.entry not in self._held]
        bodies, before = await self._outbox.bodies([each[:2] for each in claims]), len(self._held)
        orphans, for_others = [], []
        for claimed, body in zip(claims, bodies, strict=True):
            if body is None:
                orphans.append(claimed)
            elif (queued := decode_work(body, QueuedTask)) and not self._is_for_newer_rules(queued, claimed):
                self._held[claimed.entry] = _Held(claimed, asyncio.create_task(self._run(claimed, queued)))
            else:
                for_others.append(claimed)
        if started := len(self._held) - before:
            self._has_any.set()
        await asyncio.sleep(0)  # For them to take their slots.
        await self._outbox.remove(orphans)
        await self._outbox.put_off(for_others, RESEND_MS)
        return started

    def _is_for_newer_rules(self, queued: QueuedTask, claimed: Claimed) -> bool:
        is_known = tasks.rule_of(self._game, queued.task.name) and queued.version <= self._game.version
        return not is_known and claimed.at < queued.created + UNKNOWN_MS

    async def _run(self, claimed: Claimed, queued: QueuedTask) -> None:
        task = queued.task
        span = tracing.start("task", queued.trace, game=self._game.name, task=task.name)
        outcome = await self._try(queued)
        span.end(outcome=outcome.cause if isinstance(outcome, Failure) else "done")
        done = TaskDone(self._game.name, queued.code, task.id, trace=span.traceparent)
        if isinstance(outcome, Failure):
            done.error = outcome.message, outcome.cause
            room, cause = f"{self._game.name}:{queued.code}", outcome.cause
            log.error(
                "a task failed",
                cause=cause,
                game=self._game.name,
                room=room,
                task=task.name,
                **outcome.details,
            )
        else:
            done.result = outcome
        command = self._held[claimed.entry].outcome = encode(done)
        await self._send([command])

    async def _try(self, queued: QueuedTask) -> Outcome:
        if (rule := tasks.rule_of(self._game, queued.task.name)) is None:
            return Failure("exception", "The game has no such task any more", {})
        for attempt in range(rule.retries):
            outcome = await self._attempt(queued, rule.seconds)
            if isinstance(outcome, bytes) or outcome.is_final:
                return outcome
            await asyncio.sleep(tasks.retry_seconds(attempt))
        return await self._attempt(queued, rule.seconds)

    async def _attempt(self, queued: QueuedTask, seconds: float) -> Outcome:
        """One room's tasks get only half the slots, so that they cannot hold up every other room's."""
        async with self._rooms_slots.setdefault(queued.code, asyncio.Semaphore(self._for_one_room)):
            return await self._run_in_a_slot(queued, seconds)

    async def _run_in_a_slot(self, queued: QueuedTask, seconds: float) -> Outcome:
        game = self._game.name
        self._free -= 1
        try:
            async with self._slots:
                started = time.monotonic()
                with RUNNING.labels(game).track_inprogress():
                    outcome = await self._executor.run(queued.task, seconds)
        except OSError as error:
            outcome = Failure("crash", "No process could be started for the task", {"error": error.strerror})
        finally:
            self._free += 1
            self._freed.set()
        SECONDS.labels(game).inc(time.monotonic() - started)
        ATTEMPTS.labels(game, outcome.cause if isinstance(outcome, Failure) else "done").inc()
        return outcome

    async def _renew_claims(self) -> None:
        while await self._has_any.wait():
            await tick(RESEND_SECONDS)
            with contextlib.suppress(StoreError):
                for entry in await self._outbox.renew(
                    [each.claimed for each in self._held.values()], SILENT_MS
                ):
                    self._held.pop(entry).running.cancel()
                await self._send([each.outcome for each in self._held.values() if each.outcome])
            if not self._held:
                self._has_any.clear()

    async def _send(self, commands: list[bytes]) -> None:
        for body in pack_all(commands):
            await self._bus.send(ROOMS, body)
