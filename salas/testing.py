"""Play a game with no server, on a virtual clock.

    arena = Arena(game)
    ana = arena.connect("ana")
    ana.send("create")
    arena.advance(30)
    assert ana.take() == [("created", {"code": ana.code}), ("too-late",)]

The rules run on the engine that the server uses, and all that they send passes through JSON. An exception in
a rule, which the server would log and survive, is raised here.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random
from typing import Any

import msgspec

from salas.engine import play, views
from salas.engine.definition import PAYLOAD_ERRORS
from salas.engine.runner import Ack, RuleRunner, bad_payload
from salas.engine.state import EngineConfig, RoomState, ServerEvent, refusal_text
from salas.game import Game
from salas.refusal import Refusal
from salas.room import Room
from salas.values import Player

__all__ = ["ACK", "Arena", "Client", "Match"]

ACK = "(ack)"
"""The name under which an ack stands among a client's events."""

Received = tuple[Any, ...]
"""`(event, payload)`, or `(event,)` if there was no payload."""

_START_MS = 1_700_000_000_000
_HOLD_MS = 10_000


@dataclass(frozen=True)
class Match:
    """What a rule passed to `Room.finish_match`."""

    ranks: dict[str, int]
    reason: str
    replay: Any
    rated: bool


@dataclass
class _Site:
    """A room between two moves."""

    table: RoomState = field(default_factory=RoomState)
    pinned: list[bytes] | None = field(default_factory=list)
    clients: dict[int, "Client"] = field(default_factory=dict)


class Arena:
    """Any number of rooms of one game. `settings` are the operator's choices for it, by name."""

    def __init__(
        self,
        game: Game[Any],
        *,
        seed: int = 0,
        settings: Mapping[str, object] | None = None,
        away_seconds: float = 30,
    ) -> None:
        chosen = {
            name: msgspec.convert(value, game._settings[name].schema, strict=False)
            for name, value in (settings or {}).items()
        }
        self.matches: list[Match] = []
        game._check()
        self._game = game
        self._config = EngineConfig(Random(seed), {game.name: chosen})
        self._away_ms = round(away_seconds * 1000)
        self._now = _START_MS
        self._hold_until = 0
        self._sites: dict[str, _Site] = {}
        self._away: dict[Client, int] = {}

    def connect(self, id: str, *, name: str = "", user: str = "", flags: Iterable[str] = ()) -> "Client":
        return Client(self, Player(id, name, tuple(flags), user))

    @property
    def lobby(self) -> dict[str, Any]:
        """The details of each room that is open to strangers, by code, oldest first."""
        open_rooms = [code for code in self._sites if play.is_open(self._runner(code))]
        return {code: msgspec.json.decode(self._sites[code].table.listing) for code in open_rooms}

    def quick_match(self, *clients: "Client") -> None:
        """Seat clients in a new room, as the matchmaker does with a pair."""
        code = self._new_code()
        for client in clients:
            self._enter(client, code, play.MATCHED, b"null", None)

    def advance(self, seconds: float) -> None:
        """Let time pass. Each timer fires at its exact moment, and so does each bot."""
        end = self._now + round(seconds * 1000)
        while True:
            timers = [(due, code) for code, site in self._sites.items() for due in site.table.timers.values()]
            seats = [(max(due, self._hold_until), client) for client, due in self._away.items()]
            upcoming: list[tuple[int, str | Client]] = [*timers, *seats]
            due, what = min(upcoming, key=lambda item: item[0], default=(end + 1, ""))
            if due > end:
                break
            self._now = max(self._now, due)
            if isinstance(what, Client):
                what.leave()
            else:
                with self._open(what) as runner:
                    play.fire_timers(runner, self._hold_until)
        self._now = end

    def outage(self, seconds: float) -> None:
        """Let time pass with the server down. For 10 s afterwards, only `pacing` timers fire."""
        self._now += round(seconds * 1000)
        self._hold_until = self._now + _HOLD_MS
        self.advance(0)

    def _receive(self, client: "Client", event: str, payload: bytes, ack: Ack) -> None:
        if play.knows_entry(self._game, event):
            try:
                self._route(client, event, payload, ack)
            except Refusal as refusal:
                text, is_ack = refusal_text(
                    self._game._error_event, refusal.code, refusal.message, has_callback=bool(ack)
                )
                client._hear(ServerEvent([], text, ack if is_ack else None))
        elif not play.knows_event(self._game, event):
            raise LookupError(f"{self._game.name} has no event {event!r}")
        elif client.code is not None:
            with self._open(client.code) as runner:
                if seat := runner.seat(client._seat):
                    play.act(runner, seat, event, payload, ack)

    def _route(self, client: "Client", event: str, payload: bytes, ack: Ack) -> None:
        """Find the room that an entry event means, and go in."""
        game, entry = self._game, self._game._entries.get(event)
        if entry and entry.rule is None:
            if found := [code for code in self.lobby if code != client.code]:
                return self._enter(client, found[0], play.FOUND, payload, ack)
            if not entry.none_event:
                raise game.refusal("none_open")
            return client._hear(
                ServerEvent([], msgspec.json.encode((entry.none_event, game._texts["none_open"])))
            )
        try:
            if event == play.WATCH:
                code = game._read_code(msgspec.json.encode(msgspec.json.decode(payload)["code"]))
            elif entry and entry.locate:
                code = entry.locate(payload)
            else:
                return self._enter(client, self._new_code(), event, payload, ack)
        except PAYLOAD_ERRORS as error:
            raise bad_payload(game, error) from None
        if code not in self._sites and not (entry and entry.creates):
            raise game.refusal("no_room")
        return self._enter(client, code, event, payload, ack)

    def _enter(self, client: "Client", code: str, event: str, payload: bytes, ack: Ack) -> None:
        site = self._sites.setdefault(code, _Site())
        with self._open(code) as runner:
            own = runner.seat(client._seat) if code == client.code else None
            if own and play.reenter(runner, own, event, ack):
                return
            seat = play.enter(runner, client._player, event, payload, ack)
            if own:
                client._stand_up()
                runner.leave(own.number)
            client.leave()
            client.code, client._seat, site.clients[seat.number] = code, seat.number, client

    def _new_code(self) -> str:
        while (code := self._game._new_code(self._config.random)) in self._sites:
            pass
        return code

    def _runner(self, code: str) -> RuleRunner:
        site = self._sites[code]
        return RuleRunner(self._game, code, site.table, self._now, self._config, site.pinned)

    @contextmanager
    def _open(self, code: str) -> Iterator[RuleRunner]:
        """One commit: whatever is done to the referee is kept, and delivered."""
        site, runner = self._sites[code], self._runner(code)
        try:
            yield runner
            changed = runner.changed
            play.settle(runner)
            self._deliver(site, runner, changed)
        finally:
            site.table, site.pinned = runner.table, runner.pinned
            if not site.table.state:
                del self._sites[code]
            if runner.faults:
                raise runner.faults[0] from None

    def _deliver(self, site: _Site, runner: RuleRunner, changed: bool) -> None:
        for event in runner.events:
            for number in event.to:
                if client := site.clients.get(number):
                    client._hear(event)
        for seat in runner.table.seats if changed else ():
            if client := site.clients.get(seat.number):
                client._views.append(msgspec.json.encode(views.of_room(Room(runner), seat)))
        for result in runner.results:
            ranks = {standing.player.id: standing.rank for standing in result.standings}
            self.matches.append(Match(ranks, result.reason, msgspec.json.decode(result.replay), result.rated))


