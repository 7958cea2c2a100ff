"""Where python-socketio and python-engineio, as they come, would lose or break something."""

import asyncio
import json

import aiohttp
import pytest

from tests.support import battlecards, pica
from tests.support.observe import eventually, metric


async def test_a_disconnect_does_not_overtake_the_events_before_it(players):
    host, guest = await players.raw(), await players.stock()
    await battlecards.seat(host, guest)
    for n in range(100):
        host.emit("game_event", n)
    host.send("41")
    for n in range(100):
        await guest.expect("game_event", n)
    await guest.expect_bare("player_left")


async def test_each_ack_answers_its_own_callback(players):
    client = await players.stock()
    refused, created = await asyncio.gather(
        client.call("join_room", {"code": "1"}), client.call("create_room")
    )
    assert (refused["success"], created["success"]) == (False, True)


async def test_events_with_reserved_names_run_no_handler(players):
    host, guest = await players.raw(), await players.stock()
    await battlecards.seat(host, guest)
    for name in ("disconnect", "connect", "connect_error", "disconnecting", "*"):
        host.emit(name, {})
    await battlecards.relay(host, guest, "still here")
    await host.view()


class TestPolling:
    @pytest.fixture
    async def pair(self, players):
        host, poller = await players.stock(), await players.poller()
        code = (await host.call("create_room"))["code"]
        await poller.post("42" + json.dumps(["join_room", {"code": code}]))
        await host.until("game_start")
        return poller, host

    async def test_a_post_may_hold_more_than_16_packets(self, pair):
        poller, host = pair
        assert await poller.post("\x1e".join(f'42["game_event",{n}]' for n in range(200))) == 200
        for n in range(200):
            await host.expect("game_event", n)

    async def test_a_post_may_arrive_in_pieces(self, pair):
        poller, host = pair
        body = '42["game_event","ñandú"]'.encode()

        async def pieces():
            for byte in body:
                yield bytes([byte])
                await asyncio.sleep(0.005)

        assert await poller.post(pieces(), headers={"Content-Length": str(len(body))}) == 200
        await host.expect("game_event", "ñandú")

    async def test_a_post_that_is_no_text_leaves_no_ghost(self, pair):
        poller, host = pair
        assert await poller.post(b"\xff\xfe") == 400
        await host.expect_bare("player_left")


@pytest.mark.parametrize(
    ("payload", "code"),
    [
        ("NaN", "bad_payload"),
        ('{"x":-Infinity}', "bad_payload"),
        ("[" * 600 + "]" * 600, "nesting"),
        ("[" * 30_000 + "]" * 30_000, "nesting"),
    ],
    ids=["NaN", "Infinity", "600 deep", "30000 deep"],
)
async def test_what_would_break_the_receiver_is_refused(players, payload, code):
    host, guest = await players.raw(), await players.stock()
    await battlecards.seat(host, guest)
    host.send(f'42["game_event",{payload}]')
    assert (await host.expect("salas:error"))["code"] == code
    await battlecards.relay(host, guest, "next")


async def test_a_number_beyond_floats_is_relayed_as_it_was_written(players):
    host, guest = await players.raw(), await players.raw()
    await battlecards.seat(host, guest)
    host.send('42["game_event",1e999]')
    await guest.expect("game_event")
    assert guest.frames[-1] == '42["game_event",1e999]'


async def test_compression_is_declined(players):
    for client in (await players.raw(compress=15), await players.ws(compress=15)):
        assert not client.socket.compress


async def test_a_bad_frame_leaks_no_connection_and_no_seat(defaults, players):
    await eventually(lambda: metric(defaults, "salas_connections"), 0)
    host, guest = await players.stock(), await players.raw()
    await pica.seat(host, guest)
    await guest.socket.send_frame(b"\xff is no UTF-8", aiohttp.WSMsgType.TEXT)
    await guest.closed()
    await host.expect("info", "Tu oponente se ha desconectado")
    assert await metric(defaults, "salas_connections") == 1
    await eventually(lambda: metric(defaults, "salas_players"), 1)


async def test_a_mass_disconnect_frees_every_connection(defaults, players):
    """They also connect at once, in more than aiohttp's default backlog of 128."""
    many = await asyncio.gather(*(players.raw() for _ in range(300)))
    await eventually(lambda: metric(defaults, "salas_connections"), 300)
    await asyncio.gather(*(client.close() for client in many))
    await eventually(lambda: metric(defaults, "salas_connections"), 0)


async def test_a_bystander_hears_nothing(players):
    host, guest, bystander = await players.many(3)
    await pica.play(host, guest)
    await pica.create(bystander)


async def test_the_js_client_is_served_as_node_does(defaults, http):
    async with http.get(f"{defaults.urls[0]}/socket.io/socket.io.js") as response:
        assert "javascript" in response.content_type
        assert "Socket.IO v4.8" in await response.text()
