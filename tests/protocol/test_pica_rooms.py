"""Pica y Fija over the wire: creating, joining, finding and leaving rooms."""

import pytest

from tests.support import pica

GONE = "Tu oponente se ha desconectado"
NONE_OPEN = "No hay salas públicas disponibles"


async def test_a_code_matches_in_any_case_and_with_spaces(players):
    host, guest = await players.many(2)
    code = await pica.create(host)
    guest.emit("unirseSala", f"  {code.lower()}\n")
    await pica.expect_seated(host, guest, code)


async def test_turn_time_as_people_send_it(players):
    for sent, meant in [(None, 60), ("", 60), (0, 60), ("0", 60), (1, 1), (" 45 ", 45), (86_400, 86_400)]:
        host, guest = await players.many(2)
        code = await pica.create(host, tiempoTurno=sent)
        guest.emit("unirseSala", code)
        await pica.expect_seated(host, guest, code, meant)


async def test_a_bad_turn_time_is_refused_by_name(players):
    host = await players.stock()
    for seconds in (-1, 86_401, 1.5, "pronto", True, [30]):
        host.emit("crearSala", {"tiempoTurno": seconds})
        assert "tiempo por turno" in await host.expect("error")
    await pica.create(host)


async def test_a_room_needs_no_options(players):
    host, guest = await players.many(2)
    host.emit("crearSala")
    code = (await host.expect("salaCreada"))["codigo"]
    await host.expect("info")
    guest.emit("unirseSala", code)
    await pica.expect_seated(host, guest, code, 60)


async def test_an_unknown_or_full_room_is_refused(players):
    host, guest, third = await players.many(3)
    third.emit("unirseSala", "NO-SUCH")
    await third.expect("error", "Sala no encontrada")
    third.emit("unirseSala", await pica.seat(host, guest))
    await third.expect("error", "La sala ya está llena")
    await host.view()
    await guest.view()


async def test_entering_ones_own_room_changes_nothing(players):
    host, guest = await players.many(2)
    code = await pica.create(host)
    host.emit("unirseSala", code)
    assert len((await host.view())["players"]) == 1
    guest.emit("unirseSala", code)
    await pica.expect_seated(host, guest, code)


async def test_entering_another_room_leaves_the_first_once_accepted(players):
    host, guest, other = await players.many(3)
    first = await pica.seat(host, guest)
    guest.emit("unirseSala", "NO-SUCH")
    await guest.expect("error", "Sala no encontrada")
    assert (await guest.view())["code"] == first
    await host.view()

    second = await pica.create(other)
    guest.emit("unirseSala", second)
    await pica.expect_seated(other, guest, second)
    await host.expect("info", GONE)
    await guest.view()


async def test_game_events_from_outside_a_room_are_ignored(players):
    stranger = await players.stock()
    stranger.burst([("secret", "1234"), ("guess", "1234"), ("pasarTurnoPorTiempo",), ("responderUnion", {})])
    await pica.create(stranger)
    assert (await stranger.view())["state"]["ready"] == [False]


async def test_before_the_start_the_room_reopens_for_whoever_stayed(players):
    host, guest, newcomer = await players.many(3)
    code = await pica.seat(host, guest)
    await host.disconnect()
    await guest.expect("info", GONE)
    newcomer.emit("unirseSala", code)
    await pica.expect_seated(guest, newcomer, code)
    await pica.begin(guest, newcomer)


async def test_leaving_a_started_game_forfeits_it_and_nobody_inherits_it(players):
    host, guest, newcomer = await players.many(3)
    code = await pica.start(host, guest, publica=True)
    await guest.disconnect()
    await host.expect("info", GONE)
    await pica.expect_end(host, winner=0, reason="forfeit")
    newcomer.emit("unirseSala", code)
    await newcomer.expect("error", "La sala ya está llena")


async def test_a_dropped_client_without_recovery_leaves_at_once(players):
    host, guest = await players.many(2)
    await pica.seat(host, guest)
    await guest.drop()
    await host.expect("info", GONE)


async def test_an_empty_room_is_deleted(players):
    host, guest, late = await players.many(3)
    code = await pica.seat(host, guest)
    await guest.disconnect()
    await host.expect("info", GONE)
    host.emit("salas:leave")
    await host.expect("salas:left")
    late.emit("unirseSala", code)
    await late.expect("error", "Sala no encontrada")


@pytest.mark.usefixtures("empty_lobby")
class TestSearch:
    async def test_it_joins_the_oldest_public_room(self, players):
        await pica.create(await players.stock(), publica=False)
        hosts = await players.many(3)
        codes = []
        for host in hosts:
            codes.append(await pica.create(host, publica=True))
            await host.view()
        for host, code in zip(hosts, codes, strict=True):
            guest = await players.stock()
            guest.emit("buscarSala")
            await pica.expect_seated(host, guest, code)
        late = await players.stock()
        late.emit("buscarSala")
        await late.expect("info", NONE_OPEN)

    async def test_nobody_is_matched_into_their_own_room(self, players):
        host, other = await players.many(2)
        await pica.create(host, publica=True)
        host.emit("buscarSala")
        await host.expect("info", NONE_OPEN)
        code = await pica.create(other, publica=True)
        host.emit("buscarSala")
        await pica.expect_seated(other, host, code)

    async def test_a_reopened_room_is_found_again(self, players):
        host, guest, newcomer = await players.many(3)
        code = await pica.create(host, publica=True)
        guest.emit("buscarSala")
        await pica.expect_seated(host, guest, code)
        await guest.disconnect()
        await host.expect("info", GONE)
        newcomer.emit("buscarSala")
        await pica.expect_seated(host, newcomer, code)

    async def test_it_skips_rooms_that_need_approval(self, players):
        host, guest = await players.stock(auth={"approval": True}), await players.stock()
        await pica.create(host, publica=True, requiereAprobacion=True)
        guest.emit("buscarSala")
        await guest.expect("info", NONE_OPEN)
