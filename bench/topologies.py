"""Private Redis servers in the forms that production uses. The tests start theirs from here too."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from redis.asyncio import Redis as Client

from salas_cli.launcher import Launcher, Redis, free_port, start_redis

SLOTS = 16_384
START_SECONDS = 60


@dataclass
class Topology:
    settings: dict[str, object]
    nodes: list[Redis]
    """The first is a primary."""
    sentinels: list[Redis] = field(default_factory=list)


async def command(server: Redis, *words: object, **options: Any) -> Any:
    options = {"decode_responses": True, "protocol": 2} | options
    async with Client(host=server.host.address, port=server.port, **options) as redis:
        return await redis.execute_command(*words)  # type: ignore[no-untyped-call]


async def single(launcher: Launcher, config: Sequence[str] = ()) -> Topology:
    redis = await start_redis(launcher, config)
    return Topology({"redis_url": redis.url}, [redis])


async def replicated(launcher: Launcher, config: Sequence[str] = (), replicas: int = 1) -> Topology:
    config = [*config, "repl-diskless-sync-delay 0"]
    primary = await start_redis(launcher, config)
    follow = [*config, f"replicaof {primary.host.address} {primary.port}"]
    nodes = [primary, *[await start_redis(launcher, follow) for _ in range(replicas)]]

    async def in_sync() -> bool:
        # A replica counts once it has confirmed a write. This one leaves no key.
        await command(primary, "PUBLISH", "sync", "")
        facts = await command(primary, "INFO", "replication")
        return all(facts.get(f"slave{n}", {}).get("offset") for n in range(replicas))

    await _until(in_sync)
    return Topology({"redis_url": primary.url}, nodes)


async def cluster(launcher: Launcher, config: Sequence[str] = (), shards: int = 3) -> Topology:
    buses = [free_port() for _ in range(shards)]
    nodes = [
        await start_redis(launcher, [*config, "cluster-enabled yes", f"cluster-port {bus}"]) for bus in buses
    ]
    for number, node in enumerate(nodes):
        slots = SLOTS * number // shards, SLOTS * (number + 1) // shards - 1
        await command(node, "CLUSTER", "ADDSLOTSRANGE", *slots)
        await command(node, "CLUSTER", "MEET", nodes[0].host.address, nodes[0].port, buses[0])
    topology = Topology({"redis_url": f"redis+cluster://{addresses(nodes)}"}, nodes)
    await cluster_ready(topology)
    return topology


async def cluster_ready(topology: Topology) -> None:
    """Wait until every node of a Cluster serves."""

    async def serving() -> bool:
        return all(["cluster_state:ok" in await command(node, "CLUSTER", "INFO") for node in topology.nodes])

    await _until(serving)


def addresses(servers: Sequence[Redis]) -> str:
    return ",".join(f"{server.host.address}:{server.port}" for server in servers)


async def _until(condition: Callable[[], Awaitable[bool]]) -> None:
    async with asyncio.timeout(START_SECONDS):
        while not await condition():
            await asyncio.sleep(0.05)
