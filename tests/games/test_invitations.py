"""Rooms that wait for all their players, in the test kit."""

import pytest

from salas import Refusal
from salas.games import pica
from salas.testing import Arena
from tests.games.test_tasks import counting_game
from tests.support import bank


def invited(game, **more):
    arena = Arena(game)
    (ana := arena.connect("ana", subject="ana", name="Ana")).send("salas:invite", {"user": "sub:ben", **more})
    return arena, ana, arena.connect("ben", subject="ben")


@pytest.mark.parametrize(("game", "phase"), [(counting_game(), "playing"), (pica.game, "choosing")])
def test_nothing_begins_until_the_invitation_is_accepted(game, phase):
    arena, ana, ben = invited(game)
    [invitation] = ben.payloads("salas:invited")
    assert (invitation["code"], invitation["name"]) == (ana.code, "Ana")
    arena.advance(200)
    (stranger := arena.connect("cai")).send(
        "salas:join" if phase == "playing" else "unirseSala",
        {"code": ana.code} if phase == "playing" else ana.code,
    )
    ana.send("salas:add-bot")
    ben.send("salas:rooms")
    assert (stranger.code, ben.payloads("salas:rooms")) == (None, [{"items": []}])
    assert (ana.view["gathering"], ana.view["state"], len(ana.view["players"])) == (True, None, 2)
    ben.send("salas:resume", invitation)
    assert ben.payloads("salas:view")[-1]["phase"] == phase and "gathering" not in ana.view


@pytest.mark.parametrize("ending", ["decline", "expire", "withdraw"])
def test_an_invitation_that_is_not_accepted_has_no_result(ending):
    arena, ana, ben = invited(counting_game())
    code = ana.code
    arena.connect("cai", subject="cai").send("salas:decline", {"code": code})
    assert ana.code == code
    if ending == "decline":
        ben.send("salas:decline", {"code": code})
    arena.advance(301 if ending == "expire" else 0)
    ana.send("salas:leave")
    reason = {"decline": "invitation_declined", "expire": "called_off", "withdraw": "left"}[ending]
    assert (ana.payloads("salas:left")[0], arena.matches, arena.closed[0].reason) == (
        {"reason": reason},
        [],
        "called_off",
    )


def test_watching_accepts_nothing():
    _, ana, ben = invited(pica.game)
    ben.send("salas:watch", {"code": ana.code})
    assert ana.view["gathering"] and ben.view["you"] is None


def test_a_live_match_waits_until_both_are_there_at_once():
    arena, ana, ben = invited(counting_game())
    ana.drop()
    arena.advance(60)
    ben.send("salas:resume", {"code": ana.code})
    assert ben.view["gathering"]
    ana.come_back()
    assert ben.view["phase"] == "playing"


def test_a_slow_game_begins_once_each_has_come_and_has_its_mode():
    _, ana, ben = invited(bank.game, mode=" Blitz")
    code = ana.code
    ana.leave()
    ben.send("salas:resume", {"code": code})
    assert ben.view["state"]["mode"] == "blitz"


@pytest.mark.parametrize(
    "payload", [{"user": "sub:ana"}, {"user": "nobody"}, {"user": 7}, {"user": "sub:ben", "mode": "x"}]
)
def test_a_bad_invitation_opens_no_room(payload):
    arena, ana, _ = invited(counting_game(), **payload)
    assert ana.payloads("salas:error") and not arena.states


def test_a_backends_room_keeps_its_order_and_is_refused_at_once_if_the_rules_would():
    arena = Arena(counting_game())
    code = arena.create_room("ana", "ben", start="present")
    for name in ("ben", "ana"):
        arena.connect(name, subject=name).send("salas:resume", {"code": code})
    assert arena.clients["ana"].view["state"]["mine"]
    with pytest.raises(Refusal):
        Arena(pica.game).create_room("ana", "ben", "cai", start="present")
