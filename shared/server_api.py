"""What passes between Salas and a studio's backend: the server API's routes and documents, and webhooks."""

from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Raw

from salas import Player
from shared.api import Body, Time

MAX_SEATS = 1000


class SeatRequest(Body, forbid_unknown_fields=True):
    """A seat for the user whose tokens have this subject."""

    subject: str | int
    name: str | None = None
    team: Annotated[int, Meta(ge=0, le=MAX_SEATS)] | None = None


class RoomRequest(Body, forbid_unknown_fields=True):
    """`options` go to the game's `on_create`."""

    game: str
    seats: Annotated[list[SeatRequest], Meta(min_length=1, max_length=MAX_SEATS)]
    options: dict[str, Any] | None = None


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


class RoomReport(RoomName):
    """`state` is the game's view for a spectator, so it has no secrets."""

    phase: str
    players: list[Member]
    spectators: int
    state: Any


class MatchData(RoomName):
    """`id` is the match's in the read API."""

    id: str
    mode: str | None
    started_at: Time
    ended_at: Time
    reason: str
    rated: bool
    players: list[RankedMember]


class NotificationData(RoomName):
    """What a rule passed to `room.notify`."""

    event: str
    payload: Raw
    players: list[Member]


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


WEBHOOKS = {"match.finished": MatchFinished, "room.notification": RoomNotification}


class ServerRoute(NamedTuple):
    name: str
    method: str
    path: str
    summary: str
    status: int = 204
    request: Any = None
    response: Any = None
    takes_idempotency_key: bool = False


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
    ServerRoute("erase", "DELETE", _USER, "Erase a user from history, ratings and replays"),
)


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
