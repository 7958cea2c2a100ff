"""Short drops, closed tabs, and people who leave and come back."""

import pytest

from tests.games.scenes import artist, guessing, pick, picking, quiet, refusal, say, studio


def drawers(client):
    return [turn["name"] for turn in client.payloads("drawer-selected")]


def notices(client):
    return [line["message"] for line in client.payloads("message") if line["name"] == "System"]


def scores(client):
    return client.view["state"]["scores"]


@pytest.mark.parametrize("rounds", [1, 2])
@pytest.mark.parametrize(("count", "next_up"), [(2, 1), (3, 1), (3, 2)])
def test_a_short_drop_at_a_turns_change_keeps_the_turn_to_draw(count, next_up, rounds):
    arena, *players = picking(count, rounds=rounds)
    arena.advance(next_up * 54 - 0.5)
    players[next_up].drop()
    arena.advance(1)
    players[next_up].come_back()
    assert players[next_up].view["state"]["drawerId"] == players[next_up].id
    arena.advance(400)
    assert drawers(players[0]) == ["Ana", "Ben", "Cai"][:count] * rounds


def test_the_turn_waits_for_a_guesser_who_dropped_just_before_the_others_got_it():
    arena, ana, ben, cai = guessing()
    cai.drop()
    say(ben, "zeppelin")
    arena.advance(1)
    cai.come_back()
    say(cai, "zeppelin")
    assert scores(ana) == {"Ana": 20, "Ben": 20, "Cai": 20}


@pytest.mark.parametrize("scene", [picking, guessing])
def test_an_absent_drawers_turn_passes_on_and_comes_again(scene):
    arena, ana, ben, _ = scene(rounds=1)
    ana.drop()
    arena.advance(4.999)
    assert drawers(ben) == ["Ana"]
    arena.advance(0.001)
    assert drawers(ben) == ["Ana", "Ben"]
    ana.come_back()
    arena.advance(200)
    assert drawers(ben) == ["Ana", "Ben", "Ana", "Cai"]


def test_a_drawer_who_has_earned_points_does_not_draw_again():
    arena, ana, ben, _ = guessing(rounds=1)
    say(ben, "zeppelin")
    ana.drop()
    arena.advance(5)
    assert "Ana is away. The word was: zeppelin" in notices(ben)
    ana.come_back()
    arena.advance(200)
    assert drawers(ben) == ["Ana", "Ben", "Cai"]


def test_those_who_return_first_do_not_take_the_turn_or_the_room_from_the_last():
    arena, ana, ben, cai = guessing()
    say(ben, "zeppelin")
    for player in (ana, ben, cai):
        player.drop()
    arena.advance(10)
    for player in (ben, cai, ana):
        player.come_back()
        arena.advance(1)
    arena.advance(5)
    assert (drawers(ben), ben.view["phase"], ben.view["state"]["ownerId"]) == (["Ana"], "guessing", "ana")


def test_an_absent_owner_does_not_keep_the_others_from_starting():
    arena, ana, ben, cai, _ = studio(4)
    ana.drop()
    arena.advance(4)
    ben.drop()
    assert cai.take() == []
    arena.advance(1)
    assert cai.payloads("user-list")[-1]["ownerId"] == "cai"
    cai.send("start-game", "studio")
    assert drawers(cai) == ["Cai"]


def test_a_newcomer_gets_a_room_whose_owner_is_absent():
    arena, ana = studio(1)
    ana.drop()
    arena.advance(10)
    ben = artist(arena, "Ben")
    arena.advance(3)
    assert ben.payloads("user-list")[-1]["ownerId"] == "ben"
    quiet(ben)
    ben.send("start-game", "studio")
    assert ben.take() == [refusal(message="A game needs at least two players")]


def test_nobody_draws_for_an_empty_room():
    arena, ana, ben = guessing(2, rounds=1)
    arena.advance(40)
    ben.drop()
    arena.advance(20)
    assert notices(ana).count("Waiting for the other players to come back") == 1
    ben.come_back()
    arena.advance(3)
    assert drawers(ana) == ["Ana", "Ben"]


