from random import Random
from unittest.mock import ANY

import msgspec
import pytest

from salas.engine import play
from salas.engine.config import EngineConfig
from salas.engine.runner import RuleRunner
from salas.game import definition_of
from salas.games.sketchrace import game
from tests.games.scenes import NOTICE, STROKE, artist, guessing, pick, picking, quiet, refusal, say, studio


def user_list(*names, running=False, round=1):
    users = [{"id": name.lower(), "name": name} for name in names]
    return (
        "user-list",
        {"users": users, "ownerId": users[0]["id"], "gamestarted": running, "currentRound": round},
    )


def names(client):
    return [user["name"] for user in client.view["state"]["users"]]


def drawers(client):
    return [turn["name"] for turn in client.payloads("drawer-selected")]


def test_every_join_and_leave_is_listed_and_ownership_passes_on():
    arena, ana, ben = studio(2)
    cai = artist(arena, "Cai")
    assert ana.take() == ben.take() == cai.take() == [user_list("Ana", "Ben", "Cai")]
    ana.leave()
    assert ben.take() == [user_list("Ben", "Cai")]
    ben.send("start-game", "studio")
    assert cai.view["phase"] == "picking"


def test_joining_ones_own_room_changes_nothing():
    _, ana, ben = guessing(2)
    ben.send("join", {"roomId": "studio", "name": "Other"})
    assert ana.take() == ben.take() == []


def test_joining_another_room_leaves_the_first():
    _, ana, ben = studio(2)
    ben.send("join", {"roomId": "attic", "name": "Ben"})
    assert (ana.take(), ben.take()) == ([user_list("Ana")], [user_list("Ben")])


@pytest.mark.parametrize(("first", "second"), [("Sala Ñ 🎨", " sala ñ 🎨 "), (12, "12")])
def test_a_room_id_is_any_text_however_it_is_typed(first, second):
    arena, _ = studio(1)
    artist(arena, "Ben", room=first)
    assert names(artist(arena, "Cai", room=second)) == ["Ben", "Cai"]


def test_a_blank_room_id_is_refused():
    arena, _ = studio(1)
    assert artist(arena, "Ben", room=" ").take() == [refusal("bad_payload", "The room needs a name")]


def test_a_name_in_use_or_system_gets_a_suffix():
    arena, ana = studio(1)
    for number, name in enumerate(["Ana", " ana ", "System", "", None, 7]):
        artist(arena, name, id=f"player{number}")
    assert names(ana) == ["Ana", "Ana (2)", "ana (3)", "System (2)", "Player", "Player (2)", "7"]


def test_a_room_holds_sixteen_and_one_of_them_can_still_reload():
    arena, ana = studio(1)
    for number in range(15):
        artist(arena, f"P{number}")
    assert artist(arena, "Late").take() == [refusal("room_full")]
    ana.drop()
    assert len(names(artist(arena, "Ana", id="ana2"))) == 16


def test_a_late_joiner_catches_up_half_a_second_later_with_each_stroke_once():
    arena, ana, ben, _ = guessing()
    say(ben, "zeppelin")
    ana.send("drawing", STROKE)
    ana.send("clear-canvas", "studio")
    ana.send("drawing", STROKE | {"x": 1})
    arena.advance(25)
    dee = artist(arena, "Dee")
    ana.send("drawing", STROKE | {"x": 2})
    arena.advance(0.499)
    assert dee.take() == [user_list("Ana", "Ben", "Cai", "Dee", running=True)]
    arena.advance(0.001)
    ana.send("drawing", STROKE | {"x": 3})
    assert dee.take() == [
        ("drawer-selected", {"drawerId": "ana", "name": "Ana"}),
        ("word-to-guess", "_ _ _ _ _ _ _ _"),
        ("word-hint", ben.payloads("word-hint")[0]),
        ("scores-update", {"Ana": 5, "Ben": 20}),
        *(("drawing", STROKE | {"x": x}) for x in (1, 2, 3)),
    ]


def test_a_late_joiner_gets_no_earlier_canvas_and_draws_in_the_same_round():
    arena, ana, _ = guessing(2, rounds=1)
    ana.send("drawing", STROKE)
    arena.advance(45)
    cai = artist(arena, "Cai")
    arena.advance(200)
    assert cai.payloads("drawing") == []
    assert drawers(ana) == ["Ana", "Ben", "Cai"]


def test_the_user_list_tells_the_round():
    arena, _, _ = picking(2)
    arena.advance(2 * 54)
    assert artist(arena, "Cai").take() == [user_list("Ana", "Ben", "Cai", running=True, round=2)]


def test_a_stroke_neither_reads_the_canvas_nor_grows_the_state():
    arena, ana, _ = guessing(2)
    for _ in range(100):
        ana.send("drawing", STROKE)
    before = arena._server.rooms["studio"].state
    runner = RuleRunner(definition_of(game), "studio", before, 0, EngineConfig(Random()), pinned=None)
    play.handle_event(runner, before.seats[0], "drawing", msgspec.json.encode(STROKE), None)
    assert len(runner.new_pins) == 1
    assert runner.room.game_state == before.game_state
    assert not runner.changed


def test_a_full_canvas_refuses_strokes_but_not_the_chat_or_the_clock():
    arena, ana, ben = guessing(2)
    while not ana.take():
        ana.send("drawing", STROKE | {"brushColor": "x" * 64})
    assert ana.events[-1] == refusal("room_bytes")
    say(ben, "zeppelin")
    arena.advance(3)
    ben.send("drawing", STROKE)
    assert ana.payloads("drawing") == [STROKE]


