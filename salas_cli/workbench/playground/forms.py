"""The events that the page offers, each with the JSON Schema from which it makes a form."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from salas.engine import routing
from salas.engine.definition import GameDefinition, parameter_schema

Place = Literal["room", "before", "during", "after", "outside", "backend"]
Schema = dict[str, Any]

_CODE: Schema = {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]}
_USER: Schema = {
    "type": "object",
    "properties": {"user": {"type": "string", "default": "sub:ben"}},
    "required": ["user"],
}


class Form(Struct):
    event: str
    place: Place
    """Who sends it: a player in a room, at any or one stage of the match, one in none, or the backend."""
    schema: Schema | None = None
    """None if it takes no payload."""


def forms_of(game: GameDefinition) -> list[Form]:
    forms = [Form(event, "room", _schema(rule.function, 2)) for event, rule in game.events.items()]
    for event, entry in game.entries.items():
        own = _schema(entry.rule.function, 2) if entry.rule else None
        coded = _schema(entry.read_code.function, 0) if entry.read_code else None
        forms.append(Form(event, "outside", own or coded))
    forms += [Form(event, "backend", _schema(rule.function, 1)) for event, rule in game.server_events.items()]
    return forms + _forms_of_salas(game)


def _forms_of_salas(game: GameDefinition) -> list[Form]:
    level = _choice("level", game.bot.levels) if game.bot else None
    is_invitable = "invitations" in game.features
    offered: list[tuple[object, Form]] = [
        (game.table and game.table.least < game.table.most, Form("salas:start", "before")),
        (game.bot, Form("salas:add-bot", "before", level)),
        (game.hooks.resign, Form("salas:resign", "during")),
        (game.hooks.rematch, Form("salas:rematch", "after")),
        (game.table, Form(routing.CREATE, "outside")),
        (game.table, Form(routing.JOIN, "outside", _CODE)),
        (game.modes, Form(routing.QUICK_MATCH, "outside", _choice("mode", tuple(filter(None, game.modes))))),
        (game.bot, Form(routing.PLAY_BOT, "outside", level)),
        ("spectators" in game.features, Form(routing.WATCH, "outside", _CODE)),
        (game.away_ms or is_invitable, Form(routing.RESUME, "outside", _CODE)),
        (is_invitable, Form(routing.INVITE, "outside", _USER)),
        (is_invitable, Form(routing.DECLINE, "outside", _CODE)),
    ]
    return [form for is_offered, form in offered if is_offered]


def _choice(field: str, values: tuple[str, ...]) -> Schema | None:
    return {"type": "object", "properties": {field: {"enum": values}}} if len(values) > 1 else None


def _schema(function: Any, position: int) -> Schema | None:
    if (annotation := parameter_schema(function, position)) is None:
        return None
    try:
        # msgspec takes `object` for a type of the game's own, and wants a hook to say something of it.
        return msgspec.json.schema(annotation, schema_hook=lambda _: {"title": "anything"})
    except TypeError:
        return {"title": "anything"}