@pytest.mark.parametrize("name", ["Ben", " BEN ", "Benny"])
@pytest.mark.parametrize("go", ["leave", "drop"])
def test_leaving_and_joining_again_does_not_score_twice(go, name):
    arena, ana, ben, cai = guessing()
    say(ben, "zeppelin")
    getattr(ben, go)()
    say(artist(arena, name, id="again"), "zeppelin")
    assert scores(ana) == {"Ana": 5, "Ben": 20}
    cai.assert_never_saw("zeppelin")


@pytest.mark.parametrize("name", ["Ben", "Ana"])
def test_a_reload_that_beats_the_old_connections_end_does_not_score(name):
    arena, ana, ben, _ = guessing()
    say(ben, "zeppelin")
    again = artist(arena, name, id="again")
    say(again, "zeppelin")
    assert scores(ana) == {"Ana": 5, "Ben": 20}
    assert notices(again) == ["You can score from the next turn on"]


def test_a_known_user_does_not_score_under_a_second_name():
    arena, ana, _ = guessing(2)
    for name in ("Cai", "Dee"):
        tab = arena.connect(name, user="one-user")
        tab.send("join", {"roomId": "studio", "name": name})
        say(tab, "zeppelin")
    assert scores(ana) == {"Ana": 5, "Cai": 20}


def test_whoever_sits_a_turn_out_is_not_waited_for_and_scores_in_the_next():
    arena, ana, ben, cai = guessing()
    say(ben, "zeppelin")
    ben.send("join", {"roomId": "attic", "name": "Ben"})
    ben.send("join", {"roomId": "studio", "name": "Benny"})
    say(cai, "zeppelin")
    arena.advance(3)
    pick(cai, "quokka")
    say(ben, "quokka")
    assert scores(ana) == {"Ana": 20, "Ben": 20, "Cai": 25, "Benny": 20}


def test_a_newcomer_and_a_guesser_who_reloads_can_still_score():
    arena, ana, ben, cai, _ = guessing(4)
    say(ben, "zeppelin")
    say(artist(arena, "Eva"), "zeppelin")
    ben.leave()
    cai.drop()
    say(artist(arena, "Cai", id="again"), "zeppelin")
    assert scores(ana) == {"Ana": 15, "Ben": 20, "Eva": 20, "Cai": 20}


LATE = "Not sent, because the turn ended while you were offline"


@pytest.mark.parametrize("noticed", [True, False])
def test_a_guess_typed_during_a_drop_stays_out_of_the_next_turn(noticed):
    arena, ana, ben, cai = guessing()
    arena.advance(44)
    cai.drop(noticed=noticed)
    arena.advance(1)
    pick(ben, "quokka")
    cai.come_back()
    quiet(ana, ben)
    say(cai, "a balloon?")
    say(cai, "quokka")
    assert (ana.take(), ben.take(), notices(cai)[-2:]) == ([], [], [LATE, LATE])
    cai.send("join", {"roomId": "studio", "name": "Cai"})
    say(cai, "quokka")
    assert scores(ana) == {"Ben": 5, "Cai": 20}


def test_a_client_that_does_not_join_again_is_heard_a_moment_later():
    arena, ana, _, cai = guessing()
    arena.advance(44)
    cai.drop()
    arena.advance(1)
    cai.come_back()
    arena.advance(2)
    say(cai, "back")
    assert ana.take()[-1] == ("message", {"message": "back", "name": "Cai"})


def test_a_guess_typed_during_a_drop_counts_while_its_turn_lasts():
    arena, ana, ben, cai = guessing()
    arena.advance(45)
    pick(ben, "quokka")
    cai.drop()
    cai.come_back()
    say(cai, "quokka")
    assert scores(ana) == {"Ben": 5, "Cai": 20}
