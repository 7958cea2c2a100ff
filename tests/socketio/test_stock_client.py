"""Namespaces and bytes from end to end: `salas up`, a studio's game and the stock clients."""

import pytest

from tests.support import battlecards
from tests.support.stock import POLLING, UPGRADE, WEBSOCKET, Refused

PIXELS = bytes(range(256))
PICTURE, MIRRORED = {"title": "ñ", "pixels": PIXELS}, {"title": "ñ", "pixels": PIXELS[::-1]}

each_transport = pytest.mark.parametrize("transports", [WEBSOCKET, POLLING, UPGRADE], ids="+".join)


@pytest.fixture
def code(request):
    return f"R{abs(hash(request.node.name)) % 100_000:05}"


async def join(code, *players):
    for count, player in enumerate(players, start=1):
        player.emit("join", code)
        await player.expect("joined", count)


async def test_join_enters_the_game_of_the_namespace(url, clients, code):
    await join(code, await clients.stock(f"{url}/mirror"), await clients.stock(f"{url}/mirror"))
    sketcher = await clients.stock(url)
    sketcher.emit("join", {"roomId": code, "name": "Ada"})
    await sketcher.until("user-list")


async def test_an_unknown_namespace_is_refused(url, clients):
    with pytest.raises(Refused, match=r"^Invalid namespace$"):
        await clients.stock(f"{url}/chess")
    plain = await clients.ws(url, namespace="/chess", handshake=False)
    await plain.expect("connect_error", {"message": "Invalid namespace"})
    await plain.closed()


@each_transport
async def test_two_namespaces_on_one_transport_are_two_connections(url, clients, code, transports):
    main = await clients.stock(url, transports=transports)
    mirror = await main.beside("/mirror").connected()
    assert mirror.id != main.id
    await join(code, mirror)
    main.emit("open")
    await main.expect("opened")
    assert await mirror.call("flip", b"ab") == b"ba"
    await mirror.disconnect()
    assert await main.call("ask", "still here") == "still here"


@each_transport
async def test_bytes_reach_a_rule_and_come_back_in_events_and_acks(url, clients, code, transports):
    ada, bo = await clients.many(2, url=f"{url}/mirror", transports=transports)
    await join(code, ada, bo)
    ada.emit("show", PICTURE)
    await ada.expect("shown", MIRRORED)
    await bo.expect("shown", MIRRORED)
    assert await bo.call("flip", PIXELS) == PIXELS[::-1]


async def test_bytes_are_relayed_between_javascript_and_python(url, clients):
    host, guest = await clients.stock(url), await clients.python(url)
    await battlecards.seat(host, guest)
    await battlecards.relay(host, guest, {"cards": [b"", PIXELS]})
    await battlecards.relay(guest, host, PIXELS)


@each_transport
async def test_bytes_are_replayed_after_a_recovery(url, clients, code, transports):
    ada, bo = await clients.many(2, url=f"{url}/mirror", transports=transports, auth={"recovery": True})
    await join(code, ada, bo)
    ada.emit("show", {"title": "seen", "pixels": b"\1"})
    for player in (ada, bo):
        await player.expect("shown", {"title": "seen", "pixels": b"\1"})
    await bo.drop()
    ada.emit("show", PICTURE)
    await ada.expect("shown", MIRRORED)

    assert (await bo.reconnect()).recovered
    await bo.expect("shown", MIRRORED)
    await bo.view()


@pytest.mark.parametrize("namespace", ["/mirror", "mirror"])
async def test_a_plain_websocket_names_its_namespace_and_has_base64(url, clients, code, namespace):
    stock, plain = await clients.stock(f"{url}/mirror"), await clients.ws(url, namespace=namespace)
    await join(code, stock, plain)
    plain.emit("show", {"title": "", "pixels": "AQID"})
    await stock.expect("shown", {"title": "", "pixels": b"\3\2\1"})
    await plain.expect("shown", {"title": "", "pixels": "AwIB"})
    plain.emit("flip", "AQID", ack=True)
    await plain.expect_ack("AwIB")
