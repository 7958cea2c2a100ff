"""A worker's knowledge of the whole deployment: it records heartbeats, and reports what they show."""

import asyncio

import structlog

from salas.engine.clock import GRACE_MS
from services.rooms import metrics
from shared.bus import ReplyBatch
from shared.messages import CatchUp, Envelope
from shared.metrics import DEPENDENCY_FAILURES
from shared.store import Store, heartbeats
from shared.store.heartbeats import ClusterHealth
from shared.timing import LATE_MS

LOST_WRITES = "lost_writes"

log = structlog.get_logger()


class HealthMonitor:
    def __init__(self, store: Store) -> None:
        self.current = ClusterHealth()
        self._store = store
        self._now = asyncio.get_running_loop().time
        self._read_at = 0.0
        self._losses = DEPENDENCY_FAILURES.labels("redis", LOST_WRITES)

    async def hear(self, envelopes: list[Envelope], replies: ReplyBatch) -> None:
        """Record the heartbeats among these, and tell their gateways if Redis has just lost writes."""
        if not any(map(self._needs_fresh_health, envelopes)):
            return
        gateways = {envelope.gateway for envelope in envelopes} - {""}
        await self._record(gateways, any(each.gateway and each.ends_outage for each in envelopes))
        # Again with each heartbeat for a while, since a notice can be lost too.
        if self.current.now < self.current.lost_writes_at + GRACE_MS:
            for gateway in sorted(gateways):
                replies.add(gateway, CatchUp(self.current.lost_writes_at))

    async def refresh_if_old(self, milliseconds: int) -> None:
        """Heartbeats may have gone to other workers, or Redis may have filled, since this one last asked."""
        if self.is_older(milliseconds):
            await self._record(set(), False)
        if self.current.memory is not (memory := self._store.memory):
            self.current = self.current._replace(memory=memory)

    def is_older(self, milliseconds: int) -> bool:
        return self._now() - self._read_at > milliseconds / 1000

    def _needs_fresh_health(self, envelope: Envelope) -> bool:
        """True of a heartbeat, and of a gateway that is not known to be alive."""
        gateway = envelope.gateway
        return not envelope.items or (gateway != "" and self.current.silence(gateway) > LATE_MS)

    async def _record(self, gateways: set[str], ends_outage: bool) -> None:
        asked_at, before = self._now(), self.current
        health = await heartbeats.record(self._store, gateways, before, ends_outage=ends_outage)
        if asked_at < self._read_at:
            return  # A later call has overtaken this one.
        self.current, self._read_at = health, asked_at
        metrics.HELD.set(_is_held(health))
        if health.lost_writes_at == health.now != before.lost_writes_at:
            self._losses.inc()
            log.warning("Redis has lost writes: rooms are gone or rolled back", cause=LOST_WRITES)
        if _is_held(health) and not _is_held(before):
            metrics.OUTAGES.inc()
            log.warning("no gateway was served for a while, so all deadlines are put off", cause="outage")
        if health.now > health.back_at + LATE_MS:
            for gateway in before.live_gateways - health.live_gateways:
                metrics.SILENT_GATEWAYS.inc()
                log.info("a gateway has stopped, or is cut off", cause="gateway_silent", gateway=gateway)


def _is_held(health: ClusterHealth) -> bool:
    return bool(health.downtime) and health.now < health.back_at + GRACE_MS
