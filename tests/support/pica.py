"""Steps of Pica y Fija that many tests take, each checked exactly on the way."""

import re

HOST_SECRET, GUEST_SECRET = "1234", "5678"


async def create(host, **options):
    """Returns the room's code."""
    host.emit("crearSala", options)
    created = await host.expect("salaCreada")
    assert list(created) == ["codigo"] and re.fullmatch("[A-Z0-9]{6}", created["codigo"])
    await host.expect("info", "Sala creada. Esperando jugador...")
    return created["codigo"]


async def expect_seated(host, guest, code, seconds=60):
    for number, player in enumerate((host, guest), start=1):
        await player.expect("info", f"Conectado como Jugador {number}")
        await player.expect("salaLista", {"jugador": number, "sala": code, "tiempoTurno": seconds})


async def seat(host, guest, seconds=60, **options):
    code = await create(host, tiempoTurno=seconds, **options)
    guest.emit("unirseSala", code)
    await expect_seated(host, guest, code, seconds)
    return code


async def choose(player, secret):
    player.emit("secret", secret)
    await player.expect("info", "Número secreto guardado")


async def expect_turn(on_turn, waiting):
    await on_turn.expect("turn", {"yourTurn": True})
    await waiting.expect("turn", {"yourTurn": False})


async def begin(host, guest, secrets=(HOST_SECRET, GUEST_SECRET)):
    """From two seated players to the host's first turn."""
    await choose(host, secrets[0])
    await choose(guest, secrets[1])
    await host.expect_bare("start")
    await guest.expect_bare("start")
    await expect_turn(host, guest)


async def start(host, guest, seconds=60, **options):
    """From two connections to the host's first turn. Returns the room's code."""
    code = await seat(host, guest, seconds, **options)
    await begin(host, guest)
    return code


async def expect_result(mover, other, *, side, number, digits, fijas, picas):
    result = {"jugadorId": side, "turno": number, "intento": digits, "fijas": fijas, "picas": picas}
    await mover.expect("result", result | {"jugador": "yo"})
    await other.expect("result", result | {"jugador": "oponente"})


async def finish(host, guest):
    """From the host's first turn to the guest's win."""
    host.emit("guess", "5867")
    await expect_result(host, guest, side=0, number=1, digits="5867", fijas=1, picas=3)
    await expect_turn(guest, host)
    guest.emit("guess", HOST_SECRET)
    await expect_result(guest, host, side=1, number=1, digits=HOST_SECRET, fijas=4, picas=0)
    await expect_end(host, guest, winner=1, reason="guessed")


async def expect_end(*players, winner, reason):
    for player in players:
        ending = {"winner": winner, "reason": reason, "secrets": [HOST_SECRET, GUEST_SECRET]}
        await player.expect("salas:result", ending)


async def play(host, guest):
    """A whole game."""
    await start(host, guest)
    await finish(host, guest)
