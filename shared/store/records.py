"""What is stored for a room. These are MessagePack arrays: a new field goes last and has a default.

Any other change needs a new `FORMAT`, which must be readable one release before it is written.
"""

import msgspec

from salas.engine.state import Result, RoomState
from shared.messages import ArrayStruct, Position

FORMAT = 1
EXTENDED_FORMAT = 2
"""The same layout, for a room that relies on fields which a release that knows only format 1 would drop."""


class LastSend(ArrayStruct):
    number: int
    answer: bytes
    """As JSON."""
    is_refusal: bool


class SeatBinding(ArrayStruct):
    """Ties a seat to its connection. If the game ends the seat, the binding stays until the player knows."""

    seat: int
    player: str
    gateway: str
    connection: str
    """Empty once the connection has said that it is gone."""
    last_command: int
    """The connection's last command that took effect."""
    since: Position
    recovery: bool
    expires: int = 0
    """When the seat ends, if its player is away."""
    resumed: float = 0
    """When the latest resume was issued."""
    delivered: int = 0
    """The player is known to have all commits up to this one."""
    resumable: bool = False
    """The user will take the seat back with `salas:resume` after a drop."""
    sends: dict[str, LastSend] | None = None
    """For each client that has used `salas:send` in this seat: its latest."""
    failures: tuple[int, ...] = ()
    """When this player's own events ran past their budget, or ended their process."""


class DedupEntry(ArrayStruct):
    """What a room remembers of a connection that holds no seat, so that no command of it runs twice."""

    last_command: int
    expires: int
    refusal: tuple[str, str] | None = None
    is_backend: bool = False
    fingerprint: bytes = b""
    """Of a backend's event, to tell a repeat from another event under the same idempotency key."""


class Log(ArrayStruct):
    """The extent of a room's log."""

    head: Position = Position(0, 0)
    trimmed: int = 0
    """Entries up to this number are gone."""
    size: int = 0
    checkpoints: list[tuple[int, int, int]] = msgspec.field(default_factory=list)
    """Now and then the time, the head's number and the size, so as to trim without reading."""


class Record(ArrayStruct):
    format: int = FORMAT
    version: int = 0
    state: RoomState = msgspec.field(default_factory=RoomState)
    bindings: list[SeatBinding] = msgspec.field(default_factory=list)
    dedup: dict[str, DedupEntry] = msgspec.field(default_factory=dict)
    log: Log = msgspec.field(default_factory=Log)
    pins: int = 0
    """How many fields hold pinned events."""
    due: int = 0
    """The room's score in the index of deadlines."""
    idle_at: int = 0
    listed_at: int = 0
    """When it was first offered to strangers. It keeps its place in the lobby while its host is away."""
    in_lobby: bool = False
    test: bool = False
    """It belongs to the load tester."""
    acted_at: int = 0
    """When a player last did anything."""
    grace_until: int = 0
    """Until then no deadline costs a turn, because a player is just back from a gateway that was silent."""
    failures: tuple[int, ...] = ()
    """When its rules last failed in a way that counts towards its quarantine."""
    unknown_since: int = 0
    """Since when it has met only workers that do not know its game, or a timer that is due."""
    has_indexed_users: bool = False
    opened_by: str = ""
    """The request with which a backend opened it."""
    has_indexed_names: bool = False


class Match(msgspec.Struct):
    """An entry of the outbox."""

    format: int
    id: str
    game: str
    ended: int
    result: Result


class Webhook(ArrayStruct):
    """A message that waits to be delivered to the studio's backend."""

    format: int
    id: str
    created: int
    body: bytes


class UnknownFormat(Exception):
    """A newer release wrote this, or sent it. It is left for a newer process."""


_decode_record = msgspec.msgpack.Decoder(Record).decode


def decode_record(stored: bytes) -> Record:
    try:
        record = _decode_record(stored)
    except msgspec.DecodeError:
        raise UnknownFormat from None
    if not FORMAT <= record.format <= EXTENDED_FORMAT:
        raise UnknownFormat
    return record


def decode_webhook(stored: bytes) -> Webhook | None:
    """None for one that is left for a newer release."""
    try:
        webhook = msgspec.msgpack.decode(stored, type=Webhook)
    except msgspec.DecodeError:
        return None
    return webhook if webhook.format == FORMAT else None
