"""Seats that are kept for days, and what their rooms cost meanwhile."""

import asyncio
from unittest.mock import patch

import pytest

from services.rooms.transaction import wakes
from tests.simulation import world as simulation
from tests.simulation.loop import EPOCH
from tests.simulation.test_long_waits import seat_two
from tests.simulation.world import simulate

DAY = 86_400


@pytest.fixture(autouse=True)
def patient_game(monkeypatch):
    game = simulation.GAMES.games["probe"]
    monkeypatch.setitem(vars(game), "away_ms", 14 * DAY * 1000)


@pytest.mark.parametrize("gateways_die", [False, True])
def test_a_room_that_nobody_is_connected_to_is_not_woken_until_its_seats_end(gateways_die):
    async def scenario(world):
        for player in await seat_two(world):
            player.may_connect = False
            if not gateways_die:
                player.drop()
        if gateways_die:
            for gateway in world.alive("gateway"):
                gateway.kill()
            world.start("gateway")
        for spare in (*world.alive("rooms")[1:], *world.alive("matchmaker"), *world.alive("gateway")[1:]):
            spare.kill()
        await asyncio.sleep(800)  # The log is dropped in two steps.
        with patch.object(wakes, "wake") as wake:
            await asyncio.sleep(25)
        assert not wake.called
        [(key, record)] = world.records.items()
        assert [seat.player.away for seat in record.state.seats] == [True, True]
        assert record.due - world.now() * 1000 - 1_800_000_000_000 > 13.9 * DAY * 1000
        assert world.database.redis.ttl(key) > 20 * DAY
        assert record.log.size == 0

    simulate(0, lambda _: None, scenario)


def test_a_chess_clock_in_a_sleeping_room_does_not_pay_for_an_outage():
    def time_left(world):
        [record] = world.records.values()
        [due] = record.state.timers.values()
        return due / 1000 - world.now() - EPOCH

    async def scenario(world):
        first, second = await seat_two(world)
        first.transport.emit("clocks", DAY)
        await asyncio.sleep(1)
        for player in (first, second):
            player.may_connect = False
            player.drop()
        await asyncio.sleep(2)
        before = time_left(world)
        for process in world.processes:
            process.kill()
        await asyncio.sleep(3600)
        world.start_services()
        await asyncio.sleep(20)
        first.transport, second.may_connect = None, True
        second.auth["resume"], second.pid = True, None
        await asyncio.sleep(1)
        second.transport.emit("salas:resume", {"game": "probe", "code": "RED"})
        await asyncio.sleep(1)
        assert time_left(world) == pytest.approx(before - 22, abs=1)

    simulate(0, lambda _: None, scenario)
