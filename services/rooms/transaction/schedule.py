"""When a room is next to be woken. No I/O."""

from services.rooms.transaction import log
from services.rooms.transaction.room import RoomTransaction
from shared.timing import LATE_MS, RESEND_MS, SILENT_MS

QUIET_MS = 2 * SILENT_MS
NEVER = 1 << 50


def next_wake(transaction: RoomTransaction, *, sent_events: bool) -> int:
    """Even with no timer, a room that someone is connected to is woken now and then.

    That checks that its gateways are alive, and tells them where its log stands, which uncovers a lost last
    event. It is soonest after what a timer did, since no gateway would resend that.
    """
    record, now, woken = transaction.record, transaction.now, transaction.woken
    check = now + ((RESEND_MS if sent_events else QUIET_MS) if woken else SILENT_MS)
    # Moves must not keep putting off a wake that is to try something again.
    again = now + RESEND_MS if woken else record.due or now

    due = record.idle_at if record.state.exists else NEVER
    for timer, at in record.state.timers.items():
        if at <= now and at == transaction.runner.initial.timers.get(timer):
            at = again  # It waits to be confirmed.
        if at < due:
            due = at
    for binding in record.bindings:
        if binding.connection and check < due:
            due = check
        if binding.expires:
            due = min(due, binding.awaited_until or binding.expires)
        elif transaction.health.silence(binding.gateway) > LATE_MS:
            due = min(due, again)
    return min(due, log.next_trim(record.log, transaction.replay_ms) or NEVER)
