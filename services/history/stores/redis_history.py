"""History in Redis, within a cap on its age and one on its size.

Each match is recorded once, because:
- A recording takes history's version before the outboxes are read, and commits only on that version. So the
  commit of a slow recorder fails if another has recorded anything meanwhile.
- The commit that records an entry also stores its digest, and every later commit keeps the digest for as long
  as the entry is in its outbox. So the entry is recognised even if its match has been trimmed meanwhile.
"""

import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from random import Random

from services.history import schema
from services.history.outbox import Entry, Outboxes
from services.history.schema import ALL_MATCHES, ALL_PLAYERS, MatchSummary, Outcome, Position, Profile
from services.history.stores.base import DAY_MS, NO_REPLAY, Conflict, History, MatchFilter, Page, Recording
from services.history.stores.redis_store import HistoryStore, Transaction
from shared.settings import Settings
from shared.store import Store
from shared.store.records import Match, UnknownFormat

DEFAULT_DAYS = 30
BATCH = 128
"""The most matches, and the most players, that one commit removes or rewrites."""
SCANNED_PAGES = 20
"""A page of public matches is cut short after so many pages of private ones."""
PLAYERS_SHARE = 1 / 2
"""Up to this part of the cap, players' ratings outlast their matches."""
REPLAY_SHARE = 1 / 4
"""A replay beyond this part of the cap is not kept, or it would push out all the rest."""


class HistoryMoved(UnknownFormat):
    """Another process records this deployment's matches in a database."""


class RedisRecording(Recording):
    def __init__(self, store: HistoryStore, transaction: Transaction, max_bytes: int) -> None:
        self._store = store
        self._transaction = transaction
        self._max_bytes = max_bytes

    async def unrecorded(self, heads: Mapping[Entry, Match | None]) -> list[Match]:
        metadata = self._transaction.metadata
        digests = set(metadata.recorded_digests)
        fresh = {match.id: match for entry, match in heads.items() if match and entry.digest not in digests}
        metadata.recorded_digests = [e.digest for e, match in heads.items() if match or e.digest in digests]
        # Without replica-wait, a failover can bring back an entry whose digest is gone.
        known = await self._store.matches(fresh)
        return [match for match in fresh.values() if match.id not in known]

    async def profiles(self, users: Collection[str]) -> dict[str, Profile]:
        stored = await self._store.profiles(users)
        self._transaction.remove_all(stored.values())
        return stored

    async def save(
        self, matches: Sequence[tuple[MatchSummary, bytes]], profiles: Collection[Profile]
    ) -> None:
        for match, replay in matches:
            self._transaction.add(
                match, replay if len(replay) <= self._max_bytes * REPLAY_SHARE else NO_REPLAY
            )
        for profile in profiles:
            self._transaction.add(profile)


class RedisHistory(History):
    def __init__(self, settings: Settings, store: Store, random: Random) -> None:
        self.store = HistoryStore(store)
        self._max_age = (settings.history_days or DEFAULT_DAYS) * DAY_MS
        self._max_bytes = settings.history_bytes
        self._random = random

    async def list_matches(
        self, wanted: MatchFilter, limit: int, after: Position | None = None, *, backwards: bool = False
    ) -> Page[MatchSummary]:
        name = schema.matches_of_game(wanted.game) if wanted.game else ALL_MATCHES
        name = schema.matches_of_user(wanted.user) if wanted.user else name
        if not wanted.public_only:
            return await self.store.page(MatchSummary, name, limit, after, backwards=backwards)
        found: list[MatchSummary] = []
        for _ in range(SCANNED_PAGES):
            entries, _, after = await self.store.page(MatchSummary, name, BATCH, after, backwards=backwards)
            found += [match for match in entries if wanted.shows(match)]
            if len(found) > limit:
                return Page(found[:limit], 0, found[limit - 1].position)
            if after is None:
                break
        if after and backwards:
            # The last match scanned may be private, and its whole id in a cursor would open it.
            after = Position(after.order, after.field[:10])
        return Page(found, 0, after)

    async def matches(self, ids: Collection[str]) -> dict[str, MatchSummary]:
        return await self.store.matches(ids)

    async def replays(self, ids: Sequence[str]) -> dict[str, bytes]:
        return await self.store.replays(ids)

    async def profiles(self, users: Collection[str]) -> dict[str, Profile]:
        return await self.store.profiles(users)

    async def leaders(self, board: str, limit: int, after: Position | None = None) -> Page[Profile]:
        return await self.store.page(Profile, schema.leaders_of_game(board), limit, after)

    async def rank(self, board: str, profile: Profile) -> int:
        before_all_equals = Position(profile.position(board).order, "")
        return (await self.leaders(board, 1, before_all_equals)).before + 1

    async def head_to_head(self, wanted: MatchFilter, rival: str) -> Counter[tuple[str, Outcome]]:
        outcomes: Counter[tuple[str, Outcome]] = Counter()
        after = None
        while True:
            matches, _, after = await self.list_matches(wanted, 4 * BATCH, after)
            outcomes.update(
                (match.board, outcome)
                for match in matches
                for own in match.parts_of(wanted.user)
                for other in match.parts_of(rival)
                if not match.abandoned and (outcome := own.against(other))
            )
            if after is None:
                return outcomes

    @contextlib.asynccontextmanager
    async def recording(self) -> AsyncIterator[Recording]:
        transaction = await self._begin()
        digests = transaction.metadata.recorded_digests
        yield RedisRecording(self.store, transaction, self._max_bytes)
        if transaction.metadata.recorded_digests is not digests or transaction.new_fields:
            await self.commit(transaction)

    async def trim(self, outboxes: Outboxes) -> None:
        batch = 1  # Most often nothing is due, and a look at the very oldest shows it.
        while True:
            transaction = await self._begin()
            cutoff, metadata = transaction.now - self._max_age, transaction.metadata
            for profile in (await self.store.page(Profile, ALL_PLAYERS, batch)).entries:
                if profile.ended < cutoff or metadata.player_bytes > self._max_bytes * PLAYERS_SHARE:
                    transaction.remove(profile)
            for match in (await self.store.page(MatchSummary, ALL_MATCHES, batch)).entries:
                if match.ended < cutoff or transaction.size > self._max_bytes:
                    transaction.remove(match)
            if not transaction.old_fields:
                return
            await self.commit(transaction)
            batch = BATCH

    async def erase(self, user: str) -> None:
        """The last commit is made even if it changes nothing, to turn away a recording that is under way."""
        while True:
            transaction = await self.store.begin()
            matches, _, more = await self.list_matches(MatchFilter(user=user), BATCH)
            transaction.remove_all([*matches, *(await self.profiles([user])).values()])
            for match in matches:
                transaction.add(match.without(user), NO_REPLAY)
            with contextlib.suppress(Conflict):
                await self.commit(transaction)
                if not more:
                    return

    async def set_format(self, format: int) -> Transaction:
        """Mark history as moved to a database, or as not. Returns a transaction that has begun since."""
        while (transaction := await self.store.begin()).metadata.format != format:
            transaction.metadata.format = format
            with contextlib.suppress(Conflict):
                await self.commit(transaction)
        return transaction

    async def commit(self, transaction: Transaction) -> None:
        # A counter could repeat itself after a failover.
        if not await self.store.commit(transaction, self._random.randbytes(8).hex()):
            raise Conflict

    async def _begin(self) -> Transaction:
        transaction = await self.store.begin()
        if transaction.metadata.format == schema.MOVED:
            raise HistoryMoved
        return transaction
