"""A gateway's end of its direct streams (`shared/bus/stream.py`), one to each worker that invites it."""

import asyncio
import hmac
from collections.abc import Callable

import structlog

from services.gateway import metrics
from services.gateway.bus.routes import Route, Routes
from shared.bus.stream import (
    COUNT_BYTES,
    HANDSHAKE_SECONDS,
    RECEIPT_SECONDS,
    FrameProtocol,
    client_tls,
    proof,
)
from shared.messages import Invitation

MAX_FRAME_BYTES = 1 << 30

log = structlog.get_logger()


class WorkerStream(FrameProtocol):
    def __init__(self, expected_proof: bytes, receive: Callable[[bytes], None]) -> None:
        super().__init__()
        self.proven = asyncio.Event()
        self.ended = asyncio.Event()
        self.said_goodbye = False
        self._expected_proof = expected_proof
        self._receive = receive
        self._received = 0
        self._receipt: asyncio.TimerHandle | None = None

    def frame_received(self, frame: bytes) -> None:
        if not self.proven.is_set():
            if not hmac.compare_digest(frame, self._expected_proof):
                return self.transport.abort()
            self.max_frame_bytes = MAX_FRAME_BYTES
            return self.proven.set()
        if not frame:
            self.said_goodbye = True
            return self.close()
        self._received += 1
        if not self._receipt:
            self._receipt = asyncio.get_running_loop().call_later(RECEIPT_SECONDS, self.send_receipt)
        return self._receive(frame)

    def connection_lost(self, _error: Exception | None) -> None:
        self.ended.set()

    def close(self) -> None:
        if self._received:
            self.send_receipt()
        self.transport.close()
        self.ended.set()

    def send_receipt(self) -> None:
        self._receipt = None
        self.send_frame(self._received.to_bytes(COUNT_BYTES))


class WorkerStreams:
    def __init__(self, gateway: str, routes: Routes, receive: Callable[[bytes], None]) -> None:
        self._gateway = gateway
        self._routes = routes
        self._receive = receive
        self._tasks: dict[bytes, asyncio.Task[None]] = {}
        self._in_use: dict[bytes, WorkerStream] = {}
        """Both are by the secret of their invitation."""
        self._has_warned = False

    def accept(self, invitation: Invitation) -> None:
        if stream := self._in_use.get(secret := invitation.secret):
            # The worker may have closed it, unheard. Then a write brings a reset.
            stream.send_receipt()
        elif secret not in self._tasks:
            self._tasks[secret] = task = asyncio.create_task(self._use(invitation))
            task.add_done_callback(lambda _: self._tasks.pop(secret))

    async def _use(self, invitation: Invitation) -> None:
        """For as long as the stream lasts, commands go to that worker's own queue."""
        address = f"{invitation.host}:{invitation.port}"
        try:
            stream = await self._connect(invitation)
        except OSError as error:
            metrics.STREAM_FAILURES.labels("connect").inc()
            report = log.debug if self._has_warned else log.warning
            reason, self._has_warned = str(error) or "no answer", True
            report("cannot open a direct stream", cause="stream_blocked", worker=address, reason=reason)
            return
        self._has_warned = False
        route = Route(invitation.queue, stream.ended)
        self._in_use[invitation.secret] = stream
        try:
            await self._routes.use(route)
        finally:
            del self._in_use[invitation.secret]
            stream.close()
        if not stream.said_goodbye:
            how = "timeout" if route.timed_out else "closed"
            metrics.STREAM_FAILURES.labels(how).inc()
            log.info("a direct stream has ended", cause=f"stream_{how}", worker=address)

    async def _connect(self, invitation: Invitation) -> WorkerStream:
        gateway, secret, certificate = self._gateway, invitation.secret, invitation.certificate
        stream = WorkerStream(proof(secret, "worker", gateway), self._receive)
        async with asyncio.timeout(HANDSHAKE_SECONDS):
            transport, _ = await asyncio.get_running_loop().create_connection(
                lambda: stream,
                invitation.host,
                invitation.port,
                ssl=client_tls(certificate) if certificate else None,
            )
            try:
                stream.send_frame(proof(secret, "gateway", gateway) + gateway.encode())
                await stream.proven.wait()
            except asyncio.CancelledError:
                transport.abort()
                raise
        return stream
