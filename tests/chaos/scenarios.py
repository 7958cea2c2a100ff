"""The failures to inject. Each function returns once its failure is over, with the time pauses count from."""

import asyncio
from functools import partial
from time import monotonic

from salas_cli.launcher import SERVICES
from tests.chaos import backend, bad_rooms, hogs, overload, redis_topologies, sick_servers, streams
from tests.chaos.scenario import Scenario
from tests.chaos.system import Setup

FREEZE_SECONDS = 4
GATEWAY_FREEZE_SECONDS = 8
"""Long enough for the rooms service to consider it dead."""
OUTAGE_SECONDS = 2
DRAIN_LIMIT_SECONDS = 20


async def kill(kind, system):
    start = monotonic()
    await system.deployment.of(kind)[0].kill()
    return start


async def freeze(kind, system):
    start, process = monotonic(), system.deployment.of(kind)[0]
    process.freeze()
    await asyncio.sleep(GATEWAY_FREEZE_SECONDS if kind == "gateway" else FREEZE_SECONDS)
    process.thaw()
    # Nothing tells a frozen gateway's clients to go elsewhere, short of a missed heartbeat.
    return monotonic() if kind == "gateway" else start


async def rolling_restart(system):
    start = monotonic()
    for service in system.deployment.services:
        asked = monotonic()
        status = await service.stop()
        took = monotonic() - asked
        assert status == 0 and took < DRAIN_LIMIT_SECONDS, (
            f"{service.name} exited {status} after {took:.0f} s"
        )
        await service.start()
    return start


async def restart_rabbitmq(system):
    await system.rabbitmq.nodes[0].restart()
    return monotonic()


async def kill_redis(system):
    await system.redis.nodes[0].kill()
    await asyncio.sleep(OUTAGE_SECONDS)
    await system.redis.nodes[0].start()
    return monotonic()


async def fail_over(system):
    await system.redis.nodes[0].kill()
    await redis_topologies.failed_over(system.redis)
    return monotonic()


async def kill_cluster_node(system):
    await kill_redis(system)
    await redis_topologies.cluster_ready(system.redis)
    return monotonic()


SCENARIOS = {
    "kill-gateway": Scenario(partial(kill, "gateway"), 3, gateways_lost=1, loses_packets=True),
    **{f"kill-{kind}": Scenario(partial(kill, kind), 1) for kind in SERVICES if kind != "gateway"},
    "freeze-gateway": Scenario(partial(freeze, "gateway"), 3, "its thaw", stalls=True),
    **{
        f"freeze-{kind}": Scenario(partial(freeze, kind), 3, stalls=kind == "rooms")
        for kind in SERVICES
        if kind != "gateway"
    },
    "rolling-restart": Scenario(rolling_restart, 3, gateways_lost=2),
    "restart-rabbitmq": Scenario(restart_rabbitmq, 3, "its return", stalls=True),
    "kill-redis": Scenario(kill_redis, 3, "its return", stalls=True),
    "sentinel-failover": Scenario(
        fail_over, 3, "the promotion", Setup(redis_topologies.sentinel, audited=True), stalls=True
    ),
    "cluster-node": Scenario(
        kill_cluster_node, 3, "its return", Setup(redis_topologies.cluster, audited=True), stalls=True
    ),
    **bad_rooms.SCENARIOS,
    **overload.SCENARIOS,
    **hogs.SCENARIOS,
    **streams.SCENARIOS,
    **backend.SCENARIOS,
    **sick_servers.SCENARIOS,
}
