"""What is stored for a room. These are MessagePack arrays: a new field goes last and has a default.

Any other change to a room needs a new `ROOM_FORMAT`, and a step in `conversion`.
"""

import contextlib
from typing import TypeVar

import msgspec

from salas.engine.escrow import Statement
from salas.engine.state import Result, RoomState, Task
from shared.messages import ArrayStruct, Position, RoomId
from shared.store import conversion

ROOM_FORMAT = 3
FORMAT = 1
"""That of all that waits in an outbox."""
ESCROW_FIELD = "f"
"""The field of a room's hash that names its escrow, so that the ledger can tell if the room has expired."""

STRANGER, BACKEND = -1, -2


class SeatBinding(ArrayStruct):
    """Ties a seat to its connection. If the game ends the seat, the binding stays until the player knows."""

    seat: int
    player: str
    since: Position
    recovery: bool
    gateway: str = ""
    connection: str = ""
    """Empty once the connection has said that it is gone."""
    expires: int = 0
    """When the seat ends, if its player is away."""
    attached: float = 0
    """When its player last asked to have it back, by a gateway's clock."""
    delivered: int = 0
    """The player is known to have all commits up to this one."""
    confirmed: int = 0
    """All that the player sent before this time has taken effect."""
    awaited_since: int = 0
    awaited_until: int = 0
    """Set while the room waits for a player whom Salas has lost."""
    failures: tuple[int, ...] = ()
    """When this player's own events ran past their budget, or ended their process."""
    viewed: int = 0
    """The last commit in which this player asked for a view."""


class LastCommand(ArrayStruct):
    """What a room remembers of a sender, so that no command of it runs twice."""

    number: int
    refusal: tuple[str, str] | None = None
    """A code and a message."""
    answer: bytes = b""
    """For a send, as JSON. For a backend's event, a digest of that event."""
    owner: int = STRANGER
    """The seat of a client, or `BACKEND`."""
    expires: int = 0


class Log(ArrayStruct):
    """The extent of a room's log."""

    head: Position = Position(0, 0)
    trimmed: int = 0
    """Entries up to this number are gone."""
    size: int = 0
    checkpoints: list[tuple[int, int, int]] = msgspec.field(default_factory=list)
    """Now and then the time, the head's number and the size, so as to trim without reading."""
    at: int = 0
    """When the last entry was added."""


class Unshown(ArrayStruct):
    """A large table has changed since all its players were last sent their views."""

    room: bytes
    """The `RoomState` that they were shown."""
    due: int
    compared_at: int = 0
    ahead: set[int] = msgspec.field(default_factory=set)
    """The seats that have been sent a view since."""


class Journal(ArrayStruct):
    id: str
    length: int = 0
    size: int = 0
    is_full: bool = False


class Record(ArrayStruct):
    format: int = ROOM_FORMAT
    version: int = 0
    state: RoomState = msgspec.field(default_factory=RoomState)
    bindings: list[SeatBinding] = msgspec.field(default_factory=list)
    last_commands: dict[str, LastCommand] = msgspec.field(default_factory=dict)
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
    failures: tuple[int, ...] = ()
    """When its rules last failed in a way that counts towards its quarantine."""
    unknown_since: int = 0
    """Since when it has met only workers that do not know its game, or a timer that is due."""
    has_indexed_names: bool = False
    downtime: int = 0
    """The deployment's, as of the last commit."""
    given_back: tuple[tuple[int, int], ...] = ()
    """The latest spans of time by which its deadlines were put off."""
    grace_at: int = 0
    """When its deadlines were last given a grace."""
    unshown: Unshown | None = None
    sleeps_on: tuple[str, ...] = ()
    """The gateways under which it is in the index of sleeping rooms."""
    holders: tuple[str, ...] = ()
    """The address and the user that opened it, as `memory.holders` names them."""
    charged: int = 0
    """The bytes that are counted against those."""
    opened_at: int = 0
    journal: Journal | None = None


class Match(msgspec.Struct):
    """An entry of the outbox."""

    format: int
    id: str
    game: str
    ended: int
    result: Result
    journal: Journal | None = None


class Webhook(ArrayStruct):
    """A message that waits to be delivered to the studio's backend."""

    format: int
    id: str
    created: int
    body: bytes
    trace: str = ""


class QueuedTask(ArrayStruct):
    format: int
    code: str
    version: int
    """That of the game which started it."""
    created: int
    task: Task
    trace: str = ""


class QueuedStatement(ArrayStruct):
    format: int
    statement: Statement


W = TypeVar("W", Webhook, QueuedTask, QueuedStatement)


class UnknownFormat(Exception):
    """A newer release wrote this, or sent it. It is left for a newer process."""


_decode_record = msgspec.msgpack.Decoder(Record).decode


def decode_record(stored: bytes) -> Record:
    try:
        if (record := _decode_record(stored)).format == ROOM_FORMAT:
            return record
    except msgspec.DecodeError:
        pass  # Every move comes this way, and `suppress` would cost it three calls.
    with contextlib.suppress(msgspec.DecodeError):
        if (fields := msgspec.msgpack.decode(stored, type=list))[0] in (1, 2):
            return msgspec.convert(conversion.to_format_3(fields), Record)
    raise UnknownFormat


def decode_work(stored: bytes, kind: type[W]) -> W | None:
    """None for what is left for a newer release."""
    try:
        work = msgspec.msgpack.decode(stored, type=kind)
    except msgspec.DecodeError:
        return None
    return work if work.format == FORMAT else None


def escrow_entry(escrow: str, room: RoomId) -> str:
    """The name of a statement in its outbox."""
    return f"{escrow} {room}"
