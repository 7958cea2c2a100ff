"""Gauges that are read from Redis, so that they are right after any crash.

Every timer process reports the same figures: take their maximum, not their sum.
"""

import asyncio
import contextlib
from typing import Any

import structlog
from prometheus_client import Gauge
from redis.asyncio import RedisCluster

from shared.catalogue import Catalogue
from shared.store import Script, Store, StoreError
from shared.store.client import FAILURES

REFRESH_SECONDS = 5

ROOMS = Gauge("salas_rooms", "Rooms in the whole deployment.", ["game", "phase"])
BACKLOG = Gauge("salas_timer_backlog", "Rooms that are due and that no timer has claimed.")
MAINTENANCE = Gauge("salas_maintenance", "1 while no new rooms may open.")
MEMORY = Gauge("salas_redis_memory_bytes", "Memory used by the fullest Redis primary.")
MEMORY_LIMIT = Gauge("salas_redis_memory_limit_bytes", "That primary's maxmemory; 0 if it has none.")
DURABLE = Gauge("salas_redis_durable", "1 if every primary has this setting as Salas needs it.", ["setting"])

_COUNT_ROOMS = Script("count_rooms", __package__)

log = structlog.get_logger()


class RedisGauges:
    def __init__(self, catalogue: Catalogue, store: Store, *, in_memory: bool) -> None:
        self._games = list(catalogue.games.values())
        self._store = store
        self._in_memory = in_memory
        self._warned: set[str] = set()

    async def run(self) -> None:
        while True:
            with contextlib.suppress(StoreError, *FAILURES):
                await self._count_rooms()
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
            for group in self._store.split(range(keys.tags), lambda tag: tag)
        ]
        backlog, *counts = map(sum, zip(*await self._store.run(_COUNT_ROOMS, calls), strict=True))
        BACKLOG.set(backlog)
        for labels, count in zip([(g.name, phase) for g in games for phase in g.phases], counts, strict=True):
            ROOMS.labels(*labels).set(count)

    async def _inspect_redis(self) -> None:
        client = self._store.client
        if isinstance(client, RedisCluster):
            reports: list[Any] = [await client.info(target_nodes=node) for node in client.get_primaries()]
        else:
            reports = [await client.info()]
        fullest = max(reports, key=lambda info: info["used_memory"] / (info["maxmemory"] or 1 << 60))
        MEMORY.set(fullest["used_memory"])
        MEMORY_LIMIT.set(fullest["maxmemory"])
        self._judge("appendonly", "yes", all(info["aof_enabled"] for info in reports))
        self._judge(
            "maxmemory-policy", "noeviction", all(i["maxmemory_policy"] == "noeviction" for i in reports)
        )

    def _judge(self, setting: str, wanted: str, good: bool) -> None:
        DURABLE.labels(setting).set(good)
        if not good and setting not in self._warned:
            self._warned.add(setting)
            log.warning(f"Redis can lose live games: set {setting} {wanted}")
