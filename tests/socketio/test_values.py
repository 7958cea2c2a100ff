"""Values that a careless reader of JSON would refuse or alter."""

import json

import pytest

from services.gateway.transport.session import SocketIOPeer
from tests.support import battlecards

BIG = [2**53 + 1, -(2**63) - 1, 2**64 + 1, 10**30]


@pytest.mark.parametrize(
    ("sent", "received"),
    [
        (r"hola \ud83d", "hola \ufffd"),
        (r"\ude00 hola", "\ufffd hola"),
        (r"\uD83D\uD83D\uDE00\uDE00", "\ufffd😀\ufffd"),
        (r"\ud83d\u00f1", "\ufffdñ"),
        (r"\\ud83d \\\ud83d", "\\ud83d \\\ufffd"),
    ],
)
async def test_half_an_emoji_becomes_the_replacement_character(server, clients, sent, received):
    host, guest = await clients.raw(server.url), await clients.ws(server.url)
    await battlecards.seat(host, guest)
    host.send(f'42["game_event",{{"{sent}":"{sent}"}}]')
    await guest.expect("game_event", {received: received})
    guest.send(f'{{"event":"game_event","data":"{sent}"}}')
    await host.expect("game_event", received)


async def test_a_name_and_a_chat_line_may_end_in_half_an_emoji(server, clients):
    client = await clients.stock(server.url, auth={"key": "sixteen characters", "name": "Ada \ud83d"})
    assert (await client.expect("salas:hello"))["name"] == "Ada \ufffd"
    client.emit("open")
    client.emit("say", "hola \ud83d")
    await client.until("said", "hola \ufffd")


async def test_integers_past_2_to_the_53_are_not_altered(server, clients):
    host, guest = await clients.raw(server.url), await clients.ws(server.url)
    await battlecards.seat(host, guest)
    await battlecards.relay(host, guest, BIG)
    await battlecards.relay(guest, host, BIG)


async def test_nor_are_they_beside_an_attachment(server, clients):
    host, guest = await clients.raw(server.url), await clients.ws(server.url)
    await battlecards.seat(host, guest)
    host.send("451-" + json.dumps(["game_event", [*BIG, {"_placeholder": True, "num": 0}]]))
    host.send(b"\0")
    await guest.expect("game_event", [*BIG, "AA=="])

    frame = SocketIOPeer(None, "/").event(
        json.dumps(["e", BIG]).encode()[:-1] + b',{"salas:bytes":""}]', None
    )
    assert json.loads(frame.removeprefix(b"451-"))[1] == BIG


@pytest.mark.parametrize(
    "beside", [b'{"_placeholder":true,"num":5}', b"1e999", b",".join([b'{"salas:bytes":"AA=="}'] * 10)]
)
def test_bytes_go_as_base64_where_a_binary_packet_would_break_its_receiver(beside):
    frame = SocketIOPeer(None, "/").event(b'["e",[{"salas:bytes":"AQ=="},%b]]' % beside, None)
    assert frame.startswith(b'42["e",["AQ==",')
