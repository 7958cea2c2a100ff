"""A Redis Cluster with replicas, and what an operator or a failure does to one."""

import asyncio

from bench.topologies import addresses
from salas_cli.launcher import free_port, start_redis
from tests.chaos import redis_topologies
from tests.chaos.redis_topologies import DURABLE, command
from tests.support.observe import eventually

REPLICAS = 2
"""Of each primary, so that one is left to wait for after a promotion."""
CONFIG = [
    *DURABLE,
    "cluster-node-timeout 2000",
    "cluster-replica-validity-factor 0",
    "cluster-allow-replica-migration no",
    "repl-diskless-sync-delay 0",
]
SETTLE_SECONDS = 90
TAGS = [f"{{{tag}}}" for tag in (*range(64), *["pulse"] * 16)]
"""What may be moved. Every worker needs the heartbeats, so their slot is picked more often."""


async def add_replica(launcher, primary):
    replica = await start_redis(launcher, [*CONFIG, "cluster-enabled yes", f"cluster-port {free_port()}"])
    _, bus = await command(primary, "CONFIG", "GET", "cluster-port")
    await command(replica, "CLUSTER", "MEET", primary.host.address, primary.port, bus)
    name = await command(primary, "CLUSTER", "MYID")

    async def knows_it():
        return name in await command(replica, "CLUSTER", "NODES")

    await eventually(knows_it)
    await command(replica, "CLUSTER", "REPLICATE", name)
    return replica


async def with_replicas(launcher):
    topology = await redis_topologies.cluster(launcher, config=CONFIG)
    for primary in topology.nodes * REPLICAS:
        topology.nodes.append(await add_replica(launcher, primary))
    topology.settings = {"redis_url": f"redis+cluster://{addresses(topology.nodes)}"}
    await settled(topology)
    return topology


async def primaries(topology):
    roles = await asyncio.gather(*(command(node, "ROLE") for node in topology.nodes))
    return [node for node, role in zip(topology.nodes, roles, strict=True) if role[0] == "master"]


async def settled(topology):
    """Wait until every replica follows a primary again, and every node serves."""

    async def following():
        roles = await asyncio.gather(*(command(node, "ROLE") for node in topology.nodes))
        return sum(role[0] == "slave" and role[3] == "connected" for role in roles)

    await eventually(following, len(topology.nodes) * REPLICAS // (REPLICAS + 1), SETTLE_SECONDS)
    await redis_topologies.cluster_ready(topology)


async def move_slot(topology, key):
    """Move the key's slot to the next primary, in the steps that `redis-cli --cluster reshard` takes."""
    nodes = await primaries(topology)
    slot = await command(nodes[0], "CLUSTER", "KEYSLOT", key)
    [port] = [
        at[1] for low, high, at, *_ in await command(nodes[0], "CLUSTER", "SLOTS") if low <= slot <= high
    ]
    [source] = [node for node in nodes if node.port == port]
    target = nodes[nodes.index(source) - 1]
    source_id, target_id = [await command(node, "CLUSTER", "MYID") for node in (source, target)]
    await command(target, "CLUSTER", "SETSLOT", slot, "IMPORTING", source_id)
    await command(source, "CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)
    while keys := await command(source, "CLUSTER", "GETKEYSINSLOT", slot, 10):
        await command(source, "MIGRATE", target.host.address, target.port, "", 0, 60_000, "KEYS", *keys)
    for node in dict.fromkeys([target, source, *nodes]):
        await command(node, "CLUSTER", "SETSLOT", slot, "NODE", target_id)
