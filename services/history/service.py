"""The history service: the recorder and the queries, and the ratings that quick match pairs players by."""

import asyncio
import contextlib
from collections.abc import Sequence
from random import Random

from services.history.queries import Queries
from services.history.recorder import HistoryRecorder
from services.history.schema import PlayerStats
from services.history.store import HistoryStore
from shared.bus import Bus
from shared.catalogue import Catalogue
from shared.settings import Settings
from shared.store import Store
from shared.store.records import UnknownFormat


class HistoryService:
    """It sends its answers on the matchmaker's bus, which the matchmaker runs."""

    def __init__(
        self, settings: Settings, catalogue: Catalogue, bus: Bus, store: Store, random: Random
    ) -> None:
        self.queries = Queries(catalogue, bus, store)
        self._recorder = HistoryRecorder(settings, catalogue, store, random)
        self._history = HistoryStore(store)

    async def run(self) -> None:
        await asyncio.gather(self.queries.run(), self._recorder.run())

    async def ratings(self, game: str, users: Sequence[str]) -> list[int]:
        """The rating of each user. Newcomers have the initial rating, as do guests, whose id is empty."""
        stats: dict[str, PlayerStats] = {}
        if identified := [user for user in users if user]:
            # A match between unequal players is better than none.
            with contextlib.suppress(UnknownFormat):
                profiles = await self._history.profiles(identified)
                stats = {user: p.stats[game] for user, p in profiles.items() if game in p.stats}
        return [stats.get(user, PlayerStats()).rating for user in users]
