"""The rooms worker. For the batches at hand it does four things: load, decide, commit, publish.

No worker owns a room. Any number may run the same room at once, and Redis's compare-and-set lets one of them
commit. The others load the room and run its commands again.
"""

import asyncio
import time
from collections import Counter
from random import Random

import structlog

from salas.engine.draft import PinsNeeded
from services.rooms import commands, metrics
from services.rooms import log as room_log
from services.rooms.commands import RoomCommands
from services.rooms.commit import CommitBuilder, PendingCommit
from services.rooms.health import HealthMonitor
from services.rooms.transaction import Policy, RoomTransaction
from shared.bus import ROOMS, Bus, Inbox, ReplyBatch
from shared.catalogue import Catalogue
from shared.logs import describe
from shared.messages import COMMANDS, Envelope, RoomId, items
from shared.metrics import RULE_ERRORS, count_refusal
from shared.settings import Settings
from shared.store import Store, StoreError
from shared.store.records import Record, UnknownFormat, decode_record
from shared.store.rooms import CLAIM_MS, Rooms

STALE_SECONDS = 60
"""An older batch is dropped, so that a worker that was frozen cannot outlive a room's memory of commands."""
ATTEMPTS = 12
LOSSES_BEFORE_CLAIM = 2

Work = dict[RoomId, RoomCommands]
Loaded = dict[RoomId, tuple[bytes | None, int]]
"""Each room's stored record, and the time by Redis's clock."""

log = structlog.get_logger()


class RoomsWorker:
    def __init__(
        self, settings: Settings, catalogue: Catalogue, bus: Bus, store: Store, random: Random
    ) -> None:
        self._games = catalogue.games
        self._bus = bus
        self._store = store
        self._rooms = Rooms(store)
        self._random = random
        self._inbox = Inbox(bus, ROOMS)
        self._policy = Policy.of(settings, catalogue, random)
        self._health = HealthMonitor(store)
        if settings.retention_seconds < 2 * STALE_SECONDS:
            log.warning("with SALAS_RETENTION_SECONDS this low, a delayed command could run twice")
        for game in self._games:
            RULE_ERRORS.labels(game)

    async def run(self) -> None:
        await asyncio.gather(self._bus.run(), self._inbox.serve(self._handle, self._store.wait_until_usable))

    async def drain(self) -> None:
        await self._inbox.stop()

    async def not_ready_reason(self) -> str | None:
        return self._bus.not_ready_reason() or await self._store.not_ready_reason()

    async def _handle(self, envelopes: list[Envelope]) -> None:
        envelopes = [envelope for envelope in envelopes if _is_fresh(envelope)]
        replies = ReplyBatch(self._bus)
        for envelope in envelopes:
            replies.answered(envelope)
        work = _by_room(envelopes)
        try:
            await self._health.hear(envelopes, replies)
            for losses in range(ATTEMPTS):
                contended = losses >= LOSSES_BEFORE_CLAIM
                work = await self._attempt(work, replies, claim=contended)
                if not work:
                    return
                if contended:
                    await asyncio.sleep(CLAIM_MS / 1000 / (ATTEMPTS - losses))
            metrics.SKIPPED.labels("conflict").inc(len(work))
        except StoreError:
            pass  # The store has logged why, and the gateways will resend.

    async def _attempt(self, work: Work, replies: ReplyBatch, *, claim: bool) -> Work:
        """Run every room once. Returns the work of those that another worker committed first."""
        version = self._random.getrandbits(48) + 1
        loaded = await self._load(work, version, claim=claim)
        pending = await self._decide(work, loaded, version)
        losers = await self._commit(pending, version, claimed=claim)
        await self._publish([commit for commit in pending if commit.room not in losers], replies)
        return {room: work[room] for room in work if room in losers} if losers else {}

    async def _load(self, work: Work, version: int, *, claim: bool) -> Loaded:
        if claim:
            await self._rooms.claim(work, version)
        loaded = await self._rooms.load(work)
        await self._health.refresh_if_old()
        return loaded

    async def _decide(self, work: Work, loaded: Loaded, version: int) -> list[PendingCommit]:
        pending = []
        for room, (stored, now) in loaded.items():
            try:
                try:
                    pending.append(self._run_room(room, stored, now, work[room], version, None))
                except PinsNeeded:
                    # A canvas is large and seldom read, so it is loaded only once a rule asks for it.
                    fields = await self._rooms.pinned(room, decode_record(stored or b"").pins)
                    pinned = room_log.pinned_events(fields)
                    pending.append(self._run_room(room, stored, now, work[room], version, pinned))
            except UnknownFormat:
                log.warning("left a room to a worker that knows its game, events and format", room=str(room))
                metrics.SKIPPED.labels("unknown").inc(len(work[room]))
            except StoreError:
                raise
            except Exception:
                log.exception("could not run a room", room=str(room))
                metrics.SKIPPED.labels("error").inc(len(work[room]))
        return pending

    def _run_room(
        self,
        room: RoomId,
        stored: bytes | None,
        now: int,
        room_commands: RoomCommands,
        version: int,
        pinned: list[bytes] | None,
    ) -> PendingCommit:
        if (game := self._games.get(room.game)) is None:
            raise UnknownFormat
        record = decode_record(stored) if stored else Record()
        transaction = RoomTransaction(game, room, record, now, self._policy, self._health.current, pinned)
        commands.apply(transaction, room_commands)
        return CommitBuilder(transaction, self._store.keys, version).build()

    async def _commit(self, pending: list[PendingCommit], version: int, *, claimed: bool) -> set[RoomId]:
        """Returns the rooms that lost the race."""
        # A room that was only read is left out, unless it has a claim to lift or a replica to wait for.
        everything = claimed or self._store.wait_replicas > 0
        losers = await self._rooms.commit([c.write for c in pending if c.dirty or everything], version)
        metrics.CONFLICTS.inc(len(losers))
        return losers

    async def _publish(self, committed: list[PendingCommit], replies: ReplyBatch) -> None:
        for commit in committed:
            replies.add_encoded(commit.notices)
        _report(committed)
        await self._add_log_pages(committed, replies)
        await replies.send()

    async def _add_log_pages(self, committed: list[PendingCommit], replies: ReplyBatch) -> None:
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
            replies.add(gateway, room_log.page(request, pages.get(span, []), head))


def _is_fresh(envelope: Envelope) -> bool:
    waited = time.time() - envelope.sent
    if waited > STALE_SECONDS:
        log.warning("dropped a stale batch; if this goes on, check the clocks", seconds=round(waited))
        metrics.SKIPPED.labels("stale").inc(len(envelope.items))
        return False
    metrics.QUEUE_WAIT.observe(max(0, waited))
    return True


def _by_room(envelopes: list[Envelope]) -> Work:
    work: Work = {}
    for envelope in envelopes:
        for command in items(envelope, COMMANDS):
            work.setdefault(RoomId(command.game, command.code), []).append((envelope.gateway, command))
    if work:
        metrics.BATCH_SIZE.observe(sum(len(envelope.items) for envelope in envelopes))
    return work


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
        for player, fault in commit.faults:
            log.error("a rule raised", room=str(commit.room), socket=player, **describe(fault))
            RULE_ERRORS.labels(game).inc()
    for labels, count in Counter(handled).items():
        metrics.COMMANDS.labels(*labels).inc(count)
