"""What a game has registered, with each payload's schema read from its annotation."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any, get_type_hints

import msgspec

from salas.values import Move

PAYLOAD_ERRORS = (msgspec.DecodeError, UnicodeError)


def _decoder(function: Callable[..., object], position: int) -> Callable[[bytes], Any] | None:
    """A decoder for the parameter at `position`, if there is one. It takes `"5"` for a number."""
    names = list(inspect.signature(function).parameters)
    if len(names) <= position:
        return None
    schema = get_type_hints(function, include_extras=True).get(names[position], object)
    return msgspec.json.Decoder(schema, strict=False).decode


class Rule:
    """A function of `(room, player)` or `(room, player, payload)`."""

    def __init__(self, function: Callable[..., None], *, relay: bool = False) -> None:
        self.function = function
        self.relay = relay
        self.decode = _decoder(function, 2)


class TimerRule:
    """A function of `(room)` or `(room, key)`."""

    def __init__(self, function: Callable[..., None], *, pacing: bool) -> None:
        self.function = function
        self.pacing = pacing
        self.keyed = len(inspect.signature(function).parameters) > 1


class Reader:
    """A function from a payload to a room code."""

    def __init__(self, function: Callable[[Any], str]) -> None:
        decode = _decoder(function, 0)
        if decode is None:
            raise TypeError(f"{function.__name__} must take the payload")
        self._function = function
        self._decode = decode

    def __call__(self, payload: bytes) -> str:
        return self._function(self._decode(payload))


@dataclass(frozen=True)
class Entry:
    """A way into a room. With no `rule` the matchmaker finds the room; with no `locate` its code is drawn."""

    rule: Rule | None
    creates: bool = False
    locate: Reader | None = None
    none_event: str | None = None


@dataclass(frozen=True)
class Bot:
    play: Callable[[Any, str, Random], Move | None]
    levels: tuple[str, ...]


@dataclass
class Hooks:
    seat: Callable[..., None] | None = None
    rejoin: Callable[..., None] | None = None
    away: Callable[..., None] | None = None
    back: Callable[..., None] | None = None
    leave: Callable[..., None] | None = None
    resign: Callable[..., None] | None = None
    rematch: Callable[..., None] | None = None
    view: Callable[..., object] | None = None
    bot: Bot | None = None
    quick_match: bool = False
    spectators: bool = False
