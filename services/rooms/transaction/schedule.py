"""When a room is next to be woken. No I/O."""

from services.rooms.transaction import log
from services.rooms.transaction.room import RoomTransaction

# Even with no timer, a room that someone is connected to is woken this long after a commit. That checks that
# its gateways are alive, and tells them where its log stands, which uncovers a lost last event.
AFTER_TIMER_MS = 1000  # No gateway would resend what a timer did.
AFTER_COMMAND_MS = 5000
WHEN_QUIET_MS = 10_000
SILENT_GATEWAY_MS = 1000
NEVER = 1 << 50


def next_wake(transaction: RoomTransaction, *, sent_events: bool) -> int:
    record, health, now = transaction.record, transaction.health, transaction.now
    if transaction.woken:
        check = now + (AFTER_TIMER_MS if sent_events else WHEN_QUIET_MS)
    else:
        check = now + AFTER_COMMAND_MS
    due = NEVER
    for deadline in record.state.timers.values():
        if deadline < due:
            due = deadline
    if record.state.matched and record.state.matched.due:
        due = min(due, record.state.matched.due)
    for binding in record.bindings:
        if binding.connection and check < due:
            due = check
        if binding.expires:
            due = min(due, binding.expires)
        elif health.is_late(binding.gateway):
            # Moves must not keep putting off the wake that would notice a dead gateway.
            due = min(due, now + SILENT_GATEWAY_MS if transaction.woken else record.due or due)
    if record.state.exists:
        due = min(due, record.idle_at if record.idle_at > now else max(now, transaction.seats.grace_until()))
    if trim_at := log.next_trim(record.log, transaction.replay_ms):
        due = min(due, max(trim_at, health.grace_until))
    return due