class Client:
    """One connection. Made by `Arena.connect`."""

    def __init__(self, arena: Arena, player: Player) -> None:
        self.id = player.id
        self.code: str | None = None
        """The room that it is in."""
        self.events: list[Received] = []
        """All that it has received."""
        self._arena = arena
        self._player = player
        self._seat = -1
        self._taken = 0
        self._missed: list[Received] = []
        self._views: list[bytes] = []

    def send(self, event: str, payload: object = None, *, ack: bool = False) -> None:
        """Send an event of the game, or a room's `salas:*` event. With `ack`, it carries a callback."""
        if self in self._arena._away:
            raise RuntimeError(f"{self.id} is away, and cannot send")
        self._arena._receive(self, event, msgspec.json.encode(payload), (self.id, 0) if ack else None)

    def take(self) -> list[Received]:
        """The events that have come since the last call."""
        fresh, self._taken = self.events[self._taken :], len(self.events)
        return fresh

    def payloads(self, event: str) -> list[Any]:
        """The payload of each `event` that it has received."""
        return [rest[0] if rest else None for name, *rest in self.events if name == event]

    @property
    def view(self) -> Any:
        """What `salas:view` would answer now. The game's own view is under `state`."""
        runner = self._arena._runner(self._room())
        return msgspec.json.decode(msgspec.json.encode(views.of_room(Room(runner), runner.seat(self._seat))))

    def assert_never_saw(self, secret: object) -> None:
        """Fail if `secret` was in an event sent to this client, or in any view that it could have had.

        A string is found inside longer strings, in any letter case, and a number as a word in them.
        """
        wanted = msgspec.json.decode(msgspec.json.encode(secret))
        payloads = [(event[0], part) for event in self.events + self._missed for part in event]
        for name, payload in payloads + [("its view", msgspec.json.decode(view)) for view in self._views]:
            if _holds(payload, wanted):
                raise AssertionError(f"{self.id} saw {secret!r} in {name}: {payload!r}")

    def drop(self) -> None:
        """Lose the connection. The seat is kept for the arena's `away_seconds`."""
        self._arena._away[self] = self._arena._now + self._arena._away_ms
        with self._arena._open(self._room()) as runner:
            runner.set_away(self._seat, True)

    def come_back(self) -> None:
        """Recover the connection, and receive what was missed."""
        with self._arena._open(self._room()) as runner:
            del self._arena._away[self]
            self.events += self._missed
            self._missed = []
            runner.set_away(self._seat, False)

    def leave(self) -> None:
        """Give up the seat, as by disconnecting on purpose."""
        if self.code is not None:
            with self._arena._open(self.code) as runner:
                self._stand_up()
                runner.leave(self._seat)

    def _room(self) -> str:
        if self.code is None:
            raise RuntimeError(f"{self.id} is in no room")
        return self.code

    def _stand_up(self) -> None:
        del self._arena._sites[self._room()].clients[self._seat]
        self._arena._away.pop(self, None)
        self.code = None

    def _hear(self, event: ServerEvent) -> None:
        inbox = self._missed if self in self._arena._away else self.events
        if event.dismissal:
            inbox.append(("salas:left", {"reason": event.dismissal}))
            self._stand_up()
        elif event.ack is None:
            inbox.append(tuple(msgspec.json.decode(event.text)))
        elif event.ack[0] == self.id:
            inbox.append((ACK, *msgspec.json.decode(event.text)))


def _holds(value: object, wanted: object) -> bool:
    if isinstance(value, dict | list):
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        return value == wanted or any(_holds(part, wanted) for part in parts)
    if isinstance(value, str) and isinstance(wanted, str):
        return wanted.casefold() in value.casefold()
    if isinstance(value, str) and type(wanted) in (int, float):
        return bool(re.search(rf"(?<![\w.]){re.escape(str(wanted))}(?!\w|\.\d)", value))
    return str(value) == str(wanted) or (
        value == wanted and isinstance(value, bool) == isinstance(wanted, bool)
    )
