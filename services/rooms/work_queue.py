"""Rooms that wait for their turn on one executor, first come first served."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from itertools import islice

import structlog
from msgspec import Struct

from services.rooms import metrics
from services.rooms.commands import RoomCommands
from services.rooms.watchdog import Failure
from shared.bus import RESEND_SECONDS
from shared.messages import RoomId

LATE_SECONDS = 0.25
EXPIRY_SECONDS = 0.9 * RESEND_SECONDS
"""Older work is dropped. It is about to be sent again, perhaps to another worker, who would do it twice."""

log = structlog.get_logger()


class Work(Struct, gc=False):
    """One room's commands, and what earlier tries at them have shown."""

    commands: RoomCommands
    since: float
    losses: int = 0
    """How many times another worker has committed the room first."""
    seconds: float = 0
    """How long the last try took."""
    needs_pins: bool = False
    failures: list[Failure] = []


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
        self.task: asyncio.Task[None] | None = None
        """Runs for as long as there is work."""
        self._run = run
        self._on_late = on_late
        self._waiting: OrderedDict[RoomId, Work] = OrderedDict()
        self._now = asyncio.get_running_loop().time

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, room: RoomId, work: Work, *, first: bool = False) -> None:
        if (other := self._waiting.get(room)) is None:
            self._waiting[room] = work
        else:
            other.commands = work.commands + other.commands if first else other.commands + work.commands
            other.losses, other.seconds = max(other.losses, work.losses), max(other.seconds, work.seconds)
            other.needs_pins |= work.needs_pins
            other.failures += work.failures
            other.since = max(other.since, work.since) if work.failures else other.since
        if first:
            self._waiting.move_to_end(room, last=False)
        if self.task is None:
            self.task = asyncio.create_task(self._run_until_empty())

    async def _run_until_empty(self) -> None:
        while self._waiting:
            try:
                if rooms := self._take():
                    await self._run(rooms)
            except Exception:
                log.exception("a batch failed; its senders will repeat it")
        self.task, self.rule_seconds = None, 0

    def _take(self) -> Slice:
        now, taken = self._now(), {}
        is_busy = self.rule_seconds > LATE_SECONDS
        for room, work in list(islice(self._waiting.items(), self.slice_size)):
            del self._waiting[room]
            if is_busy and now - work.since > LATE_SECONDS:
                self._on_late(room, work)
            if now - work.since <= EXPIRY_SECONDS:
                taken[room] = work
            else:
                metrics.SKIPPED.labels("overload").inc(len(work.commands))
        return taken
