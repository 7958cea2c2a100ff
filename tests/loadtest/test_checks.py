"""One game at a time against a server that is wrong in one way: the players must say how."""

import re

import pytest
from msgspec.structs import replace

from salas_cli.loadtest.client import new_session
from salas_cli.loadtest.context import LoadContext
from salas_cli.loadtest.fault import Fault
from salas_cli.loadtest.plan import Plan
from salas_cli.loadtest.worker import PLAYERS

PLAN = Plan(
    urls=[],
    games={},
    rooms=1,
    ramp=0,
    duration=1,
    think=0,
    turns=6,
    matchmade=0,
    timeouts=0,
    reconnects=0,
    sketch_players=2,
    sketch_rounds=1,
    draw_seconds=0.1,
    stroke_rate=100,
    patience=10,
    workers=1,
)


async def fault_in(game, url, **changes):
    async with new_session() as session:
        context = LoadContext(replace(PLAN, urls=[url], **changes), None, session)
        with pytest.raises(Fault) as caught:
            await PLAYERS[game](context)
    return caught.value, context.stats


def rewriting(pattern, replacement):
    async def change(frame):
        return [re.sub(pattern, replacement, frame)]

    return change


def copies(count, of):
    async def change(frame):
        return [frame] * (count if of in frame else 1)

    return change


@pytest.mark.parametrize(
    ("game", "change", "complaint"),
    [
        ("pica", rewriting(r'"picas":\d', '"picas":7'), "'picas': 7"),
        ("pica", rewriting('"oponente"', '"yo"'), "'oponente'"),
        ("pica", rewriting('"turno":2', '"turno":3'), "'turno': 3"),
        ("pica", rewriting(r'^42\["result".*', '42["result",'), "unreadable"),
        ("pica", rewriting('"guessed"', '"forfeit"'), "salas:result"),
        ("pica", rewriting("Jugador 2", "Jugador 1"), "Jugador 2"),
        ("pica", copies(2, '"yourTurn":true'), "expected result, got turn"),
        ("pica", copies(0, '"oponente"'), "expected result, got turn"),
        ("battlecards", rewriting(r'"effects":\[\]', '"effects":{}'), "game_event"),
        ("battlecards", rewriting('"role":"guest"', '"role":"host"'), "join_room"),
        ("battlecards", copies(2, '"turnNumber":2'), "turn_changed"),
        ("sketchrace", rewriting('"_ _ _ _ _ _ _ _"', '"the word"'), "word-to-guess"),
        ("sketchrace", copies(0, '"prevX":400.5,'), "drawing"),
        ("sketchrace", rewriting(r'"Player 2":\d+', '"Player 2":10'), "earned 10 points"),
        ("sketchrace", rewriting('"Player 1":5', '"Player 1":6'), "scores-update"),
    ],
)
async def test_a_wrong_answer_is_caught(tampered, game, change, complaint):
    fault, _ = await fault_in(game, await tampered(change))
    assert fault.kind == "wrong_answer"
    assert complaint in fault.detail


async def test_a_move_that_is_never_answered_counts_for_as_long_as_it_waited(tampered):
    fault, stats = await fault_in("pica", await tampered(upwards=copies(0, '"guess"')), patience=2)
    assert (fault.kind, fault.detail) == ("no_answer", "no result in 2 s")
    assert stats.moves == {"sent": 1}
    assert stats.latency("move").percentile(50) >= 1980


async def test_a_move_that_reaches_only_its_mover_is_caught(tampered):
    lost = False

    async def change(frame):
        nonlocal lost
        lost = lost or '"oponente"' in frame
        return [] if lost and ('"oponente"' in frame or '"yourTurn":true' in frame) else [frame]

    fault, _ = await fault_in("pica", await tampered(change), patience=2)
    assert (fault.kind, fault.detail) == ("no_answer", "a move did not reach the opponent")


async def test_an_early_deadline_is_caught(tampered):
    url = await tampered(upwards=rewriting(r'"turnSeconds":\d+', '"turnSeconds":1'))
    fault, _ = await fault_in("battlecards", url, timeouts=0.5)
    assert fault.kind == "early_timer"


async def test_a_failed_recovery_is_caught(tampered):
    url = await tampered(upwards=rewriting(r',"pid".*', "}"))
    fault, _ = await fault_in("pica", url, reconnects=1)
    assert fault.kind == "not_recovered"


async def test_a_refusal_is_quoted(tampered):
    fault, _ = await fault_in("pica", await tampered(upwards=rewriting(r'"guess","\d+"', '"guess","1111"')))
    assert (fault.kind, fault.detail) == ("refused", "El intento debe tener 4 cifras distintas")


async def test_a_lost_connection_is_caught(tampered):
    async def change(frame):
        return None if '"result"' in frame else [frame]

    fault, _ = await fault_in(
        "pica", await tampered(change, upwards=rewriting('"recovery":true', '"recovery":false'))
    )
    assert fault.kind == "disconnected"
