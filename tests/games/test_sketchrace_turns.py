import pytest

from salas.games.sketchrace import points, words
from salas.games.sketchrace.vocabulary import WORDS
from salas.testing import Match
from tests.games.scenes import NOTICE, STROKE, guessing, pick, picking, quiet, refusal, say, studio

CLEAR = ("clear-canvas",)


def drawer(name):
    return ("drawer-selected", {"drawerId": name.lower(), "name": name})


def test_a_game_starts_and_only_the_drawer_is_offered_words():
    arena, ana, ben = studio(2)
    ana.send("start-game", "studio")
    assert ben.take() == [("game started",), NOTICE, drawer("Ana")]
    *_, (event, choices) = ana.take()
    assert event == "word-choices"
    assert len(set(choices) & set(WORDS["en"])) == 3
    arena.advance(0.999)
    assert ben.take() == []
    arena.advance(6.001)
    assert ben.take() == [("word-selection-time", left) for left in range(6, -1, -1)]


def test_a_pick_shows_the_word_to_the_drawer_and_a_mask_to_the_rest():
    arena, ana, ben = picking(2)
    pick(ana, " ice  cream ")
    arena.advance(1)
    rest = [("word-selection-time", 0), NOTICE, ("word-guessing-time", 44)]
    assert ana.take() == [("word-to-guess", "ice cream"), *rest]
    assert ben.take() == [("word-to-guess", "_ _ _   _ _ _ _ _"), *rest]


def test_the_clients_own_late_pick_is_waited_for():
    arena, ana, _ = picking(2)
    arena.advance(8.999)
    pick(ana, "zeppelin")
    arena.advance(1)
    assert ana.payloads("word-to-guess") == ["zeppelin"]


def test_the_server_picks_two_seconds_after_tick_0():
    arena, ana, _ = picking(2)
    arena.advance(9)
    pick(ana, "too late")
    [word] = ana.payloads("word-to-guess")
    assert word in ana.payloads("word-choices")[0]


def test_only_the_drawer_picks_or_ends_the_selection():
    _, ana, ben = picking(2)
    pick(ben, "zeppelin")
    assert ben.take() == [refusal()]
    assert ana.take() == []
    ana.send("force-end-timer", "studio")
    assert ana.view["state"]["word"] in ana.payloads("word-choices")[0]


@pytest.mark.parametrize(
    ("word", "code"), [("  ", "refused"), ("\u0301", "refused"), ("x" * 65, "text_length")]
)
def test_a_word_that_nobody_could_guess_is_refused(word, code):
    _, ana, _ = picking(2)
    ana.send("word-selected", {"word": word})
    assert ana.take() == [refusal(code)]
    assert ana.view["phase"] == "picking"


def test_nobody_cuts_guessing_short_or_changes_the_word():
    _, ana, ben = guessing(2)
    pick(ana, "another")
    ben.send("force-end-timer", "studio")
    assert ana.take() == ben.take() == []
    assert ana.view["state"]["word"] == "zeppelin"


def test_a_turn_that_nobody_solves():
    arena, ana, ben = guessing(2)
    arena.advance(44.999)
    ben.assert_never_saw("zeppelin")
    arena.advance(0.001)
    [hint] = ben.payloads("word-hint")
    assert ben.take()[:-1] == [
        *(("word-guessing-time", left) for left in range(44, 19, -1)),
        ("word-hint", {"hint": hint["hint"], "message": "HINT: Two letters revealed!"}),
        *(("word-guessing-time", left) for left in range(19, -1, -1)),
        ("message", {"message": "Time is up! The word was: zeppelin", "name": "System"}),
        CLEAR,
        NOTICE,
        drawer("Ben"),
    ]
    assert hint["hint"].count("_") == 6
    assert all(shown in ("_", letter) for shown, letter in zip(hint["hint"], "zeppelin", strict=True))
    assert ana.payloads("word-hint") == []


@pytest.mark.parametrize(("word", "shown"), [("x", []), ("ox", [1]), ("o x", [1]), ("owl", [2]), ("🐙", [])])
def test_a_hint_never_shows_the_whole_word(word, shown):
    arena, _, ben = guessing(2, word)
    arena.advance(44)
    assert [sum(map(str.isalpha, hint["hint"])) for hint in ben.payloads("word-hint")] == shown


