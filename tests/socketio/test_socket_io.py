"""Socket.IO, protocol 5, frame by frame."""

import json

import pytest

from services.gateway.transport import session
from tests.support.observe import eventually

KEY = {"key": "sixteen characters", "name": "Ada"}


def placeholders(count):
    return ",".join(f'{{"_placeholder":true,"num":{n}}}' for n in range(count))


def data_of(frame, prefix):
    assert frame.startswith(prefix)
    return json.loads(frame.removeprefix(prefix))


async def refusal(client):
    name, error = data_of(await client.receive(), "42")
    assert name == "salas:error"
    return error["code"]


@pytest.mark.parametrize("prefix", ["", "/mirror,"])
class TestConnect:
    async def test_the_reply_has_an_id_that_is_not_the_transports(self, server, prefix):
        client = await server.open_websocket()
        await client.send(f"40{prefix}")
        reply = data_of(await client.receive(), f"40{prefix}")
        assert reply == {"sid": str(reply["sid"])} != {"sid": client.greeting["sid"]}

    async def test_its_payload_is_the_auth(self, server, prefix):
        client = await server.open_websocket()
        await client.send(f"40{prefix}{json.dumps(KEY)}")
        assert data_of(await client.receive(), f"40{prefix}").keys() == {"sid"}
        name, hello = data_of(await client.receive(), f"42{prefix}")
        assert (name, hello["name"]) == ("salas:hello", "Ada")

    async def test_a_refused_client_is_told_why_and_may_try_again(self, server, prefix):
        client = await server.open_websocket()
        await client.send(f'40{prefix}{{"key":"short"}}', f"40{prefix}")
        assert "auth.key" in data_of(await client.receive(), f"44{prefix}")["message"]
        assert "sid" in data_of(await client.receive(), f"40{prefix}")


@pytest.mark.parametrize("packet", ["40/mirror", "40/mirror?token=1,", "40/mirror,{}", "40/mirror,null"])
async def test_a_namespace_is_read_as_other_clients_write_it(server, packet):
    client = await server.open_websocket()
    await client.send(packet)
    assert "sid" in data_of(await client.receive(), "40/mirror,")


async def test_an_unknown_namespace_is_refused_and_the_others_go_on(server):
    client = await server.websocket()
    await client.send("40/nowhere")
    assert await client.receive() == '44/nowhere,{"message":"Invalid namespace"}'
    assert await client.echoes()


@pytest.mark.parametrize("packet", ["4what", "4", '42["open"]', "41", b"\1"])
async def test_a_first_packet_that_is_not_connect_closes_the_transport(server, packet):
    client = await server.open_websocket()
    await client.send(packet)
    await eventually(lambda: server.sockets, {}, timeout=session.CONNECT_SECONDS / 2)
    assert await client.receive() is None


async def test_a_transport_that_never_connects_is_closed_before_its_first_ping(server, monkeypatch):
    assert server.socket_io.eio.ping_interval > session.CONNECT_SECONDS
    monkeypatch.setattr(session, "CONNECT_SECONDS", 0.5)
    assert await (await server.open_websocket()).receive() is None


async def test_endless_connects_close_the_transport(server):
    client = await server.open_websocket()
    await client.send(*(f"40/nowhere{n}," for n in range(session.MAX_CONNECTS + 1)))
    *refusals, end = await client.take(session.MAX_CONNECTS + 1)
    assert ({frame[:2] for frame in refusals}, end) == ({"44"}, None)


