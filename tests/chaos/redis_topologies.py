"""Redis in each of its three topologies, set up as docs/reliability.md asks."""

import asyncio
from functools import partial

from bench import topologies
from bench.topologies import Topology, addresses, cluster_ready, command
from salas_cli.launcher import start_redis
from tests.support.observe import eventually

__all__ = ["cluster_ready", "command"]

DURABLE = ["appendfsync always", "protected-mode no"]
PRIMARY = "salas"
LEAST_ACL = "~salas:* +eval +evalsha +time +set +del +exists +pexpire +@hash +@list +@sortedset -@dangerous"
"""The least that docs/reliability.md asks for."""


single = partial(topologies.single, config=DURABLE)
replicated = partial(topologies.replicated, config=DURABLE)
cluster = partial(topologies.cluster, config=DURABLE)


async def managed(launcher):
    """Salas's user may do only what `LEAST_ACL` allows, which leaves out INFO."""
    redis = await start_redis(launcher, [*DURABLE, f"user narrow on >narrow {LEAST_ACL}"])
    return Topology({"redis_url": redis.url.replace("//", "//narrow:narrow@")}, [redis])


async def loosely_replicated(launcher):
    """Salas does not wait for the replica."""
    topology = await replicated(launcher)
    topology.settings["wait_replicas"] = 0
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
    topology.settings["redis_url"] = f"redis+sentinel://{addresses(topology.sentinels)}/{PRIMARY}"
    return topology


async def failed_over(topology):
    """Wait until a Sentinel names another primary than the first."""

    async def moved():
        asked = [command(each, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", PRIMARY) for each in topology.sentinels]
        return any(int(port) != topology.nodes[0].port for _, port in await asyncio.gather(*asked))

    await eventually(moved, timeout=60)
