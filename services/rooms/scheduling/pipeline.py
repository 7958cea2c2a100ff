"""What a worker does with some rooms' commands: load, decide, commit, publish.

No worker owns a room. Any number may run the same room at once, and Redis's compare-and-set lets one of them
commit. The others load the room and run its commands again.

A room that this worker committed last is loaded from its `cache`, so its move takes one round trip to Redis.
"""

import contextlib
import time
from asyncio import gather, get_running_loop
from collections import Counter
from random import Random
from typing import NamedTuple

from services.rooms import incidents, metrics
from services.rooms.health import HealthMonitor
from services.rooms.scheduling import spans
from services.rooms.scheduling.cache import CachedRoom, RecordCache
from services.rooms.scheduling.executors import Executor
from services.rooms.scheduling.work_queue import Slice
from services.rooms.transaction import log as room_log
from services.rooms.transaction.commit import PendingCommit, Report
from services.rooms.transaction.decide import DecideRequest, Decision, Job
from shared import tracing
from shared.bus import ReplyBatch
from shared.messages import HandleEvents, RoomId
from shared.metrics import count_refusal
from shared.store import Store, StoreError
from shared.store.failures import Failures
from shared.store.records import decode_record
from shared.store.rooms import Rooms
from shared.timing import HEARTBEAT_MS, LATE_MS, SILENT_MS

LOSSES_BEFORE_CLAIM = 2
CLAIM_MS = 50
MAX_CACHED_SECONDS = 0.005
"""A slower room is not cached, since running it on a stale record would waste more than a load costs."""


class Decided(NamedTuple):
    """What the first two steps hand to the last two."""

    decisions: list[Decision]
    """For the rooms in order, as far as the time slice reached."""
    version: int
    claimed: set[RoomId]
    cached: set[RoomId]
    """The rooms whose record did not come from Redis."""
    taken: float
    """The time of day at which they left their queue."""


