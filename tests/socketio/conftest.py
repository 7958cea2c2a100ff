import asyncio
import json
from pathlib import Path

import aiohttp
import pytest

from tests.support.in_process import in_process
from tests.support.inbox import PATIENCE
from tests.support.observe import eventually
from tests.support.wire import ENGINE_IO

GAMES = sorted(str(path) for path in (Path(__file__).parent / "games").glob("*.py"))
SEPARATOR = "\x1e"


class WebSocket:
    """Frames exactly as they come: it answers nothing by itself."""

    def __init__(self, socket):
        self.socket = socket

    async def send(self, *frames):
        for frame in frames:
            await (self.socket.send_str if isinstance(frame, str) else self.socket.send_bytes)(frame)

    async def receive(self):
        """The next frame, or None once the server has closed."""
        message = await self.socket.receive(PATIENCE)
        return message.data if message.type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY) else None

    async def take(self, count):
        return [await self.receive() for _ in range(count)]

    async def echoes(self):
        """The very next frame answers an event that is sent now."""
        await self.send('42["say","still here"]')
        return await self.receive() == '42["said","still here"]'


class Polling:
    def __init__(self, server, greeting):
        self.sid = greeting["sid"]
        self.greeting = greeting
        self.path = f"{ENGINE_IO}polling&sid={self.sid}"
        self._server = server

    async def get(self):
        return await self._server.request("GET", self.path)

    async def post(self, *packets):
        return await self._server.request("POST", self.path, data=SEPARATOR.join(packets))

    async def take(self, count):
        packets = []
        while len(packets) < count:
            status, body = await self.get()
            assert status == 200
            packets += body.split(SEPARATOR)
        return packets

    async def start_poll(self):
        """A task for a poll that the server is holding."""
        poll = asyncio.create_task(self.get())
        await eventually(lambda: bool(self._server.sockets[self.sid]._queue._poll))
        return poll


class Server:
    def __init__(self, gateway, url, http):
        self.url = url
        self.gateway = gateway
        self.socket_io = gateway._socket_io
        self.sockets = self.socket_io.eio.sockets
        self.websockets = []
        self._http = http

    async def request(self, method, path, **options):
        async with self._http.request(method, self.url + path, **options) as response:
            return response.status, await response.text()

    async def open_polling(self):
        status, body = await self.request("GET", f"{ENGINE_IO}polling")
        assert (status, body[0]) == (200, "0")
        return Polling(self, json.loads(body[1:]))

    async def dial(self, path, **options):
        self.websockets.append(socket := await self._http.ws_connect(self.url + path, **options))
        return WebSocket(socket)

    async def open_websocket(self):
        client = await self.dial(f"{ENGINE_IO}websocket")
        opening = await client.receive()
        assert opening[0] == "0"
        client.greeting = json.loads(opening[1:])
        return client

    async def start_upgrade(self, polling):
        return await self.dial(f"{ENGINE_IO}websocket&sid={polling.sid}")

    async def polling(self):
        """A polling client in a room of the echo game."""
        client = await self.open_polling()
        await client.post("40", '42["open"]')
        assert (await client.take(2))[1] == '42["opened"]'
        return client

    async def websocket(self):
        """A WebSocket client in a room of the echo game."""
        client = await self.open_websocket()
        await client.send("40", '42["open"]')
        assert (await client.take(2))[1] == '42["opened"]'
        return client


@pytest.fixture
async def server(http):
    async with in_process(game=GAMES, rate_limits="off") as (gateway, url):
        server = Server(gateway, url, http)
        yield server
        await asyncio.gather(*(socket.close() for socket in server.websockets))
        for socket in list(server.sockets.values()):
            socket.close_now()


@pytest.fixture
def quick_pings(server):
    server.socket_io.eio.ping_interval = 0.05


@pytest.fixture
def quick_timeout(server, quick_pings):
    server.socket_io.eio.ping_timeout = 0.05


@pytest.fixture(scope="module")
async def deployment(deploy_for_module):
    return await deploy_for_module(game=GAMES, rate_limits="off")


@pytest.fixture
def url(deployment):
    """Of `salas up`, with the games of this folder."""
    return deployment.urls[0]
