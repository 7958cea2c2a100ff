"""Rooms of every kind, kept in play by players who check each event."""

import asyncio
import itertools
import secrets
from collections import Counter
from contextlib import asynccontextmanager
from functools import partial
from time import monotonic

from salas.refusal import ENGLISH, SPANISH
from salas_cli.loadtest.context import LoadContext
from salas_cli.loadtest.fault import Fault, OpponentFailed, check
from salas_cli.loadtest.games import battlecards, pica, sketchrace
from salas_cli.loadtest.games.two_player import play_together
from salas_cli.loadtest.plan import Plan
from tests.chaos.client import AbortedStart, RecoveringClient

TIMEOUT_SECONDS = 120
"""A goodbye that died with its gateway takes effect after the wait for that gateway and the away time."""
PAUSES = ("move", "stroke", "tick", "search", "send")
BOT_GAME_SECRET, BOT_GAME_GUESS = "4071", "0123"
BUSY = [texts[code] for texts in (ENGLISH, SPANISH) for code in ("overloaded", "maintenance")]
"""What is said to a new room that should be tried again later."""
RETRY_SECONDS = 1
LONG_WAIT_SECONDS = 15
"""Longer than any one fault, so it is announced among the faults that may explain it."""


def is_busy(fault):
    return fault.kind == "refused" and any(text in fault.detail for text in BUSY)


class ClockedPlan(Plan, frozen=True, kw_only=True):
    clock: int

    @property
    def turn_seconds(self):
        return self.clock


