"""Rooms whose seats are reserved: by a studio's backend, or by a player who invites another.

Such a room starts at once, or it gathers: it waits until all its players are present. Until then the game
is told of none of them, and anyone who leaves, declines or stays away calls it off.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from salas.engine import absence, seating, views
from salas.engine.definition import ServerRule
from salas.engine.runner import RuleRunner, decode_payload
from salas.engine.state import Matched, RoomState
from salas.refusal import Refusal
from salas.room import Room, draft_of
from salas.values import Player

OPEN = "salas:open"


class Reservation(msgspec.Struct, frozen=True, array_like=True):
    """What a backend asks for."""

    players: list[Player]
    options: bytes = b"{}"
    mode: str = ""
    metadata: bytes = b""
    gathers: bool = False


class Invitation(msgspec.Struct, frozen=True):
    """The payload of `salas:invite`, once routing has checked it."""

    user: str
    mode: str


def open_room(runner: RuleRunner, reservation: Reservation) -> None:
    """Seat players who have yet to connect, all or none. Raises a Refusal."""
    if reservation.gathers:
        _try_seating(runner, reservation)
    runner.run(OPEN, _reserve, reservation)
    _note_absences(runner)


def invite(room: Room[Any], inviter: Player, payload: bytes) -> None:
    draft, invitation = draft_of(room), msgspec.json.decode(payload, type=Invitation)
    if not inviter.user or inviter.user == invitation.user:
        raise draft.game.refusal("unavailable")
    _gather(room, [inviter, Player(invitation.user, user=invitation.user, away=True)], invitation.mode)
    draft.room.is_invitation = True
    views.on_request(room, inviter, b"")


def inviter_of(room: RoomState, user: str) -> Player | None:
    """If this user has an invitation here, and has yet to answer it."""
    return room.seats[0].player if room.is_invitation and user in room.unarrived else None


def decline(runner: RuleRunner, user: str) -> None:
    if runner.room.is_gathering and any(
        s.player.id in runner.room.unarrived for s in runner.room.seats_of(user)
    ):
        runner.close("invitation_declined", "called_off")


def start_if_present(runner: RuleRunner) -> None:
    """In a game that keeps seats for long, it is enough that each player has come once."""
    room, is_slow = runner.room, (runner.game.away_ms or 0) > absence.RESERVATION_MS
    if not room.is_gathering or any(seat.player.id in room.unarrived for seat in room.seats):
        return
    if is_slow or not any(seat.player.away and not seat.spectator for seat in room.seats):
        try:
            runner.run(OPEN, _seat_gathered)
        except Refusal as refusal:
            runner.refuse([seat.number for seat in room.seats], refusal)
            runner.close("called_off", "called_off")
        _note_absences(runner)


def handle_event(runner: RuleRunner, event: str, payload: bytes) -> None:
    """An event from the backend. Raises a Refusal."""
    runner.run(event, _call, runner.game.server_events[event], payload)


def _reserve(room: Room[Any], reservation: Reservation) -> None:
    draft, players = draft_of(room), [replace(player, away=True) for player in reservation.players]
    game = draft.game
    if not game.seats_anyone:
        raise game.bad_payload(f"{game.name} has no `on_seat` and no `starts`, so it cannot reserve seats")
    draft.room.metadata = reservation.metadata
    _set_mode(room, reservation.mode, len(players))
    if game.on_create:
        _call(room, game.on_create, reservation.options)
    elif reservation.options != b"{}":
        raise game.bad_payload(f"{game.name} takes no options")
    if reservation.gathers:
        return _gather(room, players, reservation.mode)
    draft.room.unarrived = tuple(player.id for player in players)
    for player in players:
        seating.welcome(room, player)
    return seating.start_if(room, full=False)


def _set_mode(room: Room[Any], mode: str, size: int) -> None:
    draft = draft_of(room)
    if mode:
        if mode not in draft.game.modes:
            raise draft.game.unknown_mode()
        draft.room.matched = Matched(mode, size)


def _gather(room: Room[Any], players: Sequence[Player], mode: str) -> None:
    state = draft_of(room).room
    _set_mode(room, mode, len(players))
    for player in players:
        seating.add(room, player)
    state.unarrived, state.is_gathering = tuple(player.id for player in players if player.away), True


def _try_seating(runner: RuleRunner, reservation: Reservation) -> None:
    """So that the backend hears now if the rules would refuse these players. Nothing of it is kept."""
    room = runner.room
    trial = RuleRunner(runner.game, runner.code, room, runner.now, runner.config, [], 0, runner.before_rule)
    trial.failure_key = runner.failure_key
    try:
        trial.run(OPEN, _reserve, replace(reservation, gathers=False))
    except Refusal:
        runner.faults += trial.faults
        raise


def _seat_gathered(room: Room[Any]) -> None:
    """The game meets its players one by one, as in any other room. Their seats keep their numbers."""
    state = draft_of(room).room
    seats, next_seat = state.seats, state.next_seat
    state.seats = seats[:0]
    state.is_gathering = state.is_invitation = False
    for seat in seats:
        if not seat.spectator:
            state.next_seat = seat.number
            seating.welcome(room, seat.player)
    watching = (seat for seat in seats if seat.spectator)
    state.seats, state.next_seat = (*(replace(s, resumable=True) for s in state.seats), *watching), next_seat
    seating.start_if(room, full=False)


def _note_absences(runner: RuleRunner) -> None:
    for seat in runner.room.seats:
        if seat.player.away and not seat.spectator and runner.room.seat(seat.number):
            runner.note_presence(seat.player)


def _call(room: Room[Any], rule: ServerRule, payload: bytes) -> None:
    rule.function(room, *([decode_payload(room, rule.decode, payload)] if rule.decode else []))
