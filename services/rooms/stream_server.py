"""A worker's end of its direct streams (`shared/bus/stream.py`).

A gateway that has a stream to this worker sends commands to the worker's own queue. So closing its streams is
how a worker turns work away: when it stops, cannot use Redis, or has lost that queue.

Invariants:
- A message for a gateway with no stream goes over the bus.
- So does every message that a stream has ended without a receipt for. Gateways ignore a repeat.
"""

import asyncio
import hmac
import socket
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass
from random import Random

import structlog

from services.rooms import metrics
from shared.bus import Bus
from shared.bus.stream import HANDSHAKE_SECONDS, PROOF_BYTES, FrameProtocol, new_server_tls, proof
from shared.lifecycle import explain_listen_error
from shared.messages import Invitation, pack
from shared.settings import Settings

TICK_SECONDS = 0.25
"""Waits are counted in ticks, so that this process's own pauses are not held against a gateway."""
RECEIPT_TICKS = 5
MAX_UNRECEIPTED_BYTES = 16 << 20
MAX_INVITATION_TICKS = 120
STEADY_TICKS = 240
"""Once a stream has lasted this long, the gateway's earlier failures are forgotten."""
WILDCARDS = {"0.0.0.0": socket.AF_INET, "::": socket.AF_INET6}

log = structlog.get_logger()


@dataclass
class _Backoff:
    wait: int = 1
    next_tick: int = 0


class GatewayStream(FrameProtocol):
    def __init__(self, server: "StreamServer") -> None:
        super().__init__()
        self.gateway = ""
        """Empty until it has given its proof."""
        self.opened_tick = server.tick
        self.unreceipted: deque[tuple[int, bytes]] = deque()
        """Messages, each with the tick in which it was sent."""
        self._unreceipted_bytes = 0
        self._receipted = 0
        self._server = server

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._server.connections.add(self)

    def connection_lost(self, _error: Exception | None) -> None:
        self._server.forget(self)

    def frame_received(self, frame: bytes) -> None:
        if not self.gateway:
            return self._check_hello(frame)
        for _ in range(min(int.from_bytes(frame) - self._receipted, len(self.unreceipted))):
            self._unreceipted_bytes -= len(self.unreceipted.popleft()[1])
            self._receipted += 1
        return None

    def send(self, body: bytes) -> None:
        self.unreceipted.append((self._server.tick, body))
        self._unreceipted_bytes += len(body)
        self.send_frame(body)
        if self._unreceipted_bytes > MAX_UNRECEIPTED_BYTES:
            self.transport.abort()

    def is_overdue(self, tick: int) -> bool:
        if not self.gateway:
            return (tick - self.opened_tick) * TICK_SECONDS > HANDSHAKE_SECONDS
        return bool(self.unreceipted) and tick - self.unreceipted[0][0] > RECEIPT_TICKS

    def _check_hello(self, frame: bytes) -> None:
        gateway, secret = frame[PROOF_BYTES:].decode(errors="replace"), self._server.secret
        if gateway and hmac.compare_digest(frame[:PROOF_BYTES], proof(secret, "gateway", gateway)):
            self.gateway = gateway
            self.send_frame(proof(secret, "worker", gateway))
            self._server.use(self)
        else:
            self.transport.abort()


