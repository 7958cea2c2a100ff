"""A client, as the rest of the gateway sees it, whatever transport it came by."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Handshake:
    address: str
    browser: bool
    can_recover: bool
    auth: Mapping[str, object]
    namespace: str = "/"


class Peer(Protocol):
    def accept(self, socket_id: str, pid: str | None) -> None:
        """Tell the client that it is connected. With a `pid`, it will try to recover after a drop."""

    def event(self, text: bytes, offset: bytes | None) -> bytes:
        """The frame for an event."""

    def ack(self, callback: int, text: bytes) -> bytes:
        """The frame that answers a callback."""

    def send(self, frames: list[bytes]) -> None: ...

    def send_with_receipt(self, frames: list[bytes], received: Callable[[], None]) -> None:
        """Call back once the client has shown that it has these, and all before them. It may never do so."""

    def close(self) -> None:
        """Close the transport, which a client takes as its cue to reconnect."""
