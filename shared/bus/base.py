"""What a bus offers, and the loop of a worker that feeds on one."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import structlog

from shared.messages import Envelope, open_envelope

ROOMS = "rooms"
MATCHMAKER = "matchmaker"

log = structlog.get_logger()


class Delivery(NamedTuple):
    body: bytes
    ack: Callable[[], Awaitable[None]] | None = None
    """Acknowledges this delivery and all before it, if the broker waits for that."""


class Bus(ABC):
    """One process's connection. Subscribe first, then `run`."""

    ready: bool = False
    is_silent: bool = False
    """Whether it is not ready because nothing comes back from the broker."""
    own_queue: str = ""
    """The name to which others can `send` for this worker alone. It changes with each connection."""
    subscribed_at: float | None = None
    """Since when it has heard its topics without a break, by the event loop's clock."""

    def __init__(self) -> None:
        self.on_connected: Callable[[], None] = lambda: None
        """Called after each gap in which messages to or from this process may have been lost."""
        self._subscribers: dict[str, Callable[[bytes], None]] = {}

    def subscribe(self, topic: str, receive: Callable[[bytes], None]) -> None:
        self._subscribers[topic] = receive

    def not_ready_reason(self) -> str | None:
        return None if self.ready else "cannot reach RabbitMQ"

    @abstractmethod
    def work_on(self, queue: str, receive: Callable[[Delivery], None]) -> None:
        """Compete with other workers for a queue's messages."""

    def work_on_own_queue(self, receive: Callable[[Delivery], None]) -> None:  # noqa: B027
        """Also take the messages of `own_queue`, if this bus has such queues. They die with the worker."""

    @abstractmethod
    def listen(self, gateway: str, receive: Callable[[bytes], None]) -> None:
        """Take one gateway's messages."""

    @abstractmethod
    async def send(self, queue: str, body: bytes) -> None:
        """Publish to a queue of workers. A failure is one more lost message, and raises nothing."""

    @abstractmethod
    async def send_to_gateway(self, gateway: str, body: bytes) -> None: ...

    @abstractmethod
    async def broadcast(self, topic: str, body: bytes) -> None:
        """Publish to every process that has subscribed."""

    @abstractmethod
    async def run(self) -> None:
        """Stay connected until cancelled."""


class Inbox:
    """Hands a worker all the envelopes at hand, and acknowledges them once it has dealt with them."""

    def __init__(self) -> None:
        self._deliveries: list[Delivery] = []
        self._arrival = asyncio.Event()
        self._busy = asyncio.Lock()

    def receive(self, delivery: Delivery) -> None:
        self._deliveries.append(delivery)
        self._arrival.set()

    async def serve(
        self,
        handle: Callable[[list[Envelope]], Awaitable[None]],
        wait_until_able: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """While a worker waits to be able, it holds only its prefetch, and others get all the rest."""
        while True:
            await self._arrival.wait()
            if wait_until_able:
                await wait_until_able()
            async with self._busy:
                self._arrival.clear()
                deliveries, self._deliveries = self._deliveries, []
                try:
                    await handle(
                        [opened for delivery in deliveries if (opened := open_envelope(delivery.body))]
                    )
                except Exception:
                    log.exception("a batch failed; its senders will repeat it")
                if ack := deliveries[-1].ack:
                    await ack()

    async def stop(self) -> None:
        """Wait for the batch in hand, and take no more. The broker gives the rest to other workers."""
        await self._busy.acquire()
