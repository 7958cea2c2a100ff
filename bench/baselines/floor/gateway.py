"""The least that a gateway can do for a move: limit, number, batch and remember it, and write its update."""

import asyncio
import gc
import itertools
import os
import secrets
from collections.abc import Callable
from time import monotonic
from typing import cast

import aio_pika
import msgspec
import uvloop
from aiohttp import WSMsgType, web
from aiormq import Channel
from prometheus_client import Histogram

from bench.baselines.floor.wire import NULL, QUEUE, Batch, Command, decode_updates, encode

PORT = int(os.environ["PORT"])
LINGER_SECONDS = 0.008
LATENCY = Histogram("latency", "Of one move in each batch")


class Event(msgspec.Struct, array_like=True, gc=False):
    name: str
    payload: msgspec.Raw = NULL


class Connection(msgspec.Struct, gc=False):
    id: int
    write: Callable[[bytes], None]
    number: int = 0
    position: int = 0
    bucket: float = 0
    code: str = ""


decode_event = msgspec.json.Decoder(Event).decode
ids = itertools.count(1)
connections: dict[int, Connection] = {}
unanswered: dict[int, tuple[Command, float]] = {}
unsent: list[Command] = []
has_work = asyncio.Event()


async def serve(request: web.BaseRequest) -> web.StreamResponse:
    ws = web.WebSocketResponse(compress=False, decode_text=False)
    await ws.prepare(request)
    me = Connection(next(ids), cast(asyncio.Transport, request.transport).write)
    connections[me.id] = me
    await ws.send_str('0{"sid":"x","upgrades":[],"pingInterval":25000,"pingTimeout":20000}')
    while (message := await ws.receive()).type is WSMsgType.TEXT:
        data, now = message.data, monotonic()
        if data[:2] == b"40":
            await ws.send_str('40{"sid":"x"}')
        elif data[:3] == b"42[" and len(data) < 65536 and me.bucket < now + 5:
            me.bucket = max(me.bucket, now) + 1 / 300
            event = decode_event(data[2:])
            if not me.code:
                me.code = (
                    secrets.token_hex(4) if event.name == "crearSala" else msgspec.json.decode(event.payload)
                )
            me.number += 1
            command = Command(me.code, me.id, me.number, event.name, bytes(event.payload))
            unanswered[me.id] = command, now
            unsent.append(command)
            has_work.set()
    del connections[me.id]
    return ws


class Updates(asyncio.Protocol):
    buffer = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        cast(asyncio.Transport, transport).write(PORT.to_bytes(2))

    def data_received(self, data: bytes) -> None:
        data = self.buffer + data
        while len(data) >= 4 and len(data) >= (end := 4 + int.from_bytes(data[:4])):
            sent = None
            for update in decode_updates(data[4:end]):
                if not (to := connections.get(update.connection)):
                    continue
                if update.answered == to.number:
                    sent = unanswered.pop(to.id, sent)
                assert not to.position or update.position == to.position + 1, "a gap"
                to.position, parts = update.position, list[bytes]()
                for text in update.texts:
                    frame = b'42%b,"%b.%d"]' % (text[:-1], to.code.encode(), update.position)
                    size = len(frame)
                    parts += (b"\x81%c" % size if size < 126 else b"\x81\x7e" + size.to_bytes(2), frame)
                if parts:
                    to.write(b"".join(parts))
            if sent:
                LATENCY.observe(monotonic() - sent[1])
            data = data[end:]
        self.buffer = data


async def main() -> None:
    broker = await aio_pika.connect(os.environ["AMQP_URL"])
    channel = await (await broker.channel(publisher_confirms=False)).get_underlay_channel()
    await asyncio.get_running_loop().create_connection(Updates, "127.0.0.1", int(os.environ["STREAM_PORT"]))
    runner = web.ServerRunner(web.Server(serve, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", PORT, backlog=4096).start()
    print("listening", flush=True)
    gc.freeze()
    gc.set_threshold(50_000)
    while await has_work.wait():
        has_work.clear()
        body = encode(Batch(PORT, unsent))
        unsent.clear()
        await cast(Channel, channel).basic_publish(body, routing_key=QUEUE, wait=False)
        await asyncio.sleep(LINGER_SECONDS)


uvloop.run(main())
