"""Engine.IO. The library routes requests and does CORS and polling; the sessions are ours.

Its own socket spends a task and a timeout on every packet, queues without bound, reads only the first piece
of a POST, and drops a POST of more than 16 packets.
"""

import asyncio
from collections.abc import Callable
from typing import Any, Protocol

import engineio
from aiohttp import web
from engineio import packet
from engineio.async_socket import AsyncSocket
from engineio.exceptions import ContentTooLongError, EngineIOError

from services.gateway.transport.wire import FRAME_BYTES, Wire
from shared.metrics import count_refusal

UPGRADE_SECONDS = 10
LAST_POLL_SECONDS = 2
PACKETS_AT_A_TIME = 256
SEPARATOR = "\x1e"


class Listener(Protocol):
    def on_message(self, text: str) -> None:
        """An Engine.IO message, with the `4` that marks it as one."""

    def on_heartbeat(self) -> None: ...

    def on_close(self) -> None: ...


class Socket(AsyncSocket):  # type: ignore[misc]
    """One Engine.IO session: on a queue while it polls, and straight on the wire once it has a WebSocket."""

    closed: bool
    closing: bool
    connected: bool
    upgrading: bool
    queue: Any

    def __init__(self, server: "Server", sid: str, request: web.Request) -> None:
        super().__init__(server, sid)
        self._wire: Wire | None = None
        self._queued_bytes = 0
        self._timer = asyncio.get_running_loop().call_later(server.ping_interval, self._ping)
        self._listener = server.make_listener(self, request)

    def write(self, packets: list[bytes]) -> None:
        if self._wire:
            self._wire.send(packets)
        elif self.closing or self.closed:
            return
        elif self._queued_bytes > self.server.queue_limit:
            count_refusal("slow_reader")
            self.end()
        else:
            # A poll's body is its packets with separators between, so several can wait as one.
            text = SEPARATOR.encode().join(packets).decode()
            self._queued_bytes += len(text)
            self.queue.put_nowait(_Encoded(text))

    def hang_up(self) -> None:
        if self._wire:
            self._wire.close()
        elif not self.closing and not self.closed:
            self.write([b"1"])
            self.closing = True
            self._set_timer(LAST_POLL_SECONDS, self.end)

    def end(self) -> None:
        if self.closed:
            return
        self.closed = True
        self._timer.cancel()
        self.server.sockets.pop(self.sid, None)
        if self._wire:
            self._wire.close()
        else:
            self.queue.put_nowait(_Encoded("1"))
        self._listener.on_close()
        del self._listener

    def _handle(self, text: str) -> None:
        kind = text[:1]
        if self.closed:
            return
        if kind == "4":
            self._listener.on_message(text)
        elif kind == "3" and not self.closing:
            self._set_timer(self.server.ping_interval, self._ping)
        elif kind == "1":
            self.end()

    def _ping(self) -> None:
        self._set_timer(self.server.ping_timeout, self.end)
        self.write([b"2"])
        if not self.closed:
            self._listener.on_heartbeat()

    def _set_timer(self, seconds: float, callback: Callable[[], None]) -> None:
        self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, callback)

    # What the library calls

    async def poll(self) -> list[Any]:
        packets: list[Any] = await super().poll()
        self._queued_bytes = 0
        return packets

    async def close(self, wait: bool = True, abort: bool = False, reason: str | None = None) -> None:
        self.end()

    async def handle_post_request(self, environ: dict[str, Any]) -> None:
        try:
            body = (await environ["aiohttp.request"].read()).decode()
        except web.HTTPRequestEntityTooLarge:
            count_refusal("message_size")
            raise ContentTooLongError from None
        except (UnicodeDecodeError, ConnectionError):
            raise EngineIOError from None
        for count, text in enumerate(body.split(SEPARATOR), start=1):
            self._handle(text)
            if count % PACKETS_AT_A_TIME == 0:
                await asyncio.sleep(0)

    async def _upgrade_websocket(self, environ: dict[str, Any]) -> web.StreamResponse:
        request = environ["aiohttp.request"]
        environ.clear()
        if self.upgrading:
            raise web.HTTPBadRequest(text="This session is being upgraded already")
        self.upgrading = True
        try:
            wire = await Wire.open(request, self.server.queue_limit)
            if self.connected and not await self._probe(wire):
                return wire.response
        finally:
            self.upgrading = False
        self._switch_to(wire)
        try:
            await wire.read(self._handle)
        finally:
            self.end()
        return wire.response

    async def _probe(self, wire: Wire) -> bool:
        """The client tries the WebSocket, lets its last poll end, and then asks to switch."""
        try:
            async with asyncio.timeout(UPGRADE_SECONDS):
                if not await wire.expect("2probe"):
                    return False
                wire.send([b"3probe"])
                self.queue.put_nowait(_Encoded("6"))
                return await wire.expect("5") and not self.closed and not self.closing
        except TimeoutError:
            return False

    def _switch_to(self, wire: Wire) -> None:
        self._wire, self.connected, self.upgraded = wire, True, True
        while not self.queue.empty():
            wire.send([text.encode() for text in self.queue.get_nowait().encode().split(SEPARATOR)])
        self.queue = None


class _Encoded:
    """Stands in for the library's Packet."""

    def __init__(self, text: str) -> None:
        self._text = text

    def encode(self, b64: bool = False) -> str:
        return self._text


class Server(engineio.AsyncServer):  # type: ignore[misc]
    def __init__(self, make_listener: Callable[[Socket, web.Request], Listener], queue_limit: int) -> None:
        super().__init__(
            async_mode="aiohttp",
            cors_allowed_origins="*",  # The gateway has checked the origin by now.
            max_http_buffer_size=FRAME_BYTES // 2,
            http_compression=False,
        )
        self.make_listener = make_listener
        self.queue_limit = queue_limit

    async def _handle_connect(self, environ: dict[str, Any], transport: str, jsonp_index: None = None) -> Any:
        sid = self.generate_id()
        socket = self.sockets[sid] = Socket(self, sid, environ["aiohttp.request"])
        greeting = {
            "sid": sid,
            "upgrades": self._upgrades(sid, transport),
            "pingInterval": self.ping_interval * 1000,
            "pingTimeout": self.ping_timeout * 1000,
            "maxPayload": self.max_http_buffer_size,
        }
        socket.queue.put_nowait(packet.Packet(packet.OPEN, greeting))
        if transport == "websocket":
            try:
                return await socket._upgrade_websocket(environ)
            finally:
                socket.end()
        socket.connected = True
        return self._ok(await socket.poll(), jsonp_index=jsonp_index)
