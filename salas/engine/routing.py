"""Decides where an event that leads into or out of a room must go. Gateways and the test kit then go there.

The `salas:*` events that work inside a room are in `builtins`. To add one here, give it a route below, and
handle that route in `services/gateway/connection/router.py` and in `salas/testing/server.py`. If it takes a
seat, `play.knows_entry` and `play.join` must know it too.
"""

import contextlib
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from salas.engine.config import EngineConfig, Feature
from salas.engine.definition import CodeReader, GameDefinition
from salas.engine.encoding import PAYLOAD_ERRORS
from salas.engine.identity import user_named
from salas.engine.matching import Mode
from salas.refusal import ENGLISH, Refusal
from salas.values import fold, whole_number

QUICK_MATCH = "salas:quick-match"
PLAY_BOT = "salas:play-bot"
WATCH = "salas:watch"
CREATE = "salas:create"
JOIN = "salas:join"
RESUME = "salas:resume"
ROOMS = "salas:rooms"
BALANCES = "salas:balances"
INVITE = "salas:invite"
INVITED = "salas:invited"
DECLINE = "salas:decline"
CANCEL = "salas:cancel"
LEAVE = "salas:leave"

LONGEST_CODE = 256
"""The limit on names binds only a code that a player makes up, since a game may draw longer ones."""

_FEATURES: dict[str, Feature | None] = {
    QUICK_MATCH: "quick_match",
    PLAY_BOT: "bots",
    WATCH: "spectators",
    CREATE: None,
    JOIN: None,
    RESUME: None,
    INVITE: "invitations",
    DECLINE: None,
}
"""The events whose payload names a game, and the feature that each needs."""


class CreateRoom(Struct, frozen=True):
    game: GameDefinition


class JoinRoom(Struct, frozen=True):
    game: GameDefinition
    code: str
    may_create: bool
    unfolded: str = ""
    """A code to try first. Rooms that were opened before codes were folded are stored as they were typed."""


class FindRoom(Struct, frozen=True):
    """Join the oldest room in the lobby."""

    game: GameDefinition
    none_event: str | None


class QuickMatch(Struct, frozen=True):
    game: GameDefinition
    mode: Mode
    party: str = ""
    party_size: int = 1

    @property
    def description(self) -> dict[str, str]:
        """The payload of `salas:queued`."""
        return {"game": self.game.name} | ({"mode": self.mode.name} if self.mode.name else {})


class Invite(Struct, frozen=True):
    game: GameDefinition
    user: str
    mode: str

    @property
    def payload(self) -> bytes:
        """For the room."""
        return msgspec.json.encode({"user": self.user, "mode": self.mode})


class Decline(Struct, frozen=True):
    game: GameDefinition
    code: str


class ListBalances(Struct, frozen=True):
    """Those of the sender's user."""


class CancelQuickMatch(Struct, frozen=True):
    pass


class LeaveRoom(Struct, frozen=True):
    pass


class ListRooms(Struct, frozen=True):
    """The rooms in which the sender's user has a seat."""


class Refuse(Struct, frozen=True):
    game: GameDefinition | None
    refusal: Refusal
    fault: Exception | None = None
    """What the game's own code raised, if that is the cause."""


Route = (
    CreateRoom
    | JoinRoom
    | FindRoom
    | QuickMatch
    | Invite
    | Decline
    | CancelQuickMatch
    | LeaveRoom
    | ListRooms
    | ListBalances
    | Refuse
)

_NULL = msgspec.Raw(b"null")


class _Choice(Struct):
    game: str | None = None
    code: msgspec.Raw = _NULL
    mode: object = None
    user: object = None
    party: object = None
    party_size: object = msgspec.field(default=None, name="partySize")


