"""What has changed between two JSON values, as the steps of `salas:changes`. No I/O.

    ["set", PATH, VALUE]   ["delete", PATH]   ["splice", PATH, START, COUNT, ITEMS]   ["append", PATH, TEXT]

Values are compared as text, and only those that differ are taken apart, one level at a time.
"""

import msgspec
from msgspec import Raw

from salas.engine import binary

SHORT_BYTES = 48
"""A shorter value is simply set."""
FEW_BYTES = 400
"""No shorter steps are looked for than these."""
MAX_DEPTH = 8
MAX_CHANGED_ITEMS = 500

Path = tuple[str | int, ...]

_encode = msgspec.json.Encoder().encode
_members = msgspec.json.Decoder(dict[str, Raw]).decode
_items = msgspec.json.Decoder(list[Raw]).decode


def of_members(old: bytes, new: bytes) -> list[bytes]:
    """For two objects, in which the order of the members does not matter."""
    return _object_steps(_members(old), _members(new), ())


def _steps(old: bytes, new: bytes, path: Path) -> list[bytes]:
    """Never much longer than the new value."""
    if (
        len(new) > (SHORT_BYTES if len(path) > 1 else FEW_BYTES)
        and len(path) < MAX_DEPTH
        and old[:1] == new[:1]
    ):
        steps = _inner_steps(old, new, path)
        if steps and _size(steps) < len(new):
            return steps
    return [_encode(("set", path, Raw(new)))]


def _inner_steps(old: bytes, new: bytes, path: Path) -> list[bytes]:
    kind, end = new[:1], len(old) - 1
    if kind == b'"' and new.startswith(old[:end]):
        return [_encode(("append", path, Raw(kind + new[end:])))]
    if kind == b"[":
        return _list_steps(_items(old), _items(new), path)
    if kind == b"{":
        before, after = _members(old), _members(new)
        # A page may go by the order of the members, and bytes are one value to it.
        order = [key for key in before if key in after] + [key for key in after if key not in before]
        if order == list(after) and binary.KEY not in before and binary.KEY not in after:
            return _object_steps(before, after, path)
    return []


def _object_steps(old: dict[str, Raw], new: dict[str, Raw], path: Path) -> list[bytes]:
    steps = []
    for key in old:
        if key not in new:
            steps.append(_encode(("delete", (*path, key))))
    for key, value in new.items():
        if (before := old.get(key)) != value:
            steps += _steps(bytes(before) if before else b"", bytes(value), (*path, key))
    return steps


def _list_steps(old: list[Raw], new: list[Raw], path: Path) -> list[bytes]:
    at_ends = _steps_at_ends(old, new, path)
    if at_ends and _size(at_ends) <= FEW_BYTES:
        return at_ends
    return min(filter(None, (at_ends, _steps_in_place(old, new, path))), key=_size, default=[])


def _steps_at_ends(old: list[Raw], new: list[Raw], path: Path) -> list[bytes]:
    """A history grows at one end, and may be cut at the other."""
    splices: list[tuple[int, int, list[Raw]]] = []
    if (start := _overlap(old, new)) is not None:
        splices = [(0, start, []), (len(old) - start, 0, new[len(old) - start :])]
    elif (start := _overlap(new, old)) is not None:
        splices = [(len(new) - start, len(old) - len(new) + start, []), (0, 0, new[:start])]
    return [_encode(("splice", path, at, count, items)) for at, count, items in splices if count or items]


def _steps_in_place(old: list[Raw], new: list[Raw], path: Path) -> list[bytes]:
    """Items have changed where they are, and some have come or gone in one stretch."""
    shorter = min(len(old), len(new))
    tail = next((n for n in range(shorter) if old[-1 - n] != new[-1 - n]), shorter)
    paired = shorter - tail
    changed = [index for index in range(paired) if old[index] != new[index]]
    if len(changed) > MAX_CHANGED_ITEMS:
        return []
    steps = [step for n in changed for step in _steps(bytes(old[n]), bytes(new[n]), (*path, n))]
    if len(old) != len(new):
        steps.append(_encode(("splice", path, paired, len(old) - shorter, new[paired : len(new) - tail])))
    return steps


def _size(steps: list[bytes]) -> int:
    return sum(map(len, steps))


def _overlap(first: list[Raw], second: list[Raw]) -> int | None:
    """The place near the start of `first` from which it is the start of `second`, if there is one."""
    for start in range(min(len(first) // 2, 16) + 1):
        if first[start : start + 1] == second[:1] and first[start:] == second[: len(first) - start]:
            return start
    return None
