"""A WebSocket that takes all of a player's frames in one write, and does not wait for a slow reader."""

import asyncio
from collections.abc import Callable
from struct import Struct

from aiohttp import WebSocketError, WSCloseCode, WSMsgType, web

from shared.metrics import count_refusal

CLOSE_SECONDS = 2
FRAME_BYTES = 2 << 20
"""A larger frame ends the connection. A smaller one that is past the operator's limit is refused politely."""

_SHORT = [bytes((0x81, length)) for length in range(126)]
_MEDIUM = Struct("!BBH").pack
_LONG = Struct("!BBQ").pack
_CLOSE = b"\x88\x02"


class Wire:
    __slots__ = ("_closing", "_limit", "_transport", "response")

    def __init__(self, response: web.WebSocketResponse, transport: asyncio.Transport, limit: int) -> None:
        self.response = response
        self._transport = transport
        self._limit = limit
        self._closing = False

    @classmethod
    async def open(cls, request: web.Request, limit: int, heartbeat: float | None = None) -> "Wire":
        # Compression would cost over 100 KB a connection, to shorten messages that are short already.
        response = web.WebSocketResponse(
            compress=False, autoclose=False, max_msg_size=FRAME_BYTES, heartbeat=heartbeat
        )
        await response.prepare(request)
        assert request.transport
        return cls(response, request.transport, limit)

    async def read(self, handle: Callable[[str], None]) -> None:
        """Hand over each frame's text, until the connection ends. A binary frame has none."""
        receive = self.response.receive
        while True:
            message = await receive()
            if message.type is WSMsgType.TEXT:
                handle(message.data)
            elif message.type is WSMsgType.BINARY:
                handle("")
            else:
                break
        if isinstance(message.data, WebSocketError) and message.data.code == WSCloseCode.MESSAGE_TOO_BIG:
            count_refusal("message_size")
        self._send_close(WSCloseCode.OK)
        self._transport.close()
        # aiohttp's own goodbye fails on the closed transport, now or later. It keeps such errors, and their
        # tracebacks would tie the whole request into a cycle.
        await self.response.close()
        for error in (message.data, self.response.exception()):
            if isinstance(error, Exception):
                error.__traceback__ = None

    async def expect(self, text: str) -> bool:
        return bool((await self.response.receive()).data == text)

    def send(self, texts: list[bytes]) -> None:
        transport = self._transport
        if self._closing or transport.is_closing():
            return
        if transport.get_write_buffer_size() > self._limit:
            count_refusal("slow_reader")
            self._closing = True
            transport.abort()
            return
        parts: list[bytes] = []
        for text in texts:
            size = len(text)
            header = (
                _SHORT[size]
                if size < 126
                else _MEDIUM(0x81, 126, size)
                if size < 65536
                else _LONG(0x81, 127, size)
            )
            parts += (header, text)
        transport.write(b"".join(parts))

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
