"""The rooms that earlier releases wrote for `matches`, as they are loaded today. `record` made the files."""

import json
from base64 import b64decode
from pathlib import Path

import msgspec
import pytest

from salas.engine.state import FIRST_MOVE_TIMER
from shared.messages import encode
from shared.store.records import BACKEND, ROOM_FORMAT, STRANGER, LastCommand, UnknownFormat, decode_record
from tests.upgrade.conftest import FIRST, SECOND

ROOMS = {
    (release, room): b64decode(text)
    for release in (FIRST, SECOND)
    for room, text in json.loads(Path(__file__).with_name(f"rooms-{release}.json").read_text()).items()
}


def plain(value):
    return msgspec.msgpack.decode(encode(value))


def stored(release, game, phase="playing"):
    return next(
        record
        for (writer, room), record in ROOMS.items()
        if writer == release and room.startswith(game) and decode_record(record).state.phase == phase
    )


def test_what_has_kept_its_meaning_is_unchanged():
    for written in ROOMS.values():
        record = decode_record(written)
        _, version, state, bindings, _, *rest = msgspec.msgpack.decode(written)
        scalars = record.pins, record.due, record.idle_at, record.listed_at, record.in_lobby, record.test
        assert plain([record.version, plain(record.log)[:4], *scalars, record.acted_at]) == [
            version,
            *rest[:8],
        ]

        ours = plain(record.state)
        ours[4].pop(FIRST_MOVE_TIMER, None)
        same = [place for place in range(len(state)) if place not in (2, 14, 16)]
        assert [ours[place] for place in same] == [state[place] for place in same]
        for seat, (number, player, *_) in zip(record.state.seats, state[2], strict=True):
            assert (seat.number, plain(seat.player)[: len(player)]) == (number, player)

        for new, old in zip(record.bindings, bindings, strict=True):
            last = record.last_commands[new.connection].number if new.connection else 0
            fields = new.seat, new.player, new.gateway, new.connection, last, new.since, new.recovery
            assert plain([*fields, new.expires, new.attached, new.delivered])[: len(old)] == old[:10]

        record.format = ROOM_FORMAT
        assert decode_record(encode(record)) == record


def test_a_first_moves_deadline_becomes_a_timer():
    state = decode_record(stored(SECOND, "pica", "choosing")).state
    assert state.timers == {FIRST_MOVE_TIMER: state.matched.early_until}
    assert state.matched.unmoved == tuple(seat.player.id for seat in state.seats)


@pytest.mark.parametrize("release", [FIRST, SECOND])
def test_rooms_of_quick_match_and_of_the_lobby_are_public(release):
    rooms = [decode_record(stored(release, "pica", phase)) for phase in ("choosing", "waiting", "playing")]
    assert [room.state.public for room in rooms] == [True, True, False]


def test_a_reserved_room_knows_who_has_yet_to_come_and_the_request_that_opened_it():
    record = decode_record(stored(SECOND, "noughts"))
    ana, ben = record.state.seats
    assert ana.resumable and ben.resumable and record.state.unarrived == (ben.player.id,)
    opening, connection = record.last_commands.values()
    assert opening == LastCommand(1, owner=BACKEND, expires=record.acted_at + 86_400_000)
    assert connection.owner == STRANGER


def test_chess_clocks_and_the_answers_to_sends_are_kept():
    record = decode_record(stored(SECOND, "blitz"))
    ana, ben = record.state.seats
    assert (ana.resumable, ben.resumable) == (True, False)
    assert record.state.turns.active == (ana.player.id,)
    assert [round(left / 1000) for left in record.state.turns.clocks.values()] == [600, 600]
    assert record.last_commands["1/tab"] == LastCommand(1, answer=b"2", owner=1)
    assert record.last_commands["1/early"] == LastCommand(
        1, ("not_your_turn", "It is not your turn"), owner=1
    )


def test_a_sender_with_no_seat_keeps_its_refusal():
    fields = msgspec.msgpack.decode(stored(FIRST, "pica"))
    fields[4] = {"stranger": [3, 1234, ["room_full", "Full"]]}
    last = decode_record(encode(fields)).last_commands["stranger"]
    assert (last.number, last.expires, last.refusal) == (3, 1234, ("room_full", "Full"))


def test_a_record_of_another_layout_is_left_alone():
    with pytest.raises(UnknownFormat):
        decode_record(encode([2, 7, "something else"]))
