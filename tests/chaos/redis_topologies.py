"""Redis in each of its three topologies, set up as docs/reliability.md asks."""

import asyncio
from dataclasses import dataclass, field

from redis.asyncio import Redis

from salas_cli.launcher import free_port, start_redis
from tests.support.observe import eventually

DURABLE = ["appendfsync always", "repl-diskless-sync-delay 0"]
PRIMARY = "salas"
SLOTS = 16_384
LEAST_ACL = "~salas:* +eval +evalsha +time +set +del +exists +pexpire +@hash +@list +@sortedset -@dangerous"
"""The least that docs/reliability.md asks for."""


async def command(server, *words, **options):
    async with Redis(
        host="127.0.0.1", port=server.port, decode_responses=True, protocol=2, **options
    ) as redis:
        return await redis.execute_command(*words)


@dataclass
class Topology:
    settings: dict
    nodes: list
    """The first is a primary."""
    sentinels: list = field(default_factory=list)


async def single(launcher):
    redis = await start_redis(launcher, DURABLE)
    return Topology({"redis_url": redis.url}, [redis])


async def managed(launcher):
    """Salas's user may do only what `LEAST_ACL` allows, which leaves out INFO."""
    redis = await start_redis(launcher, [*DURABLE, f"user narrow on >narrow {LEAST_ACL}"])
    return Topology({"redis_url": redis.url.replace("//", "//narrow:narrow@")}, [redis])


async def replicated(launcher, replicas=1):
    primary = await start_redis(launcher, DURABLE)
    follow = [*DURABLE, f"replicaof 127.0.0.1 {primary.port}"]
    nodes = [primary, *[await start_redis(launcher, follow) for _ in range(replicas)]]

    async def in_sync():
        return await command(primary, "WAIT", replicas, 100)

    await eventually(in_sync, replicas)
    return Topology({"redis_url": primary.url, "wait_replicas": 1}, nodes)


async def loosely_replicated(launcher):
    """Salas does not wait for the replica."""
    topology = await replicated(launcher)
    del topology.settings["wait_replicas"]
    return topology


async def sentinel(launcher):
    """With two replicas, one is left to wait for after a failover."""
    topology = await replicated(launcher, replicas=2)
    watch = [
        f"sentinel monitor {PRIMARY} 127.0.0.1 {topology.nodes[0].port} 2",
        f"sentinel down-after-milliseconds {PRIMARY} 1000",
        f"sentinel failover-timeout {PRIMARY} 4000",
    ]
    topology.sentinels = [await start_redis(launcher, watch, sentinel=True) for _ in range(3)]

    async def all_discovered():
        views = [await command(each, "SENTINEL", "MASTER", PRIMARY) for each in topology.sentinels]
        facts = [dict(zip(view[::2], view[1::2], strict=True)) for view in views]
        return all(each["num-slaves"] == each["num-other-sentinels"] == "2" for each in facts)

    await eventually(all_discovered)
    topology.settings["redis_url"] = f"redis+sentinel://{_addresses(topology.sentinels)}/{PRIMARY}"
    return topology


async def failed_over(topology):
    """Wait until a Sentinel names another primary than the first."""

    async def moved():
        asked = [command(each, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", PRIMARY) for each in topology.sentinels]
        return any(int(port) != topology.nodes[0].port for _, port in await asyncio.gather(*asked))

    await eventually(moved, timeout=60)


async def cluster(launcher, shards=3):
    buses = [free_port() for _ in range(shards)]
    nodes = [
        await start_redis(launcher, [*DURABLE, "cluster-enabled yes", f"cluster-port {bus}"]) for bus in buses
    ]
    for number, node in enumerate(nodes):
        slots = SLOTS * number // shards, SLOTS * (number + 1) // shards - 1
        await command(node, "CLUSTER", "ADDSLOTSRANGE", *slots)
        await command(node, "CLUSTER", "MEET", "127.0.0.1", nodes[0].port, buses[0])
    topology = Topology({"redis_url": f"redis+cluster://{_addresses(nodes)}"}, nodes)
    await cluster_ready(topology)
    return topology


async def cluster_ready(topology):
    """Wait until every node of a Cluster serves."""

    async def serving():
        return all(["cluster_state:ok" in await command(node, "CLUSTER", "INFO") for node in topology.nodes])

    await eventually(serving)


def _addresses(servers):
    return ",".join(f"127.0.0.1:{server.port}" for server in servers)
