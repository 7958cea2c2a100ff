"""Pica y Fija over the wire: secrets, guesses and the clock."""

import json
import time

import pytest

from tests.support import pica
from tests.support.pica import GUEST_SECRET, HOST_SECRET
from tests.support.stock import POLLING, UPGRADE, WEBSOCKET

pytestmark = pytest.mark.sample

NOT_FOUR_DIGITS = ["1123", "123", "12345", "12a4", "", "١٢٣٤", "12 34", -123, 1234.5, None, True, ["1234"]]


@pytest.mark.parametrize("transports", [WEBSOCKET, POLLING, UPGRADE], ids=["websocket", "polling", "upgrade"])
async def test_the_stock_client_plays_a_game(players, transports):
    host, guest = await players.many(2, transports=transports)
    await pica.play(host, guest)
    if transports is UPGRADE:
        await host.upgraded()
    await host.view()
    assert host.transport == transports[-1]


@pytest.mark.parametrize("transports", [WEBSOCKET, POLLING], ids=["websocket", "polling"])
async def test_the_python_client_plays_a_game(players, transports):
    await pica.play(await players.python(transports=transports), await players.python())


async def test_a_browser_plays_a_game(players):
    """A browser gets recovery, so each event has one more argument, which the old pages do not read."""
    host, guest = await players.many(
        2, transports=UPGRADE, headers={"User-Agent": "Mozilla/5.0 Firefox/140.0"}
    )
    await pica.play(host, guest)
    assert all(event.offset for event in host.history + guest.history)


async def test_a_secret_is_four_different_digits(players):
    host = await players.stock()
    await pica.create(host)
    for secret in NOT_FOUR_DIGITS:
        host.emit("secret", secret)
        await host.expect("error", "El número debe tener 4 cifras diferentes")
    for sent, meant in [("0123", "0123"), (" 4567\n", "4567"), (9876, "9876")]:
        await pica.choose(host, sent)
        assert (await host.view())["state"]["secrets"] == [meant]


async def test_the_host_may_choose_before_the_guest_arrives(players):
    host, guest = await players.many(2)
    code = await pica.create(host)
    await pica.choose(host, HOST_SECRET)
    guest.emit("unirseSala", code)
    await pica.expect_seated(host, guest, code)
    await pica.choose(guest, GUEST_SECRET)
    await host.expect_bare("start")
    await guest.expect_bare("start")
    await pica.expect_turn(host, guest)
    await pica.finish(host, guest)


async def test_a_secret_cannot_change_after_the_start(players):
    host, guest = await players.many(2)
    await pica.start(host, guest)
    host.emit("secret", "9876")
    await host.expect("error", "No puedes cambiar tu número después de empezar")
    await pica.finish(host, guest)


async def test_guesses_are_scored_and_counted_for_each_player(players):
    host, guest = await players.many(2)
    await pica.start(host, guest)
    moves = [("0123", 0, 0), (4321, 0, 4), (" 5687 ", 2, 2), ("1239", 3, 0), ("9015", 0, 1)]
    for n, (sent, fijas, picas) in enumerate(moves):
        mover, other = (guest, host) if n % 2 else (host, guest)
        mover.emit("guess", sent, "a surplus argument")
        await pica.expect_result(
            mover, other, side=n % 2, number=n // 2 + 1, digits=str(sent).strip(), fijas=fijas, picas=picas
        )
        await pica.expect_turn(other, mover)


async def test_guess_errors_come_in_their_order(players):
    async def refused(player, digits, error):
        player.emit("guess", digits)
        await player.expect("error", error)

    host, guest = await players.many(2)
    await pica.seat(host, guest)
    await refused(guest, "bad", "No es tu turno")
    for digits in NOT_FOUR_DIGITS:
        await refused(host, digits, "El intento debe tener 4 cifras distintas")
    await refused(host, "0123", "El oponente aún no ha elegido su número")
    await pica.choose(guest, GUEST_SECRET)
    await refused(host, "0123", "Primero elige tu número secreto")

    await pica.choose(host, HOST_SECRET)
    await host.until("turn")
    await guest.until("turn")
    await pica.finish(host, guest)
    await refused(host, "bad", "No es tu turno")
    await refused(guest, "bad", "El juego ya terminó")


