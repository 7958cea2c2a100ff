"""The connections that one transport carries, one to a namespace, and the fast path for plain text events.

On the fast path an event's JSON is checked but never turned into objects, and nothing is awaited.
"""

import asyncio
import re
from collections.abc import Callable, Sequence

import msgspec
from aiohttp import web
from socketio import packet

from salas.engine import binary
from services.gateway.auth.authenticator import Denied
from services.gateway.connection.dispatcher import Dispatcher
from services.gateway.connection.registry import ConnectionRegistry
from services.gateway.peer import Handshake
from services.gateway.transport.decoding import UNREADABLE, decode_mending, read_auth, refusal_code, size_of
from services.gateway.transport.engine_socket import Socket
from services.gateway.transport.packets import (
    TooManyAttachments,
    fill_placeholders,
    make_binary_frame,
    make_frame,
)
from shared.messages import ClientEvent

CONNECT_SECONDS = 10.0
"""How long a new transport has for its first CONNECT."""
UNUSED_SECONDS = 45.0
"""How long a transport is kept after it has lost, or been refused, its last connection."""
MAX_CONNECTS = 8
"""To one namespace on one transport. Each costs work, and brings a fresh allowance of events."""
MAX_CALLBACK = 2**53

_TEXT_EVENT = re.compile(r"42(?:(/[^,?]{1,256}),)?(\d{1,15})?(?=\[)", re.ASCII)
_EVENT_NAME = re.compile(r'\["([^"\\]{1,256})"')
_NULL = msgspec.Raw(b"null")


class _Event(msgspec.Struct, array_like=True, gc=False):
    """Further arguments are ignored. The payload is checked as JSON, and otherwise left as it is."""

    name: str
    payload: msgspec.Raw = _NULL


_decode_event = msgspec.json.Decoder(_Event).decode


class SocketIOPeer:
    """The client of one connection. Its transport can outlive it, and carry others."""

    __slots__ = ("_event", "_namespace", "_prefix", "accepted", "socket")

    def __init__(self, socket: Socket, namespace: str) -> None:
        self.socket: Socket | None = socket
        self.accepted = False
        self._namespace = namespace
        self._prefix = b"" if namespace == "/" else f"{namespace},".encode()
        self._event = b"42" + self._prefix

    def accept(self, socket_id: str, pid: str | None) -> None:
        self.accepted = True
        reply = {"sid": socket_id, "pid": pid} if pid else {"sid": socket_id}
        self.send([make_frame(packet.CONNECT, self._namespace, reply)])

    def event(self, text: bytes, offset: bytes | None) -> bytes:
        if text.find(binary.MARK) >= 0:
            with_offset = text if offset is None else b'%b,"%b"]' % (text[:-1], offset)
            return make_binary_frame(packet.EVENT, self._namespace, with_offset)
        return (
            self._event + text if offset is None else b"".join((self._event, text[:-1], b',"', offset, b'"]'))
        )

    def ack(self, callback: int, text: bytes) -> bytes:
        if binary.holds_bytes(text):
            return make_binary_frame(packet.ACK, self._namespace, text, callback)
        return b"43%b%d%b" % (self._prefix, callback, text)

    def send(self, frames: list[bytes]) -> None:
        if self.socket:
            self.socket.write(frames)

    def send_with_receipt(self, frames: list[bytes], received: Callable[[], None]) -> None:
        if self.socket:
            self.socket.write_with_ping(frames, received)

    def close(self) -> None:
        if self.socket:
            self.socket.start_closing()


class Session:
    __slots__ = (
        "_browser",
        "_deadline",
        "_registry",
        "address",
        "awaits_attachments",
        "connections",
        "connects",
        "packet_size",
        "socket",
    )

    def __init__(self, registry: ConnectionRegistry, socket: Socket, request: web.Request) -> None:
        self.socket = socket
        self.connections: dict[str, tuple[SocketIOPeer, Dispatcher]] = {}
        self.connects: dict[str, int] = {}
        """How many CONNECT packets each namespace has had. Unknown namespaces share the key ""."""
        self.awaits_attachments = False
        self.packet_size = 0
        """Of the packet that the library is reading, with its attachments so far."""
        self._registry = registry
        self.address = registry.auth.address(request)
        registry.slots.count_transport(self.address, 1)
        self._browser = registry.auth.is_recovering_browser(request)
        self._deadline: asyncio.TimerHandle | None = None
        self._close_if_unused(CONNECT_SECONDS)

    def fast_path(self, text: str) -> bool:
        """Deal with an Engine.IO packet if it is a plain text event on a connected namespace."""
        if text.startswith("42["):
            namespace, callback, start = "/", None, 2
        elif header := _TEXT_EVENT.match(text):
            namespace, callback, start = header[1] or "/", int(header[2]) if header[2] else None, header.end()
        else:
            return False
        if self.awaits_attachments or namespace not in self.connections:
            return False
        self.on_event(namespace, callback, text[start:], size_of(text))
        return True

    def on_event(
        self, namespace: str, callback: int | None, text: str, size: int, attachments: Sequence[bytes] = ()
    ) -> None:
        """Both paths end here. No event's name, `connect` included, is special."""
        peer, connection = self.connections[namespace]
        if not peer.accepted:
            return
        if callback and callback > MAX_CALLBACK:
            code, callback = "bad_payload", None
        elif attachments and size > self._registry.settings.max_message_bytes:
            code = "message_size"
        else:
            try:
                event = decode_mending(_decode_event, text)
                payload = bytes(event.payload)
                if attachments:
                    payload = fill_placeholders(payload, attachments)
            except TooManyAttachments:
                code = "message_size"
            except (*UNREADABLE, LookupError, TypeError) as error:
                code = refusal_code(error)
            else:
                connection.receive(ClientEvent(event.name, payload, callback), size)
                return
        name = _EVENT_NAME.match(text)
        connection.reject(code, ClientEvent(name[1] if name else "", b"", callback))

    def may_connect(self, namespace: str) -> bool:
        """Count a CONNECT packet. One too many closes the transport, and a repeated one is ignored."""
        key = namespace if namespace in self._registry.catalogue.namespaces else ""
        self.connects[key] = self.connects.get(key, 0) + 1
        if self.connects[key] > MAX_CONNECTS:
            self.socket.start_closing()
            return False
        return namespace not in self.connections

    def connect(self, namespace: str, auth: str) -> None:
        """Raises `Denied`."""
        registry, peer = self._registry, SocketIOPeer(self.socket, namespace)
        try:
            if namespace not in registry.catalogue.namespaces:
                raise Denied("Invalid namespace")
            credentials = read_auth(auth, registry.settings)
            handshake = Handshake(self.address, self._browser, True, credentials, namespace)
            self.connections[namespace] = peer, registry.connect(peer, handshake)
        finally:
            self._close_if_unused(UNUSED_SECONDS)

    def disconnect(self, namespace: str, *, dropped: bool) -> None:
        peer, connection = self.connections.pop(namespace)
        peer.socket = None
        connection.close(dropped=dropped)
        self._close_if_unused(UNUSED_SECONDS)

    def end(self) -> None:
        self._cancel_deadline()
        self._registry.slots.count_transport(self.address, -1)

    def _cancel_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None

    def _close_if_unused(self, seconds: float) -> None:
        self._cancel_deadline()
        if not self.connections and not self.socket.closed:
            self._deadline = asyncio.get_running_loop().call_later(seconds, self.socket.start_closing)
