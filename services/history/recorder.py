"""Moves finished matches from the outboxes into history.

Any number of recorders may run, and any may die between two steps. Each match is recorded once, because:
- A recorder holds the write lock before it reads the outboxes, and skips the matches whose ids are stored.
- An entry is deleted from its outbox only after the commit that records it.
- No match is trimmed while its entry is still at the head of an outbox.
"""

import asyncio
import time
from collections.abc import Sequence

import structlog
from prometheus_client import Counter, Gauge
from sqlalchemy.ext.asyncio import AsyncConnection

from services.history import ratings
from services.history.erasures import Erasures
from services.history.importer import Importer
from services.history.journals import Journals
from services.history.outbox import Outboxes
from services.history.schema import MatchSummary, Profile, users_of
from services.history.sql import reads, seasons, writes
from services.history.sql.database import Database
from shared.catalogue import Catalogue
from shared.store import Store, StoreError
from shared.store.records import Match, UnknownFormat
from shared.ticks import tick

POLL_SECONDS = 0.5
TRIM_SECONDS = 60
DAY_MS = 86_400_000

RECORDED = Counter("salas_matches_recorded_total", "Matches that this process added to history.", ["game"])
BACKLOG = Gauge("salas_history_backlog", "Finished matches not yet in history, in the whole deployment.")

log = structlog.get_logger()


class HistoryRecorder:
    def __init__(self, catalogue: Catalogue, store: Store, database: Database, days: float | None) -> None:
        self._database = database
        self._days = days
        self._importer = Importer(store, database)
        self._outboxes = Outboxes(store)
        self._erasures = Erasures(store)
        self._journals = Journals(store)
        self._trim_at = 0.0
        self._has_warned = False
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
            await tick(POLL_SECONDS)

    async def catch_up(self) -> None:
        """Work until little is left, or another recorder gets ahead."""
        BACKLOG.set(backlog := await self._outboxes.length())
        await self._database.probe()
        await self._importer.run()
        await self._trim()
        while backlog:
            done = await self._record()
            # Matches that finish meanwhile wait for the next round, which makes for fuller batches.
            backlog = max(0, backlog - done) if done else 0
            BACKLOG.set(await self._outboxes.length())
            await self._trim()
        self._database.report_success()

    async def _record(self) -> int:
        """Record the heads of the outboxes. Returns how many entries it deleted from them."""
        async with self._database.writing() as connection:
            heads = await self._outboxes.heads()
            readable = [(entry, match) for entry in heads if (match := entry.read())]
            if len(readable) < len(heads):
                self._warn_of_format()
            by_id: dict[str, Match] = {}
            for _, match in readable:
                # A match can end twice if Redis lost its last moves, and its first result stands.
                by_id.setdefault(match.id, match)
            known = await reads.known_matches(connection, by_id)
            matches = sorted((m for m in by_id.values() if m.id not in known), key=lambda m: m.ended)
            await self._add(connection, matches)
            tags = {match.id: entry.tag for entry, match in readable}
            for match in matches:
                await self._journals.record(connection, tags[match.id], match)
        for match in matches:
            RECORDED.labels(match.game).inc()
        await self._journals.discard((entry.tag, match) for entry, match in readable)
        await self._outboxes.delete(entry for entry, _ in readable)
        return len(readable)

    async def _add(self, connection: AsyncConnection, matches: Sequence[Match]) -> None:
        added = await self._erasures.apply([(ratings.summarise(m), m.result.replay) for m in matches])
        summaries = [match for match, _ in added]
        await writes.add_matches(connection, added)
        await writes.save_profiles(connection, await _rate(connection, summaries, 0))
        for season in await seasons.of_games(connection, {match.game for match in summaries}):
            if within := [match for match in summaries if season.has(match)]:
                await writes.save_ratings(connection, await _rate(connection, within, season.id), season.id)

    async def _trim(self) -> None:
        """Remove some of what is older than the operator keeps."""
        if self._days and time.monotonic() >= self._trim_at:
            cutoff = max(0, round(time.time() * 1000 - self._days * DAY_MS))
            async with self._database.writing() as connection:
                waiting = [match.id for entry in await self._outboxes.heads() if (match := entry.read())]
                if not await writes.remove_older(connection, cutoff, waiting):
                    self._trim_at = time.monotonic() + TRIM_SECONDS

    def _warn_of_format(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            log.warning("history holds data in an unknown format, which is left for a newer release")


async def _rate(connection: AsyncConnection, matches: Sequence[MatchSummary], season: int) -> list[Profile]:
    """Their players' profiles in that season, after these matches."""
    users = users_of(matches)
    stored = await reads.profiles(connection, users, season)
    profiles = {user: stored.get(user) or Profile(user) for user in users}
    for match in matches:
        ratings.apply_result(match, profiles)
        await asyncio.sleep(0)  # Players who are looking for a room come first.
    return list(profiles.values())
