"""The rooms worker: take the batches at hand, load their rooms, run the rules, commit, publish, ack."""

import asyncio
import time
from random import Random

import structlog

from salas.engine.state import PinsNeeded
from services.rooms import metrics
from services.rooms.commit import pinned_events
from services.rooms.outcome import Outcome, conclude, report
from services.rooms.transaction import Policy, RoomTransaction
from shared.bus import ROOMS, Bus, Inbox, ReplyBatch
from shared.catalogue import Catalogue
from shared.messages import COMMANDS, Command, Commit, Envelope, FetchLog, LogPage, Position, RoomId, items
from shared.metrics import RULE_ERRORS
from shared.settings import Settings
from shared.store import Store, StoreError, heartbeats
from shared.store.records import Record, UnknownFormat, decode_record
from shared.store.rooms import CLAIM_MS, Rooms

STALE_SECONDS = 60
"""An older batch is dropped, so that a worker that was frozen cannot outlive a room's memory of commands."""
ATTEMPTS = 12
LOSSES_BEFORE_CLAIM = 2

Agenda = dict[RoomId, list[tuple[str, Command]]]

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
        self._policy = Policy(
            catalogue.config(settings, random),
            away_ms=round(settings.away_seconds * 1000),
            retention_ms=round(settings.retention_seconds * 1000),
            idle_ms=round(settings.idle_room_seconds * 1000),
            max_log_bytes=settings.max_log_bytes,
        )
        self._outlook = heartbeats.ClusterHealth()
        self._outlook_at = 0.0
        self._now = asyncio.get_running_loop().time
        self._store_failed = False
        if settings.retention_seconds < 2 * STALE_SECONDS:
            log.warning("with SALAS_RETENTION_SECONDS this low, a delayed command could run twice")
        for game in self._games:
            RULE_ERRORS.labels(game)

    async def run(self) -> None:
        await asyncio.gather(self._bus.run(), self._inbox.serve(self._handle))

    async def drain(self) -> None:
        await self._inbox.stop()

    async def not_ready_reason(self) -> str | None:
        return await self._store.not_ready_reason() if self._bus.ready else "cannot reach RabbitMQ"

    async def _handle(self, envelopes: list[Envelope]) -> None:
        replies = ReplyBatch(self._bus)
        agenda, needs_outlook = self._read(envelopes, replies)
        try:
            if needs_outlook or self._store_failed:
                await self._send_heartbeats({envelope.gateway for envelope in envelopes} - {""})
            for losses in range(ATTEMPTS):
                agenda = await self._attempt(agenda, replies, claim=losses >= LOSSES_BEFORE_CLAIM)
                await replies.send()
                if not agenda:
                    return
                if losses >= LOSSES_BEFORE_CLAIM:
                    await asyncio.sleep(CLAIM_MS / 1000 / (ATTEMPTS - losses))
            metrics.SKIPPED.labels("conflict").inc(len(agenda))
        except StoreError:
            self._store_failed = True

    def _read(self, envelopes: list[Envelope], replies: ReplyBatch) -> tuple[Agenda, bool]:
        """Sort the commands by room, and say whether this batch calls for a pulse and a fresh outlook."""
        agenda: Agenda = {}
        needs_outlook = False
        count = 0
        for envelope in envelopes:
            gateway, waited = envelope.gateway, time.time() - envelope.sent
            if waited > STALE_SECONDS:
                log.warning("dropped a stale batch; if this goes on, check the clocks", seconds=round(waited))
                metrics.SKIPPED.labels("stale").inc(len(envelope.items))
                continue
            metrics.QUEUE_WAIT.observe(max(0, waited))
            replies.answered(envelope)
            # Batches that no gateway sent hold wakes, which must not be judged on an old outlook.
            needs_outlook |= not envelope.items or gateway not in self._outlook.gateways
            count += len(envelope.items)
            for command in items(envelope, COMMANDS):
                agenda.setdefault(RoomId(command.game, command.code), []).append((gateway, command))
        if count:
            metrics.BATCH_SIZE.observe(count)
        return agenda, needs_outlook

    async def _send_heartbeats(self, gateways: set[str]) -> None:
        self._outlook_at = self._now()
        now, self._outlook = await heartbeats.record(self._store, gateways, after_failure=self._store_failed)
        self._store_failed = False
        metrics.HELD.set(now < self._outlook.steady_at)

    async def _attempt(self, agenda: Agenda, replies: ReplyBatch, *, claim: bool) -> Agenda:
        """Run and commit every room once. Returns the rooms that lost the race."""
        version = self._random.getrandbits(48) + 1
        if claim:
            await self._rooms.claim(agenda, version)
        loaded = await self._rooms.load(agenda)
        if self._now() - self._outlook_at > heartbeats.GAP_MS / 1000:
            # We were held up, perhaps by an outage that the rooms must hear of.
            await self._send_heartbeats(set())
        drafts = []
        for room, (stored, now) in loaded.items():
            try:
                try:
                    drafts.append(self._sit(room, stored, now, agenda[room], version, None))
                except PinsNeeded:
                    fields = await self._rooms.pinned(room, decode_record(stored or b"").pins)
                    drafts.append(self._sit(room, stored, now, agenda[room], version, pinned_events(fields)))
            except UnknownFormat:
                log.warning("left a room to a worker that knows its game, events and format", room=str(room))
                metrics.SKIPPED.labels("unknown").inc(len(agenda[room]))
            except StoreError:
                raise
            except Exception:
                log.exception("could not run a room", room=str(room))
                metrics.SKIPPED.labels("error").inc(len(agenda[room]))

        # What was only read need not be checked, unless it has to reach a replica before it is shown.
        check_all = self._store.wait_replicas > 0 or claim
        losers = await self._rooms.commit([d.write for d in drafts if d.dirty or check_all], version)
        winners = [draft for draft in drafts if draft.room not in losers] if losers else drafts
        for winner in winners:
            replies.add_encoded(winner.replies)
        report(winners)
        await self._replay([winner for winner in winners if winner.replays], replies)
        if not losers:
            return {}
        metrics.CONFLICTS.inc(len(drafts) - len(winners))
        return {room: commands for room, commands in agenda.items() if room in losers}

    def _sit(
        self,
        room: RoomId,
        stored: bytes | None,
        now: int,
        commands: list[tuple[str, Command]],
        version: int,
        pinned: list[bytes] | None,
    ) -> Outcome:
        if (game := self._games.get(room.game)) is None:
            raise UnknownFormat
        record = decode_record(stored) if stored else Record()
        transaction = RoomTransaction(game, room, record, now, self._policy, self._outlook, pinned)
        transaction.hold(commands)
        return conclude(transaction, self._store.keys, version)

    async def _replay(self, outcomes: list[Outcome], replies: ReplyBatch) -> None:
        wanted = [(o.room, o.head, gateway, attach) for o in outcomes for gateway, attach in o.replays]
        behind = {
            (room, attach.position.number + 1, head.number): None
            for room, head, _, attach in wanted
            if attach.position.number < head.number
        }
        pages = dict(zip(behind, await self._rooms.log(list(behind)), strict=True))
        for room, head, gateway, attach in wanted:
            page = pages.get((room, attach.position.number + 1, head.number), [])
            replies.add(gateway, LogPage(attach, page if _continues(attach, page, head) else None, head))


def _continues(attach: FetchLog, page: list[Commit], head: Position) -> bool:
    """Whether the log goes on from where the gateway is. After a failover it may have been rewritten."""
    return page[0].parent == attach.position.id if page else attach.position == head