class Workload(LoadContext):
    """A turn that Pica y Fija's clock takes from a player is a fault, since no script leaves one to it."""

    def __init__(self, urls, rooms, session, turn_seconds, announce=lambda _: None):
        plan = ClockedPlan(
            clock=turn_seconds,
            urls=urls,
            games={},
            rooms=rooms,
            ramp=2,
            duration=0,
            think=0.3,
            turns=12,
            matchmade=0,
            timeouts=0,
            reconnects=0,
            sketch_players=2,
            sketch_rounds=1,
            draw_seconds=4,
            stroke_rate=10,
            patience=TIMEOUT_SECONDS,
            workers=1,
        )
        super().__init__(plan, None, session)
        self.session = session
        self.announce = announce
        self.waits = []
        """When each wait of a player began and ended."""
        self.faults = []
        self.counts = Counter()
        self.finished = Counter()
        self.kinds = Counter()
        """How many of each are in play at a time."""
        self.clients = set()
        self.played = Counter()
        """Finished matches, by user and by whether they are rated."""
        self.excused_until = 0
        """Games begun before this time may end in any way but silence, since Redis has lost writes."""
        self.audit_rooms = None
        self._closing = False
        self._queued = set()
        self._tasks = []

    def violate(self, *violations):
        self.faults += violations
        for violation in violations:
            self.announce(f"VIOLATION {violation}")

    def new_client(self):
        return RecoveringClient(self, self._session, {"recovery": True})

    def record(self, latency, seconds):
        if latency in PAUSES:
            self.waits.append((monotonic() - seconds, monotonic()))
            if seconds > LONG_WAIT_SECONDS:
                self.announce(f"a {latency} has waited {seconds:.1f} s")

    @asynccontextmanager
    async def connected(self, count):
        async with super().connected(count) as peers:
            for client in peers:
                client.peers = peers
            self.clients.update(peers)
            try:
                yield peers
            finally:
                self.clients.difference_update(peers)

    async def open(self):
        """Of ten rooms, one is a quick match and one has a bot. A fifth as many again are audited."""
        kinds = ["quick match", "bot", *["battlecards", "sketchrace", "pica"] * 3][:10]
        extra = ["audit"] * (self.plan.rooms // 5 if self.audit_rooms else 0)
        for kind in [*itertools.islice(itertools.cycle(kinds), self.plan.rooms), *extra, "search"]:
            for _ in range(2 if kind == "quick match" else 1):
                self.kinds[kind] += 1
                self._tasks.append(asyncio.create_task(self._keep_playing(kind)))
            await asyncio.sleep(self.plan.ramp / self.plan.rooms)

    async def close(self):
        """Let every game that has begun reach its end."""
        self._closing = True
        while not all(task.done() for task in self._tasks):
            for client in self._queued:
                if not client.received["salaLista"]:
                    client.abort(AbortedStart())
            await asyncio.wait(self._tasks, timeout=0.2)
        await asyncio.gather(*self._tasks)

    def cancel(self):
        for task in self._tasks:
            task.cancel()

    async def catch_up(self):
        """Wait until everyone is connected, and all that has been sent so far has taken effect."""
        sent = {command for client in self.clients for command in client.unconfirmed}
        while any(
            (client.recovery and not client.recovery.done()) or sent.intersection(client.unconfirmed)
            for client in self.clients
        ):
            await asyncio.sleep(0.05)

    async def _keep_playing(self, kind):
        key = secrets.token_hex(16)
        play = {
            "pica": partial(pica.play, self),
            "battlecards": partial(battlecards.play, self),
            "sketchrace": partial(_sketch, self),
            "quick match": partial(self._quick_match, key),
            "bot": partial(self._bot, key),
            "search": self._search,
            "audit": lambda: self.audit_rooms.play(),
        }[kind]
        while not self._closing:
            began = monotonic()
            try:
                await play()
            except AbortedStart:
                self.counts["aborted starts"] += not self._closing and kind != "search"
            except OpponentFailed:
                pass  # The opponent reports it.
            except Fault as fault:
                if is_busy(fault):
                    self.counts["refused rooms"] += 1
                    await asyncio.sleep(RETRY_SECONDS)
                elif began < self.excused_until and fault.kind != "no_answer":
                    self.counts["games cut short"] += 1
                else:
                    self.violate(f"{kind}: {fault.kind}: {fault.detail}")
            else:
                self.finished[kind] += 1

    @asynccontextmanager
    async def _identified_client(self, key):
        client, hello = RecoveringClient(self, self._session, {"recovery": True, "key": key}), {}
        client.handlers["salas:hello"] = lambda event: hello.update(event.data)
        await client.connect(next(self._urls))
        self.clients.add(client)
        try:
            yield client, hello
        finally:
            self.clients.remove(client)
            await client.leave()

    async def _quick_match(self, key):
        async with self._identified_client(key) as (client, hello):
            self._queued.add(client)
            try:
                # In a task of its own, which an opponent that fails will cancel.
                await play_together(pica.Player(self, client).quick_match())
            finally:
                self._queued.remove(client)
            self.played[hello["user"], True] += 1

    async def _bot(self, key):
        async with self._identified_client(key) as (client, hello):
            await _lose_to_bot(self, client)
            self.played[hello["user"], False] += 1

    async def _search(self):
        """No room is public, so this times the matchmaker alone."""
        async with self.connected(1) as [client]:
            for _ in range(20):
                with self.timed("search"):
                    await client.emit("buscarSala")
                    await client.expect("info", "No hay salas públicas disponibles")
                await asyncio.sleep(0.05)


class _OneTurn(sketchrace.Room):
    """Who draws next depends on who is away at that instant, so a script ends with the first turn."""

    async def play(self):
        owner, self.seconds = self.clients[0], 300
        await self._gather()
        await owner.emit("settings", {"pickSeconds": sketchrace.PICK_SECONDS, "guessSeconds": self.seconds})
        await self.all_expect("settings")
        await owner.emit("start-game", self.id)
        await self.all_expect("game started", None)
        await sketchrace.Turn(self, owner).play()


async def _sketch(context):
    async with context.connected(context.plan.sketch_players) as clients:
        await _OneTurn(context, clients).play()


async def _lose_to_bot(context, client):
    client.handlers["info"] = lambda _: None
    await client.emit("salas:play-bot", {"game": "pica", "level": "hard"})
    await client.expect("salaLista")
    await client.emit("secret", BOT_GAME_SECRET)
    await client.expect("start", None)
    for turn in itertools.count():
        side = turn % 2
        await client.expect("turn", {"yourTurn": side == 0})
        if side == 0:
            with context.timed("move"):
                await client.emit("guess", BOT_GAME_GUESS)
                await client.peek()
        result = (await client.expect("result")).data
        check("whose guess, and which", (result["jugadorId"], result["turno"]), (side, turn // 2 + 1))
        if result["fijas"] == 4:
            ending = (await client.expect("salas:result")).data
            return check("the winning guess", result["intento"], ending["secrets"][1 - side])
    return None
