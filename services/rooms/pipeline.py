"""What a worker does with some rooms' commands: load, decide, commit, publish.

No worker owns a room. Any number may run the same room at once, and Redis's compare-and-set lets one of them
commit. The others load the room and run its commands again.
"""

from collections import Counter
from random import Random
from typing import NamedTuple

from services.rooms import incidents, metrics
from services.rooms import log as room_log
from services.rooms.commit import PendingCommit
from services.rooms.decide import DecideRequest, Decision, Job
from services.rooms.executors import Executor
from services.rooms.health import HealthMonitor
from services.rooms.work_queue import Slice
from shared.bus import ReplyBatch
from shared.messages import RoomId
from shared.metrics import count_refusal
from shared.store import Store
from shared.store.records import decode_record
from shared.store.rooms import Rooms

LOSSES_BEFORE_CLAIM = 2
CLAIM_MS = 50


class PipelineResult(NamedTuple):
    decisions: list[Decision]
    """For the rooms in order, as far as the time slice reached."""
    losers: set[RoomId]


class Pipeline:
    def __init__(self, store: Store, health: HealthMonitor, replies: ReplyBatch, random: Random) -> None:
        self._store = store
        self._rooms = Rooms(store)
        self._health = health
        self._replies = replies
        self._random = random

    async def run(
        self, rooms: Slice, executor: Executor, suspects: dict[str, list[str]] | None
    ) -> PipelineResult:
        """Raises StoreError, and the executor's Interrupted."""
        version = self._random.getrandbits(48) + 1
        claimed = await self._claim(rooms, version)
        jobs = await self._load(rooms)
        decisions = await executor.decide(DecideRequest(jobs, version, self._health.current, suspects))
        pending = [decision for decision in decisions if isinstance(decision, PendingCommit)]
        losers = await self._commit(pending, version, claimed)
        await self._publish([commit for commit in pending if commit.room not in losers])
        return PipelineResult(decisions, losers)

    async def _claim(self, rooms: Slice, version: int) -> set[RoomId]:
        """Turn other writers away from a room that keeps losing, or strokes could starve its clock."""
        contended = {room: work for room, work in rooms.items() if work.losses >= LOSSES_BEFORE_CLAIM}
        if contended:
            longest = max(work.seconds for work in contended.values())
            await self._rooms.claim(contended, version, CLAIM_MS + round(longest * 1000))
        return set(contended)

    async def _load(self, rooms: Slice) -> list[Job]:
        loaded, jobs = await self._rooms.load(rooms), []
        for room, work in rooms.items():
            (stored, now), pinned = loaded[room], None
            if work.needs_pins and stored:
                pinned = room_log.pinned_events(await self._rooms.pinned(room, decode_record(stored).pins))
            jobs.append(Job(room, stored, now, work.commands, pinned, work.failures))
        await self._health.refresh_if_old()
        return jobs

    async def _commit(self, pending: list[PendingCommit], version: int, claimed: set[RoomId]) -> set[RoomId]:
        """Returns the rooms that lost the race."""
        # A room that was only read is left out, unless it has a claim to lift or a replica to wait for.
        replicated = self._store.wait_replicas > 0
        writes = [commit.write for commit in pending if commit.dirty or replicated or commit.room in claimed]
        losers = await self._rooms.commit(writes, version)
        metrics.CONFLICTS.inc(len(losers))
        return losers

    async def _publish(self, committed: list[PendingCommit]) -> None:
        for commit in committed:
            self._replies.add_encoded(commit.notices)
        _report(committed)
        await self._add_log_pages(committed)
        await self._replies.send()

    async def _add_log_pages(self, committed: list[PendingCommit]) -> None:
        wanted = [
            (gateway, request, commit.head, (commit.room, request.position.number + 1, commit.head.number))
            for commit in committed
            for gateway, request in commit.log_requests
        ]
        spans = list(
            {span: None for _, request, head, span in wanted if request.position.number < head.number}
        )
        pages = dict(zip(spans, await self._rooms.log(spans), strict=True))
        for gateway, request, head, span in wanted:
            self._replies.add(gateway, room_log.page(request, pages.get(span, []), head))


def _report(committed: list[PendingCommit]) -> None:
    handled = []
    for commit in committed:
        game = commit.room.game
        for event in commit.handled:
            handled.append((game, event))
        for late in commit.lateness:
            metrics.LATENESS.observe(late / 1000)
        for code in commit.refusal_codes:
            count_refusal(code)
        for incident in commit.incidents:
            incidents.report(commit.room, incident)
    for labels, count in Counter(handled).items():
        metrics.COMMANDS.labels(*labels).inc(count)
