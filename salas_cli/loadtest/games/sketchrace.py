"""SketchRace: everyone draws in turn, and each guesser is wrong once and then right."""

import math
import random
import secrets
from collections import Counter
from functools import partial
from time import monotonic
from typing import Any

from salas_cli.loadtest.client import ANYTHING, Client, Event
from salas_cli.loadtest.context import CLOCK_TOLERANCE, LoadContext
from salas_cli.loadtest.fault import Fault, check
from salas_cli.loadtest.games.canvas import Canvas

NAME = "sketchrace"
PICK_SECONDS = 60
PAUSE_SECONDS = 3
LONGEST_GUESSING = 150
"""With the drawing, this keeps a turn within the longest that a room may ask for."""


async def play(context: LoadContext) -> None:
    async with context.connected(context.plan.sketch_players) as clients:
        await context.proceed()
        await Room(context, clients).play()


class Room:
    def __init__(self, context: LoadContext, clients: list[Client]) -> None:
        plan = context.plan
        self.context = context
        self.id = f"loadtest-{secrets.token_hex(8)}"
        self.clients = clients
        self.names = {client: f"Player {number}" for number, client in enumerate(clients, start=1)}
        self.scores: Counter[str] = Counter()
        for client in clients:
            # One player can get the first ticks while the script still waits for another.
            client.handlers["word-selection-time"] = lambda _: None
        guesses = 2 * (len(clients) - 1)
        self.longest_think = min(plan.longest_think, LONGEST_GUESSING / guesses)
        self.seconds = math.ceil(plan.draw_seconds + guesses * self.longest_think) + (
            3 if plan.timeouts else 30
        )

    async def play(self) -> None:
        owner, rounds = self.clients[0], self.context.plan.sketch_rounds
        with self.context.timed("seating"):
            await self._gather()
        with self.context.awaiting():
            await owner.emit(
                "settings", {"rounds": rounds, "pickSeconds": PICK_SECONDS, "guessSeconds": self.seconds}
            )
            await self.all_expect("settings")
            await owner.emit("start-game", self.id)
            await self.all_expect("game started", None)
        for number, drawer in enumerate(self.clients * rounds):
            if number:
                await self.all_expect("clear-canvas", None)
            await Turn(self, drawer).play()
        await self.all_expect("final-scores", self.scores)
        await self.all_expect("game-ended", None)

    async def _gather(self) -> None:
        users = []
        for count, client in enumerate(self.clients, start=1):
            await client.emit("join", {"roomId": self.id, "name": self.names[client]})
            users.append({"id": client.sid, "name": self.names[client]})
            listing = {
                "users": users,
                "ownerId": self.clients[0].sid,
                "gamestarted": False,
                "currentRound": 1,
            }
            for present in self.clients[:count]:
                await present.expect("user-list", listing)

    async def all_expect(self, name: str, data: object = ANYTHING, after: float = 0) -> float:
        """When the last of them had it."""
        return max([(await client.expect(name, data, after=after)).at for client in self.clients])

    async def all_expect_notice(self, containing: str = "", after: float = 0) -> float:
        return max([await notice(client, containing, after) for client in self.clients])


async def notice(client: Client, containing: str = "", after: float = 0) -> float:
    event = await client.expect("message", after=after)
    if event.data["name"] != "System" or containing not in event.data["message"]:
        raise Fault("wrong_answer", f"expected a notice with {containing!r}, got {event.data!r}")
    return event.at


def half_up(value: float) -> int:
    return math.floor(value + 0.5)


