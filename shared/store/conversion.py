"""Turns a room that an earlier release stored into one of today's format. No other code knows those formats.

Formats 1 and 2 have one layout, of arrays that may lack their later fields.
"""

from typing import Any

import msgspec

from salas.engine.state import FIRST_MOVE_TIMER, RoomState

_BINDING = (0, "", "", "", 0, None, False, 0, 0, 0, False, None)
_RECORD: tuple[Any, ...] = (
    1,
    0,
    None,
    (),
    None,
    None,
    0,
    0,
    0,
    0,
    False,
    False,
    0,
    0,
    (),
    0,
    False,
    "",
    False,
)
_SEATS, _TIMERS, _MATCHED, _UNARRIVED = 2, 4, 14, 20
"""Places in a `RoomState`."""
_STRANGER, _BACKEND = -1, -2


def to_format_3(old: list[Any]) -> list[Any]:
    """The format's number stays as it was, by which the next commit knows to index the room's users."""
    format, version, state, bindings, dedup, log, *rest = _padded(old, _RECORD)
    (
        pins,
        due,
        idle_at,
        listed_at,
        in_lobby,
        test,
        acted_at,
        _,
        failures,
        unknown_since,
        _,
        opened_by,
        names,
    ) = rest
    bindings = [_padded(binding, _BINDING) for binding in bindings]

    # Nothing says which of these were a backend's, so all are kept until they expire.
    last_commands = {
        sender: [entry[0], *_padded(entry[2:3], [None]), b"", _BACKEND, entry[1]]
        for sender, entry in dedup.items()
    }
    if opened_by:
        last_commands[opened_by] = [1, None, b"", _BACKEND, acted_at + 86_400_000]
    for seat, _, _, connection, number, *_, sends in bindings:
        if connection:
            last_commands[connection] = [number, None, b"", _STRANGER, 0]
        for client, (sent, answer, is_refusal) in (sends or {}).items():
            refusal = list(msgspec.json.decode(answer).values()) if is_refusal else None
            last_commands[f"{seat}/{client}"] = [sent, refusal, b"" if refusal else answer, seat, 0]

    new_bindings = [
        [seat, player, since, recovery, gateway, connection, *times[:3]]
        for seat, player, gateway, connection, _, since, recovery, *times in bindings
    ]
    scalars = pins, due, idle_at, listed_at, in_lobby, test, acted_at, failures, unknown_since, names
    return [format, version, _state(state, bindings), new_bindings, last_commands, log, *scalars]


def _state(old: list[Any], bindings: list[list[Any]]) -> list[Any]:
    state = _padded(old, msgspec.msgpack.decode(msgspec.msgpack.encode(RoomState())))
    resumable = {binding[0] for binding in bindings if binding[10]}
    state[_SEATS] = [
        [*_padded(seat, (0, None, False, False)), seat[0] in resumable] for seat in state[_SEATS]
    ]
    state[_UNARRIVED] = [player for _, player, gateway, *_ in bindings if not gateway]
    if state[_MATCHED] and (first_move_due := _padded(state[_MATCHED], (0,) * 6)[5]):
        state[_TIMERS][FIRST_MOVE_TIMER] = first_move_due
    return state


def _padded(fields: list[Any], defaults: Any) -> list[Any]:
    return [*fields, *defaults[len(fields) :]][: len(defaults)]
