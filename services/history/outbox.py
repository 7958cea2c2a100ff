"""The outboxes, one under each tag, in which rooms leave their finished matches."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from shared.store import Script, Store
from shared.store.records import FORMAT, Match

# The importer looks only this far for entries that an earlier release recorded, so these must not be lowered.
HEAD_ENTRIES = 256
"""Over all tags."""
HEAD_BYTES = 64 << 10
"""For each tag."""

_LENGTH = Script("outbox_length", __package__)
_HEADS = Script("outbox_heads", __package__)
_DELETE = Script("outbox_delete", __package__)
_decode_match = msgspec.msgpack.Decoder(Match).decode


class Entry(NamedTuple):
    tag: int
    stored: bytes

    def read(self) -> Match | None:
        """None if the entry is in a format that this release does not know."""
        try:
            match = _decode_match(self.stored)
        except msgspec.DecodeError:
            return None
        return match if match.format == FORMAT else None


class Outboxes:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._groups = store.tag_groups
        self._keys = [[store.keys.outbox(tag) for tag in group] for group in self._groups]

    async def length(self) -> int:
        return sum(await self._store.run(_LENGTH, [(keys, ()) for keys in self._keys]))

    async def heads(self) -> list[Entry]:
        """The first entries of each outbox. An entry that was among them stays so until it is deleted.

        With replica-wait, no failover takes back an entry seen here, or brings back one seen to be gone.
        """
        limits = (max(1, HEAD_ENTRIES // self._store.keys.tags), HEAD_BYTES)
        replies = await self._store.run(_HEADS, [(keys, limits) for keys in self._keys], replicated=True)
        return [
            Entry(tag, stored)
            for group, heads in zip(self._groups, replies, strict=True)
            for tag, head in zip(group, heads, strict=True)
            for stored in head
        ]

    async def delete(self, entries: Iterable[Entry]) -> None:
        calls = [
            ([self._store.keys.outbox(entry.tag) for entry in group], [entry.stored for entry in group])
            for group in self._store.split(entries, lambda entry: entry.tag)
        ]
        await self._store.run(_DELETE, calls)