class Pipeline:
    def __init__(self, store: Store, health: HealthMonitor, replies: ReplyBatch, random: Random) -> None:
        self.cache = RecordCache()
        self._store = store
        self._rooms = Rooms(store)
        self._failures = Failures(store)
        self._health = health
        self._replies = replies
        self._random = random
        self._round_trip = 0.0

    async def load_and_decide(self, rooms: Slice, executor: Executor, suspects: list[str] | None) -> Decided:
        """Raises StoreError, and the executor's Interrupted."""
        version, taken = self._random.getrandbits(48) + 1, time.time()
        claimed = await self._claim(rooms, version)
        # The slow queue, which has no suspects, cannot afford to run rules on a guess.
        jobs, cached = await self._load(rooms, use_cache=suspects is not None)
        decisions = await executor.decide(DecideRequest(jobs, version, self._health.current, suspects))
        return Decided(decisions, version, claimed, cached, taken)

    async def commit_and_publish(self, rooms: Slice, decided: Decided) -> set[RoomId]:
        """Returns the rooms that lost the race. Raises StoreError."""
        pending, began = [each for each in decided.decisions if type(each) is PendingCommit], time.time()
        losers = await self._commit(pending, decided)
        for commit in pending if tracing.tracer else ():
            work = rooms[commit.room]
            queued = work.since + time.time() - get_running_loop().time()
            spans.of_try(work, commit, (queued, decided.taken, began), has_won=commit.room not in losers)
        await self._publish(
            [commit for commit in pending if commit.room not in losers] if losers else pending
        )
        return losers

    async def _claim(self, rooms: Slice, version: int) -> set[RoomId]:
        """Turn other writers away from a room that keeps losing, or strokes could starve its clock."""
        contended = {room: work for room, work in rooms.items() if work.losses >= LOSSES_BEFORE_CLAIM}
        if contended:
            # It has to outlast a load and a commit.
            longest = max(work.seconds for work in contended.values()) + 2 * min(
                self._round_trip, LATE_MS / 2000
            )
            await self._rooms.claim(contended, version, CLAIM_MS + round(longest * 1000))
        return set(contended)

    async def _load(self, rooms: Slice, *, use_cache: bool) -> tuple[list[Job], set[RoomId]]:
        jobs, missing, are_moves, take = [], {}, True, self.cache.take
        for (room, work), now in zip(rooms.items(), self._rooms.times(rooms), strict=True):
            stored = take(room, work.commands, now)
            jobs.append(job := Job(room, stored, now, work.commands, None, work.failures))
            if stored is None or work.needs_load or work.needs_pins or not use_cache:
                missing[room] = job
            for _, command in work.commands:
                are_moves &= type(command) is HandleEvents
        metrics.CACHE_READS.inc(len(jobs) - len(missing))
        # A wake, or whoever comes back to a seat, must know for how long each gateway has been silent.
        max_age = SILENT_MS if are_moves else HEARTBEAT_MS
        if missing and self._health.is_older(max_age):
            # The whole queue waits for these, so they share one round trip's time.
            await gather(self._read(missing, rooms), self._health.refresh_if_old(max_age))
        else:
            await self._health.refresh_if_old(max_age)
            await self._read(missing, rooms)
        return jobs, rooms.keys() - missing.keys()

    async def _read(self, jobs: dict[RoomId, Job], rooms: Slice) -> None:
        if not jobs:
            return
        metrics.REDIS_READS.inc(len(jobs))
        started = time.perf_counter()
        loaded = await self._rooms.load(jobs)
        self._round_trip = time.perf_counter() - started
        for room, (stored, now) in loaded.items():
            job = jobs[room]
            job.stored, job.now = stored, now
            if rooms[room].needs_pins and stored:
                job.pinned = room_log.pinned_events(
                    await self._rooms.pinned(room, decode_record(stored).pins)
                )

    async def _commit(self, pending: list[PendingCommit], decided: Decided) -> set[RoomId]:
        # A room that was only read is left out, unless it has a guess to check, a claim to lift, or a replica
        # to wait for.
        replicated, cached = self._store.wait_replicas > 0, decided.cached
        writes = [
            commit.write
            for commit in pending
            if commit.dirty or replicated or commit.room in cached or commit.room in decided.claimed
        ]
        losers = await self._rooms.commit(writes, decided.version)
        if losers:
            metrics.STALE_READS.inc(len(losers & cached))
            metrics.CONFLICTS.inc(len(losers - cached))
        return losers

    async def _publish(self, committed: list[PendingCommit]) -> None:
        asking, handled, notices, failures = [], [], [], []
        for commit in committed:
            if commit.seconds < MAX_CACHED_SECONDS and (record := commit.write.record) and commit.due:
                self.cache.put(commit.room, CachedRoom(record, commit.head.number, commit.due))
            notices += commit.notices
            handled += commit.handled
            if commit.log_requests:
                asking.append(commit)
            if commit.report:
                _report(commit.room, commit.report)
                failures += commit.report.failures
        if failures:
            # First, so that whoever is told an id can be sure that it is there.
            with contextlib.suppress(StoreError):
                await self._failures.add(failures)
        self._replies.add_encoded(notices)
        for labels, count in Counter(handled).items():
            metrics.commands_of(*labels).inc(count)
        if asking:
            await self._add_log_pages(asking)
        await self._replies.send()

    async def _add_log_pages(self, committed: list[PendingCommit]) -> None:
        wanted = [
            (gateway, request, commit, (commit.room, request.position.number + 1, commit.head.number))
            for commit in committed
            for gateway, request in commit.log_requests
        ]
        spans = list(dict.fromkeys(span for *_, span in wanted if span[1] <= span[2]))
        pages = dict(zip(spans, await self._rooms.log(spans), strict=True))
        for gateway, request, commit, span in wanted:
            view = commit.page_views.get(request.seat)
            self._replies.add(gateway, room_log.page(request, pages.get(span, []), commit.head, view))


def _report(room: RoomId, report: Report) -> None:
    for late in report.lateness:
        metrics.LATENESS.observe(late / 1000)
    if report.lost_ms:
        metrics.STALLS.inc()
    for code in report.refusal_codes:
        count_refusal(code)
    for incident in report.incidents:
        incidents.report(room, incident)
