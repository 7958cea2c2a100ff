"""Servers that are silent, full, restricted or forgetful, while players are on a short clock."""

import asyncio
from functools import partial
from time import monotonic

import aiohttp

from salas.engine.clock import GRACE_MS
from salas_cli.launcher.deployment import salas_program
from tests.chaos import brokers, redis_topologies, witnesses
from tests.chaos.redis_topologies import command
from tests.chaos.scenario import Counted, Logged, Scenario
from tests.chaos.system import SHORT_TURN_SECONDS, Setup
from tests.support.observe import eventually, metric

FAULT_SECONDS = 12
"""More than two turns."""
GATEWAYS_DOWN_SECONDS = 25
FROZEN_NODE_SECONDS = 20
STALE_SECONDS = 2
MAXMEMORY = 100 << 20


async def readiness(service):
    async with aiohttp.request("GET", f"{service.admin_url}/readyz") as response:
        return (await response.text()).strip()


async def expect_readiness(services, text):
    await asyncio.gather(*(eventually(partial(readiness, service), text, 10) for service in services))


async def admin(service, *words):
    """Run `salas admin` with the settings of this service."""
    process = await asyncio.create_subprocess_exec(
        salas_program(), "admin", *words, env=service.env, stdout=asyncio.subprocess.DEVNULL
    )
    assert await process.wait() == 0, f"salas admin {words} failed"


async def grace_is_over(system):
    """Until an earlier scenario's is, a new outage would not be counted."""
    await eventually(
        lambda: metric(system.deployment.of("rooms")[0], "salas_deadlines_held"), 0, 3 * GRACE_MS / 1000
    )


# RabbitMQ


async def silence_links_in_use(system, services):
    start = monotonic()
    links = [link for service in services for link in system.amqp_links[service] if link.writers]
    for link in links:
        link.freeze()
    await asyncio.sleep(FAULT_SECONDS)
    await expect_readiness(services, "ready")
    for link in links:
        link.thaw()
    return start


async def silence_one_link(system):
    return await silence_links_in_use(system, system.deployment.gateways[:1])


async def silence_all_links(system):
    return await silence_links_in_use(system, system.deployment.services)


async def cut_off_gateway(system):
    gateway = system.deployment.gateways[0]
    for link in system.amqp_links[gateway]:
        link.freeze()
    await asyncio.gather(
        expect_readiness([gateway], "RabbitMQ does not answer"), asyncio.sleep(FAULT_SECONDS)
    )
    for link in system.amqp_links[gateway]:
        link.thaw()
    return monotonic()


async def freeze_rabbitmq(system):
    system.rabbitmq.nodes[0].freeze()
    named = expect_readiness(system.deployment.services, "RabbitMQ does not answer")
    await asyncio.gather(named, asyncio.sleep(FAULT_SECONDS))
    system.rabbitmq.nodes[0].thaw()
    return monotonic()


async def freeze_node(system):
    """The first, to which every process is connected."""
    start = monotonic()
    system.rabbitmq.nodes[0].freeze()
    await asyncio.sleep(FROZEN_NODE_SECONDS)
    await expect_readiness(system.deployment.services, "ready")
    system.rabbitmq.nodes[0].thaw()
    return start


async def raise_alarm(system):
    await brokers.control(system.rabbitmq.nodes[0], "set_vm_memory_high_watermark", "0.0000001")
    text = "RabbitMQ has a memory or disk alarm, and blocks publishers"
    await asyncio.gather(expect_readiness(system.deployment.gateways, text), asyncio.sleep(FAULT_SECONDS))
    await brokers.control(system.rabbitmq.nodes[0], "set_vm_memory_high_watermark", "0.6")
    return monotonic()


async def stop_gateways(system):
    await grace_is_over(system)
    gateways = system.deployment.gateways
    await asyncio.gather(*(gateway.kill() for gateway in gateways))
    await asyncio.sleep(GATEWAYS_DOWN_SECONDS)
    await asyncio.gather(*(gateway.start() for gateway in gateways))
    return monotonic()


# Redis


async def cut_off_worker(system):
    await grace_is_over(system)
    start, worker = monotonic(), system.deployment.of("rooms")[0]
    system.redis_links[worker].close()
    await asyncio.gather(expect_readiness([worker], "cannot reach Redis"), asyncio.sleep(FAULT_SECONDS))
    await system.redis_links[worker].open()
    return start


