"""Runs Lua scripts in as few round trips as the topology allows."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from redis.asyncio import RedisCluster
from redis.exceptions import NoScriptError, OutOfMemoryError, RedisClusterException, RedisError

from shared.errors import StartupError
from shared.health import Cause, Dependency
from shared.metrics import REDIS_ROUND_TRIP
from shared.store import causes, nodes
from shared.store.connect import Client
from shared.store.keys import Keys
from shared.store.memory import Memory, MemoryWatch
from shared.store.replicas import Replicas
from shared.store.script import Script

__all__ = ["FAILURES", "Argument", "Call", "Script", "Store", "StoreError"]

T = TypeVar("T")
Argument = bytes | str | int | float
"""Never a bool, which neither hiredis nor redis-py packs."""
Call = tuple[Sequence[str], Sequence[Argument]]
"""One run of a script: its keys and its arguments."""

FAILURES = (RedisError, RedisClusterException, OSError)
REFUSAL_SECONDS = 3
"""A refusal stands for this long, since the probe tries only one command, and memory in use wavers."""
RETRY_SECONDS = 0.1

_PROBE = Script("probe")
_RANGES = Script("ranges")
_VALUES = Script("values")


class StoreError(Exception):
    """Redis failed. What was asked of it may or may not have happened."""


class Store:
    def __init__(self, client: Client, keys: Keys, url: str, wait_replicas: int | None = 0) -> None:
        """With `wait_replicas` None, one replica is waited for wherever a primary has any."""
        self.client = client
        self.keys = keys
        self.replicas = Replicas(wait_replicas)
        self.is_cluster = isinstance(client, RedisCluster)
        self.is_failing = False
        """Whether a call has failed, and no probe has succeeded since."""
        self.tag_groups = self.split(range(keys.tags), lambda tag: tag)
        """All the hash tags, grouped by the calls that they need."""
        self._url = url
        self._health = Dependency("Redis", causes.ALL)
        self._memory = MemoryWatch(client, partial(self.ranges, keys.holdings))
        self._refused_until = 0.0
        self._has_served = False

    @property
    def wait_replicas(self) -> int:
        return self.replicas.count

    def split(self, items: Iterable[T], tag: Callable[[T], int]) -> list[list[T]]:
        """Group items into as few calls as can be: one on a single Redis, one for each tag on a Cluster."""
        if not self.is_cluster:
            return [group] if (group := list(items)) else []
        groups = defaultdict(list)
        for item in items:
            groups[tag(item)].append(item)
        return list(groups.values())

    async def run(self, script: Script, calls: Sequence[Call], *, replicated: bool = False) -> list[Any]:
        """Run a script once for each call. With `replicated`, return only when replicas hold all it saw."""
        if not calls:
            return []
        commands = [("EVALSHA", script.sha, len(keys), *keys, *arguments) for keys, arguments in calls]
        replicas = self.replicas if replicated else None
        start = time.perf_counter()
        try:
            results = await nodes.execute(self.client, commands, replicas, is_probe=script is _PROBE)
            REDIS_ROUND_TRIP.observe(time.perf_counter() - start)
            if any(isinstance(result, Exception) for result in results):
                await self._handle_errors(script, commands, results, replicas)
        except FAILURES as error:
            raise await self._failed(error) from error
        if self._health.cause is None:
            # Under most causes some scripts still run, so only the probe can tell that one is over.
            self._health.found(self._url)
        return results

    async def run_one(
        self, script: Script, keys: Sequence[str], *arguments: Argument, replicated: bool = False
    ) -> Any:
        return (await self.run(script, [(keys, arguments)], replicated=replicated))[0]

    async def ranges(self, key_of: Callable[[int], str], *options: Argument) -> list[bytes]:
        """The replies to ZRANGE, one after another, of the sorted set that each tag has."""
        calls = [([key_of(tag) for tag in group], options) for group in self.tag_groups]
        return [value for reply in await self.run(_RANGES, calls) for value in reply]

    async def fields(self, wanted: Sequence[tuple[int, str, Argument]]) -> list[bytes | None]:
        """For each tag, hash and field, its value. With replica-wait, no failover takes one back."""
        groups = self.split(range(len(wanted)), lambda n: wanted[n][0])
        calls = [([wanted[n][1] for n in group], [wanted[n][2] for n in group]) for group in groups]
        replies = await self.run(_VALUES, calls, replicated=True)
        found = {
            n: value
            for group, reply in zip(groups, replies, strict=True)
            for n, value in zip(group, reply, strict=True)
        }
        return [found[n] for n in range(len(wanted))]

    async def by_score(self, key_of: Callable[[int], str], count: int, *, highest: bool = False) -> list[str]:
        """The first `count` members of each tag's sorted set, merged in the order of their scores."""
        found = await self.ranges(key_of, 0, count - 1, "WITHSCORES", *(["REV"] if highest else []))
        scored = zip(map(float, found[1::2]), found[::2], strict=True)
        return [member.decode() for _, member in sorted(scored, reverse=highest)]

    @property
    def memory(self) -> Memory:
        current = self._memory.current
        return current._replace(is_short=True) if self._health.cause is causes.FULL else current

    async def not_ready_reason(self) -> str | None:
        """Probe Redis with a write, and read how full it is. A service calls this every second."""
        with contextlib.suppress(StoreError, *FAILURES):
            await self.probe()
            await self._memory.refresh()
        if (cause := self._health.cause) is None:
            return None
        if cause in causes.WRONG_SERVER and not self._has_served:
            raise StartupError(cause.text)
        return cause.text

    async def wait_until_usable(self) -> None:
        while self.is_failing:
            try:
                await self.probe()
            except StoreError:
                await asyncio.sleep(RETRY_SECONDS)

    async def probe(self, *, replicated: bool = True) -> None:
        """Raises `StoreError` unless every primary takes writes."""
        probe = self.keys.probe
        calls: list[Call] = [([probe(), probe(0)], ())]
        if self.is_cluster:
            calls = [([probe()], ()), *(([probe(tag)], ()) for tag in range(self.keys.tags))]
        await self.run(_PROBE, calls, replicated=replicated)
        self._has_served, self.is_failing = True, False
        if time.monotonic() >= self._refused_until:
            self._health.found(self._url)

    def cause_of(self, error: BaseException) -> Cause:
        return causes.cause_of(error, cluster=self.is_cluster)

    async def _handle_errors(
        self, script: Script, commands: list[Any], results: list[Any], replicas: Replicas | None
    ) -> None:
        """Send the script where Redis does not know it, and raise any other error."""
        if unknown := [n for n, result in enumerate(results) if isinstance(result, NoScriptError)]:
            in_full = [("EVAL", script.source, *commands[n][2:]) for n in unknown]
            for n, result in zip(unknown, await nodes.execute(self.client, in_full, replicas), strict=True):
                results[n] = result
        for result in results:
            if script is _PROBE and isinstance(result, OutOfMemoryError):
                self._report(result)  # It is no failure, since every other script still runs.
            elif isinstance(result, Exception):
                raise result

    def _report(self, error: Exception) -> Cause:
        cause = self.cause_of(error)
        self._health.lost(self._url, cause, error)
        if cause in (causes.FULL, causes.PERMISSION):
            self._refused_until = time.monotonic() + REFUSAL_SECONDS
        return cause

    async def _failed(self, error: Exception) -> StoreError:
        cause, self.is_failing = self._report(error), True
        if cause is not causes.PERMISSION:
            await self._forget_topology()
        return StoreError(cause.text)

    async def _forget_topology(self) -> None:
        """The next call asks the Cluster, or the Sentinels, where the primaries are now."""
        if isinstance(self.client, RedisCluster):
            await self.client.aclose()
        else:
            await self.client.connection_pool.disconnect(inuse_connections=False)
