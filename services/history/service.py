"""The history service: the recorder and the queries, and the ratings that quick match pairs players by."""

import asyncio
import contextlib
from collections.abc import Sequence
from random import Random

from services.history.queries import Queries
from services.history.recorder import HistoryRecorder
from services.history.schema import PlayerStats, Profile, board_of
from services.history.stores import open_history
from shared.catalogue import Catalogue
from shared.settings import Settings
from shared.store import Store, StoreError
from shared.store.records import UnknownFormat

RATINGS_SECONDS = 0.25
"""Quick match waits no longer for ratings. A match between unequal players is better than none."""


class HistoryService:
    def __init__(self, settings: Settings, catalogue: Catalogue, store: Store, random: Random) -> None:
        self._history = history = open_history(settings, store, random)
        self.handlers = Queries(catalogue, store, history).handlers
        self._recorder = HistoryRecorder(catalogue, store, history)
        self._slow_reads: set[asyncio.Task[dict[str, Profile]]] = set()

    async def run(self) -> None:
        try:
            await self._recorder.run()
        finally:
            await self._history.close()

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
        with contextlib.suppress(UnknownFormat, StoreError):
            return await self._history.profiles(users)
        return {}
