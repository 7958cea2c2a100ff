"""Reading history, and changing it with a compare-and-set on the whole of it."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Generic, NamedTuple, TypeVar

from shared.messages import encode
from shared.store import annals
from shared.store.annals import Ledger, Profile, Summary
from shared.store.client import Argument, Script, Store

E = TypeVar("E", Summary, Profile)

BASE_BYTES = 8 << 10
"""Allowed for the two keys themselves, and the ledger."""

_READ = Script("history_read")
_PAGE = Script("history_page")
_WRITE = Script("history_write")


def _weight(length: int) -> int:
    """An upper estimate of what Redis spends on a field or a line: the allocator's rounding, and pointers."""
    return length * 5 // 4 + 128


class Draft:
    """Changes to one version of history, and the accounts as they will be afterwards."""

    def __init__(self, version: bytes, ledger: Ledger, now: int) -> None:
        self.version = version
        self.ledger = ledger
        self.now = now
        self.old_fields: list[str] = []
        self.old_lines: list[str] = []
        self.new_fields: dict[str, bytes] = {}
        self.new_lines: list[str] = []

    @property
    def size(self) -> int:
        return BASE_BYTES + self.ledger.match_bytes + self.ledger.player_bytes

    def add(self, entry: Summary | Profile, replay: bytes = b"") -> None:
        lines = entry.lines()
        entry.weight = _weight(len(entry.field) + len(encode(entry))) + sum(_weight(len(n)) for n in lines)
        if isinstance(entry, Summary):
            entry.weight += _weight(len(entry.field) + len(replay))
            self.ledger.match_bytes += entry.weight
            self.new_fields[annals.replay_field(entry.id)] = replay
        else:
            self.ledger.player_bytes += entry.weight
        self.new_fields[entry.field] = encode(entry)
        self.new_lines += lines

    def remove(self, entry: Summary | Profile) -> None:
        """Removals are applied before additions."""
        if isinstance(entry, Summary):
            self.ledger.match_bytes -= entry.weight
            self.old_fields.append(annals.replay_field(entry.id))
        else:
            self.ledger.player_bytes -= entry.weight
        self.old_fields.append(entry.field)
        self.old_lines += entry.lines()


class Place(NamedTuple):
    """Where an entry stands in a list."""

    order: int
    field: str


class Excerpt(NamedTuple, Generic[E]):
    entries: list[E]
    before: int
    """How many entries of the list precede these."""
    next: Place | None


class History:
    """Any method raises `UnknownFormat` on meeting what a newer release wrote."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._keys = [f"{store.keys.prefix}:{{history}}:{name}" for name in ("entries", "index")]

    async def page(
        self, kind: type[E], name: str, limit: int, after: Place | None = None, *, backwards: bool = False
    ) -> Excerpt[E]:
        bounds = [f"({name} ", f"({name}!"]
        start, end = reversed(bounds) if backwards else bounds
        resume = f"({name} {annals.place(*after)}" if after else start
        before, lines, values = await self._store.run_one(
            _PAGE, self._keys, int(backwards), start, resume, end, limit + 1
        )
        entries = [annals.decode(value, kind) for value in values[:limit]]
        if len(lines) <= limit:
            return Excerpt(entries, before, None)
        _, order, field = lines[limit - 1].decode().split(" ", 2)
        return Excerpt(entries, before, Place(int(order), field))

    async def matches(self, ids: Iterable[str]) -> dict[str, Summary]:
        _, values = await self._read(map(annals.match_field, ids))
        return {m.id: m for m in (annals.decode(value, Summary) for value in values if value)}

    async def replays(self, ids: Sequence[str]) -> dict[str, bytes]:
        _, values = await self._read(map(annals.replay_field, ids))
        return {match_id: value for match_id, value in zip(ids, values, strict=True) if value}

    async def profiles(self, users: Iterable[str]) -> dict[str, Profile]:
        _, values = await self._read(map(annals.profile_field, users))
        return {p.user: p for p in (annals.decode(value, Profile) for value in values if value)}

    async def draft(self) -> Draft:
        """Begin a change. All that is read from here on is still true if the commit succeeds."""
        now, (version, ledger) = await self._read(["version", "ledger"])
        return Draft(version or b"", annals.decode(ledger, Ledger) if ledger else Ledger(annals.FORMAT), now)

    async def commit(self, draft: Draft, version: str) -> bool:
        """Apply the draft as `version`, unless history has changed since it began."""
        fields = draft.new_fields | {"version": version.encode(), "ledger": encode(draft.ledger)}
        runs: list[Sequence[Argument]] = [
            draft.old_fields,
            draft.old_lines,
            list(chain.from_iterable(fields.items())),
            [part for line in draft.new_lines for part in ("0", line)],
        ]
        arguments = [*map(len, runs), *chain.from_iterable(runs)]
        return bool(await self._store.run_one(_WRITE, self._keys, draft.version, *arguments, replicated=True))

    async def _read(self, fields: Iterable[str]) -> tuple[int, list[bytes | None]]:
        now, values = await self._store.run_one(_READ, self._keys[:1], *fields)
        return now, values
