"""A WebSocket that takes all of a player's frames in one write, and does not wait for a slow reader."""

import asyncio
from collections.abc import Sequence
from struct import Struct
from typing import cast

from aiohttp import WebSocketError, WSCloseCode, WSMsgType, web

from services.gateway.budget import Buffers
from services.gateway.transport.http_server import Handler
from shared.metrics import count_refusal

CLOSE_SECONDS = 2
MOST_HEADER_BYTES = 14
FRAME_BYTES = 2 << 20
"""A larger frame ends the connection. A smaller one that is past the operator's limit is refused politely."""

_TEXT, _BINARY = 0x81, 0x82
_SHORT_TEXT = [bytes((_TEXT, size)) for size in range(126)]
_MEDIUM = Struct("!BBH").pack
_LONG = Struct("!BBQ").pack
_CLOSE = b"\x88\x02"


class TextWithAttachments(bytes):
    """A text frame that binary frames follow. Everything else in a list of frames is plain text."""

    attachments: Sequence[bytes]


class WebSocket:
    __slots__ = ("_buffers", "_closing", "_handler", "_transport", "response")

    def __init__(self, response: web.WebSocketResponse, request: web.Request, buffers: Buffers) -> None:
        assert request.transport
        self.response = response
        self._transport = request.transport
        self._handler = cast(Handler, request.protocol)
        self._buffers = buffers
        self._closing = False

    @classmethod
    async def open(
        cls, request: web.Request, buffers: Buffers, heartbeat: float | None = None
    ) -> "WebSocket":
        # A browser fails unless one of the subprotocols that it offers is taken. Node.js takes the first.
        offered = request.headers.get("Sec-WebSocket-Protocol", "").partition(",")[0].strip()
        response = web.WebSocketResponse(
            protocols=(offered,) if offered else (),
            compress=False,  # It would cost over 100 KB a connection, to shorten messages that are short.
            autoclose=False,
            max_msg_size=FRAME_BYTES,
            heartbeat=heartbeat,
        )
        await response.prepare(request)
        return cls(response, request, buffers)

    async def receive(self) -> str | bytes | None:
        """The next frame, or None when the connection has ended."""
        message = await self.response.receive()
        if message.type is WSMsgType.TEXT or message.type is WSMsgType.BINARY:
            frame: str | bytes = message.data
            size = len(frame) if isinstance(frame, bytes) or frame.isascii() else len(frame.encode())
            unread = self._handler.unread - size - MOST_HEADER_BYTES
            self._handler.unread = unread if unread > 0 else 0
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
            parts += (_SHORT_TEXT[size] if size < 126 else _header(_TEXT, size), frame)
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


def _header(kind: int, size: int) -> bytes:
    if size < 126:
        return bytes((kind, size))
    return _MEDIUM(kind, 126, size) if size < 65536 else _LONG(kind, 127, size)
