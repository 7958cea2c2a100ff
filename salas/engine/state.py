"""A room as the rules know it, and what running a rule produces.

These are stored, as arrays: a new field goes last and has a default.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from random import Random
from typing import Literal

import msgspec
from msgspec import Struct

from salas.values import Player

Feature = Literal[
    "identity", "quick_match", "lobby", "bots", "rematch", "resign", "spectators", "history", "api"
]


MAX_DEPARTED = 32
RESERVED_EVENTS = frozenset({"connect", "connect_error", "disconnect", "disconnecting"})
"""A client that is sent one of these drops its connection."""


class Seat(Struct, frozen=True, array_like=True, gc=False):
    number: int
    """Never used twice under one code, so an event's audience cannot come to mean someone else."""
    player: Player
    spectator: bool = False


class RoomState(Struct, array_like=True, gc=False):
    state: bytes = b""
    """The game's state as MessagePack. Empty while there is no room."""
    phase: str = ""
    seats: tuple[Seat, ...] = ()
    next_seat: int = 0
    timers: dict[str, int] = {}
    """When each timer is due, in milliseconds, under `name` or `name/key`."""
    listing: bytes = b""
    """What the lobby shows of the room, as JSON. Empty unless it is listed."""
    pinned_bytes: int = 0
    started: int = 0
    rematch: dict[str, bool] = {}
    """The players of the match just finished, and whether each wants another."""
    paired: bool = False
    """Quick match filled the room, and its first match has not started."""
    departed: tuple[Player, ...] = ()
    """The latest players to leave since the match started, so that it can still rank them."""

    @property
    def size(self) -> int:
        return len(self.state) + self.pinned_bytes

    def unseat(self, seat: Seat) -> None:
        self.seats = tuple(other for other in self.seats if other is not seat)
        if not seat.spectator:
            self.departed = (*self.departed, seat.player)[-MAX_DEPARTED:]


class ServerEvent(Struct, array_like=True, gc=False, omit_defaults=True):
    """Something for clients to receive."""

    to: list[int]
    """Seat numbers."""
    text: bytes
    """A JSON array: the event's name and payload, or only the payload of an ack."""
    ack: tuple[str, int] | None = None
    """The connection and the callback that this answers."""
    dismissal: str = ""
    """If set, there is no text: these seats end here, for this reason."""


class Standing(Struct, frozen=True):
    player: Player
    rank: int


class Result(Struct, frozen=True):
    standings: list[Standing]
    reason: str
    replay: bytes
    started: int
    rated: bool


@dataclass(frozen=True)
class EngineConfig:
    """The operator's choices, as far as rules are concerned."""

    random: Random
    settings: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    disabled: frozenset[Feature] = frozenset()
    max_text_length: int = 500
    max_name_length: int = 64
    max_room_bytes: int = 2 << 20
    max_spectators: int = 100


class PinsNeeded(BaseException):
    """A rule wants the pinned events, which were not loaded. The caller loads them and runs it all again."""


NOTHING = msgspec.UNSET
_encode = msgspec.json.Encoder().encode


def event_text(event: str, payload: object = NOTHING) -> bytes:
    if event in RESERVED_EVENTS:
        raise ValueError(f"the event name {event!r} is reserved")
    return _encode((event,) if payload is NOTHING else (event, payload))


def refusal_text(
    error_event: str | None, code: str, message: str, *, has_callback: bool
) -> tuple[bytes, bool]:
    """How a refusal reads on the wire, and whether it is the answer to the sender's callback."""
    if error_event:
        return event_text(error_event, message), False
    if has_callback:
        return _encode(({"success": False, "message": message},)), True
    return event_text("salas:error", {"code": code, "message": message}), False
