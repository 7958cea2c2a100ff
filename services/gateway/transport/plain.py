"""/ws: the same events as JSON frames, for clients with no Socket.IO library."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import msgspec
from aiohttp import web

from salas.engine import binary
from services.gateway.auth.authenticator import Denied
from services.gateway.connection.dispatcher import Dispatcher
from services.gateway.connection.registry import ConnectionRegistry
from services.gateway.peer import Handshake
from services.gateway.transport.decoding import (
    UNREADABLE,
    can_check_identity,
    decode_mending,
    read_auth,
    refusal_code,
    size_of,
)
from services.gateway.transport.http_server import unavailable
from services.gateway.transport.websocket import WebSocket
from shared.messages import ClientEvent

PING_SECONDS = 25
_NULL = msgspec.Raw(b"null")


class _Frame(msgspec.Struct, gc=False):
    event: str
    data: msgspec.Raw = _NULL
    ack: Annotated[int, msgspec.Meta(ge=0, le=2**53)] | None = None


_decode_frame = msgspec.json.Decoder(_Frame, strict=False).decode
_split = msgspec.json.Decoder(list[msgspec.Raw]).decode


class _Peer:
    def __init__(self, websocket: WebSocket) -> None:
        self._websocket = websocket

    def accept(self, socket_id: str, pid: str | None) -> None:
        self.say("connect", {"sid": socket_id})

    def say(self, event: str, data: dict[str, str]) -> None:
        self.send([msgspec.json.encode({"event": event, "data": data})])

    def event(self, text: bytes, offset: bytes | None) -> bytes:
        return msgspec.json.encode(dict(zip(("event", "data"), _split(binary.as_base64(text)), strict=False)))

    def ack(self, callback: int, text: bytes) -> bytes:
        return b'{"ack":%d,"data":%b}' % (callback, binary.as_base64(text)[1:-1])

    def send(self, frames: list[bytes]) -> None:
        self._websocket.send(frames)

    def send_with_receipt(self, frames: list[bytes], received: Callable[[], None]) -> None:
        self.send(frames)

    def close(self) -> None:
        self._websocket.close()


async def serve(registry: ConnectionRegistry, request: web.Request) -> web.StreamResponse:
    if not await can_check_identity(registry, request.query.get("auth", "")):
        raise unavailable("The keys for tokens, or the bans, cannot be fetched now")
    websocket = await WebSocket.open(request, registry.buffers, PING_SECONDS)
    peer = _Peer(websocket)
    namespace = "/" + request.query.get("namespace", "").strip().removeprefix("/")
    try:
        if namespace not in registry.catalogue.namespaces:
            raise Denied("Invalid namespace")
        auth = read_auth(request.query.get("auth", ""), registry.settings)
        handshake = Handshake(registry.auth.address(request), False, False, auth, namespace)
        connection = registry.connect(peer, handshake)
    except Denied as denial:
        peer.say("connect_error", {"message": str(denial)})
        return websocket.response
    try:
        while await websocket.receive(partial(_receive, connection)) is not None:
            _receive(connection, "")  # A binary frame is refused as unreadable.
    finally:
        # This matters only to a client that has said it will resume, and so leaves with `salas:leave`.
        connection.close(dropped=True)
    return websocket.response


def _receive(connection: Dispatcher, text: str) -> bool:
    try:
        frame = decode_mending(_decode_frame, text)
    except UNREADABLE as error:
        connection.reject(refusal_code(error), ClientEvent("", b"", None))
    else:
        connection.receive(ClientEvent(frame.event, bytes(frame.data), frame.ack), size_of(text))
    return True
