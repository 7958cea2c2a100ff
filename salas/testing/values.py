"""What the test kit's server holds, and what it hands to a test."""

from dataclasses import dataclass, field
from typing import Any

from salas.engine import binary, views
from salas.engine.routing import QuickMatch
from salas.engine.state import Callback, Parts, RoomState, View
from salas.values import Player

ACK = "(ack)"
"""The name under which an ack stands among a client's events."""

Received = tuple[Any, ...]
"""`(event, payload)`, or `(event,)` if there was no payload."""


@dataclass(frozen=True)
class Match:
    """What a rule passed to `Room.finish_match`."""

    ranks: dict[str, int]
    reason: str
    replay: Any
    rated: bool


@dataclass(frozen=True)
class Notification:
    """What a rule passed to `Room.notify`."""

    to: list[str]
    event: str
    payload: Any


@dataclass(frozen=True)
class Task:
    """What a rule passed to `Room.start_task`. A bot's is named `salas:bot`, with its player's id as key."""

    code: str
    name: str
    key: str
    payload: Any


@dataclass(frozen=True)
class ClosedRoom:
    code: str
    reason: str


@dataclass(eq=False)
class Connection:
    player: Player
    code: str | None = None
    seat: int = -1
    dropped: bool = False
    seen: int = 0
    """The room's revision when the connection dropped."""
    away_until: int = 0
    """When its seat ends, while it is away."""
    search: tuple[QuickMatch, int] | None = None
    """Its quick match and when it asked, with which it queues again if that is called off."""
    events: list[Received] = field(default_factory=list)
    missed: list[Received] = field(default_factory=list)
    views: list[Any] = field(default_factory=list)
    """Every view that it could have asked for."""

    shown: Parts = ()
    """The view that it was last sent."""

    def show(self, view: View) -> None:
        """Views are not replayed, so one that has dropped gets none."""
        if not self.dropped and (view.is_whole or view.parts != self.shown):
            self.shown = view.parts
            self.receive(views.whole_text(view.parts), is_ack=False)

    def tell(self, *event: object) -> None:
        (self.missed if self.dropped else self.events).append(event)

    def acknowledge(self, ack: Callback | None) -> None:
        if ack:
            self.tell(ACK, None)

    def receive(self, text: bytes, *, is_ack: bool) -> None:
        self.tell(*([ACK] if is_ack else []), *binary.decode(text))


@dataclass
class StoredRoom:
    state: RoomState = field(default_factory=RoomState)
    revision: int = 0
    pinned: list[bytes] | None = field(default_factory=list)
    connections: dict[int, Connection] = field(default_factory=dict)
    """By seat."""
