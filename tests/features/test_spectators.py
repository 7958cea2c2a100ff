"""Watching a room."""

import json

from tests.features.steps import PICA
from tests.support import pica


async def watch(players, code):
    spectator = await players.stock()
    spectator.emit("salas:watch", PICA | {"code": f" {code.lower()} "})
    return spectator, await spectator.expect("salas:view")


async def test_a_spectator_follows_the_match_and_learns_the_secrets_only_at_its_end(players):
    ana, ben = await players.many(2)
    code = await pica.create(ana)
    early, view = await watch(players, code)
    assert (view["phase"], view["you"], view["spectators"]) == ("waiting", None, 1)
    ben.emit("unirseSala", code)
    await pica.expect_seated(ana, ben, code)
    await pica.begin(ana, ben)
    ana.emit("guess", "5867")
    await ben.until("turn", {"yourTurn": True})
    late, view = await watch(players, code)
    assert view["state"]["moves"] == [{"side": 0, "digits": "5867", "fijas": 1, "picas": 3}]

    ben.emit("salas:resign")
    for spectator in (early, late):
        assert (await spectator.until("salas:result"))["secrets"] == [pica.HOST_SECRET, pica.GUEST_SECRET]
        names = [event.name for event in spectator.history]
        before = spectator.history[: names.index("salas:result")]
        assert {event.name for event in before} == {"salas:view"}
        seen = json.dumps([event.args for event in before])
        assert f'"{pica.HOST_SECRET}"' not in seen and f'"{pica.GUEST_SECRET}"' not in seen


async def test_a_spectator_can_do_nothing_and_may_leave_unnoticed(players):
    ana, ben = await players.many(2)
    spectator, _ = await watch(players, await pica.start(ana, ben))
    for event in ("guess", "secret", "pasarTurnoPorTiempo", "salas:resign", "salas:rematch", "salas:add-bot"):
        spectator.emit(event, pica.GUEST_SECRET)
        await spectator.until("error", "Los espectadores no pueden jugar")
    spectator.emit("salas:leave")
    await spectator.expect("salas:left", {"reason": "left"})
    assert (await ana.view())["spectators"] == 0
    await pica.finish(ana, ben)


async def test_a_spectator_keeps_no_room_open_and_opens_none(players):
    ana = await players.stock()
    code = await pica.create(ana)
    spectator, _ = await watch(players, code)
    await ana.disconnect()
    await spectator.until("salas:left", {"reason": "room_closed"})
    spectator.emit("salas:watch", PICA | {"code": code})
    await spectator.expect("error", "Sala no encontrada")
