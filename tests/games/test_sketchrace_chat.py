import pytest

from tests.games.scenes import NOTICE, STROKE, artist, guessing, pick, picking, quiet, refusal, say, studio


def line(name, text):
    return ("message", {"message": text, "name": name})


@pytest.mark.parametrize("scene", [studio, picking, guessing])
def test_a_line_reaches_everyone_under_the_name_of_the_seat(scene):
    _, ana, ben, cai = scene()
    say(ben, " <b>hello</b> ")
    assert ana.take() == ben.take() == cai.take() == [line("Ben", "<b>hello</b>")]


@pytest.mark.parametrize(
    ("text", "heard"),
    [
        (42, [line("Ben", "42")]),
        ("  ", []),
        ({"a": 1}, []),
        (None, []),
        ("x" * 501, []),
    ],
)
def test_a_line_is_always_a_string(text, heard):
    _, ana, ben = studio(2)
    say(ben, text)
    assert ana.take() == heard


@pytest.mark.parametrize("guess", ["Pingüino Rey", "pinguino rey", "  PINGÜINO  REY\t", "pingu\u0308ino réy"])
def test_case_accents_and_spaces_do_not_matter(guess):
    _, _, ben, _ = guessing(word="Pingüino Rey")
    say(ben, guess)
    assert ben.view["state"]["solved"] == ["Ben"]


def test_the_clients_own_verdict_is_ignored():
    _, ana, ben = guessing(2)
    ben.send("correct-guess", {"name": "Ben", "roomId": "studio"})
    assert ana.take() == ben.take() == []


@pytest.mark.parametrize("text", ["zeppelin", "It is a ZÉPPELIN!", "zeppelins", "z-e-p p.e.l i n"])
def test_those_who_know_the_word_can_say_it_only_to_each_other(text):
    _, ana, ben, cai = guessing()
    say(ben, "zeppelin")
    quiet(ana, ben, cai)
    say(ana, text)
    say(ben, text)
    assert ana.take() == ben.take() == [line("Ana", text), line("Ben", text)]
    assert cai.take() == []
    assert cai.view["state"]["scores"] == {"Ana": 5, "Ben": 20}


def test_a_guess_with_more_than_the_word_scores_nothing_and_reaches_no_guesser():
    _, ana, ben, cai = guessing()
    say(ben, "a zeppelin?")
    guess = line("Ben", "a zeppelin?")
    assert (ana.take(), ben.take(), cai.take()) == ([guess], [guess, NOTICE], [])


def test_the_word_is_free_once_the_turn_is_over():
    _, ana, ben = guessing(2)
    say(ben, "zeppelin")
    quiet(ben)
    say(ana, "nice zeppelin")
    assert ben.take() == [line("Ana", "nice zeppelin")]


def test_no_guesser_late_joiner_or_spectator_sees_the_word_by_any_route():
    arena, ana, ben, cai = picking()
    fan = arena.connect("fan")
    fan.send("salas:watch", {"code": " Studio"})
    choices = ana.view["state"]["choices"]
    pick(ana, "zeppelin")
    say(ben, "zeppelin")
    dee = artist(arena, "Dee")
    cai.drop()
    say(ana, "zeppelin")
    cai.come_back()
    arena.advance(44)
    for outsider in (cai, dee, fan):
        outsider.send("salas:view")
        outsider.assert_never_saw("zeppelin")
        outsider.assert_never_saw(choices)
    assert ana.view["state"]["word"] == ben.view["state"]["word"] == "zeppelin"


def test_a_spectator_watches_and_is_not_a_player():
    arena, ana, ben = guessing(2)
    fan = arena.connect("fan")
    fan.send("salas:watch", {"code": "studio"})
    ana.send("drawing", STROKE)
    say(fan, "zeppelin")
    assert fan.take()[-2:] == [("drawing", STROKE), refusal("spectator")]
    say(ben, "zeppelin")
    assert fan.view["phase"] == "pause"


def test_the_view_and_the_pinned_strokes_redraw_everything():
    arena, ana, ben, cai = guessing(word="aaa")
    ana.send("drawing", STROKE)
    say(ben, "aaa")
    arena.advance(25.5)
    quiet(cai)
    cai.send("salas:view")
    (_, view), *canvas = cai.take()
    assert canvas == [("drawing", STROKE)]
    assert view["state"] == {
        "users": [{"id": name.lower(), "name": name} for name in ("Ana", "Ben", "Cai")],
        "ownerId": "ana",
        "settings": {"language": "en", "rounds": 3, "pickSeconds": 7, "guessSeconds": 45},
        "round": 1,
        "scores": {"Ana": 5, "Ben": 20},
        "drawerId": "ana",
        "choices": [],
        "word": None,
        "mask": "_ _ _",
        "hint": cai.payloads("word-hint")[0]["hint"],
        "solved": ["Ben"],
        "secondsLeft": 19.5,
    }
