"""Stands in for the services. It holds rooms and connections in memory, and the engine decides."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, assert_never
from weakref import WeakSet

import msgspec

from salas.engine import (
    absence,
    attach,
    binary,
    clock,
    deposits,
    matched,
    play,
    reservations,
    routing,
    tasks,
    versions,
    views,
)
from salas.engine.config import EngineConfig
from salas.engine.definition import GameDefinition
from salas.engine.encoding import CODES_FLAG, refusal_texts
from salas.engine.matching import Placement
from salas.engine.runner import RuleRunner
from salas.engine.state import Callback, Closed, CloseReason, Seat, ServerEvent
from salas.game import Game, definition_of
from salas.refusal import Refusal, TaskError
from salas.testing import declarations
from salas.testing.queue import MemoryQueue
from salas.testing.values import ClosedRoom, Connection, Match, Notification, StoredRoom
from salas.testing.work import MemoryWork, Unsettled, Waiting

_START_MS = 1_700_000_000_000
_DISMISSALS = {"idle": "room_idle", "quarantined": "room_failed"}


class MemoryServer:
    def __init__(self, game: Game[Any], config: EngineConfig, away_ms: int, work: MemoryWork) -> None:
        self.rooms: dict[str, StoredRoom] = {}
        self.work = work
        self.connections: WeakSet[Connection] = WeakSet()
        self.closed: list[ClosedRoom] = []
        self.matches: list[Match] = []
        self.notifications: list[Notification] = []
        self.deploy(game)
        self.keeps_views = True
        self._config = config
        self._away_ms = away_ms
        self.now = _START_MS
        self._queue = MemoryQueue()

    def deploy(self, game: Game[Any]) -> None:
        definition_of(game)  # Raises for a mistake in it.
        self._source = game
        self._frozen: GameDefinition | None = None

    def configure(self, **choices: Any) -> None:
        self._config = replace(self._config, **choices)

    def freeze(self) -> None:
        """For speed. Until then, a test may register a rule after it has made its arena."""
        self._frozen = definition_of(self._source)

    @property
    def game(self) -> GameDefinition:
        return self._frozen or definition_of(self._source)

    # Events

    def receive(self, sender: Connection, event: str, payload: bytes, ack: Callback | None) -> None:
        if route := routing.Namespace([self.game]).route(event, payload, self._config):
            try:
                self._follow(route, sender, event, payload, ack)
            except Refusal as refusal:
                self._refuse(sender, refusal, self.game, ack)
        elif not play.knows_event(self.game, event):
            raise LookupError(f"{self.game.name} has no event {event!r}")
        elif sender.code is not None:
            with self.transaction(sender.code) as runner:
                if seat := runner.room.seat(sender.seat):
                    play.handle_event(runner, seat, event, payload, ack)
                    declarations.check_answer(runner, event, ack)
        else:
            sender.acknowledge(ack)
        self._catch_up()

    def _follow(
        self, route: routing.Route, sender: Connection, event: str, payload: bytes, ack: Callback | None
    ) -> None:
        match route:
            case routing.CreateRoom():
                self._join(sender, self._new_code(), event, payload, ack)
            case routing.JoinRoom(_, code, may_create):
                if code not in self.rooms and not may_create:
                    raise self.game.refusal("no_room")
                self._join(sender, code, event, payload, ack)
            case routing.FindRoom(_, none_event):
                self._find_room(sender, none_event, ack)
            case routing.QuickMatch():
                if sender.code is not None:
                    self._step_out(sender)
                    sender.tell("salas:left", {"reason": "left"})
                self._enqueue(sender, route, self.now)
                sender.acknowledge(ack)
            case routing.CancelQuickMatch():
                self._queue.remove(sender)
                sender.tell("salas:cancelled")
                sender.acknowledge(ack)
            case routing.LeaveRoom():
                self._leave(sender)
                sender.tell("salas:left", {"reason": "left"})
                sender.acknowledge(ack)
            case routing.ListRooms():
                sender.tell(routing.ROOMS, {"items": self._rooms_of(sender.player.user)})
                sender.acknowledge(ack)
            case routing.ListBalances():
                sender.tell(routing.BALANCES, {"items": self.balances_of(sender.player.user)})
                sender.acknowledge(ack)
            case routing.Invite(_, user):
                self._join(sender, code := self._new_code(), event, route.payload, ack)
                self._keep_reserved_seats(code)
                for connection in list(self.connections):
                    if connection.player.user == user:
                        self._tell_of_invitations(connection, [code])
            case routing.Decline(_, code):
                if code in self.rooms:
                    with self.transaction(code) as runner:
                        reservations.decline(runner, sender.player.user)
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
        error_event, wants_codes = game.error_event if game else None, CODES_FLAG in sender.player.flags
        event, answer = refusal_texts(refusal, error_event, has_callback=bool(ack), wants_codes=wants_codes)
        for text in filter(None, (event, answer)):
            sender.receive(text, is_ack=text is answer)

    def connect(self, connection: Connection) -> None:
        self.connections.add(connection)
        self._tell_of_invitations(connection, list(self.rooms))

    def _tell_of_invitations(self, connection: Connection, codes: Sequence[str]) -> None:
        for code in codes:
            room = self.rooms[code].state
            if inviter := reservations.inviter_of(room, connection.player.user):
                invited = {"game": self.game.name, "code": code, "mode": room.mode or None}
                connection.tell(routing.INVITED, invited | {"from": inviter.user, "name": inviter.name})

    # Seats

    def _join(self, sender: Connection, code: str, event: str, payload: bytes, ack: Callback | None) -> None:
        stored = self.rooms.setdefault(code, StoredRoom())
        with self.transaction(code) as runner:
            own = runner.room.seat(sender.seat) if code == sender.code else None
            if held := attach.seat_of_user(runner, sender.player, event, own.number if own else None):
                self._take_back(runner, sender, held, event, ack)
                return
            if own and play.rejoin(runner, own, event, ack):
                return
            seat = play.join(runner, sender.player, event, payload, ack)
            if own:
                self._unbind(sender)
                runner.leave(own.number)
            self._step_out(sender)
            if event != play.MATCHED:
                self._queue.remove(sender)
            sender.code, sender.seat, stored.connections[seat.number] = code, seat.number, sender

    def _take_back(
        self, runner: RuleRunner, sender: Connection, seat: Seat, event: str, ack: Callback | None
    ) -> None:
        stored = self.rooms[runner.code]
        if (holder := stored.connections[seat.number]) is not sender:
            holder.tell("salas:displaced")
            self._unbind(holder)
            if sender.code == runner.code:
                self._unbind(sender)
                runner.leave(sender.seat)
            self._step_out(sender)
            self._queue.remove(sender)
            sender.code, sender.seat, stored.connections[seat.number] = runner.code, seat.number, sender
            attach.attach(runner, seat.number, holder.seen, sender.player)
        attach.welcome_back(runner, seat.number, event, ack)

    def _rooms_of(self, user: str) -> list[dict[str, str]]:
        return [
            {"game": self.game.name, "code": code, "phase": stored.state.phase or self.game.phases[0]}
            for code, stored in reversed(self.rooms.items())
            if stored.state.seats_of(user) and not reservations.inviter_of(stored.state, user)
        ]

    def drop(self, connection: Connection, *, noticed: bool) -> None:
        code = self._code_of(connection)
        connection.dropped, connection.seen = True, self.rooms[code].revision
        if noticed:
            with self.transaction(code) as runner:
                connection.away_until = self.now + self._away_time(code, runner.room.seat(connection.seat))
                runner.set_away(connection.seat, True)

    def resume(self, connection: Connection) -> None:
        with self.transaction(self._code_of(connection)) as runner:
            connection.dropped, connection.away_until = False, 0
            connection.events += connection.missed
            connection.missed, connection.shown = [], ()
            attach.attach(runner, connection.seat, connection.seen)
            if (seat := runner.room.seat(connection.seat)) and views.is_pushed_to(seat):
                views.push(runner, [seat], None)

    def disconnect(self, connection: Connection) -> None:
        self._queue.remove(connection)
        self._step_out(connection)
        self._catch_up()

    def _step_out(self, connection: Connection) -> None:
        """Leave the room, unless its game keeps the seat for the user."""
        if (code := connection.code) is None:
            return
        seat = self.rooms[code].state.seat(connection.seat)
        if seat and absence.is_kept_for_user(self.game, seat):
            self._unbind(connection)
            self.drop(self._stand_in(code, seat), noticed=True)
        else:
            self._leave(connection)

    def _stand_in(self, code: str, seat: Seat) -> Connection:
        """Holds a seat that no client has."""
        absent = self.rooms[code].connections[seat.number] = Connection(seat.player, code, seat.number, True)
        return absent

    def _away_time(self, code: str, seat: Seat | None) -> int:
        return absence.away_ms(self.game, self._config, self.rooms[code].state, seat, self._away_ms)

    def _leave(self, connection: Connection) -> None:
        if connection.code is not None:
            with self.transaction(connection.code) as runner:
                self._unbind(connection)
                runner.leave(connection.seat)

    def _unbind(self, connection: Connection) -> None:
        del self.rooms[self._code_of(connection)].connections[connection.seat]
        connection.code, connection.dropped, connection.away_until = None, False, 0

    def _code_of(self, connection: Connection) -> str:
        if connection.code is None:
            raise RuntimeError(f"{connection.player.id} is in no room")
        return connection.code

    # The backend

    def open_room(self, reservation: reservations.Reservation) -> str:
        self.rooms[code := self._new_code()] = StoredRoom()
        try:
            with self.transaction(code) as runner:
                reservations.open_room(runner, reservation)
        finally:
            self._keep_reserved_seats(code)
        self._catch_up()
        return code

    def _keep_reserved_seats(self, code: str) -> None:
        room = self.rooms.get(code, StoredRoom()).state
        for seat in room.seats:
            if seat.player.id in room.unarrived:
                wait = max(self._away_time(code, seat), absence.RESERVATION_MS)
                self._stand_in(code, seat).away_until = self.now + wait

    def send_to_room(self, code: str, event: str, payload: bytes) -> None:
        with self.transaction(code) as runner:
            reservations.handle_event(runner, event, payload)
        self._catch_up()

    def close(self, code: str, reason: CloseReason) -> None:
        with self.transaction(code) as runner:
            runner.close(_DISMISSALS.get(reason, "room_closed"), reason)
        self._catch_up()

    # Tasks and funds

    def balances_of(self, user: str) -> dict[str, int]:
        return {
            asset: amount for (owner, asset), amount in sorted(self.work.balances.items()) if owner == user
        }

    def run_task(self, waiting: Waiting) -> bytes | Exception:
        return self.work.run(self.game, self._config, waiting.task)

    def end_task(self, waiting: Waiting, outcome: bytes | Exception) -> None:
        """An exception that no rule takes is raised."""
        del self.work.tasks[waiting.task.id]
        is_failure = isinstance(outcome, Exception) and not isinstance(outcome, TaskError)
        if is_failure and waiting.task.name not in self.game.task_errors:
            assert isinstance(outcome, Exception)
            raise outcome
        if waiting.code in self.rooms:
            told = outcome if isinstance(outcome, bytes | TaskError) else tasks.error_of(outcome)
            with self.transaction(waiting.code) as runner:
                tasks.take_outcome(runner, waiting.task.id, told)
        self._catch_up()

    def _try_task(self, waiting: Waiting) -> None:
        outcome, rule = self.run_task(waiting), tasks.rule_of(self.game, waiting.task.name)
        if isinstance(outcome, bytes | TaskError | Refusal) or not rule or waiting.attempt == rule.retries:
            return self.end_task(waiting, outcome)
        waiting.due = self.now + round(tasks.retry_seconds(waiting.attempt) * 1000) + (self.work.task_ms or 0)
        waiting.attempt += 1
        return None

    def _settle(self, unsettled: Unsettled) -> None:
        escrow = self.work.settle(unsettled)
        if not unsettled.statement.closed:
            with self.transaction(unsettled.code) as runner:
                deposits.take_settlement(runner, escrow.id, escrow.last, escrow.accepted)

    def _catch_up(self) -> None:
        """What the other services do in no time."""
        self._pair_queued()
        while due := [each for each in self.work.statements.values() if each.due <= self.now]:
            self._settle(due[0])

    # Matchmaking

    def lobby(self) -> dict[str, bytes]:
        return {code: stored.state.listing for code, stored in self.rooms.items() if stored.state.in_lobby}

    def seat_together(self, connections: Sequence[Connection]) -> None:
        code, mode = self._new_code(), next(iter(self.game.modes.values()), None)
        for number, connection in enumerate(connections):
            team = number % mode.table.teams if mode and mode.table.teams else None
            placement = Placement(
                mode.name if mode else "", max(len(connections), mode.table.least if mode else 2), team
            )
            self._join(connection, code, play.MATCHED, msgspec.json.encode(placement), None)

    def _find_room(self, sender: Connection, none_event: str | None, ack: Callback | None) -> None:
        for code in [code for code in self.lobby() if code != sender.code]:
            with suppress(Refusal):
                return self._join(sender, code, play.FOUND, b"null", ack)
        if none_event is None:
            raise self.game.refusal("none_open")
        sender.tell(none_event, self.game.texts["none_open"])
        return sender.acknowledge(ack)

    def _enqueue(self, connection: Connection, search: routing.QuickMatch, since: int) -> None:
        self._queue.add(connection, search, since, self.now)
        connection.tell("salas:queued", search.description)

    def _pair_queued(self) -> None:
        while table := self._queue.take_table(self.now):
            code = self._new_code()
            for connection, placement in table:
                try:
                    self._join(connection, code, play.MATCHED, msgspec.json.encode(placement), None)
                except Refusal as refusal:
                    self._refuse(connection, refusal, self.game, None)
                    connection.tell("salas:cancelled")

    def _new_code(self) -> str:
        while (code := self.game.new_code(self._config.random)) in self.rooms:
            pass
        return code

    # Time

    def advance(self, milliseconds: int) -> None:
        end = self.now + milliseconds
        while (upcoming := min(self._deadlines(), key=lambda item: item[0], default=None)) is not None:
            due, what = upcoming
            if due > end:
                break
            self.now = max(self.now, due)
            if isinstance(what, Connection):
                self._leave(what)
            elif isinstance(what, Waiting):
                self._try_task(what)
            elif what:
                with self.transaction(what) as runner:
                    play.fire_timers(runner, self.now)
            self._catch_up()
        self.now = end

    def until_next_deadline(self) -> int | None:
        return min((max(0, due - self.now) for due, _ in self._deadlines()), default=None)

    def outage(self, milliseconds: int) -> None:
        self.now += milliseconds
        grace = self.now + clock.GRACE_MS
        for code, stored in list(self.rooms.items()):
            away = [connection for connection in stored.connections.values() if connection.away_until]
            for connection in away:
                connection.away_until = max(connection.away_until + milliseconds, grace)
            with self.transaction(code) as runner:
                clock.put_off(runner, milliseconds, grace if away else 0)
        self.advance(0)

    def _deadlines(self) -> Iterator[tuple[int, str | Connection | Waiting | None]]:
        """Each room's timers, the ends of absent players' seats and of a wait in the queue, and slow work."""
        yield from ((each.due, each) for each in self.work.tasks.values() if each.due is not None)
        yield from ((each.due, None) for each in self.work.statements.values())
        for code, stored in self.rooms.items():
            yield from ((due, code) for due in stored.state.timers.values())
        for stored in self.rooms.values():
            away = [connection for connection in stored.connections.values() if connection.away_until]
            yield from ((connection.away_until, connection) for connection in away)
        if chance := self._queue.next_chance(self.now):
            yield chance, None

    # Rooms

    def restore(self, code: str, room: StoredRoom, now: int) -> None:
        self.rooms[code], self.now = room, now
        self.work.restore(code, room.state)

    def view(self, connection: Connection) -> Any:
        return _view(self.runner(self._code_of(connection)), connection.seat)

    def runner(self, code: str) -> RuleRunner:
        stored = self.rooms[code]
        if not versions.is_current(self.game, stored.state):
            versions.upgrade(self.game, stored.state)
        return RuleRunner(
            self.game, code, stored.state, self.now, self._config, stored.pinned, stored.revision + 1
        )

    @contextmanager
    def transaction(self, code: str) -> Iterator[RuleRunner]:
        """One commit: whatever is done to the runner is kept, and delivered."""
        stored, runner = self.rooms[code], self.runner(code)
        try:
            with self.work.limits.rules():
                yield runner
                changed = runner.changed
                if play.finish(runner):
                    views.push_to_all(runner)
            self._deliver(stored, runner, changed)
            declarations.check_sent(runner.game, runner.events)
            for invariant in (
                runner.game.invariants if runner.room.exists and not runner.room.is_gathering else ()
            ):
                invariant(runner.new_draft())
        finally:
            self.work.collect(runner)
            self.closed += [ClosedRoom(code, each.reason) for each in runner.work if isinstance(each, Closed)]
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
        for seat, connection in stored.connections.items() if changed and self.keeps_views else ():
            connection.views.append(_view(runner, seat))
        for result in runner.results:
            ranks = {standing.player.id: standing.rank for standing in result.standings}
            self.matches.append(Match(ranks, result.reason, msgspec.json.decode(result.replay), result.rated))
        for notification in runner.notifications:
            to, payload = [player.id for player in notification.players], notification.payload
            self.notifications.append(Notification(to, notification.event, msgspec.json.decode(payload)))

    def _send(self, connection: Connection, event: ServerEvent) -> None:
        if event.dismissal:
            connection.tell("salas:left", {"reason": event.dismissal})
            search = event.dismissal in matched.CALLED_OFF and not connection.dropped and connection.search
            self._unbind(connection)
            if search:
                self._enqueue(connection, *search)
        elif event.view:
            connection.show(event.view)
        elif event.ack is None or event.ack[0] == connection.player.id:
            connection.receive(event.text, is_ack=event.ack is not None)


def _view(runner: RuleRunner, seat: int) -> Any:
    return binary.decode(binary.encode(views.of_room(runner.new_draft(), runner.room.seat(seat))))
