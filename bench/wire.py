"""A client of the studio's game on each of the three transports, with no more than a benchmark needs."""

import json
from typing import Any

import aiohttp

SEPARATOR = "\x1e"


class SocketIO:
    """Over a WebSocket."""

    def __init__(self, http: aiohttp.ClientSession, url: str) -> None:
        self.pid = self.offset = ""
        self._http, self._url = http, url
        self._packets: list[str] = []

    async def connect(self, auth: dict[str, object]) -> None:
        await self._open()
        await self._write("40" + json.dumps({**auth, "recovery": True}))
        while not (packet := await self._next()).startswith("40"):
            if packet.startswith("44"):
                raise ConnectionError(packet)
        self.pid = json.loads(packet[2:])["pid"]

    async def request(self, event: str, payload: object) -> tuple[Any, dict[str, Any]]:
        """The answer, and by name the events that have come since the last."""
        await self._write("421" + json.dumps([event, payload]))
        events = {}
        while not (packet := await self._next()).startswith("431"):
            if packet.startswith("42"):
                name, *rest, self.offset = json.loads(packet[2:])
                events[name] = rest[0] if rest else None
        return json.loads(packet[3:])[0], events

    async def drop(self) -> None:
        await self._socket.close()

    async def _next(self) -> str:
        while True:
            self._packets = self._packets or await self._read()
            if (packet := self._packets.pop(0)) != "2":
                return packet
            await self._write("3")

    async def _open(self) -> None:
        self._packets = []
        self._socket = await self._http.ws_connect(f"{self._url}/socket.io/?EIO=4&transport=websocket")

    async def _write(self, packet: str) -> None:
        await self._socket.send_str(packet)

    async def _read(self) -> list[str]:
        return [await self._socket.receive_str()]


class Polling(SocketIO):
    async def drop(self) -> None:
        await self._write("1")

    async def _open(self) -> None:
        self._url += "/socket.io/?EIO=4&transport=polling"
        self._url += "&sid=" + json.loads((await self._read())[0][1:])["sid"]

    async def _write(self, packet: str) -> None:
        await (await self._http.post(self._url, data=packet)).read()

    async def _read(self) -> list[str]:
        return (await (await self._http.get(self._url)).text()).split(SEPARATOR)


class Plain(SocketIO):
    """/ws."""

    async def connect(self, auth: dict[str, object]) -> None:
        self._socket = await self._http.ws_connect(f"{self._url}/ws", params={"auth": json.dumps(auth)})

    async def request(self, event: str, payload: object) -> tuple[Any, dict[str, Any]]:
        await self._socket.send_json({"event": event, "data": payload, "ack": 1})
        events = {}
        while "ack" not in (frame := await self._socket.receive_json()):
            events[frame["event"]] = frame.get("data")
        return frame["data"], events
