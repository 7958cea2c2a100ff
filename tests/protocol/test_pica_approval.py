"""Pica y Fija over the wire: rooms whose host approves the guest."""

import pytest

from tests.support import pica


async def apply(host, guest, code):
    guest.emit("unirseSala", code)
    await host.expect("solicitudUnion", {"id": guest.id})
    await guest.expect("info", "Esperando la aprobación del anfitrión...")


async def test_the_host_refuses_one_guest_and_accepts_another(players):
    host = await players.stock(auth={"approval": True})
    refused, accepted, passed_over = await players.many(3)
    code = await pica.create(host, requiereAprobacion=True)
    for guest in (refused, accepted, passed_over):
        await apply(host, guest, code)

    host.emit("responderUnion", {"id": refused.id, "aceptar": False})
    await refused.expect("error", "El anfitrión rechazó tu solicitud")
    host.emit("responderUnion", {"id": accepted.id, "aceptar": True})
    await pica.expect_seated(host, accepted, code)
    await passed_over.expect("error", "La sala ya está llena")
    await pica.begin(host, accepted)


async def test_a_guest_cannot_approve_themselves_or_play_meanwhile(players):
    host, guest = await players.stock(auth={"approval": True}), await players.stock()
    await apply(host, guest, await pica.create(host, requiereAprobacion=True))
    guest.emit("responderUnion", {"id": guest.id, "aceptar": True})
    await guest.expect("error", "Solo el anfitrión puede responder")
    guest.emit("secret", "1234")
    await guest.expect("error", "El anfitrión aún no ha aceptado tu solicitud")
    assert (await host.view())["state"]["players"] == [host.id]


async def test_a_host_who_cannot_answer_is_told_that_approval_is_off(players):
    host, guest = await players.many(2)
    code = await pica.create(host, requiereAprobacion=True)
    assert "no está activa" in await host.expect("info")
    guest.emit("unirseSala", code)
    await pica.expect_seated(host, guest, code)


async def test_a_setting_puts_approval_in_force_for_all(deploy, clients):
    players = clients.on(await deploy(game_settings="pica.approval=true"))
    host, guest = await players.many(2)
    await apply(host, guest, await pica.create(host, requiereAprobacion=True))


@pytest.mark.long
async def test_thirty_seconds_of_silence_refuse_the_guest(embedded, cluster, clients):
    """Both topologies in one test, so that the suite waits once."""
    guests = []
    for players in (clients.on(embedded), clients.on(cluster)):
        host, guest = await players.stock(auth={"approval": True}), await players.stock()
        await apply(host, guest, await pica.create(host, requiereAprobacion=True))
        guests.append(guest)
    for guest in guests:
        await guest.expect("error", "El anfitrión no respondió a tu solicitud", timeout=50)
