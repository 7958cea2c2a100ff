"""A game as the engine and the services see it: all that its module registered, frozen."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from random import Random
from typing import Any, get_type_hints

import msgspec

from salas.engine.config import Feature
from salas.engine.encoding import payload_decoder, refusal_texts
from salas.engine.matching import Mode, Table
from salas.engine.state import Callback, ServerEvent
from salas.refusal import Refusal
from salas.values import Move, Setting

Hook = Callable[..., None]


def parameter_schema(function: Callable[..., object], position: int) -> Any:
    """The annotation of the parameter at `position`, or None if there is no such parameter."""
    names = list(inspect.signature(function).parameters)
    if len(names) <= position:
        return None
    return get_type_hints(function, include_extras=True).get(names[position], object)


def _parameter_decoder(function: Callable[..., object], position: int) -> Callable[[bytes], Any] | None:
    schema = parameter_schema(function, position)
    return None if schema is None else payload_decoder(schema)


class EventRule:
    """A function of `(room, player)` or `(room, player, payload)`."""

    def __init__(self, function: Hook, *, relay: bool = False, turn: bool = False) -> None:
        self.function = function
        self.relay = relay
        self.needs_turn = turn
        self.decode = _parameter_decoder(function, 2)


class ServerRule:
    """A function of `(room)` or `(room, payload)`, which the studio's backend calls."""

    def __init__(self, function: Hook) -> None:
        self.function = function
        self.decode = _parameter_decoder(function, 1)


class TimerRule:
    """A function of `(room)` or `(room, key)`."""

    def __init__(self, function: Hook, *, pacing: bool) -> None:
        self.function = function
        self.pacing = pacing
        self.keyed = len(inspect.signature(function).parameters) > 1


class CodeReader:
    """A function from a payload to a room code, or to what the reader `then` makes a code of."""

    def __init__(self, function: Callable[[Any], object], then: "CodeReader | None" = None) -> None:
        decode = _parameter_decoder(function, 0)
        if decode is None:
            raise TypeError(f"{function.__name__} must take the payload")
        self.function = function
        self._decode = decode
        self._then = then

    def __call__(self, payload: bytes) -> str:
        code = self.function(self._decode(payload))
        return self._then(msgspec.json.encode(code)) if self._then else str(code)


@dataclass(frozen=True)
class Entry:
    """An event that leads into a room."""

    rule: EventRule | None
    """None if the matchmaker finds the room."""
    creates: bool = False
    read_code: CodeReader | None = None
    """None if the event names no room."""
    none_event: str | None = None


@dataclass(frozen=True)
class Bot:
    play: Callable[[Any, str, Random], Move | None]
    levels: tuple[str, ...]
    takeover_ms: int | None
    """How long a person is away before it plays for them. None if it never does."""

    @property
    def usual_level(self) -> str:
        return self.levels[len(self.levels) // 2]


@dataclass(frozen=True)
class Hooks:
    seat: Hook | None = None
    rejoin: Hook | None = None
    away: Hook | None = None
    back: Hook | None = None
    resume: Hook | None = None
    leave: Hook | None = None
    resign: Hook | None = None
    rematch: Hook | None = None
    start: Hook | None = None
    timeout: Hook | None = None
    view: Callable[..., object] | None = None
    host: Callable[..., str] | None = None


@dataclass(frozen=True, eq=False)
class GameDefinition:
    name: str
    namespace: str
    phases: tuple[str, ...]
    error_event: str | None
    texts: Mapping[str, str]
    new_code: Callable[[Random], str]
    read_code: CodeReader
    blank_state: bytes
    decode_state: Callable[[bytes], Any]
    state_type: msgspec.inspect.Type
    shape: int
    version: int
    migrations: Mapping[int, Callable[[Any], object]]
    table: Table | None
    modes: Mapping[str, Mode]
    """The first is for a player who names none."""
    entries: Mapping[str, Entry]
    events: Mapping[str, EventRule]
    server_events: Mapping[str, ServerRule]
    on_create: ServerRule | None
    timers: Mapping[str, TimerRule]
    settings: Mapping[str, Setting[Any]]
    hooks: Hooks
    bot: Bot | None
    features: frozenset[Feature]
    """Those that the game has opted into."""
    away_ms: int | None
    """How long it keeps an absent player's seat. None leaves that to the operator."""
    resume_seconds: Setting[float] | None
    """How long it keeps the seat of a player who resumes, if that is longer."""
    is_known: bool = True
    """False for the stand-in, with no rules, of a game that this process does not serve."""
    seals_offsets: bool = True
    """False for the built-in games, whose players may know of every commit."""

    def __post_init__(self) -> None:
        """Raise for a mistake that would otherwise show only when a player meets it."""
        finds_rooms = any(entry.rule is None for entry in self.entries.values())
        if not self.seats_anyone and (finds_rooms or self.features & {"bots", "quick_match"}):
            raise ValueError(
                f"{self.name}: bots, quick match and `finds` need an `on_seat` hook, or `starts`"
            )
        if self.bot is None and any(mode.bots for mode in self.modes.values()):
            raise ValueError(f"{self.name}: quick match cannot fill seats with bots, since the game has none")
        rules: list[EventRule | TimerRule | ServerRule | None]
        rules = [*self.events.values(), *self.timers.values(), *(e.rule for e in self.entries.values())]
        rules += [*self.server_events.values(), self.on_create]
        for function in (*(rule.function for rule in rules if rule), *vars(self.hooks).values()):
            if inspect.iscoroutinefunction(function):
                raise ValueError(f"{self.name}: {function.__name__} is async, but rules do no I/O")

    @property
    def seats_anyone(self) -> bool:
        """Whether Salas can seat a player who comes by no event of the game's own."""
        return bool(self.hooks.seat or self.table)

    def offers(self, feature: Feature, disabled: Collection[Feature]) -> bool:
        """Whether the game has the feature, and the operator has left it on."""
        return feature in self.features and feature not in disabled

    def refusal(self, code: str, detail: str = "") -> Refusal:
        """One of Salas's own refusals, in this game's words."""
        return Refusal(self.texts[code] + detail, code)

    def bad_payload(self, why: object) -> Refusal:
        return self.refusal("bad_payload", f": {str(why)[:200]}")

    def refusal_events(
        self, seats: list[int], refusal: Refusal, ack: Callback | None = None, *, wants_codes: bool = False
    ) -> list[ServerEvent]:
        event, answer = refusal_texts(
            refusal, self.error_event, has_callback=ack is not None, wants_codes=wants_codes
        )
        return [ServerEvent(seats, text, to) for text, to in ((event, None), (answer, ack)) if text]
