"""Brings a stored state up to its game's version, and refuses any reading of it that would lose data."""

import zlib
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import inspect

from salas.engine.definition import GameDefinition
from salas.engine.state import RoomState

MAX_PROBLEMS = 20

_RECORDS = (inspect.StructType, inspect.DataclassType, inspect.TypedDictType, inspect.NamedTupleType)


class NewerState(Exception):
    """A later version of the game wrote this."""


class StateMismatch(Exception):
    """The state does not fit the game's type. Each problem names a field, and never quotes a value."""

    def __init__(self, problems: list[str]) -> None:
        super().__init__("; ".join(problems))
        self.problems = problems


def shape_of(state: inspect.Type) -> int:
    """A checksum of a type's fields. A room that was stored under the same one needs no checking."""
    return zlib.crc32(" ".join(_outline(state, set())).encode()) or 1


def is_current(game: GameDefinition, room: RoomState) -> bool:
    return room.shape == game.shape and room.version == game.version


def upgrade(game: GameDefinition, room: RoomState) -> None:
    """Raises NewerState or StateMismatch, and then leaves the room as it was."""
    if room.exists:
        if room.version > game.version:
            raise NewerState
        stored = _migrate(game, room)
        problems = _losses(game, stored)
        try:
            game.decode_state(stored)
        except msgspec.ValidationError as error:
            what, _, path = str(error).partition(" - at ")
            problems.append(
                f"{path or '`$`'}: {what if what.startswith('Expected') else 'not a valid value'}"
            )
        if problems:
            raise StateMismatch(problems[:MAX_PROBLEMS])
        room.game_state = stored
    room.version, room.shape = game.version, game.shape


def _plain(stored: bytes) -> Any:
    return msgspec.msgpack.decode(stored)


def _losses(game: GameDefinition, stored: bytes) -> list[str]:
    try:
        plain = _plain(stored)
    except msgspec.DecodeError:
        return []  # Only its own type can read a dict whose keys are structs.
    return [f"`{path}` would be lost" for path in dict.fromkeys(_lost(game.state_type, plain, "$"))]


def _migrate(game: GameDefinition, room: RoomState) -> bytes:
    stored = room.game_state
    for version in range(room.version, game.version):
        if migrate := game.migrations.get(version):
            try:
                stored = msgspec.msgpack.encode(migrate(_plain(stored)))
            except Exception as error:
                raise StateMismatch([f"migrate({version}) raised {type(error).__name__}"]) from error
    return stored


def _parts(kind: inspect.Type) -> list[inspect.Type]:
    parts = [getattr(kind, name, None) for name in ("type", "item_type", "key_type", "value_type")]
    parts += [*getattr(kind, "item_types", ()), *getattr(kind, "types", ())]
    return [part for part in parts if isinstance(part, inspect.Type)]


def _outline(kind: inspect.Type, seen: set[int]) -> Iterator[str]:
    yield type(kind).__name__
    if isinstance(kind, inspect.EnumType):
        yield from (repr(member.value) for member in kind.cls)
    elif not isinstance(kind, _RECORDS):
        parts = _parts(kind)
        # A type with no parts is described whole, with its constraints.
        yield from (word for part in parts for word in _outline(part, seen)) if parts else [repr(kind)]
    elif id(kind) not in seen:
        seen.add(id(kind))
        yield repr([getattr(kind, option, None) for option in ("tag", "array_like")])
        for field in kind.fields:
            yield f"{field.encode_name}{field.required}"
            yield from _outline(field.type, seen)
    yield ")"


def _lost(kind: inspect.Type, value: Any, path: str) -> Iterator[str]:
    """The parts of a value that decoding would drop in silence. A dict's keys may be secret, so are `...`."""
    if isinstance(kind, _RECORDS) and isinstance(value, dict):
        fields = {field.encode_name: field.type for field in kind.fields}
        for name, part in value.items():
            if name in fields:
                yield from _lost(fields[name], part, f"{path}.{name}")
            elif name != getattr(kind, "tag_field", None):
                yield f"{path}.{name}"
    elif isinstance(kind, _RECORDS) and isinstance(value, list):
        parts = value[getattr(kind, "tag", None) is not None :]
        for field, part in zip(kind.fields, parts, strict=False):
            yield from _lost(field.type, part, f"{path}.{field.name}")
        yield from (f"{path}[{n}]" for n in range(len(kind.fields), len(parts)))
    elif isinstance(kind, inspect.UnionType):
        members = [each for each in kind.types if _may_hold(each, value)]
        yield from min((list(_lost(each, value, path)) for each in members), key=len, default=[])
    elif isinstance(kind, inspect.Metadata):
        yield from _lost(kind.type, value, path)
    elif isinstance(kind, inspect.DictType) and isinstance(value, dict):
        for part in value.values():
            yield from _lost(kind.value_type, part, f"{path}[...]")
    elif isinstance(kind, inspect.TupleType) and isinstance(value, list):
        for item_type, part in zip(kind.item_types, value, strict=False):
            yield from _lost(item_type, part, f"{path}[...]")
    elif isinstance(kind, inspect.CollectionType) and isinstance(value, list):
        is_set = isinstance(kind, inspect.SetType | inspect.FrozenSetType)
        if is_set and len(set(map(repr, value))) < len(value):
            yield f"{path}[repeated items]"
        for part in value:
            yield from _lost(kind.item_type, part, f"{path}[...]")


def _may_hold(kind: inspect.Type, value: object) -> bool:
    """Whether a member of a union is one that this value could be decoded as."""
    if isinstance(kind, inspect.StructType) and kind.tag is not None:
        tags = (
            [value.get(kind.tag_field)]
            if isinstance(value, dict)
            else value
            if isinstance(value, list)
            else []
        )
        return tags[:1] == [kind.tag]
    is_array = isinstance(kind, inspect.CollectionType | inspect.TupleType | inspect.NamedTupleType)
    if is_array or getattr(kind, "array_like", False):
        return isinstance(value, list)
    return isinstance(kind, inspect.Metadata) or (
        isinstance(value, dict) and isinstance(kind, (*_RECORDS, inspect.DictType))
    )
