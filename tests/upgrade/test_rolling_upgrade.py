"""Matches go on while each process in turn is replaced by the new version, and then by the old one."""

import itertools
import time

import pytest

from salas_cli.launcher import SERVICES
from tests.features.steps import Api
from tests.support import battlecards, pica, sketchrace
from tests.support.observe import metric

RECOVERING = {"auth": {"recovery": True}, "reconnection": True, "reconnectionDelay": 50}


class PicaMatch:
    async def start(self, host, guest):
        self.players = host, guest
        self._turns = itertools.count(1)
        await pica.start(host, guest, seconds=600)

    async def move(self):
        (host, guest), number = self.players, next(self._turns)
        host.emit("guess", "5867")
        await pica.expect_result(host, guest, side=0, number=number, digits="5867", fijas=1, picas=3)
        await pica.expect_turn(guest, host)
        guest.emit("guess", "1243")
        await pica.expect_result(guest, host, side=1, number=number, digits="1243", fijas=2, picas=2)
        await pica.expect_turn(host, guest)

    async def finish(self):
        (host, guest), number = self.players, next(self._turns)
        host.emit("guess", pica.GUEST_SECRET)
        await pica.expect_result(host, guest, side=0, number=number, digits="5678", fijas=4, picas=0)
        await pica.expect_end(host, guest, winner=0, reason="guessed")


class BattlecardsMatch:
    async def start(self, host, guest):
        self.players = host, guest
        self._turns = itertools.count(1)
        await battlecards.seat(host, guest)

    async def move(self):
        host, guest = self.players
        for mover, other, next_turn in ((host, guest, "guest"), (guest, host, "host")):
            number = next(self._turns)
            await battlecards.relay(mover, other, {"card": number})
            mover.emit("end_turn")
            for player in self.players:
                await player.expect("turn_changed", {"currentTurn": next_turn, "turnNumber": number})

    async def finish(self):
        host, guest = self.players
        await host.disconnect()
        await guest.expect_bare("player_left")


class SketchRaceMatch:
    """One long turn, in which Ana draws and Ben guesses wrongly until the end."""

    async def start(self, ana, ben):
        self.players = ana, ben
        self._strokes = itertools.count()
        room = await sketchrace.gather(Ana=ana, Ben=ben)
        ana.emit("settings", {"rounds": 1, "guessSeconds": 300})
        ana.emit("start-game", room)
        await sketchrace.pick(ana, "zeppelin", ben)

    async def move(self):
        (ana, ben), number = self.players, next(self._strokes)
        sketchrace.draw(ana, [number])
        await sketchrace.expect_drawing(ben, [number])
        sketchrace.say(ben, f"guess {number}")
        await ana.until("message", {"message": f"guess {number}", "name": "Ben"})

    async def finish(self):
        ana, ben = self.players
        sketchrace.say(ben, "zeppelin")
        await sketchrace.pick(ben, "quokka", ana)
        sketchrace.say(ana, "quokka")
        scores = await ana.until("final-scores")
        assert scores == await ben.until("final-scores")
        assert scores["Ana"] > 0 and scores["Ben"] > 0


class TimedOutMatch:
    """Battlecards with turns of one second, which only the timers end. Each must end exactly once."""

    async def start(self, host, guest):
        self.players = host, guest
        self._turns = itertools.count(1)
        host.emit("create_room", {"turnSeconds": 1}, ack=True)
        guest.emit("join_room", {"code": (await host.expect_ack())["code"]})
        await guest.until("game_start")

    async def move(self):
        """Read up to a turn that ends from now on."""
        (_, guest), now = self.players, time.time()
        while True:
            event = await guest.next()
            assert (event.name, event.data["turnNumber"]) == ("turn_changed", next(self._turns))
            if event.at > now:
                return

    finish = move


@pytest.mark.timeout(300)
async def test_matches_survive_a_rolling_upgrade_and_a_rollback(mixed, clients, http):
    deployment = mixed.deployment
    await mixed.start("old", *SERVICES, *SERVICES)
    matches = [PicaMatch(), BattlecardsMatch(), SketchRaceMatch(), TimedOutMatch()]
    players_on = {gateway: [] for gateway in deployment.gateways}
    for match in matches:
        for gateway, players in players_on.items():
            players.append(await clients.stock(gateway.url, **RECOVERING))
        await match.start(*(players[-1] for players in players_on.values()))

    async def replace(service, version):
        [replacement] = await mixed.start(version, service.kind)
        players = players_on[replacement] = players_on.pop(service, [])
        ids = [player.id for player in players]
        for player in players:
            player.aim(replacement.url)
        await mixed.stop(service)
        for player, id_before in zip(players, ids, strict=True):
            await player.connected()
            assert (player.id, player.recovered) == (id_before, True)

    async def commands_by_worker():
        return [await metric(worker, "salas_commands_total") for worker in deployment.of("rooms")]

    async def play():
        before = await commands_by_worker()
        for match in matches:
            await match.move()
        # Both workers took part, so while their versions differ each reads what the other wrote.
        assert all(now > then for now, then in zip(await commands_by_worker(), before, strict=True))

    await play()
    # Each direction begins with the gateways, so that either version's gateways meet the other's workers.
    for version in ("new", "old"):
        for kind in SERVICES:
            for service in deployment.of(kind):
                await replace(service, version)
                await play()
        assert [mixed.version_of(service) for service in deployment.services] == [version] * 8

    for match in matches:
        await match.finish()
    recorded = await Api(http, deployment).wait_for(2, "matches")
    assert {match["game"] for match in recorded} == {"pica", "sketchrace"}
    await mixed.stop(*deployment.services)
