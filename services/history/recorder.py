"""Moves finished matches from the outboxes into history.

Any number of recorders may run, and any may die between two steps. An entry is deleted from its outbox only
after the commit that records it, and each store recognises an entry that it has recorded before.
"""

import asyncio
import contextlib
from collections.abc import Iterable, Sequence

import structlog
from prometheus_client import Counter, Gauge

from services.history import ratings
from services.history.erasures import Erasures
from services.history.outbox import Outboxes
from services.history.schema import FORMAT, MatchSummary, Profile
from services.history.stores.base import NO_REPLAY, Conflict, History, Recording
from services.history.stores.redis_history import HistoryMoved
from shared.catalogue import Catalogue
from shared.store import Store, StoreError
from shared.store.records import Match, UnknownFormat

POLL_SECONDS = 0.5

UNKNOWN_FORMAT = "history holds data in an unknown format, which is left for a newer release"
MOVED = "history has moved to a database, so this process records nothing until it has SALAS_DATABASE_URL"

RECORDED = Counter("salas_matches_recorded_total", "Matches that this process added to history.", ["game"])
BACKLOG = Gauge("salas_history_backlog", "Finished matches not yet in history, in the whole deployment.")

log = structlog.get_logger()


class HistoryRecorder:
    def __init__(self, catalogue: Catalogue, store: Store, history: History) -> None:
        self._history = history
        self._outboxes = Outboxes(store)
        self._erasures = Erasures(store)
        self._warnings: set[str] = set()
        for game in catalogue.games:
            RECORDED.labels(game)

    async def run(self) -> None:
        while True:
            try:
                await self.catch_up()
            except StoreError:
                pass
            except UnknownFormat as error:
                self._warn_once(MOVED if isinstance(error, HistoryMoved) else UNKNOWN_FORMAT)
            except Exception:
                log.exception("history could not be updated")
            await asyncio.sleep(POLL_SECONDS)

    async def catch_up(self) -> None:
        """Work until little is left, or another recorder gets ahead. Nothing is added while over a cap."""
        BACKLOG.set(backlog := await self._outboxes.length())
        await self._history.prepare()
        with contextlib.suppress(Conflict):
            await self._history.trim(self._outboxes)
            while backlog:
                done = await self._record()
                # Matches that finish meanwhile wait for the next round, which makes for fuller batches.
                backlog = max(0, backlog - done) if done else 0
                BACKLOG.set(await self._outboxes.length())
                await self._history.trim(self._outboxes)
        self._history.report_success()

    async def _record(self) -> int:
        """Record the heads of the outboxes. Returns how many entries it deleted from them."""
        async with self._history.recording() as recording:
            heads = {entry: entry.read() for entry in await self._outboxes.heads()}
            readable = [entry for entry, match in heads.items() if match]
            if len(readable) < len(heads):
                self._warn_once(UNKNOWN_FORMAT)
            if not readable:
                return 0
            matches = sorted(await recording.unrecorded(heads), key=lambda match: match.ended)
            await self._add(recording, matches)
        for match in matches:
            RECORDED.labels(match.game).inc()
        await self._outboxes.delete(readable)
        return len(readable)

    async def _add(self, recording: Recording, matches: Sequence[Match]) -> None:
        added = [(ratings.summarise(match), match.result.replay) for match in matches]
        for user, at in (await self._erasures.times(_users(match for match, _ in added))).items():
            added = [
                (match.without(user), NO_REPLAY)
                if match.ended <= at and any(match.parts_of(user))
                else (match, replay)
                for match, replay in added
            ]
        users = _users(match for match, _ in added)
        stored = await recording.profiles(users)
        profiles = {user: stored.get(user) or Profile(FORMAT, user) for user in users}
        for match, _ in added:
            ratings.apply_result(match, profiles)
            await asyncio.sleep(0)  # Players who are looking for a room come first.
        await recording.save(added, profiles.values())

    def _warn_once(self, warning: str) -> None:
        if warning not in self._warnings:
            self._warnings.add(warning)
            log.warning(warning)


def _users(matches: Iterable[MatchSummary]) -> list[str]:
    return list(dict.fromkeys(each.user for match in matches for each in match.participants if each.user))
