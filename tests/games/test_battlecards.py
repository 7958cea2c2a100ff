import pytest

from salas.games.battlecards import game
from salas.testing import ACK, Arena
from tests.games.scenes import duel


def seated(code, role):
    return (ACK, {"success": True, "code": code, "role": role})


def refused(message):
    return (ACK, {"success": False, "message": message})


def turn(role, number):
    return ("turn_changed", {"currentTurn": role, "turnNumber": number})


@pytest.mark.parametrize("typed", [str, int, float, lambda code: f" {code[:3]} {code[3:]}\n"])
def test_creating_and_joining(typed):
    arena = Arena(game)
    host, guest = arena.connect("h"), arena.connect("g")
    host.send("create_room", ack=True)
    code = host.code
    assert host.take() == [seated(code, "host"), ("room_created", {"code": code})]
    assert 100_000 <= int(code) <= 999_999
    guest.send("join_room", {"code": typed(code)}, ack=True)
    start = [
        ("player_joined", {"players": 2, "canStart": True}),
        ("game_start", {"currentTurn": "host", "hostId": "h", "guestId": "g"}),
    ]
    assert (host.take(), guest.take()) == (start, [seated(code, "guest"), *start])


def test_the_callback_may_be_missing():
    host = Arena(game).connect("host")
    host.send("create_room")
    assert host.take() == [("room_created", {"code": host.code})]


@pytest.mark.parametrize("invitation", [{"code": "000000"}, {"code": None}, {"code": [1]}, {}, None])
def test_an_unknown_code(invitation):
    arena, _, _ = duel()
    stranger = arena.connect("stranger")
    stranger.send("join_room", invitation, ack=True)
    assert stranger.take() == [refused("Sala no encontrada.")]


def test_joining_ones_own_room_is_acked_and_nothing_else():
    _, host, guest = duel()
    for client in (host, guest):
        client.send("join_room", {"code": host.code}, ack=True)
    assert (host.take(), guest.take()) == ([seated(host.code, "host")], [seated(host.code, "guest")])


def test_a_started_room_takes_no_newcomer_and_an_empty_one_is_gone():
    arena, host, guest = duel()
    stranger, code = arena.connect("stranger"), host.code
    stranger.send("join_room", {"code": code}, ack=True)
    host.leave()
    assert guest.take() == [("player_left",)]
    stranger.send("join_room", {"code": code}, ack=True)
    guest.leave()
    stranger.send("join_room", {"code": code}, ack=True)
    assert stranger.take() == [refused("Sala llena."), refused("Sala llena."), refused("Sala no encontrada.")]


@pytest.mark.parametrize("value", [None, [], {}, "", 0, False, 2**70, {"a": [{"b": None}, [], "🐉", 0.1]}])
def test_any_json_reaches_the_other_player_only_on_turn_or_not(value):
    _, host, guest = duel()
    guest.send("game_event", value)
    assert (host.take(), guest.take()) == ([("game_event", value)], [])


def test_only_the_player_on_turn_ends_it():
    _, host, guest = duel()
    for client in (guest, host, host, guest, guest):
        client.send("end_turn", {"anything": 1})
    assert host.take() == guest.take() == [turn("guest", 1), turn("host", 2)]
    assert guest.view["state"] == {
        "role": "guest",
        "currentTurn": "host",
        "turnNumber": 2,
        "secondsLeft": None,
    }


def test_no_turn_passes_without_an_opponent():
    host = Arena(game).connect("host")
    host.send("create_room")
    host.send("end_turn")
    assert host.payloads("turn_changed") == []


def test_there_is_no_clock_unless_asked_for():
    arena, host, _ = duel()
    host.send("end_turn")
    arena.advance(100_000)
    assert host.take() == [turn("guest", 1)]


@pytest.mark.parametrize("seconds", [10, " 10 "])
def test_a_rooms_own_clock_runs_from_the_start_and_restarts_at_each_turn(seconds):
    arena, host, guest = duel({"turnSeconds": seconds}, turn_seconds=3)
    arena.advance(10)
    host.send("end_turn")
    assert host.take() == [turn("guest", 1)]
    arena.advance(9)
    guest.send("end_turn")
    arena.advance(9.999)
    assert host.take() == [turn("host", 2)]
    guest.leave()
    arena.advance(100)
    assert host.take() == [("player_left",)]


def test_the_operators_clock_starts_at_the_first_end_turn():
    arena, host, _ = duel(turn_seconds="10")
    arena.advance(100)
    assert host.take() == []
    host.send("end_turn")
    arena.advance(20)
    assert host.take() == [turn("guest", 1), turn("host", 2), turn("guest", 3)]


@pytest.mark.parametrize("seconds", [-1, 86_401, "soon", True])
def test_a_bad_clock_is_refused_by_name(seconds):
    host = Arena(game).connect("host")
    host.send("create_room", {"turnSeconds": seconds}, ack=True)
    assert "turnSeconds" in host.payloads(ACK)[0]["message"]
    assert host.code is None