def test_right_guesses_and_the_pause_when_all_have_it():
    arena, ana, ben, cai = guessing()
    say(ben, "zeppelin")
    ben_got_it = [
        ("message", {"message": "Ben guessed the word!", "name": "System"}),
        ("scores-update", {"Ben": 20, "Ana": 5}),
    ]
    assert ben.take() == [NOTICE, *ben_got_it]
    assert ana.take() == cai.take() == ben_got_it
    cai.assert_never_saw("zeppelin")

    arena.advance(9)
    quiet(ana)
    say(cai, "zeppelin")
    assert ana.take() == [
        ("message", {"message": "Cai guessed the word!", "name": "System"}),
        ("scores-update", {"Ben": 20, "Ana": 10, "Cai": 18}),
        NOTICE,
        ("scores-update", {"Ben": 20, "Ana": 20, "Cai": 18}),
    ]
    arena.advance(2.999)
    assert ana.take() == []
    arena.advance(0.001)
    assert ana.take() == [CLEAR, NOTICE, drawer("Ben")]


@pytest.mark.parametrize(
    ("after", "earned"), [(0, 20), (2.25, 20), (2.251, 19), (11.25, 18), (24.999, 14), (25, 11), (44.9, 8)]
)
def test_a_guess_is_worth_less_as_time_passes_and_after_the_hint(after, earned):
    arena, _, ben, _ = guessing()
    arena.advance(after)
    say(ben, "zeppelin")
    assert ben.payloads("scores-update") == [{"Ben": earned, "Ana": 5}]


def test_halves_round_up():
    assert [points.bonus(solved, 4) for solved in range(5)] == [0, 3, 5, 8, 10]
    assert points.for_guess(20.25, 45, hinted=False) == 15


def test_at_a_timeout_the_drawer_earns_by_the_share_who_got_it():
    arena, ana, ben, *_ = guessing(5)
    say(ben, "zeppelin")
    arena.advance(44)
    quiet(ana)
    arena.advance(1)
    bonus = ("scores-update", {"Ben": 20, "Ana": 8})
    assert ana.take() == [("word-guessing-time", 0), bonus, NOTICE, CLEAR, NOTICE, drawer("Ben")]


def test_everyone_draws_once_in_each_of_three_rounds():
    arena, ana, _, _ = picking()
    arena.advance(9 * (7 + 2 + 45))
    assert [turn["name"] for turn in ana.payloads("drawer-selected")] == ["Ana", "Ben", "Cai"] * 3
    assert ana.take()[-3:] == [NOTICE, ("final-scores", {}), ("game-ended",)]
    assert len({turn["word"] for turn in arena.matches[0].replay["turns"]}) == 9
    arena.advance(100)
    assert ana.take() == []


def finished_game():
    arena, ana, ben = guessing(2, rounds=1)
    say(ben, "zeppelin")
    arena.advance(3)
    pick(ben, "quokka")
    arena.advance(45)
    quiet(ana, ben)
    return arena, ana, ben


def test_a_finished_game_is_recorded():
    arena, _, _ = finished_game()
    turns = [
        {"round": 1, "drawer": "Ana", "word": "zeppelin"},
        {"round": 1, "drawer": "Ben", "word": "quokka"},
    ]
    replay = {"scores": {"Ana": 15, "Ben": 20}, "podium": {"Ana": 15, "Ben": 20}, "turns": turns}
    assert arena.matches == [Match({"ana": 2, "ben": 1}, "finished", replay, rated=True)]


@pytest.mark.parametrize("events", [["reset-game", "start-game"], ["start-game"]])
def test_playing_again_starts_from_nothing(events):
    _, ana, ben = finished_game()
    for event in events:
        ana.send(event, "studio")
    assert ben.take() == [("scores-reset",), ("game started",), NOTICE, drawer("Ana")]
    assert ben.view["state"]["scores"] == {}


