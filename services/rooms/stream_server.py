"""A worker's end of its direct streams (`shared/bus/stream.py`).

A gateway that has a stream to this worker sends commands to the worker's own queue. So closing its streams is
how a worker turns work away: when it stops, cannot use Redis, or has lost that queue.

A message for a gateway with no stream goes over the bus. So does the word that its stream has broken.
"""

import asyncio
import hmac
import math
import socket
from collections.abc import Callable, Collection
from random import Random

import structlog

from services.rooms import metrics
from shared.bus import Bus, ReplyBatch
from shared.bus.stream import GOODBYE, PROOF_BYTES, SILENT_TICKS, Stream, new_server_tls, proof
from shared.lifecycle import explain_listen_error
from shared.messages import CatchUp, Invitation
from shared.settings import Settings
from shared.ticks import tick
from shared.timing import GRACE_SECONDS, HEARTBEAT_SECONDS

WILDCARDS = {"0.0.0.0": socket.AF_INET, "::": socket.AF_INET6}

log = structlog.get_logger()


class GatewayStream(Stream):
    def __init__(self, server: "StreamServer") -> None:
        super().__init__()
        self.gateway = ""
        self._server = server

    def check_proof(self, frame: bytes) -> bool:
        gateway, secret = frame[PROOF_BYTES:].decode(errors="replace"), self._server.secret
        if gateway and hmac.compare_digest(frame[:PROOF_BYTES], proof(secret, "gateway", gateway)):
            self.gateway = gateway
            self.send_frame(proof(secret, "worker", gateway))
            self._server.use(self)
        return bool(self.gateway)

    def connection_lost(self, _error: Exception | None) -> None:
        if self.gateway:
            self._server.forget(self)


class StreamServer:
    def __init__(
        self,
        settings: Settings,
        bus: Bus,
        random: Random,
        live_gateways: Callable[[], Collection[str]],
        can_work: Callable[[], bool],
    ) -> None:
        self.secret = b""
        self.streams: dict[str, GatewayStream] = {}
        self._settings = settings
        self._bus = bus
        self._random = random
        self._live_gateways = live_gateways
        self._can_work = can_work
        self._queue = ""
        """The queue that gateways have been told of."""
        self._is_stopping = False
        self._invited_at: dict[str, float] = {}
        self._over_bus = ReplyBatch(bus)

    async def send_to_gateway(self, gateway: str, body: bytes) -> None:
        if stream := self.streams.get(gateway):
            metrics.STREAM_MESSAGES.inc()
            stream.send_frame(body)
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
                await tick(HEARTBEAT_SECONDS)
                self._follow_own_queue()
                if self._queue:
                    self._invite(Invitation(self._queue, address, port, self.secret, certificate))
                await self._over_bus.send()
        finally:
            listener.close()
            for stream in list(self.streams.values()):
                stream.transport.abort()

    async def stop(self) -> None:
        """Send the gateways elsewhere, and wait until they have hung up."""
        self._is_stopping, streams = True, list(self.streams.values())
        self._follow_own_queue()
        for _ in range(SILENT_TICKS):
            if not all(stream.transport.is_closing() for stream in streams):
                await asyncio.sleep(HEARTBEAT_SECONDS)

    def use(self, stream: GatewayStream) -> None:
        if older := self.streams.get(stream.gateway):
            older.transport.abort()
        self.streams[stream.gateway] = stream

    def forget(self, stream: GatewayStream) -> None:
        if self.streams.get(stream.gateway) is stream:
            del self.streams[stream.gateway]
        if stream.timed_out:
            log.warning("a direct stream is silent", cause="stream_silent", gateway=stream.gateway)
            metrics.SILENT_STREAMS.inc()
        if stream.timed_out or not stream.said_goodbye:
            # The gateway may have hung up, and caught up, while we were still writing to it.
            self._over_bus.add(stream.gateway, CatchUp(self._random.getrandbits(48)))

    def _follow_own_queue(self) -> None:
        """A new secret voids the invitations that named the old queue."""
        queue = self._bus.own_queue if self._can_work() and not self._is_stopping else ""
        if queue != self._queue or not self.secret:
            self._queue, self.secret = queue, self._random.randbytes(32)
            self._invited_at.clear()
            while self.streams:
                _, stream = self.streams.popitem()
                stream.said_goodbye = True
                stream.send_frame(GOODBYE)

    def _invite(self, invitation: Invitation) -> None:
        """Seldom, since a stream that opens and then goes silent costs its players a second each time."""
        now = asyncio.get_running_loop().time()
        self._invited_at = {each: self._invited_at.get(each, -math.inf) for each in self._live_gateways()}
        for gateway, at in sorted(self._invited_at.items()):
            if gateway not in self.streams and now - at > GRACE_SECONDS:
                self._invited_at[gateway] = now
                self._over_bus.add(gateway, invitation)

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
