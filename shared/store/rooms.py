"""Loading rooms, and committing them with a compare-and-set."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from shared.messages import ArrayStruct, Commit, RoomId, decode_commit
from shared.store.client import Argument, Call, Script, Store
from shared.store.clock import ServerClock, local_ms

PAGE_BYTES = 256 << 10

_LOAD = Script("load")
_CLAIM = Script("claim")
_COMMIT = Script("commit")
_FIELDS = Script("fields")

Operation = tuple[Any, ...]
"""A Redis command: its name, one key, and its arguments."""


class Write(ArrayStruct):
    """One room's part of a commit. All of it happens, if the room is still at the `expected` version."""

    room: RoomId
    expected: int
    record: bytes = b""
    number: int = 0
    entry: bytes = b""
    operations: Sequence[Operation] = ()


class Rooms:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._keys = store.keys
        self._clocks: defaultdict[int, ServerClock] = defaultdict(ServerClock)

    def times(self, rooms: Collection[RoomId]) -> list[int]:
        """For each room, the time by the Redis that holds it, or 0 if none has been loaded from there."""
        if self._store.is_cluster:
            return [self._clock(room).now() for room in rooms]
        return [self._clocks[0].now()] * len(rooms)

    async def load(self, rooms: Iterable[RoomId]) -> dict[RoomId, tuple[bytes | None, int]]:
        """Each room's record, and the time by the clock of the Redis that holds it."""
        groups = self._store.split(rooms, self._keys.tag)
        calls: list[Call] = [([self._keys.room(room) for room in group], ()) for group in groups]
        replies = await self._run_timed(_LOAD, calls, [group[0] for group in groups])
        return {
            room: (record, now)
            for group, (now, records) in zip(groups, replies, strict=True)
            for room, record in zip(group, records, strict=True)
        }

    async def claim(self, rooms: Iterable[RoomId], version: int, milliseconds: int) -> None:
        """Turn other writers away for a moment, unless one of them has done so first."""
        groups = self._store.split(rooms, self._keys.tag)
        await self._store.run(
            _CLAIM, [([self._keys.room(r) for r in g], (version, milliseconds)) for g in groups]
        )

    async def commit(self, writes: Sequence[Write], version: int) -> set[RoomId]:
        """Write the rooms as `version`, and return those that lost the race."""
        groups = self._store.split(writes, lambda write: self._keys.tag(write.room))
        calls = [self._call(group, version) for group in groups]
        replies = await self._run_timed(_COMMIT, calls, [group[0].room for group in groups], replicated=True)
        return {group[n - 1].room for group, (_, losers) in zip(groups, replies, strict=True) for n in losers}

    async def _run_timed(
        self, script: Script, calls: list[Call], rooms: list[RoomId], *, replicated: bool = False
    ) -> list[Any]:
        """For a script whose reply begins with the time. `rooms` has one room of each call."""
        sent = local_ms()
        replies = await self._store.run(script, calls, replicated=replicated)
        received = local_ms()
        for room, reply in zip(rooms, replies, strict=True):
            self._clock(room).observe(reply[0], sent, received)
        return replies

    def _clock(self, room: RoomId) -> ServerClock:
        return self._clocks[self._keys.tag(room) if self._store.is_cluster else 0]

    def _call(self, writes: Sequence[Write], version: int) -> Call:
        rooms, others, key_of = [], dict[str, int](), self._keys.room
        arguments: list[Argument] = [version, len(writes)]
        for write in writes:
            rooms.append(room := key_of(write.room))
            numbers = b"%d %d %d" % (write.expected, write.number, len(write.operations))
            arguments += (numbers, write.record, write.entry)
            for name, key, *rest in write.operations:
                index = len(rooms) if key == room else others.setdefault(key, len(writes) + len(others) + 1)
                arguments += (f"{name} {index} {len(rest)}", *rest)
        return [*rooms, *others], arguments

    async def log(self, spans: Sequence[tuple[RoomId, int, int]]) -> list[list[Commit]]:
        """For each room, a page of the commits from one number up to another. It stops short at a hole."""
        calls = [([self._keys.room(room)], ("", first, last, PAGE_BYTES)) for room, first, last in spans]
        return [[decode_commit(entry) for entry in page] for page in await self._store.run(_FIELDS, calls)]

    async def pinned(self, room: RoomId, count: int) -> list[bytes]:
        """The fields that hold a room's pinned events."""
        fields: list[bytes] = await self._store.run_one(
            _FIELDS, [self._keys.room(room)], "p", 1, count, 1 << 30
        )
        return fields
