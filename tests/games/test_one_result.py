"""A match has one result, and the same rules follow from a seat's state however it came about."""

import pytest
from msgspec import Struct

import salas
from salas.testing import Arena
from salas.testing.check import Checker
from tests.games.test_tables import game_of, gather


def lose(room, player):
    room.finish_match({each: 1 + (each == player.id) for each in room.seating}, "lost")


def last_refusal(client):
    return client.payloads("salas:error")[-1]["code"]


@pytest.mark.parametrize("second", [0, 1], ids=["a double click", "both together"])
def test_resigning_twice_gives_one_result(second):
    (game := game_of()).on_resign(lose)
    players = gather(arena := Arena(game), "ana", "ben")
    players[0].send("salas:resign")
    players[second].send("salas:resign")
    assert [match.ranks for match in arena.matches] == [{"ana": 2, "ben": 1}]
    assert last_refusal(players[second]) == "no_match"


def test_nobody_resigns_before_the_start():
    (game := game_of(3)).on_resign(lose)
    ana, _ = gather(arena := Arena(game), "ana", "ben")
    ana.send("salas:resign")
    assert (arena.matches, last_refusal(ana)) == ([], "no_match")


def test_a_turn_that_is_given_after_the_result_does_not_time_out():
    game = game_of()
    game.on("last move")(lambda room, player: (lose(room, player), room.next_turn(10)))
    ana, _ = gather(arena := Arena(game), "ana", "ben")
    ana.send("last move")
    arena.advance(60)
    assert len(arena.matches) == 1


def test_a_second_result_is_dropped_and_reported_and_the_rest_of_its_rule_stands():
    game = game_of()
    game.on_leave(lambda room, player: (lose(room, player), room.notify(player.id, "cash out")))
    ana, ben = gather(arena := Arena(game), "ana", "ben")
    ana.send("win")
    with pytest.raises(salas.Refusal, match="no match is under way"):
        ben.leave()
    assert ([match.reason for match in arena.matches], len(arena.notifications)) == (["won"], 1)


def test_salas_check_objects_to_a_second_result():
    game = game_of()
    game.on("win again")(lambda room, player: (lose(room, player), lose(room, player)))
    checker = Checker(game, {}, skipped=["ending", "growth", "clock"])
    findings = [finding.message for seed in range(5) if (finding := checker.play(seed))]
    assert any("no match is under way" in message for message in findings)


def test_a_game_that_seats_its_own_players_has_a_match_only_once_it_starts_one():
    game = salas.Game("plain", Struct)
    game.joins("enter", create=True)(lambda room, player: None)
    game.on("begin")(lambda room, player: room.start_match())
    game.on_resign(lose)
    game.on_rematch(lambda room: None)
    arena = Arena(game)
    players, results = [arena.connect("ana"), arena.connect("ben")], []
    for event in ["enter", "salas:resign", "begin", "salas:resign", "salas:rematch", "salas:resign"]:
        for player in players:
            player.send(event, "A")
        results.append(len(arena.matches))
    assert results == [0, 0, 0, 1, 1, 1]


def test_a_disqualified_players_team_forfeits_a_match_that_cannot_go_on():
    ana, *_ = gather(arena := Arena(game_of(4, teams=2)), "ana", "ben", "cai", "dee")
    (runner := arena._server.runner(ana.code)).disqualify(0)
    [result] = runner.results
    assert {each.player.id: each.rank for each in result.standings} == {
        "ana": 2,
        "ben": 1,
        "cai": 2,
        "dee": 1,
    }


@pytest.mark.parametrize("starts_anew", [False, True])
def test_a_notification_is_sent_whomever_it_names(starts_anew):
    game = game_of(3)

    @game.on_leave
    def leave(room, player):
        if starts_anew:
            room.start_match()
        room.notify(player.id, "cash out", 100)
        room.notify([], "table changed")

    *_, cai = gather(arena := Arena(game), "ana", "ben", "cai")
    runner = arena._server.runner(cai.code)
    runner.leave(2)
    sent = [([player.user for player in each.players], each.event) for each in runner.notifications]
    assert sent == [(["cai"], "cash out"), ([], "table changed")]


def test_the_first_person_may_start_though_a_bot_came_before_them():
    ana, ben, cai = (arena := Arena(game_of((2, 6)))).connect("ana"), *map(arena.connect, ["ben", "cai"])
    ana.send("salas:create")
    ana.send("salas:add-bot")
    for friend in (ben, cai):
        friend.send("salas:join", {"code": ana.code})
    ana.leave()
    cai.send("salas:start")
    assert last_refusal(cai) == "unavailable"
    ben.send("salas:add-bot")
    ben.send("salas:start")
    assert (ben.view["phase"], len(ben.view["players"])) == ("playing", 4)


def test_someone_who_never_came_does_not_keep_others_from_adding_a_bot():
    arena = Arena(game_of((3, 4)))
    code, ben = arena.create_room("ana", "ben"), arena.connect("ben", subject="ben")
    ben.send("salas:resume", {"code": code})
    ben.send("salas:add-bot")
    assert len(ben.view["players"]) == 3


@pytest.mark.parametrize("comes", [False, True])
def test_a_reserved_player_is_rated_only_once_they_have_come(comes):
    arena = Arena(game_of())
    code = arena.create_room("ana", "ben")
    for name in ["ben", "ana"][: 1 + comes]:
        arena.connect(name, subject=name).send("salas:resume", {"code": code})
    arena.advance(10)
    assert [(match.ranks, match.rated) for match in arena.matches] == [({"ana": 2, "ben": 1}, comes)]


def test_a_reserved_seat_is_away_like_any_other():
    game, heard = game_of(takeover=2), []
    game.on_away(lambda room, player: heard.append(("away", player.id)))
    game.on_back(lambda room, player: heard.append(("back", player.id)))
    arena = Arena(game)
    code, ben = arena.create_room("ana", "ben"), arena.connect("ben", subject="ben")
    arena.advance(5)
    assert arena.states[code]["moves"] == []
    ben.send("salas:resume", {"code": code})
    arena.advance(3)
    assert heard == [("away", "ana"), ("away", "ben"), ("back", "ben")]
    assert ben.view["state"]["moves"] == ["ana"]


def test_a_bot_does_not_play_the_rematch_for_someone_who_has_asked_for_it():
    game = game_of()
    game.on_rematch(lambda room: None)
    game.on("idle")(lambda room, player: room.hand_over("ana"))
    ana, ben = gather(arena := Arena(game), "ana", "ben")
    for player, event in [(ben, "idle"), (ben, "win"), (ana, "salas:rematch"), (ben, "salas:rematch")]:
        player.send(event)
    arena.advance(3)
    assert (ana.view["phase"], ana.view["state"]["moves"]) == ("playing", [])


def test_everyone_who_has_left_a_large_table_is_still_ranked_as_themselves():
    ana, *others = gather(Arena(game_of(40)), *(f"player{n}" for n in range(40)))
    runner = ana._server.runner(ana.code)
    for number in range(1, 40):
        runner.leave(number)
    runner.run("win", lose, runner.room.seats[0].player)
    assert runner.results[0].is_rated and len(runner.results[0].standings) == 1 + len(others)