async def fill_redis(system):
    """Another tenant takes the memory: first nearly all, and then more than all."""
    redis, deployment, start = system.redis.nodes[0], system.deployment, monotonic()
    workers = deployment.of("rooms")
    async with witnesses.matches(deployment.urls) as (closed, *others):
        await command(redis, "SETRANGE", "ballast", MAXMEMORY // 2, "x")
        used = (await command(redis, "INFO", "memory"))["used_memory"]
        await command(redis, "CONFIG", "SET", "maxmemory", round(used / 0.9))
        await eventually(lambda: system.workload.counts["refused rooms"] > 0)
        await expect_readiness(workers, "ready")

        await command(redis, "CONFIG", "SET", "maxmemory", used // 2)
        await expect_readiness(workers, "Redis is full")
        await witnesses.timed(system.workload, [match.win() for match in others])
        await admin(workers[0], "close", f"pica:{closed.code}")
        await closed.expect_loss("room_closed")
        for switch in ("on", "off"):
            await admin(workers[0], "maintenance", switch)
    await command(redis, "DEL", "ballast")
    await expect_readiness(workers, "ready")
    return start


async def empty_redis(system):
    async with witnesses.matches(system.deployment.urls) as matches:
        await command(system.redis.nodes[0], "FLUSHALL")
        start = system.workload.excused_until = monotonic()
        await witnesses.timed(system.workload, [match.expect_loss() for match in matches])
    return start


async def promote_stale_replica(system):
    primary, replica = system.redis.nodes
    async with witnesses.matches(system.deployment.urls) as matches:
        await command(primary, "SET", "fence", 1)
        await eventually(lambda: command(replica, "GET", "fence"), "1")
        await command(replica, "REPLICAOF", "NO", "ONE")
        await asyncio.gather(*(match.miss() for match in matches), asyncio.sleep(STALE_SECONDS))
        for link in system.redis_links.values():
            link.target = replica.port
            link.drop_connections()
        start = system.workload.excused_until = monotonic()
        await witnesses.timed(system.workload, [match.expect_rollback() for match in matches])
        await asyncio.gather(*(match.win() for match in matches))
    return start


async def withhold_command(system):
    """Salas has run with the least that it needs so far. Now it has one command less."""
    await command(system.redis.nodes[0], "ACL", "SETUSER", "narrow", "-evalsha")
    named = expect_readiness(
        system.deployment.of("rooms"), "Redis withholds a command or a key that Salas needs"
    )
    await asyncio.gather(named, asyncio.sleep(FAULT_SECONDS))
    await command(system.redis.nodes[0], "ACL", "SETUSER", "narrow", "+evalsha")
    return monotonic()


def named(server, cause):
    counted = Counted("salas_dependency_failures_total", {"server": server, "cause": cause})
    return Logged(f'"cause": "{cause}"'), counted


_setup = partial(Setup, turn_seconds=SHORT_TURN_SECONDS)
_scenario = partial(Scenario, setup=_setup(proxied=True), target_is_limit=True, refuses_rooms=True)
_SILENT = named("rabbitmq", "silent")
_GATEWAY_SILENT = Logged('"cause": "gateway_silent"'), Counted("salas_silent_gateways_total")
_OUTAGE = Logged('"cause": "outage"'), Counted("salas_outages_total")
_NO_OUTAGE = Counted("salas_outages_total", expected=False)
_LOST_WRITES = named("redis", "lost_writes")

SCENARIOS = {
    "silent-link": _scenario(silence_one_link, 5, evidence=(*_SILENT, _NO_OUTAGE)),
    "gateway-cut-off": _scenario(
        cut_off_gateway, 3, "its return", evidence=(*_SILENT, *_GATEWAY_SILENT, _NO_OUTAGE)
    ),
    "worker-cut-off": _scenario(cut_off_worker, 3, evidence=(*named("redis", "unreachable"), _NO_OUTAGE)),
    "gateways-down": _scenario(
        stop_gateways, 3, "their return", evidence=_OUTAGE, gateways_lost=2, loses_packets=True
    ),
    "silent-links": _scenario(silence_all_links, 5, evidence=_SILENT),
    "freeze-rabbitmq": _scenario(freeze_rabbitmq, 3, "its thaw", evidence=_SILENT),
    "rabbitmq-alarm": _scenario(raise_alarm, 3, "its end", evidence=named("rabbitmq", "alarm")),
    "redis-full": _scenario(
        fill_redis, 3, evidence=(*named("redis", "nearly_full"), *named("redis", "full"))
    ),
    "redis-empty": _scenario(
        empty_redis, 3, evidence=(*_LOST_WRITES, Counted("salas_room_losses_total", {"lost": "room"}))
    ),
    "stale-replica": _scenario(
        promote_stale_replica,
        3,
        "the promotion",
        setup=_setup(redis_topologies.loosely_replicated, proxied=True),
        evidence=(*_LOST_WRITES, Counted("salas_room_losses_total", {"lost": "commits"})),
    ),
    "managed-servers": _scenario(
        withhold_command,
        3,
        "its return",
        setup=_setup(redis_topologies.managed, brokers.managed),
        evidence=named("redis", "permission"),
    ),
    "freeze-rabbitmq-node": _scenario(
        freeze_node, 6, setup=_setup(rabbitmq=partial(brokers.cluster, leader=2)), evidence=_SILENT
    ),
    "freeze-rabbitmq-leader": _scenario(
        freeze_node,
        15,
        setup=_setup(rabbitmq=partial(brokers.cluster, leader=0, tick_seconds=4)),
        evidence=_SILENT,
    ),
}
