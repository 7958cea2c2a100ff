"""Moves the history that earlier releases kept in Redis into the database. No other file knows its format.

That is a hash of MessagePack arrays, and a sorted set in which a line `m TIME m:ID` names each match, and a
line `p TIME p:USER` each player. Any number of importers may run, and any may die between two steps:
- The first step marks the hash's ledger as moved, which stops for good every recorder that wrote there.
- A page is read under the write lock. What the database has already is the same, or has been built on it.
- Nothing is deleted until all is stored, and nothing is recorded until all is deleted.
"""

from hashlib import blake2b
from typing import Any, Literal

import msgspec
import structlog
from sqlalchemy.ext.asyncio import AsyncConnection

from services.history.erasures import Erasures
from services.history.outbox import Outboxes
from services.history.schema import NO_REPLAY, MatchSummary, Participant, PlayerStats, Profile
from services.history.sql import reads, writes
from services.history.sql.database import Database
from shared.messages import encode
from shared.store import Script, Store
from shared.store.records import UnknownFormat

PAGE = 128
START = b"m"
EMPTY_LEDGER = encode([2, 0, 0, []])
"""Its format, two sizes, and the digests of recorded entries that may still be at the head of an outbox."""

_PAGE = Script("import_page", __package__)
_FINISH = Script("import_finish", __package__)

log = structlog.get_logger()


class Importer:
    def __init__(self, store: Store, database: Database) -> None:
        self._store = store
        self._database = database
        self._keys = [f"{store.keys.prefix}:{{history}}:{name}" for name in ("entries", "index")]

    async def run(self) -> None:
        """With nothing to import, this costs one round trip to Redis."""
        if await self._read(START) == [EMPTY_LEDGER, []]:
            return
        log.info("importing the history that an earlier release kept in Redis")
        after: bytes | None = START
        while after:
            async with self._database.writing() as connection:
                ledger, page = await self._read(after)
                await self._copy(connection, page)
                if not (after := page[-1][0] if page else None):
                    await self._drop_recorded(_decode(ledger, tuple[Literal[2], int, int, set[bytes]])[3])
        await self._store.run_one(_FINISH, self._keys, EMPTY_LEDGER, replicated=True)
        log.info("imported the history, and deleted it from Redis")

    async def _read(self, after: bytes) -> Any:
        return await self._store.run_one(_PAGE, self._keys, EMPTY_LEDGER, after, PAGE, replicated=True)

    async def _copy(self, connection: AsyncConnection, page: list[list[bytes]]) -> None:
        erasures = Erasures(self._store)
        matches = [(_match(entry), replay or NO_REPLAY) for line, entry, replay in page if line[:1] == b"m"]
        known = await reads.known_matches(connection, [match.id for match, _ in matches])
        matches = await erasures.apply(
            [(match, replay) for match, replay in matches if match.id not in known]
        )
        await writes.add_matches(connection, matches)

        profiles = [_profile(entry) for line, entry, _ in page if line[:1] == b"p"]
        users = [profile.user for profile in profiles]
        stored, erased = await reads.profiles(connection, users), await erasures.times(users)
        profiles = [p for p in profiles if p.user not in stored and p.ended > erased.get(p.user, -1)]
        await writes.save_profiles(connection, profiles)

    async def _drop_recorded(self, digests: set[bytes]) -> None:
        """Their matches have been counted, and may have been trimmed since, so no id would show it."""
        outboxes = Outboxes(self._store)
        heads = await outboxes.heads()
        await outboxes.delete(e for e in heads if blake2b(e.stored, digest_size=12).digest() in digests)


def _match(entry: bytes) -> MatchSummary:
    """The first release wrote nothing after the size."""
    _format, id, game, started, ended, reason, rated, parts, _size, *private_and_mode = _decode(entry, list)
    participants = [Participant(*part) for part in parts]
    return MatchSummary(id, game, started, ended, reason, rated, participants, *private_and_mode)


def _profile(entry: bytes) -> Profile:
    _format, user, name, ended, boards, _size = _decode(entry, list)
    return Profile(user, name, ended, {board: PlayerStats(*stats) for board, stats in boards.items()})


def _decode(stored: bytes, kind: Any) -> Any:
    try:
        return msgspec.msgpack.decode(stored, type=kind)
    except msgspec.DecodeError:
        raise UnknownFormat from None
