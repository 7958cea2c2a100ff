"""Rooms that wait for their turn on one executor, first come first served.

The next rooms are decided while the last ones' commits are on their way, so a distant Redis costs latency and
not throughput. A room keeps its order, because its next commands are held until its commit has ended.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Coroutine
from itertools import islice
from typing import Any

import structlog
from msgspec import Struct

from services.rooms import metrics
from services.rooms.transaction.commands import RoomCommands
from services.rooms.watchdog import Failure
from shared.messages import RoomId
from shared.timing import HEARTBEAT_SECONDS, RESEND_SECONDS

EXPIRY_SECONDS = 0.9 * RESEND_SECONDS
"""Older work is dropped. It is about to be sent again, perhaps to another worker, who would do it twice."""
MAX_COMMITS = 16
COMMIT_WAIT_SECONDS = 0.002
"""A commit that ends within this is waited for, and the next batch is the fuller for it."""

log = structlog.get_logger()


class Work(Struct, gc=False):
    """One room's commands, and what earlier tries at them have shown."""

    commands: RoomCommands
    since: float
    losses: int = 0
    """How many times another worker has committed the room first."""
    seconds: float = 0
    """How long the last try took."""
    needs_load: bool = False
    """Whether a guess at the room's record has turned out wrong."""
    needs_pins: bool = False
    failures: list[Failure] = []

    def merge(self, other: "Work", *, first: bool) -> None:
        self.commands = other.commands + self.commands if first else self.commands + other.commands
        self.losses, self.seconds = max(self.losses, other.losses), max(self.seconds, other.seconds)
        self.needs_load |= other.needs_load
        self.needs_pins |= other.needs_pins
        self.failures += other.failures
        self.since = max(self.since, other.since) if other.failures else self.since


Slice = dict[RoomId, Work]


class WorkQueue:
    def __init__(
        self,
        run: Callable[[Slice], Awaitable[None]],
        on_late: Callable[[RoomId, Work], None],
        slice_size: int,
    ) -> None:
        """`on_late` is told of work that has waited long while rules ran, and not just for a slow Redis."""
        self.slice_size = slice_size
        self.rule_seconds = 0.0
        """The time that rules have taken since the queue was last empty. `run` adds to it."""
        self._run = run
        self._on_late = on_late
        self._task: asyncio.Task[None] | None = None
        self._waiting: OrderedDict[RoomId, Work] = OrderedDict()
        self._commits: dict[asyncio.Task[None], Slice] = {}
        self._held: dict[RoomId, Work | None] = {}
        """The rooms of those commits, each with the work that has come for it since."""
        self._now = asyncio.get_running_loop().time

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, room: RoomId, work: Work, *, first: bool = False) -> None:
        if earlier := self._held.get(room) or self._waiting.get(room):
            earlier.merge(work, first=first)
        if room in self._held:
            self._held[room] = earlier or work
            return
        self._waiting[room] = earlier or work
        if first:
            self._waiting.move_to_end(room, last=False)
        if self._task is None:
            self._task = asyncio.create_task(self._run_until_empty())

    def commit_in_background(self, rooms: Slice, commit: Coroutine[Any, Any, None]) -> None:
        self._held |= dict.fromkeys(rooms)
        for room in rooms if self._waiting else ():
            self._held[room] = self._waiting.pop(room, None)
        task = asyncio.create_task(commit)
        self._commits[task] = rooms
        task.add_done_callback(self._release)

    async def finish(self) -> None:
        """Wait until all work is done, dropped or handed on."""
        while self._task or self._commits:
            await asyncio.wait([self._task] if self._task else self._commits)

    def close(self) -> None:
        for task in (self._task, *self._commits):
            if task:
                task.cancel()

    def _release(self, commit: asyncio.Task[None]) -> None:
        rooms = self._commits.pop(commit)
        if commit.cancelled():
            return
        if error := commit.exception():
            log.error("a batch failed; its senders will repeat it", exc_info=error)
        for room in rooms:
            if work := self._held.pop(room):
                self.put(room, work, first=work.losses > 0)

    async def _run_until_empty(self) -> None:
        while self._waiting:
            if self._commits:
                timeout = COMMIT_WAIT_SECONDS if len(self._commits) < MAX_COMMITS else None
                await asyncio.wait(self._commits, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
            try:
                if rooms := self._take():
                    await self._run(rooms)
            except Exception:
                log.exception("a batch failed; its senders will repeat it")
        self._task, self.rule_seconds = None, 0.0

    def _take(self) -> Slice:
        now, taken = self._now(), {}
        is_busy = self.rule_seconds > HEARTBEAT_SECONDS
        for room, work in list(islice(self._waiting.items(), self.slice_size)):
            del self._waiting[room]
            if (waited := now - work.since) > HEARTBEAT_SECONDS and is_busy:
                self._on_late(room, work)
            if waited <= EXPIRY_SECONDS:
                taken[room] = work
            else:
                metrics.SKIPPED.labels("overload").inc(len(work.commands))
        return taken
