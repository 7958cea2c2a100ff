"""Moves finished matches from the outboxes into history, and keeps history within its caps.

Any number of recorders may run, and any may die between two steps. Each match is recorded once, because:
- A recorder takes history's version first, reads the outboxes second, and commits only on that version. So
  the commit of a slow one fails if another has recorded anything meanwhile.
- The commit that records an entry also stores its digest, and every later commit keeps the digest for as long
  as the entry is in its outbox. So the entry is recognised even if its match has been trimmed meanwhile.
- An entry is deleted only after a commit with its digest has succeeded, and has reached the replicas.
"""

import asyncio
from collections.abc import Sequence
from random import Random

import structlog
from prometheus_client import Counter, Gauge

from services.history import ratings
from services.history.outbox import Outboxes
from services.history.schema import ALL_MATCHES, ALL_PLAYERS, FORMAT, MatchSummary, Profile
from services.history.store import HistoryStore, Transaction
from shared.catalogue import Catalogue
from shared.settings import Settings
from shared.store import Store, StoreError
from shared.store.records import Match, UnknownFormat

POLL_SECONDS = 0.5
TRIM_ENTRIES = 128
"""The most matches, and the most players, that one commit removes."""
PLAYERS_SHARE = 1 / 2
"""Up to this part of the cap, players' ratings outlast their matches."""
REPLAY_SHARE = 1 / 4
"""A replay beyond this part of the cap is not kept, or it would push out all the rest."""

RECORDED = Counter("salas_matches_recorded_total", "Matches that this process added to history.", ["game"])
BACKLOG = Gauge("salas_history_backlog", "Finished matches not yet in history, in the whole deployment.")

log = structlog.get_logger()


class HistoryRecorder:
    def __init__(self, settings: Settings, catalogue: Catalogue, store: Store, random: Random) -> None:
        self._max_age = settings.history_days * 86_400_000
        self._max_bytes = settings.history_bytes
        self._history = HistoryStore(store)
        self._outboxes = Outboxes(store)
        self._random = random
        self._warned = False
        for game in catalogue.games:
            RECORDED.labels(game)

    async def run(self) -> None:
        while True:
            try:
                await self.catch_up()
            except StoreError:
                pass
            except UnknownFormat:
                self._warn_of_format()
            except Exception:
                log.exception("history could not be updated")
            await asyncio.sleep(POLL_SECONDS)

    async def catch_up(self) -> None:
        """Work until little is left, or another recorder gets ahead. Nothing is added while over a cap."""
        BACKLOG.set(backlog := await self._outboxes.length())
        while await self._trim() and backlog:
            done = await self._record()
            # Matches that finish meanwhile wait for the next round, which makes for fuller batches.
            backlog = max(0, backlog - done) if done else 0
            BACKLOG.set(await self._outboxes.length())

    async def _record(self) -> int:
        """Record the heads of the outboxes. Returns how many entries it deleted from them."""
        transaction = await self._history.begin()
        heads = {entry: entry.read() for entry in await self._outboxes.heads()}
        readable = {entry: match for entry, match in heads.items() if match}
        if len(readable) < len(heads):
            self._warn_of_format()
        if not readable:
            return 0

        digests = set(transaction.metadata.recorded_digests)
        fresh = {match.id: match for entry, match in readable.items() if entry.digest not in digests}
        # Without replica-wait, a failover can bring back an entry whose digest is gone.
        known = await self._history.matches(fresh)
        matches = sorted((m for m in fresh.values() if m.id not in known), key=lambda match: match.ended)
        await self._add(transaction, matches)
        transaction.metadata.recorded_digests = [
            e.digest for e in heads if e in readable or e.digest in digests
        ]
        if not await self._commit(transaction):
            return 0
        for match in matches:
            RECORDED.labels(match.game).inc()
        await self._outboxes.delete(readable)
        return len(readable)

    async def _add(self, transaction: Transaction, matches: Sequence[Match]) -> None:
        users = dict.fromkeys(s.player.user for m in matches for s in m.result.standings if s.player.user)
        stored = await self._history.profiles(users)
        for profile in stored.values():
            transaction.remove(profile)
        profiles = {user: stored.get(user) or Profile(FORMAT, user) for user in users}
        for match in matches:
            replay = match.result.replay
            if len(replay) > self._max_bytes * REPLAY_SHARE:
                replay = b"null"
            summary = ratings.summarise(match)
            ratings.apply_result(summary, profiles)
            transaction.add(summary, replay)
            await asyncio.sleep(0)  # Players who are looking for a room come first.
        for profile in profiles.values():
            transaction.add(profile)

    async def _trim(self) -> bool:
        """Remove the oldest until history is within its caps. Returns False if another recorder got ahead."""
        batch = 1  # Most often nothing is due, and a look at the very oldest shows it.
        while True:
            transaction = await self._history.begin()
            cutoff = transaction.now - self._max_age
            for profile in (await self._history.page(Profile, ALL_PLAYERS, batch)).entries:
                if (
                    profile.ended < cutoff
                    or transaction.metadata.player_bytes > self._max_bytes * PLAYERS_SHARE
                ):
                    transaction.remove(profile)
            for match in (await self._history.page(MatchSummary, ALL_MATCHES, batch)).entries:
                if match.ended < cutoff or transaction.size > self._max_bytes:
                    transaction.remove(match)
            if not transaction.old_fields:
                return True
            if not await self._commit(transaction):
                return False
            batch = TRIM_ENTRIES

    async def _commit(self, transaction: Transaction) -> bool:
        # A counter could repeat itself after a failover.
        return await self._history.commit(transaction, self._random.randbytes(8).hex())

    def _warn_of_format(self) -> None:
        if not self._warned:
            self._warned = True
            log.warning("history holds data in an unknown format, which is left for a newer release")
