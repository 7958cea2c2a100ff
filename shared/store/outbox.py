"""Work that a commit leaves for another service: webhooks, tasks, and statements for the ledger.

An outbox is a sorted set under each tag, of entries by when each is next to be tried. A service claims an
entry by putting it off, so if that service dies, the entry simply comes due again. An entry that has to be
changed or removed by its name keeps its body in a hash beside the set.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from shared.store.client import Script, Store
from shared.store.rooms import Operation

_CLAIM = Script("outbox_claim")
_COUNT = Script("outbox_count")
_DROP = Script("outbox_drop")
_PUT_OFF = Script("outbox_put_off")
_REMOVE = Script("outbox_remove")
_RENEW = Script("outbox_renew")


class Claimed(NamedTuple):
    tag: int
    entry: bytes
    at: int
    until: int
    """Both by Redis's clock."""


def adding(key: str, entry: str, body: bytes, due: int) -> list[Operation]:
    return [("HSET", _bodies(key), entry, body), ("ZADD", key, due, entry)]


def removing(key: str, entry: str) -> list[Operation]:
    return [("HDEL", _bodies(key), entry), ("ZREM", key, entry)]


def _bodies(key: str) -> str:
    return f"{key}:bodies"


class Outbox:
    def __init__(self, store: Store, key_of: Callable[[int], str]) -> None:
        self.length = 0
        """As of the last claim."""
        self._store = store
        self._key_of = key_of
        self._tags = deque(range(store.keys.tags))

    async def claim(self, count: int, milliseconds: int) -> list[Claimed]:
        """About `count` of those that are due: on a Cluster, at least one from each tag, unless it is 0."""
        self._tags.rotate()  # So that no tag is always the last.
        groups = self._store.split(self._tags, lambda tag: tag)
        limits = milliseconds, count and max(1, count // len(groups))
        calls = [([self._key_of(tag) for tag in group], limits) for group in groups]
        replies = await self._store.run(_CLAIM, calls, replicated=True)
        self.length = sum(length for _, length, _ in replies)
        return [
            Claimed(group[position - 1], entry, now, now + milliseconds)
            for group, (now, _, taken) in zip(groups, replies, strict=True)
            for position, entry in taken
        ]

    async def bodies(self, entries: Sequence[tuple[int, bytes]]) -> list[bytes | None]:
        """Each entry is given with its tag."""
        return await self._store.fields([(tag, _bodies(self._key_of(tag)), entry) for tag, entry in entries])

    async def renew(self, claims: Sequence[Claimed], milliseconds: int) -> set[bytes]:
        """Returns the entries that are no longer in the outbox."""
        return {entry for gone in await self._run(_RENEW, claims, milliseconds) for entry in gone}

    async def put_off(self, claims: Sequence[Claimed], milliseconds: int) -> None:
        """Unless someone has given an entry another time since it was claimed."""
        await self._run(_PUT_OFF, claims, milliseconds)

    async def remove(self, claims: Sequence[Claimed]) -> None:
        await self._run(_REMOVE, claims, 0)

    async def count_due(self) -> int:
        return sum(await self._store.run(_COUNT, [(keys, ()) for keys in self._keys()]))

    async def drop_overdue(self, milliseconds: int) -> tuple[int, int]:
        """For entries that have no bodies. Returns how many it dropped, and how many are left."""
        replies = await self._store.run(_DROP, [(keys, (milliseconds,)) for keys in self._keys()])
        return sum(dropped for dropped, _ in replies), sum(left for _, left in replies)

    def _keys(self) -> list[list[str]]:
        return [[self._key_of(tag) for tag in group] for group in self._store.tag_groups]

    async def _run(self, script: Script, claims: Sequence[Claimed], milliseconds: int) -> list[list[bytes]]:
        calls = [
            (
                [key for each in group for key in (self._key_of(each.tag), _bodies(self._key_of(each.tag)))],
                [*(value for each in group for value in (each.entry, each.until)), milliseconds],
            )
            for group in self._store.split(claims, lambda each: each.tag)
        ]
        return await self._store.run(script, calls)
