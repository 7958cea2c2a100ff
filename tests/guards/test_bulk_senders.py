"""However many clients send in bulk, an iteration of a gateway's event loop reads little of it."""

import asyncio
import statistics

import pytest
import uvloop
from aiohttp import ClientSession, web

from services.gateway.budget import Buffers
from services.gateway.transport.http_server import HttpServer, RoundRobin
from services.gateway.transport.websocket import WebSocket

SENDERS, EVENTS, EVENT = 30, 10, "x" * 60_000


class Meter(Buffers):
    """Keeps the bytes that each iteration of the loop has read."""

    def __init__(self):
        super().__init__(1 << 30, 1 << 30)
        self.iterations, self._is_open = [], False

    def note(self, size):
        if not self._is_open:
            self._is_open = True
            self.iterations.append(0)
            asyncio.get_running_loop().call_soon(setattr, self, "_is_open", False)
        self.iterations[-1] += size


async def by_websocket(session, url, everyone, events):
    async with session.ws_connect(url) as websocket:
        await everyone.wait()
        for _ in range(events):
            await websocket.send_str(EVENT)
        await websocket.send_str("end")
        return await websocket.receive_str()


async def by_post(session, url, everyone, events):
    await everyone.wait()
    async with session.post(url, data=EVENT * events) as response:
        return await response.text()


async def flood(send, events):
    meter = Meter()

    async def count_bytes(request):
        if request.method == "POST":
            return web.Response(text=str(len(await request.read())))
        websocket, total = await WebSocket.open(request, meter), 0
        while (frame := await websocket.receive()) != "end":
            total += len(frame)
        await websocket.response.send_str(str(total))
        return websocket.response

    server = HttpServer(web.Server(count_bytes), 100, meter, lambda _: "")
    async with await asyncio.get_running_loop().create_server(server, "127.0.0.1") as listener:
        url, everyone = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}", asyncio.Barrier(SENDERS)
        async with ClientSession() as session:
            totals = await asyncio.gather(*(send(session, url, everyone, events) for _ in range(SENDERS)))
        await server.shutdown()
    return totals, meter.iterations


@pytest.mark.parametrize("send", [by_websocket, by_post])
async def test_bulk_senders_are_read_by_turns_and_lose_nothing(send):
    totals, iterations = await asyncio.to_thread(uvloop.run, flood(send, EVENTS))
    assert totals == [str(EVENTS * len(EVENT))] * SENDERS
    assert statistics.mean(iterations) < 4 * len(EVENT)


@pytest.mark.parametrize("send", [by_websocket, by_post])
async def test_one_large_event_waits_for_no_turn(send, monkeypatch):
    held = []
    monkeypatch.setattr(RoundRobin, "add", held.append)
    totals, _ = await asyncio.to_thread(uvloop.run, flood(send, 1))
    assert totals == [str(len(EVENT))] * SENDERS
    assert not held
