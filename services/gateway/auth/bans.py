"""A gateway's copy of the bans, so that no connection has to wait for a lookup."""

import asyncio
import contextlib
from collections.abc import Callable, Collection

import msgspec

from services.gateway.bus.client import BusClient
from shared.accounts import BanChanges
from shared.ticks import tick

POLL_SECONDS = 1


class BanList:
    def __init__(self, bus: BusClient, on_banned: Callable[[Collection[str]], None]) -> None:
        self.users: set[str] = set()
        self.loaded = asyncio.Event()
        self._bus = bus
        self._on_banned = on_banned
        self._cursor = 0
        self._updating = asyncio.Lock()

    async def run(self) -> None:
        while True:
            await self.update()
            await tick(POLL_SECONDS)

    async def wait_until_loaded(self) -> bool:
        """Returns False if that takes too long."""
        if not self.loaded.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.loaded.wait(), 3 * POLL_SECONDS)
        return self.loaded.is_set()

    async def update(self) -> None:
        async with self._updating:
            while True:
                document = await self._bus.query("bans", cursor=str(self._cursor))
                changes = msgspec.json.decode(document.body, type=BanChanges)
                banned = {user for user, is_banned in changes.users.items() if is_banned}
                self.users -= changes.users.keys()
                self.users |= banned
                self._cursor, self._bus.secret = changes.cursor, changes.secret
                if banned:
                    self._on_banned(banned)
                if not changes.has_more:
                    self.loaded.set()
                    return
