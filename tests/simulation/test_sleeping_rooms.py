"""Seats that are kept for days, and what their rooms cost meanwhile."""

import asyncio
from unittest.mock import patch

import pytest

from services.rooms.transaction import wakes
from shared.store.records import EXTENDED_FORMAT
from tests.simulation import world as simulation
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
        assert (record.format, record.log.size) == (EXTENDED_FORMAT, 0)

    simulate(0, lambda _: None, scenario)
