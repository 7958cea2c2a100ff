"""The game API and the test kit, tried on a toy whose rules do what each test tells them."""

from dataclasses import dataclass, field
from random import Random

import pytest

import salas
from salas import Move, Refusal
from salas.engine import play
from salas.engine.config import EngineConfig
from salas.engine.draft import PinsNeeded
from salas.engine.runner import RuleRunner
from salas.engine.state import RoomState
from salas.game import definition_of
from salas.testing import ACK, Arena
from tests.games.scenes import refusal


@dataclass
class State:
    notes: list[str] = field(default_factory=list)


@pytest.fixture
def game():
    game = salas.Game("toy", State)

    @game.joins("enter", create=True)
    def enter(room, player):
        room.ack("welcome")

    @game.timer("bell")
    def bell(room, key):
        room.broadcast("bell", key)

    @game.timer("beat", pacing=True)
    def beat(room):
        room.broadcast("beat")

    @game.view
    def view(room, player):
        return room.state.notes

    return game


def seated(game, **options):
    arena = Arena(game, **options)
    ana, ben = arena.connect("ana"), arena.connect("ben")
    ana.send("enter", "A")
    ben.send("enter", "A")
    return arena, ana, ben


def meddle(room):
    room.state.notes.append("meddled")
    room.phase = "over"
    room.broadcast("meddled", pin=True)
    room.start_timer("bell", 1)
    room.list_in_lobby()
    room.finish_match({"ana": 1}, "meddled")
    room.remove("ben")


def assert_untouched(arena, ben):
    arena.advance(10)
    ben.send("salas:view")
    [(_, view)] = ben.take()
    assert (view["phase"], view["state"], arena.lobby, arena.matches) == ("waiting", [], {}, [])


def test_a_refusal_undoes_everything_and_tells_only_the_sender(game):
    @game.on("try")
    def attempt(room, player):
        meddle(room)
        raise Refusal("No", "never")

    arena, ana, ben = seated(game)
    ana.send("try")
    ana.send("try", ack=True)
    assert ana.take() == [refusal("never", "No"), (ACK, {"success": False, "message": "No"})]
    assert_untouched(arena, ben)


def test_a_fault_undoes_everything_and_the_kit_raises_it(game):
    @game.on("try")
    def attempt(room, player):
        meddle(room)
        raise ZeroDivisionError

    arena, ana, ben = seated(game)
    with pytest.raises(ZeroDivisionError):
        ana.send("try")
    assert ana.take() == [refusal("rule_error")]
    assert_untouched(arena, ben)


