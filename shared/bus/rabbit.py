"""The bus on RabbitMQ. Messages are transient and unconfirmed, since the ends repair any loss."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle

from aiormq.abc import AbstractChannel, DeliveredMessage
from yarl import URL

from shared.bus import causes
from shared.bus.addresses import AddressBook, GatewayListener
from shared.bus.base import ROOMS, Bus, Delivery
from shared.bus.session import EXCHANGE, SILENT_TICKS, Probe, Session, properties, publish
from shared.health import Dependency
from shared.timing import HEARTBEAT_SECONDS, RESEND_SECONDS

PREFETCH = 4
"""Small, because a frozen worker holds this many batches until they are resent."""
TRIAL_TICKS = SILENT_TICKS + 3
QUICK_ROUNDS = 3
"""After failing this often at every URL, allow twice as long to connect: the broker may only be slow."""


class RabbitBus(Bus):
    """Reconnects by itself, to each URL in turn."""

    def __init__(self, urls: Sequence[str], prefix: str, queue_type: str) -> None:
        super().__init__()
        self._urls = [URL(url) for url in urls]
        self._prefix = prefix
        self._queue_type = queue_type
        self._work_queues: dict[str, Callable[[Delivery], None]] = {}
        self._receive_own: Callable[[Delivery], None] | None = None
        self._listener: GatewayListener | None = None
        self._properties = properties()
        self._addresses = AddressBook(self, prefix)
        self._session: Session | None = None
        self._failures = 0
        self._health = Dependency("RabbitMQ", causes.ALL)

    def work_on(self, queue: str, receive: Callable[[Delivery], None]) -> None:
        self._work_queues[f"{self._prefix}.{queue}"] = receive

    def work_on_own_queue(self, receive: Callable[[Delivery], None]) -> None:
        self._receive_own = receive

    def listen(self, gateway: str, receive: Callable[[bytes], None]) -> None:
        self._listener = GatewayListener(self, self._prefix, gateway, receive)

    async def send(self, queue: str, body: bytes) -> None:
        await self._publish("", f"{self._prefix}.{queue}", body)

    async def send_to_gateway(self, gateway: str, body: bytes) -> None:
        await self._publish(*self._addresses.find(gateway), body)

    async def broadcast(self, topic: str, body: bytes) -> None:
        if self._session and self.ready:
            await publish(self._session.broadcaster, EXCHANGE, self._topic_key(topic), self._properties, body)

    def not_ready_reason(self) -> str | None:
        return self._health.cause.text if self._health.cause else super().not_ready_reason()

    async def run(self) -> None:
        # A silent broker does not answer a close either, so the next attempt does not wait for that.
        closing: set[asyncio.Task[None]] = set()
        for url in cycle(self._urls):
            self._session = session = Session(url)
            try:
                failure = await self._serve(session, str(url))
            except asyncio.CancelledError:
                await asyncio.gather(session.close(), *closing)
                raise
            closing.add(task := asyncio.create_task(session.close()))
            task.add_done_callback(closing.discard)
            self._failures += 1
            cause = causes.cause_of(failure)
            self._health.lost(str(url), cause, failure)
            self.is_silent = cause is causes.SILENT
            if cause is causes.SILENT and session.is_open and self._listener:
                self._listener.went_silent()
            refused = cause in (causes.PASSWORD, causes.PERMISSION)
            await asyncio.sleep(2 * RESEND_SECONDS if refused else HEARTBEAT_SECONDS)

    async def _serve(self, session: Session, url: str) -> BaseException:
        """Keep `ready` true to the session's state, and return what ends it."""
        session.start(session.open(self._subscribe))
        # A node may let us in and then stall, if a queue is on one that is frozen. So /readyz waits to see.
        trial_ticks = TRIAL_TICKS if self._health.cause is causes.SILENT else 0
        try:
            while True:
                slow = self._failures >= QUICK_ROUNDS * len(self._urls)
                await session.tick(2 * SILENT_TICKS if slow else SILENT_TICKS)
                if session.failure:
                    return session.failure
                self.is_silent &= not session.is_open
                if session.blocked:
                    self.ready = False
                    self._health.lost(url, causes.ALARM, "connection.blocked")
                elif session.is_open:
                    self._become_ready()
                    trial_ticks -= 1
                    if trial_ticks < 0:
                        self._health.found(url)
        finally:
            self.ready, self.own_queue, self.subscribed_at = False, "", None

    def _become_ready(self) -> None:
        if not self.ready:
            self.ready, self._failures = True, 0
            self.on_connected()

    async def _subscribe(self, session: Session) -> Probe | None:
        if self._listener:
            await self._listener.subscribe(session)
        for queue, receive in self._work_queues.items():
            channel = await session.new_channel()
            await channel.basic_qos(prefetch_count=PREFETCH)
            await channel.queue_declare(queue, durable=True, arguments={"x-queue-type": self._queue_type})
            await session.consume(channel, queue, partial(self._deliver, channel, receive), ack=True)
        if self._receive_own:
            session.start(self._open_own_queue(session, await session.new_channel(), self._receive_own))
        if self._subscribers:
            session.start(self._open_topics(session, await session.new_channel()))
        return partial(self._probe_queues, session.consumer) if self._work_queues else None

    async def _open_own_queue(
        self, session: Session, channel: AbstractChannel, receive: Callable[[Delivery], None]
    ) -> None:
        def deliver(message: DeliveredMessage) -> None:
            self._addresses.learn(message.header.properties)
            receive(Delivery(message.body))

        suffix = await session.consume_own_queue(channel, f"{self._prefix}.{ROOMS}", deliver)
        if not session.failure:
            self.own_queue = f"{ROOMS}.{suffix}"

    async def _open_topics(self, session: Session, channel: AbstractChannel) -> None:
        for topic in self._subscribers:
            await session.consume_own_queue(channel, self._topic_key(topic), partial(self._hear, topic))
        if not session.failure:
            self.subscribed_at = asyncio.get_running_loop().time()

    def _hear(self, topic: str, message: DeliveredMessage) -> None:
        self._subscribers[topic](message.body)

    def _topic_key(self, topic: str) -> str:
        return f"{self._prefix}.topic.{topic}"

    async def _probe_queues(self, channel: AbstractChannel) -> None:
        """In a cluster, a queue may be on a frozen node while the node that we talk to answers."""
        for queue in self._work_queues:
            await channel.queue_declare(queue, passive=True)

    def _deliver(
        self, channel: AbstractChannel, receive: Callable[[Delivery], None], message: DeliveredMessage
    ) -> None:
        self._addresses.learn(message.header.properties)
        receive(Delivery(message.body, partial(_ack, channel, message.delivery_tag or 0)))

    async def _publish(self, exchange: str, routing_key: str, body: bytes) -> None:
        if (session := self._session) and self.ready:
            sender = self._listener.properties if self._listener else self._properties
            await publish(session.publisher, exchange, routing_key, sender, body)


async def _ack(channel: AbstractChannel, tag: int) -> None:
    # On a closed channel the broker has taken the messages back already.
    with contextlib.suppress(Exception):
        await channel.basic_ack(tag, multiple=True, wait=False)
