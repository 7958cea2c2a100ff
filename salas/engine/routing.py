"""Decides where an event that leads into or out of a room must go. Gateways and the test kit then go there.

The `salas:*` events that work inside a room are in `builtins`. To add one here, give it a route below, and
handle that route in `services/gateway/router.py` and in `salas/testing/server.py`. If it takes a seat,
`play.knows_entry` and `play.join` must know it too.
"""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from salas.engine.config import EngineConfig, Feature
from salas.engine.definition import CodeReader, GameDefinition
from salas.engine.encoding import PAYLOAD_ERRORS
from salas.refusal import ENGLISH, Refusal

QUICK_MATCH = "salas:quick-match"
PLAY_BOT = "salas:play-bot"
WATCH = "salas:watch"
RESUME = "salas:resume"
ROOMS = "salas:rooms"
CANCEL = "salas:cancel"
LEAVE = "salas:leave"

_FEATURES: dict[str, Feature | None] = {
    QUICK_MATCH: "quick_match",
    PLAY_BOT: "bots",
    WATCH: "spectators",
    RESUME: None,
}
"""The events whose payload names a game, and the feature that each needs."""


class CreateRoom(Struct, frozen=True):
    game: GameDefinition


class JoinRoom(Struct, frozen=True):
    game: GameDefinition
    code: str
    may_create: bool


class FindRoom(Struct, frozen=True):
    """Join the oldest room in the lobby."""

    game: GameDefinition
    none_event: str | None


class QuickMatch(Struct, frozen=True):
    game: GameDefinition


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


Route = CreateRoom | JoinRoom | FindRoom | QuickMatch | CancelQuickMatch | LeaveRoom | ListRooms | Refuse

_NULL = msgspec.Raw(b"null")


class _Choice(Struct):
    game: str | None = None
    code: msgspec.Raw = _NULL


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
        return None

    def _route_feature(self, event: str, payload: bytes, config: EngineConfig) -> Route:
        try:
            choice = msgspec.json.decode(payload, type=_Choice | None) or _Choice()
            game = self._game_named(choice.game)
        except (*PAYLOAD_ERRORS, KeyError):
            why = f"{ENGLISH['bad_payload']}: `game` is one of {', '.join(self.games)}"
            return Refuse(None, Refusal(why, "bad_payload"))
        if (feature := _FEATURES[event]) and not game.offers(feature, config.disabled):
            return Refuse(game, game.refusal("unavailable"))
        if event in (WATCH, RESUME):
            return _route_by_code(game, game.read_code, bytes(choice.code), config, may_create=False)
        return CreateRoom(game) if event == PLAY_BOT else QuickMatch(game)

    def _game_named(self, name: str | None) -> GameDefinition:
        """Where there is only one game, its name may be left out."""
        if name is None and len(self.games) == 1:
            [name] = self.games
        return self.games[(name or "").strip().lower()]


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
    if len(code) > config.max_name_length:
        return Refuse(game, game.refusal("text_length" if may_create else "no_room"))
    return JoinRoom(game, code, may_create)
