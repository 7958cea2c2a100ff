"""Clients that speak the wire formats by hand, and so can say what no library would."""

import asyncio
import itertools
import json
import re
from contextlib import suppress

import aiohttp

from tests.support.inbox import ACK, Event, Inbox

ENGINE_IO = "/socket.io/?EIO=4&transport="


def strict_json(text):
    """Parse as JavaScript does: NaN and Infinity are errors."""

    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


class Frames(Inbox):
    """A WebSocket. `frames` holds each frame that it received, as it came."""

    def __init__(self, socket):
        super().__init__()
        self.socket = socket
        self.frames = []
        self._acks = itertools.count(1)
        self._outbox = asyncio.Queue()
        self._reading = asyncio.create_task(self._read())
        self._writing = asyncio.create_task(self._write())

    def send(self, frame):
        """Send text or bytes as one frame, unchanged."""
        self._outbox.put_nowait(frame)

    async def closed(self):
        """Wait until the server has closed the connection."""
        await self.patiently(asyncio.shield(self._reading), "the end of the connection")

    async def close(self):
        self._writing.cancel()
        await self.socket.close()
        await self._reading

    def stop_reading(self):
        """Become a slow reader: what the server sends piles up in the kernel, and then in the server."""
        self.socket._conn.transport.pause_reading()

    def resume_reading(self):
        self.socket._conn.transport.resume_reading()

    async def _write(self):
        with suppress(ConnectionError):
            while True:
                frame = await self._outbox.get()
                await (self.socket.send_str if isinstance(frame, str) else self.socket.send_bytes)(frame)

    async def _read(self):
        async for message in self.socket:
            if message.type is not aiohttp.WSMsgType.ERROR:
                self.frames.append(message.data)
                self._parse(message.data)


class RawClient(Frames):
    """Socket.IO over a WebSocket. The replies to CONNECT arrive as `connect` and `connect_error`."""

    def emit(self, name, *args, ack=False):
        self.send(f"42{next(self._acks) if ack else ''}{json.dumps([name, *args])}")

    async def handshake(self, auth=None):
        self.send("40" + ("" if auth is None else json.dumps(auth)))
        reply = await self.expect("connect")
        self.id, self.pid = reply["sid"], reply.get("pid")

    def _parse(self, frame):
        if frame == "2":
            self.send("3")
        elif packet := re.fullmatch(r"4(\d)(?:/[^,]*,)?\d*(.*)", frame, re.DOTALL):
            body = strict_json(packet[2] or "null")
            match packet[1]:
                case "2":
                    self.receive(Event(body[0], body[1:]))
                case "3":
                    self.receive(Event(ACK, body))
                case kind:
                    self.receive(
                        Event({"0": "connect", "1": "disconnect", "4": "connect_error"}[kind], [body])
                    )


class WsClient(Frames):
    """A player on /ws."""

    def emit(self, name, *args, ack=False):
        frame = {"event": name} | ({"data": args[0]} if args else {})
        self.send(json.dumps(frame | ({"ack": next(self._acks)} if ack else {})))

    def _parse(self, frame):
        message = strict_json(frame)
        self.receive(Event(message.get("event", ACK), [message["data"]] if "data" in message else []))


class Poller:
    """Engine.IO's long-polling, one request at a time."""

    def __init__(self, http, url):
        self._http = http
        self.url = f"{url}{ENGINE_IO}polling"

    async def handshake(self):
        (opening,) = await self.get()
        self.url += "&sid=" + json.loads(opening[1:])["sid"]
        await self.post("40")
        (reply,) = await self.get()
        self.id = json.loads(reply[2:])["sid"]

    async def post(self, body, **options):
        """Returns the status. `body` is text, bytes, or an asynchronous iterator of bytes."""
        async with self._http.post(self.url, data=body, **options) as response:
            return response.status

    async def get(self):
        async with self._http.get(self.url, raise_for_status=True) as response:
            return (await response.text()).split("\x1e")

    async def events(self, count):
        """Poll until `count` events have come. Each is a list: its name, then its arguments."""
        events = []
        while len(events) < count:
            events += [strict_json(packet[2:]) for packet in await self.get() if packet.startswith("42")]
        return events

    async def close(self):
        with suppress(aiohttp.ClientError):
            await self.post("1")
