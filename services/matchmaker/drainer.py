"""Moves finished matches from the outboxes into history, and keeps history within its caps.

Any number of drainers may run, and any may die between two steps. Each match is recorded once, because:
- A drainer takes history's version first, reads the outboxes second, and commits only on that version. What a
  slow one has read cannot have been recorded behind its back.
- The commit that records an entry also holds a receipt for it, and every later commit renews the receipt for
  as long as the entry is in its outbox. So this holds even if the match itself has been trimmed meanwhile.
- An entry is deleted only after a commit with its receipt has succeeded, and has reached the replicas.
"""

import asyncio
from collections.abc import Sequence
from random import Random

import structlog
from prometheus_client import Counter, Gauge

from services.matchmaker import scoring
from services.matchmaker.outbox import Outboxes
from shared.catalogue import Catalogue
from shared.settings import Settings
from shared.store import Store, StoreError
from shared.store.annals import ALL_MATCHES, ALL_PLAYERS, FORMAT, Profile, Summary
from shared.store.history import Draft, History
from shared.store.records import Match, UnknownFormat

REST_SECONDS = 0.5
TRIM_ENTRIES = 128
"""The most matches, and the most players, that one commit removes."""
PLAYERS_SHARE = 1 / 2
"""Up to this part of the cap, players' ratings outlast their matches."""
REPLAY_SHARE = 1 / 4
"""A replay beyond this part of the cap is not kept, or it would push out all the rest."""

RECORDED = Counter("salas_matches_recorded_total", "Matches that this process added to history.", ["game"])
BACKLOG = Gauge("salas_history_backlog", "Finished matches not yet in history, in the whole deployment.")

log = structlog.get_logger()


class Drainer:
    def __init__(self, settings: Settings, catalogue: Catalogue, store: Store, random: Random) -> None:
        self._max_age = settings.history_days * 86_400_000
        self._max_bytes = settings.history_bytes
        self._history = History(store)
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
            await asyncio.sleep(REST_SECONDS)

    async def catch_up(self) -> None:
        """Work until little is left, or another drainer gets ahead. Nothing is added while over a cap."""
        BACKLOG.set(backlog := await self._outboxes.length())
        while await self._trim() and backlog:
            done = await self._record()
            # Matches that finish meanwhile wait for the next round, which makes for fuller batches.
            backlog = max(0, backlog - done) if done else 0
            BACKLOG.set(await self._outboxes.length())

    async def _record(self) -> int:
        """Record the heads of the outboxes. Returns how many entries that has done with."""
        draft = await self._history.draft()
        heads = {entry: entry.read() for entry in await self._outboxes.heads()}
        readable = {entry: match for entry, match in heads.items() if match}
        if len(readable) < len(heads):
            self._warn_of_format()
        if not readable:
            return 0

        receipts = set(draft.ledger.receipts)
        fresh = {match.id: match for entry, match in readable.items() if entry.digest not in receipts}
        # Without replica-wait, a failover can bring back an entry whose receipt is gone.
        known = await self._history.matches(fresh)
        matches = sorted((m for m in fresh.values() if m.id not in known), key=lambda match: match.ended)
        await self._add(draft, matches)
        draft.ledger.receipts = [e.digest for e in heads if e in readable or e.digest in receipts]
        if not await self._commit(draft):
            return 0
        for match in matches:
            RECORDED.labels(match.game).inc()
        await self._outboxes.delete(readable)
        return len(readable)

    async def _add(self, draft: Draft, matches: Sequence[Match]) -> None:
        users = dict.fromkeys(s.player.user for m in matches for s in m.result.standings if s.player.user)
        stored = await self._history.profiles(users)
        for profile in stored.values():
            draft.remove(profile)
        profiles = {user: stored.get(user) or Profile(FORMAT, user) for user in users}
        for match in matches:
            replay = match.result.replay
            if len(replay) > self._max_bytes * REPLAY_SHARE:
                replay = b"null"
            summary = scoring.summarise(match)
            scoring.score(summary, profiles)
            draft.add(summary, replay)
            await asyncio.sleep(0)  # Players who are looking for a room come first.
        for profile in profiles.values():
            draft.add(profile)

    async def _trim(self) -> bool:
        """Remove the oldest until history is within its caps. Returns False if another drainer got ahead."""
        batch = 1  # Most often nothing is due, and a look at the very oldest shows it.
        while True:
            draft = await self._history.draft()
            horizon = draft.now - self._max_age
            for profile in (await self._history.page(Profile, ALL_PLAYERS, batch)).entries:
                if profile.ended < horizon or draft.ledger.player_bytes > self._max_bytes * PLAYERS_SHARE:
                    draft.remove(profile)
            for match in (await self._history.page(Summary, ALL_MATCHES, batch)).entries:
                if match.ended < horizon or draft.size > self._max_bytes:
                    draft.remove(match)
            if not draft.old_fields:
                return True
            if not await self._commit(draft):
                return False
            batch = TRIM_ENTRIES

    async def _commit(self, draft: Draft) -> bool:
        # A counter could repeat itself after a failover.
        return await self._history.commit(draft, self._random.randbytes(8).hex())

    def _warn_of_format(self) -> None:
        if not self._warned:
            self._warned = True
            log.warning("history holds data in an unknown format, which is left for a newer release")