@pytest.mark.parametrize("hook", ["on_leave", "on_away", "view"])
def test_the_kit_raises_a_fault_in_a_hook(game, hook):
    _, ana, _ = seated(game)
    getattr(game, hook)(lambda room, player: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        ana.drop()
        ana.leave()


def test_the_kit_raises_a_fault_in_a_timer_an_entry_or_a_bot(game):
    game.timer("broken")(lambda room: 1 / 0)
    game.on("wind")(lambda room, player: room.start_timer("broken", 1))
    game.creates("open")(lambda room, player: [][0])
    game.on_seat(lambda room, player: None)
    game.bot("only")(lambda view, level, random: Move("no-such-event"))
    arena, ana, _ = seated(game)
    ana.send("wind")
    with pytest.raises(ZeroDivisionError):
        arena.advance(1)
    with pytest.raises(IndexError):
        ana.send("open")
    ana.send("salas:add-bot")
    with pytest.raises(KeyError):
        arena.advance(1)


def test_the_kit_reports_a_misspelt_event(game):
    with pytest.raises(LookupError, match="toy has no event 'entre'"):
        Arena(game).connect("ana").send("entre")


def test_a_payload_is_checked_against_its_annotation(game):
    @game.on("double")
    def double(room, player, number: int):
        room.send(player.id, "before")
        room.ack(number * 2)
        room.send(player.id, "after")

    _, ana, ben = seated(game)
    ana.send("double", "21", ack=True)
    ana.send("double", [])
    bad = refusal("bad_payload", "The message is not valid: Expected `int`, got `array`")
    assert (ana.take(), ben.take()) == ([("before",), (ACK, 42), ("after",), bad], [])


def test_timers_fire_in_order_once_and_can_be_replaced_or_stopped(game):
    @game.on("wind")
    def wind(room, player):
        for key, seconds in [("late", 1), ("late", 3), ("early", 2), ("never", 1)]:
            room.start_timer("bell", seconds, key)
        room.stop_timer("bell", "never")
        room.ack([room.time_left("bell", "late"), room.time_left("bell", "never")])

    arena, ana, _ = seated(game)
    ana.send("wind", ack=True)
    arena.advance(1.999)
    assert ana.take() == [(ACK, [3, None])]
    arena.advance(100)
    assert ana.take() == [("bell", "early"), ("bell", "late")]


def test_after_an_outage_only_pacing_timers_fire_and_no_seat_is_lost(game):
    game.on("wind")(lambda room, player: (room.start_timer("bell", 1, "x"), room.start_timer("beat", 2)))
    arena, ana, ben = seated(game)
    ana.send("wind")
    ben.drop()
    arena.outage(60)
    arena.advance(9.999)
    assert (ana.take(), ben.code) == ([("beat",)], "A")
    arena.advance(0.001)
    assert (ana.take(), ben.code) == ([("bell", "x")], "A")
    arena.advance(20)
    assert ben.code is None


def test_away_back_and_leave(game):
    for name in ("away", "back", "leave"):
        getattr(game, f"on_{name}")(lambda room, player, name=name: room.broadcast(name, list(room.players)))
    arena, ana, ben = seated(game, away_seconds=5)
    ben.drop()
    arena.advance(4.999)
    assert ben.take() == []
    with pytest.raises(RuntimeError, match="ben is away"):
        ben.send("salas:view")
    ben.come_back()
    arena.advance(100)
    assert ana.take() == ben.take() == [("away", ["ana", "ben"]), ("back", ["ana", "ben"])]
    ben.drop()
    arena.advance(5)
    assert ana.take()[-1] == ("leave", ["ana"])


def test_views_are_pushed_to_those_who_ask_and_not_for_a_relay(game):
    game.on("note")(lambda room, player, text: room.state.notes.append(text))
    game.on("pass", relay=True)(lambda room, player: None)
    arena, ana, _ = seated(game)
    cai = arena.connect("cai", flags=["views"])
    cai.send("enter", "a")
    ana.send("note", "hi")
    ana.send("pass")
    assert [view["state"] for view in cai.payloads("salas:view")] == [[], ["hi"]]
    assert ana.take() == []


@pytest.mark.parametrize("event", ["salas:resign", "salas:rematch", "salas:add-bot", "salas:watch"])
def test_a_feature_is_refused_unless_the_game_opts_in(game, event):
    arena, ana, _ = seated(game)
    client = arena.connect("fan") if event == "salas:watch" else ana
    client.send(event, {"code": "A"})
    assert client.take() == [refusal("unavailable")]


def test_spectators_are_limited_and_do_not_keep_a_room_open(game):
    game.allow_spectators()
    arena, ana, ben = seated(game)
    fans = [arena.connect(f"fan{number}") for number in range(101)]
    for fan in fans:
        fan.send("salas:watch", {"code": "A"})
    assert fans[-1].take() == [refusal("spectators")]
    ana.leave()
    ben.leave()
    assert fans[0].take()[-2:] == [refusal("room_closed"), ("salas:left", {"reason": "room_closed"})]


def test_a_bot_is_given_its_own_view_and_moves_like_a_client(game):
    game.on_seat(lambda room, player: None)
    game.view(lambda room, player: f"for {player.id}" if not room.state.notes else None)
    game.bot("only")(lambda view, level, random: view and Move("note", f"{view}, {level}"))
    game.on("note")(lambda room, player, text: (room.state.notes.append(text), room.broadcast("noted", text)))
    arena, ana, _ = seated(game)
    ana.send("salas:add-bot")
    arena.advance(60)
    assert ana.take() == [("noted", "for bot-2, only")]


def test_pinned_events_are_asked_for_only_when_a_rule_needs_them(game):
    game.on("pin")(lambda room, player: room.broadcast("pinned", pin=True))
    runner = RuleRunner(definition_of(game), "A", RoomState(), 0, EngineConfig(Random()), pinned=None)
    seat = play.join(runner, salas.Player("ana"), "enter", b'"A"', None)
    play.handle_event(runner, seat, "salas:view", b"null", None)
    play.handle_event(runner, seat, "pin", b"null", None)
    with pytest.raises(PinsNeeded):
        play.handle_event(runner, seat, "salas:view", b"null", None)


def test_the_same_seed_plays_the_same_game(game):
    game.on("roll")(lambda room, player: room.ack(room.random.random()))

    def roll(seed):
        _, ana, _ = seated(game, seed=seed)
        ana.send("roll", ack=True)
        return ana.take()

    assert roll(1) == roll(1) != roll(2)


@pytest.mark.parametrize(
    ("secret", "leak"),
    [
        ("kite", {"a": ["My KITE!"]}),
        ("kite", {"kite": 1}),
        (1234, "1234"),
        ("1234", [1234]),
        ([1, 2], {"a": [1, 2]}),
    ],
)
def test_a_leak_is_found_in_an_event_even_one_not_yet_received(game, secret, leak):
    game.on("tell")(lambda room, player: room.send("ben", "told", leak))
    _, ana, ben = seated(game)
    ben.drop()
    ana.send("tell")
    ana.assert_never_saw(secret)
    with pytest.raises(AssertionError, match=r"ben saw .* in told"):
        ben.assert_never_saw(secret)


def test_a_leak_is_found_in_a_passing_view_that_nobody_asked_for(game):
    game.on("note")(lambda room, player, text: setattr(room.state, "notes", [text]))
    _, ana, ben = seated(game)
    ana.send("note", "kite")
    ana.send("note", "gone")
    with pytest.raises(AssertionError, match="in its view"):
        ben.assert_never_saw("kite")


@pytest.mark.parametrize("event", ["enter", "disconnect", "salas:mine"])
def test_an_event_name_that_is_taken_is_refused_at_once(game, event):
    with pytest.raises(ValueError, match=event):
        game.on(event)(lambda room, player: None)
