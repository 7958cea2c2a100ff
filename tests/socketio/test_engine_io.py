"""Engine.IO, protocol 4. Salas has no bare Engine.IO endpoint, so each message here is a Socket.IO packet."""

import asyncio
import json

import aiohttp
import pytest

from services.gateway.transport import engine_socket
from services.gateway.transport.engine_socket import TransportState
from tests.support.observe import eventually
from tests.support.wire import ENGINE_IO

TIMES_AND_SIZE = {"pingInterval": 25_000, "pingTimeout": 20_000, "maxPayload": 1_000_000}
UNKNOWN_SESSION = (400, '{"code":1,"message":"Session ID unknown"}')
SAY_BYTES, SAID_BYTES = (f'451-["{name}",{{"_placeholder":true,"num":0}}]' for name in ("say", "said"))


class TestHandshake:
    async def test_polling_opens_a_session_that_can_be_upgraded(self, server):
        client = await server.open_polling()
        assert client.greeting == {"sid": str(client.sid), "upgrades": ["websocket"], **TIMES_AND_SIZE}

    async def test_a_websocket_opens_a_session_with_no_upgrades(self, server):
        greeting = (await server.open_websocket()).greeting
        assert greeting == {"sid": str(greeting["sid"]), "upgrades": [], **TIMES_AND_SIZE}

    @pytest.mark.parametrize(
        ("method", "query", "code", "message"),
        [
            ("GET", "transport=polling", 5, "Unsupported protocol version"),
            ("GET", "EIO=x&transport=polling", 5, "Unsupported protocol version"),
            ("GET", "EIO=3&transport=polling", 5, "Unsupported protocol version"),
            ("GET", "EIO=4", 0, "Transport unknown"),
            ("GET", "EIO=4&transport=", 0, "Transport unknown"),
            ("GET", "EIO=4&transport=pigeon", 0, "Transport unknown"),
            ("GET", "EIO=4&transport=websocket", 3, "Bad request"),
            ("GET", "EIO=4&transport=polling&sid=nobody", 1, "Session ID unknown"),
            ("POST", "EIO=4&transport=polling&sid=nobody", 1, "Session ID unknown"),
            ("POST", "EIO=4&transport=polling", 2, "Bad handshake method"),
            ("PUT", "EIO=4&transport=polling", 2, "Bad handshake method"),
        ],
    )
    async def test_a_bad_request_gets_400_and_the_error_of_node(self, server, method, query, code, message):
        status, body = await server.request(method, f"/socket.io/?{query}")
        assert (status, json.loads(body)) == (400, {"code": code, "message": message})
        assert not server.sockets

    @pytest.mark.parametrize(
        "query", ["transport=websocket", "EIO=x&transport=websocket", "EIO=4", "EIO=4&transport=pigeon"]
    )
    async def test_a_websocket_with_a_bad_query_is_refused(self, server, query):
        with pytest.raises(aiohttp.WSServerHandshakeError, match="400"):
            await server.dial(f"/socket.io/?{query}")


class TestPolling:
    @pytest.mark.parametrize("count", [1, 3])
    async def test_packets_go_both_ways(self, server, count):
        client = await server.polling()
        assert await client.post(*(f'42["say",{n}]' for n in range(count))) == (200, "ok")
        assert await client.take(count) == [f'42["said",{n}]' for n in range(count)]

    async def test_binary_packets_are_base64_among_the_text(self, server):
        client = await server.polling()
        assert await client.post('42["say",1]', SAY_BYTES, "b/wAeBA==") == (200, "ok")
        assert await client.take(3) == ['42["said",1]', SAID_BYTES, "b/wAeBA=="]

    @pytest.mark.parametrize("packet", ["what", "", "7", "bA"])
    async def test_an_invalid_packet_closes_the_session(self, server, packet):
        client = await server.polling()
        assert (await client.post(packet))[0] == 400
        assert await client.get() == UNKNOWN_SESSION

    async def test_a_second_poll_closes_the_session(self, server):
        client = await server.open_polling()
        first = await client.start_poll()
        assert (await client.get())[0] == 400
        assert await first == (200, "1")
        assert await client.get() == UNKNOWN_SESSION

    async def test_a_second_post_closes_the_session(self, server):
        client, finish = await server.polling(), asyncio.Event()

        async def slowly():
            yield b"3"
            await finish.wait()

        first = asyncio.create_task(server.request("POST", client.path, data=slowly()))
        await eventually(lambda: server.sockets[client.sid]._posting)
        assert (await client.post("3"))[0] == 400
        finish.set()
        await first
        assert await client.get() == UNKNOWN_SESSION

    async def test_a_cancelled_poll_closes_the_session(self, server):
        client = await server.polling()
        (await client.start_poll()).cancel()
        await eventually(lambda: server.sockets, {})
        assert await client.get() == UNKNOWN_SESSION

    async def test_a_client_that_closes_has_its_poll_ended_with_a_noop(self, server):
        client = await server.open_polling()
        poll = await client.start_poll()
        assert await client.post("1") == (200, "ok")
        assert await poll == (200, "6")
        assert await client.get() == UNKNOWN_SESSION


