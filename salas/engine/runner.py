"""Runs one room's rules at one instant.

Invariants:
- A rule works on a draft. It takes effect whole, or if it raises, not at all.
- An event's audience is fixed when it is sent.
- A room with no people playing in it is closed.
"""

import hmac
from collections.abc import Callable, Sequence
from traceback import walk_tb
from typing import Any, cast

import msgspec
from msgspec.structs import replace

from salas.engine import turns, versions
from salas.engine.config import EngineConfig
from salas.engine.definition import EventRule, GameDefinition, Hook
from salas.engine.draft import Draft
from salas.engine.encoding import CODES_FLAG, PAYLOAD_ERRORS
from salas.engine.state import (
    Callback,
    Closed,
    CloseReason,
    Notification,
    Result,
    RoomState,
    Seat,
    ServerEvent,
    Standing,
    Work,
    abandoned,
)
from salas.refusal import Refusal
from salas.room import Room, draft_of
from salas.values import Player

MAX_TIMERS = 10_000
TAKEOVER_TIMER = "salas:takeover"

_encode_state = msgspec.msgpack.Encoder().encode


def call_rule(room: Room[Any], rule: EventRule, player: Player, payload: bytes) -> None:
    """Call a game's rule with its payload decoded."""
    if rule.needs_turn and not turns.is_on_turn(draft_of(room).room, player.id):
        raise draft_of(room).game.refusal("not_your_turn")
    if rule.decode is None:
        return rule.function(room, player)
    return rule.function(room, player, decode_payload(room, rule.decode, payload))


def decode_payload(room: Room[Any], decode: Callable[[bytes], Any], payload: bytes) -> Any:
    try:
        return decode(payload)
    except PAYLOAD_ERRORS as error:
        raise draft_of(room).game.bad_payload(error) from None


def _side(player: Player) -> str | int:
    return player.id if player.team is None else player.team


def _forfeit(room: Room[Any], loser: Player) -> None:
    players = (*draft_of(room).room.departed, *room.players.values())
    winners = {_side(player) for player in room.players.values()} - {_side(loser)}
    room.finish_match({player.id: 1 if _side(player) in winners else 2 for player in players}, "forfeit")


def _allow(_rule: str) -> None:
    pass


