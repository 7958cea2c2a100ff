"""When a room is next to be woken. No I/O."""

from services.rooms.transaction import log
from services.rooms.transaction.room import RoomTransaction
from shared.timing import LATE_MS, RESEND_MS, SILENT_MS

QUIET_MS = 2 * SILENT_MS
LONGEST_SLEEP_MS = 300_000
NEVER = 1 << 50


def next_wake(transaction: RoomTransaction, *, sent_events: bool) -> tuple[int, tuple[str, ...]]:
    """Even with no timer, a room that someone is connected to is woken now and then.

    That checks that its gateways are alive, and tells them where its log stands, which uncovers a lost last
    event. It is soonest after what a timer did, since no gateway would resend that.

    A room that stays quiet sleeps for longer each time. It then also returns its gateways, so that the timer
    service can wake it if one of them falls silent.
    """
    record, now, woken = transaction.record, transaction.now, transaction.woken
    check = now + ((RESEND_MS if sent_events else QUIET_MS) if woken else SILENT_MS)
    if sleeps := woken and (quiet := now - record.log.at) >= QUIET_MS:
        # Rooms that wake together cost less.
        check = now + min(4 * quiet, LONGEST_SLEEP_MS) - now % SILENT_MS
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
    if record.unshown and record.unshown.due < due:
        due = record.unshown.due
    if record.log.checkpoints and due > now + SILENT_MS:
        due = min(due, log.next_trim(record.log, transaction.replay_ms))
    if sleeps and due > now + QUIET_MS:
        return due, tuple(sorted({binding.gateway for binding in record.bindings if binding.connection}))
    return due, ()
