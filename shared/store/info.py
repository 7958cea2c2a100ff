"""What each primary says of itself. A managed Redis may withhold any field of INFO, or the command."""

from typing import Any, NamedTuple

from redis.asyncio import RedisCluster
from redis.exceptions import ResponseError

from shared.store.connect import Client


class PrimaryInfo(NamedTuple):
    """A field is None if the primary does not tell."""

    used_memory: int | None = None
    maxmemory: int | None = None
    """0 if there is no limit."""
    aof_enabled: int | None = None
    maxmemory_policy: str | None = None

    @property
    def fullness(self) -> float:
        """The share of `maxmemory` that is in use, or 0 if that is not known."""
        return (self.used_memory or 0) / self.maxmemory if self.maxmemory else 0


async def read_primaries(client: Client, *sections: str) -> list[PrimaryInfo]:
    if not isinstance(client, RedisCluster):
        return [await _read(client, sections)]
    await client.initialize()
    return [await _read(client, sections, target_nodes=node) for node in client.get_primaries()]


async def _read(client: Client, sections: tuple[str, ...], **where: Any) -> PrimaryInfo:
    try:
        fields = await client.info(*sections, **where)
    except ResponseError:
        return PrimaryInfo()

    def field(name: str, kind: type) -> Any:
        return value if isinstance(value := fields.get(name), kind) else None

    return PrimaryInfo(
        field("used_memory", int),
        field("maxmemory", int),
        field("aof_enabled", int),
        field("maxmemory_policy", str) or None,
    )
