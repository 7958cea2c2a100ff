"""A gateway's copy of what matchmakers know of users, so that no connection has to wait for a lookup.

That is who is banned and who may have invitations. Events for users come by the same numbered changes, so one
that is lost on the bus is fetched again, and none is delivered twice.
"""

import asyncio
import contextlib
from collections.abc import Callable, Collection, Sequence

import msgspec

from services.gateway.bus.client import BusClient
from shared.accounts import UserChanges, UserNotice
from shared.ticks import until_next

POLL_SECONDS = 1


class UserFeed:
    def __init__(
        self,
        bus: BusClient,
        on_banned: Callable[[Collection[str]], None],
        on_events: Callable[[Sequence[UserNotice]], None],
    ) -> None:
        self.banned: set[str] = set()
        self.loaded = asyncio.Event()
        self._bus = bus
        self._on_banned, self._on_events = on_banned, on_events
        self._loop = asyncio.get_running_loop()
        self._invited: dict[str, float] = {}
        """Until when each user may have an invitation."""
        self._prune_at = 0
        self._cursors = 0, 0
        self._is_due = asyncio.Event()
        self._updating = asyncio.Lock()

    async def run(self) -> None:
        while True:
            self._is_due.clear()
            await self.update()
            poll = self._loop.call_later(until_next(POLL_SECONDS), self._is_due.set)
            await self._is_due.wait()
            poll.cancel()

    def hurry(self, _message: bytes) -> None:
        self._is_due.set()

    def may_be_invited(self, user: str) -> bool:
        return user in self._invited and self._invited[user] > self._loop.time()

    async def wait_until_loaded(self) -> bool:
        """Returns False if that takes too long."""
        if not self.loaded.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.loaded.wait(), 3 * POLL_SECONDS)
        return self.loaded.is_set()

    async def update(self) -> None:
        async with self._updating:
            while True:
                document = await self._bus.query(
                    "changes", bans=str(self._cursors[0]), notices=str(self._cursors[1])
                )
                changes = msgspec.json.decode(document.body, type=UserChanges)
                self._cursors, self._bus.secret = changes.cursors, changes.secret
                if changes.banned:
                    self._take_bans(changes.banned)
                if changes.notices:
                    self._take_notices(changes.notices)
                if not changes.has_more:
                    self.loaded.set()
                    return

    def _take_bans(self, changes: dict[str, bool]) -> None:
        banned = {user for user, is_banned in changes.items() if is_banned}
        self.banned -= changes.keys()
        self.banned |= banned
        self._on_banned(banned)

    def _take_notices(self, notices: Sequence[tuple[UserNotice, float]]) -> None:
        now = self._loop.time()
        for notice, seconds in notices:
            if not notice.event:
                self._invited[notice.user] = max(self._invited.get(notice.user, 0), now + seconds)
        if len(self._invited) > self._prune_at:
            self._invited = {user: until for user, until in self._invited.items() if until > now}
            self._prune_at = 2 * len(self._invited)
        self._on_events([notice for notice, _ in notices if notice.event])