@pytest.mark.parametrize("scene", [picking, guessing])
def test_the_turn_passes_on_when_the_drawer_leaves(scene):
    arena, ana, _, cai = scene()
    ana.leave()
    arena.advance(1)
    assert cai.take() == [
        user_list("Ben", "Cai", running=True),
        NOTICE,
        ("clear-canvas",),
        NOTICE,
        ("drawer-selected", {"drawerId": "ben", "name": "Ben"}),
        ("word-selection-time", 6),
    ]


def test_a_drawer_who_leaves_in_the_pause_does_not_shorten_it():
    arena, ana, ben, cai = guessing()
    say(ben, "zeppelin")
    say(cai, "zeppelin")
    ana.leave()
    artist(arena, "Dee")
    arena.advance(2.999)
    assert drawers(cai) == ["Ana"]
    arena.advance(0.001)
    assert drawers(cai) == ["Ana", "Ben"]


def test_below_two_players_the_game_ends():
    arena, ana, ben = guessing(2)
    ben.leave()
    arena.advance(100)
    assert ana.take() == [user_list("Ana", running=True), NOTICE, ("final-scores", {}), ("game-ended",)]
    [match] = arena.matches
    assert (match.ranks, match.reason, match.rated) == ({"ana": 1, "ben": 1}, "abandoned", False)


@pytest.mark.parametrize("go", ["leave", "drop"])
def test_the_turn_does_not_wait_for_a_guesser_who_is_gone(go):
    arena, ana, ben, cai = guessing()
    say(ben, "zeppelin")
    getattr(cai, go)()
    arena.advance(3 if go == "drop" else 0)
    assert ana.payloads("scores-update")[-1] == {"Ana": 15, "Ben": 20}


def test_the_turn_waits_for_a_guesser_who_reconnects_at_once():
    arena, ana, ben, cai = guessing()
    say(ben, "zeppelin")
    cai.drop()
    arena.advance(2)
    cai.come_back()
    arena.advance(5)
    assert ana.view["phase"] == "guessing"


def test_no_bonus_is_earned_from_guessers_who_are_all_away():
    arena, ana, ben = guessing(2)
    arena.advance(30)
    ben.drop()
    assert ana.view["phase"] == "guessing"
    arena.advance(15)
    assert ana.payloads("scores-update") == []


def test_a_player_who_is_away_is_skipped_and_draws_once_back():
    arena, ana, ben, _ = guessing(rounds=1)
    arena.advance(40)
    ben.drop()
    arena.advance(10)
    ben.come_back()
    arena.advance(200)
    assert drawers(ana) == ["Ana", "Cai", "Ben"]


def test_the_game_waits_while_everyone_is_away():
    arena, ana, ben = guessing(2)
    arena.advance(40)
    ana.drop()
    ben.drop()
    arena.advance(20)
    ana.come_back()
    ben.come_back()
    arena.advance(3)
    assert drawers(ana) == ["Ana", "Ben"]


@pytest.mark.parametrize("go", ["leave", "drop"])
def test_a_newcomer_takes_over_a_name_and_its_score_but_not_the_word(go):
    arena, ana, ben, _ = guessing()
    say(ben, "zeppelin")
    getattr(ben, go)()
    again = artist(arena, "BEN", id="again")
    say(ana, "zeppelin")
    say(again, "zeppelin")
    arena.advance(1)
    assert ben.code is None
    assert names(ana) == ["Ana", "Cai", "Ben"]
    assert again.view["state"]["scores"] == {"Ana": 5, "Ben": 20}
    again.assert_never_saw("zeppelin")


def test_a_drawer_who_reloads_loses_the_turn_and_the_game_goes_on():
    arena, ana, ben = guessing(2, rounds=1)
    ana.drop()
    again = artist(arena, "Ana", id="again")
    pick(ben, "quokka")
    quiet(again)
    say(again, "quokka")
    arena.advance(3)
    assert again.take()[-2:] == [("final-scores", {"Ana": 20, "Ben": 15}), ("game-ended",)]
    assert again.payloads("user-list") == [ANY]


def test_a_player_with_a_suffix_gets_it_back_after_a_reload():
    arena, ana = studio(1)
    artist(arena, "Ana", id="second").drop()
    artist(arena, "Ana", id="third")
    assert ana.view["state"]["users"] == [{"id": "ana", "name": "Ana"}, {"id": "third", "name": "Ana (2)"}]


@pytest.mark.parametrize(("newcomer", "expected"), [("cai", ["Cai"]), ("dan", ["Cai", "Cai (2)"])])
def test_only_the_same_user_takes_over_the_name_of_a_user_who_is_away(newcomer, expected):
    arena, ana, _ = studio(2)
    (cai := arena.connect("cai", user="cai")).send("join", {"roomId": "studio", "name": "Cai"})
    cai.drop()
    arena.connect("tab", user=newcomer).send("join", {"roomId": "studio", "name": "Cai"})
    assert names(ana)[2:] == expected


@pytest.mark.parametrize(
    ("ending", "is_rated"), [("ana stops", True), ("ana leaves", True), ("ben leaves", False)]
)
def test_ending_a_game_early_escapes_no_loss_and_keeps_no_lead(ending, is_rated):
    arena, ana, ben = guessing(2)
    say(ben, arena.states["studio"]["turn"]["word"])
    scores = ana.view["state"]["scores"]
    assert scores["Ben"] > scores["Ana"]
    {"ana stops": lambda: ana.send("stop-game"), "ana leaves": ana.leave, "ben leaves": ben.leave}[ending]()
    assert [(match.ranks, match.rated) for match in arena.matches] == [({"ana": 2, "ben": 1}, is_rated)]
