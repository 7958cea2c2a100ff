"""Codes that people can read, and the host's say on who comes in and who watches."""

from dataclasses import replace

import pytest

from salas.games import battlecards, pica, sketchrace
from salas.testing import ACK, Arena
from tests.games.scenes import artist, library_user, pica_users, refusal, sketchers


def watching(arena, code, name="Cai", id=None):
    visitor = library_user(arena, name, id)
    visitor.send("salas:watch", {"code": code})
    return visitor


def is_barred(visitor):
    return visitor.code is None and "no te deja ver" in str(visitor.events)


@pytest.mark.parametrize(
    ("game", "event"),
    [(pica.game, "crearSala"), (battlecards.game, "create_room"), (sketchrace.game, "sketchrace:create")],
)
def test_new_codes_have_no_characters_that_look_alike(game, event):
    arena = Arena(game)
    for number in range(100):
        arena.connect(f"host{number}").send(event)
    assert {len(code) for code in arena.states} == {6}
    assert set("".join(arena.states).upper()).isdisjoint("0O1I")


@pytest.mark.parametrize(
    ("game", "code", "create", "join", "payload"),
    [
        (pica.game, "O0I1AB", "crearSala", "unirseSala", "o0i1ab"),
        (battlecards.game, "100001", "create_room", "join_room", {"code": 100001}),
    ],
)
def test_an_older_code_still_works(monkeypatch, game, code, create, join, payload):
    monkeypatch.setattr(game, "_new_code", lambda _random: code)
    arena = Arena(game)
    arena.connect("host").send(create)
    (guest := arena.connect("guest")).send(join, payload)
    assert guest.code == code


def test_a_mistyped_sketchrace_code_opens_a_room_only_for_the_old_client():
    arena, ana = sketchers("Ana", language="es")
    assert ana.view["state"]["settings"]["language"] == "es"
    (ben := library_user(arena, "Ben")).send("sketchrace:join", {"roomId": "typo"})
    assert (ben.take(), list(arena.states)) == ([refusal("no_room")], [ana.code])
    ben.send("sketchrace:join", {"roomId": f" {ana.code.upper()} "})
    assert ben.code == artist(arena, "Cai", room=ana.code).code == ana.code
    assert artist(arena, "Dee", room="typo").code == "typo"


def applying():
    arena = Arena(pica.game)
    (host := library_user(arena, "Ana")).send("crearSala", {"requiereAprobacion": True})
    (visitor := library_user(arena, "Cai")).send("unirseSala", host.code)
    visitor.take()
    return arena, host, visitor


def test_a_declined_visitor_is_told_and_may_ask_again_but_not_watch():
    arena, host, visitor = applying()
    host.send("responderUnion", {"id": visitor.id, "aceptar": False})
    assert visitor.take() == [("salas:left", {"reason": "declined"})]
    assert is_barred(watching(arena, host.code, id="another tab"))
    visitor.send("unirseSala", host.code)
    assert host.view["state"]["applicants"] == [visitor.id]


def test_a_visitor_who_got_no_answer_cannot_watch_and_nor_can_a_stranger():
    arena, host, visitor = applying()
    arena.advance(30)
    assert visitor.take() == [("salas:left", {"reason": "unanswered"})]
    assert is_barred(watching(arena, host.code)) and is_barred(watching(arena, host.code, "Dee"))


@pytest.mark.parametrize("scene", [pica_users, lambda: sketchers("Ana", "Ben")])
def test_no_further_match_begins_during_maintenance(scene):
    arena, host, guest = scene()
    is_pica = host.view["game"] == "pica"
    for player, event in [(host, "secret"), (guest, "secret")] if is_pica else [(host, "start-game")]:
        player.send(event, "0123" if is_pica else None)
    host.send("salas:resign" if is_pica else "stop-game")
    assert host.view["phase"] == "over"
    arena._server._config = replace(arena._server._config, maintenance=True)
    host.send("salas:rematch" if is_pica else "start-game", ack=True)
    assert (host.payloads(ACK)[-1]["success"], host.view["phase"], host.view["rematch"]) == (
        False,
        "over",
        [],
    )


def test_declining_twice_turns_one_visitor_away():
    arena, host, visitor = applying()
    library_user(arena, "Dee").send("unirseSala", host.code)
    for _ in range(2):
        host.send("responderUnion", {"id": visitor.id, "aceptar": False})
    assert host.view["state"]["applicants"] == ["dee"]


@pytest.mark.parametrize("scene", [pica_users, lambda: sketchers("Ana", "Ben")])
def test_only_the_host_sees_spectators_and_removes_one_for_good(scene):
    arena, host, guest = scene()
    cai, dee = watching(arena, host.code), watching(arena, host.code, "Dee")
    assert host.payloads("salas:view")[-1]["audience"] == [
        {"id": "cai", "name": "Cai"},
        {"id": "dee", "name": "Dee"},
    ]
    assert "audience" not in guest.view | dee.view
    for sender, target in [(guest, cai), (dee, cai), (host, guest)]:
        sender.send("salas:remove-spectator", {"id": target.id})
        assert target.code == host.code

    host.take()
    for _ in range(2):
        host.send("salas:remove-spectator", {"id": cai.id})
    assert cai.events[-1] == ("salas:left", {"reason": "removed"})
    assert [(event, view["spectators"]) for event, view in host.take()] == [("salas:view", 1)]
    cai.send("salas:watch", {"code": host.code})
    assert cai.code is None
