"""The built-in games' own clocks, while Salas loses a gateway."""

import asyncio
from unittest.mock import patch

import pytest

from salas.games import battlecards, sketchrace
from salas.games.battlecards.recovery import CLIENT_TURN_SECONDS
from services.rooms.transaction import wakes
from shared.catalogue import Catalogue
from tests.simulation import world as simulation
from tests.simulation.client import Player
from tests.simulation.world import simulate

TICK = "word-guessing-time"


@pytest.fixture(autouse=True)
def games(monkeypatch):
    monkeypatch.setattr(simulation, "GAMES", Catalogue([battlecards.game, sketchrace.game]))


class Listener(Player):
    """Keeps every event, and connects only when it is told to."""

    def __init__(self, world, number):
        super().__init__(world, number)
        self.heard = []

    def on_event(self, name, arguments):
        super().on_event(name, arguments)
        self.heard.append((name, arguments[0] if arguments else None))

    def drop(self):
        self.transport, self.connected = None, False

    def payloads(self, *names):
        return [payload for name, payload in self.heard if name in names]

    async def send(self, event, payload=None):
        self.transport.emit(event, payload)
        await asyncio.sleep(0.6)


async def connect(world, *gateways):
    """A player on the gateway of each of these numbers."""
    world.injector.enabled = False
    world.start_services()
    running = world.alive("gateway")
    players = [Listener(world, 1 + number) for number in range(len(gateways))]
    for player, number in zip(players, gateways, strict=True):
        player.connect(running[number])
    await asyncio.sleep(2)
    return players


@pytest.mark.parametrize("is_restarted", [True, False], ids=["restarted", "one of two"])
@pytest.mark.parametrize("returns", [(3, 3.5), (3.5, 3), (2, 6)], ids=str)
def test_battlecards_own_timeout_passes_the_turn_after_a_gateway_is_killed(is_restarted, returns):
    """`returns` has the seconds into the host's turn at which the host and the guest are back."""

    async def scenario(world):
        host, guest = players = await connect(world, 0, 0)
        gateway, spare = world.alive("gateway")
        if is_restarted:
            spare.kill()
        await host.send("create_room")
        await guest.send("join_room", *host.payloads("room_created"))
        gateway.kill()
        if is_restarted:
            world.outside.later(1, world.start, "gateway")
        for player, seconds in zip(players, returns, strict=True):
            world.outside.later(seconds - 0.6, player.connect)
        await asyncio.sleep(CLIENT_TURN_SECONDS - 0.6)
        await host.send("end_turn")
        await asyncio.sleep(30)
        for player in players:
            assert player.payloads("turn_changed", "salas:error") == [
                {"currentTurn": "guest", "turnNumber": 1}
            ]

    simulate(0, lambda _: None, scenario)


def test_a_guest_who_joins_through_a_gateway_that_has_just_thawed_finds_the_host():
    async def scenario(world):
        host, guest = await connect(world, 0, 0)
        await host.send("create_room")
        [created] = host.payloads("room_created")
        gateway = world.alive("gateway")[0]
        gateway.frozen = True
        await guest.send("join_room", created)
        await asyncio.sleep(12)
        gateway.thaw()
        await asyncio.sleep(1)
        assert len(guest.payloads("game_start")) == 1

    simulate(0, lambda _: None, scenario)


def test_sketchrace_counts_down_again_the_time_that_a_frozen_gateway_has_cost():
    async def scenario(world):
        ana, ben, cai = players = await connect(world, 0, 0, 1)
        for player, name in zip(players, ("Ana", "Ben", "Cai"), strict=True):
            await player.send("join", {"roomId": "studio", "name": name})
        await ana.send("settings", {"guessSeconds": 20})
        await ana.send("start-game")
        await ana.send("word-selected", {"word": "zeppelin"})
        await asyncio.sleep(5)
        gateway = world.alive("gateway")[1]
        gateway.frozen = True
        await asyncio.sleep(15)

        # The deadline is due, and waits for Cai's gateway.
        with patch.object(wakes, "wake", wraps=wakes.wake) as wake:
            await asyncio.sleep(5)
        assert 0 < wake.call_count <= 15
        assert ben.payloads(TICK) == list(range(19, 0, -1))

        gateway.thaw()
        await asyncio.sleep(1.5)
        await cai.send("message", {"message": "zeppelin"})
        # About 14 of 20 seconds are left, so that is 17 points, less a fifth for the hint.
        assert ben.payloads("scores-update") == [{"Cai": 14, "Ana": 5}]
        await asyncio.sleep(20)
        ticks = ben.payloads(TICK)[19:]
        assert ticks[0] == 15 and ticks[-14:] == list(range(13, -1, -1))
        assert ticks == sorted(ticks, reverse=True)
        assert len(ben.payloads("word-hint")) == 1

    simulate(0, lambda _: None, scenario)