class RuleRunner(msgspec.Struct):
    """Takes a room, and after any number of calls holds its new state and all that the rules produced."""

    game: GameDefinition
    code: str
    room: RoomState
    now: int
    config: EngineConfig
    pinned: list[bytes] | None
    """All pinned events, or None if the caller has not loaded them."""
    revision: int = 0
    """The number that the commit of these rules' events will have."""
    before_rule: Callable[[str], None] = _allow
    """Is told the name of each rule that is about to run. If it raises, that is the rule's fault."""
    failure_key: bytes = b""
    """With one, a fault has an id, which its player is told."""
    may_copy_pins: bool = True
    """The caller clears this while the room's log has no space for copies of the pinned events."""
    initial: RoomState = cast(RoomState, None)
    """The room as it was before any of these rules."""

    events: list[ServerEvent] = []
    results: list[Result] = []
    notifications: list[Notification] = []
    work: list[Work] = []
    new_pins: list[bytes] = []
    unpinned: bool = False
    refusal_codes: list[str] = []
    last_refused: tuple[Callback | None, Refusal] | None = None
    """The latest refusal to be sent, with the callback that it answered."""
    faults: list[tuple[str, Exception]] = []
    """The exceptions that rules have raised, each with the rule's name."""
    failed_timer: str = ""
    """A timer whose rule has failed, and which will fire again."""
    changed: bool = False
    """Whether someone's view may be different now."""
    closes: bool = False
    """Whether a rule has asked for the room to be closed."""
    timer_due: int = 0
    """When the first of the game's timers that have fired was due."""
    _forfeits: list[int] = []
    """The positions of the results that came from someone's leaving."""

    def __post_init__(self) -> None:
        self.initial = replace(self.room, timers=self.room.timers.copy())

    # Running rules

    def new_draft(self, ack: Callback | None = None, room: RoomState | None = None) -> Room[Any]:
        room = room or self.room
        copy = replace(room, timers=room.timers.copy())
        pinned = self.pinned if room.pinned_bytes else []
        return Room(
            Draft(
                self.game,
                self.code,
                self.now,
                self.revision,
                self.config,
                copy,
                pinned,
                self.may_copy_pins,
                ack,
            )
        )

    def run(
        self, name: str, rule: Hook, *arguments: object, ack: Callback | None = None, relay: bool = False
    ) -> None:
        """Run `rule(room, *arguments)` as one transaction. Whatever goes wrong is raised as a Refusal."""
        try:
            self.before_rule(name)
            room = self.new_draft(ack)
            rule(room, *arguments)
            draft = draft_of(room)
            if draft.ack:
                # A client with `retries` would send the event again.
                room.ack(None)
            draft.room.game_state = _encode_state(room.state)
            self._check(draft, relay)
        except Refusal as refusal:
            self.refusal_codes.append(refusal.code)
            raise
        except Exception as fault:
            raise self.refusal_for(name, fault) from fault
        self._keep(draft, relay)

    def run_for(
        self,
        seat: Seat,
        name: str,
        rule: Hook,
        *arguments: object,
        ack: Callback | None = None,
        relay: bool = False,
    ) -> None:
        """Run a rule for a seated player, who is told if it refuses."""
        try:
            self.run(name, rule, *arguments, ack=ack, relay=relay)
        except Refusal as refusal:
            self.refuse([seat.number], refusal, ack)

    def run_hook(self, name: str, hook: Hook | None, *arguments: object) -> None:
        """Run a rule that has nobody to refuse, so that a refusal is a fault like any other."""
        try:
            if hook:
                self.run(name, hook, *arguments)
        except Refusal as refusal:
            if refusal.code != "rule_error":
                self.faults.append((name, refusal))

    def note_fault(self, name: str, fault: Exception) -> None:
        """A lack of memory is raised again, since it may be no fault of this rule."""
        if isinstance(fault, MemoryError):
            raise fault
        self.faults.append((name, fault))

    def refusal_for(self, name: str, fault: Exception) -> Refusal:
        self.note_fault(name, fault)
        detail = f" (error {self.failure_id(name, fault)})" if self.failure_key else ""
        return self.game.refusal("rule_error", detail)

    def failure_id(self, name: str, fault: Exception) -> str:
        """The same for each repeat of a fault in a room. It tells nothing of either."""
        places = [(frame.f_code.co_name, line) for frame, line in walk_tb(fault.__traceback__)]
        # A code may be used again, by other players.
        room = self.game.name, self.code, [seat.player.id for seat in self.initial.seats[:1]]
        signature = room, name, type(fault).__name__, places
        return hmac.digest(self.failure_key, ascii(signature).encode(), "sha256")[:5].hex()

    def refuse(self, seats: list[int], refusal: Refusal, ack: Callback | None = None) -> None:
        self.last_refused = ack, refusal
        audiences: dict[bool, list[int]] = {}
        for number in seats:
            seat = self.room.seat(number)
            audiences.setdefault(bool(seat and CODES_FLAG in seat.player.flags), []).append(number)
        for wants_codes, audience in audiences.items():
            self.events += self.game.refusal_events(audience, refusal, ack, wants_codes=wants_codes)

    def _check(self, draft: Draft, relay: bool) -> None:
        before, after, limit = self.room, draft.room, self.config.max_room_bytes
        if after.game_state != before.game_state:
            # A state that does not match its type must fail now, and not on every move to come.
            self.game.decode_state(after.game_state)
        # Moves get twice the space that relayed input does, so that a full canvas does not end the game.
        if (size := after.size) > (limit if relay else 2 * limit) and size > before.size:
            raise self.game.refusal("room_bytes")
        output = 0
        for event in draft.events:
            output += len(event.text)
        # A rule may send a copy of all that is pinned, and as much again.
        if (output > 1 << 20 and output > 4 * limit) or len(after.timers) > MAX_TIMERS:
            raise self.game.refusal("room_bytes")

    def _keep(self, draft: Draft, relay: bool) -> None:
        before, after = self.room, draft.room
        self.room = after
        self.events += draft.events
        if draft.results or draft.faults or draft.notifications or draft.work:
            self.work += draft.work
            self.results += draft.results
            self.faults += draft.faults
            self.notifications += draft.notifications
        if not self.changed and not relay:
            self.changed = after.game_state != before.game_state or self._shown(after) != self._shown(before)
        if draft.pins_refused:
            self.refusal_codes.append("room_bytes")
        if draft.unpinned:
            self._unpin()
        if draft.new_pins:
            self.new_pins += draft.new_pins
            if self.pinned is not None:
                self.pinned = [*self.pinned, *draft.new_pins]
        self.closes |= draft.closes

    def _shown(self, room: RoomState) -> object:
        """What a view can show besides the game's state. A pacing timer is no part of it."""
        rules = self.game.timers
        deadlines = {
            timer: due
            for timer, due in room.timers.items()
            if not (rule := rules.get(timer.partition("/")[0])) or not rule.pacing
        }
        return room.phase, room.seats, room.rematch, deadlines, room.turns, room.handed_over, room.funds

    def _unpin(self) -> None:
        self.pinned, self.new_pins, self.unpinned = [], [], True

    # Seats

    def set_away(self, number: int, away: bool) -> None:
        seat = self.room.seat(number)
        if seat is None or seat.player.away == away:
            return
        player = replace(seat.player, away=away)
        self.room.replace_seat(seat, replace(seat, player=player))
        if not seat.spectator:
            self.note_presence(player)

    def note_presence(self, player: Player) -> None:
        """All that follows from a player's being away, or back, however that came about."""
        self.changed = True
        room, was_deserted = self.room, self.room.first_person is None
        if not player.away:
            room.unarrived = tuple(each for each in room.unarrived if each != player.id)
        if room.is_gathering:
            return
        # Bots do not play out a match to which nobody has come.
        if room.first_person:
            for each in [seat.player for seat in room.seats if seat.is_played] if was_deserted else [player]:
                self._plan_takeover(each)
        hooks = self.game.hooks
        self.run_hook(*(("on_away", hooks.away) if player.away else ("on_back", hooks.back)), player)

    def _plan_takeover(self, player: Player) -> None:
        if self.game.bot and (wait := self.game.bot.takeover_ms) is not None:
            timer = f"{TAKEOVER_TIMER}/{player.id}"
            if player.away:
                self.room.timers[timer] = self.now + wait
            else:
                self.room.timers.pop(timer, None)
                self.room.hand_back(player.id)

    def hand_over(self, player_id: str) -> None:
        if self.room.player(player_id) and player_id not in self.room.handed_over:
            self.room.handed_over += (player_id,)
            self.changed = True

    def leave(self, number: int) -> None:
        seat = self.room.seat(number)
        if seat is None:
            return
        room, player, bot = self.room, seat.player, self.game.bot
        if seat.spectator:
            room.remove_seat(seat)
            return
        self.changed = True
        room.timers.pop(f"{TAKEOVER_TIMER}/{player.id}", None)
        if room.is_gathering or self._is_too_early_to_leave(player):
            room.remove_seat(seat)
            self.close("called_off" if room.is_gathering else "no_first_move", "called_off")
        elif room.started and bot and bot.takeover_ms is not None:
            room.replace_seat(seat, replace(seat, player=replace(player, away=True), vacated=True))
            room.note_move(player.id)
            self.hand_over(player.id)
        else:
            room.remove_seat(seat)
            room.hand_back(player.id)
            turns.end(room, self.now, [player.id])
            earlier = len(self.results)
            self.run_hook("on_leave", self.game.hooks.leave, player)
            self._forfeits += range(earlier, len(self.results))
            others = [each.player for each in self.room.seats if not each.spectator]
            if player.away and self.game.away_ms is None and all(each.away for each in others):
                self._void_forfeits()

    def _is_too_early_to_leave(self, player: Player) -> bool:
        """Once others have played, someone who is not being waited for may simply be out of the game."""
        room = self.room
        if not (room.matched and room.started and room.is_unmoved(player.id)):
            return False
        nobody_moved = len(room.matched.unmoved) == sum(seat.is_played for seat in room.seats)
        is_awaited = room.turns is None or turns.is_on_turn(room, player.id)
        return self.now < room.matched.early_until and (nobody_moved or is_awaited)

    def _void_forfeits(self) -> None:
        """Nobody wins by quitting a moment later than the rest."""
        for position in self._forfeits:
            self.results[position] = abandoned(self.results[position])

    def dismiss(self, number: int, code: str) -> None:
        """End a seat from the server's side, and tell its holder why."""
        self._send_dismissal([number], code)
        self.leave(number)

    def disqualify(self, number: int) -> None:
        """End the seat of someone whose moves keep failing. Their side loses if the match cannot go on."""
        seat = self.room.seat(number)
        assert seat
        self._send_dismissal([number], "disqualified")
        # A match that they left before their first move would be called off.
        self.room.note_move(seat.player.id)
        self.leave(number)
        room = self.room
        sides = {_side(each.player) for each in room.seats if not each.spectator}
        is_stuck = room.turns is not None and not room.turns.active and not room.timers
        if room.started and not seat.spectator and (len(sides) == 1 or is_stuck):
            self.run_hook("salas:forfeit", _forfeit, seat.player)

    def close(self, code: str, reason: CloseReason, idle: Sequence[int] = ()) -> None:
        """End the room, whatever its hook does, and give whoever is still in it the refusal of this `code`.

        The `idle` seats are told that they are why.
        """
        if self.room.exists:
            if self.game.hooks.close and versions.is_current(self.game, self.room):
                self.run_hook("on_close", self.game.hooks.close, reason)
            if reason == "empty":
                self._abandon_match()
            self.work.append(Closed(reason, self.room))
        dismissals: dict[str, list[int]] = {}
        for seat in self.room.seats:
            dismissal = "room_closed" if seat.spectator else "inactive" if seat.number in idle else code
            dismissals.setdefault(dismissal, []).append(seat.number)
        for dismissal, seats in dismissals.items():
            self._send_dismissal(seats, dismissal)
        self.room = RoomState(next_seat=self.room.next_seat, version=self.game.version, shape=self.game.shape)
        self.closes = False
        self._unpin()

    def close_if_empty(self) -> None:
        room = self.room
        for seat in room.seats:
            if seat.is_played:
                return
        if room.exists:
            self.close("room_closed", "empty")

    def _abandon_match(self) -> None:
        room = self.room
        players = [seat.player for seat in room.seats if not seat.spectator]
        if room.started:
            standings = [
                Standing(player, 1) for player in {p.id: p for p in (*room.departed, *players)}.values()
            ]
            result = Result(
                standings, "", b"null", room.started, False, not room.public, room.mode, room.metadata
            )
            self.results.append(abandoned(result))
        if not players:
            self._void_forfeits()

    def _send_dismissal(self, seats: list[int], code: str) -> None:
        self.refuse(seats, self.game.refusal(code))
        self.events.append(ServerEvent(seats, b"", dismissal=code))
