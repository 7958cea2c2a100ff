"""What passes between Salas and a studio's backend: the server API's routes and documents, and webhooks."""

from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Raw

from salas import Player
from salas.engine.state import CloseReason, RoomState
from shared.accounts import HeldSeat
from shared.api import Body, FinishedMatch, Page, PlayerRecord, Season, SeasonResults, Time
from shared.messages import RoomId

MAX_SEATS = 1000
MAX_METADATA_BYTES = 2048
"""It is stored with each of its room's moves."""


class SeatRequest(Body, forbid_unknown_fields=True):
    """A seat for the user whose tokens have this subject."""

    subject: str | int
    name: str | None = None
    team: Annotated[int, Meta(ge=0, le=MAX_SEATS)] | None = None


class RoomRequest(Body, forbid_unknown_fields=True):
    """`options` go to the game's `on_create`, and `metadata` comes back in each of the room's webhooks.

    With `start: "present"`, the match waits until all its players have come.
    """

    game: str
    seats: Annotated[list[SeatRequest], Meta(min_length=1, max_length=MAX_SEATS)]
    options: dict[str, Any] | None = None
    mode: str | None = None
    metadata: Any = None
    start: str | None = None


class RoomName(Body):
    """What a player sends in `salas:resume`."""

    game: str
    code: str


class EventRequest(Body, forbid_unknown_fields=True):
    """An event for one of the game's `on_server` rules."""

    event: str
    payload: Any = None


class Member(Body):
    """A player. `id` names the seat to the rules. A guest or a bot has no `subject` and no `user`."""

    id: str
    subject: str | None
    user: str | None
    name: str
    bot: str | None
    team: int | None
    away: bool


class RankedMember(Member):
    """Rank 1 is first, and equal ranks tie."""

    rank: int


class ListedRoom(RoomName):
    """An open room."""

    phase: str
    mode: str | None
    metadata: Raw
    players: list[Member]


class RoomReport(ListedRoom):
    """`state` is the game's view for a spectator, so it has no secrets."""

    spectators: int
    state: Any


class BalanceRequest(Body, forbid_unknown_fields=True):
    """An amount below 0 is a debit. The `note` is kept in the ledger."""

    asset: str
    amount: int | float | str
    note: Annotated[str, Meta(max_length=200)] | None = None


class Balances(Body):
    """A user's balances by asset, without what they have in rooms."""

    items: dict[str, int]


class LedgerEntry(Body):
    """A change to a balance, and the `balance` after it. All but the backend's own name their room."""

    id: str
    at: Time
    asset: str
    amount: int
    balance: int
    reason: str
    note: str | None
    game: str | None
    code: str | None


class UserEventRequest(Body, forbid_unknown_fields=True):
    """An event for each of a user's connections."""

    event: str
    payload: Any = None


class SeasonRequest(Body, forbid_unknown_fields=True):
    """A season begins now, and ends the game's last."""

    game: str
    name: str | int


class UserData(Body):
    """All that Salas keeps of a user. A match's replay is in the read API, under its id."""

    user: str
    banned: bool
    record: PlayerRecord | None
    seasons: list[SeasonResults]
    rooms: list[HeldSeat]
    matches: list[FinishedMatch]
    balances: dict[str, int]
    ledger: list[LedgerEntry]


class MatchData(RoomName):
    """`id` is the match's in the read API."""

    id: str
    mode: str | None
    started_at: Time
    ended_at: Time
    reason: str
    rated: bool
    players: list[RankedMember]
    metadata: Raw


class NotificationData(RoomName):
    """What a rule passed to `room.notify`."""

    event: str
    payload: Raw
    players: list[Member]
    metadata: Raw


class ClosingData(RoomName):
    """Why the room has ended."""

    reason: CloseReason
    metadata: Raw


class MatchFinished(Body):
    """A webhook: a match has ended."""

    type: Literal["match.finished"]
    timestamp: Time
    data: MatchData


class RoomNotification(Body):
    """A webhook: a rule has something to tell these players."""

    type: Literal["room.notification"]
    timestamp: Time
    data: NotificationData


class RoomClosed(Body):
    """A webhook: a room has ended."""

    type: Literal["room.closed"]
    timestamp: Time
    data: ClosingData


WEBHOOKS = {"match.finished": MatchFinished, "room.notification": RoomNotification, "room.closed": RoomClosed}


class ServerRoute(NamedTuple):
    name: str
    method: str
    path: str
    summary: str
    status: int = 204
    request: Any = None
    response: Any = None
    takes_idempotency_key: bool = False
    query: tuple[str, ...] = ()


_ROOM = "/server/rooms/{game}/{code}"
_USER = "/server/users/{account}"

SERVER_ROUTES = (
    ServerRoute(
        "create_room",
        "POST",
        "/server/rooms",
        "Open a room with reserved seats",
        201,
        RoomRequest,
        RoomName,
        True,
    ),
    ServerRoute(
        "list_rooms",
        "GET",
        "/server/rooms",
        "All open rooms",
        200,
        response=Page[ListedRoom],
        query=("game", "cursor", "limit"),
    ),
    ServerRoute("read_room", "GET", _ROOM, "A room's players and public state", 200, response=RoomReport),
    ServerRoute("close_room", "DELETE", _ROOM, "Close a room, and tell its players"),
    ServerRoute(
        "send_event",
        "POST",
        f"{_ROOM}/events",
        "Run one of a game's rules",
        request=EventRequest,
        takes_idempotency_key=True,
    ),
    ServerRoute("ban", "PUT", f"{_USER}/ban", "Disconnect a user everywhere, and refuse them from now on"),
    ServerRoute("unban", "DELETE", f"{_USER}/ban", "Lift a ban"),
    ServerRoute("export", "GET", _USER, "All that is kept of a user", 200, response=UserData),
    ServerRoute("erase", "DELETE", _USER, "Erase a user from history, ratings, replays and the ledger"),
    ServerRoute(
        "send_to_user",
        "POST",
        f"{_USER}/events",
        "Send an event to all of a user's connections",
        request=UserEventRequest,
        takes_idempotency_key=True,
    ),
    ServerRoute("balances", "GET", f"{_USER}/balances", "A user's balances", 200, response=Balances),
    ServerRoute(
        "change_balance",
        "POST",
        f"{_USER}/balances",
        "Credit or debit a user",
        200,
        BalanceRequest,
        Balances,
        True,
    ),
    ServerRoute(
        "ledger",
        "GET",
        f"{_USER}/ledger",
        "The changes to a user's balances, newest first",
        200,
        response=Page[LedgerEntry],
        query=("cursor", "limit"),
    ),
    ServerRoute(
        "begin_season",
        "POST",
        "/server/seasons",
        "Begin a season, with a fresh leaderboard",
        201,
        SeasonRequest,
        Season,
    ),
)


def listed_room(room: RoomId, state: RoomState, phase: str) -> ListedRoom:
    players = [member(seat.player) for seat in state.seats if not seat.spectator]
    return ListedRoom(*room, phase, state.mode or None, Raw(state.metadata or b"null"), players)


def member(player: Player) -> Member:
    return Member(
        player.id,
        player.subject or None,
        player.user or None,
        player.name,
        player.bot or None,
        player.team,
        player.away,
    )
