"""The cycle collector seldom runs in a service, so a Socket.IO connection must be freed without it."""

import asyncio
import gc
from collections import Counter
from random import Random

import pytest
from aiohttp import web
from fakeredis import FakeAsyncRedis

from salas_cli.launcher import free_port
from services.gateway.connection import Connection
from services.gateway.server import Gateway
from services.gateway.transport.engine_socket import Socket
from services.rooms.worker import RoomsWorker
from shared import catalogue
from shared.bus.memory import MemoryBus
from shared.settings import Settings
from shared.store import Keys, Store
from tests.support.observe import eventually


@pytest.fixture
async def url():
    """A gateway and a rooms worker in this process, with the collector off."""
    settings, bus = Settings(port=[port := free_port()]), MemoryBus()
    games, store = catalogue.load(settings), Store(FakeAsyncRedis(), Keys("memory", tags=1), url="")
    gateway, rooms = (
        Gateway(settings, games, bus, Random()),
        RoomsWorker(settings, games, bus, store, Random()),
    )
    running = asyncio.gather(gateway.run(), rooms.run())
    await eventually(gateway.not_ready_reason, None)
    gc.freeze()  # Hides what other tests have left.
    gc.disable()
    yield f"http://127.0.0.1:{port}"
    gc.enable()
    gc.unfreeze()
    running.cancel()
    await asyncio.wait([running])


def held(kinds=(Connection, Socket, web.Request, web.WebSocketResponse)):
    return Counter(type(thing).__name__ for thing in gc.get_objects() if type(thing) in kinds)


async def close_politely(client):
    await client.close()


async def vanish(client):
    client.socket._conn.transport.abort()


async def ask_to_close(client):
    client.send("1")
    await client.closed()


async def send_too_much(client):
    client.send("x" * (3 << 20))
    await client.closed()


@pytest.mark.parametrize("end", [close_politely, vanish, ask_to_close, send_too_much])
async def test_a_websocket_that_has_ended_is_freed(url, clients, end):
    client = await clients.raw(url)
    client.emit("create_room", ack=True)
    await client.until("room_created")
    assert held()["Connection"] == 1

    await end(client)
    await eventually(held, {})


async def test_a_polling_session_that_has_ended_is_freed(url, clients):
    poller = await clients.poller(url)
    assert held()["Connection"] == 1

    await poller.close()
    # The last request lives as long as the HTTP connection is kept alive.
    await eventually(lambda: held([Connection, Socket]), {})
