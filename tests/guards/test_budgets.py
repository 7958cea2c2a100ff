"""Whoever takes the most is stopped, and a school is served. The addresses here are only header text."""

import asyncio
import contextlib
import gzip
import json
import secrets

import aiohttp
import pytest

from bench.topologies import command
from salas.refusal import ENGLISH
from salas_cli.launcher import Servers
from salas_cli.launcher.servers import start_redis
from services.gateway.budget import Buffers, Holding
from tests.support import battlecards, pica
from tests.support.limits import refusals
from tests.support.observe import eventually
from tests.views import game as table

MB = 1 << 20
HOG, SCHOOL, HOME = ({"headers": {"X-Forwarded-For": f"192.0.2.{n}"}} for n in (101, 102, 103))
BULK = "42" + json.dumps(["game_event", "x" * 60_000])


@pytest.fixture
def deploy_behind_proxy(deploy):
    return lambda *servers, **settings: deploy(*servers, trusted_proxies="127.0.0.1", **settings)


async def two_at(players, place):
    return await players.raw(**place), await players.raw(**place)


async def flood(client, count):
    with contextlib.suppress(ConnectionError):
        for _ in range(count):
            await client.socket.send_str(BULK)
            await asyncio.sleep(0)


def peak_bytes(service):
    with open(f"/proc/{service.pid}/status") as status:  # noqa: PTH123
        return 1024 * next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))


def dropped_of(holdings):
    dropped, buffers = [], Buffers(1600, 1600)
    buffers.sources.append(
        lambda: [Holding(*each, lambda each=each: dropped.append(each)) for each in holdings]
    )
    buffers.note(1600)
    return dropped


def test_a_connection_goes_before_its_user_and_a_user_before_an_address():
    class_ = [(2, "school", f"pupil {n}") for n in range(100)]
    assert dropped_of(class_) == []
    assert dropped_of([*class_, (200, "school", "pupil 1")]) == [(200, "school", "pupil 1")]
    assert set(dropped_of([*class_, *[(3, "school", "hog")] * 300])) == {(3, "school", "hog")}
    assert set(dropped_of([*class_, *[(1, "elsewhere", "")] * 3000])) == {(1, "elsewhere", "")}


async def test_one_address_cannot_fill_a_gateway_with_events_that_wait(deploy_behind_proxy, servers, clients):
    deployment = await deploy_behind_proxy(servers, max_buffer_bytes=32 * MB)
    players, [gateway], [worker] = clients.on(deployment), deployment.gateways, deployment.of("rooms")
    innocents = await two_at(players, HOME)
    await battlecards.seat(*innocents)
    hogs = [await two_at(players, HOG) for _ in range(40)]
    for pair in hogs:
        await battlecards.seat(*pair)
    before = peak_bytes(gateway)

    # With the worker frozen nothing leaves, and each connection could keep 4 MiB waiting.
    worker.freeze()
    innocents[0].emit("game_event", "meanwhile")
    await asyncio.gather(*(flood(hog, 65) for pair in hogs for hog in pair))
    worker.thaw()
    await innocents[1].expect("game_event", "meanwhile")
    assert peak_bytes(gateway) - before < 80 * MB
    assert await refusals(deployment, "fair_share") >= 60
    told = [
        event.data["code"]
        for pair in hogs
        for hog in pair
        for event in hog.history
        if event.name == "salas:error"
    ]
    assert "fair_share" in told


async def test_nor_with_frames_that_never_end(deploy_behind_proxy, clients):
    deployment = await deploy_behind_proxy(max_buffer_bytes=32 * MB)
    players, [gateway] = clients.on(deployment), deployment.services
    innocents, hogs = await two_at(players, HOME), [await players.raw(**HOG) for _ in range(100)]
    before = peak_bytes(gateway)
    transports = [hog.socket._conn.transport for hog in hogs]
    for transport in transports:
        transport.write(b"\x81\xff" + (2 * MB - 1).to_bytes(8) + bytes(4) + b"x" * (2 * MB - 2))
    await eventually(
        lambda: any(each.get_write_buffer_size() for each in transports if not each.is_closing()), False
    )
    assert peak_bytes(gateway) - before < 80 * MB
    await pica.play(*innocents)


async def test_nor_with_compressed_bodies_that_never_end(deploy_behind_proxy, clients):
    deployment = await deploy_behind_proxy(max_buffer_bytes=128 * MB)
    players, [gateway] = clients.on(deployment), deployment.services
    body, before, writers = gzip.compress(b"x" * (2 * MB - 100))[:-8], peak_bytes(gateway), []
    for _ in range(150):
        path = (await players.poller()).url.removeprefix(gateway.url)
        _, writer = await asyncio.open_connection("127.0.0.1", gateway.port)
        head = f"POST {path} HTTP/1.1\r\nHost: x\r\nContent-Encoding: gzip\r\nContent-Length: 9000\r\n\r\n"
        writer.write(head.encode() + body)
        writers.append(writer)
    await pica.play(*await two_at(players, HOME))
    assert peak_bytes(gateway) - before < 200 * MB and await refusals(deployment, "fair_share")
    for writer in writers:
        writer.close()


