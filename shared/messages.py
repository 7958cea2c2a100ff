"""All that travels on the bus.

Messages are MessagePack arrays. Any change takes a new `FORMAT`, and a process ignores those of another. Only
a `Commit` is also stored, so a new field of that goes last and has a default.
"""

import time
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import structlog
from msgspec import Raw, Struct

from salas import Player
from salas.engine.reservations import Reservation
from salas.engine.state import Callback, RoomState, ServerEvent, View
from shared.actions import Action

FORMAT = 7
MESSAGE_BYTES = 1 << 20
"""Past this a message is split, to stay well under RabbitMQ's cap of 16 MiB."""

log = structlog.get_logger()
encode = msgspec.msgpack.Encoder().encode


class RoomId(NamedTuple):
    game: str
    code: str

    def __str__(self) -> str:
        return f"{self.game}:{self.code}"

    @classmethod
    def parse(cls, text: str) -> "RoomId":
        game, _, code = text.partition(":")
        return cls(game, code)


class ArrayStruct(Struct, array_like=True, gc=False):
    pass


class Envelope(ArrayStruct):
    """One message on the bus. With no items it is a heartbeat."""

    format: int
    gateway: str
    """The gateway that sent it, if one did."""
    sent: float
    items: list[Raw]
    ends_outage: bool = True
    """False if it does not show that players can reach its gateway."""


class Position(Struct, frozen=True, array_like=True, gc=False):
    """A place in a room's history: just after this commit."""

    number: int
    id: int


class Table(ArrayStruct):
    """For the console: the players' seats as of a commit, and each event in it with its sender's seat."""

    seats: list[int]
    acts: list[tuple[int, str]]


class Commit(ArrayStruct):
    """In the log, an empty event holds the place of each view."""

    number: int
    id: int
    parent: int
    events: list[ServerEvent]
    at: int = 0
    """By the room's clock, as is every time in a message that is a whole number."""
    table: Table | None = None


# To the rooms service


class ClientEvent(ArrayStruct):
    """An event as a client sent it."""

    name: str
    payload: bytes
    ack: int | None

    def callback(self, connection: str) -> Callback | None:
        return None if self.ack is None else (connection, self.ack)


class Send(Struct):
    """The payload of `SEND` or `ENTER`, which wrap an event so that it takes effect exactly once."""

    client: Annotated[str, msgspec.Meta(min_length=1, max_length=32)]
    number: Annotated[int, msgspec.Meta(ge=1, le=2**53)]
    event: str
    room: str = ""
    """`GAME:CODE`, since a repeat may find its connection in another room. An entry event names none."""
    payload: Raw = Raw(b"null")
    after: int = 0
    """The number of an earlier send that was still unanswered, and that this one must not overtake."""
    expect: dict[str, object] | None = None
    """Fields that the `state` of the sender's view must still have."""


class RoomCommand(ArrayStruct):
    game: str
    code: str


class NumberedCommand(RoomCommand):
    """A command that its gateway sends until it is answered, and that takes effect once."""

    connection: str
    number: int


class Join(NumberedCommand, tag=1):
    player: Player
    event: ClientEvent
    room: Literal["new", "existing", "any"]
    recovery: bool
    test: bool
    if_missing: str = "no_room"
    """The refusal if the room has to exist and does not."""
    issued: float = 0
    """As in `Resume`, for a user who takes their seat back."""
    send: tuple[str, int] | None = None
    """The sender and the number, if a client has numbered this entry in order to repeat it."""
    address: str = ""
    """With the player's user, it answers for the memory of a room that this opens."""


class HandleEvents(NumberedCommand, tag=2):
    events: list[ClientEvent]
    """Numbered consecutively, so that the last has the command's number."""
    seen: int = 0
    """The last commit that the gateway has of this room. It tells a worker that its cache is behind."""
    delivered: int = 0
    """The client will never ask for the commits up to this one, so the log need not keep them for it."""
    sent: int = 0
    """Since when its first event has been kept waiting, if the gateway can tell."""
    late: tuple[int, int] | None = None
    """From when until when an event of the room was overdue, since the connection's last command."""
    trace: str = ""


class Leave(NumberedCommand, tag=3):
    seat: int
    dropped: bool
    """The player did not mean to go."""
    for_good: bool = False
    """The player gives the seat up, even in a game that would keep it."""
    sent_away: bool = False
    """It was the gateway that closed the connection, because it is stopping or is cut off."""


