"""How a worker's messages find a gateway.

As a rule they go to a queue that is bound to the gateway's id, which any worker knows from a room. That
fails for a minute when a node of a cluster freezes: no queue can be declared, and the gateway's old queue, if
it was on that node, stalls whoever publishes to it. RabbitMQ's direct reply-to needs no queue, so a gateway
that may be in this position puts such an address on its messages, and workers use the one that they last saw.
"""

import asyncio
import time
from collections.abc import Callable

from aiormq import spec
from aiormq.abc import DeliveredMessage

from shared.bus.base import ROOMS, Bus
from shared.bus.session import EXCHANGE, Session, properties
from shared.messages import pack
from shared.timing import HEARTBEAT_SECONDS

DIRECT_REPLY_TO = "amq.rabbitmq.reply-to"
STALE_QUEUE_SECONDS = 90
"""By default a cluster gives up on a silent node, and on its queues, after at most 75 s."""
ANNOUNCEMENTS = 100


def routing_key(prefix: str, gateway: str) -> str:
    return f"{prefix}.gateway.{gateway}"


class AddressBook:
    """A worker's end."""

    def __init__(self, bus: Bus, prefix: str) -> None:
        self._bus = bus
        self._prefix = prefix
        self._direct: dict[str, tuple[str, float]] = {}

    def learn(self, message: spec.Basic.Properties) -> None:
        if message.app_id and message.reply_to:
            now = time.monotonic()
            if self.find(message.app_id)[1] != message.reply_to:
                self._bus.on_connected()  # What went to its last address may be lost.
            self._direct = {gateway: entry for gateway, entry in self._direct.items() if entry[1] > now}
            self._direct[message.app_id] = (message.reply_to, now + STALE_QUEUE_SECONDS)
        elif self._direct and message.app_id:
            self._direct.pop(message.app_id, None)

    def find(self, gateway: str) -> tuple[str, str]:
        """The exchange and the routing key."""
        if entry := self._direct.get(gateway):
            return "", entry[0]
        return EXCHANGE, routing_key(self._prefix, gateway)


class GatewayListener:
    """A gateway's end."""

    def __init__(self, bus: Bus, prefix: str, gateway: str, receive: Callable[[bytes], None]) -> None:
        self.properties = properties(gateway)
        """For all that the gateway publishes."""
        self._bus = bus
        self._gateway = gateway
        self._key = routing_key(prefix, gateway)
        self._receive = receive
        self._stale_until = 0.0

    def went_silent(self) -> None:
        self._stale_until = time.monotonic() + STALE_QUEUE_SECONDS

    async def subscribe(self, session: Session) -> None:
        self.properties = properties(self._gateway)
        binding = session.start(
            session.consume_own_queue(await session.new_channel(), self._key, self._deliver)
        )
        await asyncio.wait([binding], timeout=2 * HEARTBEAT_SECONDS)
        if not binding.done() or time.monotonic() < self._stale_until:
            # The broker gives the address only to the channel that publishes.
            await session.consume(session.publisher, DIRECT_REPLY_TO, self._deliver, ack=False)
            self.properties = properties(self._gateway, DIRECT_REPLY_TO)
            session.start(self._announce())
            session.start(self._return_to_queue(binding))

    async def _announce(self) -> None:
        """Workers take messages in turn, so a run of heartbeats shows the address to them all."""
        for _ in range(ANNOUNCEMENTS):
            await asyncio.sleep(HEARTBEAT_SECONDS / 5)
            await self._bus.send(ROOMS, pack(gateway=self._gateway, ends_outage=False))

    async def _return_to_queue(self, binding: asyncio.Task[str]) -> None:
        await binding
        await asyncio.sleep(self._stale_until - time.monotonic())
        self.properties = properties(self._gateway)

    def _deliver(self, message: DeliveredMessage) -> None:
        self._receive(message.body)
