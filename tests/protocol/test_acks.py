"""Every callback is answered, because a client with `retries` sends an event again until it is."""

import pytest

from tests.support import battlecards, pica


async def test_a_client_with_retries_has_each_event_applied_once(players):
    host, guest = await players.stock(), await players.stock(retries=3, ackTimeout=10_000)
    await battlecards.seat(host, guest)
    # With `retries`, the client sends an event only once the one before it has been acknowledged.
    for event in ("game_event", "no such event", "game_event"):
        guest.emit(event, "card")
    guest.emit("game_event", "last")
    for value in ("card", "card", "last"):
        await host.expect("game_event", value, timeout=9)


@pytest.mark.parametrize(
    "event",
    [("unknown",), ("guess", "1234"), ("salas:leave",), ("salas:cancel",), ("crearSala",), ("salas:view",)],
    ids=lambda event: event[0],
)
async def test_an_event_with_nothing_to_say_gets_an_empty_ack(players, event):
    client = await players.raw()
    client.emit(*event, ack=True)
    await client.until("(ack)", None)


async def test_a_refusal_that_travels_as_an_event_also_answers_the_callback(players):
    client = await players.raw()
    client.emit("unirseSala", "NOSUCH", ack=True)
    await client.expect("error", "Sala no encontrada")
    await client.expect_ack({"success": False, "message": "Sala no encontrada"})
    await pica.create(client)
    client.emit("guess", "1234", ack=True)
    message = await client.expect("error")
    await client.expect_ack({"success": False, "message": message})
