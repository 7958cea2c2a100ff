"""A worker's answers, gathered into one message for each gateway."""

import time
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Raw

from shared.bus.base import Bus
from shared.messages import FORMAT, Envelope, Notice, encode

MESSAGE_BYTES = 4 << 20
"""Past this a message is split, to stay well under RabbitMQ's cap of 16 MiB."""


class ReplyBatch:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._notices: defaultdict[str, list[bytes]] = defaultdict(list)
        self._batches: defaultdict[str, list[int]] = defaultdict(list)

    def add(self, gateway: str, notice: Notice) -> None:
        self._notices[gateway].append(encode(notice))

    def add_encoded(self, notices: Iterable[tuple[str, bytes]]) -> None:
        for gateway, notice in notices:
            self._notices[gateway].append(notice)

    def answered(self, envelope: Envelope) -> None:
        """Free the place that this batch holds in its gateway's window."""
        if envelope.batches:
            self._batches[envelope.gateway] += envelope.batches

    def forget_answered(self) -> None:
        self._batches.clear()

    async def send(self) -> None:
        for gateway in {**self._notices, **self._batches}:
            items: list[Raw] = []
            size = 0
            for item in self._notices.pop(gateway, ()):
                size += len(item)
                if size > MESSAGE_BYTES and items:
                    await self._send(gateway, [], items)
                    items, size = [], len(item)
                items.append(Raw(item))
            # Another task may have sent this gateway's meanwhile.
            if (batches := self._batches.pop(gateway, [])) or items:
                await self._send(gateway, batches, items)

    async def _send(self, gateway: str, batches: list[int], items: list[Raw]) -> None:
        await self._bus.send_to_gateway(gateway, encode(Envelope(FORMAT, "", time.time(), batches, items)))
