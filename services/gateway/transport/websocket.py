"""A WebSocket that takes all of a player's frames in one write, and does not wait for a slow reader."""

import asyncio
from collections.abc import Callable, Sequence
from struct import Struct
from typing import Any, cast

import structlog
from aiohttp import WebSocketError, WSCloseCode, WSMsgType, web
from aiohttp._websocket.reader import WebSocketDataQueue
from aiohttp.http import WebSocketReader

from services.gateway.budget import Buffers
from services.gateway.transport.http_server import Handler
from shared.metrics import count_refusal

CLOSE_SECONDS = 2
MOST_HEADER_BYTES = 14
FRAME_BYTES = 2 << 20
"""A larger frame ends the connection. A smaller one that is past the operator's limit is refused politely."""

QUEUE_BYTES = 64 << 10
"""With about twice this much in frames that wait to be received, the socket is no longer read."""

_TEXT, _BINARY = 0x81, 0x82
_MEDIUM = Struct("!BBH").pack
_LONG = Struct("!BBQ").pack
_CLOSE = b"\x88\x02"

log = structlog.get_logger()


def _header(kind: int, size: int) -> bytes:
    if size < 126:
        return bytes((kind, size))
    return _MEDIUM(kind, 126, size) if size < 65536 else _LONG(kind, 127, size)


_TEXT_HEADERS = [_header(_TEXT, size) for size in range(1024)]


class TextWithAttachments(bytes):
    """A text frame that binary frames follow. Everything else in a list of frames is plain text."""

    attachments: Sequence[bytes]


class _Frames(WebSocketDataQueue):
    """aiohttp's queue of frames, which first offers each text to `fast_path`, and so spares a task's wake."""

    fast_path: Callable[[str], bool] | None = None
    ahead = 0
    """The frames that have been queued and not yet received. None may be overtaken."""

    def feed_data(self, message: Any, size: int) -> None:
        if message.type is WSMsgType.TEXT and not self.ahead and self.fast_path:
            try:
                if self.fast_path(message.data):
                    return self.release(size)
            except Exception:
                log.exception("could not handle a packet")
                raise
        self.ahead += message.type not in (WSMsgType.PING, WSMsgType.PONG)
        return super().feed_data(message, size)

    def release(self, size: int) -> None:
        handler = cast(Handler, self._protocol)
        handler.unread = unread if (unread := handler.unread - size - MOST_HEADER_BYTES) > 0 else 0


class _Response(web.WebSocketResponse):
    def _post_start(self, request: web.BaseRequest, protocol: str | None, writer: Any) -> None:
        """As aiohttp's, which cannot be given another class of queue."""
        self._ws_protocol, self._writer = protocol, writer
        self._reset_heartbeat()
        self._reader = self.frames = _Frames(request.protocol, QUEUE_BYTES, loop=asyncio.get_running_loop())
        self._parser = WebSocketReader(self.frames, FRAME_BYTES, compress=False, decode_text=True)
        request.protocol.set_parser(self._parser, self._on_data_received if self._heartbeat else None)
        request.protocol.keep_alive(False)


class WebSocket:
    __slots__ = ("_buffers", "_closing", "_transport", "response")

    def __init__(self, response: _Response, request: web.Request, buffers: Buffers) -> None:
        assert request.transport
        self.response = response
        self._transport = request.transport
        self._buffers = buffers
        self._closing = False

    @classmethod
    async def open(
        cls, request: web.Request, buffers: Buffers, heartbeat: float | None = None
    ) -> "WebSocket":
        # A browser fails unless one of the subprotocols that it offers is taken. Node.js takes the first.
        offered = request.headers.get("Sec-WebSocket-Protocol", "").partition(",")[0].strip()
        response = _Response(
            protocols=(offered,) if offered else (),
            compress=False,  # It would cost over 100 KB a connection, to shorten messages that are short.
            autoclose=False,
            heartbeat=heartbeat,
        )
        await response.prepare(request)
        return cls(response, request, buffers)

    async def receive(self, fast_path: Callable[[str], bool] | None = None) -> str | bytes | None:
        """The next frame that `fast_path` does not deal with, or None when the connection has ended."""
        frames = self.response.frames
        while True:
            frames.fast_path = fast_path
            try:
                message = await self.response.receive()
            finally:
                frames.fast_path = None
            if message.type is not WSMsgType.TEXT and message.type is not WSMsgType.BINARY:
                break
            frames.ahead -= 1
            frame: str | bytes = message.data
            frames.release(len(frame) if isinstance(frame, bytes) or frame.isascii() else len(frame.encode()))
            if not (fast_path and isinstance(frame, str) and fast_path(frame)):
                return frame
        if isinstance(message.data, WebSocketError) and message.data.code == WSCloseCode.MESSAGE_TOO_BIG:
            count_refusal("message_size")
        self._send_close(WSCloseCode.OK)
        self._transport.close()
        # aiohttp's own close fails on the closed transport, now or later. It keeps such errors, and their
        # tracebacks would tie the whole request into a cycle.
        await self.response.close()
        for error in (message.data, self.response.exception()):
            if isinstance(error, Exception):
                error.__traceback__ = None
        return None

    def send(self, frames: list[bytes]) -> None:
        transport = self._transport
        if self._closing or transport.is_closing():
            return
        if transport.get_write_buffer_size() > self._buffers.for_one:
            count_refusal("slow_reader")
            self._closing = True
            transport.abort()
            return
        parts: list[bytes] = []
        for frame in frames:
            size = len(frame)
            parts += (_TEXT_HEADERS[size] if size < 1024 else _header(_TEXT, size), frame)
            if type(frame) is TextWithAttachments:
                for attachment in frame.attachments:
                    parts += (_header(_BINARY, len(attachment)), attachment)
        transport.write(data := b"".join(parts))
        self._buffers.note(len(data))

    def close(self) -> None:
        """Start the closing handshake. What the client sends before it notices is still read."""
        if self._send_close(WSCloseCode.GOING_AWAY):
            asyncio.get_running_loop().call_later(CLOSE_SECONDS, self._transport.abort)

    def _send_close(self, code: WSCloseCode) -> bool:
        if self._closing or self.response.closed or self._transport.is_closing():
            return False
        self._closing = True
        self._transport.write(_CLOSE + code.to_bytes(2))
        return True