def test_a_reset_in_mid_game_ends_it_unrated():
    arena, ana, ben = guessing(2)
    ana.send("reset-game", "studio")
    arena.advance(100)
    assert ben.take() == [NOTICE, ("final-scores", {}), ("game-ended",), ("scores-reset",)]
    assert [(match.reason, match.rated) for match in arena.matches] == [("reset", False)]


@pytest.mark.parametrize("event", ["start-game", "reset-game", "settings"])
def test_only_the_owner_rules(event):
    _, ana, ben = studio(2)
    ben.send(event, {})
    assert (ana.take(), ben.take()) == ([], [refusal(message="Only the room's owner can do that")])


@pytest.mark.parametrize("event", ["start-game", "reset-game"])
def test_one_player_is_too_few(event):
    _, ana = studio(1)
    ana.send(event, "studio")
    assert ana.take() == [refusal(message="A game needs at least two players")]


@pytest.mark.parametrize("event", ["start-game", "settings"])
def test_a_running_game_is_neither_restarted_nor_changed(event):
    _, ana, _ = guessing(2)
    ana.send(event, {})
    assert ana.take() == [refusal(message="A game is under way")]


def test_the_owner_chooses_language_rounds_and_times():
    arena, ana, ben = studio(2, pickSeconds=2)
    ana.send("settings", {"language": " ES ", "rounds": "1", "guessSeconds": 9})
    assert ben.take() == [("settings", {"language": "es", "rounds": 1, "pickSeconds": 2, "guessSeconds": 9})]
    ana.send("start-game")
    assert set(ana.payloads("word-choices")[0]) <= set(WORDS["es"])
    arena.advance(2 + 2 + 5)
    assert [event for event, *_ in ben.take()[-2:]] == ["word-guessing-time", "word-hint"]
    assert ben.payloads("word-guessing-time") == [8, 7, 6, 5, 4]
    arena.advance(4 + 13)
    assert ben.view["phase"] == "over"


@pytest.mark.parametrize("changes", [{"language": "fr"}, {"rounds": 0}, {"guessSeconds": 301}, {"ronds": 2}])
def test_a_bad_setting_is_named(changes):
    _, ana, _ = studio(2)
    ana.send("settings", changes)
    assert next(iter(changes)) in ana.payloads("salas:error")[0]["message"]


def test_late_ticks_do_not_drift():
    arena, _, ben = guessing(2)
    arena.advance(0.6)
    arena.outage(1.4)
    assert ben.take() == [("word-guessing-time", 45)]
    arena.advance(1.399)
    assert ben.take() == [("word-guessing-time", 44)]
    arena.advance(0.001)
    assert ben.take() == [("word-guessing-time", 43)]


def test_after_an_outage_the_ticks_count_down_to_the_new_deadline():
    arena, _, ben = guessing(2)
    arena.advance(36)
    ben.take()
    arena.outage(60)
    arena.advance(8.999)
    ben.assert_never_saw("zeppelin")
    arena.advance(0.001)
    assert ben.payloads("word-guessing-time")[-10:] == list(range(9, -1, -1))
    assert ben.view["state"]["drawerId"] == "ben"


def test_strokes_and_clearing_go_from_the_drawer_to_everyone_else():
    _, ana, ben, cai = guessing()
    for client in (ana, ben):
        client.send("drawing", {"roomId": "elsewhere", **STROKE})
        client.send("clear-canvas", "studio")
    assert ana.take() == []
    assert ben.take() == cai.take() == [("drawing", STROKE), CLEAR]


@pytest.mark.parametrize(
    "flaw", [{"x": "nan"}, {"y": 10**400}, {"brushSize": "big"}, {"brushColor": "#" * 65}]
)
def test_a_malformed_stroke_is_refused(flaw):
    _, ana, ben = guessing(2)
    ana.send("drawing", STROKE | flaw)
    assert (ana.take(), ben.take()) == ([refusal("bad_payload")], [])


@pytest.mark.parametrize("language", WORDS)
def test_each_vocabulary_is_a_few_hundred_distinct_plain_words(language):
    vocabulary = WORDS[language]
    assert len({words.fold(word) for word in vocabulary}) == len(vocabulary) >= 300
    assert all(word.replace(" ", "").isalpha() and word == words.tidy(word).lower() for word in vocabulary)
