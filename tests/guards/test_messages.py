"""The shipped limits on one connection's messages: size, nesting, text, and rate."""

import asyncio
import io

import pytest

from tests.support import battlecards, pica
from tests.support.limits import counted, refusals
from tests.support.stock import Refused

TOO_LARGE = {"code": "message_size", "message": "El mensaje es demasiado grande"}


async def test_a_message_may_have_64_kib(defaults, players):
    host, guest = await players.many(2)
    await battlecards.seat(host, guest)
    fits = "x" * (65_536 - len('42["game_event",""]'))
    async with counted(defaults, "message_size", 3):
        await battlecards.relay(host, guest, fits)
        host.emit("game_event", fits + "x")
        await host.expect("salas:error", TOO_LARGE)
        host.emit("game_event", "é" * 40_000)
        await host.expect("salas:error", TOO_LARGE)
        assert await host.call("game_event", fits * 10) == {"success": False, "message": TOO_LARGE["message"]}
    await battlecards.relay(host, guest, "next")


async def test_size_is_limited_on_every_transport(defaults, players):
    async with counted(defaults, "message_size", 2):
        for client in (await players.ws(), await players.stock(transports=["polling"])):
            await pica.create(client)
            client.emit("secret", "x" * 70_000)
            await client.expect("error", TOO_LARGE["message"])
            await pica.choose(client, "1234")


async def test_a_frame_of_megabytes_ends_the_connection(defaults, players):
    client, poller = await players.raw(), await players.poller()
    async with counted(defaults, "message_size", 2):
        client.emit("game_event", "x" * (3 << 20))
        await client.closed()
        assert await poller.post(io.BytesIO(b"x" * (3 << 20))) == 413


async def test_nesting_may_be_32_deep(defaults, players):
    host, guest = await players.many(2)
    await battlecards.seat(host, guest)
    async with counted(defaults, "nesting"):
        await battlecards.relay(host, guest, battlecards.nested(32))
        await battlecards.relay(host, guest, ["[" * 100, '\\"{' * 100, [[] for _ in range(100)]])
        host.emit("game_event", battlecards.nested(33))
        assert (await host.expect("salas:error"))["code"] == "nesting"
    await battlecards.relay(host, guest, "next")


async def test_a_chat_line_may_have_500_characters(defaults, players):
    player = await players.stock()
    player.emit("join", {"roomId": "chat", "name": "Ada"})
    async with counted(defaults, "text_length"):
        player.emit("message", {"message": "😀" * 500})
        await player.until("message", {"message": "😀" * 500, "name": "Ada"})
        player.emit("message", {"message": "x" * 501})
        assert (await player.expect("salas:error"))["code"] == "text_length"


async def test_a_name_or_a_room_may_have_64_characters(defaults, players):
    player = await players.stock()
    async with counted(defaults, "text_length", 3):
        for entry in ({"roomId": "r" * 65, "name": "Ada"}, {"roomId": "names", "name": "n" * 65}):
            player.emit("join", entry)
            assert (await player.expect("salas:error"))["code"] == "text_length"
        with pytest.raises(Refused, match="longer than 64"):
            await players.stock(auth={"name": "n" * 65})
    player.emit("join", {"roomId": "r" * 64, "name": "n" * 64})
    assert (await player.until("user-list"))["users"] == [{"id": player.id, "name": "n" * 64}]


async def test_a_144_hz_drawer_passes(defaults, players, start_drawing, stroke):
    """Eight seconds' worth at once, which is most of the burst allowed; then that pace for a second."""
    drawer, guesser = await players.many(2)
    await start_drawing(drawer, guesser)
    async with counted(defaults, "event_rate", 0):
        drawer.burst([("drawing", stroke)] * 8 * 144)
        for _ in range(144):
            drawer.emit("drawing", stroke)
            await asyncio.sleep(1 / 144)
        for _ in range(9 * 144):
            await guesser.until("drawing", stroke)


async def test_a_flood_is_cut_and_not_answered_with_a_flood(defaults, players):
    host, guest = await players.many(2)
    await battlecards.seat(host, guest)
    before = await refusals(defaults, "event_rate")
    host.burst([("game_event", n) for n in range(4000)])
    assert (await host.expect("salas:error"))["code"] == "event_rate"

    while (await host.call("join_room", {"code": "0"}))["message"] != "Sala no encontrada.":
        await asyncio.sleep(0.05)
    await host.disconnect()
    await guest.until("player_left")
    relayed = [event.data for event in guest.history if event.name == "game_event"]
    assert relayed[:1490] == list(range(1490)) and len(relayed) < 4000
    assert await refusals(defaults, "event_rate") - before >= 4000 - len(relayed)
    assert len(host.unread()) < 10
