"""A studio's slips show at once, and spoil no more than one move."""

import pytest
from msgspec import Struct

import salas
from salas.games.sketchrace.guesses import gives_away
from salas.testing import Arena


class State(Struct):
    score: int = 1


class Invitation(Struct):
    room: str


def where(invitation: Invitation):
    return invitation.room


@pytest.fixture
def game():
    game = salas.Game("toy", State)
    game.joins("enter", code=where, create=True)(lambda room, player: None)
    game.timer("tick", pacing=True)(lambda room: room.start_timer("tick", 1))
    game.view(lambda room, player: room.state.score)
    return game


def seated(game, *names, flags=()):
    arena = Arena(game)
    clients = [arena.connect(name, flags=flags) for name in names]
    for client in clients:
        client.send("enter", {"room": "A"})
    return arena, *clients


def halve(room, player):
    room.state.score /= 2


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        (halve, "Expected `int`"),
        (lambda room, player: room.start_timer("tick", 10**17), "at most"),
        (lambda room, player: room.start_timer("tick", float("nan")), "at most"),
        (lambda room, player: room.broadcast("disconnect"), "reserved"),
        (lambda room, player: room.finish_match({player.id: "first"}, "won"), "integer"),
    ],
)
def test_a_value_that_cannot_be_kept_spoils_only_its_move(game, rule, complaint):
    game.on("slip")(rule)
    _, ana = seated(game, "ana")
    with pytest.raises(Exception, match=complaint):
        ana.send("slip")
    assert ana.view["state"] == 1


def test_a_refusal_is_text_whatever_it_was_given():
    refusal = salas.Refusal(KeyError, 403)
    assert (refusal.message, refusal.code) == ("<class 'KeyError'>", "403")


def test_a_refusal_in_a_timer_is_a_fault(game):
    @game.timer("bell")
    def bell(room):
        raise salas.Refusal("nobody hears this")

    game.on("ring")(lambda room, player: room.start_timer("bell", 1))
    arena, ana = seated(game, "ana")
    ana.send("ring")
    with pytest.raises(salas.Refusal, match="nobody hears"):
        arena.advance(1)


def test_an_async_rule_is_refused(game):
    @game.on("wait")
    async def wait(room, player):
        pass

    with pytest.raises(ValueError, match="wait is async"):
        Arena(game)


def test_quick_match_needs_a_seat_hook(game):
    game.allow_quick_match()
    with pytest.raises(ValueError, match="on_seat"):
        Arena(game)


@pytest.mark.parametrize("amount", ["nan", "NaN", "-inf", "Infinity", "1e999"])
def test_a_float_is_finite(game, amount):
    @game.on("bet")
    def bet(room, player, amounts: list[float]):
        room.send(player.id, "taken", amounts)

    _, ana = seated(game, "ana")
    ana.send("bet", [amount])
    ana.send("bet", ["1e3"])
    refusal, taken = ana.take()
    assert (refusal[1]["code"], taken) == ("bad_payload", ("taken", [1000]))


def test_a_code_inside_a_payload_is_read_like_any_other(game):
    arena, ana = seated(game, "ana")
    ben = arena.connect("ben")
    ben.send("enter", {"room": " a "})
    assert ben.code == ana.code


def test_a_match_ranks_players_who_left_earlier(game):
    game.on("begin")(lambda room, player: room.start_match())
    game.on("end")(lambda room, player: room.finish_match({"ana": 1, "ben": 2, "cai": 3}, "won"))
    arena, ana, ben, cai = seated(game, "ana", "ben", "cai")
    ana.send("begin")
    cai.leave()
    ben.leave()
    ana.send("end")
    assert arena.matches[0].ranks == {"ana": 1, "ben": 2, "cai": 3}


def test_views_are_pushed_only_when_they_may_differ(game):
    game.on("start")(lambda room, player: room.start_timer("tick", 1))
    game.on("chat")(lambda room, player: room.broadcast("said"))
    game.on("score")(lambda room, player: setattr(room.state, "score", 2))
    arena, ana = seated(game, "ana", flags=["views"])
    ana.send("start")
    ana.send("chat")
    arena.advance(5)
    ana.send("score")
    assert [view["state"] for view in ana.payloads("salas:view")] == [1, 2]


def test_a_spectator_can_watch_again_and_then_play(game):
    game.allow_spectators()
    arena, _ = seated(game, "ana")
    ben = arena.connect("ben")
    ben.send("salas:watch", {"game": "toy", "code": "A"})
    ben.take()
    ben.send("salas:watch", {"game": "toy", "code": "A"})
    assert [name for name, _ in ben.take()] == ["salas:view"]
    ben.send("enter", {"room": "A"})
    assert (ben.view["you"], ben.view["spectators"]) == ("ben", 0)


def test_the_kit_finds_a_secret_in_a_sentence_or_an_events_name(game):
    game.on("tell")(lambda room, player: room.broadcast("zeppelin", "someone bid 13, not 1.7"))
    _, ana = seated(game, "ana")
    ana.send("tell")
    ana.assert_never_saw(3)
    ana.assert_never_saw(7)
    for secret in (13, "zeppelin"):
        with pytest.raises(AssertionError):
            ana.assert_never_saw(secret)


@pytest.mark.parametrize(
    ("line", "leaks"), [("we are lost", False), ("e-a-r!", True), ("an e a r", True), ("EARS", True)]
)
def test_a_word_is_not_found_across_two_others(line, leaks):
    assert gives_away(line, "ear") is leaks
