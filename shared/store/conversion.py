"""Turns a room that an earlier release stored into one of format 3. No other code knows the older formats.

Formats 1 and 2 have one layout, which the structs here describe. The fields that were added over time have
defaults. The result is plain arrays, so that it stays format 3 whatever `records` gains later.
"""

from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, astuple

from salas.engine.state import FIRST_MOVE_TIMER

_STRANGER, _BACKEND = -1, -2
_OPENING_MS = 86_400_000


class _Seat(Struct, array_like=True):
    number: int
    player: Any
    spectator: bool
    vacated: bool = False


class _Matched(Struct, array_like=True):
    mode: str
    size: int
    unmoved: Any = ()
    early_until: int = 0
    first_move_ms: int = 0
    first_move_due: int = 0


class _Turns(Struct, array_like=True):
    active: list[str]
    last: str
    clocks: dict[str, int]
    increment: int
    checked_at: int = 0


class _State(Struct, array_like=True):
    game_state: bytes
    phase: str
    seats: list[_Seat]
    next_seat: int
    timers: dict[str, int]
    listing: bytes
    pinned_bytes: int
    started: int
    rematch: Any
    paired: bool
    departed: Any = ()
    public: bool = False
    version: int = 1
    shape: int = 0
    matched: _Matched | None = None
    seating: Any = ()
    turns: _Turns | None = None
    handed_over: Any = ()
    last_match: Any = None
    barred: Any = ()


class _Send(Struct, array_like=True):
    number: int
    answer: bytes
    is_refusal: bool


class _Binding(Struct, array_like=True):
    seat: int
    player: str
    gateway: str
    connection: str
    last_command: int
    since: Any
    recovery: bool
    expires: int
    resumed: float = 0
    delivered: int = 0
    resumable: bool = False
    sends: dict[str, _Send] | None = None


class _Unseated(Struct, array_like=True):
    """A sender that holds no seat."""

    last_command: int
    expires: int
    refusal: Any


class _Record(Struct, array_like=True):
    format: int
    version: int
    state: _State
    bindings: list[_Binding]
    unseated: dict[str, _Unseated]
    log: Any
    pins: int
    due: int
    idle_at: int
    listed_at: int
    in_lobby: bool
    test: bool
    acted_at: int = 0
    grace_until: int = 0
    failures: Any = ()
    unknown_since: int = 0
    has_indexed_users: bool = False
    opened_by: str = ""
    has_indexed_names: bool = False


def to_format_3(fields: list[Any]) -> list[Any]:
    """The format's number stays as it was, by which the next commit knows to index the room's users.

    A grace that was under way is dropped, since the upgrade is an outage and gives a new one.
    """
    old = msgspec.convert(fields, _Record)
    return [
        old.format,
        old.version,
        _state(old.state, old.bindings),
        [_binding(binding) for binding in old.bindings],
        _last_commands(old),
        old.log,
        old.pins,
        old.due,
        old.idle_at,
        old.listed_at,
        old.in_lobby,
        old.test,
        old.acted_at,
        old.failures,
        old.unknown_since,
        old.has_indexed_names,
    ]


def _state(old: _State, bindings: list[_Binding]) -> list[Any]:
    """The rules now keep who may resume and who has yet to come, and a first move's deadline is a timer."""
    resumable = {binding.seat for binding in bindings if binding.resumable}
    unarrived = [binding.player for binding in bindings if not binding.gateway]
    if old.matched and old.matched.first_move_due:
        old.timers[FIRST_MOVE_TIMER] = old.matched.first_move_due
    changes = {
        "seats": [[*astuple(seat), seat.number in resumable] for seat in old.seats],
        # The first release did not note this, and its matches would be recorded as private.
        "public": old.public or old.paired or bool(old.listing),
        # Each of these has lost its last field.
        "matched": old.matched and astuple(old.matched)[:-1],
        "turns": old.turns and astuple(old.turns)[:-1],
    }
    return [*(asdict(old) | changes).values(), unarrived]


def _binding(old: _Binding) -> list[Any]:
    return [
        old.seat,
        old.player,
        old.since,
        old.recovery,
        old.gateway,
        old.connection,
        old.expires,
        old.resumed,
        old.delivered,
    ]


def _last_commands(old: _Record) -> dict[str, list[Any]]:
    """One table takes the place of the four ways in which a room knew a repeat."""
    table = {}
    for sender, last in old.unseated.items():
        # Nothing says which were a backend's, so all are kept as such, with no limit on their number.
        table[sender] = _entry(last.last_command, _BACKEND, refusal=last.refusal, expires=last.expires)
    if old.opened_by:
        table[old.opened_by] = _entry(1, _BACKEND, expires=old.acted_at + _OPENING_MS)
    for binding in old.bindings:
        if binding.connection:
            table[binding.connection] = _entry(binding.last_command, _STRANGER)
        for client, send in (binding.sends or {}).items():
            table[f"{binding.seat}/{client}"] = _entry_of_send(send, binding.seat)
    return table


def _entry_of_send(send: _Send, seat: int) -> list[Any]:
    if not send.is_refusal:
        return _entry(send.number, seat, answer=send.answer)
    refusal = msgspec.json.decode(send.answer)
    return _entry(send.number, seat, refusal=(refusal["code"], refusal["message"]))


def _entry(
    number: int, owner: int, *, refusal: Any = None, answer: bytes = b"", expires: int = 0
) -> list[Any]:
    return [number, refusal, answer, owner, expires]
