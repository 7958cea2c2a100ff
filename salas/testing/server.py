"""Stands in for the services. It holds rooms and connections in memory, and the engine decides."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, assert_never

import msgspec

from salas.engine import binary, play, routing, views
from salas.engine.config import EngineConfig
from salas.engine.definition import GameDefinition
from salas.engine.encoding import refusal_texts
from salas.engine.runner import RuleRunner
from salas.engine.state import Callback, RoomState, ServerEvent
from salas.game import Game, definition_of
from salas.refusal import Refusal
from salas.values import Player

ACK = "(ack)"
"""The name under which an ack stands among a client's events."""

Received = tuple[Any, ...]
"""`(event, payload)`, or `(event,)` if there was no payload."""

_START_MS = 1_700_000_000_000
_GRACE_MS = 10_000


@dataclass(frozen=True)
class Match:
    """What a rule passed to `Room.finish_match`."""

    ranks: dict[str, int]
    reason: str
    replay: Any
    rated: bool


@dataclass(eq=False)
class Connection:
    player: Player
    code: str | None = None
    seat: int = -1
    dropped: bool = False
    seen: int = 0
    """The room's revision when the connection dropped."""
    away_until: int = 0
    """When its seat ends, while it is away."""
    wants_rival: bool = False
    """It asked for a quick match, so it queues again if its rival does not stay."""
    events: list[Received] = field(default_factory=list)
    missed: list[Received] = field(default_factory=list)
    views: list[Any] = field(default_factory=list)
    """Every view that it could have asked for."""

    def tell(self, *event: object) -> None:
        (self.missed if self.dropped else self.events).append(event)

    def acknowledge(self, ack: Callback | None) -> None:
        if ack:
            self.tell(ACK, None)

    def receive(self, text: bytes, *, is_ack: bool) -> None:
        self.tell(*([ACK] if is_ack else []), *binary.decode(text))


@dataclass
class StoredRoom:
    state: RoomState = field(default_factory=RoomState)
    revision: int = 0
    pinned: list[bytes] | None = field(default_factory=list)
    connections: dict[int, Connection] = field(default_factory=dict)
    """By seat."""


