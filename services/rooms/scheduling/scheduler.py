"""Chooses which rooms run next, so that no room can keep the others waiting.

There are two queues, each with its own executor. The main queue runs many rooms at a time, and gives up on
one after MAIN_SECONDS. The slow queue runs one room at a time in a child process, with the operator's whole
budget. It takes the rooms that the main queue gave up on, and those that use more than their share.
When a queue cannot keep up, the gateways are told, and keep the backlog (`gateway/bus/credit.py`).

Invariants:
- Only a failure in the slow queue counts against a room. The first may be a freeze, or a kill from outside.
- Nothing sleeps in a queue. A room that lost a race waits outside.
- Any work may be dropped, since whoever sent it sends it again.
"""

import asyncio
import math

import structlog

from services.rooms import incidents, metrics, set_aside
from services.rooms.scheduling.budget import WorkBudget
from services.rooms.scheduling.executors import Executor, Interrupted
from services.rooms.scheduling.pipeline import CLAIM_MS, LOSSES_BEFORE_CLAIM, Decided, Pipeline
from services.rooms.scheduling.work_queue import Slice, Work, WorkQueue
from services.rooms.transaction import quarantine
from services.rooms.transaction.commit import FREE_SECONDS, PendingCommit
from services.rooms.transaction.decide import Deferred
from shared.bus import ReplyBatch
from shared.messages import HandleEvents, Join, Overloaded, Release, RoomId
from shared.store import StoreError
from shared.timing import RESEND_SECONDS

MAIN_SECONDS = 0.2
EPISODE_SECONDS = 3 * RESEND_SECONDS
"""An overload, or a run of failures, is taken to last this long after a sign of it."""
MAX_SLICE = 4096
ATTEMPTS = 12
MAX_TRIES = 2 * quarantine.MAX_FAILURES
"""Enough for one sender's event, and for as many other rules as close the room."""
SLOW_BACKLOG = 8
"""With this many rooms in the slow queue, none of them failing, it is the game that is overloaded."""

log = structlog.get_logger()


