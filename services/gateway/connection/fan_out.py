"""Delivers the updates of a large room a few listeners at a time, so that other rooms' go in between."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import cast

import structlog
from msgspec.structs import replace

from shared.messages import Commit, Update

LISTENERS_AT_ONCE = 50
MAX_PENDING_UPDATES = 1000
"""For one room. Listeners fetch any that were dropped from the room's log."""

log = structlog.get_logger()


class FanOut:
    def __init__(self, deliver: Callable[[Update], None]) -> None:
        self._deliver = deliver
        self._pending: dict[tuple[str, str], deque[Update]] = {}
        self._has_work = asyncio.Event()

    def add(self, update: Update) -> None:
        room, listeners = (update.game, update.code), len(update.listeners)
        if listeners > 1 and update.commit:
            _fill_in_parts(update.commit)
        if listeners <= LISTENERS_AT_ONCE and room not in self._pending:
            self._deliver(update)
        else:
            self._pending.setdefault(room, deque(maxlen=MAX_PENDING_UPDATES)).append(update)
            self._has_work.set()

    async def run(self) -> None:
        while await self._has_work.wait():
            self._has_work.clear()
            while self._pending:
                for room, updates in list(self._pending.items()):
                    await self._deliver_in_parts(updates.popleft())
                    if not updates:
                        del self._pending[room]

    async def _deliver_in_parts(self, update: Update) -> None:
        for event in update.commit.events if update.commit else ():
            # Every listener looks for its seat in this.
            event.to = cast(list[int], frozenset(event.to))
        for start in range(0, len(update.listeners), LISTENERS_AT_ONCE):
            try:
                self._deliver(replace(update, listeners=update.listeners[start : start + LISTENERS_AT_ONCE]))
            except Exception:
                log.exception("could not deliver an update")
            await asyncio.sleep(0)


def _fill_in_parts(commit: Commit) -> None:
    last = None
    for event in commit.events:
        if view := event.view:
            if last:
                view.parts = tuple(map(_either, view.parts, last))
            last = view.parts


def _either(part: bytes, before: bytes) -> bytes:
    return part or before
