"""The few times on which the services must agree. All follow from the heartbeat and the grace."""

from salas.engine.clock import GRACE_MS

HEARTBEAT_MS = 250
LATE_MS = 3 * HEARTBEAT_MS
"""A shorter wait is latency. A longer one is time that Salas has lost, and gives back."""
RESEND_MS = 4 * HEARTBEAT_MS
"""Whatever goes unanswered is sent again after this long, and a queued message expires as soon."""
SILENT_MS = GRACE_MS // 2
"""The players of a gateway with no heartbeat for this long are away."""
GATEWAY_WAIT_MS = 3 * GRACE_MS
UNKNOWN_MS = 3 * GRACE_MS
"""In a rolling deploy, whatever only newer rules know waits this long for a process that has them."""
AUDIT_MS = 3 * GRACE_MS
"""How often the ledger looks at a room's statement, though it has nothing to settle."""
OUTBOX_SECONDS = 0.1
"""How often an outbox is looked at while players may be waiting for it."""
STALE_SECONDS = 60
"""An older batch is dropped, so that a worker that was frozen cannot outlive a room's memory of commands."""

HEARTBEAT_SECONDS = HEARTBEAT_MS / 1000
RESEND_SECONDS = RESEND_MS / 1000
SILENT_SECONDS = SILENT_MS / 1000
GRACE_SECONDS = GRACE_MS / 1000


def gateway_wait_ms(away_ms: int) -> int:
    """How long rooms wait for a silent gateway. There is a limit, because a dead one looks just the same."""
    return min(away_ms, GATEWAY_WAIT_MS)
