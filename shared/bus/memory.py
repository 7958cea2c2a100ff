"""The bus of `salas up`: all services in one process, each with one subscriber."""

import asyncio
from collections.abc import Callable

from shared.bus.base import Bus, Delivery


class MemoryBus(Bus):
    ready = True

    def __init__(self) -> None:
        super().__init__()
        self._workers: dict[str, Callable[[Delivery], None]] = {}
        self._gateways: dict[str, Callable[[bytes], None]] = {}

    def work_on(self, queue: str, receive: Callable[[Delivery], None]) -> None:
        self._workers[queue] = receive

    def listen(self, gateway: str, receive: Callable[[bytes], None]) -> None:
        self._gateways[gateway] = receive

    async def send(self, queue: str, body: bytes) -> None:
        self._workers[queue](Delivery(body))

    async def send_to_gateway(self, gateway: str, body: bytes) -> None:
        if receive := self._gateways.get(gateway):
            asyncio.get_running_loop().call_soon(receive, body)

    async def broadcast(self, topic: str, body: bytes) -> None:
        if receive := self._subscribers.get(topic):
            receive(body)

    async def run(self) -> None:
        self.subscribed_at = asyncio.get_running_loop().time()
        await asyncio.Event().wait()