class StreamServer:
    def __init__(
        self,
        settings: Settings,
        bus: Bus,
        random: Random,
        live_gateways: Callable[[], Collection[str]],
        can_work: Callable[[], bool],
    ) -> None:
        self.tick = 0
        self.secret = b""
        self.connections: set[GatewayStream] = set()
        self._settings = settings
        self._bus = bus
        self._random = random
        self._live_gateways = live_gateways
        self._can_work = can_work
        self._queue = ""
        """The queue that gateways have been told of."""
        self._is_stopping = False
        self._streams: dict[str, GatewayStream] = {}
        self._backoffs: dict[str, _Backoff] = {}
        self._undelivered: deque[tuple[str, bytes]] = deque()

    async def send_to_gateway(self, gateway: str, body: bytes) -> None:
        if stream := self._streams.get(gateway):
            metrics.STREAM_MESSAGES.inc()
            stream.send(body)
        else:
            metrics.BUS_MESSAGES.inc()
            await self._bus.send_to_gateway(gateway, body)

    async def run(self) -> None:
        settings = self._settings
        context, certificate = new_server_tls() if settings.is_bus_encrypted else (None, b"")
        address = await self._address()
        with explain_listen_error(settings.host, settings.stream_port or 0, "SALAS_STREAM_PORT"):
            listener = await asyncio.get_running_loop().create_server(
                lambda: GatewayStream(self), settings.host, settings.stream_port or 0, ssl=context
            )
        port = listener.sockets[0].getsockname()[1]
        try:
            while True:
                await asyncio.sleep(TICK_SECONDS)
                self.tick += 1
                self._follow_own_queue()
                self._end_failed_streams()
                await self._deliver_over_bus()
                await self._invite(Invitation(self._queue, address, port, self.secret, certificate))
        finally:
            listener.close()
            for stream in list(self.connections):
                stream.transport.abort()

    async def stop(self) -> None:
        """Send the gateways elsewhere, and wait until they have gone."""
        self._is_stopping = True
        self._follow_own_queue()
        for _ in range(RECEIPT_TICKS):
            if self.connections or self._undelivered:
                await asyncio.sleep(TICK_SECONDS)

    # From a stream

    def use(self, stream: GatewayStream) -> None:
        if older := self._streams.get(stream.gateway):
            older.transport.abort()
        self._streams[stream.gateway] = stream

    def forget(self, stream: GatewayStream) -> None:
        self.connections.discard(stream)
        self._undelivered += ((stream.gateway, body) for _, body in stream.unreceipted)
        if self._streams.get(stream.gateway) is stream:
            del self._streams[stream.gateway]
        if self.tick - stream.opened_tick > STEADY_TICKS:
            self._backoffs.pop(stream.gateway, None)

    # Each tick

    def _follow_own_queue(self) -> None:
        """A new secret voids the invitations that named the old queue."""
        queue = self._bus.own_queue if self._can_work() and not self._is_stopping else ""
        if queue != self._queue or not self.secret:
            self._queue, self.secret = queue, self._random.randbytes(32)
            self._backoffs.clear()
            while self._streams:
                self._streams.popitem()[1].send_frame(b"")

    def _end_failed_streams(self) -> None:
        for stream in list(self.connections):
            if stream.is_overdue(self.tick):
                stream.transport.abort()
                if stream.gateway:
                    log.warning("a direct stream is silent", cause="stream_silent", gateway=stream.gateway)
                    metrics.SILENT_STREAMS.inc()
            elif stream.gateway and stream.gateway not in self._live_gateways():
                stream.transport.abort()

    async def _deliver_over_bus(self) -> None:
        while self._undelivered:
            await self._bus.send_to_gateway(*self._undelivered.popleft())

    async def _invite(self, invitation: Invitation) -> None:
        self._backoffs = {each: self._backoffs.get(each) or _Backoff() for each in self._live_gateways()}
        for gateway, backoff in list(self._backoffs.items()):
            if invitation.queue and gateway not in self._streams and self.tick >= backoff.next_tick:
                backoff.wait = min(2 * backoff.wait, MAX_INVITATION_TICKS)
                backoff.next_tick = self.tick + backoff.wait
                await self._bus.send_to_gateway(gateway, pack(invitation=invitation))

    async def _address(self) -> str:
        settings = self._settings
        if settings.stream_address or settings.host not in WILDCARDS:
            return settings.stream_address or settings.host
        # In a container, the host's name stands for its address, though only there.
        name, loop = socket.gethostname(), asyncio.get_running_loop()
        try:
            return str((await loop.getaddrinfo(name, None, family=WILDCARDS[settings.host]))[0][4][0])
        except OSError:
            return name
