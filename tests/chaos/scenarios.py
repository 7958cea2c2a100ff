"""What is done to the deployment. A scenario returns when that is over, and says from when a pause counts."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import monotonic

from salas_cli.launcher import SERVICES, Deployment, RabbitMQ
from tests.chaos import stores

FREEZE_SECONDS = 4
GATEWAY_FREEZE_SECONDS = 8
"""Long enough for the rooms to take it for dead."""
OUTAGE_SECONDS = 2
DRAIN_LIMIT_SECONDS = 20


@dataclass
class Site:
    deployment: Deployment
    rabbitmq: RabbitMQ
    redis: stores.Shape


@dataclass(frozen=True)
class Scenario:
    strike: Callable
    target: float
    """The longest pause that is aimed for, in seconds."""
    counted_from: str = "the failure"
    store: Callable = stores.single
    gateways_lost: int = 0
    loses_packets: bool = False
    stalls: bool = False
    """Whether commands go unanswered for a while, so that gateways may refuse new rooms."""


async def kill(kind, site):
    start = monotonic()
    await site.deployment.of(kind)[0].kill()
    return start


async def freeze(kind, site):
    start, process = monotonic(), site.deployment.of(kind)[0]
    process.freeze()
    await asyncio.sleep(GATEWAY_FREEZE_SECONDS if kind == "gateway" else FREEZE_SECONDS)
    process.thaw()
    # Nothing tells a frozen gateway's clients to go elsewhere, short of a missed heartbeat.
    return monotonic() if kind == "gateway" else start


async def rolling_restart(site):
    start = monotonic()
    for service in site.deployment.services:
        asked = monotonic()
        status = await service.stop()
        took = monotonic() - asked
        assert status == 0 and took < DRAIN_LIMIT_SECONDS, (
            f"{service.name} exited {status} after {took:.0f} s"
        )
        await service.start()
    return start


async def restart_rabbitmq(site):
    await site.rabbitmq.restart()
    return monotonic()


async def kill_redis(site):
    await site.redis.nodes[0].kill()
    await asyncio.sleep(OUTAGE_SECONDS)
    await site.redis.nodes[0].start()
    return monotonic()


async def fail_over(site):
    await site.redis.nodes[0].kill()
    await stores.failed_over(site.redis)
    return monotonic()


async def kill_cluster_node(site):
    await kill_redis(site)
    await stores.whole(site.redis)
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
    "sentinel-failover": Scenario(fail_over, 3, "the promotion", stores.sentinel, stalls=True),
    "cluster-node": Scenario(kill_cluster_node, 3, "its return", stores.cluster, stalls=True),
}
