"""Matches' journals, on their way from Redis into the database, and out of it again."""

import asyncio
import zlib
from collections.abc import Iterable

import msgspec
import sqlalchemy as sa
import structlog
from sqlalchemy.ext.asyncio import AsyncConnection

from salas.engine.recording import Entry, Recording
from services.history.erasures import Erasures
from services.history.sql.tables import journal_users, journals
from shared.messages import encode
from shared.store import Script, Store
from shared.store.records import Journal, Match

_FIELDS = Script("fields")
_DELETE = Script("delete", __package__)

log = structlog.get_logger()


class Journals:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._erasures = Erasures(store)

    async def record(self, connection: AsyncConnection, tag: int, match: Match) -> None:
        """Once its match has been added. Not if it holds anything from before a user's erasure."""
        if not match.journal or not match.journal.length:
            return
        if (recording := await self._read(tag, match.journal)) is None:
            log.warning("a match's journal is gone, or in an unknown format", game=match.game, match=match.id)
            return
        users = recording.users
        erased = await self._erasures.times(users)
        if (
            erased.keys() & recording.former_users
            or max(erased.values(), default=0) >= recording.entries[0].at
        ):
            return
        packed = await asyncio.to_thread(zlib.compress, encode(recording))
        await connection.execute(journals.insert().values(match_id=match.id, journal=packed))
        if users:
            rows = [{"user_id": user, "match_id": match.id} for user in users]
            await connection.execute(journal_users.insert(), rows)

    async def discard(self, matches: Iterable[tuple[int, Match]]) -> None:
        keys = [self._store.keys.journal(tag, match.journal.id) for tag, match in matches if match.journal]
        await self._store.run(_DELETE, [([key], ()) for key in keys])

    async def _read(self, tag: int, journal: Journal) -> Recording | None:
        key = self._store.keys.journal(tag, journal.id)
        values = await self._store.run_one(_FIELDS, [key], "", 0, journal.length - 1, 1 << 30)
        if len(values) < journal.length:
            return None
        try:
            recording = msgspec.msgpack.decode(values[0], type=Recording)
            recording.entries = list(map(msgspec.msgpack.Decoder(Entry).decode, values[1:]))
        except msgspec.DecodeError:
            return None
        return recording


async def read(connection: AsyncConnection, match: str) -> bytes | None:
    """A recording, as MessagePack."""
    packed = await connection.scalar(sa.select(journals.c.journal).where(journals.c.match_id == match))
    return None if packed is None else zlib.decompress(packed)


async def erase(connection: AsyncConnection, user: str) -> None:
    theirs = sa.select(journal_users.c.match_id).where(journal_users.c.user_id == user)
    await connection.execute(journals.delete().where(journals.c.match_id.in_(theirs)))
