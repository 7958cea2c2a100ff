"""One Socket.IO connection, which is never made twice.

python-socketio has no connection state recovery, so it hides the `pid` of the server's reply. And its own
reconnection would not notice a silent gateway for 45 s.
"""

import asyncio
import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import aiohttp
import socketio

CLOSING_SECONDS = 1


class Json:
    """As a browser writes it. With each character escaped, a text would reach the size limit sooner."""

    loads = staticmethod(json.loads)

    @staticmethod
    def dumps(value: object, **options: Any) -> str:
        return json.dumps(value, ensure_ascii=False, **options).encode(errors="backslashreplace").decode()


class Packet(socketio.packet.Packet):  # type: ignore[misc]
    json = Json


class Handlers(NamedTuple):
    connected: Callable[[str | None], None]
    refused: Callable[[str], None]
    event: Callable[[str, list[Any]], None]
    dropped: Callable[[], None]


class Link(socketio.AsyncClient):  # type: ignore[misc]
    def __init__(self, namespace: str, handlers: Handlers, http: aiohttp.ClientSession | None) -> None:
        self._namespace = namespace
        self._handlers: Handlers | None = handlers
        self._own_http = None if http else aiohttp.ClientSession()
        options = {"http_session": http or self._own_http, "request_timeout": CLOSING_SECONDS}
        super().__init__(reconnection=False, handle_sigint=False, serializer=Packet, **options)

    async def open(self, url: str, auth: Mapping[str, object]) -> None:
        """Returns once the transport is open. The server's reply comes to a handler."""
        path = f"{urlsplit(url).path.rstrip('/')}/socket.io"
        try:
            await self.connect(url, {}, auth, ["websocket"], self._namespace, path, wait=False)
        except (socketio.exceptions.ConnectionError, aiohttp.ClientError, TypeError, ValueError) as error:
            # The last two come from a socket that closes, or speaks another protocol, at the start.
            raise ConnectionError(str(error)) from error

    async def tell(self, event: str, payload: object, callback: Callable[..., None] | None = None) -> None:
        await self.emit(event, (payload,), self._namespace, callback)

    def mute(self) -> None:
        self._handlers = None

    async def close(self) -> None:
        """Only the transport: after Socket.IO's own goodbye, the server would free the seat."""
        if self.eio.ws:
            await self.eio.ws.close()
        if self._own_http:
            await self._own_http.close()
        await self.eio.wait()

    async def _handle_connect(self, namespace: str, data: dict[str, str]) -> None:
        await super()._handle_connect(namespace, data)
        if self._handlers:
            self._handlers.connected(data.get("pid"))

    async def _handle_error(self, _namespace: str, data: dict[str, str]) -> None:
        if self._handlers:
            self._handlers.refused(data["message"])

    async def _handle_event(self, _namespace: str, _id: int | None, data: list[Any]) -> None:
        if self._handlers:
            self._handlers.event(data[0], data[1:])

    async def _handle_ack(self, namespace: str, id: int, data: list[Any]) -> None:
        if self._handlers:
            await super()._handle_ack(namespace, id, data)

    async def _handle_disconnect(self, _namespace: str) -> None:
        self._drop()

    async def _handle_eio_disconnect(self, _reason: str) -> None:
        # Each packet is handled in a task of its own, and those that came before the close go first.
        asyncio.get_running_loop().call_soon(self._drop)

    def _drop(self) -> None:
        if self._handlers:
            self._handlers.dropped()
