"""A game as the engine and the services see it: all that its module registered, frozen."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any, get_type_hints

import msgspec

from salas.engine.config import Feature
from salas.engine.encoding import payload_decoder, refusal_texts
from salas.engine.matching import Mode, Table
from salas.engine.state import Callback, ServerEvent
from salas.refusal import Refusal
from salas.values import Move, Setting

LONGEST_TASK_SECONDS = 3600
MAX_RETRIES = 10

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

    def __init__(
        self,
        function: Hook,
        *,
        relay: bool = False,
        turn: bool = False,
        spectators: bool = False,
        answer: object = object,
    ) -> None:
        self.function = function
        self.answer = answer
        self.allows_spectators = spectators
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


def _stored_decoder(function: Callable[..., object], position: int) -> Callable[[bytes], Any]:
    schema = parameter_schema(function, position)
    return msgspec.msgpack.Decoder(Any if schema in (None, object) else schema).decode


class TaskRule:
    """A function of `()`, `(payload)` or `(payload, id)`, which runs outside the room."""

    def __init__(self, function: Callable[..., object], seconds: float, retries: int) -> None:
        if not 0 < seconds <= LONGEST_TASK_SECONDS or not 0 <= retries <= MAX_RETRIES:
            raise ValueError(
                f"a task has up to {LONGEST_TASK_SECONDS} seconds, and up to {MAX_RETRIES} retries"
            )
        self.function = function
        self.seconds = seconds
        self.retries = retries
        self.arguments = _required_parameters(function, optional=1)

    @cached_property
    def decode(self) -> Callable[[bytes], Any]:
        return _stored_decoder(self.function, 0)


class OutcomeRule:
    """A function of `(room, outcome)`, or `(room, outcome, key)`."""

    def __init__(self, function: Hook) -> None:
        self.function = function
        self.arguments = _required_parameters(function, optional=3) - 1

    @cached_property
    def decode(self) -> Callable[[bytes], Any]:
        return _stored_decoder(self.function, 1)


def _required_parameters(function: Callable[..., object], optional: int) -> int:
    """The first few count even if they have defaults."""
    parameters = inspect.signature(function).parameters.values()
    return sum(n < optional or each.default is each.empty for n, each in enumerate(parameters))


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
    task: TaskRule | None
    """Set if it thinks as a task."""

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
    close: Hook | None = None
    deposit: Hook | None = None
    view: Callable[..., object] | None = None
    host: Callable[..., str] | None = None
    may_watch: Callable[..., bool] | None = None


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
    tasks: Mapping[str, TaskRule]
    task_results: Mapping[str, OutcomeRule]
    task_errors: Mapping[str, OutcomeRule]
    sent: Mapping[str, object]
    """The declared type of each event that rules send."""
    invariants: tuple[Hook, ...]
    settings: Mapping[str, Setting[Any]]
    hooks: Hooks
    bot: Bot | None
    features: frozenset[Feature]
    """Those that the game has opted into."""
    away_ms: int | None
    """How long it keeps an absent player's seat. None leaves that to the operator."""
    resume_seconds: Setting[float] | None
    """How long it keeps the seat of a player who resumes, if that is longer."""
    keeps_journal: bool = False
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
        if unknown := (self.task_results.keys() | self.task_errors.keys()) - self.tasks.keys():
            raise ValueError(f"{self.name}: a rule waits for the task {min(unknown)!r}, but there is none")
        rules: list[EventRule | TimerRule | ServerRule | OutcomeRule | None]
        rules = [*self.events.values(), *self.timers.values(), *(e.rule for e in self.entries.values())]
        rules += [*self.server_events.values(), self.on_create]
        rules += [*self.task_results.values(), *self.task_errors.values()]
        for function in (*(rule.function for rule in rules if rule), *vars(self.hooks).values()):
            if inspect.iscoroutinefunction(function):
                raise ValueError(f"{self.name}: {function.__name__} is async, but only a task may be")

    @property
    def seats_anyone(self) -> bool:
        """Whether Salas can seat a player who comes by no event of the game's own."""
        return bool(self.hooks.seat or self.table)

    @property
    def has_tasks(self) -> bool:
        return bool(self.tasks or (self.bot and self.bot.task))

    def offers(self, feature: Feature, disabled: Collection[Feature]) -> bool:
        """Whether the game has the feature, and the operator has left it on."""
        return feature in self.features and feature not in disabled

    def refusal(self, code: str, detail: str = "") -> Refusal:
        """One of Salas's own refusals, in this game's words."""
        return Refusal(self.texts[code] + detail, code)

    def bad_payload(self, why: object) -> Refusal:
        return self.refusal("bad_payload", f": {str(why)[:200]}")

    def unknown_mode(self) -> Refusal:
        return self.bad_payload(f"`mode` is one of: {', '.join(filter(None, self.modes)) or 'none'}")

    def refusal_events(
        self, seats: list[int], refusal: Refusal, ack: Callback | None = None, *, wants_codes: bool = False
    ) -> list[ServerEvent]:
        event, answer = refusal_texts(
            refusal, self.error_event, has_callback=ack is not None, wants_codes=wants_codes
        )
        return [ServerEvent(seats, text, to) for text, to in ((event, None), (answer, ack)) if text]
