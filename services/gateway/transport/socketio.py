"""Socket.IO on the default namespace, with the server's half of connection state recovery."""

import re

import msgspec
from aiohttp import web
from socketio import packet

from services.gateway.auth import Denied
from services.gateway.connection import Connection
from services.gateway.peer import Handshake
from services.gateway.registry import ConnectionRegistry
from services.gateway.transport.engine import Socket
from services.gateway.transport.handshake import UNREADABLE, read_auth, refusal_code, size_of
from shared.messages import ClientEvent

# An Engine.IO message: a Socket.IO packet's type, its attachments, its namespace and its callback.
_HEADER = re.compile(r"4(\d)(?:\d{1,9}-)?(?:(/[!-+\--~]{0,256}),?)?(\d{1,15})?", re.ASCII)
_EVENT_NAME = re.compile(r'\["([^"\\]{1,256})"')
MAX_CONNECTS = 8
"""On one transport. Each costs work, and brings a fresh allowance of events."""
_NULL = msgspec.Raw(b"null")


class _Event(msgspec.Struct, array_like=True, gc=False):
    """Further arguments are ignored. The payload is checked as JSON, and otherwise left as it is."""

    name: str
    payload: msgspec.Raw = _NULL


_decode_event = msgspec.json.Decoder(_Event).decode


def _control(kind: int, data: dict[str, str], namespace: str = "/") -> list[bytes]:
    return [f"4{packet.Packet(kind, data, namespace).encode()}".encode()]


class _Peer:
    """One Socket.IO connection. Its transport can outlive it, and carry another."""

    __slots__ = ("accepted", "socket")

    def __init__(self, socket: Socket) -> None:
        self.socket: Socket | None = socket
        self.accepted = False

    def accept(self, socket_id: str, pid: str | None) -> None:
        self.accepted = True
        self.send(_control(packet.CONNECT, {"sid": socket_id, "pid": pid} if pid else {"sid": socket_id}))

    def event(self, text: bytes, offset: bytes | None) -> bytes:
        return b"42" + text if offset is None else b'42%b,"%b"]' % (text[:-1], offset)

    def ack(self, callback: int, text: bytes) -> bytes:
        return b"43%d%b" % (callback, text)

    def send(self, frames: list[bytes]) -> None:
        if self.socket:
            self.socket.write(frames)

    def close(self) -> None:
        if self.socket:
            self.socket.hang_up()


class Session:
    """Reads one transport's Socket.IO packets. No event's name, `connect` included, is special here."""

    __slots__ = ("_address", "_browser", "_connects", "_current", "_registry", "_socket")

    def __init__(self, registry: ConnectionRegistry, socket: Socket, request: web.Request) -> None:
        self._registry = registry
        self._socket = socket
        self._address = registry.auth.address(request)
        self._browser = request.headers.get("User-Agent", "").startswith("Mozilla/")
        self._connects = 0
        self._current: tuple[_Peer, Connection] | None = None

    def on_message(self, text: str) -> None:
        if text.startswith("42["):
            self._on_event(text, 2, None)
        elif header := _HEADER.match(text):
            kind, namespace, callback = (
                int(header[1]),
                header[2] or "/",
                int(header[3]) if header[3] else None,
            )
            self._connects += kind == packet.CONNECT
            if self._connects > MAX_CONNECTS:
                self._socket.hang_up()
            elif namespace != "/":
                if kind == packet.CONNECT:
                    self._socket.write(
                        _control(packet.CONNECT_ERROR, {"message": "Invalid namespace"}, namespace)
                    )
            elif kind in (packet.EVENT, packet.BINARY_EVENT):
                self._on_event(text, header.end(), callback, binary=kind == packet.BINARY_EVENT)
            elif kind == packet.CONNECT and not self._current:
                self._on_connect(text[header.end() :])
            elif kind == packet.DISCONNECT:
                self._disconnect(dropped=False)

    def on_heartbeat(self) -> None:
        if not self._current:
            self._socket.hang_up()

    def on_close(self) -> None:
        self._disconnect(dropped=True)

    def _on_connect(self, auth: str) -> None:
        peer = _Peer(self._socket)
        try:
            handshake = Handshake(
                self._address, self._browser, True, read_auth(auth, self._registry.settings)
            )
            self._current = peer, self._registry.connect(peer, handshake)
        except Denied as denial:
            self._socket.write(_control(packet.CONNECT_ERROR, {"message": str(denial)}))

    def _on_event(self, text: str, start: int, callback: int | None, *, binary: bool = False) -> None:
        if not self._current or not self._current[0].accepted:
            return
        connection, code = self._current[1], "bad_payload"
        if not binary:
            try:
                event = _decode_event(text[start:])
            except UNREADABLE as error:
                code = refusal_code(error)
            else:
                connection.receive(ClientEvent(event.name, bytes(event.payload), callback), size_of(text))
                return
        name = _EVENT_NAME.match(text, start)
        connection.reject(code, ClientEvent(name[1] if name else "", b"", callback))

    def _disconnect(self, *, dropped: bool) -> None:
        if self._current:
            (peer, connection), self._current = self._current, None
            peer.socket = None
            connection.close(dropped=dropped)
