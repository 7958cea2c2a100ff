"""Trouble for what makes a move cheap: direct streams, workers' own queues, and their caches."""

import asyncio
from functools import partial
from time import monotonic

from shared.bus import ROOMS
from shared.bus.rabbit import RabbitBus
from shared.messages import Wake, encode, pack
from tests.chaos.redis_topologies import command
from tests.chaos.scenario import Counted, Logged, Scenario
from tests.chaos.sick_servers import FAULT_SECONDS
from tests.chaos.system import SHORT_TURN_SECONDS, Setup
from tests.support.observe import eventually, metric

STALE_SECONDS = 6
RETURN_SECONDS = 20
"""A worker repeats an invitation every 10 s."""


async def all_streams_open(system):
    deployment = system.deployment
    pairs = len(deployment.gateways) * len(deployment.of("rooms"))
    await eventually(partial(metric, deployment, "salas_streams"), pairs, RETURN_SECONDS)


async def silence_streams(system):
    """Those of one worker, which is otherwise well."""
    await all_streams_open(system)
    start, link = monotonic(), system.stream_links[system.deployment.of("rooms")[0]]
    link.freeze()
    await asyncio.sleep(FAULT_SECONDS)
    link.thaw()
    await all_streams_open(system)
    return start


async def block_streams(system):
    await all_streams_open(system)
    start = monotonic()
    for link in system.stream_links.values():
        link.close()
    await asyncio.sleep(FAULT_SECONDS)
    assert await metric(system.deployment, "salas_streams") == 0
    for link in system.stream_links.values():
        await link.open()
    await all_streams_open(system)
    return start


async def spoil_caches(system):
    """A wake changes a room's version and sends no event, so a worker that has it cached cannot tell."""
    await all_streams_open(system)
    start, bus = monotonic(), RabbitBus([system.rabbitmq.nodes[0].url], "salas", "classic")
    running = asyncio.create_task(bus.run())
    while monotonic() < start + STALE_SECONDS:
        keys = await command(system.redis.nodes[0], "KEYS", "*:room:*")
        await bus.send(ROOMS, pack([encode(Wake(*key.split(":", 4)[3:])) for key in keys]))
        await asyncio.sleep(0.05)
    running.cancel()
    await asyncio.wait([running])
    return start


async def change_shards(system):
    """From two workers to four and back, and each change moves most rooms to another."""
    start, deployment = monotonic(), system.deployment
    added = []
    for _ in range(2):
        added.append(await deployment.add("rooms"))
        await all_streams_open(system)
        await eventually(partial(_has_run_cached_rooms, added[-1]))
    for worker, end in zip(added, ("stop", "kill"), strict=True):
        await getattr(worker, end)()
        deployment.services.remove(worker)
        await all_streams_open(system)
    return start


async def _has_run_cached_rooms(worker):
    return await metric(worker, "salas_room_reads_total", source="cache") > 20


_scenario = partial(
    Scenario, setup=Setup(turn_seconds=SHORT_TURN_SECONDS, proxied=True), target_is_limit=True
)
_BLOCKED = Logged('"cause": "stream_blocked"'), Counted("salas_stream_failures_total", {"how": "connect"})

SCENARIOS = {
    "stream-silent": _scenario(
        silence_streams,
        3,
        evidence=(Logged('"cause": "stream_silent"'), Counted("salas_silent_streams_total")),
        stalls=True,
    ),
    "streams-blocked": _scenario(block_streams, 1, evidence=_BLOCKED),
    "stale-cache": _scenario(spoil_caches, 1, evidence=(Counted("salas_stale_reads_total"),)),
    "shards-change": _scenario(change_shards, 1, evidence=(Logged('"cause": "stream_closed"'),)),
}
