"""The correspondence example, and with it the kit's seats, backend and notifications."""

import pytest
from msgspec import Struct

import salas
from examples.noughts import DAY, game
from salas import Refusal
from salas.testing import Arena, Notification


def resume(arena, subject, code):
    client = arena.connect(f"{subject}'s device", subject=subject)
    client.send("salas:resume", {"code": code})
    return client


def test_players_come_and_go_for_days_and_the_clock_decides():
    arena = Arena(game)
    code = arena.create_room("ana", "ben", options={"days": 2})
    for subject, square in (("ana", 4), ("ben", 0)):
        arena.advance(1.9 * DAY)
        client = resume(arena, subject, code)
        client.send("mark", square)
        client.leave()
    assert arena.notifications == [Notification([who], "your-turn", None) for who in ("ana", "ben", "ana")]
    arena.send_from_server(code, "extend", 1)
    arena.advance(2.9 * DAY)
    assert arena.matches == []
    arena.advance(0.2 * DAY)
    assert [(match.ranks, match.reason) for match in arena.matches] == [({"ana": 2, "ben": 1}, "timeout")]
    with pytest.raises(Refusal, match="No clock"):
        arena.send_from_server(code, "extend", 1)


def test_a_second_device_takes_over_and_a_stranger_cannot():
    arena = Arena(game)
    codes = [arena.create_room("ana", rival) for rival in ("ben", "cai")]
    laptop, phone, stranger = (
        resume(arena, "ana", codes[0]),
        resume(arena, "ana", codes[0]),
        resume(arena, "x", codes[0]),
    )
    assert (laptop.events[-1], laptop.code, phone.view["you"]) == (("salas:displaced",), None, "ana")
    assert stranger.payloads("salas:error")[0]["code"] == "no_seat"
    phone.send("salas:resume", {"code": codes[1]})
    phone.send("salas:rooms")
    assert [room["code"] for room in phone.payloads("salas:rooms")[0]["items"]] == codes[::-1]


@pytest.mark.parametrize(("user", "kept"), [("ana", 3600), ("", 300)])
def test_a_game_chooses_how_long_a_seat_is_kept_and_a_guest_has_five_minutes_at_most(user, kept):
    patient = salas.Game("patient", Struct, away_seconds=3600)
    patient.creates("create")(lambda room, player: room.list_in_lobby())
    arena = Arena(patient)
    (client := arena.connect("ana", user=user)).send("create")
    client.drop()
    arena.advance(kept - 1)
    assert client.code
    arena.advance(1)
    assert client.code is None
