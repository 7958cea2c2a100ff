"""A game: its state's type, and the functions that it registers."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import Any, Generic, TypeVar

import msgspec

from salas.engine.definition import Bot, Entry, Hooks, Reader, Rule, TimerRule
from salas.engine.state import RESERVED_EVENTS
from salas.refusal import ENGLISH, Refusal
from salas.room import Room
from salas.values import Move, Player, Setting

S = TypeVar("S")
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., None])

PlayerHook = Callable[[Room[S], Player], None]


def six_characters(random: Random) -> str:
    return "".join(random.choices("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", k=6))


def any_case(code: str | int | None) -> str:
    return "" if code is None else str(code).strip().upper()


class Game(Generic[S]):
    """One game. Its module builds it, registers rules with the decorators, and names it `game`.

    A rule takes `(room, player)`, or `(room, player, payload)`: the payload's annotation is its schema.

    `state` is a `msgspec.Struct` or a dataclass whose fields all have defaults. `phases` are the values of
    `Room.phase`, which starts as the first. `error_event` carries refusals as bare text, in place of
    `salas:error`. `texts` replaces the wording of Salas's own refusals, by code. `new_code` draws a room
    code, and `read_code` turns what a player typed into one.
    """

    def __init__(
        self,
        name: str,
        state: type[S],
        *,
        phases: Sequence[str] = ("waiting", "playing", "over"),
        error_event: str | None = None,
        texts: Mapping[str, str] = ENGLISH,
        new_code: Callable[[Random], str] = six_characters,
        read_code: Callable[[Any], str] = any_case,
    ) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,31}", name):
            raise ValueError(f"a game's name is up to 32 of a-z, 0-9 and _, not {name!r}")
        self.name = name
        self.phases = tuple(phases)
        self._error_event = error_event
        self._texts = {**ENGLISH, **texts}
        self._new_code = new_code
        self._read_code = Reader(read_code)
        self._blank_state = msgspec.msgpack.encode(state())
        self._decode_state = msgspec.msgpack.Decoder(state).decode
        self._entries: dict[str, Entry] = {}
        self._events: dict[str, Rule] = {}
        self._timers: dict[str, TimerRule] = {}
        self._settings: dict[str, Setting[Any]] = {}
        self._hooks = Hooks()

    # Ways into a room

    def creates(self, event: str) -> Callable[[F], F]:
        """`event` opens a room under a new code. The rule meets a blank state and its first player."""
        return self._entry(event, lambda rule: Entry(rule, creates=True))

    def joins(
        self, event: str, *, code: Callable[[Any], object] | None = None, create: bool = False
    ) -> Callable[[F], F]:
        """`event` enters the room that its payload names, and with `create` opens it if it is new.

        `code` picks the code out of a larger payload, for `read_code`. Its annotation is the schema.
        """
        locate = Reader(code, then=self._read_code) if code else self._read_code
        return self._entry(event, lambda rule: Entry(rule, creates=create, locate=locate))

    def finds(self, event: str, *, none_event: str | None = None) -> None:
        """`event` enters the oldest listed room, through `on_seat`. `none_event` says that there is none."""
        self._claim(event)
        self._entries[event] = Entry(None, none_event=none_event)

    # Inside a room

    def on(self, event: str, *, relay: bool = False) -> Callable[[F], F]:
        """Handle `event` from a player. A `relay` event passes data on and changes nobody's view."""

        def register(function: F) -> F:
            self._claim(event)
            self._events[event] = Rule(function, relay=relay)
            return function

        return register

    def timer(self, name: str, *, pacing: bool = False) -> Callable[[F], F]:
        """Handle a timer with `(room)`, or with `(room, key)` if several of this name can run.

        After an outage a timer waits until players have had time to act, unless it is mere `pacing`.
        """

        def register(function: F) -> F:
            if not re.fullmatch(r"[\w-]+", name) or name in self._timers:
                raise ValueError(f"{self.name}: the timer name {name!r} is in use, or is not one word")
            self._timers[name] = TimerRule(function, pacing=pacing)
            return function

        return register

    def on_seat(self, hook: PlayerHook[S]) -> PlayerHook[S]:
        """A player joins with no event of the game's own: found, matched, or a bot. The room may be new."""
        self._hooks.seat = hook
        return hook

    def on_rejoin(self, hook: PlayerHook[S]) -> PlayerHook[S]:
        """A player asks to enter the room that they are in. Without this hook, nothing happens."""
        self._hooks.rejoin = hook
        return hook

    def on_away(self, hook: PlayerHook[S]) -> PlayerHook[S]:
        """A player's connection dropped, and their seat is being kept."""
        self._hooks.away = hook
        return hook

    def on_back(self, hook: PlayerHook[S]) -> PlayerHook[S]:
        """A player who was away has returned, and is sent what they missed."""
        self._hooks.back = hook
        return hook

    def on_leave(self, hook: PlayerHook[S]) -> PlayerHook[S]:
        """A player has gone for good, and is no longer in `room.players`."""
        self._hooks.leave = hook
        return hook

    def view(self, hook: Callable[[Room[S], Player | None], T]) -> Callable[[Room[S], Player | None], T]:
        """All that one player may know of the room. For a spectator or an operator, `player` is None."""
        self._hooks.view = hook
        return hook

    # Features that a game opts into

    def on_resign(self, hook: PlayerHook[S]) -> PlayerHook[S]:
        """A player sent `salas:resign`."""
        self._hooks.resign = hook
        return hook

    def on_rematch(self, hook: Callable[[Room[S]], None]) -> Callable[[Room[S]], None]:
        """Everyone in the finished match has sent `salas:rematch`."""
        self._hooks.rematch = hook
        return hook

    def bot(
        self, *levels: str
    ) -> Callable[[Callable[[T, str, Random], Move | None]], Callable[[T, str, Random], Move | None]]:
        """Play for bots with `(view, level, random)`, which is asked soon after each change in the room."""

        def register(
            play: Callable[[T, str, Random], Move | None],
        ) -> Callable[[T, str, Random], Move | None]:
            if not levels:
                raise ValueError(f"{self.name}: a bot needs at least one level")
            self._hooks.bot = Bot(play, levels)
            return play

        return register

    def allow_quick_match(self) -> None:
        """Let the matchmaker pair players. Each of the two arrives through `on_seat`."""
        self._hooks.quick_match = True

    def allow_spectators(self) -> None:
        """Let others watch. They get what is broadcast, and the view for None."""
        self._hooks.spectators = True

    # For rules to use

    def setting(self, name: str, default: T, schema: object = None) -> Setting[T]:
        """Declare a value that the operator sets as `GAME.NAME=VALUE`. Its schema is the default's type."""
        setting = self._settings[name] = Setting(name, default, schema or type(default))
        return setting

    def refusal(self, code: str) -> Refusal:
        """One of Salas's own refusals, such as `room_full`, in this game's words."""
        return Refusal(self._texts[code], code)

    def _entry(self, event: str, build: Callable[[Rule], Entry]) -> Callable[[F], F]:
        def register(function: F) -> F:
            self._claim(event)
            self._entries[event] = build(Rule(function))
            return function

        return register

    def _check(self) -> None:
        """Raise for a mistake that would otherwise show only when a player meets it."""
        hooks = self._hooks
        if not hooks.seat and (
            hooks.bot or hooks.quick_match or any(not e.rule for e in self._entries.values())
        ):
            raise ValueError(f"{self.name}: bots, quick match and `finds` need an `on_seat` hook")
        rules = [*self._events.values(), *self._timers.values(), *(e.rule for e in self._entries.values())]
        for function in (*(rule.function for rule in rules if rule), *vars(hooks).values()):
            if inspect.iscoroutinefunction(function):
                raise ValueError(f"{self.name}: {function.__name__} is async, but rules do no I/O")

    def _claim(self, event: str) -> None:
        if event in RESERVED_EVENTS or event.startswith("salas:"):
            raise ValueError(f"{self.name}: the event name {event!r} is reserved")
        if event in self._entries or event in self._events:
            raise ValueError(f"{self.name}: the event {event!r} has two rules")
