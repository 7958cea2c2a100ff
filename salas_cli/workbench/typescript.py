"""A game's schemas as TypeScript, in the shape of the client library's `GameTypes`."""

import json
import re
from collections.abc import Iterable
from itertools import chain, count
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from msgspec import NODEFAULT, inspect

from salas.engine.definition import GameDefinition, parameter_schema
from shared.errors import StartupError

Record = inspect.StructType | inspect.DataclassType | inspect.TypedDictType | inspect.NamedTupleType

BINARY = ["ArrayBuffer", "Uint8Array"]
_TEXTS = (
    inspect.StrType
    | inspect.UUIDType
    | inspect.DecimalType
    | inspect.DateTimeType
    | inspect.DateType
    | inspect.TimeType
    | inspect.TimeDeltaType
)


def declarations(game: GameDefinition) -> str:
    name = "".join(word.capitalize() for word in game.name.split("_"))
    aliases = {name: "", **dict.fromkeys(BINARY, "")}
    shown, sent = _Writer(aliases, is_payload=False), _Writer(aliases, is_payload=True)
    state = shown.annotation(_view_annotation(game))
    events = []
    for event, rule in game.events.items():
        schema = parameter_schema(rule.function, 2)
        payload = [] if schema is None else sent.annotation(schema)
        # A rule is given None for a payload that is left out.
        payload += ["undefined"] if not payload or "null" in payload else []
        answer = _union(shown.annotation(rule.answer))
        events.append(f"    {_key(event)}: {{ payload: {_union(payload)}; answer: {answer} }};\n")
    fields = f"  events: {{\n{''.join(events)}  }};\n"
    if game.sent:
        # An event with no payload reaches its listener with none.
        types = {event: ["undefined"] if s is None else shown.annotation(s) for event, s in game.sent.items()}
        lines = "".join(f"    {_key(event)}: {_union(members)};\n" for event, members in types.items())
        fields += f"  sent: {{\n{lines}  }};\n"
    parts = [
        f"// Written by `salas types`, from the rules of {game.name}. Use it as `connect<{name}>()`.",
        f"export type {name} = {{\n{fields}  state: {_union(state)};\n}};",
        *(f"export type {alias} = {body};" for alias, body in aliases.items() if body),
    ]
    return "\n\n".join(parts) + "\n"


def _view_annotation(game: GameDefinition) -> Any:
    if game.hooks.view is None:
        return None
    try:
        return get_type_hints(game.hooks.view, include_extras=True).get("return", Any)
    except NameError as error:
        raise StartupError(f"cannot read the annotations of the view: {error}") from None


class _Writer:
    """Each method returns the members of a union. A field with a default is optional only in a payload."""

    def __init__(self, aliases: dict[str, str], *, is_payload: bool) -> None:
        self._aliases = aliases
        self._is_payload = is_payload
        self._names: dict[object, str] = {}

    def annotation(self, annotation: Any) -> list[str]:
        # A view may return one of several structs, which msgspec can write but will not describe.
        if get_origin(annotation) in (Union, UnionType):
            return [member for part in get_args(annotation) for member in self.annotation(part)]
        try:
            return self._members(inspect.type_info(annotation))
        except TypeError:
            return ["unknown"]

    def _members(self, kind: inspect.Type) -> list[str]:
        match kind:
            case inspect.NoneType():
                return ["null"]
            case inspect.BoolType():
                return ["boolean"]
            case inspect.IntType() | inspect.FloatType():
                return ["number"]
            case inspect.BytesType() | inspect.ByteArrayType() | inspect.MemoryViewType():
                return [*BINARY]
            case inspect.Metadata():
                return self._members(kind.type)
            case inspect.UnionType():
                return [member for each in kind.types for member in self._members(each)]
            case inspect.LiteralType():
                return [json.dumps(value) for value in kind.values]
            case inspect.EnumType():
                return [json.dumps(member.value) for member in kind.cls]
            case inspect.CollectionType():
                item = self._text(kind.item_type)
                return [f"({item})[]" if " | " in item else f"{item}[]"]
            case inspect.TupleType():
                return [f"[{', '.join(map(self._text, kind.item_types))}]"]
            case inspect.DictType():
                return [self._mapping(kind)]
        if isinstance(kind, Record):
            return [self._alias(kind)]
        return ["string" if isinstance(kind, _TEXTS) else "unknown"]

    def _text(self, kind: inspect.Type) -> str:
        return _union(self._members(kind))

    def _mapping(self, kind: inspect.DictType) -> str:
        key, value = self._text(kind.key_type), self._text(kind.value_type)
        if isinstance(kind.key_type, inspect.LiteralType | inspect.EnumType):
            return f"{{ [key in {key}]?: {value} }}"
        return f"{{ [key: {'number' if key == 'number' else 'string'}]: {value} }}"

    def _alias(self, kind: Record) -> str:
        if kind.cls not in self._names:
            own = kind.cls.__name__
            wanted = chain([own, own + "Payload" * self._is_payload], (f"{own}{n}" for n in count(2)))
            name = self._names[kind.cls] = next(each for each in wanted if each not in self._aliases)
            self._aliases[name] = ""  # A type may contain itself.
            self._aliases[name] = self._record(kind)
        return self._names[kind.cls]

    def _record(self, kind: Record) -> str:
        fields = [(f.encode_name, "?" * self._is_optional(kind, f), self._text(f.type)) for f in kind.fields]
        if isinstance(kind, inspect.StructType) and kind.tag_field:
            fields.insert(0, (kind.tag_field, "", json.dumps(kind.tag)))
        if isinstance(kind, inspect.NamedTupleType) or getattr(kind, "array_like", False):
            items = [f"({text})?" if optional else text for _, optional, text in fields]
            return f"[{', '.join(items)}]"
        return "{\n" + "".join(f"  {_key(key)}{optional}: {text};\n" for key, optional, text in fields) + "}"

    def _is_optional(self, kind: Record, field: inspect.Field) -> bool:
        may_be_unset = field.default is NODEFAULT and field.default_factory is NODEFAULT
        plain: Any = get_origin(kind.cls) or kind.cls  # `Page[int]` does not have the options of `Page`.
        omits_defaults = isinstance(kind, inspect.StructType) and plain.__struct_config__.omit_defaults
        return not field.required and (self._is_payload or may_be_unset or omits_defaults)


def _union(members: Iterable[str]) -> str:
    unique = dict.fromkeys(members)
    return "unknown" if "unknown" in unique else " | ".join(unique) or "never"


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_$][\w$]*", name, re.ASCII) else json.dumps(name)