class Namespace:
    """The games on one Socket.IO namespace. An entry event chooses among them, so each must be unique."""

    def __init__(self, games: Iterable[GameDefinition]) -> None:
        self.games = {game.name: game for game in games}
        self.entries = {event: game for game in self.games.values() for event in game.entries}
        for game in self.games.values():
            for event in (*game.entries, *game.events):
                if (owner := self.entries.get(event, game)) is not game:
                    raise ValueError(
                        f"the entry event {event!r} of {owner.name} clashes with {game.name}: "
                        "give one of them a namespace of its own"
                    )

    def route(self, event: str, payload: bytes, config: EngineConfig) -> Route | None:
        """None for any other event: it is for the sender's room, or for nobody."""
        if game := self.entries.get(event):
            return _route_entry(game, event, payload, config)
        if event in _FEATURES:
            return self._route_feature(event, payload, config)
        if event == CANCEL:
            return CancelQuickMatch()
        if event == LEAVE:
            return LeaveRoom()
        if event == ROOMS:
            return ListRooms()
        return ListBalances() if event == BALANCES else None

    def _route_feature(self, event: str, payload: bytes, config: EngineConfig) -> Route:
        try:
            choice = msgspec.json.decode(payload, type=_Choice | None) or _Choice()
            game = self._game_named(choice.game)
        except (*PAYLOAD_ERRORS, KeyError):
            why = f"{ENGLISH['bad_payload']}: `game` is one of {', '.join(self.games)}"
            return Refuse(None, Refusal(why, "bad_payload"))
        if (feature := _FEATURES[event]) and not game.offers(feature, config.disabled):
            return Refuse(game, game.refusal("unavailable"))
        if event in (CREATE, JOIN) and game.table is None:
            return Refuse(game, game.refusal("unavailable"))
        if event in (WATCH, RESUME, JOIN, DECLINE):
            route = _route_by_code(game, game.read_code, bytes(choice.code), config, may_create=False)
            return Decline(game, route.code) if event == DECLINE and isinstance(route, JoinRoom) else route
        if event == INVITE:
            return _route_invitation(game, choice)
        return _route_quick_match(game, choice, config) if event == QUICK_MATCH else CreateRoom(game)

    def _game_named(self, name: str | None) -> GameDefinition:
        """Where there is only one game, its name may be left out."""
        if name is None and len(self.games) == 1:
            [name] = self.games
        return self.games[fold(name or "")]


def _route_quick_match(game: GameDefinition, choice: _Choice, config: EngineConfig) -> Route:
    name, party = _folded(choice.mode), _folded(choice.party)
    if (mode := game.modes.get(name or next(iter(game.modes)))) is None:
        return Refuse(game, game.unknown_mode())
    if len(party) > config.max_name_length:
        return Refuse(game, game.refusal("text_length"))
    table = mode.table
    usual_size = 1 if not party else table.team_size if table.teams or table.least == table.most else None
    size = usual_size if choice.party_size in (None, "") else whole_number(choice.party_size)
    if size is None or not 1 <= size <= table.team_size:
        return Refuse(game, game.bad_payload(f"`partySize` is from 1 to {table.team_size}"))
    if size > 1 and not party:
        return Refuse(game, game.bad_payload("a `partySize` needs a `party`, which all its members send"))
    return QuickMatch(game, mode, party if size > 1 else "", size)


def _route_invitation(game: GameDefinition, choice: _Choice) -> Route:
    if (mode := _folded(choice.mode)) and mode not in game.modes:
        return Refuse(game, game.unknown_mode())
    try:
        return Invite(game, user_named(choice.user if isinstance(choice.user, str) else ""), mode)
    except ValueError as error:
        return Refuse(game, game.bad_payload(error))


def _folded(typed: object) -> str:
    """Some clients can send a number only as `7.0`."""
    if isinstance(typed, float) and typed.is_integer():
        typed = int(typed)
    return "" if typed is None else fold(str(typed))


def _route_entry(game: GameDefinition, event: str, payload: bytes, config: EngineConfig) -> Route:
    entry = game.entries[event]
    if entry.rule is None:
        return FindRoom(game, entry.none_event)
    if entry.read_code is None:
        return CreateRoom(game)
    return _route_by_code(game, entry.read_code, payload, config, may_create=entry.creates)


def _route_by_code(
    game: GameDefinition, read_code: CodeReader, payload: bytes, config: EngineConfig, *, may_create: bool
) -> Route:
    try:
        code = read_code(payload)
    except PAYLOAD_ERRORS as error:
        return Refuse(game, game.bad_payload(error))
    except Refusal as refusal:
        return Refuse(game, refusal)
    except Exception as fault:
        return Refuse(game, game.refusal("rule_error"), fault)
    if not code:
        return Refuse(game, game.refusal("no_room"))
    if len(code) > (min(config.max_name_length, LONGEST_CODE) if may_create else LONGEST_CODE):
        return Refuse(game, game.refusal("text_length" if may_create else "no_room"))
    return JoinRoom(game, code, may_create, unfolded_code(game, code, payload))


def unfolded_code(game: GameDefinition, code: str, payload: bytes) -> str:
    """The code as it was typed, but for its case, if that is another spelling of it."""
    with contextlib.suppress(Exception):
        typed = msgspec.json.decode(payload)
        for text in typed.values() if isinstance(typed, dict) else [typed]:
            if isinstance(text, str) and len(text) <= LONGEST_CODE and fold(text) == fold(code):
                spelling = text.strip().lower() if code == code.lower() else text.strip().upper()
                if spelling != code and game.read_code(msgspec.json.encode(spelling)) == code:
                    return spelling
    return ""
