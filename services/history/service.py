"""The history service: the recorder and the queries, and the ratings that quick match pairs players by."""

import asyncio
import contextlib
from collections.abc import Sequence

from services.history.queries import Queries
from services.history.recorder import HistoryRecorder
from services.history.schema import PlayerStats, Profile, board_of
from services.history.sql import reads
from services.history.sql.database import Database
from shared.catalogue import Catalogue
from shared.settings import Settings
from shared.store import Store, StoreError

RATINGS_SECONDS = 0.25
"""Quick match waits no longer for ratings. A match between unequal players is better than none."""


class HistoryService:
    def __init__(self, settings: Settings, catalogue: Catalogue, store: Store) -> None:
        self._database = database = Database(settings)
        self.handlers = Queries(catalogue, store, database).handlers
        self._recorder = HistoryRecorder(catalogue, store, database, settings.history_days)
        # Switched off with no database, history is empty and in memory, and must take nothing out of Redis.
        self._records = settings.has_database or "history" not in settings.disable
        self._slow_reads: set[asyncio.Task[dict[str, Profile]]] = set()

    async def run(self) -> None:
        try:
            if not self._records:
                await self._database.prepare()
                await asyncio.Event().wait()
            await self._recorder.run()
        finally:
            await self._database.close()

    async def ratings(self, game: str, mode: str, users: Sequence[str]) -> list[int]:
        """The rating of each user. Newcomers have the initial rating, as do guests, whose id is empty."""
        board, profiles = board_of(game, mode), dict[str, Profile]()
        if (identified := [user for user in users if user]) and not self._slow_reads:
            read = asyncio.create_task(self._read_profiles(identified))
            if (await asyncio.wait([read], timeout=RATINGS_SECONDS))[0]:
                profiles = read.result()
            else:
                self._slow_reads.add(read)
                read.add_done_callback(self._slow_reads.discard)
        stats = {user: profile.stats[board] for user, profile in profiles.items() if board in profile.stats}
        return [stats.get(user, PlayerStats()).rating for user in users]

    async def _read_profiles(self, users: list[str]) -> dict[str, Profile]:
        with contextlib.suppress(StoreError):
            async with self._database.reading() as connection:
                return await reads.profiles(connection, users)
        return {}