async def test_a_guess_right_after_the_start_cancels_the_first_turn(players):
    host, guest = await players.stock(transports=POLLING), await players.stock()
    await pica.seat(host, guest, seconds=1)
    await pica.choose(guest, GUEST_SECRET)
    # Behind commands that do nothing, the two share a POST and a batch, however slow the machine is.
    host.burst([("pasarTurnoPorTiempo",)] * 2 + [("secret", HOST_SECRET), ("guess", "0123")])
    await host.until("start")
    await guest.until("start")
    await pica.expect_result(host, guest, side=0, number=1, digits="0123", fijas=0, picas=0)
    await pica.expect_turn(guest, host)

    await pica.expect_turn(host, guest)
    result, _, timeout = host.history[-3:]
    assert result.name == "result" and timeout.at - host.history[0].at >= 1


async def test_only_the_player_on_turn_passes_it(players):
    host, guest = await players.many(2)
    await pica.seat(host, guest)
    host.emit("pasarTurnoPorTiempo")
    await pica.begin(host, guest)
    guest.emit("pasarTurnoPorTiempo")
    await guest.view()

    host.burst([("pasarTurnoPorTiempo",), ("pasarTurnoPorTiempo",)])
    await pica.expect_turn(guest, host)
    await host.view()
    guest.emit("guess", HOST_SECRET)
    await pica.expect_result(guest, host, side=1, number=1, digits=HOST_SECRET, fijas=4, picas=0)
    await pica.expect_end(host, guest, winner=1, reason="guessed")

    guest.emit("pasarTurnoPorTiempo")
    await guest.view()
    await host.view()


async def test_a_silent_player_loses_the_turn_once_and_never_early(players):
    """The real topology has two timer processes."""
    host, guest = await players.many(2)
    await pica.start(host, guest, seconds=2)
    asked = time.time()
    left = (await host.view())["state"]["secondsLeft"]
    await pica.expect_turn(guest, host)
    assert 0 < left <= 2 and host.history[-1].at >= asked + left - 0.005

    # The page's own countdown ends at the same moment.
    host.emit("pasarTurnoPorTiempo")
    assert (await host.view())["state"]["turn"] == 1
    await pica.expect_turn(host, guest)
    assert host.history[-1].at >= asked + left + 2 - 0.005


async def test_ten_timeouts_in_a_row_abandon_the_game(players):
    host, guest = await players.many(2)
    await pica.start(host, guest, seconds=2)
    on_turn, waiting = host, guest
    for _ in range(9):
        on_turn.emit("pasarTurnoPorTiempo")
        on_turn, waiting = waiting, on_turn
        await pica.expect_turn(on_turn, waiting)
    await host.expect("info", "Partida abandonada por inactividad")
    await guest.expect("info", "Partida abandonada por inactividad")
    await pica.expect_end(host, guest, winner=None, reason="abandoned")


async def test_the_opponents_secret_is_not_sent_before_the_end(players):
    host, guest = await players.many(2)
    await pica.start(host, guest)
    host.emit("guess", "9012")
    await host.until("turn")
    await guest.until("turn")
    await host.view()
    await guest.view()
    seen_by_host, seen_by_guest = (json.dumps([e.args for e in each.history]) for each in (host, guest))
    assert f'"{HOST_SECRET}"' in seen_by_host and f'"{GUEST_SECRET}"' not in seen_by_host
    assert f'"{GUEST_SECRET}"' in seen_by_guest and f'"{HOST_SECRET}"' not in seen_by_guest
