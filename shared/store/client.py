"""Runs Lua scripts in as few round trips as the topology allows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from hashlib import sha1
from importlib.resources import files
from typing import Any, TypeVar

from redis.asyncio import RedisCluster
from redis.exceptions import NoScriptError, RedisClusterException, RedisError

from shared.health import Dependency
from shared.store import nodes
from shared.store.connect import Client
from shared.store.keys import Keys

T = TypeVar("T")
Argument = bytes | str | int | float
"""Never a bool, which neither hiredis nor redis-py packs."""
Call = tuple[Sequence[str], Sequence[Argument]]
"""One run of a script: its keys and its arguments."""

FAILURES = (RedisError, RedisClusterException, OSError)


class StoreError(Exception):
    """Redis failed. What was asked of it may or may not have happened."""


class Script:
    def __init__(self, name: str, package: str = "shared.store") -> None:
        self.source = files(package).joinpath("lua", f"{name}.lua").read_bytes()
        self.sha = sha1(self.source, usedforsecurity=False).hexdigest()


_PROBE = Script("probe")


class Store:
    def __init__(self, client: Client, keys: Keys, url: str, wait_replicas: int = 0) -> None:
        self.client = client
        self.keys = keys
        self.wait_replicas = wait_replicas
        self._url = url
        self._health = Dependency("Redis")

    def split(self, items: Iterable[T], tag: Callable[[T], int]) -> list[list[T]]:
        """Group items into as few calls as can be: one on a single Redis, one for each tag on a Cluster."""
        if not isinstance(self.client, RedisCluster):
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
        replicas = self.wait_replicas if replicated else 0
        try:
            results = await nodes.execute(self.client, commands, replicas)
            if unknown := [n for n, result in enumerate(results) if isinstance(result, NoScriptError)]:
                in_full = [("EVAL", script.source, *commands[n][2:]) for n in unknown]
                again = await nodes.execute(self.client, in_full, replicas)
                for n, result in zip(unknown, again, strict=True):
                    results[n] = result
            for result in results:
                if isinstance(result, Exception):
                    raise result
        except FAILURES as error:
            self._health.lost(self._url, error)
            await self._forget_topology()
            raise StoreError from error
        self._health.found(self._url)
        return results

    async def run_one(
        self, script: Script, keys: Sequence[str], *arguments: Argument, replicated: bool = False
    ) -> Any:
        return (await self.run(script, [(keys, arguments)], replicated=replicated))[0]

    async def not_ready_reason(self) -> str | None:
        """For /readyz."""
        try:
            await self.run_one(_PROBE, [self.keys.probe], replicated=True)
        except StoreError:
            return "cannot reach Redis"
        return None

    async def _forget_topology(self) -> None:
        """The next call asks the Cluster, or the Sentinels, where the primaries are now."""
        if isinstance(self.client, RedisCluster):
            await self.client.aclose()
        else:
            await self.client.connection_pool.disconnect(inuse_connections=False)
