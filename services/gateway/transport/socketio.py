"""python-socketio's server. It reads every packet but a plain text event, and tells the sessions.

The library is done with a packet before the next is read, which keeps its packets in order with those on the
fast path. Only a CONNECT can wait, for an issuer's new key.
"""

from collections.abc import Callable, Iterator
from typing import Any

import socketio
import structlog
from aiohttp import web
from socketio import packet
from socketio.exceptions import ConnectionRefusedError as ConnectError

from services.gateway.auth.authenticator import Denied
from services.gateway.budget import Holding
from services.gateway.connection.registry import ConnectionRegistry
from services.gateway.transport.decoding import can_check_identity, size_of
from services.gateway.transport.engine import EngineServer
from services.gateway.transport.packets import BinaryData, Packet
from services.gateway.transport.session import Session

log = structlog.get_logger()


class _Manager(socketio.AsyncManager):  # type: ignore[misc]
    def basic_enter_room(
        self, sid: str, namespace: str, room: str | None, eio_sid: str | None = None
    ) -> None:
        """Give no client a room of its own: each disconnect scans all rooms, which is quadratic in all."""
        if room is None:
            super().basic_enter_room(sid, namespace, room, eio_sid)


class SocketIOServer(socketio.AsyncServer):  # type: ignore[misc]
    eio: EngineServer
    environ: dict[str, Session]

    def __init__(self, registry: ConnectionRegistry, admit: Callable[[web.Request], None]) -> None:
        super().__init__(
            client_manager=_Manager(),
            serializer=Packet,
            namespaces="*",  # The session refuses an unknown one, in the words that Node.js uses.
            admit=admit,
            buffers=registry.buffers,
        )
        registry.buffers.sources.append(self._holdings)
        self._registry = registry
        self.on("connect", self._on_connect, namespace="*")
        self.on("disconnect", self._on_disconnect, namespace="*")

    def _holdings(self) -> Iterator[Holding]:
        """What waits for a poll, and the attachments of an event that has yet to come whole."""
        for session in self.environ.values():
            if size := session.socket.unpolled + session.awaits_attachments * session.packet_size:
                yield Holding(size, session.address, "", session.socket.close_now)

    def _on_connect(self, namespace: str, _sid: str, session: Session, auth: str | None) -> None:
        try:
            session.connect(namespace, auth or "")
        except Denied as denial:
            raise ConnectError(str(denial)) from None
        except Exception:
            # The library would hide the error, and keep the client's id for ever.
            log.exception("could not connect a client")
            raise ConnectError("The server failed") from None

    def _on_disconnect(self, namespace: str, sid: str, reason: str) -> None:
        session: Session = self.get_environ(sid, namespace)
        try:
            session.disconnect(namespace, dropped=reason != self.reason.CLIENT_DISCONNECT)
        except Exception:
            log.exception("could not disconnect a client")

    # Overrides of the library's private methods

    def _engineio_server_class(self) -> type[EngineServer]:
        return EngineServer

    async def _handle_eio_connect(self, eio_sid: str, environ: dict[str, Any]) -> None:
        """The library keeps what it is given for the `connect` handler. A session is smaller than environ."""
        socket = self.eio.sockets[eio_sid]
        session = Session(self._registry, socket, environ["aiohttp.request"])
        socket.fast_path = session.fast_path
        await super()._handle_eio_connect(eio_sid, session)

    async def _handle_eio_disconnect(self, eio_sid: str, reason: str) -> None:
        self.environ[eio_sid].end()
        await super()._handle_eio_disconnect(eio_sid, reason)

    async def _handle_eio_message(self, eio_sid: str, data: object) -> None:
        """Bound attachments, and close on an invalid packet, which the library would only log."""
        session = self.environ[eio_sid]
        if session.awaits_attachments and isinstance(data, bytes):
            session.packet_size += len(data)
            if session.packet_size > self._registry.settings.max_message_bytes:
                data = b""  # The event will be refused.
        elif not session.awaits_attachments and isinstance(data, str) and _may_send(session, data):
            session.packet_size = len("4") + size_of(data)
        else:
            session.socket.close_now()
            return
        try:
            await super()._handle_eio_message(eio_sid, data)
        except ValueError:
            session.socket.close_now()
        except Exception:
            log.exception("could not handle a packet")
            session.socket.close_now()
        session.awaits_attachments = eio_sid in self._binary_packet

    async def _handle_connect(self, eio_sid: str, namespace: str | None, data: str | None) -> None:
        registry, session = self._registry, self.environ[eio_sid]
        if not session.may_connect(namespace or "/"):
            return
        if not await can_check_identity(registry, data or ""):
            session.socket.start_closing()
        elif eio_sid in self.environ:
            await super()._handle_connect(eio_sid, namespace, data)

    async def _send_packet(self, eio_sid: str, pkt: Packet) -> None:
        """The peer sends the reply to CONNECT: it has a `pid`, and waits until a recovery is decided."""
        if pkt.packet_type != packet.CONNECT:
            await super()._send_packet(eio_sid, pkt)

    async def _handle_event(
        self, eio_sid: str, namespace: str | None, id: int | None, data: BinaryData | str | None
    ) -> None:
        """The library's handlers never see a callback's id, and an event named `connect` would run ours."""
        session, namespace = self.environ[eio_sid], namespace or "/"
        text, attachments = data if isinstance(data, BinaryData) else (data or "", ())
        if namespace in session.connections:
            session.on_event(namespace, id, text, session.packet_size, attachments)


def _may_send(session: Session, text: str) -> bool:
    """A transport's first packet must be CONNECT. The library would take an empty one for an event."""
    return bool(text) if session.connects else text.startswith(str(packet.CONNECT))
