"""A worker's answers, gathered into one message for each gateway."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Protocol

from shared.messages import Envelope, Notice, encode, pack

MESSAGE_BYTES = 4 << 20
"""Past this a message is split, to stay well under RabbitMQ's cap of 16 MiB."""


class GatewaySender(Protocol):
    async def send_to_gateway(self, gateway: str, body: bytes) -> None: ...


class ReplyBatch:
    def __init__(self, sender: GatewaySender) -> None:
        self._sender = sender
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

    async def send(self) -> None:
        await self._send_to({**self._notices, **self._batches})

    async def send_notices(self) -> None:
        """Like `send`, but no message is spent only on saying that batches were answered."""
        await self._send_to(self._notices)

    async def _send_to(self, gateways: Iterable[str]) -> None:
        for gateway in list(gateways):
            items: list[bytes] = []
            size = 0
            for item in self._notices.pop(gateway, ()):
                size += len(item)
                if size > MESSAGE_BYTES and items:
                    await self._sender.send_to_gateway(gateway, pack(items))
                    items, size = [], len(item)
                items.append(item)
            # Another task may have sent this gateway's meanwhile.
            if (batches := self._batches.pop(gateway, [])) or items:
                await self._sender.send_to_gateway(gateway, pack(items, batches=batches))