class TestWebSocket:
    async def test_text_goes_both_ways(self, server):
        assert await (await server.websocket()).echoes()

    @pytest.mark.parametrize("size", [0, 4, 126, 40_000])
    async def test_a_binary_packet_is_a_binary_frame(self, server, size):
        client, data = await server.websocket(), b"\xfe" * size
        await client.send(SAY_BYTES, data)
        assert await client.take(2) == [SAID_BYTES, data]

    @pytest.mark.parametrize("packet", ["what", "", "7", "1"])
    async def test_an_invalid_packet_or_a_close_packet_closes_the_session(self, server, packet):
        client = await server.websocket()
        await client.send(packet)
        assert await client.receive() is None
        assert not server.sockets


class TestHeartbeat:
    async def test_polling_is_pinged_again_after_each_pong(self, server, quick_pings):
        client = await server.open_polling()
        for _ in range(3):
            assert await client.get() == (200, "2")
            assert await client.post("3") == (200, "ok")

    async def test_a_websocket_is_pinged_again_after_each_pong(self, server, quick_pings):
        client = await server.open_websocket()
        for _ in range(3):
            assert await client.receive() == "2"
            await client.send("3")

    async def test_polling_is_closed_without_a_pong(self, server, quick_timeout):
        client = await server.open_polling()
        await eventually(lambda: server.sockets, {}, timeout=5)
        assert await client.get() == UNKNOWN_SESSION

    async def test_a_websocket_is_closed_without_a_pong(self, server, quick_timeout):
        client = await server.open_websocket()
        await eventually(lambda: server.sockets, {}, timeout=5)
        assert await client.take(2) == ["2", None]


class TestUpgrade:
    @pytest.fixture
    async def upgraded(self, server):
        polling = await server.polling()
        websocket = await server.start_upgrade(polling)
        await websocket.send("2probe", "5")
        assert await websocket.receive() == "3probe"
        assert await websocket.echoes()
        return polling, websocket

    async def test_polls_end_with_a_noop_after_the_probe_and_none_reaches_the_websocket(self, server):
        polling = await server.polling()
        poll, websocket = await polling.start_poll(), await server.start_upgrade(polling)
        await websocket.send("2probe")
        assert await websocket.receive() == "3probe"
        assert await poll == await polling.get() == (200, "6")
        await websocket.send("5")
        assert await websocket.echoes()

    async def test_what_was_queued_leaves_first(self, server):
        polling = await server.polling()
        await polling.post(SAY_BYTES, "bAQI=")
        await eventually(lambda: server.sockets[polling.sid]._queue.size > 0)
        websocket = await server.start_upgrade(polling)
        await websocket.send("2probe", "5", '42["say",2]')
        assert await websocket.take(4) == ["3probe", SAID_BYTES, b"\1\2", '42["said",2]']

    async def test_http_is_refused_afterwards(self, upgraded):
        polling, websocket = upgraded
        assert (await polling.get())[0] == (await polling.post("1"))[0] == 400
        assert await websocket.echoes()

    async def test_a_second_websocket_is_closed(self, server, upgraded):
        polling, websocket = upgraded
        assert await (await server.start_upgrade(polling)).receive() is None
        assert await websocket.echoes()

    @pytest.mark.parametrize("gives_up_its_poll", [False, True])
    async def test_the_probe_may_be_skipped_as_the_csharp_client_does(self, server, gives_up_its_poll):
        polling = await server.polling()
        poll, websocket = await polling.start_poll(), await server.start_upgrade(polling)
        if gives_up_its_poll:
            poll.cancel()
            await eventually(lambda: server.sockets[polling.sid]._queue._poll is None)
        await websocket.send("5")
        assert await websocket.echoes()
        assert gives_up_its_poll or await poll == (200, "6")

    @pytest.mark.parametrize("frames", [["what"], ["2probe", "what"], ["2probe"], []])
    async def test_polling_goes_on_after_an_upgrade_that_fails_or_stalls(self, server, monkeypatch, frames):
        if "what" not in frames:
            monkeypatch.setattr(engine_socket, "UPGRADE_SECONDS", 0.1)
        polling = await server.polling()
        websocket = await server.start_upgrade(polling)
        await websocket.send(*frames)
        while await websocket.receive():
            pass
        assert server.sockets[polling.sid].state is TransportState.POLLING
        await polling.post('42["say",1]')
        assert await polling.take(1) == ['42["said",1]']

    async def test_polling_goes_on_when_a_proxy_strips_the_upgrade_header(self, server):
        polling = await server.polling()
        assert (await server.request("GET", f"{ENGINE_IO}websocket&sid={polling.sid}"))[0] == 400
        assert await polling.post("3") == (200, "ok")
