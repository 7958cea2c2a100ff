"""One room's rules hang, crash, flood or vanish. The pause is that of all other rooms, of any game."""

import asyncio
from functools import partial, wraps
from pathlib import Path
from time import monotonic

from services.rooms.transaction.wakes import UNKNOWN_MS
from tests.budgets.steps import expect_closed, expect_refusal, move, room_of_two
from tests.chaos.scenario import Counted, Logged, Scenario
from tests.chaos.sick_servers import admin
from tests.chaos.trouble_rooms import in_groups, neighbours, open_room, players_of, setup
from tests.support import trouble
from tests.support.observe import eventually, metric

FLOOD_SECONDS = 6
SPECTATORS = 2000
GIVE_UP_SECONDS = UNKNOWN_MS / 1000 + 15


def among_neighbours(misbehave):
    @wraps(misbehave)
    async def inject(system, **options):
        start = monotonic()
        async with players_of(system) as players, neighbours(players, system.workload.waits):
            await misbehave(players, **options)
        return start

    return inject


@among_neighbours
async def fail_again_and_again(players, how):
    host, guest, _ = await room_of_two(players)
    for _ in range(3):
        host.emit("misbehave", how)
        await expect_refusal(host, "rule_error")
    await expect_closed([host], "disqualified")
    assert await move(guest) == 1


@among_neighbours
async def fail_in_a_timer(players):
    host, guest, _ = await room_of_two(players)
    host.emit("later", ["alarm", 0, "raise"])
    await expect_closed([host, guest], "room_failed")


@among_neighbours
async def fail_in_many_rooms(players):
    """In the very rule that their neighbours need."""

    async def fail(host):
        host.emit("move", 3600)
        await host.until("salas:error", timeout=60)

    rooms = [await open_room(players) for _ in range(12)]
    await asyncio.gather(*(fail(host) for host, _ in rooms))


@among_neighbours
async def flood(players, rule_seconds):
    """From both gateways, so that workers also race for the room."""
    senders, end = (await room_of_two(players))[:2], monotonic() + FLOOD_SECONDS

    async def send(client):
        while monotonic() < end:
            for _ in range(20):
                client.emit("move", rule_seconds, ack=True)
            for _ in range(20):
                await client.until("(ack)", None)

    await asyncio.gather(*map(send, senders))


@among_neighbours
async def gather_spectators(players):
    async def watch():
        spectator = await players.raw()
        spectator.emit("salas:watch", {"game": "trouble", "code": code})
        await spectator.expect("salas:view")
        return spectator

    host, code = await open_room(players)
    spectators = await in_groups(watch, SPECTATORS, size=50)
    for _ in range(10):
        count = await move(host)
        await asyncio.sleep(0.5)
    for spectator in spectators:
        await spectator.until("moved", count)
    leaving = iter(spectators)
    await in_groups(lambda: next(leaving).close(), SPECTATORS, size=50)


async def redeploy_workers(system, game):
    for worker in system.deployment.of("rooms"):
        await worker.stop()
        worker.env["SALAS_GAME"] = str(game)
        await worker.start()


async def rename_timer(system):
    renamed = system.deployment.launcher.new_folder("game") / "trouble.py"
    renamed.write_text(Path(trouble.__file__).read_text().replace('"alarm"', '"bell"'))
    async with players_of(system) as players:
        (host, _), (closed, code) = await open_room(players), await open_room(players)
        for client in (host, closed):
            client.emit("later", ["alarm", 8, ""])
        host.emit("clock", 12)
        await redeploy_workers(system, renamed)
        start = monotonic()
        await host.expect("turn lost")
        await admin(system.deployment.of("rooms")[0], "close", f"trouble:{code}")
        await expect_closed([closed], "room_closed")
        await eventually(partial(metric, system.deployment, "salas_orphaned_total"), 1, GIVE_UP_SECONDS)
        assert await move(host) == 1
    return start


async def remove_game(system):
    async with players_of(system) as players:
        (host, _), (closed, code) = await open_room(players), await open_room(players)
        await redeploy_workers(system, "")
        start = monotonic()
        await admin(system.deployment.of("rooms")[0], "close", f"trouble:{code}")
        await expect_closed([closed], "room_closed")
        await host.until("salas:left", {"reason": "room_closed"}, timeout=GIVE_UP_SECONDS)
    return start


def scenario(inject, cause, counter, **labels):
    return Scenario(
        inject,
        1,
        setup=setup(max_spectators=SPECTATORS),
        evidence=(*([Logged(f'"cause": "{cause}"')] if cause else []), Counted(counter, labels)),
        target_is_limit=True,
        expected_errors=('"game": "trouble"',),
    )


def failing(how, cause):
    return scenario(
        partial(fail_again_and_again, how=how), cause, "salas_rule_failures_total", game="trouble"
    )


SCENARIOS = {
    "rule-loops": failing("loop", "timeout"),
    "rule-takes-2s": failing("two seconds", "timeout"),
    "rule-in-regex": failing("regex", "timeout"),
    "rule-in-c": failing("loop in C", "timeout"),
    "rule-crashes": failing("segfault", "crash"),
    "timer-raises": scenario(fail_in_a_timer, "quarantine", "salas_quarantined_rooms_total"),
    "room-floods": scenario(partial(flood, rule_seconds=0.01), "slow_room", "salas_slow_rooms_total"),
    "room-contended": scenario(partial(flood, rule_seconds=0), None, "salas_commit_conflicts_total"),
    "2000-spectators": scenario(gather_spectators, "slow_room", "salas_slow_rooms_total"),
    "many-rooms-loop": scenario(fail_in_many_rooms, "timeout", "salas_rule_failures_total"),
    "timer-renamed": scenario(rename_timer, "unknown_timer", "salas_orphaned_total", what="timer"),
    "game-removed": scenario(remove_game, "unknown_game", "salas_orphaned_total", what="game"),
}
