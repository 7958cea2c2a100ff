"""What takes minutes by the clock, with no faults."""

import asyncio
from unittest.mock import patch

from services.rooms.transaction import decide
from tests.simulation import promises
from tests.simulation.world import simulate

PAST_TRIMMING = 130


async def seat_two(world):
    world.injector.enabled = False
    world.start_services()
    world.players = world.players[1:3]
    for player in world.players:
        player.connect()
        await asyncio.sleep(1)
        player.transport.emit("join", "RED")
        await asyncio.sleep(1)
    return world.players


def test_an_offset_from_before_the_logs_trimming_recovers_nothing_and_a_fresh_one_does():
    async def scenario(world):
        stale, fresh = await seat_two(world)
        before, old_offset = (stale.id, fresh.id), stale.offset
        fresh.chat()
        await asyncio.sleep(PAST_TRIMMING)
        [record] = world.records.values()
        assert record.log.trimmed == record.log.head.number > 0
        stale.offset = old_offset
        stale.drop()
        fresh.drop()
        await asyncio.sleep(3)
        assert stale.connected and stale.id != before[0]
        assert fresh.connected and fresh.id == before[1]

    assert simulate(0, lambda world: list(promises.events_arrive_whole_and_in_order(world)), scenario) == []


def test_a_worker_that_thaws_after_a_room_is_forgotten_does_not_open_it_again():
    async def scenario(world):
        first, second = await seat_two(world)
        sleeper, *others = world.alive("rooms")
        sleeper.frozen = True
        for process in others:
            process.frozen = True
        first.transport.emit("join", "BLUE")
        await asyncio.sleep(5)
        for process in others:
            process.thaw()
        await asyncio.sleep(2)
        assert first.stay.startswith("BLUE")
        for player in (first, second):
            player.transport.emit("salas:leave", None)
        await asyncio.sleep(2 + world.settings.retention_seconds)
        assert world.database.redis.keys("*:room:*") == []
        sleeper.thaw()
        await asyncio.sleep(2)
        assert any("stale batch" in entry["event"] for entry in world.logs)

    assert simulate(0, lambda world: world.database.redis.keys("*:room:*"), scenario) == []


def test_a_quiet_room_is_seldom_woken_and_still_notices_a_dead_gateway_at_once():
    async def scenario(world):
        players = await seat_two(world)
        await asyncio.sleep(PAST_TRIMMING)
        with patch.object(decide.commands, "apply", wraps=decide.commands.apply) as transactions:
            await asyncio.sleep(600)
        assert 1 <= transactions.call_count <= 3
        for player in players:
            player.may_connect = False
        for gateway in world.alive("gateway"):
            gateway.kill()
        world.start("gateway")
        await asyncio.sleep(8)
        [record] = world.records.values()
        assert [seat.player.away for seat in record.state.seats] == [True, True]
        assert world.database.redis.keys("*:sleeping") == []

    simulate(0, lambda _: None, scenario)
