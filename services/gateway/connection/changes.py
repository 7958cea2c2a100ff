"""What has changed between two JSON values, as the steps of `salas:changes`. No I/O.

    ["set", PATH, VALUE]   ["delete", PATH]   ["splice", PATH, START, COUNT, ITEMS]   ["append", PATH, TEXT]

Values are compared as text, and only those that differ are taken apart, one level at a time.
"""

from collections.abc import Iterator

import msgspec
from msgspec import Raw

from salas.engine import binary

SHORT_BYTES = 48
"""A shorter value is simply set."""
MAX_DEPTH = 8

Path = tuple[str | int, ...]

_encode = msgspec.json.Encoder().encode
_members = msgspec.json.Decoder(dict[str, Raw]).decode
_items = msgspec.json.Decoder(list[Raw]).decode


def of_members(old: bytes, new: bytes) -> list[bytes]:
    """For two objects, in which the order of the members does not matter."""
    return list(_object_steps(_members(old), _members(new), ()))


def _steps(old: bytes, new: bytes, path: Path) -> list[bytes]:
    """Never much longer than the new value."""
    if len(new) > SHORT_BYTES and len(path) < MAX_DEPTH and old[:1] == new[:1]:
        steps = _inner_steps(old, new, path)
        if steps and sum(map(len, steps)) < len(new):
            return steps
    return [_encode(("set", path, Raw(new)))]


def _inner_steps(old: bytes, new: bytes, path: Path) -> list[bytes]:
    kind, end = new[:1], len(old) - 1
    if kind == b'"' and new.startswith(old[:end]):
        return [_encode(("append", path, Raw(kind + new[end:])))]
    if kind == b"[":
        return list(_list_steps(_items(old), _items(new), path))
    if kind == b"{":
        before, after = _members(old), _members(new)
        # A page may go by the order of the members, and bytes are one value to it.
        order = [key for key in before if key in after] + [key for key in after if key not in before]
        if order == list(after) and binary.KEY not in before and binary.KEY not in after:
            return list(_object_steps(before, after, path))
    return []


def _object_steps(old: dict[str, Raw], new: dict[str, Raw], path: Path) -> Iterator[bytes]:
    for key in old:
        if key not in new:
            yield _encode(("delete", (*path, key)))
    for key, value in new.items():
        if (before := old.get(key)) != value:
            yield from _steps(bytes(before) if before else b"", bytes(value), (*path, key))


def _list_steps(old: list[Raw], new: list[Raw], path: Path) -> Iterator[bytes]:
    # A history grows at one end, and may be cut at the other.
    for start in _overlaps(old, new):
        if start:
            yield _encode(("splice", path, 0, start, ()))
        kept = len(old) - start
        yield _encode(("splice", path, kept, 0, new[kept:]))
        return
    for start in _overlaps(new, old):
        kept = len(new) - start
        yield _encode(("splice", path, kept, len(old) - kept, ()))
        yield _encode(("splice", path, 0, 0, new[:start]))
        return
    # Otherwise items have changed in place, and some have come or gone in one stretch.
    shorter = min(len(old), len(new))
    tail = next((n for n in range(shorter) if old[-1 - n] != new[-1 - n]), shorter)
    paired = shorter - tail
    for index in range(paired):
        if old[index] != new[index]:
            yield from _steps(bytes(old[index]), bytes(new[index]), (*path, index))
    if len(old) != len(new):
        yield _encode(("splice", path, paired, len(old) - shorter, new[paired : len(new) - tail]))


def _overlaps(first: list[Raw], second: list[Raw]) -> Iterator[int]:
    """The place near the start of `first` from which it is the start of `second`, if there is one."""
    for start in range(min(len(first) // 2, 16) + 1):
        if first[start : start + 1] == second[:1] and first[start:] == second[: len(first) - start]:
            yield start
