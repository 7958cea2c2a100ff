"""The test kit answers as the server does, and games can be given namespaces."""

import msgspec
import pytest

import salas
from salas.games import battlecards, pica, sketchrace
from salas.testing import ACK, Arena
from shared import catalogue
from shared.errors import StartupError
from shared.settings import Settings


def make_game(name="game", namespace="/"):
    game = salas.Game(name, msgspec.Struct, namespace=namespace)
    game.allow_quick_match()
    game.allow_spectators()
    game.finds("find")

    @game.creates("join")
    def create(room, _player):
        room.list_in_lobby()

    @game.on_seat
    def seat(room, player):
        if player.name == "banned" or "shy" in room.players:
            raise salas.Refusal("No")

    @game.on("say")
    def say(room, _player, what: object):
        room.broadcast("said", what)

    return game


@pytest.fixture
def arena():
    return Arena(make_game())


def test_leaving_and_watching_are_routed_as_by_a_gateway(arena):
    host, guest = arena.connect("host"), arena.connect("guest")
    host.send("join")
    guest.send("salas:watch", {"game": " GAME ", "code": host.code.lower()})
    assert [name for name, _ in guest.take()] == ["salas:view"]
    guest.send("salas:leave", ack=True)
    guest.send("say", 1, ack=True)
    assert guest.take() == [("salas:left", {"reason": "left"}), (ACK, None), (ACK, None)]
    assert host.view["spectators"] == 0


def test_a_search_passes_over_a_room_that_refuses(arena):
    shy, host, guest = map(arena.connect, ("shy", "host", "guest"))
    shy.send("join")
    host.send("join")
    guest.send("find")
    assert guest.code == host.code


def test_quick_match_tells_a_player_whom_the_game_refuses(arena):
    banned = arena.connect("b", name="banned")
    for client in (arena.connect("a"), banned):
        client.send("salas:quick-match")
    assert [event[0] for event in banned.take()] == ["salas:queued", "salas:error", "salas:cancelled"]


def test_quick_match_keeps_only_a_users_newest_ticket(arena):
    first, second = arena.connect("a", user="ana"), arena.connect("b", user="ana")
    for client in (first, second):
        client.send("salas:quick-match")
    assert (first.take()[-1], second.code) == (("salas:cancelled",), None)


@pytest.mark.parametrize("secret", ["Secret", b"secret", 42])
def test_a_secret_is_found_in_bytes(arena, secret):
    host = arena.connect("host")
    host.send("join")
    host.send("say", {"file": b"\xff the secret is 42"})
    assert host.payloads("said") == [{"file": b"\xff the secret is 42"}]
    host.assert_never_saw("other")
    with pytest.raises(AssertionError):
        host.assert_never_saw(secret)


def test_only_a_client_that_has_dropped_comes_back(arena):
    host = arena.connect("host")
    host.send("join")
    with pytest.raises(RuntimeError, match="has not dropped"):
        host.come_back()


def test_an_entry_event_clashes_only_within_a_namespace():
    with pytest.raises(StartupError, match="namespace of its own"):
        catalogue.Catalogue([sketchrace.game, make_game()])
    served = catalogue.Catalogue([sketchrace.game, make_game(namespace="chess/")])
    assert {path: list(namespace.games) for path, namespace in served.namespaces.items()} == {
        "/": ["sketchrace"],
        "/chess": ["game"],
    }


def test_an_operator_chooses_the_built_in_games():
    chosen = catalogue.load(Settings(built_in_games=" Pica, BATTLECARDS"))
    assert set(chosen.games) == {pica.game.name, battlecards.game.name}
    for names, cause in (("none", "no game to serve"), ("chess", "battlecards, pica, sketchrace")):
        with pytest.raises(StartupError, match=cause):
            catalogue.load(Settings(built_in_games=names))
