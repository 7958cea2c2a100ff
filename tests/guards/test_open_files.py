"""Many shells and containers start a process with room for only about 1,000 sockets."""

import asyncio
from contextlib import AsyncExitStack, suppress

import aiohttp
import pytest
from yarl import URL

from salas_cli.launcher import Service
from tests.support import battlecards
from tests.support.observe import eventually, metric, status
from tests.support.stock import POLLING
from tests.support.wire import ENGINE_IO, Poller

FILES = 160


@pytest.fixture
async def start(launcher):
    async def start(ulimit):
        service = Service(launcher, "up", {"rate_limits": "off"})
        service.command = ["sh", "-c", f'ulimit {ulimit} && exec "$@"', "sh", *service.command]
        await launcher.start(service)
        stack.push_async_callback(service.kill)
        return service

    async with AsyncExitStack() as stack:
        yield start


async def test_a_gateway_raises_its_limit_on_open_files(start, clients):
    service = await start("-Sn 100")
    players = [await clients.raw(service.url) for _ in range(150)]
    assert len({player.id for player in players}) == 150


async def test_polling_clients_are_refused_before_the_files_run_out(start, clients):
    service = await start(f"-n {FILES}")
    host, guest = await clients.many(2, url=service.url, transports=POLLING)
    await battlecards.seat(host, guest)

    async def hold_a_poll(poller):
        with suppress(aiohttp.ClientError):
            while await poller.get():
                await poller.post("3")

    async with AsyncExitStack() as clients:
        pollers = []
        with pytest.raises(aiohttp.ClientResponseError, match="503"):
            for _ in range(FILES):
                # Like a browser, each has connections of its own: one for polls, and one for POSTs.
                poller = Poller(await clients.enter_async_context(aiohttp.ClientSession()), service.url)
                await poller.handshake()
                clients.callback(asyncio.create_task(hold_a_poll(poller)).cancel)
                pollers.append(poller)
        assert {await poller.post("3") for poller in pollers} == {200}
        assert await status(f"{service.admin_url}/healthz") == await status(f"{service.url}/") == 200
        assert await metric(service, "salas_refusals_total", limit="open_files") == 1
        assert "refusing clients at the limit on open files" in service.log()
        await battlecards.relay(host, guest, "still playing")

    await eventually(lambda: status(f"{service.url}{ENGINE_IO}polling"), 200)


@pytest.mark.parametrize("request_sent", [b"", b"GET /ping HTTP/1.1\r\nHost: salas\r\n\r\n"])
async def test_idle_connections_give_way(start, clients, request_sent):
    service = await start(f"-n {FILES}")
    host = await clients.stock(service.url, transports=POLLING)
    async with AsyncExitStack() as idle:
        for _ in range(2 * FILES):
            reader, writer = await asyncio.open_connection("127.0.0.1", URL(service.url).port)
            idle.callback(writer.close)
            if request_sent:
                writer.write(request_sent)
                assert await reader.readline() == b"HTTP/1.1 200 OK\r\n"
        assert await status(f"{service.admin_url}/healthz") == 200
        await battlecards.seat(host, await clients.stock(service.url))
