"""One Engine.IO transport: long-polling, a WebSocket, or the first and then the second.

    OPENING ─► POLLING ⇄ PROBING ─► UPGRADING ─► WEBSOCKET ─► CLOSING ─► CLOSED

A client may start on a WebSocket, or skip the probe. A failed upgrade goes back to POLLING, and any state can
end in CLOSED. `TRANSITIONS` has them all.

Invariants:
- Packets are handled one at a time, in the order in which they came, whichever path each takes.
- Frames leave in the order in which they were written: from the queue until there is a WebSocket, which
  takes what is queued first.
- At most one poll, one POST and one WebSocket are open.
- In CLOSING nothing more is sent, but what the client has sent still counts. In CLOSED nothing does.
- The server is told of the close exactly once, and after the last packet.

This replaces most of the library's socket, which spends a task and a timeout on every packet.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from typing import Any

import engineio
import structlog
from aiohttp import web
from engineio import packet
from engineio.async_socket import AsyncSocket
from engineio.exceptions import EngineIOError

from services.gateway.budget import Buffers
from services.gateway.transport.polling import PollQueue, read_post
from services.gateway.transport.websocket import WebSocket
from shared.metrics import count_refusal
from shared.states import check_transition

UPGRADE_SECONDS = 10
LAST_POLL_SECONDS = 2
PACKETS_AT_A_TIME = 256
CLOSE, PING, NOOP = b"1", b"2", b"6"
PONG = "3"

log = structlog.get_logger()


class TransportState(Enum):
    OPENING = auto()
    POLLING = auto()
    PROBING = auto()
    """The client has opened a WebSocket, and still polls."""
    UPGRADING = auto()
    """The probe has been answered. Polls end at once, so that the client can switch."""
    WEBSOCKET = auto()
    CLOSING = auto()
    """The client has been told to close, and has a moment to notice."""
    CLOSED = auto()


TRANSITIONS = {
    TransportState.OPENING: {
        TransportState.POLLING,
        TransportState.WEBSOCKET,
        TransportState.CLOSING,
        TransportState.CLOSED,
    },
    TransportState.POLLING: {TransportState.PROBING, TransportState.CLOSING, TransportState.CLOSED},
    TransportState.PROBING: {
        TransportState.UPGRADING,
        TransportState.WEBSOCKET,
        TransportState.POLLING,
        TransportState.CLOSING,
        TransportState.CLOSED,
    },
    TransportState.UPGRADING: {
        TransportState.WEBSOCKET,
        TransportState.POLLING,
        TransportState.CLOSING,
        TransportState.CLOSED,
    },
    TransportState.WEBSOCKET: {TransportState.CLOSING, TransportState.CLOSED},
    TransportState.CLOSING: {TransportState.CLOSED},
    TransportState.CLOSED: set(),
}
_ENDING = (TransportState.CLOSING, TransportState.CLOSED)
_MID_UPGRADE = (TransportState.PROBING, TransportState.UPGRADING)


class Socket(AsyncSocket):  # type: ignore[misc]
    def __init__(self, server: engineio.AsyncServer, sid: str, buffers: Buffers) -> None:
        # The library's constructor would only add a queue, and the flags that `state` stands for.
        self.server = server
        self.sid = sid
        self.state = TransportState.OPENING
        self.fast_path: Callable[[str], bool] | None = None
        """Is offered each text packet before the library, and says whether it has dealt with it."""
        self._websocket: WebSocket | None = None
        self._queue = PollQueue()
        self._buffers = buffers
        self._posting = False
        self._pings: list[Callable[[], None] | None] = []
        """Those that await their pong, each with what to call then. None is the heartbeat's."""
        self._timer = asyncio.get_running_loop().call_later(server.ping_interval, self._ping)

    @property
    def unpolled(self) -> int:
        return self._queue.size

    def write(self, frames: list[bytes]) -> None:
        if self._websocket:
            self._websocket.send(frames)
        elif self.state in _ENDING:
            return
        elif self._queue.size > self._buffers.for_one:
            count_refusal("slow_reader")
            self.close_now()
        else:
            before = self._queue.size
            self._queue.add(frames)
            self._buffers.note(self._queue.size - before)

    def start_closing(self) -> None:
        if self.state in _ENDING:
            return
        self._move_to(TransportState.CLOSING)
        self._send_close(CLOSE)
        if not self._websocket:
            self._set_timer(LAST_POLL_SECONDS, self.close_now)

    def close_now(self, last_packet: bytes = CLOSE) -> None:
        if self.state is TransportState.CLOSED:
            return
        self._move_to(TransportState.CLOSED)
        self._send_close(last_packet)
        self._timer.cancel()
        self.fast_path = None
        self._pings.clear()
        server = self.server
        del server.sockets[self.sid]
        server.polling.discard(self.sid)
        server.start_background_task(
            server._trigger_event, "disconnect", self.sid, server.reason.TRANSPORT_CLOSE
        )

    def _send_close(self, last_packet: bytes) -> None:
        if self._websocket:
            self._websocket.close()
        else:
            self._queue.add([last_packet])

    def _move_to(self, state: TransportState) -> None:
        self.state = check_transition(TRANSITIONS, self.state, state)

    def _take(self, text: str) -> bool:
        """Deal with a packet that needs no waiting, if it is one."""
        if text != PONG:
            return self.fast_path is not None and self.fast_path(text)
        if self._pings and (received := self._pings.pop(0)):
            received()
        if not self._pings:
            self.schedule_ping()
        return True

    async def _receive(self, frame: str | bytes) -> bool:
        """Give the library a packet. An invalid one closes the transport, and the result is False."""
        decoded = _decode(frame)
        if decoded is None:
            self.close_now()
            return False
        if decoded.packet_type in (packet.MESSAGE, packet.PONG, packet.CLOSE) and not self.closed:
            await self.receive(decoded)
        return True

    # What the library asks of a socket

    @property
    def connected(self) -> bool:
        return self.state is not TransportState.OPENING

    @property
    def upgraded(self) -> bool:
        return self._websocket is not None

    @property
    def closed(self) -> bool:
        return self.state is TransportState.CLOSED

    async def send(self, pkt: packet.Packet) -> None:
        self.write([pkt.encode().encode()])

    async def close(self, wait: bool = True, abort: bool = False, reason: str | None = None) -> None:
        """A client that has closed the transport itself needs only to have its poll ended."""
        self.close_now(NOOP if reason == self.server.reason.CLIENT_DISCONNECT else CLOSE)

    # Pings, on one timer where the library has a task

    def schedule_ping(self) -> None:
        if self.state not in _ENDING:
            self._set_timer(self.server.ping_interval, self._ping)

    def write_with_ping(self, frames: list[bytes], received: Callable[[], None]) -> None:
        """The pong shows that the client has read the frames. It also counts as a heartbeat."""
        if self._pings:
            self.write(frames)
        else:
            self._pings.append(received)
            self.write([*frames, PING])

    def _ping(self) -> None:
        self._set_timer(self.server.ping_timeout, self.close_now)
        self._pings.append(None)
        self.write([PING])

    def _set_timer(self, seconds: float, callback: Callable[[], None]) -> None:
        self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, callback)

    # Polling. The library answers an EngineIOError with 400, and closes the transport.

    async def serve_polling(self) -> list[packet.Packet]:
        self._move_to(TransportState.POLLING)
        self.server.polling.add(self.sid)
        return await self._queue.poll()

    async def handle_get_request(self, environ: dict[str, Any]) -> list[packet.Packet]:
        if self.state is TransportState.UPGRADING:
            return [packet.Packet(packet.NOOP)]
        try:
            return await self._queue.poll()
        except asyncio.CancelledError:
            # The client has gone, unless it has only given up the poll for the sake of its WebSocket.
            if self.state is TransportState.POLLING:
                self.close_now()
            raise

    async def handle_post_request(self, environ: dict[str, Any]) -> None:
        if self._posting:
            raise EngineIOError("a second POST")
        self._posting = True
        try:
            for count, text in enumerate(await read_post(environ), start=1):
                if not self._take(text) and not await self._receive(text):
                    raise EngineIOError("an invalid packet")
                if count % PACKETS_AT_A_TIME == 0:
                    await asyncio.sleep(0)
        except EngineIOError:
            raise
        except (Exception, asyncio.CancelledError) as error:
            # The library would answer `ok` to anything else, and the rest of the packets would be lost.
            if isinstance(error, Exception):
                log.exception("could not handle a packet")
            raise EngineIOError("packets were lost") from None
        finally:
            self._posting = False

    # WebSocket

    async def serve_websocket(self, request: web.Request) -> web.StreamResponse:
        try:
            websocket = await WebSocket.open(request, self._buffers)
            if self.state is TransportState.OPENING:
                await self._run_on(websocket)
            return websocket.response
        finally:
            self.close_now()

    async def upgrade(self, request: web.Request) -> web.StreamResponse:
        """aiohttp closes a WebSocket that is not taken, and the transport goes on as it was."""
        websocket = await WebSocket.open(request, self._buffers)
        if self.state is TransportState.POLLING and await self._probe(websocket):
            try:
                await self._run_on(websocket)
            finally:
                self.close_now()
        return websocket.response

    async def _probe(self, websocket: WebSocket) -> bool:
        """The client tries the WebSocket and then asks to switch. Node.js lets it skip the first step."""
        self._move_to(TransportState.PROBING)
        frame = None
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(UPGRADE_SECONDS):
                    frame = await websocket.receive()
                    if frame == "2probe" and self.state is TransportState.PROBING:
                        self._move_to(TransportState.UPGRADING)
                        websocket.send([b"3probe"])
                        self._queue.end_poll()
                        frame = await websocket.receive()
        finally:
            if frame != "5" and self.state in _MID_UPGRADE:
                self._move_to(TransportState.POLLING)
        return self.state in _MID_UPGRADE

    async def _run_on(self, websocket: WebSocket) -> None:
        self._move_to(TransportState.WEBSOCKET)
        self._websocket = websocket
        self.server.polling.discard(self.sid)
        websocket.send(self._queue.take())
        self._queue.end_poll()
        while (frame := await websocket.receive(self._take)) is not None:
            await self._receive(frame)


def _decode(frame: str | bytes) -> packet.Packet | None:
    """The library would try to read a text packet's data as JSON. Socket.IO needs it as it came."""
    if isinstance(frame, str) and "0" <= frame[:1] <= "6":
        return packet.Packet(int(frame[0]), frame[1:])
    if isinstance(frame, bytes) or frame.startswith("b"):
        with suppress(ValueError):
            return packet.Packet(encoded_packet=frame)
    return None
