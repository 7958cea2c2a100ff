"""Runs one room's rules at one instant.

Invariants:
- A rule works on a draft. It takes effect whole, or if it raises, not at all.
- An event's audience is fixed when it is sent.
- A room with no people playing in it is closed.
"""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from salas.engine.definition import PAYLOAD_ERRORS, Rule
from salas.engine.state import EngineConfig, Result, RoomState, Seat, ServerEvent, refusal_text
from salas.game import Game
from salas.refusal import Refusal
from salas.room import Room
from salas.values import Player

Ack = tuple[str, int] | None
_encode_state = msgspec.msgpack.Encoder().encode


class RuleRunner:
    """Takes a table, and after any number of calls holds the new table and all that the rules produced."""

    def __init__(
        self,
        game: Game[Any],
        code: str,
        table: RoomState,
        now: int,
        config: EngineConfig,
        pinned: list[bytes] | None,
    ) -> None:
        self.game = game
        self.code = code
        self.table = table
        self.now = now
        self.config = config
        self.pinned = pinned
        """All pinned events, or None if the caller has not loaded them."""
        self.new_pins: list[bytes] = []
        self.unpinned = False
        self.events: list[ServerEvent] = []
        self.results: list[Result] = []
        self.refused: list[str] = []
        self.faults: list[Exception] = []
        self.changed = False
        """Whether someone's view may be different now."""
        self.crowded = False
        """Set by the caller while the room's log has no space to spare for copies of the pinned events."""

    def seat(self, number: int) -> Seat | None:
        for seat in self.table.seats:
            if seat.number == number:
                return seat
        return None

    def run(
        self, rule: Callable[..., None], *arguments: object, ack: Ack = None, relay: bool = False
    ) -> None:
        """Run `rule(room, *arguments)` as one transaction. Whatever goes wrong is raised as a Refusal."""
        try:
            room: Room[Any] = Room(self, ack)
            rule(room, *arguments)
            before, table = self.table, room._table
            table.state = _encode_state(room.state)
            if table.state != before.state:
                # A state that does not match its type must fail now, and not on every move to come.
                self.game._decode_state(table.state)
            # Moves get twice the room that relayed input does, so that a full canvas does not end the game.
            if table.size > self.config.max_room_bytes * (1 if relay else 2) and table.size > before.size:
                raise self.game.refusal("room_bytes")
        except Refusal as refusal:
            self.refused.append(refusal.code)
            raise
        except Exception as fault:
            self.faults.append(fault)
            raise self.game.refusal("rule_error") from fault
        self.table = table
        self.events += room._events
        self.results += room._results
        if not self.changed and not relay:
            self.changed = table.state != before.state or self._outline(table) != self._outline(before)
        if room._unpinned:
            self._unpin()
        if room._pins:
            self.new_pins += room._pins
            if self.pinned is not None:
                self.pinned = [*self.pinned, *room._pins]

    def _outline(self, table: RoomState) -> object:
        """What a view can show besides the state. A tick that only sets the next tick changes none of it."""
        rules = self.game._timers
        deadlines = {
            timer: due
            for timer, due in table.timers.items()
            if not (rule := rules.get(timer.partition("/")[0])) or not rule.pacing
        }
        return table.phase, table.seats, table.rematch, deadlines

    def call(self, room: Room[Any], rule: Rule, player: Player, payload: bytes) -> None:
        """Call a game's rule with its payload decoded."""
        if rule.decode is None:
            return rule.function(room, player)
        try:
            value = rule.decode(payload)
        except PAYLOAD_ERRORS as error:
            raise bad_payload(self.game, error) from None
        return rule.function(room, player, value)

    def enter(
        self, player: Player, rule: Callable[[Room[Any]], None], ack: Ack, *, spectator: bool = False
    ) -> Seat:
        """Seat a player, unless `rule` refuses."""
        seat = Seat(self.table.next_seat, player, spectator)

        def sit_down(room: Room[Any]) -> None:
            room._table.seats += (seat,)
            room._table.next_seat += 1
            rule(room)

        self.run(sit_down, ack=ack)
        return seat

    def attempt(
        self, seat: Seat, rule: Callable[..., None], *arguments: object, ack: Ack = None, relay: bool = False
    ) -> None:
        """Run a rule for a seated player, who is told if it refuses."""
        try:
            self.run(rule, *arguments, ack=ack, relay=relay)
        except Refusal as refusal:
            self.tell([seat.number], refusal, ack)

    def tell(self, seats: list[int], refusal: Refusal, ack: Ack = None) -> None:
        self.events.append(self.refusal_event(seats, refusal, ack))

    def refusal_event(self, seats: list[int], refusal: Refusal, ack: Ack = None) -> ServerEvent:
        text, is_ack = refusal_text(
            self.game._error_event, refusal.code, refusal.message, has_callback=ack is not None
        )
        return ServerEvent(seats, text, ack if is_ack else None)

    def notify(self, hook: Callable[..., None] | None, *arguments: object) -> None:
        """Run a rule that has nobody to refuse, so that a refusal is a fault like any other."""
        try:
            if hook:
                self.run(hook, *arguments)
        except Refusal as refusal:
            if refusal.code != "rule_error":
                self.faults.append(refusal)

    def set_away(self, number: int, away: bool) -> None:
        seat = self.seat(number)
        if seat is None or seat.player.away == away:
            return
        player = replace(seat.player, away=away)
        self.table.seats = tuple(replace(s, player=player) if s is seat else s for s in self.table.seats)
        if not seat.spectator:
            self.changed = True
            self.notify(self.game._hooks.away if away else self.game._hooks.back, player)

    def leave(self, number: int) -> None:
        seat = self.seat(number)
        if seat is None:
            return
        self.table.unseat(seat)
        self.changed = True
        if not seat.spectator:
            self.notify(self.game._hooks.leave, seat.player)

    def dismiss(self, number: int, code: str) -> None:
        """End a seat from the server's side, and tell its holder why."""
        self.tell([number], self.game.refusal(code))
        self.events.append(ServerEvent([number], b"", dismissal=code))
        self.leave(number)

    def close(self, code: str) -> None:
        """End the room, and tell whoever is still in it why."""
        for spectators, reason in ((False, code), (True, "room_closed")):
            if seats := [seat.number for seat in self.table.seats if seat.spectator == spectators]:
                self.tell(seats, self.game.refusal(reason))
                self.events.append(ServerEvent(seats, b"", dismissal=reason))
        self.table = RoomState(next_seat=self.table.next_seat)
        self._unpin()

    def close_if_deserted(self) -> None:
        for seat in self.table.seats:
            if not seat.spectator and not seat.player.bot:
                return
        if self.table.state:
            self.close("room_closed")

    def _unpin(self) -> None:
        self.pinned, self.new_pins, self.unpinned = [], [], True


def bad_payload(game: Game[Any], error: Exception) -> Refusal:
    refusal = game.refusal("bad_payload")
    return Refusal(f"{refusal.message}: {str(error)[:200]}", refusal.code)
