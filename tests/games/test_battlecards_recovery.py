"""The old client cannot resend. Either both players saw a move, or both are told that the match is broken."""

import pytest

from salas.games.battlecards import game
from salas.testing import ACK, Arena
from tests.games.scenes import duel, quiet, refusal

BROKEN = [refusal("match_broken"), ("player_left",)]
MOVE = {"type": "attack"}


def turn(number):
    return ("turn_changed", {"currentTurn": ("host", "guest")[number % 2], "turnNumber": number})


def play(*players):
    for player in players:
        player.send("game_event", MOVE)
        player.send("end_turn")


def reconnect(client, noticed=False):
    client.drop(noticed=noticed)
    client.come_back()


@pytest.mark.parametrize("noticed", [True, False])
@pytest.mark.parametrize(("before", "after"), [(1, 0), (11.9, 0.6), (40, 0), (1, 5)])
def test_an_end_turn_whose_move_was_lost_breaks_the_match(noticed, before, after):
    arena, host, guest = duel()
    arena.advance(before)
    reconnect(host, noticed)
    arena.advance(after)
    host.send("end_turn")
    play(host, guest)
    arena.advance(100)
    assert host.take() == guest.take() == BROKEN
    assert host.view["phase"] == "over"


@pytest.mark.parametrize("turn_seconds", [0, 5])
def test_a_turn_that_was_lost_whole_breaks_the_match_and_does_not_freeze_it(turn_seconds):
    arena, host, guest = duel(turn_seconds=turn_seconds)
    play(host)
    quiet(host, guest)
    reconnect(guest)
    arena.advance(14.999)
    assert host.take() == []
    arena.advance(0.001)
    assert host.take() == guest.take() == BROKEN


def test_a_lost_end_turn_is_made_good():
    arena, host, guest = duel()
    host.send("game_event", MOVE)
    reconnect(host)
    arena.advance(3)
    host.send("end_turn")
    arena.advance(100)
    assert guest.take() == [("game_event", MOVE), turn(1)]


def test_a_move_that_may_have_won_is_not_followed_by_another_turn():
    arena, host, guest = duel()
    play(*[host, guest] * 5)
    host.send("game_event", MOVE)
    quiet(guest)
    reconnect(host)
    arena.advance(100)
    assert guest.take() == BROKEN


@pytest.mark.parametrize(
    "steps",
    [
        "drop move end",
        "move drop end",
        "drop wait move end",
        "move end drop",
        "drop wait drop move end",
    ],
)
def test_a_drop_that_loses_nothing_costs_nothing(steps):
    arena, host, guest = duel()
    actions = {
        "drop": lambda: reconnect(host),
        "wait": lambda: arena.advance(10),
        "move": lambda: host.send("game_event", MOVE),
        "end": lambda: host.send("end_turn"),
    }
    for step in steps.split():
        actions[step]()
    arena.advance(100)
    assert guest.take() == [("game_event", MOVE), turn(1)]


def test_the_clients_own_timeout_after_a_drop_passes_the_turn():
    arena, host, guest = duel()
    arena.advance(5)
    reconnect(host)
    arena.advance(7)
    host.send("end_turn")
    arena.advance(100)
    assert guest.take() == [turn(1)]


def test_a_player_who_never_saw_the_turn_begin_has_lost_nothing():
    arena, host, guest = duel()
    guest.drop(noticed=False)
    play(host)
    guest.come_back()
    guest.send("end_turn")
    arena.advance(100)
    assert host.take() == [turn(1), turn(2)]


def test_a_move_held_back_through_a_second_drop_or_an_outage_is_waited_for():
    arena, host, guest = duel()
    reconnect(host)
    host.drop()
    arena.advance(25)
    host.come_back()
    arena.outage(60)
    play(host)
    assert guest.take() == [("game_event", MOVE), turn(1)]


def test_a_turn_that_the_clock_took_from_a_dead_connection_breaks_the_match():
    arena, host, guest = duel(turn_seconds=20)
    play(host)
    guest.drop(noticed=False)
    arena.advance(21)
    guest.come_back()
    assert host.take() == [turn(1), turn(2), *BROKEN]


def test_a_turn_that_the_clock_took_from_a_live_connection_does_not():
    arena, host, guest = duel(turn_seconds=20)
    play(host)
    arena.advance(20)
    play(host)
    reconnect(guest)
    play(guest)
    assert host.take()[-1] == turn(4)


def test_the_clock_waits_for_a_player_who_is_away():
    arena, host, guest = duel(turn_seconds=5)
    play(host)
    guest.drop()
    arena.advance(20)
    guest.come_back()
    play(guest)
    assert host.take() == [turn(1), ("game_event", MOVE), turn(2)]


@pytest.mark.parametrize(("options", "flags"), [({"turnSeconds": 60}, []), (None, ["views"])])
def test_a_client_written_for_salas_looks_after_itself(options, flags):
    arena = Arena(game)
    host, guest = arena.connect("host", flags=flags), arena.connect("guest")
    host.send("create_room", options)
    guest.send("join_room", {"code": host.code})
    reconnect(host)
    arena.advance(20)
    host.send("end_turn")
    assert guest.take()[-1] == turn(1)


def test_the_operators_clock_does_not_revive_a_game_that_was_won():
    arena, host, guest = duel(turn_seconds=20)
    play(host)
    guest.send("game_event", MOVE)
    quiet(host, guest)
    arena.advance(1000)
    assert host.take() == guest.take() == []


def test_the_operators_clock_does_not_revive_a_game_that_was_lost_by_idleness():
    arena, host, guest = duel(turn_seconds=20)
    for _ in range(2):
        host.send("end_turn")
        play(guest)
    quiet(host, guest)
    arena.advance(1000)
    assert host.take() == guest.take() == []
    play(host)
    arena.advance(20)
    assert host.take() == [turn(5), turn(6)]


def test_a_host_who_is_away_cannot_be_joined_until_they_are_back():
    arena = Arena(game)
    host, guest = arena.connect("host"), arena.connect("guest")
    host.send("create_room")
    host.drop()
    arena.advance(3)
    guest.send("join_room", {"code": host.code}, ack=True)
    assert guest.take() == [(ACK, {"success": False, "message": "Sala no encontrada."})]
    host.come_back()
    guest.send("join_room", {"code": host.code})
    assert len(host.payloads("game_start")) == 1
