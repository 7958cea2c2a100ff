"""Matches that last for as long as a test needs. Each has `start`, `move` and `finish`."""

import itertools
import time

from tests.support import battlecards, pica, sketchrace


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


class IdleMatch:
    """Pica y Fija in one long turn, whose clock must be neither restarted nor stopped."""

    SECONDS = 600

    async def start(self, host, guest):
        self.players = host, guest
        self._earliest_end = time.time() + self.SECONDS
        await pica.start(host, guest, seconds=self.SECONDS)
        self._latest_end = time.time() + self.SECONDS

    async def move(self):
        asked = time.time()
        left = (await self.players[0].view())["state"]["secondsLeft"]
        assert self._earliest_end - time.time() - 0.1 <= left <= self._latest_end - asked + 0.1

    async def finish(self):
        await pica.finish(*self.players)