class TestDisconnect:
    async def test_the_transport_outlives_the_main_namespace(self, server):
        client = await server.websocket()
        server.socket_io.eio.ping_interval = 0.05
        await client.send("41", "3")
        assert await client.receive() == "2"
        await client.send("40")
        assert "sid" in data_of(await client.receive(), "40")

    async def test_leaving_one_namespace_keeps_the_other(self, server):
        client = await server.websocket()
        await client.send("40/mirror")
        assert "sid" in data_of(await client.receive(), "40/mirror,")
        await client.send("41/mirror", '42/mirror,["join","A"]')
        assert await client.echoes()

    async def test_a_transport_with_no_namespace_left_is_closed_in_the_end(self, server, monkeypatch):
        monkeypatch.setattr(session, "UNUSED_SECONDS", 0.05)
        client = await server.websocket()
        await client.send("41")
        assert await client.receive() is None


class TestEvents:
    async def test_text(self, server):
        client = await server.websocket()
        await client.send('42["say",[1,"ñ",{"a":[true]}],"further","arguments"]')
        assert await client.receive() == '42["said",[1,"ñ",{"a":[true]}]]'

    @pytest.mark.parametrize("callback", [0, 321, 2**53])
    async def test_text_with_an_ack(self, server, callback):
        client = await server.websocket()
        await client.send(f'42{callback}["ask",{{"a":[false]}}]')
        assert await client.receive() == f'43{callback}[{{"a":[false]}}]'

    async def test_attachments(self, server):
        client = await server.websocket()
        await client.send(f'452-["say",[{placeholders(2)}]]', b"\0\1", b"\xff")
        assert await client.take(3) == [f'452-["said",[{placeholders(2)}]]', b"\0\1", b"\xff"]

    async def test_attachments_with_an_ack(self, server):
        client = await server.websocket()
        await client.send(f'452-65["ask",[{placeholders(2)}]]', b"\0\1", b"\xff")
        assert await client.take(3) == [f"462-65[[{placeholders(2)}]]", b"\0\1", b"\xff"]

    async def test_attachments_on_a_namespace(self, server):
        client = await server.open_websocket()
        await client.send("40/mirror,", '42/mirror,["join","A"]')
        assert (await client.take(2))[1] == '42/mirror,["joined",1]'
        await client.send('451-/mirror,7["flip",{"num": 0, "_placeholder": true}]', b"\1\2")
        assert await client.take(2) == [f"461-/mirror,7[{placeholders(1)}]", b"\2\1"]

    async def test_an_ack_that_nobody_asked_for_is_ignored(self, server):
        client = await server.websocket()
        await client.send("431[]", f"461-2[{placeholders(1)}]", b"\1")
        assert await client.echoes()


@pytest.mark.parametrize(
    "frames",
    [["4what"], ["47"], ["44{}"], [b"\1"], [f'451-["say",{placeholders(1)}]', '42["say",1]'], ["4510000-[]"]],
    ids=["no type", "unknown type", "CONNECT_ERROR", "stray attachment", "missing attachment", "too many"],
)
async def test_an_invalid_packet_closes_the_transport(server, frames):
    client = await server.websocket()
    await client.send(*frames)
    assert await client.receive() is None


@pytest.mark.parametrize(
    ("frames", "code"),
    [
        (["42{}"], "bad_payload"),
        (["42[]"], "bad_payload"),
        (['42["say",'], "bad_payload"),
        (['42x["ask",1]'], "bad_payload"),
        ([f'42{2**53 + 1}["ask",1]'], "bad_payload"),
        (['451-["say",{"_placeholder":true,"num":1}]', b"\1"], "bad_payload"),
        (['451-["say",{"_placeholder":true,"num":"0"}]', b"\1"], "bad_payload"),
        ([f'451-["say",[{placeholders(1)},{placeholders(1)}]]', b"\1"], "message_size"),
        ([f'4511-["say",[{placeholders(11)}]]', *[b"\1"] * 11], "message_size"),
        ([f'452-["say",[{placeholders(2)}]]', *[bytes(600_000)] * 2], "message_size"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0][:20],
)
async def test_an_unreadable_event_is_refused_where_node_would_close(server, frames, code):
    client = await server.websocket()
    await client.send(*frames)
    assert await refusal(client) == code
    assert await client.echoes()
