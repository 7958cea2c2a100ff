"""What a game has registered, with each payload's schema read from its annotation."""

import inspect
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any, get_type_hints

import msgspec

from salas.values import Move

PAYLOAD_ERRORS = (msgspec.DecodeError, UnicodeError)

# As strings, these would pass for floats, and then slip through any comparison that a rule makes.
_MAYBE_NOT_FINITE = re.compile(rb'"[+-]?(?:nan|inf|[\d.]+e)|\\u00', re.IGNORECASE)


def _decoder(function: Callable[..., object], position: int) -> Callable[[bytes], Any] | None:
    """A decoder for the parameter at `position`, if there is one. It takes `"5"` for a number."""
    names = list(inspect.signature(function).parameters)
    if len(names) <= position:
        return None
    schema = get_type_hints(function, include_extras=True).get(names[position], object)
    decode = msgspec.json.Decoder(schema, strict=False).decode

    def decode_finite(payload: bytes) -> Any:
        value = decode(payload)
        if _MAYBE_NOT_FINITE.search(payload):
            try:
                json.dumps(msgspec.to_builtins(value, enc_hook=repr), allow_nan=False)
            except ValueError:
                raise msgspec.ValidationError("Expected a finite number") from None
        return value

    return decode if schema in (object, msgspec.Raw) else decode_finite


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
    """A function from a payload to a room code, or to what the reader `then` makes a code of."""

    def __init__(self, function: Callable[[Any], object], then: "Reader | None" = None) -> None:
        decode = _decoder(function, 0)
        if decode is None:
            raise TypeError(f"{function.__name__} must take the payload")
        self._function = function
        self._decode = decode
        self._then = then

    def __call__(self, payload: bytes) -> str:
        code = self._function(self._decode(payload))
        return self._then(msgspec.json.encode(code)) if self._then else str(code)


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
