"""What the transport leans on in python-socketio, python-engineio and aiohttp. Read it before an upgrade."""

import inspect
import json
import re

import engineio
import pytest
import socketio
from aiohttp import web
from engineio.async_socket import AsyncSocket
from socketio import packet

from services.gateway.transport.engine import EngineServer
from services.gateway.transport.engine_socket import Socket
from services.gateway.transport.packets import Packet
from services.gateway.transport.session import Session, SocketIOPeer
from services.gateway.transport.socketio import SocketIOServer, _Manager
from services.gateway.transport.websocket import _Response
from tests.support.observe import eventually

OVERRIDES = {
    (SocketIOServer, socketio.AsyncServer): {
        "_engineio_server_class": "",
        "_handle_connect": "eio_sid namespace data",
        "_handle_eio_connect": "eio_sid environ",
        "_handle_eio_disconnect": "eio_sid reason",
        "_handle_eio_message": "eio_sid data",
        "_handle_event": "eio_sid namespace id data",
        "_send_packet": "eio_sid pkt",
    },
    (_Manager, socketio.AsyncManager): {"basic_enter_room": "sid namespace room eio_sid"},
    (Packet, packet.Packet): {"reconstruct_binary": "data attachments"},
    (EngineServer, engineio.AsyncServer): {
        "_bad_request": "message",
        "_handle_connect": "environ transport jsonp_index",
        "_make_response": "response_dict environ",
        "_method_not_found": "",
        "_ok": "packets headers jsonp_index",
        "attach": "app engineio_path",
        "handle_request": "args kwargs",
    },
    (Socket, AsyncSocket): {
        "close": "wait abort reason",
        "handle_get_request": "environ",
        "handle_post_request": "environ",
        "schedule_ping": "",
        "send": "pkt",
    },
}
PAYLOADS = [None, 0, -1.5, 2**70, "", 'ñ "😀"\n\x1e', [], {"a": [{"b": None}]}, "x" * 200]


@pytest.mark.parametrize(("ours", "theirs"), OVERRIDES)
def test_each_override_has_a_method_of_the_library_to_replace(ours, theirs):
    found = {
        name: " ".join(each for each in inspect.signature(method).parameters if each != "self")
        for name in vars(ours)
        if inspect.isroutine(method := getattr(theirs, name, None)) and not name.startswith("__")
    }
    assert found == OVERRIDES[ours, theirs]


@pytest.mark.parametrize("namespace", ["/", "/mirror"])
@pytest.mark.parametrize("payload", PAYLOADS, ids=range(len(PAYLOADS)))
def test_the_fast_path_writes_the_frames_that_the_library_would(namespace, payload):
    def text(value):
        return json.dumps(value, separators=(",", ":")).encode()

    def by_library(kind, data, callback=None):
        message = packet.Packet(kind, data, namespace, callback).encode()
        return engineio.packet.Packet(engineio.packet.MESSAGE, message).encode().encode()

    peer = SocketIOPeer(None, namespace)
    assert peer.event(text(["e", payload]), None) == by_library(packet.EVENT, ["e", payload])
    assert peer.event(text(["e", payload]), b"1.2") == by_library(packet.EVENT, ["e", payload, "1.2"])
    assert peer.ack(0, text([payload])) == by_library(packet.ACK, [payload], 0)


async def test_both_paths_answer_events_with_the_same_frames(server, monkeypatch):
    events = [
        *(f"42{json.dumps(['say', payload])}" for payload in PAYLOADS),
        *(f"42{n}{json.dumps(['ask', payload])}" for n, payload in enumerate(PAYLOADS)),
        *('42["say",NaN]', '427["ask",', "42[7]", '42["say","\\ud83d"]', f'421["ask","{"ñ" * 200_000}"]'),
        *('42/mirror,["join","A"]', '42/mirror,5["flip",[]]'),
    ]
    through_library = []
    handle_event = server.socket_io._handle_event

    async def spy(*arguments):
        through_library.append(arguments)
        await handle_event(*arguments)

    async def answers():
        client = await server.websocket()
        await client.send("40/mirror,")
        await client.receive()
        through_library.clear()
        frames = []
        for event in events:
            await client.send(event)
            frames.append(await client.receive())
        await client.send('42/mirror,["salas:leave"]')
        await client.receive()
        return frames

    monkeypatch.setattr(server.socket_io, "_handle_event", spy)
    fast = await answers()
    assert not through_library
    monkeypatch.setattr(Session, "fast_path", lambda _session, _text: False)
    assert await answers() == fast
    assert len(through_library) == len(events) + 1
    assert None not in fast


async def test_the_library_is_done_with_a_packet_before_the_fast_path_takes_the_next(server):
    client, binary = await server.polling(), '451-["say",{"_placeholder":true,"num":0}]'
    await client.post(*(packet for n in range(30) for packet in (binary, "bAA==", f'42["say",{n}]')))
    assert (await client.take(90))[2::3] == [f'42["said",{n}]' for n in range(30)]


async def test_the_library_has_no_room_for_each_client_and_keeps_nothing_of_one_that_has_gone(server):
    library, client = server.socket_io, await server.websocket()
    await client.send("40/nowhere,", "40/mirror,", '451-["say",{"_placeholder":true,"num":0}]')
    await eventually(lambda: len(library._binary_packet), 1)
    assert {name: list(rooms) for name, rooms in library.manager.rooms.items()} == {
        "/": [None],
        "/mirror": [None],
    }

    await client.socket.close()
    manager = library.manager
    kept = [library.environ, library._binary_packet, server.sockets]
    kept += [manager.rooms, manager.pending_connect, manager.pending_disconnect, manager.callbacks]
    await eventually(lambda: any(kept), False)


async def test_an_error_of_ours_is_not_hidden_by_the_library(server, monkeypatch):
    def fail(*_):
        raise RuntimeError

    polling, websocket = await server.polling(), await server.open_websocket()
    monkeypatch.setattr(Session, "on_event", fail)
    monkeypatch.setattr(Session, "connect", fail)
    assert (await polling.post('42["say",1]'))[0] == 400
    await websocket.send("40")
    assert await websocket.receive() == '44{"message":"The server failed"}'
    assert not server.socket_io.manager.pending_connect


def test_our_start_of_a_websocket_does_all_that_aiohttps_does():
    def done_by(response):
        source = inspect.getsource(response._post_start)
        return set(re.findall(r"self\.(_\w+)", source)) | set(
            re.findall(r"request\._?protocol\.(\w+)", source)
        )

    assert done_by(web.WebSocketResponse) - done_by(_Response) == {
        # We pass our own values for these.
        *("_loop", "_max_msg_size", "_compress", "_decode_text")
    }