class MemoryServer:
    def __init__(self, game: Game[Any], config: EngineConfig, away_ms: int) -> None:
        self.rooms: dict[str, StoredRoom] = {}
        self.matches: list[Match] = []
        definition_of(game)  # Raises for a mistake in it.
        self._source = game
        self._config = config
        self._away_ms = away_ms
        self._now = _START_MS
        self._grace_until = 0
        self._queue: list[Connection] = []

    @property
    def _game(self) -> GameDefinition:
        """Frozen anew each time, since a test may register a rule after it has made its arena."""
        return definition_of(self._source)

    # Events

    def receive(self, sender: Connection, event: str, payload: bytes, ack: Callback | None) -> None:
        if route := routing.Namespace([self._game]).route(event, payload, self._config):
            try:
                self._follow(route, sender, event, payload, ack)
            except Refusal as refusal:
                self._refuse(sender, refusal, self._game, ack)
        elif not play.knows_event(self._game, event):
            raise LookupError(f"{self._game.name} has no event {event!r}")
        elif sender.code is not None:
            with self._transaction(sender.code) as runner:
                if seat := runner.room.seat(sender.seat):
                    play.handle_event(runner, seat, event, payload, ack)
        else:
            sender.acknowledge(ack)
        self._pair_queued()

    def _follow(
        self, route: routing.Route, sender: Connection, event: str, payload: bytes, ack: Callback | None
    ) -> None:
        match route:
            case routing.CreateRoom():
                self._join(sender, self._new_code(), event, payload, ack)
            case routing.JoinRoom(_, code, may_create):
                if code not in self.rooms and not may_create:
                    raise self._game.refusal("no_room")
                self._join(sender, code, event, payload, ack)
            case routing.FindRoom(_, none_event):
                self._find_room(sender, none_event, ack)
            case routing.QuickMatch():
                if sender.code is not None:
                    self._leave_on_request(sender)
                self._enqueue(sender)
                sender.acknowledge(ack)
            case routing.CancelQuickMatch():
                self._dequeue(sender)
                sender.tell("salas:cancelled")
                sender.acknowledge(ack)
            case routing.LeaveRoom():
                self._leave_on_request(sender)
                sender.acknowledge(ack)
            case routing.Refuse(game, refusal, fault):
                if fault:
                    raise fault
                self._refuse(sender, refusal, game, ack)
            case _:
                assert_never(route)

    def _refuse(
        self, sender: Connection, refusal: Refusal, game: GameDefinition | None, ack: Callback | None
    ) -> None:
        event, answer = refusal_texts(refusal, game.error_event if game else None, has_callback=bool(ack))
        for text in filter(None, (event, answer)):
            sender.receive(text, is_ack=text is answer)

    # Seats

    def _join(self, sender: Connection, code: str, event: str, payload: bytes, ack: Callback | None) -> None:
        stored = self.rooms.setdefault(code, StoredRoom())
        with self._transaction(code) as runner:
            own = runner.room.seat(sender.seat) if code == sender.code else None
            if own and play.rejoin(runner, own, event, ack):
                return
            seat = play.join(runner, sender.player, event, payload, ack)
            if own:
                self._unbind(sender)
                runner.leave(own.number)
            self._leave(sender)
            if event != play.MATCHED:
                self._dequeue(sender)
            sender.code, sender.seat, stored.connections[seat.number] = code, seat.number, sender

    def drop(self, connection: Connection, *, noticed: bool) -> None:
        code = self._code_of(connection)
        connection.dropped, connection.seen = True, self.rooms[code].revision
        if noticed:
            with self._transaction(code) as runner:
                connection.away_until = self._now + self._away_ms
                runner.set_away(connection.seat, True)

    def resume(self, connection: Connection) -> None:
        with self._transaction(self._code_of(connection)) as runner:
            connection.dropped, connection.away_until = False, 0
            connection.events += connection.missed
            connection.missed = []
            runner.set_away(connection.seat, False)
            runner.resume(connection.seat, connection.seen)

    def disconnect(self, connection: Connection) -> None:
        self._dequeue(connection)
        self._leave(connection)
        self._pair_queued()

    def _leave_on_request(self, connection: Connection) -> None:
        self._leave(connection)
        connection.tell("salas:left", {"reason": "left"})

    def _leave(self, connection: Connection) -> None:
        if connection.code is not None:
            with self._transaction(connection.code) as runner:
                self._unbind(connection)
                runner.leave(connection.seat)

    def _unbind(self, connection: Connection) -> None:
        del self.rooms[self._code_of(connection)].connections[connection.seat]
        connection.code, connection.dropped, connection.away_until = None, False, 0

    def _code_of(self, connection: Connection) -> str:
        if connection.code is None:
            raise RuntimeError(f"{connection.player.id} is in no room")
        return connection.code

    # Matchmaking

    def lobby(self) -> dict[str, bytes]:
        return {code: stored.state.listing for code, stored in self.rooms.items() if stored.state.in_lobby}

    def seat_together(self, connections: Sequence[Connection]) -> None:
        code = self._new_code()
        for connection in connections:
            self._join(connection, code, play.MATCHED, b"null", None)

    def _find_room(self, sender: Connection, none_event: str | None, ack: Callback | None) -> None:
        for code in [code for code in self.lobby() if code != sender.code]:
            with suppress(Refusal):
                return self._join(sender, code, play.FOUND, b"null", ack)
        if none_event is None:
            raise self._game.refusal("none_open")
        sender.tell(none_event, self._game.texts["none_open"])
        return sender.acknowledge(ack)

    def _enqueue(self, connection: Connection) -> None:
        self._dequeue(connection)
        for other in self._queue:
            if connection.player.user and other.player.user == connection.player.user:
                self._dequeue(other)
                other.tell("salas:cancelled")
        self._queue.append(connection)
        connection.wants_rival = True
        connection.tell("salas:queued", {"game": self._game.name})

    def _dequeue(self, connection: Connection) -> None:
        self._queue = [other for other in self._queue if other is not connection]
        connection.wants_rival = False

    def _pair_queued(self) -> None:
        while len(self._queue) >= 2:
            pair, self._queue = self._queue[:2], self._queue[2:]
            code = self._new_code()
            for connection in pair:
                try:
                    self._join(connection, code, play.MATCHED, b"null", None)
                except Refusal as refusal:
                    self._refuse(connection, refusal, self._game, None)
                    connection.tell("salas:cancelled")

    def _new_code(self) -> str:
        while (code := self._game.new_code(self._config.random)) in self.rooms:
            pass
        return code

    # Time

    def advance(self, milliseconds: int) -> None:
        end = self._now + milliseconds
        while (upcoming := min(self._deadlines(), key=lambda item: item[0], default=None)) is not None:
            due, what = upcoming
            if due > end:
                break
            self._now = max(self._now, due)
            if isinstance(what, Connection):
                self.disconnect(what)
            else:
                with self._transaction(what) as runner:
                    play.fire_timers(runner, self._grace_until)
        self._now = end

    def outage(self, milliseconds: int) -> None:
        self._now += milliseconds
        self._grace_until = self._now + _GRACE_MS
        self.advance(0)

    def _deadlines(self) -> Iterator[tuple[int, str | Connection]]:
        """Each room's timers, and then the end of each absent player's seat."""
        for code, stored in self.rooms.items():
            yield from ((due, code) for due in stored.state.timers.values())
        for stored in self.rooms.values():
            away = [connection for connection in stored.connections.values() if connection.away_until]
            yield from ((max(connection.away_until, self._grace_until), connection) for connection in away)

    # Rooms

    def view(self, connection: Connection) -> Any:
        return _view(self._runner(self._code_of(connection)), connection.seat)

    def _runner(self, code: str) -> RuleRunner:
        stored = self.rooms[code]
        return RuleRunner(
            self._game, code, stored.state, self._now, self._config, stored.pinned, stored.revision + 1
        )

    @contextmanager
    def _transaction(self, code: str) -> Iterator[RuleRunner]:
        """One commit: whatever is done to the runner is kept, and delivered."""
        stored, runner = self.rooms[code], self._runner(code)
        try:
            yield runner
            changed = runner.changed
            play.finish(runner)
            self._deliver(stored, runner, changed)
        finally:
            stored.state, stored.pinned = runner.room, runner.pinned
            stored.revision += bool(runner.events)
            if not stored.state.exists:
                del self.rooms[code]
            if runner.faults:
                raise runner.faults[0][1] from None

    def _deliver(self, stored: StoredRoom, runner: RuleRunner, changed: bool) -> None:
        for event in runner.events:
            for seat in event.to:
                if connection := stored.connections.get(seat):
                    self._send(connection, event)
        for seat, connection in stored.connections.items() if changed else ():
            connection.views.append(_view(runner, seat))
        for result in runner.results:
            ranks = {standing.player.id: standing.rank for standing in result.standings}
            self.matches.append(Match(ranks, result.reason, msgspec.json.decode(result.replay), result.rated))

    def _send(self, connection: Connection, event: ServerEvent) -> None:
        if event.dismissal:
            connection.tell("salas:left", {"reason": event.dismissal})
            queues_again = event.dismissal == "no_show" and connection.wants_rival and not connection.dropped
            self._unbind(connection)
            if queues_again:
                self._enqueue(connection)
        elif event.ack is None or event.ack[0] == connection.player.id:
            connection.receive(event.text, is_ack=event.ack is not None)


def _view(runner: RuleRunner, seat: int) -> Any:
    return binary.decode(binary.encode(views.of_room(runner.new_draft(), runner.room.seat(seat))))
