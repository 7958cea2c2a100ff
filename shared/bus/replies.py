"""A worker's answers, gathered into one message for each gateway."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Protocol

from shared.messages import Notice, encode, pack_all


class GatewaySender(Protocol):
    async def send_to_gateway(self, gateway: str, body: bytes) -> None: ...


class ReplyBatch:
    def __init__(self, sender: GatewaySender) -> None:
        self._sender = sender
        self._notices: defaultdict[str, list[bytes]] = defaultdict(list)

    def add(self, gateway: str, notice: Notice) -> None:
        self._notices[gateway].append(encode(notice))

    def add_encoded(self, notices: Iterable[tuple[str, bytes]]) -> None:
        for gateway, notice in notices:
            self._notices[gateway].append(notice)

    async def send(self) -> None:
        for gateway in list(self._notices):
            # Another task may have sent this gateway's meanwhile.
            for body in pack_all(self._notices.pop(gateway, ())):
                await self._sender.send_to_gateway(gateway, body)
