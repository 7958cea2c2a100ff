"""A gateway's end of its direct streams (`shared/bus/stream.py`), one to each worker that invites it."""

import asyncio
import hmac
from bisect import insort
from collections.abc import Callable

import structlog

from services.gateway import metrics
from services.gateway.bus.batch_sender import BatchSender
from shared.bus.stream import GOODBYE, Stream, client_tls, proof
from shared.messages import Invitation
from shared.timing import RESEND_SECONDS

log = structlog.get_logger()


class WorkerStream(Stream):
    def __init__(self, expected_proof: bytes, receive: Callable[[bytes], None]) -> None:
        super().__init__()
        self.greeted = asyncio.Event()
        """Set once the worker has given a proof, right or wrong, or the stream has ended."""
        self.ended = asyncio.Event()
        self._expected_proof = expected_proof
        self._receive = receive

    def check_proof(self, frame: bytes) -> bool:
        self.greeted.set()
        return hmac.compare_digest(frame, self._expected_proof)

    def frame_received(self, frame: bytes) -> None:
        if frame == GOODBYE:
            self.said_goodbye = True
            self.transport.close()
        else:
            self._receive(frame)

    def connection_lost(self, _error: Exception | None) -> None:
        self.greeted.set()
        self.ended.set()


class WorkerStreams:
    def __init__(
        self,
        gateway: str,
        sender: BatchSender,
        receive: Callable[[bytes], None],
        catch_up: Callable[[], None],
    ) -> None:
        self._gateway = gateway
        self._sender = sender
        self._receive = receive
        self._catch_up = catch_up
        self._tasks: dict[bytes, asyncio.Task[None]] = {}
        """By the secret of their invitation."""
        self._has_warned = False

    def accept(self, invitation: Invitation) -> None:
        if (secret := invitation.secret) not in self._tasks:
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
        insort(self._sender.shards, invitation.queue)
        with metrics.STREAMS.track_inprogress():
            await stream.ended.wait()
        self._sender.shards.remove(invitation.queue)
        self._sender.resend()
        if not stream.said_goodbye:
            self._catch_up()
            how = "timeout" if stream.timed_out else "closed"
            metrics.STREAM_FAILURES.labels(how).inc()
            log.info("a direct stream has ended", cause=f"stream_{how}", worker=address)

    async def _connect(self, invitation: Invitation) -> WorkerStream:
        gateway, secret, certificate = self._gateway, invitation.secret, invitation.certificate
        stream = WorkerStream(proof(secret, "worker", gateway), self._receive)
        async with asyncio.timeout(2 * RESEND_SECONDS):
            await asyncio.get_running_loop().create_connection(
                lambda: stream,
                invitation.host,
                invitation.port,
                ssl=client_tls(certificate) if certificate else None,
            )
        stream.send_frame(proof(secret, "gateway", gateway) + gateway.encode())
        await stream.greeted.wait()
        if not stream.is_proven:
            raise ConnectionError("no answer" if stream.timed_out else "it hung up, or is not that worker")
        return stream
