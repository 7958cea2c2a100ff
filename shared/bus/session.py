"""The connections to one RabbitMQ node, from the attempt to open them until one fails or goes silent."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Coroutine
from secrets import token_hex
from typing import Any, TypeVar, cast

import aio_pika
from aio_pika.abc import AbstractConnection
from aiormq import Channel, spec
from aiormq.abc import AbstractChannel, DeliveredMessage
from aiormq.exceptions import ChannelNotFoundEntity
from yarl import URL

from shared import ticks
from shared.bus.causes import Silence
from shared.timing import HEARTBEAT_SECONDS, RESEND_MS, RESEND_SECONDS, SILENT_SECONDS

EXCHANGE = "amq.direct"
SILENT_TICKS = round(SILENT_SECONDS / 2 / HEARTBEAT_SECONDS)
"""Soon enough for a gateway to reach another node before its players are shown as away."""

T = TypeVar("T")
Probe = Callable[[], Awaitable[object]]
Receive = Callable[[DeliveredMessage], None]


def properties(gateway: str | None = None, reply_to: str | None = None) -> spec.Basic.Properties:
    """A queued message expires when its sender is about to repeat it, so overload cannot feed itself."""
    return spec.Basic.Properties(expiration=str(RESEND_MS), app_id=gateway, reply_to=reply_to)


class Watchdog:
    """Counts ticks and not seconds: however long this process is busy or frozen, that is only one tick."""

    def __init__(self) -> None:
        self.silent_ticks = 0

    def reset(self) -> None:
        self.silent_ticks = 0


class Session:
    """Publishes and consumes on separate connections.

    A broker that is short of memory stops reading from publishers, and must still hear consumers' acks.
    """

    publisher: AbstractChannel
    broadcaster: AbstractChannel
    """A subscriber's queue on a frozen node stalls the channel that publishes to it, so play has another."""
    consumer: AbstractChannel

    def __init__(self, url: URL) -> None:
        self.failure: BaseException | None = None
        self.is_open = self.blocked = False
        # By AMQP's own heartbeat the broker gives up on us. The probes are quicker the other way round.
        self._url = url.update_query({"heartbeat": round(SILENT_SECONDS), **url.query})
        self._connections: list[AbstractConnection] = []
        self._tasks: list[asyncio.Task[Any]] = []
        self._changed = asyncio.Event()
        self._publishing, self._consuming = Watchdog(), Watchdog()

    async def open(self, subscribe: Callable[["Session"], Awaitable[Probe | None]]) -> None:
        """`subscribe` may return a probe that tests more than the consumer's channel."""
        self.publisher = await self._connect()
        self.broadcaster = await self.new_channel()
        # This asks for nothing and needs no permission, but is answered behind all that was published.
        self.start(_keep_probing(self.publisher.basic_qos, self._publishing))
        self.consumer = await self._connect()
        probe = await subscribe(self) or self.consumer.basic_qos
        self.start(_keep_probing(probe, self._consuming))
        self.is_open = True
        self._changed.set()

    async def new_channel(self) -> AbstractChannel:
        """One more on the connection that was opened last: in the end, the consumer's."""
        channel = await self._connections[-1].channel(publisher_confirms=False)
        channel.close_callbacks.add(lambda _, error: self.fail(error or ConnectionError("channel closed")))
        self._consuming.reset()
        return await channel.get_underlay_channel()

    async def consume(self, channel: AbstractChannel, queue: str, receive: Receive, *, ack: bool) -> None:
        watchdog = self._publishing if channel is self.publisher else self._consuming

        async def deliver(message: DeliveredMessage) -> None:
            # A probe's answer may be waiting behind many messages.
            watchdog.reset()
            receive(message)

        gone = ChannelNotFoundEntity(f"the queue {queue} was deleted")
        channel.on_consumer_cancel_callbacks.add(lambda _: self.fail(gone))
        await channel.basic_consume(queue, deliver, no_ack=not ack)

    async def consume_own_queue(self, channel: AbstractChannel, key: str, receive: Receive) -> str:
        """Bind a queue that dies with this session, and return the suffix that follows `key` in its name.

        While a node of a cluster is frozen no queue can be declared, so this belongs in the background.
        """
        # A new name each time: the last queue may stay locked until the broker misses its connection.
        queue = f"{key}.{(suffix := token_hex(6))}"
        await channel.queue_declare(queue, exclusive=True, arguments={"x-queue-type": "classic"})
        await channel.queue_bind(queue, EXCHANGE, key)
        await self.consume(channel, queue, receive, ack=False)
        return suffix

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run this until the session ends. An error in it ends the session."""

        def ended(task: asyncio.Task[T]) -> None:
            if not task.cancelled() and (error := task.exception()):
                self.fail(error)

        self._tasks.append(task := asyncio.create_task(work))
        task.add_done_callback(ended)
        return task

    def fail(self, error: BaseException) -> None:
        self.failure = self.failure or error
        self._changed.set()

    async def tick(self, limit: int) -> None:
        """Wait for a tick or a change. The session fails once a connection is silent for `limit` ticks."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(ticks.until_next(HEARTBEAT_SECONDS)):
                await self._changed.wait()
        self._changed.clear()
        self.blocked = self.is_open and await is_blocked(self.publisher)
        if self.blocked or not self.is_open:
            self._publishing.reset()
        for role, watchdog in (("consumer", self._consuming), ("publisher", self._publishing)):
            watchdog.silent_ticks += 1
            if watchdog.silent_ticks > limit:
                what = f"the {role}'s probe" if self.is_open else "connecting"
                self.fail(Silence(f"{what} took over {limit * HEARTBEAT_SECONDS:g} s"))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*map(_close, self._connections))

    async def _connect(self) -> AbstractChannel:
        self._connections.append(await aio_pika.connect(self._url))
        self._consuming.reset()
        return await self.new_channel()


async def publish(
    channel: AbstractChannel, exchange: str, key: str, properties: spec.Basic.Properties, body: bytes
) -> None:
    """A failure is one more lost message. The probes judge the connection."""
    with contextlib.suppress(Exception):
        await cast(Channel, channel).basic_publish(
            body,
            exchange=exchange,
            routing_key=key,
            properties=properties,
            timeout=RESEND_SECONDS,
            wait=False,
        )


async def _keep_probing(probe: Probe, watchdog: Watchdog) -> None:
    while True:
        watchdog.reset()
        await ticks.tick(2 * HEARTBEAT_SECONDS)
        await probe()


async def is_blocked(channel: AbstractChannel) -> bool:
    """Such a connection looks fine, and would buffer all that is published on it without bound."""
    try:
        async with asyncio.timeout(0):
            await channel.connection.ready()
    except TimeoutError:
        return True
    return False


async def _close(connection: AbstractConnection) -> None:
    with contextlib.suppress(Exception):
        async with asyncio.timeout(1):
            await connection.close()
