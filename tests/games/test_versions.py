"""A deploy never loses a field of a live room's state."""

from dataclasses import dataclass, field

import pytest
from msgspec import Struct, defstruct

import salas
from salas.engine.versions import NewerState, StateMismatch
from salas.testing import Arena


class Card(Struct, tag=True):
    rank: int = 1


class Joker(Struct, tag=True):
    colour: str = "red"


class Pair(Struct, array_like=True):
    left: int = 0
    right: int = 0


FIELDS = {
    "score": (int, 7),
    "hands": (dict[str, list[Card | Joker]], {}),
    "pair": (Pair | None, None),
}


def game_with(version=1, **changes):
    fields = [(name, *each) for name, each in (FIELDS | changes).items() if each]
    game = salas.Game("cards", defstruct("State", fields), version=version)
    game.on("touch")(lambda room, player: None)

    @game.creates("open")
    def deal(room, _player):
        room.state.hands, room.state.pair = {"a secret": [Card(3), Joker()]}, Pair(1, 2)

    return game


@pytest.fixture
def arena():
    return Arena(game_with())


@pytest.fixture
def ana(arena):
    (ana := arena.connect("ana")).send("open")
    return ana


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"score": None, "points": (int, 0)}, "`$.score` would be lost"),
        ({"score": (str, "")}, "`$.score`: Expected `str`, got `int`"),
        (
            {"hands": (dict[str, list[Joker | defstruct("Card", [], tag=True)]], {})},
            "`$.hands[...][...].rank` would be lost",
        ),
        ({"hands": (dict[str, list[Card]], {})}, "not a valid value"),
        (
            {"pair": (defstruct("Pair", [("left", int)], array_like=True) | None, None)},
            "`$.pair[1]` would be lost",
        ),
    ],
)
@pytest.mark.parametrize("version", [1, 2])
def test_a_change_with_no_migration_is_named_and_the_room_is_left_whole(
    arena, ana, changes, problem, version
):
    before = arena.states
    arena.deploy(game_with(version, **changes))
    with pytest.raises(StateMismatch) as raised:
        ana.send("touch")
    assert problem in str(raised.value) and "a secret" not in str(raised.value)
    assert arena.states == before


def test_an_added_field_needs_no_migration_and_older_rules_then_leave_the_room_alone(arena, ana):
    arena.deploy(game_with(lives=(int, 3)))
    ana.send("touch")
    arena.deploy(game_with())
    with pytest.raises(StateMismatch, match="lives"):
        ana.send("touch")
    assert arena.states[ana.code]["lives"] == 3


def test_migrations_run_in_order_and_once(arena, ana):
    newest = game_with(4, score=None, points=(str, ""))
    newest.migrate(3)(lambda state: state | {"points": f"{state['points']} points"})
    newest.migrate(1)(lambda state: {"points": 2 * state.pop("score"), **state})
    arena.deploy(newest)
    ana.send("touch")
    ana.send("touch")
    assert arena.states[ana.code]["points"] == "14 points"
    arena.deploy(game_with(3, score=None, points=(str, "")))
    with pytest.raises(NewerState):
        ana.send("touch")


def test_a_migration_that_raises_loses_nothing(arena, ana):
    before, broken = arena.states, game_with(2)
    broken.migrate(1)(lambda state: state["a secret"])
    arena.deploy(broken)
    with pytest.raises(StateMismatch, match=r"^migrate\(1\) raised KeyError$"):
        ana.send("touch")
    assert arena.states == before


@dataclass
class Tree:
    children: "list[Tree]" = field(default_factory=list)


def test_a_migration_must_be_from_an_earlier_version():
    with pytest.raises(ValueError, match="version 1"):
        salas.Game("tree", Tree).migrate(1)(dict)
