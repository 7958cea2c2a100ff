"""Direct streams on real processes: who may open one, and play with and without them."""

import asyncio
import ssl
from secrets import token_bytes

import pytest

from salas_cli.launcher import Deployment, free_port
from shared.bus import ROOMS
from shared.bus.stream import LENGTH_BYTES, client_tls, new_server_tls, proof
from shared.messages import NOTICES, Invitation, decode_commit, encode, items, open_envelope, pack
from shared.store.records import decode_record
from tests.chaos.redis_topologies import command
from tests.recovery.steps import pair
from tests.support import pica
from tests.support.observe import eventually, metric


def framed(frame):
    return len(frame).to_bytes(LENGTH_BYTES) + frame


async def messages(deployment, path):
    return await metric(deployment, "salas_gateway_messages_total", path=path)


async def test_a_move_takes_the_stream_and_no_load(clients, up):
    deployment = await up()
    await eventually(lambda: metric(deployment, "salas_streams"), 1)
    await pica.play(*await pair(clients.on(deployment)))
    assert await messages(deployment, "rabbitmq") == 0 < await messages(deployment, "stream")
    assert await metric(deployment, "salas_room_reads_total", source="cache") >= 4


@pytest.mark.parametrize(
    "settings", [{"stream": " Off "}, {"stream_address": "127.0.0.3"}], ids=["off", "blocked"]
)
async def test_play_needs_no_stream(clients, up, settings):
    deployment = await up(**settings)
    if "stream_address" in settings:
        await eventually(lambda: "stream_blocked" in deployment.services[0].log())
    await pica.play(*await pair(clients.on(deployment)))
    assert await messages(deployment, "stream") == 0 < await messages(deployment, "rabbitmq")


async def test_a_port_that_is_taken_stops_the_start(own, servers):
    worker = Deployment(own, **servers.urls, stream_port=servers.redis.port).spawn("rooms")
    await eventually(lambda: worker.running, False)
    assert "SALAS_STREAM_PORT" in worker.log() and "Traceback" not in worker.log()


@pytest.fixture
async def invitation(own, servers, buses):
    """What a worker sends to a gateway called "here"."""
    await Deployment(own, **servers.urls, prefix=buses.prefix).add("rooms")
    received = []
    bus = await buses.start(lambda bus: bus.listen("here", received.append))

    async def is_invited():
        await bus.send(ROOMS, pack(gateway="here"))
        return bool(received)

    await eventually(is_invited)
    return next(items(open_envelope(received[0]), NOTICES))


async def test_a_worker_talks_only_to_one_who_knows_the_secret(invitation):
    async def answer_to(hello):
        reader, writer = await asyncio.open_connection(invitation.host, invitation.port)
        writer.write(hello)
        try:
            return await reader.read(100)
        except ConnectionResetError:
            return b""
        finally:
            writer.close()

    secret = invitation.secret
    for hello in (
        framed(proof(token_bytes(32), "gateway", "here") + b"here"),
        framed(proof(secret, "gateway", "here") + b"there"),
        framed(proof(secret, "worker", "here") + b"here"),
        b"GET /metrics HTTP/1.1\r\n\r\n",
        b"",
    ):
        assert await answer_to(hello) == b""
    hello = framed(proof(secret, "gateway", "here") + b"here")
    assert (await answer_to(hello)).startswith(framed(proof(secret, "worker", "here")))


async def test_a_gateway_hangs_up_on_a_listener_that_does_not_know_the_secret(own, servers, buses):
    # With no matchmaker it never becomes ready.
    gateway = Deployment(own, **servers.urls, prefix=buses.prefix).spawn("gateway")
    heartbeats, hung_up, port = [], asyncio.Event(), free_port()
    bus = await buses.start(lambda bus: bus.work_on(ROOMS, heartbeats.append))
    await eventually(lambda: bool(heartbeats))

    async def echo(reader, writer):
        writer.write(framed((await reader.read(100))[LENGTH_BYTES:][:32]))
        await asyncio.wait([asyncio.create_task(reader.read())])
        hung_up.set()

    async with await asyncio.start_server(echo, "127.0.0.1", port):
        invitation = Invitation("rooms.any", "127.0.0.1", port, token_bytes(32), b"")
        await bus.send_to_gateway(open_envelope(heartbeats[0].body).gateway, pack([encode(invitation)]))
        await hung_up.wait()
    await eventually(lambda: metric(gateway, "salas_stream_failures_total", how="connect"), 1)


async def test_an_encrypted_stream_trusts_only_the_invitations_certificate():
    (context, certificate), (_, other), port = new_server_tls(), new_server_tls(), free_port()
    async with await asyncio.start_server(lambda _, writer: writer.close(), "127.0.0.1", port, ssl=context):
        reader, _ = await asyncio.open_connection("127.0.0.1", port, ssl=client_tls(certificate))
        assert await reader.read() == b""
        with pytest.raises(ssl.SSLCertVerificationError):
            await asyncio.open_connection("127.0.0.1", port, ssl=client_tls(other))


@pytest.mark.parametrize("transport", ["websocket", "polling"])
async def test_a_stock_client_recovers_from_a_log_that_its_receipts_have_trimmed(
    clients, up, servers, transport
):
    deployment = await up()
    host, guest = await pair(clients.on(deployment), transports=[transport])
    code = await pica.start(host, guest)
    [key] = await command(servers.redis, "KEYS", f"*:room:pica:{code}")

    async def has_first_entry():
        for mover, other in ((host, guest), (guest, host)):
            mover.emit("guess", "9012")
            await other.until("turn", {"yourTurn": True})
        return await command(servers.redis, "HEXISTS", key, 1)

    await eventually(has_first_entry, False)
    await guest.drop()
    host.emit("guess", pica.GUEST_SECRET)
    await host.until("salas:result")
    await guest.reconnect()
    assert guest.recovered and (await guest.until("salas:result"))["winner"] == 0


async def test_a_crowd_shares_one_encoding_of_its_view(clients, up, servers):
    deployment = await up()
    players = clients.on(deployment)
    host, guest = await pair(players)
    code = await pica.start(host, guest)
    crowd = [await players.raw() for _ in range(60)]
    for spectator in crowd:
        spectator.emit("salas:watch", {"game": "pica", "code": code})
        await spectator.expect("salas:view")
    host.emit("guess", "9012")
    for spectator in crowd:
        while not (await spectator.until("salas:view"))["state"]["moves"]:
            pass

    [key] = await command(servers.redis, "KEYS", f"*:room:pica:{code}")
    record = decode_record(await command(servers.redis, "HGET", key, "r", decode_responses=False))
    entry = await command(servers.redis, "HGET", key, record.log.head.number, decode_responses=False)
    # The one view of them all has left only its place in the log.
    assert [event.text for event in decode_commit(entry).events if not event.to] == [b""]