class Scheduler:
    def __init__(self, pipeline: Pipeline, replies: ReplyBatch, main: Executor, slow: Executor) -> None:
        self.main = WorkQueue(self._run_main, self._report_overload, MAX_SLICE)
        self.slow = WorkQueue(self._run_slow, self._late_in_slow, 1)
        self.budget = WorkBudget()
        self._replies = replies
        self._overloaded_at: dict[str, float] = {}
        self._to_tell: dict[tuple[str, str], None] = {}
        """Gateways, each with an overloaded game."""
        self._suspects: dict[str, float] = {}
        """The rules that the main queue has just given up on, and when. They may hang in other rooms too."""
        self._failed_at = -math.inf
        self._pipeline = pipeline
        self._main_executor, self._slow_executor = main, slow
        self._loop = asyncio.get_running_loop()

    def submit(self, room: RoomId, work: Work, *, first: bool = False) -> None:
        is_slow = room in self.budget.repaid_at and self.budget.is_slow(room, self._loop.time())
        (self.slow if is_slow else self.main).put(room, work, first=first)

    def release(self, room: RoomId) -> None:
        """Give a room a new start in the main queue, which does not run it while it has failures."""
        self.budget.forget(room)
        if set_aside.forget(room):
            self.slow.put(room, Work([("", Release(*room))], self._loop.time()))

    def clean_up(self) -> None:
        self.budget.forget_old(self._loop.time())
        self._main_executor.close_if_idle()
        self._slow_executor.close_if_idle()

    def close(self) -> None:
        self.main.close()
        self.slow.close()
        self._main_executor.close()
        self._slow_executor.close()

    async def _run_main(self, rooms: Slice) -> None:
        self._tell_gateways()
        now = self._loop.time()
        self._suspects = {rule: at for rule, at in self._suspects.items() if now - at < EPISODE_SECONDS}
        try:
            decided = await self._pipeline.load_and_decide(rooms, self._main_executor, list(self._suspects))
        except StoreError:
            return  # The store has logged why.
        except Interrupted as interruption:
            if interruption.job < 0:
                # It was killed from outside, or the slice did not fit in its memory.
                log.warning(
                    "the process that runs rules ended between rules", cause="crash", rooms=len(rooms)
                )
                self.main.slice_size = max(1, len(rooms) // 2)
            else:
                culprit = list(rooms)[interruption.job]
                self._move_aside(culprit, rooms.pop(culprit), interruption.failure.rule, now)
            self._put_back(rooms, 0)
        else:
            reached = len(decided.decisions)
            # What is loaded and not reached has to be loaded again.
            wanted = 2 * reached if reached < len(rooms) else 2 * self.main.slice_size
            self.main.slice_size = min(wanted, MAX_SLICE)
            self._put_back(rooms, reached)
            self.main.rule_seconds += self._charge(decided)
            self.main.commit_in_background(rooms, self._commit(rooms, decided))

    async def _run_slow(self, rooms: Slice) -> None:
        [(room, work)], started = rooms.items(), self._loop.time()
        self._tell_gateways()
        try:
            decided = await self._pipeline.load_and_decide(rooms, self._slow_executor, None)
            self._charge(decided)
            await self._commit(rooms, decided)
        except StoreError:
            return
        except Interrupted as interruption:
            if interruption.job >= 0:
                # The next try refuses that rule without running it.
                work.failures.append(interruption.failure)
                work.since = self._failed_at = self._loop.time()
                self._charge_room(room, math.inf, interruption.failure.rule, work.since - started)
            if len(work.failures) <= MAX_TRIES:
                self.slow.put(room, work, first=True)
        self.slow.rule_seconds += self._loop.time() - started

    def _late_in_slow(self, room: RoomId, work: Work) -> None:
        if len(self.slow) >= SLOW_BACKLOG and self._loop.time() - self._failed_at > EPISODE_SECONDS:
            self._report_overload(room, work)

    def _report_overload(self, room: RoomId, work: Work) -> None:
        game, now = room.game, self._loop.time()
        for gateway, command in work.commands:
            if isinstance(command, HandleEvents | Join):
                if now - self._overloaded_at.get(game, -math.inf) > EPISODE_SECONDS:
                    log.warning("a game's rules need more time than there is", cause="overload", game=game)
                    metrics.OVERLOADS.labels(game).inc()
                self._overloaded_at[game], self._to_tell[gateway, game] = now, None

    def _tell_gateways(self) -> None:
        for gateway, game in self._to_tell:
            self._replies.add(gateway, Overloaded(game))
        self._to_tell.clear()

    def _move_aside(self, room: RoomId, work: Work, rule: str, started: float) -> None:
        work.since = self._loop.time()
        self._suspects.setdefault(rule, work.since)
        self._charge_room(room, math.inf, rule, work.since - started)
        self.slow.put(room, work)

    def _charge(self, decided: Decided) -> float:
        """Charge rooms for their time. Returns the time of all."""
        spent: dict[str, float] = {}
        for decision in decided.decisions:
            if isinstance(decision, PendingCommit):
                game, seconds = decision.room.game, decision.seconds
                spent[game] = spent[game] + seconds if game in spent else seconds
                if seconds > FREE_SECONDS and decision.report and (timing := decision.report.timing):
                    self._charge_room(decision.room, seconds, timing.rule, timing.seconds)
        for game, seconds in spent.items():
            metrics.rule_seconds_of(game).inc(seconds)
        return sum(spent.values())

    async def _commit(self, rooms: Slice, decided: Decided) -> None:
        """And then see to the rooms that are not done."""
        try:
            losers = await self._pipeline.commit_and_publish(rooms, decided)
        except StoreError:
            return
        for (room, work), decision in zip(rooms.items(), decided.decisions, strict=True):
            if not isinstance(decision, PendingCommit):
                self._defer(room, work, decision)
            elif room in losers and room in decided.cached:
                work.needs_load = True
                self.submit(room, work, first=True)
            elif room in losers:
                work.seconds = decision.seconds
                self._retry(room, work)
            elif decision.unfinished:
                # The commands that are done will be dropped as repeats. Its failures have counted.
                work.losses, work.failures = 0, []
                self.submit(room, work)

    def _defer(self, room: RoomId, work: Work, deferred: Deferred) -> None:
        match deferred.reason:
            case "pins":
                work.needs_pins = True
                self.submit(room, work, first=True)
            case "suspect":
                set_aside.note(room, "slow")
                self.slow.put(room, work)
            case "unknown":
                incidents.report(room, incidents.Incident("unknown"))
            case "state":
                incidents.report_mismatch(room, tuple((deferred.details or {})["problems"]))
            case "error":
                log.error("could not run a room", room=str(room), **(deferred.details or {}))
                metrics.SKIPPED.labels("error").inc(len(work.commands))

    def _retry(self, room: RoomId, work: Work) -> None:
        work.losses += 1
        if work.losses <= LOSSES_BEFORE_CLAIM:
            self.submit(room, work, first=True)
        elif work.losses < ATTEMPTS:
            # Another worker has claimed the room.
            self._loop.call_later(CLAIM_MS / 1000 / (ATTEMPTS - work.losses), self.submit, room, work)
        else:
            metrics.SKIPPED.labels("conflict").inc()

    def _put_back(self, rooms: Slice, kept: int) -> None:
        while len(rooms) > kept:
            self.submit(*rooms.popitem(), first=True)

    def _charge_room(self, room: RoomId, seconds: float, rule: str, rule_seconds: float) -> None:
        """`rule` is the one that took longest, or that was stopped after `rule_seconds`."""
        now = self._loop.time()
        if self.budget.charge(room, seconds, now):
            known = {"game": room.game, "room": str(room), "rule": rule, "seconds": round(rule_seconds, 4)}
            log.warning("moved a room to the slow queue", cause="slow_room", **known)
            metrics.SLOW_ROOMS.labels(room.game).inc()
        if self.budget.is_slow(room, now):
            set_aside.note(room, "slow", rule)
