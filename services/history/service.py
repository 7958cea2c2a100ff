"""The history service: the recorder, the settler and the queries, and the ratings for quick match."""

import asyncio
import contextlib
from collections.abc import Sequence

from services.history.balances.settler import Settler
from services.history.queries import Queries
from services.history.recorder import HistoryRecorder
from services.history.schema import PlayerStats, Profile, board_of
from services.history.sql import reads
from services.history.sql.database import Database
from shared.api import ApiError
from shared.bus import Bus
from shared.catalogue import Catalogue
from shared.errors import StartupError
from shared.queries import Parameters
from shared.settings import Settings
from shared.store import Store, StoreError

NO_BALANCES = "balances need a database: set SALAS_DATABASE_URL"
RATINGS_SECONDS = 0.25
"""Quick match waits no longer for ratings. A match between unequal players is better than none."""


async def _refuse_balances(_parameters: Parameters) -> None:
    raise ApiError("disabled", f"This server keeps none, since {NO_BALANCES}")


class HistoryService:
    def __init__(
        self, settings: Settings, catalogue: Catalogue, bus: Bus, store: Store, *, in_memory: bool
    ) -> None:
        """With `in_memory`, Redis lasts no longer than this process either."""
        self._database = database = Database(settings)
        self.handlers = Queries(catalogue, store, database).handlers
        self._recorder = HistoryRecorder(catalogue, store, database, settings.history_days)
        # Switched off with no database, history is empty and in memory, and must take nothing out of Redis.
        self._records = settings.has_database or "history" not in settings.disable
        self._settlers = [Settler(catalogue, bus, store, database)]
        if not (settings.has_database or in_memory):
            if games := [game.name for game in catalogue.games.values() if game.hooks.deposit]:
                raise StartupError(f"{games[0]} takes deposits, and {NO_BALANCES}")
            self.handlers |= dict.fromkeys(("balances", "change_balance", "ledger"), _refuse_balances)
            self._settlers = []
        self._slow_reads: set[asyncio.Task[dict[str, Profile]]] = set()

    async def run(self) -> None:
        try:
            if not self._records:
                await self._database.prepare()
            recording = self._recorder.run() if self._records else asyncio.Event().wait()
            await asyncio.gather(recording, *(settler.run() for settler in self._settlers))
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
