"""Holds a game to the payloads that it has declared, from which `salas types` tells a page what to expect."""

from collections.abc import Iterable
from types import UnionType
from typing import Any, Union, get_args, get_origin

import msgspec

from salas.engine import binary
from salas.engine.definition import GameDefinition
from salas.engine.runner import RuleRunner
from salas.engine.state import Callback, ServerEvent


def check_sent(game: GameDefinition, events: Iterable[ServerEvent]) -> None:
    """A game that declares any event must declare them all."""
    for event in events if game.sent else ():
        if event.text and not event.ack:
            name, *rest = binary.decode(event.text)
            if name in game.sent:
                _require(rest[0] if rest else None, game.sent[name], f"the payload of {name!r}")
            elif not name.startswith("salas:") and name != game.error_event:
                raise TypeError(f"{name!r} was sent, and no `game.sends` declares it")


def check_answer(runner: RuleRunner, event: str, ack: Callback | None) -> None:
    rule = runner.game.events.get(event)
    if rule and rule.answer is not object and ack and not runner.last_refused:
        for each in runner.events:
            if each.ack == ack:
                _require(binary.decode(each.text)[0], rule.answer, f"the answer to {event!r}")


def _require(value: object, schema: Any, what: str) -> None:
    """msgspec will not read a union of untagged structs, so each member is tried alone."""
    errors = []
    for member in get_args(schema) if get_origin(schema) in (Union, UnionType) else (schema,):
        try:
            msgspec.convert(value, object if member is msgspec.Raw else member, str_keys=True)
        except msgspec.ValidationError as error:
            errors.append(str(error))
        else:
            return
    raise TypeError(f"{what} is not as declared: {'; or '.join(errors)}")
