"""Whatever two people type for the same thing leads to the same room, party or name."""

import unicodedata
from random import Random

import msgspec
import pytest
from hypothesis import given, settings, strategies

import salas
from salas import fold, whole_number
from salas.engine.config import EngineConfig
from salas.engine.routing import Namespace
from salas.game import any_case, definition_of
from salas.games import battlecards, pica, sketchrace
from salas.games.pica import numbers
from salas.testing import Arena
from shared import names
from tests.games.scenes import artist

ALIKE = [
    ("café", "cafe\u0301"),
    ("mi sala", " Mi \u00a0 sala"),
    ("straße", "STRASSE"),
    ("sala", "sa\u00adla\u200b"),
    ("sala 1", "\uff53\uff41\uff4c\uff41\u3000\uff11"),
    ("\u2764", "\u2764\ufe0f"),
]


def wide(text):
    return "".join(chr(ord(c) + 0xFEE0) for c in text)


def route(game, event, payload):
    namespace = Namespace([definition_of(game)])
    return namespace.route(event, msgspec.json.encode(payload), EngineConfig(Random(0)))


def party_of(typed, mode="duo"):
    game = salas.Game("teams", msgspec.Struct)
    game.on_seat(lambda _room, _player: None)
    game.allow_quick_match(teams=2, team_size=2, mode="duo")
    return route(game, "salas:quick-match", {"mode": mode, "party": typed}).party


@settings(derandomize=True)
@given(strategies.text())
def test_a_code_that_was_read_reads_as_itself_in_any_form(text):
    for read in (fold, any_case):
        assert read(read(text)) == read(text) == read(unicodedata.normalize("NFD", text))


@pytest.mark.parametrize(("first", "second"), ALIKE)
def test_spellings_of_one_text_are_one_room_one_name_one_party_and_one_search(first, second):
    arena = Arena(sketchrace.game)
    ana, ben = artist(arena, first, "ana", room=first), artist(arena, second, "ben", room=second)
    assert ana.code == ben.code
    assert ana.view["state"]["users"][1]["name"].endswith(" (2)")
    assert party_of(first) == party_of(second)
    assert names.fold(first) == names.fold(second)


def test_an_accent_tells_two_rooms_apart():
    arena = Arena(sketchrace.game)
    assert artist(arena, "Ana", room="año").code != artist(arena, "Ben", room="ano").code


@pytest.mark.parametrize(("typed", "shown"), [("\u200b", "Player"), ("Sys\u200btem", "Sys\u200btem (2)")])
def test_invisible_characters_make_no_name(typed, shown):
    assert artist(Arena(sketchrace.game), typed).view["state"]["users"][0]["name"] == shown


@pytest.mark.parametrize(
    ("event", "payload", "unfolded"),
    [
        ("join", {"roomId": " Mi  Sala", "name": "Ana"}, "mi  sala"),
        ("salas:resume", {"code": "mi  sala"}, "mi  sala"),
        ("join", {"roomId": "MI SALA "}, ""),
    ],
)
def test_a_route_names_the_code_under_which_an_earlier_release_stored_the_room(event, payload, unfolded):
    found = route(sketchrace.game, event, payload)
    assert (found.code, found.unfolded) == ("mi sala", unfolded)


def test_full_width_codes_and_digits_are_read():
    assert route(pica.game, "unirseSala", f"{wide('fue')} 8AC\u200e").code == "FUE8AC"
    assert route(battlecards.game, "join_room", {"code": f"\u202a{wide('234')} 567"}).code == "234567"
    assert numbers.read(wide("0123")) == "0123"
    assert (whole_number(wide("60")), whole_number("10\u00b2")) == (60, None)


def test_a_party_may_be_a_number_and_a_mode_in_any_width():
    assert {party_of(typed, wide("DUO")) for typed in (7, 7.0, "7", wide("7"))} == {"7"}


@pytest.mark.parametrize("drawn", ["red-fox", " 12 ", "X" * 100])
def test_a_room_is_reached_by_the_code_that_its_game_drew(drawn):
    game = salas.Game("own", msgspec.Struct, new_code=lambda _: drawn)
    game.creates("open")(lambda _room, _player: None)
    game.joins("enter")(lambda _room, _player: None)
    arena = Arena(game)
    (host := arena.connect("host")).send("open")
    (guest := arena.connect("guest")).send("enter", host.code)
    assert guest.code == host.code


def test_what_nobody_could_name_is_refused_when_the_game_loads():
    with pytest.raises(ValueError, match="nobody could enter"):
        definition_of(salas.Game("own", msgspec.Struct, read_code=lambda code: f"room-{code}"))
    game = salas.Game("own", msgspec.Struct)
    with pytest.raises(ValueError, match="outer spaces"):
        game.on_server("grant ")(lambda _room: None)
    with pytest.raises(ValueError, match="typed like another"):
        game.bot("easy", "Easy")(lambda _view, _level, _random: None)


def test_a_bots_level_is_asked_for_in_any_case_or_form():
    game = salas.Game("own", msgspec.Struct)
    game.starts(2)(lambda _room: None)
    game.bot("F\u00e1cil", "Dif\u00edcil")(lambda _view, _level, _random: None)
    (ana := Arena(game).connect("ana")).send("salas:play-bot", {"level": "fa\u0301cil"})
    assert ana.view["players"][1]["bot"] == "F\u00e1cil"
