"""One address sends all that it can, within every limit for a connection."""

import asyncio
import json
from functools import partial
from time import monotonic

import psutil

from bench.topologies import command
from tests.chaos import redis_topologies
from tests.chaos.scenario import Counted, Scenario
from tests.chaos.system import SHORT_TURN_SECONDS, Setup
from tests.chaos.trouble_rooms import THINK_SECONDS, in_groups, players_of
from tests.support import battlecards

HOG = {"headers": {"X-Forwarded-For": "192.0.2.1"}}
EVENT = ("42" + json.dumps(["game_event", "x" * 60_000])).encode()
FRAME = b"\x81\xfe" + len(EVENT).to_bytes(2) + bytes(4) + EVENT
MB = 1 << 20
GATEWAY_MB, REDIS_MB = 512, 256


async def seat_hogs(players, rooms):
    """Bare transports that throw away what comes, so that this process is free to time the others."""

    async def seat():
        pair = await players.raw(**HOG), await players.raw(**HOG)
        await battlecards.seat(*pair)
        return pair

    pairs = [[each.socket._conn.transport for each in pair] for pair in await in_groups(seat, rooms)]
    for pair in pairs:
        for transport in pair:
            transport.get_protocol().data_received = lambda _: None
    return pairs


async def flood(system, *, rooms, senders, seconds, measure):
    """Meanwhile a room of the same game plays, and new ones open. Returns the most that was measured."""
    most = 0
    async with players_of(system) as players:
        pairs = await seat_hogs(players, rooms)
        innocents = await players.raw(), await players.raw()
        await battlecards.seat(*innocents)

        async def play():
            while monotonic() < end:
                start = monotonic()
                await battlecards.relay(*innocents, start)
                system.workload.waits.append((start, monotonic()))
                await asyncio.sleep(THINK_SECONDS)

        end = monotonic() + seconds
        playing = asyncio.create_task(play())
        while monotonic() < end:
            for transport in (each for pair in pairs for each in pair[:senders]):
                if not transport.is_closing() and not transport.get_write_buffer_size():
                    transport.write(FRAME)
            most = max(most, await measure())
            await asyncio.sleep(0.03)
        await playing
        for pair in pairs:
            for transport in pair:
                transport.abort()
    return round(most / MB)


def judge(system, what, megabytes, cap):
    system.workload.counts[f"MB at most in {what}"] = megabytes
    if megabytes > cap:
        system.workload.faults.append(f"{what} took {megabytes} MB")


async def flood_gateways(system):
    start, gateways = monotonic(), [psutil.Process(each.pid) for each in system.deployment.gateways]

    async def largest():
        return max(each.memory_info().rss for each in gateways)

    judge(
        system,
        "a gateway",
        await flood(system, rooms=300, senders=2, seconds=11, measure=largest),
        GATEWAY_MB,
    )
    return start


async def fill_redis(system):
    start = monotonic()

    async def used():
        return (await command(system.redis.nodes[0], "INFO", "memory"))["used_memory"]

    judge(
        system, "Redis", await flood(system, rooms=40, senders=1, seconds=21, measure=used), 0.85 * REDIS_MB
    )
    return start


SETUP = Setup(
    redis=partial(redis_topologies.single, config=[f"maxmemory {REDIS_MB}mb"]),
    settings={"trusted_proxies": "127.0.0.1"},
    turn_seconds=SHORT_TURN_SECONDS,
)
NO_NEWCOMER_REFUSED = Counted("salas_refusals_total", {"limit": "overloaded"}, expected=False)
SCENARIOS = {
    "address-floods": Scenario(
        flood_gateways,
        1,
        setup=SETUP,
        evidence=(Counted("salas_refusals_total", {"limit": "fair_share"}), NO_NEWCOMER_REFUSED),
        target_is_limit=True,
    ),
    "address-fills-redis": Scenario(
        fill_redis, 1, setup=SETUP, evidence=(NO_NEWCOMER_REFUSED,), target_is_limit=True
    ),
}
