"""What a client of views is shown when time runs out, and when a match ends."""

from salas.games import pica
from salas.testing import Arena
from tests.games.scenes import library_user, pica_room, pica_users, pick, refusal, say, sketchers


def test_the_result_names_a_player_who_has_left_until_the_next_match_starts():
    arena, ana, ben = pica_users()
    assert "result" not in ana.view
    ben.send("salas:resign")
    for player in (ana, ben):
        player.send("salas:rematch")
    for player in (ana, ben):
        player.send("secret", "1234")
    assert "result" not in ana.view
    ben.send("salas:leave")
    (late := library_user(arena, "Cai")).send("salas:watch", {"code": ana.code})
    places = [
        {"id": "ana", "name": "Ana", "bot": None, "rank": 1},
        {"id": "ben", "name": "Ben", "bot": None, "rank": 2},
    ]
    for viewer in (ana, late):
        assert viewer.payloads("salas:view")[-1]["result"] == {
            "id": None,
            "reason": "forfeit",
            "players": places,
        }


def test_someone_who_never_chooses_a_secret_loses_the_seat_and_the_room_reopens():
    arena, ana, ben = pica_users(secrets=False)
    ben.send("secret", "5678")
    arena.advance(119)
    assert ben.view["state"]["secondsLeft"] == 1
    arena.advance(1)
    assert ana.events[-1] == ("salas:left", {"reason": "no_secret"})
    state = ben.view["state"]
    assert (ben.view["phase"], state["side"], state["secondsLeft"], arena.matches) == ("waiting", 0, None, [])


def test_the_secret_clock_is_as_long_as_a_long_turn_and_starts_again_if_nobody_has_chosen():
    arena, ana, _ = pica_users(secrets=False, tiempoTurno=300)
    arena.advance(301)
    assert (ana.view["phase"], ana.view["state"]["secondsLeft"]) == ("choosing", 299)


def test_an_old_client_that_keeps_a_new_one_waiting_is_told_in_words():
    arena = Arena(pica.game)
    (ana := library_user(arena, "Ana")).send("crearSala")
    (old := arena.connect("old")).send("unirseSala", ana.code)
    ana.send("secret", "1234")
    old.take()
    arena.advance(120)
    assert old.take() == [("error", "No elegiste tu número a tiempo"), ("salas:left", {"reason": "removed"})]


def test_two_old_clients_have_no_secret_clock_and_nor_has_a_bots_rival():
    arena, host, guest = pica_room()
    host.send("secret", "1234")
    (ana := library_user(arena, "Ana")).send("salas:play-bot")
    arena.advance(600)
    assert (guest.take(), guest.view["phase"], ana.view["phase"]) == ([], "choosing", "choosing")


def test_a_turn_that_runs_out_ends_in_a_pause_that_shows_the_word():
    arena, ana, ben = sketchers("Ana", "Ben")
    ana.send("start-game")
    pick(ana, "kite")
    arena.advance(45)
    view = ben.payloads("salas:view")[-1]
    assert (view["phase"], view["state"]["word"]) == ("pause", "kite")
    say(ben, "kite")
    arena.advance(3)
    assert (ben.view["state"]["drawerId"], ben.view["state"]["scores"]) == ("ben", {})


def test_the_podium_stays_whoever_leaves_or_joins():
    arena, ana, ben, cai = sketchers("Ana", "Ben", "Cai", rounds=1)
    ana.send("start-game")
    pick(ana, "kite")
    say(ben, "kite")
    arena.advance(200)
    podium = {"Ana": 10, "Ben": 20, "Cai": 0}
    assert (ana.view["result"]["reason"], ana.view["state"]["podium"]) == ("finished", podium)
    ben.send("salas:leave")
    cai.send("salas:leave")
    (dee := library_user(arena, "Dee")).send("sketchrace:join", {"roomId": ana.code})
    assert ana.view["state"]["podium"] == dee.view["state"]["podium"] == podium
    ana.send("start-game")
    assert "podium" not in ana.view["state"]


def test_the_owner_stops_a_game_once_even_with_everyone_else_away():
    arena, ana, ben = sketchers("Ana", "Ben")
    ana.send("start-game")
    pick(ana, "kite")
    say(ben, "kite")
    ben.send("stop-game")
    assert ben.events[-1] == refusal()
    ben.drop()
    arena.advance(60)
    for _ in range(2):
        ana.send("stop-game")
    assert (ana.view["phase"], ana.view["state"]["podium"]) == ("over", {"Ana": 15, "Ben": 20})
    assert [(match.reason, match.rated) for match in arena.matches] == [("reset", True)]