class Resume(NumberedCommand, tag=4):
    player: str
    position: Position | None
    """None resumes from the moment of joining."""
    issued: float = 0
    """By its gateway's clock. One that was held up must not take the seat from the client's next try."""
    sealed: bytes = b""
    """In place of `position`, which the gateway cannot read before it has been given the key."""


class FetchLog(RoomCommand, tag=5):
    """Asks for the commits after `position`."""

    connection: str
    seat: int
    position: Position
    is_first: bool = False
    """The client has just come back, and is owed a view even if it has missed nothing."""


class Wake(RoomCommand, tag=6):
    """Something in the room may be due. The room's own timers decide what, so a stale one does nothing."""


class OperatorCommand(RoomCommand):
    action: Action | None = None
    """The commit lists it."""
    next_seat: int = 0
    """The room's, when the operator asked."""

    def is_for(self, room: RoomState) -> bool:
        """A room that has since opened under the same code numbers its seats on from the last one's."""
        return room.exists and (not self.next_seat or any(s.number < self.next_seat for s in room.seats))


class Close(OperatorCommand, tag=7):
    """An operator closes the room."""


class Release(OperatorCommand, tag=12):
    """An operator has the room's failures forgotten."""


# From a studio's backend. In these, `connection` names the HTTP request.


class OpenRoom(NumberedCommand, tag=8):
    reservation: Reservation


class HandleServerEvent(NumberedCommand, tag=9):
    name: str
    payload: bytes


class ReadRoom(NumberedCommand, tag=10):
    pass


class CloseRoom(NumberedCommand, tag=11):
    pass


class Decline(NumberedCommand, tag=13):
    """A user will not take their reserved seat. It travels as a backend's request does."""

    user: str


# From the services that work on outboxes. Each is repeated for as long as its entry is there.


class TaskDone(RoomCommand, tag=14):
    id: str
    result: bytes = b""
    error: tuple[str, str] | None = None
    """A message and a cause."""
    trace: str = ""


class Settled(RoomCommand, tag=15):
    escrow: str
    last: str
    """The last movement that the ledger has settled."""
    accepted: list[str]
    is_void: bool
    """The ledger has paid the escrow out."""


BackendCommand = OpenRoom | HandleServerEvent | ReadRoom | CloseRoom | Decline
Command = (
    Join
    | HandleEvents
    | Leave
    | Resume
    | FetchLog
    | Wake
    | Close
    | Release
    | BackendCommand
    | TaskDone
    | Settled
)


# To the matchmaker


class Request(ArrayStruct):
    id: int


class Find(Request, tag=20):
    game: str
    test: bool
    exclude: list[str]


class Ticket(Request, tag=21):
    """A wait for a quick match. Its gateway repeats it until it is paired, so nothing else need keep it."""

    game: str
    test: bool
    ticket: str
    holder: str
    """A user's id, or a guest's player id. A holder has one ticket, the newest."""
    user: str
    issued: float
    cancel: bool = False
    mode: str = ""
    party: str = ""
    party_size: int = 1
    waited_ms: int = 0
    """For a player who returns to the queue."""
    interval_ms: int = 0
    """The longest that its gateway will wait before it repeats it."""
    rating: int | None = None
    """Once a matchmaker has looked it up."""


class Query(Request, tag=22):
    """Something to read or change outside any room, such as a page of history or a ban."""

    name: str
    parameters: dict[str, str]


Question = Find | Ticket | Query


# To a gateway


class Answer(ArrayStruct):
    connection: str
    number: int


class Done(Answer, tag=40):
    pass


class Seated(Answer, tag=41):
    seat: int
    since: Position
    at: int
    created: bool = False
    key: bytes = b""
    """Set if the client's offsets are to be sealed."""


class Refused(Answer, tag=42):
    code: str
    message: str


class Report(Answer, tag=48):
    """The answer to `ReadRoom`."""

    body: bytes


SEND = "salas:send"
ENTER = "salas:enter"
"""As `SEND`, for an event that leads into a room."""
CONFIRM = "salas:confirm"
"""The gateway puts this among a client's events. Its payload is a deadline that the room has asked about."""
TAKEN = "salas:taken"
"""A refusal for the gateway alone: draw another code."""
OVERTAKEN = "salas:overtaken"
"""Another: a later resume holds the seat."""


