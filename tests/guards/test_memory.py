"""The cycle collector seldom runs in a service, so a Socket.IO connection must be freed without it."""

import gc
from collections import Counter

import pytest
from aiohttp import web

from services.gateway.connection.connection import Connection
from services.gateway.transport.engine_socket import Socket
from services.gateway.transport.session import Session
from tests.support.in_process import in_process
from tests.support.observe import eventually
from tests.support.stock import UPGRADE


@pytest.fixture
async def url():
    """A gateway and a rooms worker in this process, with the collector off."""
    async with in_process() as (_, url):
        gc.freeze()  # Hides what other tests have left.
        gc.disable()
        yield url
        gc.enable()
        gc.unfreeze()


def held(kinds=(Connection, Session, Socket, web.Request, web.WebSocketResponse)):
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


async def send_nonsense(client):
    client.send("4nonsense")
    await client.closed()


@pytest.mark.parametrize("end", [close_politely, vanish, ask_to_close, send_too_much, send_nonsense])
async def test_a_websocket_that_has_ended_is_freed(url, clients, end):
    client = await clients.raw(url)
    client.emit("create_room", ack=True)
    await client.until("room_created")
    assert held()["Connection"] == 1

    await end(client)
    await eventually(held, {})


@pytest.mark.parametrize("last_packet", ["1", "nonsense"])
async def test_a_polling_session_that_has_ended_is_freed(url, clients, last_packet):
    poller = await clients.poller(url)
    assert held()["Connection"] == 1

    await poller.post(last_packet)
    # The last request lives as long as the HTTP connection is kept alive.
    await eventually(lambda: held([Connection, Session, Socket]), {})


async def test_an_upgraded_session_that_has_ended_is_freed(url, clients):
    client = await clients.stock(url, transports=UPGRADE)
    await client.upgraded()
    await client.drop()
    await eventually(lambda: held([Connection, Session, Socket, web.WebSocketResponse]), {})


async def test_a_session_that_was_refused_is_freed(url, clients):
    client = await clients.raw(url, handshake=False)
    client.send('40{"key":"short"}')
    await client.expect("connect_error")
    await client.close()
    await eventually(held, {})
