"""Gauges that are read from Redis, so that they are right after any crash.

Every timer process reports the same figures: take their maximum, not their sum.
"""

import asyncio
import contextlib
from functools import partial

import structlog
from prometheus_client import Gauge

from shared.catalogue import Catalogue
from shared.store import Script, Store, StoreError
from shared.store.client import FAILURES
from shared.store.info import read_primaries
from shared.store.outbox import Outbox

REFRESH_SECONDS = 5

ROOMS = Gauge("salas_rooms", "Rooms in the whole deployment.", ["game", "phase"])
BACKLOG = Gauge("salas_timer_backlog", "Rooms that are due and that no timer has claimed.")
TASK_BACKLOG = Gauge(
    "salas_task_backlog", "Tasks that wait for a free slot, in the whole deployment.", ["game"]
)
MAINTENANCE = Gauge("salas_maintenance", "1 while no new rooms may open.")
MEMORY = Gauge("salas_redis_memory_bytes", "Memory used by the fullest Redis primary.")
MEMORY_LIMIT = Gauge(
    "salas_redis_memory_limit_bytes", "That primary's maxmemory; 0 if it has none, or hides it."
)
DURABLE = Gauge("salas_redis_durable", "1 if every primary has this setting as Salas needs it.", ["setting"])

_COUNT_ROOMS = Script("count_rooms", __package__)

log = structlog.get_logger()


class RedisGauges:
    def __init__(self, catalogue: Catalogue, store: Store, *, in_memory: bool) -> None:
        self._games = list(catalogue.games.values())
        self._store = store
        self._in_memory = in_memory
        self._warned: set[str] = set()
        for game in catalogue.games:
            TASK_BACKLOG.labels(game)

    async def run(self) -> None:
        while True:
            with contextlib.suppress(StoreError, *FAILURES):
                await self._count_rooms()
                for game in self._games:
                    if game.has_tasks:
                        outbox = Outbox(self._store, partial(self._store.keys.tasks, game=game.name))
                        TASK_BACKLOG.labels(game.name).set(await outbox.count_due())
                MAINTENANCE.set(await self._store.client.exists(self._store.keys.maintenance))
                if not self._in_memory:
                    await self._inspect_redis()
            await asyncio.sleep(REFRESH_SECONDS)

    async def _count_rooms(self) -> None:
        keys, games = self._store.keys, self._games
        calls = [
            (
                [key for tag in group for key in (keys.due(tag), *(keys.phases(tag, g.name) for g in games))],
                [len(game.phases) for game in games],
            )
            for group in self._store.tag_groups
        ]
        backlog, *counts = map(sum, zip(*await self._store.run(_COUNT_ROOMS, calls), strict=True))
        BACKLOG.set(backlog)
        for labels, count in zip([(g.name, phase) for g in games for phase in g.phases], counts, strict=True):
            ROOMS.labels(*labels).set(count)

    async def _inspect_redis(self) -> None:
        primaries = await read_primaries(self._store.client)
        fullest = max(primaries, key=lambda primary: (primary.fullness, primary.used_memory or 0))
        MEMORY.set(fullest.used_memory or 0)
        MEMORY_LIMIT.set(fullest.maxmemory or 0)
        if any(None in (primary.used_memory, primary.maxmemory) for primary in primaries):
            self._warn_once(
                "Redis does not tell how full it is, so new rooms are refused only once it is full"
            )
        self._check("appendonly", "yes", {primary.aof_enabled for primary in primaries}, 1)
        self._check("maxmemory-policy", "noeviction", {p.maxmemory_policy for p in primaries}, "noeviction")

    def _check(self, setting: str, wanted: str, reported: set[object], good: object) -> None:
        """A setting that is withheld has no sample, so that it raises no alert."""
        if reported - {good, None}:
            DURABLE.labels(setting).set(0)
            self._warn_once(f"Redis can lose live games: set {setting} {wanted}")
        elif None in reported:
            with contextlib.suppress(KeyError):
                DURABLE.remove(setting)
            self._warn_once(f"Redis does not tell its {setting}: make sure that it is {wanted}")
        else:
            DURABLE.labels(setting).set(1)

    def _warn_once(self, warning: str) -> None:
        if warning not in self._warned:
            self._warned.add(warning)
            log.warning(warning)
