"""The bus on RabbitMQ. Messages are transient and unconfirmed, since the ends repair any loss."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import partial
from itertools import cycle
from secrets import token_hex

import aio_pika
from aio_pika.abc import AbstractChannel, AbstractConnection
from aiormq import spec
from aiormq.abc import AbstractChannel as WireChannel
from aiormq.abc import DeliveredMessage
from yarl import URL

from shared.bus.base import RESEND_SECONDS, Bus, Delivery
from shared.health import Dependency

PREFETCH = 4
"""Small, because a frozen worker holds this many batches until they are resent."""
HEARTBEAT_SECONDS = 5
RETRY_SECONDS = 0.25
TIMEOUT_SECONDS = 5
GATEWAY_EXCHANGE = "amq.direct"
_EXPIRATION = str(round(RESEND_SECONDS * 1000))


class RabbitBus(Bus):
    """Reconnects by itself, to each URL in turn.

    It publishes and consumes on separate connections: a broker that is short of memory stops reading from
    publishers, and must still hear consumers' acks.
    """

    def __init__(self, urls: Sequence[str], prefix: str, queue_type: str) -> None:
        self._urls = [URL(url) for url in urls]
        self._prefix = prefix
        self._queue_type = queue_type
        self._subscriptions: list[Callable[[AbstractChannel], Awaitable[None]]] = []
        self._on_connected: list[Callable[[], None]] = []
        self._publisher: WireChannel | None = None
        self._lost: asyncio.Future[object] | None = None
        self._health = Dependency("RabbitMQ")

    def work_on(self, queue: str, receive: Callable[[Delivery], None]) -> None:
        async def subscribe(channel: AbstractChannel) -> None:
            name = f"{self._prefix}.{queue}"
            await channel.set_qos(prefetch_count=PREFETCH)
            await channel.declare_queue(name, durable=True, arguments={"x-queue-type": self._queue_type})
            wire = await channel.get_underlay_channel()

            async def deliver(message: DeliveredMessage) -> None:
                receive(Delivery(message.body, partial(_ack, wire, message.delivery_tag or 0)))

            await self._consume(wire, name, deliver, no_ack=False)

        self._subscriptions.append(subscribe)

    def listen(self, gateway: str, receive: Callable[[bytes], None], connected: Callable[[], None]) -> None:
        async def deliver(message: DeliveredMessage) -> None:
            receive(message.body)

        async def subscribe(channel: AbstractChannel) -> None:
            # A new queue each time: the last one may stay locked until the broker misses its connection.
            name = f"{self._address(gateway)}.{token_hex(4)}"
            queue = await channel.declare_queue(name, exclusive=True, arguments={"x-queue-type": "classic"})
            await queue.bind(GATEWAY_EXCHANGE, self._address(gateway))
            await self._consume(await channel.get_underlay_channel(), name, deliver, no_ack=True)

        self._subscriptions.append(subscribe)
        self._on_connected.append(connected)

    async def send(self, queue: str, body: bytes) -> None:
        await self._publish("", f"{self._prefix}.{queue}", body)

    async def send_to_gateway(self, gateway: str, body: bytes) -> None:
        await self._publish(GATEWAY_EXCHANGE, self._address(gateway), body)

    async def run(self) -> None:
        for url in cycle(self._urls):
            async with contextlib.AsyncExitStack() as connections:
                try:
                    reason = await self._serve(url, connections)
                except Exception as error:
                    reason = error
                finally:
                    self._publisher, self.ready = None, False
                self._health.lost(str(url), reason)
            await asyncio.sleep(RETRY_SECONDS)

    async def _serve(self, url: URL, connections: contextlib.AsyncExitStack) -> object:
        """Connect, and return the reason once either connection is of no more use."""
        self._lost = lost = asyncio.get_running_loop().create_future()

        async def open_channel() -> AbstractChannel:
            connection = await aio_pika.connect(
                url.update_query({"heartbeat": HEARTBEAT_SECONDS, **url.query})
            )
            connections.push_async_callback(_close, connection)
            channel = await connection.channel(publisher_confirms=False)
            channel.close_callbacks.add(lambda _, error: _give_up(lost, error))
            return channel

        async with asyncio.timeout(TIMEOUT_SECONDS):
            self._publisher = publisher = await (await open_channel()).get_underlay_channel()
            for subscribe in self._subscriptions:
                await subscribe(await open_channel())
        while not lost.done():
            if await _is_blocked(publisher):
                self.ready = False
                self._health.lost(str(url), "it is short of memory or disk, and blocks publishers")
            elif not self.ready:
                self.ready = True
                self._health.found(str(url))
                for connected in self._on_connected:
                    connected()
            await asyncio.wait([lost], timeout=RETRY_SECONDS)
        return lost.result()

    async def _consume(
        self,
        wire: WireChannel,
        queue: str,
        deliver: Callable[[DeliveredMessage], Coroutine[None, None, None]],
        *,
        no_ack: bool,
    ) -> None:
        lost = self._lost
        wire.on_consumer_cancel_callbacks.add(lambda _: _give_up(lost, f"the queue {queue} was deleted"))
        await wire.basic_consume(queue, deliver, no_ack=no_ack)

    async def _publish(self, exchange: str, routing_key: str, body: bytes) -> None:
        if self._publisher is None or not self.ready:
            return
        lost = self._lost
        properties = spec.Basic.Properties(expiration=_EXPIRATION, message_id="-")
        try:
            await self._publisher.basic_publish(
                body,
                exchange=exchange,
                routing_key=routing_key,
                properties=properties,
                timeout=RESEND_SECONDS,
                wait=False,  # type: ignore[call-arg]  # aiormq's interface omits it.
            )
        except Exception as error:
            _give_up(lost, error)

    def _address(self, gateway: str) -> str:
        return f"{self._prefix}.gateway.{gateway}"


def _give_up(lost: asyncio.Future[object] | None, reason: object) -> None:
    if lost and not lost.done():
        lost.set_result(reason)


async def _is_blocked(wire: WireChannel) -> bool:
    """Such a connection looks fine, and would buffer all that is published on it without bound."""
    try:
        async with asyncio.timeout(0):
            await wire.connection.ready()
    except TimeoutError:
        return True
    return False


async def _ack(wire: WireChannel, tag: int) -> None:
    # On a closed channel the broker has taken the messages back already.
    with contextlib.suppress(Exception):
        await wire.basic_ack(tag, multiple=True, wait=False)


async def _close(connection: AbstractConnection) -> None:
    with contextlib.suppress(Exception):
        async with asyncio.timeout(1):
            await connection.close()
