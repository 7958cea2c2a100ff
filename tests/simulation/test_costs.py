"""Budgets for the work of a move, a game and an idle minute. After a gain, lower the budget to keep it."""

import asyncio
import json
import sys
from functools import partial
from random import Random

import pytest
from aiohttp.test_utils import make_mocked_request

from bench import duel
from salas.games import pica
from services.gateway.transport.session import Session
from shared.catalogue import Catalogue
from tests.simulation import world as simulation
from tests.simulation.work import SteadyRandom, counting

KINDS = ("calls", "encodings", "messages", "wake-ups", "round trips")
BUDGETS = {
    "a move of Pica": (189, 25.6, 0.601, 2.5, 0.2),
    "a move of a studio's game": (246, 35.6, 0.544, 2.33, 0.158),
    "a whole game": (4_650, 458, 20.2, 74.7, 10.8),
    "an idle minute": (81_300, 2_250, 1_750, 5_840, 1_350),
}
LOOSEST = 1.15
ROOMS, MOVES, THINK_SECONDS = 40, 12, 0.04
"""That makes about a thousand moves a second."""
LIBRARY = {"views": True, "changes": True, "resume": True, "codes": True}


class Player:
    """To the gateway's session it is a socket."""

    closed = False

    def __init__(self, world, number, **flags):
        gateway, registry = list(world.registries.items())[number % 2]
        self._in_gateway = partial(asyncio.get_running_loop().call_soon, context=gateway.context)
        self._events, self._sends, self.random = asyncio.Queue(), 0, Random(number)
        self._session = Session(registry, self, make_mocked_request("GET", "/"))
        auth = {"key": f"the key of player {number}", "recovery": True, **flags}
        self._in_gateway(self._session.connect, "/", json.dumps(auth))

    def write(self, frames):
        for frame in frames:
            if frame.startswith(b"42"):
                self._events.put_nowait(json.loads(frame[2:]))

    def write_with_ping(self, frames, received):
        self.write(frames)
        received()

    def start_closing(self):
        self._events.put_nowait(["error", "the gateway has hung up"])

    def emit(self, *event, callback=""):
        self._in_gateway(self._session.fast_path, f"42{callback}{json.dumps(event)}")

    def send(self, room, event, payload):
        self._sends += 1
        send = {"client": "c", "number": self._sends, "room": room, "event": event, "payload": payload}
        self.emit("salas:send", send, callback=self._sends)

    async def until(self, name):
        while (event := await self._events.get())[0] != name:
            assert "error" not in event[0], event
        return event[1]

    async def think(self):
        await asyncio.sleep(self.random.uniform(0, 2 * THINK_SECONDS))

    def leave(self):
        self._in_gateway(lambda: self._session.disconnect("/", dropped=False))


async def seat_pica(player):
    player.emit("salas:quick-match", {"game": "pica"})
    side = (await player.until("salaLista"))["jugador"] - 1
    player.emit("secret", "1234")
    await player.until("start")
    return side


async def play_pica(player, last_guess="1325"):
    for guess in [*["1325"] * (MOVES // 2 - 1), last_guess]:
        while not (await player.until("turn"))["yourTurn"]:
            pass
        await player.think()
        player.emit("guess", guess)
        await player.until("result")


async def moves_of_pica(world):
    players = [Player(world, number) for number in range(2 * ROOMS)]
    await asyncio.gather(*map(seat_pica, players))
    await asyncio.sleep(0.15)
    return ROOMS * MOVES, map(play_pica, players)


async def moves_of_duel(world):
    async def seat(number):
        host, guest = (Player(world, 2 * number + side, **LIBRARY) for side in (0, 1))
        host.emit("salas:create", {"game": "duel"})
        code = (await host.until("salas:view"))["code"]
        guest.emit("salas:join", {"game": "duel", "code": code})
        await guest.until("salas:view")
        return f"duel:{code}", host, guest

    async def play(room, *players):
        for player in players * (MOVES // 2):
            await player.think()
            player.send(room, "guess", "1325")
            assert (await player.until("salas:answer"))["value"] == [1, 2]

    return ROOMS * MOVES, [play(*table) for table in await asyncio.gather(*map(seat, range(ROOMS)))]


async def whole_games(world):
    async def play(number):
        await asyncio.sleep(Random(number).uniform(0, MOVES * THINK_SECONDS))
        player = Player(world, number)
        await play_pica(player, "1234" if await seat_pica(player) else "1325")
        assert (await player.until("salas:result"))["winner"] == 1
        player.leave()
        await asyncio.sleep(0.6)  # For history to record it.

    return ROOMS, map(play, range(2 * ROOMS))


async def idle_minute(_world):
    return 1, [asyncio.sleep(60)]


LOADS = dict(zip(BUDGETS, (moves_of_pica, moves_of_duel, whole_games, idle_minute), strict=True))


def work_of(load, monkeypatch):
    async def scenario(world):
        world.injector.enabled, world.injector.random = False, SteadyRandom(0)
        for kind in ("gateway", "gateway", "rooms", "matchmaker", "timer"):
            world.start(kind)
        await asyncio.sleep(3)
        units, jobs = await asyncio.wait_for(LOADS[load](world), 10)
        with counting() as counts:
            await asyncio.wait_for(asyncio.gather(*jobs), 100)
        assert [entry for entry in world.logs if "exception" in entry] == []
        world.work = {kind: counts[kind] / units for kind in KINDS}

    monkeypatch.setattr(simulation, "GAMES", Catalogue([pica.game, duel.game]))
    return simulation.simulate(0, lambda world: world.work, scenario)


@pytest.mark.parametrize("load", BUDGETS)
def test_work_stays_within_its_budget(load, monkeypatch):
    work, budgets = work_of(load, monkeypatch), dict(zip(KINDS, BUDGETS[load], strict=True))
    assert {kind: count for kind, count in work.items() if count > budgets[kind]} == {}, work
    if sys.version_info < (3, 12):  # Later ones make no call for a comprehension.
        assert {kind: count for kind, count in work.items() if count * LOOSEST < budgets[kind]} == {}, work