class Update(ArrayStruct, tag=43):
    """Where a room's history stands, with the commit that took it there if that has just been made."""

    game: str
    code: str
    listeners: list[tuple[str, int, int]]
    """Connections of this gateway, each with its seat and the number of a `HandleEvents` now done, or 0."""
    head: Position
    commit: Commit | None
    """With several listeners, a part of a view is empty if it is the same as in the view before."""
    at: int
    due: int = 0
    """When the room is next woken, and so will be heard again."""
    to_confirm: dict[str, int] | None = None
    """By connection, a deadline that is due."""


class LogPage(ArrayStruct, tag=44):
    """The answer to `FetchLog`: a page of the log, or None if the log does not continue from there."""

    request: FetchLog
    commits: list[Commit] | None
    head: Position
    lost: Literal["", "room", "commits", "trimmed"] = ""
    """Why: Redis has lost the whole room or its latest commits, or the client must start from a view."""
    view: View | None = None
    """As of `head`, if the client has missed one."""


class Unseated(ArrayStruct, tag=45):
    """The connection does not hold this seat: it has expired, or another connection has resumed it."""

    game: str
    code: str
    connection: str
    number: int
    """The connection's last command that the room knew of: a seat entered after it is not meant."""
    displaced: bool = False
    gone: bool = False
    """Redis has no trace of the room."""


class CatchUp(ArrayStruct, tag=46):
    """Any room may differ from what the gateway knows: Redis has lost writes, or a link has had a gap."""

    id: int
    """Tells one cause from another."""


class Invitation(ArrayStruct, tag=49):
    """How to open a direct stream to a rooms worker, and where to send commands then."""

    queue: str
    host: str
    port: int
    secret: bytes
    certificate: bytes
    """Empty if the stream is not encrypted."""


class Overloaded(ArrayStruct, tag=47):
    """This game's commands have to wait for the worker's time, so the gateway should send fewer at once."""

    game: str


class WrongClock(ArrayStruct, tag=50):
    """An envelope's time was far from that of the worker and of Redis."""

    sent: float
    behind: float


class Reply(ArrayStruct):
    id: int


class Offer(Reply, tag=60):
    code: str | None


class Pairing(Reply, tag=61):
    status: Literal["waiting", "paired", "ended"]
    """`ended`: cancelled, or replaced by a newer ticket of the same holder."""
    code: str = ""
    placement: bytes = b"null"
    """For the room."""
    ticket: str = ""
    """A pairing is also sent unasked, with the id 0, as soon as it is made."""
    rating: int | None = None
    retry_ms: int | None = None
    """When time alone could give a waiting ticket a table."""
    refusal: str = ""


class Document(Reply, tag=62):
    status: int
    body: bytes


RoomNotice = Update | Done | Seated | Refused | Report | LogPage | Unseated
"""The commonest first, since `isinstance` tries them in order."""
Notice = RoomNotice | CatchUp | Invitation | Overloaded | WrongClock | Offer | Pairing | Document

_decode_envelope = msgspec.msgpack.Decoder(Envelope).decode
decode_commit = msgspec.msgpack.Decoder(Commit).decode
decode_send = msgspec.json.Decoder(Send).decode
COMMANDS = msgspec.msgpack.Decoder(Command)
QUESTIONS = msgspec.msgpack.Decoder(Question)
NOTICES = msgspec.msgpack.Decoder(Notice)


def pack(items: Sequence[bytes] = (), *, gateway: str = "", ends_outage: bool = True) -> bytes:
    """An envelope, ready to be sent, of items that are already encoded."""
    return encode(Envelope(FORMAT, gateway, time.time(), list(map(Raw, items)), ends_outage))


def pack_all(items: Sequence[bytes], gateway: str = "") -> Iterator[bytes]:
    """As many envelopes as these items need."""
    start = size = 0
    for end, item in enumerate(items if sum(map(len, items)) > MESSAGE_BYTES else ()):
        size += len(item)
        if size > MESSAGE_BYTES and end > start:
            yield pack(items[start:end], gateway=gateway)
            start, size = end, len(item)
    if items:
        yield pack(items[start:], gateway=gateway)


def open_envelope(body: bytes) -> Envelope | None:
    try:
        envelope = _decode_envelope(body)
    except msgspec.DecodeError:
        envelope = None
    if envelope is None or envelope.format != FORMAT:
        log.warning("ignored a message in an unknown format")
        return None
    return envelope


def items(envelope: Envelope, decoder: msgspec.msgpack.Decoder[Any]) -> Iterator[Any]:
    for item in envelope.items:
        try:
            yield decoder.decode(item)
        except msgspec.DecodeError:
            log.warning("ignored an item of an unknown kind")
