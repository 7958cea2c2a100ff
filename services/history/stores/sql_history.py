"""History in a database, which also takes over whatever history Redis holds.

Each match is recorded once, because:
- A recording holds the write lock before the outboxes are read, and skips the matches whose ids are stored.
- No match is trimmed while its entry is still at the head of an outbox.
- The first recording marks the history in Redis as moved, which stops any recorder that still writes there.
  It then skips what was recorded there, and goes on from the ratings that are there.
"""

import contextlib
import time
from collections import Counter
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from random import Random

from sqlalchemy.ext.asyncio import AsyncConnection

from services.history.outbox import Entry, Outboxes
from services.history.schema import ALL_MATCHES, ALL_PLAYERS, MOVED, MatchSummary, Outcome, Position, Profile
from services.history.stores import sql_reads, sql_writes
from services.history.stores.base import DAY_MS, NO_REPLAY, Conflict, History, MatchFilter, Page, Recording
from services.history.stores.database import Database
from services.history.stores.redis_history import BATCH, RedisHistory
from shared.settings import Settings
from shared.store import Store
from shared.store.records import Match

TRIM_SECONDS = 60


class SqlRecording(Recording):
    def __init__(self, connection: AsyncConnection, redis: RedisHistory) -> None:
        self._connection = connection
        self._redis = redis

    async def unrecorded(self, heads: Mapping[Entry, Match | None]) -> list[Match]:
        digests = set((await self._redis.set_format(MOVED)).metadata.recorded_digests)
        fresh = {match.id: match for entry, match in heads.items() if match and entry.digest not in digests}
        known = {*await sql_reads.known_matches(self._connection, fresh), *await self._redis.matches(fresh)}
        return [match for match in fresh.values() if match.id not in known]

    async def profiles(self, users: Collection[str]) -> dict[str, Profile]:
        stored = await sql_reads.profiles(self._connection, users)
        return stored | await self._redis.profiles([user for user in users if user not in stored])

    async def save(
        self, matches: Sequence[tuple[MatchSummary, bytes]], profiles: Collection[Profile]
    ) -> None:
        await sql_writes.add_matches(self._connection, matches)
        await sql_writes.save_profiles(self._connection, profiles)


class SqlHistory(History):
    def __init__(self, settings: Settings, store: Store, random: Random) -> None:
        self.database = Database(settings)
        self._redis = RedisHistory(settings, store, random)
        self._days = settings.history_days
        self._trim_at = 0.0

    async def list_matches(
        self, wanted: MatchFilter, limit: int, after: Position | None = None, *, backwards: bool = False
    ) -> Page[MatchSummary]:
        async with self.database.reading() as connection:
            return await sql_reads.list_matches(connection, wanted, limit, after, backwards=backwards)

    async def matches(self, ids: Collection[str]) -> dict[str, MatchSummary]:
        async with self.database.reading() as connection:
            return await sql_reads.matches(connection, ids)

    async def replays(self, ids: Sequence[str]) -> dict[str, bytes]:
        async with self.database.reading() as connection:
            return await sql_reads.replays(connection, ids)

    async def profiles(self, users: Collection[str]) -> dict[str, Profile]:
        async with self.database.reading() as connection:
            return await sql_reads.profiles(connection, users)

    async def leaders(self, board: str, limit: int, after: Position | None = None) -> Page[Profile]:
        async with self.database.reading() as connection:
            return await sql_reads.leaders(connection, board, limit, after)

    async def rank(self, board: str, profile: Profile) -> int:
        async with self.database.reading() as connection:
            return await sql_reads.rank(connection, board, profile)

    async def head_to_head(self, wanted: MatchFilter, rival: str) -> Counter[tuple[str, Outcome]]:
        async with self.database.reading() as connection:
            return await sql_reads.head_to_head(connection, wanted, rival)

    async def prepare(self) -> None:
        await self.database.prepare()
        await self.matches(["probe"])

    @contextlib.asynccontextmanager
    async def recording(self) -> AsyncIterator[Recording]:
        async with self.database.writing() as connection:
            yield SqlRecording(connection, self._redis)

    def report_success(self) -> None:
        self.database.report_success()

    async def trim(self, outboxes: Outboxes) -> None:
        if self._days is None or time.monotonic() < self._trim_at:
            return
        cutoff = max(0, round(time.time() * 1000 - self._days * DAY_MS))
        async with self.database.writing() as connection:
            waiting = [match.id for entry in await outboxes.heads() if (match := entry.read())]
            if not await sql_writes.remove_older(connection, cutoff, waiting):
                self._trim_at = time.monotonic() + TRIM_SECONDS

    async def erase(self, user: str) -> None:
        # Redis first, or a move that is under way could bring the user back.
        await self._redis.erase(user)
        has_more = True
        while has_more:
            async with self.database.writing() as connection:
                await sql_writes.remove_players(connection, [user])
                has_more = await sql_writes.anonymise(connection, user)

    async def move_from_redis(self) -> AsyncIterator[tuple[int, int]]:
        """Yields each batch's numbers of players and matches. Nothing leaves Redis before it is stored."""
        redis = self._redis.store
        while True:
            async with self.database.writing() as connection:
                transaction = await self._redis.set_format(MOVED)
                profiles = (await redis.page(Profile, ALL_PLAYERS, BATCH)).entries
                # Players go first, because quick match needs their ratings.
                matches = [] if profiles else (await redis.page(MatchSummary, ALL_MATCHES, BATCH)).entries
                await self._copy(connection, profiles, matches)
            if not profiles and not matches:
                return
            transaction.remove_all([*profiles, *matches])
            with contextlib.suppress(Conflict):
                await self._redis.commit(transaction)
                yield len(profiles), len(matches)

    async def close(self) -> None:
        await self.database.close()

    async def _copy(
        self, connection: AsyncConnection, profiles: list[Profile], matches: list[MatchSummary]
    ) -> None:
        """What the database has already is the same, or has been built on it."""
        known_users = await sql_reads.profiles(connection, [profile.user for profile in profiles])
        await sql_writes.save_profiles(connection, [p for p in profiles if p.user not in known_users])
        known = await sql_reads.known_matches(connection, [match.id for match in matches])
        fresh = [match for match in matches if match.id not in known]
        replays = await self._redis.replays([match.id for match in fresh])
        await sql_writes.add_matches(
            connection, [(match, replays.get(match.id, NO_REPLAY)) for match in fresh]
        )
