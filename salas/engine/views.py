"""`salas:view`: the room as one of its members may know it.

A view is state. Whoever delivers it keeps the last that each client was sent, and drops one that is the same,
since even an unchanged view would tell its player that someone has acted. A view that reads the clock differs
each time, so it is compared here instead, with that of the earlier room at the same instant.
"""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter
from typing import Any

import msgspec

from salas.engine.encoding import ack_text
from salas.engine.runner import RuleRunner
from salas.engine.state import Parts, RoomState, Seat, ServerEvent, View
from salas.room import Room, draft_of
from salas.values import Player

EVENT = "salas:view"
FLAG = "views"
"""A client that connects with this flag is sent its view after every change."""
FEW_SPECTATORS = 20
"""The host is shown this many by name. A larger crowd is counted only now and then, by `CROWD_TIMER`."""
CROWD_TIMER = "salas:crowd"
CROWD_MS = 1000

_number_of = attrgetter("number")
_encode = msgspec.json.Encoder().encode
"""For Salas's own parts of a view, which hold no bytes."""


def is_pushed_to(seat: Seat) -> bool:
    return seat.spectator or (FLAG in seat.player.flags and not seat.vacated)


def whole_text(parts: Parts) -> bytes:
    """The event that carries a view."""
    return b'["%b",{%b}]' % (EVENT.encode(), b",".join(part[1:-1] for part in parts))


def of_game(room: Room[Any], player: Player | None) -> object:
    draft = draft_of(room)
    return (
        draft.game.hooks.view(room, player) if draft.game.hooks.view and not draft.room.is_gathering else None
    )


def of_room(room: Room[Any], seat: Seat | None) -> dict[str, object]:
    """The view for a seat. With no seat, it holds only what is public."""
    table = _of_table(room)
    playing = seat.player if seat and not seat.spectator else None
    return table | _of_seat(room, playing, table) | {"state": of_game(room, playing)}


def is_host(room: Room[Any], player: Player) -> bool:
    host = draft_of(room).game.hooks.host
    return host is not None and not draft_of(room).room.is_gathering and host(room) == player.id


def on_request(room: Room[Any], player: Player, _payload: bytes) -> None:
    """A client that has lost its memory, as on a reload, gets its view and then the pinned events."""
    draft = draft_of(room)
    seat = next(seat for seat in draft.room.seats if seat.player.id == player.id)
    draft.events.append(ServerEvent([seat.number], b"", view=View(_Table(room).parts(room, seat), True)))
    room.send_pinned(player.id)


def push(
    runner: RuleRunner,
    seats: Sequence[Seat],
    earlier: tuple[RoomState, int] | None,
    ahead: Collection[int] = (),
) -> list[int]:
    """Send these seats their views, and return the numbers of those for whom something may be new.

    `earlier` is the room that they were last shown, and the instant at which to compare it with the present.
    The seats that are `ahead` have been shown a later one.
    """
    sent = {event.to[0]: event.view.parts for event in runner.events if event.view}
    before, changed = None, list[int]()
    for audience, parts, reads_clock in render(runner, seats):
        numbers = list(map(_number_of, audience))
        if reads_clock and not any(n in ahead for n in numbers):
            before = before or _Earlier(runner, earlier)
            if before.parts(audience[0]) == parts:
                continue
        changed += numbers
        if to := [number for number in numbers if sent.get(number) != parts] if sent else numbers:
            runner.events.append(ServerEvent(to, b"", None, "", View(parts)))
    return changed


def push_to_all(runner: RuleRunner) -> None:
    """A player who is away gets a fresh view on coming back."""
    if seats := [s for s in runner.room.seats if is_pushed_to(s) and (s.spectator or not s.player.away)]:
        push(runner, seats, earlier_room(runner))


def earlier_room(runner: RuleRunner) -> tuple[RoomState, int]:
    """A view may show something once its time has come, so for a timer it is compared just before that."""
    return runner.initial, runner.timer_due and runner.timer_due - 1


