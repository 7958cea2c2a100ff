"""A user who resumes keeps the seat for minutes. Everyone else has the operator's away time."""

import pytest

from salas.games import battlecards, pica, sketchrace
from salas.testing import Arena
from tests.games.scenes import artist, library_user, pica_users, pick, say, sketchers

ROOMS = [
    (pica.game, "crearSala", "unirseSala", lambda code: code, 900),
    (battlecards.game, "create_room", "join_room", lambda code: {"code": code}, 600),
    (sketchrace.game, "sketchrace:create", "sketchrace:join", lambda code: {"roomId": code}, 600),
]


@pytest.mark.parametrize(("game", "create", "join", "payload", "seconds"), ROOMS)
def test_a_link_works_while_its_host_is_away(game, create, join, payload, seconds):
    arena = Arena(game)
    (host := library_user(arena, "Ana")).send(create)
    host.drop()
    arena.advance(seconds - 1)
    (guest := library_user(arena, "Ben")).send(join, payload(host.code))
    host.come_back()
    assert [(each["name"], each["away"]) for each in guest.view["players"]] == [
        ("Ana", False),
        ("Ben", False),
    ]


@pytest.mark.parametrize(("game", "create", "seconds"), [(row[0], row[1], row[4]) for row in ROOMS])
def test_a_kept_seat_ends_too(game, create, seconds):
    arena = Arena(game)
    (host := library_user(arena, "Ana")).send(create)
    host.drop()
    arena.advance(seconds)
    assert arena.states == {}


@pytest.mark.parametrize(
    ("user", "flags", "settings"),
    [("ana", [], {}), ("", ["resume"], {}), ("ana", ["resume"], {"resume_seconds": 0})],
)
def test_a_longer_wait_takes_a_user_the_flag_and_the_operators_leave(user, flags, settings):
    arena = Arena(pica.game, settings=settings)
    (host := arena.connect("ana", user=user, flags=flags)).send("crearSala")
    host.drop()
    arena.advance(29.9)
    assert arena.states
    arena.advance(0.1)
    assert not arena.states


def test_pica_waits_for_a_turn_and_a_minute_and_the_loser_can_come_back_to_see_why():
    arena, ana, ben = pica_users(tiempoTurno=300)
    for seconds, phase in [(359, "playing"), (359, "playing"), (360, "over")]:
        ana.drop()
        arena.advance(seconds)
        ana.come_back()
        assert ana.view["phase"] == phase
    assert (ana.view["state"]["winner"], ana.view["state"]["reason"]) == (1, "absent")
    assert ben.payloads("info")[-1] == "Tu oponente se ha desconectado"
    assert [(match.ranks, match.rated) for match in arena.matches] == [({"ana": 2, "ben": 1}, True)]


def test_the_wait_for_someone_who_is_away_at_the_start_begins_then():
    arena, ana, ben = pica_users(secrets=False)
    ana.send("secret", "1234")
    ana.drop()
    arena.advance(100)
    ben.send("secret", "5678")
    arena.advance(119)
    assert ben.view["phase"] == "playing"
    arena.advance(1)
    assert ben.view["state"]["reason"] == "absent"


@pytest.mark.parametrize(("seconds", "reason"), [(4.9, "forfeit"), (5, "abandoned")])
def test_leaving_costs_nothing_once_the_opponent_has_been_away_for_a_while(seconds, reason):
    arena, ana, ben = pica_users()
    ana.drop()
    arena.advance(seconds)
    ben.send("salas:leave")
    assert [match.reason for match in arena.matches] == [reason]


def test_nobody_wins_while_both_are_away():
    arena, ana, ben = pica_users()
    ana.drop()
    ben.drop()
    arena.advance(900)
    assert [(match.reason, match.rated) for match in arena.matches] == [("abandoned", False)]


def test_a_namesake_does_not_take_a_kept_seat():
    arena, ana, ben = sketchers("Ana", "Ben")
    ben.drop()
    arena.advance(60)
    artist(arena, "ben", id="stranger", room=ana.code)
    ben.come_back()
    assert [user["name"] for user in ben.view["state"]["users"]] == ["Ana", "Ben", "ben (2)"]


def test_someone_who_was_away_for_a_whole_game_is_not_ranked():
    arena, ana, ben, cai = sketchers("Ana", "Ben", "Cai", rounds=1)
    cai.drop()
    arena.advance(10)
    ana.send("start-game")
    for drawer, guesser in [(ana, ben), (ben, ana)]:
        pick(drawer, "kite")
        say(guesser, "kite")
        arena.advance(3)
    assert [match.ranks for match in arena.matches] == [{"ana": 1, "ben": 1}]
