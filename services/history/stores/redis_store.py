"""Reading history in Redis, and changing it with a compare-and-set on the whole of it."""

from collections.abc import Iterable, Sequence
from itertools import chain

from services.history import schema
from services.history.schema import MatchSummary, Metadata, Position, Profile
from services.history.stores.base import E, Page
from shared.messages import encode
from shared.store import Script, Store
from shared.store.client import Argument

METADATA_FIELD = "ledger"
"""The name under which the metadata is stored."""
BASE_BYTES = 8 << 10
"""Allowed for the two keys themselves, and the metadata."""

_READ = Script("read", __package__)
_PAGE = Script("page", __package__)
_WRITE = Script("write", __package__)


def _estimated_bytes(length: int) -> int:
    """An upper estimate of what Redis spends on a field or a line: the allocator's rounding, and pointers."""
    return length * 5 // 4 + 128


class Transaction:
    """Changes to one version of history, and the metadata as it will be afterwards."""

    def __init__(self, version: bytes, metadata: Metadata, now: int) -> None:
        self.version = version
        self.metadata = metadata
        self.now = now
        self.old_fields: list[str] = []
        self.old_lines: list[str] = []
        self.new_fields: dict[str, bytes] = {}
        self.new_lines: list[str] = []

    @property
    def size(self) -> int:
        return BASE_BYTES + self.metadata.match_bytes + self.metadata.player_bytes

    def add(self, entry: MatchSummary | Profile, replay: bytes = b"") -> None:
        lines = entry.index_lines()
        entry.size = _estimated_bytes(len(entry.field) + len(encode(entry))) + sum(
            _estimated_bytes(len(n)) for n in lines
        )
        if isinstance(entry, MatchSummary):
            entry.size += _estimated_bytes(len(entry.field) + len(replay))
            self.metadata.match_bytes += entry.size
            self.new_fields[schema.replay_field(entry.id)] = replay
        else:
            self.metadata.player_bytes += entry.size
        self.new_fields[entry.field] = encode(entry)
        self.new_lines += lines

    def remove_all(self, entries: Iterable[MatchSummary | Profile]) -> None:
        for entry in entries:
            self.remove(entry)

    def remove(self, entry: MatchSummary | Profile) -> None:
        """Removals are applied before additions."""
        if isinstance(entry, MatchSummary):
            self.metadata.match_bytes -= entry.size
            self.old_fields.append(schema.replay_field(entry.id))
        else:
            self.metadata.player_bytes -= entry.size
        self.old_fields.append(entry.field)
        self.old_lines += entry.index_lines()


class HistoryStore:
    """Any method raises `UnknownFormat` on meeting what a newer release wrote."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._keys = [f"{store.keys.prefix}:{{history}}:{name}" for name in ("entries", "index")]

    async def page(
        self, kind: type[E], name: str, limit: int, after: Position | None = None, *, backwards: bool = False
    ) -> Page[E]:
        bounds = [f"({name} ", f"({name}!"]
        start, end = reversed(bounds) if backwards else bounds
        resume = f"({name} {schema.position(*after)}" if after else start
        before, lines, values = await self._store.run_one(
            _PAGE, self._keys, int(backwards), start, resume, end, limit + 1
        )
        entries = [schema.decode(value, kind) for value in values[:limit]]
        if len(lines) <= limit:
            return Page(entries, before, None)
        _, order, field = lines[limit - 1].decode().split(" ", 2)
        return Page(entries, before, Position(int(order), field))

    async def matches(self, ids: Iterable[str]) -> dict[str, MatchSummary]:
        _, values = await self._read(map(schema.match_field, ids))
        return {m.id: m for m in (schema.decode(value, MatchSummary) for value in values if value)}

    async def replays(self, ids: Sequence[str]) -> dict[str, bytes]:
        _, values = await self._read(map(schema.replay_field, ids))
        return {match_id: value for match_id, value in zip(ids, values, strict=True) if value}

    async def profiles(self, users: Iterable[str]) -> dict[str, Profile]:
        _, values = await self._read(map(schema.profile_field, users))
        return {p.user: p for p in (schema.decode(value, Profile) for value in values if value)}

    async def begin(self) -> Transaction:
        """Begin a change. All that is read from here on is still true if the commit succeeds."""
        now, (version, metadata) = await self._read(["version", METADATA_FIELD])
        known = schema.FORMAT, schema.MOVED
        decoded = schema.decode(metadata, Metadata, known) if metadata else Metadata(schema.FORMAT)
        return Transaction(version or b"", decoded, now)

    async def commit(self, transaction: Transaction, version: str) -> bool:
        """Apply the transaction as `version`, unless history has changed since it began."""
        fields = transaction.new_fields | {
            "version": version.encode(),
            METADATA_FIELD: encode(transaction.metadata),
        }
        runs: list[Sequence[Argument]] = [
            transaction.old_fields,
            transaction.old_lines,
            list(chain.from_iterable(fields.items())),
            [part for line in transaction.new_lines for part in ("0", line)],
        ]
        arguments = [*map(len, runs), *chain.from_iterable(runs)]
        return bool(
            await self._store.run_one(_WRITE, self._keys, transaction.version, *arguments, replicated=True)
        )

    async def _read(self, fields: Iterable[str]) -> tuple[int, list[bytes | None]]:
        now, values = await self._store.run_one(_READ, self._keys[:1], *fields)
        return now, values