async def test_one_address_cannot_hold_all_the_connections_nor_one_user_its_schools(
    deploy_behind_proxy, clients
):
    players = clients.on(await deploy_behind_proxy(max_connections=200))
    user = {"key": secrets.token_hex(16)}
    for _ in range(70):
        client = await players.raw(handshake=False, **SCHOOL)
        client.send("40" + json.dumps(user))
        if (reply := await client.next()).name == "connect_error":
            break
    assert "more than your share" in reply.data["message"]
    await pica.play(*await two_at(players, SCHOOL))

    with pytest.raises(aiohttp.WSServerHandshakeError) as refusal:
        for _ in range(200):
            await players.raw(**HOG)
    assert refusal.value.status == 503
    await pica.play(*await two_at(players, HOME))


@pytest.fixture
async def small_redis(launcher, servers, deploy_behind_proxy):
    redis = await start_redis(launcher, ["maxmemory 48mb", "appendonly no"])
    yield redis, await deploy_behind_proxy(Servers(redis, servers.rabbitmq), game=table.__file__)
    await redis.stop()


async def used_share(redis):
    memory = await command(redis, "INFO", "memory")
    return memory["used_memory"] / memory["maxmemory"]


async def test_rooms_with_a_silent_seat_cannot_fill_redis(small_redis, clients):
    redis, deployment = small_redis
    players = clients.on(deployment)
    hogs = [await two_at(players, HOG) for _ in range(20)]
    for pair in hogs:
        await battlecards.seat(*pair)
    for _ in range(8):  # 96 MB in all.
        await asyncio.gather(*(flood(host, 10) for host, _ in hogs))
        for _, silent in hogs:
            for _ in range(10):
                await silent.expect("game_event")
            silent.frames.clear()
        assert await used_share(redis) < 0.8
        await pica.create(await players.raw(**HOME))
    assert await refusals(deployment, "room_bytes") == 0


async def test_nor_can_rooms_with_a_large_state(small_redis, clients):
    redis, deployment = small_redis
    players, rooms = clients.on(deployment), []

    async def open_and_fill():
        """Returns the text of a refusal."""
        hog = await players.raw(**HOG)
        hog.emit("salas:create", {"game": "table"}, ack=True)
        if answer := await hog.until("(ack)"):
            return answer["message"]
        hog.emit("fill", 300, ack=True)
        await hog.until("(ack)")
        return rooms.append(hog)

    await eventually(open_and_fill, ENGLISH["fair_share"], timeout=60)
    assert await used_share(redis) < 0.85
    rooms[0].emit("fill", 600)
    assert (await rooms[0].until("salas:error"))["code"] == "room_bytes"
    # Nor can a small room of theirs grow, since they may have thousands.
    rooms[1].emit("fill", 0)
    rooms[1].emit("fill", 20)
    assert (await rooms[1].until("salas:error"))["code"] == "room_bytes"
    await pica.play(*await two_at(players, HOME))


@pytest.mark.parametrize("pupils", [300, pytest.param(3000, marks=pytest.mark.long)])
async def test_a_school_opens_the_page_and_plays_with_no_refusal(
    deploy_behind_proxy, servers, clients, http, pupils
):
    deployment = await deploy_behind_proxy(servers)
    players, [url], at_once = clients.on(deployment), deployment.urls, asyncio.Semaphore(100)

    async def arrive():
        key = secrets.token_hex(16)
        headers = SCHOOL["headers"] | {"Authorization": f"Bearer {key}"}
        async with at_once:
            client = await players.raw(auth={"key": key, "codes": True, "views": True}, **SCHOOL)
            user = (await client.expect("salas:hello"))["user"]
            for path in ("games", "lobby?game=pica", "leaderboard?game=pica", f"players/{user}/matches"):
                async with http.get(f"{url}/api/{path}", headers=headers) as response:
                    assert response.status == 200
            client.emit("salas:quick-match", {"game": "pica"})
            await client.expect("salas:queued")
        await client.until("salas:view")

    await asyncio.gather(*(arrive() for _ in range(pupils)))
    for limit in ("api_rate", "creation_rate", "fair_share", "overloaded"):
        assert await refusals(deployment, limit) == 0


async def test_a_match_goes_on_in_a_redis_that_others_have_filled(small_redis, clients):
    redis, deployment = small_redis
    players = clients.on(deployment)
    pupil = await players.raw(**SCHOOL)
    pupil.emit("salas:create", {"game": "table"}, ack=True)
    await pupil.until("(ack)")
    await command(redis, "SETRANGE", "ballast", 41 * MB, "x")

    async def is_refused():
        newcomer = await players.raw(**HOME)
        newcomer.emit("salas:create", {"game": "table"}, ack=True)
        return bool(await newcomer.until("(ack)"))

    # Each refusal takes a moment, in which the worker reads who holds what.
    for kilobytes in range(300, 400, 5):
        await eventually(is_refused)
        pupil.emit("fill", kilobytes, ack=True)
        assert not await pupil.until("(ack)")