class Turn:
    def __init__(self, room: Room, drawer: Client) -> None:
        self._room = room
        self._context = room.context
        self._drawer = drawer
        self._guessers = [client for client in room.clients if client is not drawer]
        self._word = "".join(random.choices("bcdfghjklmnpqrstvwxz", k=8))
        self._hinted_at: dict[Client, float] = {}
        self._last_tick = room.seconds
        # The server's deadline lies between these two.
        self._earliest_end = self._latest_end = math.inf

    async def play(self) -> None:
        await self._pick()
        await self._draw()
        times_out = random.random() < self._context.plan.timeouts
        for guesser in self._guessers:
            await self._context.think(self._room.longest_think)
            await self._say(guesser, "no idea")
            if times_out and guesser is self._guessers[-1]:
                return await self._run_out_of_time()
            await self._context.think(self._room.longest_think)
            solved_at = await self._solve(guesser)
        return await self._pause(solved_at)

    async def _pick(self) -> None:
        room, drawer = self._room, self._drawer
        for client in room.clients:
            client.handlers["word-guessing-time"] = self._follow_deadline
            client.handlers["word-hint"] = partial(self._check_hint, client)
        drawer.handlers["word-guessing-time"] = self._time_tick
        with self._context.awaiting():
            await room.all_expect_notice()
            await room.all_expect("drawer-selected", {"drawerId": drawer.sid, "name": room.names[drawer]})
            check("the number of word-choices", len((await drawer.expect("word-choices")).data), 3)
        await self._context.think(PICK_SECONDS / 2)
        with self._context.awaiting() as start:
            self._earliest_end = start + room.seconds
            await drawer.emit("word-selected", {"roomId": room.id, "word": self._word})
            await drawer.emit("force-end-timer", room.id)
            await self._context.maybe_reconnect(random.choice(self._guessers))
            self._latest_end = (await drawer.expect("word-to-guess", self._word)).at + room.seconds
            for guesser in self._guessers:
                await guesser.expect("word-to-guess", " ".join("_" * len(self._word)))
            await room.all_expect_notice()

    def _follow_deadline(self, tick: Event) -> None:
        """Salas puts it off by any time that it has lost, which shows within a tick."""
        self._latest_end = max(self._latest_end, tick.at + tick.data + 1)

    def _time_tick(self, tick: Event) -> None:
        self._follow_deadline(tick)
        # A late server skips ticks, and is as late as the first that it skipped.
        due = self._earliest_end - max(tick.data, self._last_tick - 1)
        self._context.check_not_early(self._earliest_end - tick.data, tick.at)
        self._context.record("timer", tick.at - due)
        self._last_tick = tick.data

    def _check_hint(self, client: Client, event: Event) -> None:
        shown = [(a, b) for a, b in zip(event.data["hint"], self._word, strict=True) if a != "_"]
        if client is self._drawer or len(shown) != 2 or any(a != b for a, b in shown):
            raise Fault(
                "wrong_answer", f"a wrong hint for {self._word!r}, or one to the drawer: {event.data!r}"
            )
        self._hinted_at[client] = event.at

    async def _draw(self) -> None:
        await self._context.proceed()
        with self._context.awaiting():
            canvas = Canvas(self._context, NAME, self._drawer, self._guessers)
            await canvas.draw(self._room.id)
            # A connection's commands take effect in order, so this line comes after every stroke.
            await self._say(self._drawer, "there")
            canvas.check_complete()

    async def _send_line(self, client: Client, text: str) -> None:
        self._context.count_sent(NAME, "message")
        await client.emit(
            "message", {"message": text, "name": self._room.names[client], "roomId": self._room.id}
        )

    def _confirm_line(self, sent: float, arrived: float) -> None:
        self._context.count_confirmed(NAME, "message")
        self._context.record("move", arrived - sent)

    async def _say(self, client: Client, text: str) -> None:
        with self._context.awaiting("move") as sent:
            await self._send_line(client, text)
            line = {"message": text, "name": self._room.names[client]}
            self._confirm_line(sent, await self._room.all_expect("message", line))

    async def _solve(self, guesser: Client) -> float:
        room, name = self._room, self._room.names[guesser]
        with self._context.awaiting("move") as sent:
            await self._send_line(guesser, self._word)
            told = await notice(guesser)
            self._confirm_line(sent, await room.all_expect_notice(f"{name} guessed the word!"))
            updates: list[Any] = [(await client.expect("scores-update")).data for client in room.clients]
        earned = updates[0][name] - room.scores[name]
        hinted = self._hinted_at.get(guesser, math.inf) <= told
        least = self._points(self._earliest_end - told - CLOCK_TOLERANCE, hinted)
        most = self._points(self._latest_end - sent + CLOCK_TOLERANCE, hinted)
        if not least <= earned <= most:
            raise Fault("wrong_answer", f"a guess earned {earned} points, not {least} to {most}")
        room.scores.update({name: earned, room.names[self._drawer]: 5})
        for update in updates:
            check("scores-update", update, room.scores)
        return sent

    def _points(self, seconds_left: float, hinted: bool) -> int:
        points = 10 + half_up(10 * min(1, seconds_left / self._room.seconds))
        return half_up(0.8 * points) if hinted else points

    async def _pause(self, solved_at: float) -> None:
        room = self._room
        room.scores[room.names[self._drawer]] += 10
        with self._context.awaiting():
            await room.all_expect_notice()
            await room.all_expect("scores-update", room.scores)
        with self._context.awaiting("timer", PAUSE_SECONDS):
            next_turn = await self._drawer.peek(after=PAUSE_SECONDS)
        self._context.record_deadline(solved_at + PAUSE_SECONDS, next_turn.at)

    async def _run_out_of_time(self) -> None:
        room, guessers = self._room, len(self._guessers)
        left = max(0, self._latest_end - monotonic())
        if bonus := half_up(10 * (guessers - 1) / guessers):
            room.scores[room.names[self._drawer]] += bonus
            await room.all_expect("scores-update", room.scores, after=left)
        self._context.check_not_early(
            self._earliest_end, await room.all_expect_notice(self._word, after=left)
        )
        check("guessers with a hint", len(self._hinted_at), guessers)
