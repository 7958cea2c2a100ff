"""Random payloads that fit a schema. They favour values that the player has seen, such as a card or an id."""

from collections.abc import Sequence
from functools import cache
from random import Random
from typing import Any

from msgspec import inspect

from salas.engine.definition import Entry, parameter_schema

MAX_DEPTH = 4
MAX_HINTS = 300
WORDS = ("", " ", "a", "Ana", "1234", "5678", "Ñandú 😀", "<b>", "x" * 600)
NUMBERS = (0, 1, 2, 3, 4, 5, 7, 10, -1, 60, 1000, 2**40)

_type_info = cache(inspect.type_info)


def hints_in(value: object, *, keys: bool = True) -> list[Any]:
    """The plain values inside it, and perhaps the keys."""
    found, waiting = list[Any](), [value]
    while waiting and len(found) < MAX_HINTS:
        part = waiting.pop()
        if isinstance(part, (str, int, float)):
            found.append(part)
        elif isinstance(part, dict):
            waiting += [*(part if keys else ()), *part.values()]
        elif isinstance(part, (list, tuple)):
            waiting += part
    return found


def draw(schema: Any, hints: Sequence[Any], random: Random, *, always: bool = False) -> Any:
    """With `always`, every text is one of the hints."""
    return None if schema is None else _Drawer(hints, random, always).draw(_type_info(schema), 0)


def for_entry(entry: Entry, code: str, name: str, random: Random) -> Any:
    """The rule and the reader of codes each have a schema for the one payload."""
    own = draw(entry.rule and parameter_schema(entry.rule.function, 2), [name], random)
    if entry.read_code is None:
        return own
    coded = draw(parameter_schema(entry.read_code.function, 0), [code], random, always=True)
    if isinstance(own, dict) and isinstance(coded, dict):
        return coded | {key: value for key, value in own.items() if random.random() < 0.5}
    return coded or code


class _Drawer:
    def __init__(self, hints: Sequence[Any], random: Random, always: bool) -> None:
        self._hints, self._random, self._always = hints, random, always

    def draw(self, kind: inspect.Type, depth: int) -> Any:
        random = self._random
        match kind:
            case inspect.Metadata():
                return self.draw(kind.type, depth)
            case inspect.BoolType():
                return random.random() < 0.5
            case inspect.IntType() | inspect.FloatType():
                return self._number(kind)
            case inspect.StrType():
                return self._hint(str, WORDS)
            case inspect.BytesType():
                return random.randbytes(random.randrange(4))
            case inspect.LiteralType():
                return random.choice(kind.values)
            case inspect.EnumType():
                return random.choice(list(kind.cls)).value
            case inspect.UnionType():
                texts = [each for each in kind.types if isinstance(each, inspect.StrType) and self._always]
                return self.draw(random.choice(texts or kind.types), depth)
            case inspect.AnyType() | inspect.RawType() | inspect.CustomType():
                return self._hint(str if self._always else object, (*WORDS, *NUMBERS, None, True, [], {}))
        return self._container(kind, depth + 1) if depth < MAX_DEPTH else None

    def _container(self, kind: inspect.Type, depth: int) -> Any:
        random = self._random
        match kind:
            case inspect.CollectionType():
                least = kind.min_length or 0
                length = random.randint(least, min(kind.max_length or least + 3, least + 3))
                return [self.draw(kind.item_type, depth) for _ in range(length)]
            case inspect.TupleType():
                return [self.draw(each, depth) for each in kind.item_types]
            case inspect.DictType():
                keys = [str(self.draw(kind.key_type, depth)) for _ in range(random.randrange(3))]
                return {key: self.draw(kind.value_type, depth) for key in keys}
            case inspect.NamedTupleType() | inspect.StructType(array_like=True):
                tag = getattr(kind, "tag", None)
                return [*([] if tag is None else [tag]), *(self.draw(f.type, depth) for f in kind.fields)]
            case inspect.StructType() | inspect.DataclassType() | inspect.TypedDictType():
                fields = [f for f in kind.fields if f.required or self._always or random.random() < 0.6]
                tags = (
                    {kind.tag_field: kind.tag}
                    if isinstance(kind, inspect.StructType) and kind.tag_field
                    else {}
                )
                return tags | {field.encode_name: self.draw(field.type, depth) for field in fields}
        return None

    def _number(self, kind: inspect.IntType | inspect.FloatType) -> float:
        least = kind.ge if kind.gt is None else kind.gt + 1
        most = kind.le if kind.lt is None else kind.lt - 1
        if least is not None and most is not None and least <= most and self._random.random() < 0.7:
            return self._random.randint(int(least), int(most))
        number: float = self._hint(int, NUMBERS)
        number = number if least is None else max(number, least)
        return number if most is None else min(number, most)

    def _hint(self, kind: type, otherwise: Sequence[Any]) -> Any:
        hints = [hint for hint in self._hints if isinstance(hint, kind) and not isinstance(hint, bool)]
        use_hint = hints and (self._always or self._random.random() < 0.6)
        return self._random.choice(hints if use_hint else otherwise)
