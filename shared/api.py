"""The read API's routes and documents. Gateways describe them, and matchmakers fill them in."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct

from salas.engine.config import Feature

T = TypeVar("T")

ALL_TIME = "all"
"""In place of a season's name."""
MAX_SEASON_LENGTH = 64
BAD_CURSOR = "`cursor` must be the `next` of a page of this list"

Time = Annotated[datetime, Meta(tz=True)]


class Body(Struct, rename="camel", omit_defaults=True):
    pass


class Page(Body, Generic[T]):
    """Part of a list. `next` is the cursor of the following part, or null at the end."""

    items: list[T]
    next: str | None


class GameOffer(Body):
    """A game, and what it offers on this server."""

    name: str
    namespace: str
    quick_match: bool
    bots: list[str]
    spectators: bool
    rematch: bool
    resign: bool
    invitations: bool
    modes: list[str] = []


class Games(Page[GameOffer]):
    """All the games, the features that are switched on, and whether players need a token."""

    features: list[Feature]
    needs_token: bool


class OpenRoom(Body):
    """A public room that waits for players. `host` is a nickname, and `details` are the game's own."""

    game: str
    code: str
    host: str
    players: int
    opened_at: Time
    details: dict[str, Any]


class RoomStatus(Body):
    """What the holder of a room's code may know without entering it."""

    game: str
    code: str
    phase: str
    players: int


class Participant(Body):
    """`user` is null for a guest or a bot, and `bot` is a bot's level. Rank 1 is first; equal ranks tie.

    `name` is the one that they played under, and `latestName` the one that they have now, if it differs.
    """

    user: str | None
    name: str
    bot: str | None
    rank: int
    team: int | None = None
    latest_name: str | None = None


class FinishedMatch(Body):
    """A match that has ended. `reason` is the game's own word for how."""

    id: str
    game: str
    started_at: Time
    ended_at: Time
    reason: str
    rated: bool
    players: list[Participant]
    mode: str = ""


class ReplayedMatch(FinishedMatch, kw_only=True):
    """A match with its moves, in the game's own format."""

    replay: Any


class Results(Body):
    """Counts of a player's matches."""

    played: int
    won: int
    drawn: int
    lost: int


class Statistics(Results):
    """A player's results in one game. `rating` is null until a rated match."""

    rating: int | None
    against_bots: Results | None = None


class PlayerRecord(Body):
    """A player's latest nickname, and statistics by game."""

    user: str
    name: str
    games: dict[str, Statistics]


class HeadToHead(Body):
    """By game, how `user` has placed against `rival` in the matches that are kept."""

    user: str
    rival: str
    games: dict[str, Results]


class Leader(Body):
    """A line of the leaderboard. Equal ratings share a rank."""

    rank: int
    user: str
    name: str
    rating: int
    played: int
    won: int


class Season(Body):
    """A span of a game's matches that has a leaderboard of its own. The current one has not ended."""

    game: str
    name: str
    started_at: Time
    ended_at: Time | None


class SeasonResults(Body):
    """A player's results in one season."""

    game: str
    season: str
    mode: str | None
    results: Statistics


class Problem(Body):
    """`code` is for programs, and `message` for people."""

    code: str
    message: str


class Failure(Body):
    """The body of every error."""

    error: Problem


STATUSES = {
    "bad_request": 400,
    "unauthorized": 401,
    "origin": 403,
    "not_found": 404,
    "disabled": 404,
    "read_only": 405,
    "refused": 409,
    "insufficient_funds": 409,
    "too_large": 413,
    "key_reused": 422,
    "api_rate": 429,
    "rule_error": 500,
    "unavailable": 503,
}


class ApiError(Exception):
    def __init__(self, code: str, message: str, *, status: int = 0) -> None:
        super().__init__(message)
        self.status = status or STATUSES[code]
        self.body = msgspec.json.encode(Failure(Problem(code, message)))


class Route(NamedTuple):
    name: str
    path: str
    summary: str
    document: Any
    needs: tuple[Feature, ...] = ()
    query: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    access: Literal["anyone", "players", "personal"] = "anyone"
    """`players` is for whoever could connect. `personal` is for anyone, and adds their private matches."""


_PAGED = ("cursor", "limit")
_HISTORY: tuple[Feature, ...] = ("api", "history")

ROUTES = (
    Route("games", "/api/games", "The games, and what each offers", Games),
    Route(
        "lobby",
        "/api/lobby",
        "Open public rooms, oldest first",
        Page[OpenRoom],
        ("api", "lobby"),
        ("game", *_PAGED),
        access="players",
    ),
    Route(
        "lookup",
        "/api/lookup",
        "The rooms, of any game, that a code may mean",
        Page[RoomStatus],
        ("api",),
        ("code",),
        required=("code",),
        access="players",
    ),
    Route(
        "matches",
        "/api/matches",
        "Finished matches, newest first",
        Page[FinishedMatch],
        _HISTORY,
        ("game", *_PAGED),
        access="personal",
    ),
    Route("match", "/api/matches/{id}", "One match", FinishedMatch, _HISTORY),
    Route("replay", "/api/matches/{id}/replay", "One match, with its moves", ReplayedMatch, _HISTORY),
    Route("player", "/api/players/{user}", "A player's statistics", PlayerRecord, _HISTORY),
    Route(
        "player_matches",
        "/api/players/{user}/matches",
        "A player's matches, newest first",
        Page[FinishedMatch],
        _HISTORY,
        _PAGED,
        access="personal",
    ),
    Route(
        "rank",
        "/api/players/{user}/rank",
        "A player's own line of a leaderboard",
        Leader,
        _HISTORY,
        ("game", "mode", "season"),
        required=("game",),
    ),
    Route(
        "head_to_head",
        "/api/players/{user}/versus/{rival}",
        "A player's record against another",
        HeadToHead,
        _HISTORY,
        access="personal",
    ),
    Route(
        "leaderboard",
        "/api/leaderboard",
        "A game's rated players, best first",
        Page[Leader],
        _HISTORY,
        ("game", "mode", "season", *_PAGED),
        required=("game",),
    ),
    Route(
        "seasons",
        "/api/seasons",
        "A game's seasons, newest first",
        Page[Season],
        _HISTORY,
        ("game", *_PAGED),
        required=("game",),
    ),
    Route("openapi", "/api/openapi.json", "This description", dict[str, Any], ("api",)),
)


EPOCH = datetime.fromtimestamp(0, UTC)


def moment(milliseconds: int) -> datetime:
    return EPOCH + timedelta(milliseconds=milliseconds)


def write_cursor(position: object) -> str | None:
    """A cursor names the last item of a page, so it stays good whatever is added or removed."""
    if position is None:
        return None
    return urlsafe_b64encode(msgspec.msgpack.encode(position)).decode().rstrip("=")


def read_cursor(cursor: str, shape: type[T]) -> T | None:
    if not cursor:
        return None
    try:
        return msgspec.msgpack.decode(urlsafe_b64decode(cursor + "=="), type=shape)
    except (ValueError, msgspec.DecodeError):
        raise ApiError("bad_request", BAD_CURSOR) from None