def render(runner: RuleRunner, seats: Sequence[Seat]) -> Iterator[tuple[list[Seat], Parts, bool]]:
    """Each view once: with the seats that it is for, and whether it has read the clock."""
    audiences = [[seat] for seat in seats if not seat.spectator]
    if spectators := [seat for seat in seats if seat.spectator]:
        audiences.append(spectators)
    table = None
    for audience in audiences:
        try:
            runner.before_rule(EVENT)
            room = runner.new_draft()
            table = table or _Table(room)
            parts = table.parts(room, audience[0])
        except Exception as fault:
            runner.note_fault(EVENT, fault)
        else:
            yield audience, parts, draft_of(room).reads_clock


def state_for(runner: RuleRunner, seat: Seat) -> object:
    """The `state` of a seat's view, as its client reads it. None if the view fails."""
    return next((msgspec.json.decode(parts[-1])["state"] for _, parts, _ in render(runner, [seat])), None)


def count_spectators(runner: RuleRunner, *, is_due: bool = False) -> None:
    """Views show a change of theirs only when it is pushed, or it would give away the next hidden action."""
    room = runner.room
    before, after = (
        [seat.number for seat in each.seats if seat.spectator] for each in (runner.initial, room)
    )
    crowd = len(after) if len(after) > FEW_SPECTATORS else 0
    if before[: FEW_SPECTATORS + 1] != after[: FEW_SPECTATORS + 1] or is_due:
        room.crowd, runner.changed = crowd, True
    elif crowd != room.crowd:
        room.timers.setdefault(CROWD_TIMER, runner.now + CROWD_MS)


class _Table:
    """What all the views of one room have in common."""

    def __init__(self, room: Room[Any]) -> None:
        self._shown = _of_table(room)
        self._text = _encode(self._shown)

    def parts(self, room: Room[Any], seat: Seat) -> Parts:
        playing = None if seat.spectator else seat.player
        own = _encode(_of_seat(room, playing, self._shown))
        return self._text, own, b'{"state":%b}' % ack_text(of_game(room, playing))[1:-1]


class _Earlier:
    def __init__(self, runner: RuleRunner, earlier: tuple[RoomState, int] | None) -> None:
        self._runner, self._earlier = runner, earlier
        self._table: _Table | None = None

    def parts(self, seat: Seat) -> Parts | None:
        runner, (state, at) = self._runner, self._earlier or (RoomState(), 0)
        if before := seat if seat.spectator and state.exists else state.seat(seat.number):
            with contextlib.suppress(Exception):
                # Under its own name, so that if it hangs or crashes, it alone is left out of the next try.
                runner.before_rule(f"{EVENT} (earlier)")
                room = runner.new_draft(room=state)
                draft_of(room).now = at or runner.now
                self._table = self._table or _Table(room)
                return self._table.parts(room, before)
        return None


def _of_table(room: Room[Any]) -> dict[str, object]:
    draft = draft_of(room)
    state = draft.room
    players = [_of_player(seat.player, state) for seat in state.seats if not seat.spectator]
    view: dict[str, object] = {
        "game": draft.game.name,
        "code": room.code,
        "phase": room.phase,
        "players": players,
        "spectators": state.crowd or len(state.seats) - len(players),
        "rematch": list(filter(state.rematch.get, state.rematch)),
    }
    if state.is_gathering:
        view["gathering"] = True
    if state.last_match:
        view["result"] = state.last_match
    return view


def _of_seat(room: Room[Any], playing: Player | None, table: dict[str, object]) -> dict[str, object]:
    view: dict[str, object] = {"you": playing.id if playing else None}
    if table["spectators"] and playing and is_host(room, playing):
        spectators = [other.player for other in draft_of(room).room.seats if other.spectator]
        view["audience"] = [{"id": each.id, "name": each.name} for each in spectators[:FEW_SPECTATORS]]
    return view


def _of_player(player: Player, room: RoomState) -> dict[str, object]:
    shown: dict[str, object] = {
        "id": player.id,
        "name": player.name,
        "user": player.user or None,
        "away": player.away,
        "bot": player.bot or None,
    }
    if player.team is not None:
        shown["team"] = player.team
    if player.id in room.handed_over:
        shown["handedOver"] = True
    return shown
